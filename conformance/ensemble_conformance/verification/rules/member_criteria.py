"""The split criteria of a tree that is fitted to the targets themselves, as in a forest."""

from collections.abc import Sequence
from functools import cached_property
from math import inf, sqrt
from typing import Any

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.verification.arithmetic import is_sum_exact
from ensemble_conformance.verification.context import VerificationContext
from ensemble_conformance.verification.evaluation import vectorize
from ensemble_conformance.verification.rules.averages import compute_quantile
from ensemble_conformance.verification.rules.constraints import UNCONSTRAINED, NodeConstraints
from ensemble_conformance.verification.rules.criteria import Criterion, NewtonCriterion
from ensemble_conformance.verification.rules.gradient import Gradients
from ensemble_conformance.verification.rules.sums import Summation
from ensemble_reference.learners.criteria import least_absolute, poisson


class _DeviationCriterion(Criterion):
    """A deviation of y from a leaf's value. `min_variance` is a floor on its mean."""

    is_additive = False

    def __init__(self, gradients: Gradients) -> None:
        self.gradients = gradients
        self.context = context = gradients.context
        self.terms = gradients.H.values, gradients.G.values
        # The square of their sum over H is the size of a gain, which is linear in y.
        self.magnitudes = context.w * sqrt(gradients.G.total_magnitude / context.w.sum())

    def _get_weight_error(self, add_rows: Summation) -> Any:
        H = self.gradients.H
        return H.sum_errors(add_rows) + H.get_subtraction_error(self.context.arithmetic)


class PoissonCriterion(_DeviationCriterion):
    """The Poisson deviance. A side whose targets sum to 0 has no finite one."""

    def compute_gain(self, H: Array, G: Array) -> Array:
        # A sum of zeros that is found by subtraction may be slightly positive.
        is_positive = (G[0] > self._target_error / 4) & (H > 0)
        gains: Array = np.where(is_positive, vectorize(poisson)(H, G[0]), -inf)
        return gains

    @property
    def max_row_gains(self) -> Array:
        H, G = self.terms
        return np.asarray(np.where(H > 0, vectorize(poisson)(H, G), 0))

    def bound_gain(
        self, sums: Array, errors: Sequence[Any], constraints: NodeConstraints = UNCONSTRAINED
    ) -> tuple[Array, Array]:
        unit = self.context.arithmetic.unit
        H, G = sums[:2]
        H_error, G_error = errors
        largest = G + G_error
        gain = vectorize(poisson)(H, np.asarray(G))
        # G ln(G/H) has the slopes ln(G/H) + 1 in G, and -G/H in H.
        slope = np.abs(np.log(largest / H)) + 4
        error = slope * (G_error + 8 * unit * G) + 2 * largest / H * H_error
        error += self.context.conventions.min_variance * H
        is_bounded = 2 * H_error < H
        lower = np.where(is_bounded & (G - G_error > 2 * unit), gain - error, -inf)
        upper = np.where(is_bounded, gain + error, inf)
        return lower, np.where(largest > 0, upper, -inf)

    def get_sum_errors(self, add_rows: Summation) -> tuple[Any, Any]:
        return self._get_weight_error(add_rows), self._target_error

    @cached_property
    def _target_error(self) -> float:
        arithmetic = self.context.arithmetic
        G = self.gradients.G
        is_exact = is_sum_exact(G.values, arithmetic.sum_unit)
        return float(G.sum_errors(np.sum) + (not is_exact) * G.get_subtraction_error(arithmetic))


class AbsoluteCriterion(_DeviationCriterion):
    """The absolute deviation from the median. A side's statistics are its weight and its gain."""

    has_row_terms = False

    def compute_gain(self, H: Array, G: Array) -> Array:
        return np.asarray(G[0])

    @property
    def max_row_gains(self) -> Array:
        return np.broadcast_to(0.0, self.context.row_count)

    def bound_gain(
        self, sums: Array, errors: Sequence[Any], constraints: NodeConstraints = UNCONSTRAINED
    ) -> tuple[Array, Array]:
        return sums[1] - errors[1], sums[1] + errors[1]

    def get_sum_errors(self, add_rows: Summation) -> tuple[Any, Any]:
        """The search for a median takes differences of cumulative sums, once for each bit."""
        context = self.context
        arithmetic = context.arithmetic
        sum_count = 8 * context.row_count.bit_length()
        relative_error = sum_count * arithmetic.get_sum_error(context.row_count)
        error = relative_error * self._max_target + arithmetic.y_error
        error += context.conventions.min_variance
        return self._get_weight_error(add_rows), error * add_rows(context.w)

    def sum_rows(self, rows: Array) -> Array:
        """The last axis of `rows` has the rows of one node. Any other axis is by node."""
        if not rows.size:
            return np.zeros((2, *rows.shape[:-1]))
        rows = np.take_along_axis(rows, self.context.y[rows].argsort(), -1)
        sums = np.array([terms[rows] for terms in self.terms]).cumsum(axis=-1)
        index = (2 * sums[0] >= sums[0, ..., -1:]).argmax(axis=-1, keepdims=True)
        medians = self.context.y[np.take_along_axis(rows, index, -1)[..., 0]]
        below = np.take_along_axis(sums, index[None], -1)[..., 0]
        W, S = sums[..., -1]
        return np.array([W, vectorize(least_absolute)(W, S, medians, *below)])

    def sum_sides(self, order: Array) -> Array:
        """Every side's median is found at once, one bit of its rank at a time.

        Before each bit, a column's rows are sorted stably by the higher bits of their ranks. The
        rows that may still be a side's median then fill a block of positions, which starts at the
        least of their ranks. The left side has those before a boundary, and the right the others.
        """
        sums = super().sum_sides(order)
        row_count, column_count = order.shape
        if not column_count:
            return sums
        # These are by column and position or rank. A weightless row comes first in each column.
        positions = np.arange(-1, row_count)
        offsets = np.arange(column_count)[:, None] * len(positions) + 1
        by_target = self.context.y.take(order.T).argsort()
        rows = np.take_along_axis(order.T, by_target, 1)
        terms = np.zeros((column_count, len(positions)), complex)
        terms.real[:, 1:], terms.imag[:, 1:] = (values.take(rows) for values in self.terms)
        ranks = np.full(terms.shape, -1)
        ranks.put(by_target + offsets, positions[1:])

        # These are by side, column and split.
        half_weights = np.ascontiguousarray(sums[0].swapaxes(1, 2)) / 2
        boundaries = np.broadcast_to(positions[2:], half_weights.shape).copy()
        median_ranks = np.zeros_like(boundaries)
        below = np.zeros(boundaries.shape, complex)
        for bit in reversed(range((row_count - 1).bit_length())):
            half = 1 << bit
            is_low = ranks & half == 0
            low_counts = is_low.cumsum(axis=1)
            low_sums = (terms.take(ranks + offsets) * is_low).cumsum(axis=1)
            indices = boundaries + (offsets - 1)
            edges = median_ranks + (offsets - 1)
            edges[1] += np.minimum(row_count - median_ranks[1], 2 * half)
            side_sums = low_sums.take(indices) - low_sums.take(edges)
            side_sums[1] *= -1
            goes_high = below.real + side_sums.real < half_weights
            goes_high &= median_ranks < row_count - half
            below += side_sums * goes_high
            boundaries = _move_positions(
                boundaries, median_ranks, low_counts.take(indices), goes_high, half
            )
            median_ranks += goes_high * half
            block_starts = positions[1:] & -2 * half
            moved = _move_positions(
                positions[1:], block_starts, low_counts[:, :-1], ~is_low[:, 1:], half
            )
            ranks.put(moved + offsets, ranks[:, 1:].copy())
        medians = self.context.y.take(np.take_along_axis(rows[None], median_ranks, 2))
        sums = sums.swapaxes(2, 3)
        deviation_sums: Array = vectorize(least_absolute)(*sums, medians, below.real, below.imag)
        return np.array([sums[0], deviation_sums]).swapaxes(2, 3)

    @cached_property
    def _max_target(self) -> float:
        return float(np.abs(self.context.y).max())


def _move_positions(
    positions: Array, block_starts: Array, low_counts: Array, is_high: Array, half: int
) -> Array:
    """Return `positions` after each block is sorted stably into `half` low ranks and high ones.

    `low_counts` are the numbers of low ranks before the positions, in all blocks.
    """
    low_positions = low_counts + (block_starts >> 1)
    high_positions = positions - low_positions + block_starts + half
    return np.asarray(low_positions + is_high * (high_positions - low_positions))


def create_regression_criterion(gradients: Gradients) -> Criterion:
    """Return the criterion of the convention `split`. `gradients` has w y for G, and w for H."""
    criteria = {"absolute": AbsoluteCriterion, "poisson": PoissonCriterion}
    criterion_class: Any = criteria.get(gradients.context.conventions.split or "", NewtonCriterion)
    criterion: Criterion = criterion_class(gradients)
    return criterion


def compute_target_median(context: VerificationContext, rows: Array) -> Interval:
    """Return the weighted median of y over `rows`. Exact weights leave no doubt about a tie."""
    is_exact = context.has_exact_weight_sums and not context.arithmetic.w_error
    context = context.strict if is_exact else context
    return compute_quantile(context, context.y[rows], context.w[rows], context.median_rule)
