"""Check libraries, and write each release's row of the table in docs/matrix.md."""

import argparse
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from ensemble_conformance.core.versions import parse_version
from ensemble_conformance.libraries.registry import find_libraries
from ensemble_conformance.reporting.report import Report, read_report
from ensemble_conformance.reporting.results import Tally
from ensemble_conformance.reporting.summary import Summary, summarize_report
from ensemble_conformance.verification.families import FAMILIES

MATRIX = Path(__file__).with_name("matrix.md")
# In the order of the table's columns. No library has boosting by filtering.
ALGORITHMS = [name for name in FAMILIES if name != "filtering"]
_ROWS = re.compile(r"(\| Release \|.*\n.*\n)((?:\|.*\n)*)")


def main() -> None:
    libraries = find_libraries()
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("targets", nargs="+", help="libraries, or JSON reports")
    add("--python", nargs="+", default=[sys.executable], metavar="PATH", help="their interpreters")
    arguments = parser.parse_args()
    for target in arguments.targets:
        if target in libraries:
            reports = [check_library(target, python) for python in arguments.python]
        else:
            reports = [read_report(Path(target))]
        for report in filter(None, reports):
            write_row(format_row(summarize_report(report)))


def check_library(library: str, python: str) -> Report | None:
    """Return the report on `library` in the interpreter `python`, or None if it does not start."""
    with TemporaryDirectory() as directory:
        path = Path(directory, "report.json")
        command = ["check", library, "--python", python, "--json", str(path)]
        subprocess.run(
            [sys.executable, "-m", "ensemble_conformance", *command], stdout=subprocess.DEVNULL
        )
        if path.exists() and (report := read_report(path)).entries:
            return report
    print(f"skipped {library}, which does not start with {python}")
    return None


def format_row(summary: Summary) -> str:
    cells = [_format_cell(summary.sum_tallies(algorithm)) for algorithm in ALGORITHMS]
    checks = summary.tally.description + f", {summary.not_run:,} not run" * bool(summary.not_run)
    checks += "; no verdict" * (summary.exit_code == 3)
    return f"| {' | '.join([summary.name, *cells, checks])} |\n"


def _format_cell(tally: Tally | None) -> str:
    if tally is None:
        return "–"
    outcome = f"**{tally.outcome}**" if tally.outcome in ("fail", "error") else tally.outcome
    return outcome + f" ({tally.undecided_rounds:,})" * bool(tally.undecided_rounds)


def write_row(row: str) -> None:
    """Add `row` to the matrix, in place of any for its release. Newer releases come first."""
    before, header, body, after = _ROWS.split(MATRIX.read_text(encoding="utf-8"))
    if row.count("|") != header.splitlines()[0].count("|"):
        sys.exit(f"{MATRIX} needs one column for each of {', '.join(ALGORITHMS)}")
    rows = {tuple(line.split()[1:3]): line for line in [*body.splitlines(keepends=True), row]}
    releases = sorted(rows, key=lambda release: parse_version(release[1]), reverse=True)
    releases.sort(key=lambda release: release[0].lower())
    body = "".join(rows[release] for release in releases)
    MATRIX.write_text(before + header + body + after, encoding="utf-8")
    print(row, end="")


if __name__ == "__main__":
    main()
