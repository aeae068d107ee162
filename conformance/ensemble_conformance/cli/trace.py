"""ensemble-oracle trace"""

import sys
from argparse import Namespace
from importlib.util import find_spec

from ensemble_conformance.core.errors import UsageError
from ensemble_conformance.core.outputs import write_json
from ensemble_conformance.tracing import export
from ensemble_conformance.tracing.display import print_run
from ensemble_conformance.tracing.problem import read_problem
from ensemble_conformance.tracing.record import build_record
from ensemble_conformance.tracing.run import run_reference
from ensemble_reference.examples import EXAMPLES


def run(arguments: Namespace) -> int:
    if arguments.list_examples:
        _list_examples(arguments)
        return 0
    if arguments.plot:
        if not find_spec("matplotlib"):
            raise UsageError("--plot needs matplotlib: pip install 'ensemble-oracle[plot]'")
        from ensemble_conformance.tracing.plot import validate_plot_path, write_plot

        validate_plot_path(arguments.plot)
    elif arguments.panel:
        raise UsageError("--panel needs --plot FILE")
    for path in filter(None, (arguments.table, arguments.row_table)):
        export.validate_table_path(path)
    fitted = run_reference(read_problem(arguments), arguments.digits)
    # The files come first, so that a pager which quits early loses nothing.
    if arguments.plot:
        write_plot(fitted, arguments.plot, arguments.panel)
    if arguments.json:
        write_json(arguments.json, build_record(fitted))
    if arguments.table:
        export.write_table(fitted, export.build_round_table, arguments.table)
    if arguments.row_table:
        export.write_table(fitted, export.build_row_table, arguments.row_table)
    print_run(fitted, arguments.all)
    if fitted.divergence:
        sys.stdout.flush()
        print(f"ensemble-oracle: {fitted.divergence}", file=sys.stderr)
        return 3
    return 0


def _list_examples(arguments: Namespace) -> None:
    if arguments.plot or arguments.table or arguments.row_table:
        raise UsageError("--list-examples writes no plot or table; give --example NAME")
    if arguments.json:
        entries = {
            name: {"description": e.description, **e.settings} for name, e in EXAMPLES.items()
        }
        write_json(arguments.json, entries)
    for name, example in EXAMPLES.items():
        print(f"{name:<16}{example.settings['algorithm']:<19}{example.description}")
