"""A case as a table: its settings, and its data by row."""

import json
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import msgspec

from ensemble_conformance.core.protocol import Case

MAX_ROWS = 16
MAX_COLUMNS = 8
_DATA_FIELDS = ("op", "id", "X", "y", "sample_weight", "X_query", "previous")


@dataclass(frozen=True)
class CaseTable:
    settings: str
    headings: list[str]
    rows: dict[int, list[str]]  # by row index
    size: str  # empty if the whole case is shown


def build_case_table(request: dict[str, Any], failing_row: int | None) -> CaseTable | None:
    """Return the first rows and `failing_row`, or None if `request` is not a case."""
    try:
        case = msgspec.convert(request, Case)
    except msgspec.ValidationError, ValueError, RecursionError:
        return None
    column_count = max(map(len, case.rows), default=0)
    width = min(column_count, MAX_COLUMNS)
    targets = {"y": case.y} | ({"weight": case.sample_weight} if case.sample_weight else {})
    rows = {
        i: [_format_cell(x_j) for x_j, _ in zip_longest(x[:width], range(width))]
        + [_format_cell(column[i]) if i < len(column) else "unseen" for column in targets.values()]
        for i, x in enumerate(case.rows)
        if i < MAX_ROWS or i == failing_row
    }
    is_complete = len(rows) == len(case.rows) and width == column_count
    settings = (
        f"{name} = {value if isinstance(value, str) else json.dumps(value)}"
        for name, value in request.items()
        if name not in _DATA_FIELDS
    )
    return CaseTable(
        ", ".join(settings),
        ["row", *(f"x{j}" for j in range(width)), *targets],
        rows,
        "" if is_complete else f"{len(case.rows)} rows by {column_count}",
    )


def _format_cell(value: float | None) -> str:
    return "" if value is None else repr(value).removesuffix(".0")
