"""ensemble-oracle identify"""

from argparse import Namespace

from ensemble_conformance.api import identify
from ensemble_conformance.cli.output import write_outcome
from ensemble_conformance.execution.targets import resolve_arguments
from ensemble_conformance.reporting.progress import show_progress


def run(arguments: Namespace) -> int:
    with show_progress("algorithms") as progress:
        identification = identify(
            resolve_arguments(arguments),
            algorithm=arguments.algorithm,
            loss=arguments.loss,
            timeout=arguments.timeout,
            progress=progress,
        )
    return write_outcome(identification, arguments)
