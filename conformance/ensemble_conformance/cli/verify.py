"""ensemble-oracle verify"""

from argparse import Namespace

from ensemble_conformance.cli.output import write_outcome
from ensemble_conformance.execution.offline import verify_transcript
from ensemble_conformance.execution.runner import read_known_options


def run(arguments: Namespace) -> int:
    known_options = read_known_options(arguments.known or not arguments.no_known)
    report = verify_transcript(arguments.files, known_options)
    return write_outcome(report, arguments, report.describe(arguments.verbose))
