"""The split rule: bounds on the gain of each candidate, and the limits that rule some out.

It serves one node, whose statistics are numbers, or several, whose statistics are arrays by node.
"""

from math import inf
from typing import Any, ClassVar

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.verification.arithmetic import MAX_RELATIVE_TOLERANCE
from ensemble_conformance.verification.rules.constraints import UNCONSTRAINED, NodeConstraints
from ensemble_conformance.verification.rules.criteria import Criterion


class Candidates:
    """Gaps from `below` to `above` in `features`, with `left_counts` of `row_count` rows below.

    The subject may take any `allowed` candidate, and must have tried every `required` one.
    The two differ where a declared limit is within rounding.
    """

    features: Array
    below: Array
    above: Array
    left_counts: Array
    row_count: Any
    allowed: Array
    required: Array

    def keep(self, is_kept: Array | bool) -> None:
        self.allowed = self.allowed & is_kept
        self.required = self.required & is_kept

    def restrict(self, value: Any, error: Any, minimum: float) -> None:
        """Keep only the candidates at which `value`, known to within `error`, reaches `minimum`."""
        self.allowed = self.allowed & (value + error >= minimum)
        self.required = self.required & (value - error >= minimum)


class SplitBounds[C: Candidates]:
    """`sums` is by statistic, side and candidate. The other statistics are the whole node's."""

    candidate_axis: ClassVar[int | None] = None  # None if the candidates are all of one node

    def __init__(
        self,
        criterion: Criterion,
        candidates: C,
        sums: Array,
        totals: Array,
        squares: Any,
        errors: tuple[Any, Any],
        constraints: NodeConstraints = UNCONSTRAINED,
    ) -> None:
        context = criterion.context
        arithmetic = context.arithmetic
        self.criterion = criterion
        self.candidates = candidates
        # Code that compares sums of squares has errors in proportion to those, not to the gains.
        self._squares = squares
        slack = 2 * arithmetic.get_sum_error(candidates.row_count) * squares
        slack += arithmetic.min_normal * candidates.row_count
        self._slack = slack
        self._min_gain_error = 4 * arithmetic.unit + arithmetic.parameter_error

        sides = constraints._replace(extra_l2=0) if constraints.extra_l2 else constraints
        lower, upper = criterion.bound_gain(sums, errors, sides)
        self.lower = lower[0] + lower[1] - slack
        self.upper = upper[0] + upper[1] + slack
        unsplit: Any = np.array(criterion.bound_parent_gain(totals, errors, constraints))
        if context.conventions.parent_gain == "zero_at_root":
            unsplit = np.where(candidates.row_count == len(context.sampled_rows), 0, unsplit)
        self.unsplit_lower, self.unsplit_upper = unsplit
        self._apply_limits(sums[0], errors[0])
        if context.growth.monotone:
            self._apply_monotone(criterion.compute_values(sums, errors, sides))
        if context.conventions.min_variance and criterion.has_variance:
            self._apply_min_variance(totals)
        for override in filter(None, (context.overrides.splits, context.overrides.row_counts)):
            override(criterion, candidates)
        self.best_lower: Any = self.lower.max(
            self.candidate_axis, where=candidates.required, initial=-inf
        )

    def may_stop(self, forgone_gain: float = 0) -> Any:
        """Return whether the node may be a leaf, if it may leave `forgone_gain` unused."""
        min_gain = self.criterion.context.min_gain * (1 + self._min_gain_error)
        return self.best_lower <= self.unsplit_upper + max(min_gain, forgone_gain)

    def find_admissible(self) -> Array:
        """Return, by candidate, whether the node may take it."""
        return np.asarray(self.candidates.allowed & (self.upper >= self._get_required_gain()))

    def is_decided(self) -> Any:
        """Return whether the gains are known well enough to tell a wrong choice."""
        allowed = self.candidates.allowed
        width = (self.upper - self.lower).min(self.candidate_axis, where=allowed, initial=inf)
        is_narrow = width <= MAX_RELATIVE_TOLERANCE * self._squares
        return is_narrow | (self._squares == 0) | ~allowed.any(self.candidate_axis)

    def is_selective(self) -> Any:
        """Return whether some allowed candidate is ruled out by its gain."""
        return (self.candidates.allowed & (self.upper < self.best_lower)).any(self.candidate_axis)

    def _get_required_gain(self) -> Any:
        context = self.criterion.context
        if context.growth.allows_weak_splits:
            return self.best_lower
        floor = self.unsplit_lower + context.min_gain * (1 - self._min_gain_error)
        return np.where(floor > self.best_lower, floor, self.best_lower)

    def _apply_monotone(self, values: Interval) -> None:
        """Rule out the candidates whose sides have `values` in the wrong order."""
        monotone = self.criterion.context.growth.monotone
        directions = np.array([monotone.get(j, 0) for j in self.candidates.features.tolist()])
        rise = np.where(directions, directions * (values.center[1] - values.center[0]), inf)
        self.candidates.restrict(rise, np.where(directions, values.tolerance.sum(axis=0), 0), 0)

    def _apply_limits(self, side_weights: Array, weight_error: float) -> None:
        context = self.criterion.context
        conventions = context.conventions
        candidates = self.candidates
        if min_gap := conventions.min_feature_gap:
            unit = np.finfo(conventions.input_precision or float).eps
            error = unit * (np.abs(candidates.below) + min_gap)
            candidates.restrict(candidates.above - candidates.below, error, min_gap)
        if conventions.min_leaf_rows > 1 and not context.overrides.row_counts:
            left_counts = candidates.left_counts
            counts = np.minimum(left_counts, candidates.row_count - left_counts)
            tolerance = context.zero_weight_row_count / 2  # they may count, or not
            candidates.restrict(counts + tolerance, tolerance, conventions.min_leaf_rows)
        if conventions.min_split_rows > 2:
            tolerance = context.zero_weight_row_count / 2
            candidates.restrict(
                candidates.row_count + tolerance, tolerance, conventions.min_split_rows
            )
        if conventions.max_bins < context.case_row_count:
            candidates.required = candidates.required & ~context.is_binned[candidates.features]
        if conventions.min_leaf_weight:
            candidates.restrict(side_weights.min(axis=0), weight_error, conventions.min_leaf_weight)

    def _apply_min_variance(self, totals: Array) -> None:
        context = self.criterion.context
        H, G = totals
        variance = (self._squares - G * G / H) / H
        all_squares = self.criterion.sum_squares(slice(None))
        inherited = 2 * context.arithmetic.get_sum_error(context.row_count) * all_squares
        error = (self._slack + inherited + self.unsplit_upper - self.unsplit_lower) / H
        self.candidates.restrict(variance, error, context.conventions.min_variance)
