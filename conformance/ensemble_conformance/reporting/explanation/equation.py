"""One line of arithmetic. Its formula is only a label for a result that the verifier computed."""

import re
from collections.abc import Iterable, Mapping
from math import isclose
from typing import NamedTuple, Self

import numpy as np

from ensemble_reference.elementary import clip
from ensemble_reference.variants.leaves import soft_threshold

FUNCTIONS = {
    **{name: getattr(np, name) for name in ("exp", "log", "sqrt", "sign", "abs")},
    "max": max,
    "clip": clip,
    "soft_threshold": soft_threshold,
}
# The verifier's own arithmetic is in doubles, in another order.
MAX_FORMULA_ERROR = 1e-9
SYMBOL_PATTERN = r"\b[A-Za-z]\w*"


class Equation(NamedTuple):
    """`formula` is a Python expression in the symbols of `values`, and gives `result`."""

    name: str
    result: float
    formula: str | None
    values: Mapping[str, float]
    got: float | None = None  # the subject's value, if it shows one

    @classmethod
    def create(
        cls,
        name: str,
        result: float,
        formulas: Iterable[str],
        got: float | None = None,
        **values: float,
    ) -> Self:
        """Return the equation with the first of `formulas` that gives `result`, or with none."""
        numbers = {symbol: np.float64(value) for symbol, value in values.items()}
        matching = (
            formula
            for formula in formulas
            if isclose(evaluate_formula(formula, numbers), result, rel_tol=MAX_FORMULA_ERROR)
        )
        return cls(name, float(result), next(matching, None), numbers, got)


type Line = str | Equation


def list_symbols(formula: str) -> list[str]:
    return re.findall(SYMBOL_PATTERN, formula)


def evaluate_formula(formula: str, values: Mapping[str, float]) -> float:
    """Return the value of `formula`, which is a constant of this package and never user input."""
    with np.errstate(all="ignore"):
        return float(eval(formula, {**FUNCTIONS, **values}))
