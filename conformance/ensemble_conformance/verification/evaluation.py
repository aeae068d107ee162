"""Evaluation of the reference's formulas on the subject's numbers."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.verification.row_blocks import map_row_blocks
from ensemble_reference import elementary
from ensemble_reference.learners.criteria import x_log_x
from ensemble_reference.precision import context

type Formula = Callable[..., tuple[Any, ...]]
type Evaluator = Callable[..., Array]

# It computes with twice as many digits, so each result is right to the last bit of a double.
MP_CONTEXT = context(17)
# A formula runs on this many rows at a time, so that its intermediates stay in the cache.
CHUNK_ROWS = 8192


def evaluate_precisely(formula: Formula, *columns: Array) -> Array:
    """Return `formula` of each row of `columns`, by result and row, evaluated in mpmath."""
    rows = list(zip(*(column.tolist() for column in columns)))
    values = {row: tuple(map(float, formula(*map(MP_CONTEXT.mpf, row)))) for row in set(rows)}
    return np.array([values[row] for row in rows]).T


def evaluate_vectorized(formula: Formula, *columns: Array) -> Array:
    """Return the same in doubles. The reference's formulas are written so as not to cancel."""
    row_count = len(columns[0])
    first_chunk = formula(*(column[:CHUNK_ROWS] for column in columns))
    results = np.empty((len(first_chunk), row_count))

    def evaluate_block(block: slice) -> None:
        for start in range(block.start, block.stop, CHUNK_ROWS):
            rows = slice(start, min(start + CHUNK_ROWS, block.stop) if start else CHUNK_ROWS)
            chunk = formula(*(column[rows] for column in columns)) if start else first_chunk
            for index, values in enumerate(chunk):
                results[index, rows] = values

    list(map_row_blocks(evaluate_block, row_count))
    return results


def vectorize(formula: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function of the reference, typed so that it takes doubles and arrays."""
    return formula


_ARRAY_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    elementary.exp: np.exp,
    elementary.log: np.log,
    elementary.ln2: lambda _: math.log(2),
    elementary.sqrt: np.sqrt,
    elementary.tanh: np.tanh,
    elementary.sign: np.sign,
    elementary.larger: np.maximum,
    elementary.map_elements: lambda x, formula: formula(x),
    elementary.total: np.sum,
    elementary.dot: np.dot,
    x_log_x: lambda x: x * np.log(np.where(x > 0, x, 1)),
}
for _function, _array_function in _ARRAY_FUNCTIONS.items():
    _function.register(np.ndarray, _array_function)
