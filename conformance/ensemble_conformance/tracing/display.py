"""A run as text: for each round, its printed steps and then a table of the rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Any

from rich import box
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from ensemble_conformance.core.text import escape_line
from ensemble_conformance.tracing.formatting import TABLE_DIGITS, Formatter, format_decimal
from ensemble_conformance.tracing.problem import Problem
from ensemble_conformance.tracing.run import Run
from ensemble_conformance.tracing.steps import (
    Step,
    build_first_step,
    compute_metrics,
    get_title,
    list_steps,
)

ROWS_AT_EACH_END = 6
ROUNDS_AT_EACH_END = 3
MAX_FEATURE_COLUMNS = 4
MAX_CLASS_COLUMNS = 6
MAX_TREE_LINES = 15

type Column = tuple[str, Sequence[Any]]
type Renderables = Iterator[RenderableType]


def print_run(run: Run, show_all: bool) -> None:
    """Print `run`. Unless `show_all` is set, long tables, trees and runs are truncated."""
    console = Console(markup=False, emoji=False, highlight=False)
    formatter = Formatter(run.problem.features, min(TABLE_DIGITS, run.digits))
    for part in _Renderer(run.problem, run, formatter, show_all).render_run():
        # console.print exits with 1 on a closed pipe, which is the exit code of a deviation.
        with console.capture() as captured:
            console.print(part)
        print("\n".join(line.rstrip() for line in captured.get().splitlines()))


@dataclass(frozen=True)
class _Renderer:
    problem: Problem
    run: Run
    formatter: Formatter
    show_all: bool

    def render_run(self) -> Renderables:
        yield from self._render_header()
        for i in self._elide_indices(self.run.round_count, ROUNDS_AT_EACH_END):
            if isinstance(i, range):
                yield Text(f"\n... rounds {i[0] + 1} to {i[-1] + 1} are left out; --all shows them")
            else:
                yield from self._render_round(i + 1)
        yield from self._render_result()

    @property
    def _target_column(self) -> Column:
        return escape_line(self.problem.target), self.problem.list_targets()

    def _render_header(self) -> Renderables:
        case = self.run.case
        names = self.problem.features
        is_tree = case.learner == "tree"
        learner = f"trees of depth {case.max_depth}" if is_tree else "componentwise linear fits"
        yield Text(f"{get_title(self.run)}, {learner}", "bold")
        if self.problem.example:
            yield Text(f"{self.problem.example.description}.")
        yield Text(f"Rows: {len(case.X)}. Features: {len(names)}. Digits: {self.run.digits}.")
        if self.problem.has_class_names:
            classes = zip(self.problem.class_codes, self.problem.classes or ())
            legend = ", ".join(f"y = {code} for {name}" for code, name in classes)
            yield Text(escape_line(f"Classes: {legend}."))
        yield Text()
        step = build_first_step(self.run)
        yield from self._render_step(step)
        features: list[Column] = list(zip(map(escape_line, names), zip(*case.X)))
        if len(features) > MAX_FEATURE_COLUMNS:
            features[MAX_FEATURE_COLUMNS:] = [("...", ["..."] * len(case.X))]
        yield self._render_table([*features, self._target_column, *step.columns.items()])

    def _render_round(self, m: int) -> Renderables:
        yield Text(f"\nRound {m}", "bold")
        columns: list[Column] = []
        for step in list_steps(self.run, m):
            yield from self._render_step(step)
            for name, values in step.columns.items():
                columns.append((f"step {step.number}\n{name}", values))
        yield from self._render_tables(("y", self.run.targets), columns)
        yield from self._render_values(compute_metrics(self.run, m))

    def _render_result(self) -> Renderables:
        run = self.run
        yield Text(f"\nResult after {run.round_count} of {run.case.rounds} rounds", "bold")
        if run.stop_reason and not run.divergence:
            yield Text(f"Stopped early: {run.stop_reason}")
        columns: list[Column] = [("score", run.scores[-1])]
        if hasattr(run.model, "probabilities"):
            columns.append(("p", run.model.probabilities(run.case.rows)))
        if classes := self.problem.classes:
            predictions = run.compute_predictions(run.round_count)
            columns.append(("prediction", [classes[k] for k in predictions]))
        yield from self._render_tables(self._target_column, columns)

    def _render_step(self, step: Step) -> Renderables:
        yield Text.assemble((f"Step {step.number}: ", "bold"), step.text)
        yield from self._render_values(step.values)
        for k, learner in enumerate(step.learners):
            lines = list(map(escape_line, self.formatter.format_lines(learner)))
            if not self.show_all and len(lines) > MAX_TREE_LINES:
                lines[MAX_TREE_LINES:] = ["..."]
            if len(step.learners) > 1:
                lines = [f"for class {k}:", *(f"  {line}" for line in lines)]
            yield Padding.indent(Text("\n".join(lines)), 2)

    def _render_values(self, values: dict[str, Any]) -> Renderables:
        for name, value in values.items():
            label = name if name.startswith("f_") else name.replace("_", " ")
            number = format_decimal(value, self.run.digits).removesuffix(".0")
            yield Padding.indent(Text(f"{label} = {number}"), 2)

    def _render_tables(self, target: Column, columns: list[Column]) -> Renderables:
        """Yield a table of the scalar `columns`, then tables of those that have K values a row."""
        scalars = [column for column in columns if not isinstance(column[1][0], list)]
        vectors = [column for column in columns if isinstance(column[1][0], list)]
        class_columns = [
            (f"{name}[{k}]", [row[k] for row in values])
            for k in range(len(self.problem.classes or ()))
            for name, values in vectors
        ]
        width = MAX_CLASS_COLUMNS - MAX_CLASS_COLUMNS % max(len(vectors), 1)
        for batch in filter(None, [scalars, *batched(class_columns, width, strict=False)]):
            yield self._render_table([target, *batch])

    def _render_table(self, columns: list[Column]) -> RenderableType:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for name in ("row", *(name for name, _ in columns)):
            table.add_column(Text(name), justify="right", overflow="fold")
        n = len(self.run.y)
        for i in self._elide_indices(max(len(values) for _, values in columns), ROWS_AT_EACH_END):
            if isinstance(i, range):
                table.add_row(*["..."] * (len(columns) + 1))
            else:
                row = (values[i] if i < len(values) else "" for _, values in columns)
                cells = map(Text, map(self._format_value, row))
                table.add_row(str(i) if i < n else f"query {i - n}", *cells)
        return Padding(table, (1, 0, 0, 2), expand=False)

    def _format_value(self, value: Any) -> str:
        if isinstance(value, bool):
            return "yes" if value else ""
        return escape_line(value) if isinstance(value, str) else self.formatter.format_number(value)

    def _elide_indices(self, count: int, keep: int) -> list[int | range]:
        """Return the indices below `count`: `keep` at each end, and one range for the others."""
        if self.show_all or count <= 2 * keep + 2:
            return list(range(count))
        return [*range(keep), range(keep, count - keep), *range(count - keep, count)]
