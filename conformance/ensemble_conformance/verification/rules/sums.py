"""Sums over rows, with bounds on their errors."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.verification.arithmetic import HOEFFDING_FACTOR, Arithmetic

# float32 terms add up exactly in float64 while their sum is below this multiple of the smallest.
EXACT_SUM_RATIO = 2.0**28

# It adds up an array by row: over one set of rows, or over each leaf or node of a tree.
type Summation = Callable[[Array], Any]


@dataclass(frozen=True)
class Terms:
    """One term for each row. Its error is `relative_error` of its size, plus `absolute_errors`."""

    values: Array
    relative_error: float = 0
    absolute_errors: Array | None = None
    is_signed: bool = True

    @cached_property
    def magnitudes(self) -> Array:
        return np.abs(self.values) if self.is_signed else self.values

    @cached_property
    def total_magnitude(self) -> Any:
        return self.magnitudes.sum(axis=-1)

    @cached_property
    def errors(self) -> Array:
        errors = self.relative_error * self.magnitudes
        return errors if self.absolute_errors is None else errors + self.absolute_errors

    def scale(self, factors: Array) -> Terms:
        """Return the terms times non-negative `factors`. A factor of 0 also removes an infinity."""

        def multiply(values: Array) -> Array:
            products: Array = values * factors
            return np.where(factors > 0, products, 0) if np.isnan(products.sum()) else products

        errors = None if self.absolute_errors is None else multiply(self.absolute_errors)
        return replace(self, values=multiply(self.values), absolute_errors=errors)

    def sum_errors(self, add_rows: Summation) -> Any:
        """Return the errors of the terms themselves, added up by `add_rows`."""
        errors = self.relative_error * add_rows(self.magnitudes)
        return errors if self.absolute_errors is None else errors + add_rows(self.absolute_errors)

    def get_subtraction_error(self, arithmetic: Arithmetic) -> Any:
        """Return the rounding of a sum that is found by subtraction, down from that of all rows."""
        relative_error = arithmetic.get_sum_error(self.values.shape[-1]) - arithmetic.w_error
        return 2 * relative_error * self.total_magnitude


def sum_terms(
    arithmetic: Arithmetic, terms: Terms, add_rows: Summation, row_count: Any, squared_repeats: Any
) -> Interval:
    """Return the sums by `add_rows`, each of `row_count` rows. See `get_long_sum_error`."""
    if arithmetic.lenient and arithmetic.subtracts_sums:
        rounding = terms.get_subtraction_error(arithmetic)
    else:
        relative_error = arithmetic.get_long_sum_error(row_count, squared_repeats)
        rounding = relative_error * add_rows(terms.magnitudes)
    return Interval(add_rows(terms.values), terms.sum_errors(add_rows) + rounding)


def sum_rows(
    arithmetic: Arithmetic, terms: Terms, rows: Array, scores: Array | None = None
) -> Interval:
    """Return the sum over `rows`. Rows with equal terms, or equal `scores`, round alike."""
    squared_repeats = len(rows) ** 2
    if len(rows) > HOEFFDING_FACTOR**2:
        columns = [terms.values] if scores is None else [terms.values, scores]
        squared_repeats = max(_count_squared_repeats(column[rows]) for column in columns)
    return sum_terms(arithmetic, terms, lambda v: v[rows].sum(), len(rows), squared_repeats)


def has_exact_float32_sums(terms: Array) -> bool:
    sizes = np.abs(terms)
    return bool(sizes.sum() <= EXACT_SUM_RATIO * sizes.min(where=sizes > 0, initial=np.inf))


def _count_squared_repeats(values: Array) -> int:
    """Values that agree to six digits count as equal."""
    return int(np.sum(np.unique(values.astype(np.float32), return_counts=True)[1] ** 2))
