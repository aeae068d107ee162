"""ensemble-oracle check"""

import os
from argparse import Namespace

from ensemble_conformance.api import check
from ensemble_conformance.cli.output import write_outcome
from ensemble_conformance.core.files import read_case
from ensemble_conformance.execution.targets import resolve_arguments
from ensemble_conformance.reporting.progress import show_progress


def run(arguments: Namespace) -> int:
    program = resolve_arguments(arguments)
    with show_progress("checks") as progress:
        report = check(
            program,
            algorithm=arguments.algorithm,
            seed=arguments.seed,
            examples=arguments.examples,
            case=arguments.case and read_case(arguments.case),
            known=arguments.known or not arguments.no_known,
            record=arguments.record,
            timeout=arguments.timeout,
            budget=arguments.budget,
            jobs=arguments.jobs or min(os.process_cpu_count() or 1, 8),
            progress=progress,
        )
    return write_outcome(report, arguments, report.describe(arguments.verbose))
