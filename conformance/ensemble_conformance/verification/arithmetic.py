"""Bounds on rounding error, from the subject's precision."""

from dataclasses import dataclass
from functools import cache, cached_property
from math import log, sqrt
from typing import Any

import numpy as np

from ensemble_conformance.core.intervals import Array

# A quantity is decided only if its tolerance is at most this share of its typical size.
MAX_RELATIVE_TOLERANCE = 0.01
# By Hoeffding's inequality, independent roundings exceed this multiple of the root of their
# summed squared bounds with a probability below 1e-13.
HOEFFDING_FACTOR = 8


class OutOfRangeError(Exception):
    """An exact intermediate is outside the subject's range, so no result can be called wrong."""


@dataclass(frozen=True)
class Arithmetic:
    """How a subject rounds. Each unit is a unit roundoff.

    The `lenient` bounds also allow for cancellation in 1 - p, for sums found by subtraction, and
    for scores that were summed in another order. Only they can fail a round.
    """

    unit: float  # of gradients, hessians and leaf values
    score_unit: float  # of scores, probabilities and gains
    sum_unit: float  # of sums over rows
    min_normal: float
    max_finite: float
    lenient: bool = False
    subtracts_sums: bool = True  # a node's sum may be its parent's less its sibling's
    subtracts_probability: bool = True  # 1 - p may be found from a rounded p
    has_exact_small_probabilities: bool = False  # the error of p is relative to p, not to 1
    hessian_epsilon: float = 0  # what may be added to a sum of hessians, to keep it from 0
    median_error: float = 0  # of a median that is found by bisection
    recovers_probability: bool = False  # its hessian takes p as y - (y - p)
    keeps_weight_scale: bool = False  # a quantile does not divide the weights by their total
    y_error: float = 0  # how far y may be from what the subject was given
    w_error: float = 0  # the same for the weights, as a relative error
    parameter_error: float = 0  # the same for penalties, limits and the loss's parameter

    @staticmethod
    @cache
    def from_precision(
        precision: str, score_precision: str | None = None, sum_precision: str | None = None
    ) -> Arithmetic:
        """Return the arithmetic of these NumPy types. The last two default to `precision`."""
        score_limits = np.finfo(score_precision or precision)
        return Arithmetic(
            unit=float(np.finfo(precision).eps) / 2,
            score_unit=float(score_limits.eps) / 2,
            sum_unit=float(np.finfo(sum_precision or precision).eps) / 2,
            min_normal=float(score_limits.tiny),
            max_finite=float(score_limits.max),
        )

    @cached_property
    def max_exponent(self) -> float:
        """The largest x for which both exp(x) and exp(-x) are normal numbers."""
        return -log(self.min_normal)

    def get_sum_error(self, term_count: Any) -> Any:
        """Return the error of a sum of products in any order, relative to Σ|term|.

        It counts twice: once for the subject, and once for the verifier's own sum in doubles.
        """
        return 2 * (term_count + 2) * self.sum_unit + self.w_error

    def get_long_sum_error(self, term_count: Any, squared_repeats: Any) -> Any:
        """Return a tighter `get_sum_error`, which keeps faults in large leaves visible.

        Only equal terms round the same way, so each group of them is one independent error.
        `squared_repeats` is the sum of the squared sizes of those groups.
        """
        likely_count = HOEFFDING_FACTOR * np.sqrt(squared_repeats)
        return self.get_sum_error(np.minimum(term_count, likely_count))

    def require_range(self, *quantities: Array) -> None:
        """Raise OutOfRangeError if a quantity is subnormal, or the square of its sum overflows."""
        sizes = np.abs(quantities)
        overflows = not sizes.sum(axis=-1).max() < sqrt(self.max_finite)
        if overflows or sizes[sizes < self.min_normal].any():
            raise OutOfRangeError


def is_sum_exact(weights: Array, unit: float) -> bool:
    """Return whether every partial sum of `weights` is exact at the unit roundoff `unit`."""
    quantum = np.ldexp(unit, np.frexp(weights.sum())[1] + 1)
    return bool((np.floor(weights / quantum) * quantum == weights).all())
