"""The subject's own terms: its parameter names, its scale and its row numbers."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import ceil, inf, log10
from typing import Any, Self

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.reporting.explanation.equation import SYMBOL_PATTERN, Equation, Line
from ensemble_conformance.verification.context import VerificationContext

MAX_TABLE_ROWS = 12
MAX_TABLE_FEATURES = 4
MIN_DIGITS = 6
MAX_RATIO = 1e6  # beyond it, the smaller value may be rounding noise


@dataclass(frozen=True)
class Notation:
    names: Mapping[str, str] = field(default_factory=dict)  # by field of a case or convention
    scale: float = 1  # the subject's score for a protocol score of 1
    digits: int = MIN_DIGITS
    source_rows: Array | None = None  # by row of a context, its number; None keeps rows private

    def get_name(self, symbol: str) -> str:
        return self.names.get(symbol, symbol)[:40]

    def format_number(self, value: Any) -> str:
        return f"{float(value) + 0:.{self.digits}g}"

    def format_numbers(self, values: Sequence[Any] | Array) -> str:
        return _join_first(map(self.format_number, values[:MAX_TABLE_ROWS]), len(values))

    def format_setting(self, symbol: str, value: float) -> str:
        return f"{self.get_name(symbol)} = {self.format_number(value)}"

    def format_rows(self, rows: Sequence[int] | Array) -> str:
        """Return the numbers of `rows`, or only their count if they are private."""
        if self.source_rows is None or not len(rows):
            return f"{len(rows):,} row" + "s" * (len(rows) != 1)
        numbers = sorted(self.source_rows[[*rows]].tolist())[:MAX_TABLE_ROWS]
        return f"row{'s' * (len(rows) > 1)} {_join_first(map(str, numbers), len(rows))}"

    def format_formula(self, formula: str) -> str:
        return _substitute(formula, {symbol: self.get_name(symbol) for symbol in self.names})

    def format_lines(self, lines: Sequence[Line]) -> list[str]:
        """Return `lines` as text, and the ratio of the first formula whose result is missed."""
        equations = [line for line in lines if isinstance(line, Equation)]
        missed = next((e for e in equations if e.formula and e.got is not None), None)
        texts = []
        for line in lines:
            if isinstance(line, str):
                texts.append(line)
                continue
            rivals = (e.result for e in equations if e.name == line.name and e is not line)
            notation = self._distinguish(line.result, next(rivals, line.got))
            texts.append(notation._format_equation(line))
            ratio = line.got / line.result if line is missed and line.got and line.result else 0
            if 1 / MAX_RATIO < abs(ratio) < MAX_RATIO:
                texts.append(f"  got/expected = {notation.format_number(ratio)}")
        return texts

    def _distinguish(self, first: float, second: float | None) -> Self:
        """Return the notation with enough digits to tell `first` from `second`."""
        if not (first and second and 0 < (error := abs(first / second - 1)) < inf):
            return self
        return replace(self, digits=min(max(MIN_DIGITS, 3 + ceil(-log10(error))), 17))

    def _format_equation(self, line: Equation) -> str:
        """Return `line` as in "leaf = -G/(H + reg_lambda) = -(-3)/(2 + 1) = 1; got 1.5"."""
        parts = [line.name]
        if line.formula:
            texts = {symbol: self.format_number(value) for symbol, value in line.values.items()}
            operands = {s: f"({text})" if text[0] == "-" else text for s, text in texts.items()}
            parts += [self.format_formula(line.formula), _substitute(line.formula, operands)]
        text = " = ".join(dict.fromkeys([*parts, self.format_number(line.result)]))
        return text if line.got is None else f"{text}; got {self.format_number(line.got)}"

    def format_table(
        self, context: VerificationContext, focus: Sequence[int], columns: Mapping[str, Array]
    ) -> Iterator[str]:
        """Yield the data beside `columns`. Rows of `focus` are kept first; the first is marked."""
        if self.source_rows is None:
            return
        rows = [*dict.fromkeys([*focus, *range(context.row_count)])][:MAX_TABLE_ROWS]
        features = {f"x{j}": x for j, x in enumerate(context.X.T[:MAX_TABLE_FEATURES])}
        columns = {**features, "y": context.y, **columns}
        cells = [["row", *columns]]
        for row in sorted(rows, key=self.source_rows.__getitem__):
            label = f"{'> ' * (row in focus[:1])}{self.source_rows[row]}"
            values = (self.format_number(c[row]) if row < len(c) else "-" for c in columns.values())
            cells.append([label, *values])
        widths = [max(map(len, column)) + 2 for column in zip(*cells)]
        yield from ("".join(map(str.rjust, line, widths)) for line in cells)
        if omitted_count := len({*range(context.row_count)} - {*rows}):
            yield f"  and {omitted_count:,} more rows"
        if omitted_count := context.X.shape[1] - len(features):
            yield f"  and {omitted_count:,} more features"


def _substitute(formula: str, texts: Mapping[str, str]) -> str:
    return re.sub(SYMBOL_PATTERN, lambda m: texts.get(m[0], m[0]), formula.replace("**", "^"))


def _join_first(texts: Iterable[str], count: int) -> str:
    return ", ".join(texts) + f", ... ({count:,} in all)" * (count > MAX_TABLE_ROWS)
