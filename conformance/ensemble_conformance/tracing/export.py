"""A run as a table in LaTeX, Markdown or CSV."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ensemble_conformance.core.errors import UsageError
from ensemble_conformance.core.outputs import write_text
from ensemble_conformance.core.text import escape_line
from ensemble_conformance.reporting.escaping import escape_markdown
from ensemble_conformance.tracing.formatting import TABLE_DIGITS, Formatter
from ensemble_conformance.tracing.run import Run
from ensemble_conformance.tracing.steps import build_first_step, compute_metrics, list_steps

LATEX_ESCAPES = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "|": r"\textbar{}",
    "<=": r"$\le$",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "`": r"\textasciigrave{}",
    '"': r'\texttt{"}',
    "--": "-{}-{}",
}
_LATEX_SYNTAX = re.compile("|".join(map(re.escape, LATEX_ESCAPES)))
# A spreadsheet evaluates a cell that starts with one of these characters.
_FORMULA = re.compile(r"(?![-+]?\d+(\.\d+)?$)\s*[-+=@]")


@dataclass(frozen=True)
class Symbol:
    """A heading of ours, with its form in LaTeX if that is not its name."""

    name: str

    @property
    def latex(self) -> str:
        if self.name in ("alpha", "delta"):
            return f"$\\{self.name}$"
        return f"${self.name}$" if re.fullmatch(r".(\[\d+\])?", self.name) else self.name


@dataclass(frozen=True)
class Table:
    """A cell is text if it is a `str`, and otherwise a number or a `Symbol`."""

    header: list[str | Symbol]
    rows: list[list[Any]]


def validate_table_path(path: Path) -> None:
    if path.suffix.lower() not in _RENDERERS:
        raise UsageError(f"a table needs a name that ends in {', '.join(_RENDERERS)}, not {path}")


def write_table(run: Run, build_table: Callable[[Run, Formatter], Table], path: Path) -> None:
    """Write the table of `build_table` to `path`. Only CSV has all digits."""
    suffix = path.suffix.lower()
    digits = run.digits if suffix == ".csv" else min(run.digits, TABLE_DIGITS)
    formatter = Formatter(run.problem.features, digits)
    write_text(path, _RENDERERS[suffix](build_table(run, formatter), formatter))


def build_round_table(run: Run, formatter: Formatter) -> Table:
    """Return a row for each round. Round 0 has the initial score, if the algorithm fits one."""
    records: list[dict[str, Any]] = []
    if initial_scores := build_first_step(run).values:
        learners = [formatter.format_number(score) for score in initial_scores.values()]
        records.append({"round": 0, **_name_learners(learners)})
    for m in range(1, run.round_count + 1):
        record: dict[str, Any] = {"round": m}
        for step in list_steps(run, m):
            record |= _name_learners([*map(formatter.format_inline, step.learners)]) | step.values
        records.append(record | compute_metrics(run, m))
    names = list(records[-1]) if records else ["round"]
    header: list[str | Symbol] = [Symbol(name.replace("_", " ")) for name in names]
    return Table(header, [[record.get(name, "") for name in names] for record in records])


def build_row_table(run: Run, formatter: Formatter) -> Table:
    """Return a row for each round and training row: its data, and what each step computes."""
    problem = run.problem
    data: list[tuple[str | Symbol, Sequence[Any]]] = [(Symbol("row"), range(len(run.y)))]
    data += zip(problem.features, zip(*run.case.X))
    data.append((problem.target, problem.list_targets()))
    if problem.has_class_names:
        data.append((Symbol("class"), run.targets))
    columns = data
    rows = []
    for m in range(1, run.round_count + 1):
        columns = [*data, *_list_step_columns(run, m)]
        rows += [[m, *row] for row in zip(*(values for _, values in columns))]
    return Table([Symbol("round"), *(name for name, _ in columns)], rows)


def _name_learners(learners: list[str]) -> dict[str, str]:
    return {f"learner{f' {k}' * (len(learners) > 1)}": text for k, text in enumerate(learners)}


def _list_step_columns(run: Run, m: int) -> Iterator[tuple[Symbol, Sequence[Any]]]:
    for step in list_steps(run, m):
        for name, values in step.columns.items():
            if isinstance(values[0], list):
                yield from ((Symbol(f"{name}[{k}]"), v) for k, v in enumerate(zip(*values)))
            else:
                yield Symbol(name), [int(v) if isinstance(v, bool) else v for v in values]


def _format_cells(table: Table, formatter: Formatter, escape: Callable[[str], str]) -> Table:
    def format_cell(cell: Any) -> str:
        text = cell.name if isinstance(cell, Symbol) else cell
        return escape(text) if isinstance(text, str) else formatter.format_number(cell)

    rows = [[*map(format_cell, row)] for row in table.rows]
    return Table([*map(format_cell, table.header)], rows)


def _list_text_columns(table: Table) -> list[bool]:
    """Return whether each column holds text, which is aligned left."""
    return [isinstance(cell, str) for cell in (table.rows or [table.header])[-1]]


def _render_csv(table: Table, formatter: Formatter) -> str:
    def escape(text: str) -> str:
        return "'" * bool(_FORMULA.match(text)) + escape_line(text)

    cells = _format_cells(table, formatter, escape)
    stream = io.StringIO()
    csv.writer(stream, lineterminator="\n").writerows([cells.header, *cells.rows])
    return stream.getvalue()


def _render_markdown(table: Table, formatter: Formatter) -> str:
    cells = _format_cells(table, formatter, escape_markdown)
    rule = ["---" if is_text else "--:" for is_text in _list_text_columns(table)]
    rows: list[Any] = [cells.header, rule, *cells.rows]
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in rows)


def _render_latex(table: Table, formatter: Formatter) -> str:
    def format_cell(cell: Any) -> str:
        if isinstance(cell, Symbol):
            return cell.latex
        if isinstance(cell, str):
            return _LATEX_SYNTAX.sub(lambda match: LATEX_ESCAPES[match[0]], escape_line(cell))
        number = re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", formatter.format_number(cell))
        return number if number == "NaN" else f"${number.replace('Infinity', r'\infty')}$"

    header, *rows = (
        " & ".join(map(format_cell, row)) + r" \\" for row in [table.header, *table.rows]
    )
    alignment = "".join("l" if is_text else "r" for is_text in _list_text_columns(table))
    body = "\n".join([r"\hline", header, r"\hline", *rows, r"\hline"])
    return f"\\begin{{tabular}}{{{alignment}}}\n{body}\n\\end{{tabular}}\n"


_RENDERERS = {".tex": _render_latex, ".md": _render_markdown, ".csv": _render_csv}
