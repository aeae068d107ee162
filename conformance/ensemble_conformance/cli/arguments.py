"""The commands and their options."""

import argparse
import shlex
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from ensemble_conformance.core.errors import UsageError
from ensemble_conformance.libraries.registry import find_libraries

EXIT_CODES = """exit codes:
  0  conforms, known deviations included
  1  a deviation, or a known one that no longer occurs
  2  wrong usage or input
  3  no verdict: the subject could not be run, evidence is missing, or an internal error"""


def parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    """Return the options in `argv`. `name` is the command, and `command` the subject's argv."""
    arguments = _build_parser().parse_args(argv)
    if getattr(arguments, "command", None) is not None:
        try:
            arguments.command = shlex.split(arguments.command)
        except ValueError as error:
            raise UsageError(f"cannot read --command: {error}") from None
        if not arguments.command:
            raise UsageError("--command is empty")
    return arguments


class _Parser(argparse.ArgumentParser):
    def print_help(self, file: Any = None) -> None:
        # The base class ignores a failed write.
        print(self.format_help(), end="", file=file, flush=True)


class _VersionAction(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        print(parser.prog, import_module("importlib.metadata").version(parser.prog), flush=True)
        parser.exit()


def _build_parser() -> _Parser:
    parser = _Parser(
        prog="ensemble-oracle",
        description="Check boosting and ensemble libraries against a high-precision reference.",
        epilog=EXIT_CODES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "--version", action=_VersionAction, nargs=0, help="show the version and exit"
    )
    commands = parser.add_subparsers(dest="name", required=True, metavar="COMMAND")
    for name, declare in _COMMANDS.items():
        command = commands.add_parser(name, help=declare.__doc__, description=declare.__doc__)
        declare(command)
        command.add_argument("--json", type=Path, metavar="FILE", help="write the result as JSON")
    return parser


def _declare_check(command: _Parser) -> None:
    """verify an implementation, round by round"""
    _add_subject(command)
    _add_known(command)
    _add_verbose(command)
    add = command.add_argument
    add("--seed", type=natural_number, default=0, metavar="N", help="seed the search (default 0)")
    add("--examples", type=natural_number, default=0, metavar="N", help="search N more cases each")
    add("--case", type=Path, metavar="FILE", help="verify just this case")
    add("--record", action="store_true", help="write the failures to the --known file")
    add("--budget", type=seconds, metavar="SECONDS", help="start no check after this long")
    add("--jobs", type=positive_integer, metavar="N", help="copies of the subject to run at once")


def _declare_identify(command: _Parser) -> None:
    """find the conventions that explain an implementation"""
    _add_subject(command)
    command.add_argument("--loss", metavar="NAME", help="only this loss")


def _declare_trace(command: _Parser) -> None:
    """run the reference, and show each step of each round"""
    add = command.add_mutually_exclusive_group(required=True).add_argument
    add("file", nargs="?", type=Path, help="a case (JSON) or a table (CSV or Parquet)")
    add("--example", metavar="NAME", help="a worked example")
    add("--list-examples", action="store_true", help="list the worked examples")
    add = command.add_argument
    add("--digits", type=positive_integer, default=50, metavar="N", help="precision (default 50)")
    add("--all", action="store_true", help="show every row and round")
    add("--half-alpha", action="store_true", help="AdaBoost with alpha/2 and labels of -1 and +1")
    add("--table", type=Path, metavar="FILE", help="write a line a round (.tex, .md or .csv)")
    add("--row-table", type=Path, metavar="FILE", help="the same, with a line a round and row")
    add("--plot", type=Path, metavar="FILE", help="plot the run (PNG, SVG or PDF)")
    add("--panel", choices=["metrics", "rows", "fit"], help="plot only this panel")
    _add_table(command, is_target_required=False)
    add = command.add_argument_group("the fit (a case file has its own defaults)").add_argument
    add("--algorithm", metavar="NAME", help="adaboost, logitboost, {gradient,newton}_boosting")
    add("--rounds", type=natural_number, metavar="N", help="default 5")
    add("--loss", metavar="NAME", help="of gradient or Newton boosting (default squared)")
    add("--delta", dest="huber_delta", type=float, metavar="X", help="Huber's delta (default 1)")
    add("--tweedie-power", type=float, metavar="X", help="the variance power (default 1.5)")
    add("--quantile", type=float, metavar="X", help="the level of quantile loss (default 0.5)")
    add("--learner", metavar="NAME", help="tree (default) or linear")
    add(
        "--depth",
        dest="max_depth",
        type=positive_integer,
        metavar="N",
        help="of a tree (default 1)",
    )
    add("--learning-rate", type=float, metavar="X", help="the step's factor (default 0.1)")
    add("--initial-score", type=float, metavar="X", help="default: the best constant")
    add("--l1", type=float, metavar="X", help="newton_boosting's L1 penalty (default 0)")
    add("--l2", type=float, metavar="X", help="newton_boosting's L2 penalty (default 0)")
    add("--min-gain", type=float, metavar="X", help="newton_boosting's minimum gain (default 0)")


def _declare_cases(command: _Parser) -> None:
    """export the fixed cases as fit requests, one a line"""
    add = command.add_argument
    add("--hello", type=Path, metavar="FILE", help="only those for the subject with this hello")
    add("--algorithm", metavar="NAME", help="only this algorithm")


def _declare_verify(command: _Parser) -> None:
    """verify recorded replies to the exported cases"""
    command.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="replies, and any requests of your own"
    )
    _add_known(command)
    _add_verbose(command)


def _declare_audit(command: _Parser) -> None:
    """verify a saved model against its training data"""
    add = command.add_argument
    add("model", type=Path, help="a file of XGBoost, LightGBM, CatBoost or skops")
    add("data", type=Path, help="the training data (CSV or Parquet)")
    add("--offset", nargs="+", metavar="COLUMN", help="the initial scores: one, or one a class")
    _add_table(command, is_target_required=True)
    add = command.add_argument_group("XGBoost's settings, which its files lack").add_argument
    add("--set", action="append", metavar="NAME=VALUE", help="one that was not at its default")
    add("--settings", type=Path, metavar="FILE", help="JSON: its parameters, or save_config()")
    add("--defaults", action="store_true", help="all were at their defaults")


def _declare_compare(command: _Parser) -> None:
    """show what changed between two reports"""
    command.add_argument("before", type=Path, help="the JSON report of the old release")
    command.add_argument("after", type=Path, help="the JSON report of the new release")


def _declare_report(command: _Parser) -> None:
    """turn JSON reports into an HTML page or Markdown"""
    add = command.add_argument
    add("reports", type=Path, nargs="+", metavar="REPORT", help="JSON of check, verify or audit")
    add("--html", type=Path, metavar="FILE", help="write a self-contained page")
    add("--markdown", type=Path, metavar="FILE", help="write Markdown (default: print it)")
    add(
        "--bug-report",
        nargs="?",
        const="",
        metavar="NAME",
        help="as the Markdown, a bug report on this check or known issue (default: the first)",
    )


def _add_subject(command: _Parser) -> None:
    subject = command.add_mutually_exclusive_group(required=True)
    subject.add_argument(
        "target", nargs="?", help=f"{', '.join(find_libraries())}, or module:name for your own"
    )
    subject.add_argument("--command", metavar='"CMD ARGS"', help="a program speaking the protocol")
    add = command.add_argument
    add("--python", metavar="PATH", help="the interpreter that has the library")
    add("--jar", type=Path, metavar="PATH", help="Weka's jar (default: Debian's)")
    add("--algorithm", metavar="NAME", help="only this algorithm")
    add("--timeout", type=seconds, metavar="SECONDS", help="the limit for one reply (default 30)")


def _add_table(command: _Parser, is_target_required: bool) -> None:
    add = command.add_argument_group("the table").add_argument
    add("--target", required=is_target_required, metavar="COLUMN", help="the column to predict")
    add("--weight", metavar="COLUMN", help="the column of case weights")
    add("--features", nargs="+", metavar="COLUMN", help="default: by a model's names, or all")
    add("--classes", nargs="+", metavar="LABEL", help="the labels in class order (default: sorted)")
    add("--decimal", choices=[".", ","], metavar="MARK", help=". or , if the file is ambiguous")


def _add_verbose(command: _Parser) -> None:
    text = "also show the conventions, and each deviation's smallest case"
    command.add_argument("-v", "--verbose", action="store_true", help=text)


def _add_known(command: _Parser) -> None:
    known = command.add_mutually_exclusive_group()
    known.add_argument("--known", type=Path, metavar="FILE", help="your own known deviations")
    known.add_argument("--no-known", action="store_true", help="let known deviations fail")


# argparse prints these functions' names in its errors, as in "invalid seconds value".
def natural_number(text: str, minimum: int = 0) -> int:
    if int(text) < minimum:
        raise argparse.ArgumentTypeError(f"must be at least {minimum}")
    return int(text)


def positive_integer(text: str) -> int:
    return natural_number(text, 1)


def seconds(text: str) -> float:
    if not 0 < float(text) <= 86_400:
        raise argparse.ArgumentTypeError("must be above 0 and at most a day")
    return float(text)


_COMMANDS = {
    "check": _declare_check,
    "identify": _declare_identify,
    "trace": _declare_trace,
    "cases": _declare_cases,
    "verify": _declare_verify,
    "audit": _declare_audit,
    "compare": _declare_compare,
    "report": _declare_report,
}
