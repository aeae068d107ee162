"""The gain that a split is to maximize, as a function of sums over rows.

An array of sums has the statistic first: the weight H, and then the sum G of each target.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from math import inf, log
from typing import Any, Self

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.verification.arithmetic import Arithmetic
from ensemble_conformance.verification.context import RuleOverrides, VerificationContext
from ensemble_conformance.verification.evaluation import vectorize
from ensemble_conformance.verification.rules.constraints import (
    UNCONSTRAINED,
    NodeConstraints,
    get_root_constraints,
)
from ensemble_conformance.verification.rules.gradient import Gradients
from ensemble_conformance.verification.rules.leaf import compute_newton_values
from ensemble_conformance.verification.rules.sums import Summation
from ensemble_reference.learners.criteria import entropy, gini, least_error, least_squares, x_log_x
from ensemble_reference.variants.leaves import (
    compute_linear_gain,
    compute_value_gain,
    soft_threshold,
)


class Criterion(ABC):
    """`terms` has each row's term of each statistic."""

    context: VerificationContext
    terms: Sequence[Array]
    magnitudes: Array  # each row's largest |G|
    is_additive: bool  # the gain is a sum of one convex term for each target
    has_variance = False  # its targets are numbers, not classes
    has_row_terms = True  # each statistic is a sum of `terms`, so histograms can find it

    @abstractmethod
    def compute_gain(self, H: Array, G: Array) -> Array:
        """Return the gain of a side with these sums. `G` is by target."""

    @abstractmethod
    def bound_gain(
        self, sums: Array, errors: Sequence[Any], constraints: NodeConstraints = UNCONSTRAINED
    ) -> tuple[Array, Array]:
        """Return the least and the greatest gain of a side, given the `errors` of its H and G."""

    def bound_parent_gain(
        self, sums: Array, errors: Sequence[Any], constraints: NodeConstraints
    ) -> tuple[Array, Array]:
        """Return the same for a node as a whole, which is what its splits must improve on."""
        if constraints is not UNCONSTRAINED:
            is_free = self.context.conventions.parent_gain == "unconstrained"
            root = get_root_constraints(self.context)
            constraints = root if is_free else NodeConstraints(constraints.bounds)
        return self.bound_gain(sums, errors, constraints)

    def compute_values(
        self, sums: Array, errors: Sequence[Any], constraints: NodeConstraints
    ) -> Interval:
        """Return the value that the gain assumes for a side with these sums."""
        raise NotImplementedError("only a criterion for numbers has values")

    @abstractmethod
    def get_sum_errors(self, add_rows: Summation) -> tuple[Any, Any]:
        """Return the errors of H and of G on either side of the nodes that `add_rows` sums over."""

    @property
    @abstractmethod
    def max_row_gains(self) -> Array:
        """Each row's gain as a leaf without penalties. No split gains more than their sum."""

    @cached_property
    def packed_terms(self) -> Array:
        return pack_pairs(np.array(self.terms))

    def sum_rows(self, rows: Array) -> Array:
        """Return the statistics of `rows`."""
        return np.array([terms[rows].sum() for terms in self.terms])

    def sum_sides(self, order: Array) -> Array:
        """Return the statistics of rows `order`, by term, side (left, right), split and column."""
        ordered = np.array([values[order] for values in self.terms])
        sums = np.empty((len(ordered), 2, *order[1:].shape))
        np.cumsum(ordered[:, :-1], axis=1, out=sums[:, 0])
        np.cumsum(ordered[:, :0:-1], axis=1, out=sums[:, 1, ::-1])
        return sums

    def sum_squares(self, rows: Array | slice) -> Any:
        """Return the weighted sum of the squared targets of `rows`, or 0 for classes."""
        return 0

    def apply_overrides(self, overrides: RuleOverrides) -> Self:
        """Return the same criterion, in a context that has `overrides` in place of its own."""
        criterion = copy(self)
        criterion.context = replace(self.context, overrides=overrides)
        return criterion


class NewtonCriterion(Criterion):
    """G²/(H + λ). With case weights for H, that is least squares."""

    is_additive = True
    has_variance = True

    def __init__(self, gradients: Gradients) -> None:
        self.gradients = gradients
        self.context = gradients.context
        self.terms = gradients.split_weights.values, gradients.G.values
        self.magnitudes = gradients.G.magnitudes

    def compute_gain(self, H: Array, G: Array) -> Array:
        conventions = self.context.conventions
        G = vectorize(soft_threshold)(G, conventions.l1) if conventions.l1 else G
        return np.asarray(
            vectorize(least_squares)(H + conventions.l2 if conventions.l2 else H, G[0])
        )

    def bound_gain(
        self, sums: Array, errors: Sequence[Any], constraints: NodeConstraints = UNCONSTRAINED
    ) -> tuple[Array, Array]:
        if constraints is not UNCONSTRAINED:
            return self._bound_constrained_gain(sums, errors, constraints)
        conventions = self.context.conventions
        arithmetic = self.context.arithmetic
        H_error, G_error = errors
        G = sums[1]
        if conventions.l1:
            G_error = G_error + arithmetic.unit * conventions.l1
            G = vectorize(soft_threshold)(G, conventions.l1)
        return bound_squares(arithmetic, G, G_error, sums[0] + conventions.l2, H_error)

    def compute_values(
        self, sums: Array, errors: Sequence[Any], constraints: NodeConstraints
    ) -> Interval:
        H = Interval(sums[0], errors[0])
        return compute_newton_values(self.gradients, Interval(sums[1], errors[1]), H, constraints)

    def _bound_constrained_gain(
        self, sums: Array, errors: Sequence[Any], constraints: NodeConstraints
    ) -> tuple[Array, Array]:
        """The gain is the maximum over the allowed values, so its error follows from theirs."""
        conventions = self.context.conventions
        arithmetic = self.context.arithmetic
        H, G = sums[:2]
        H_error, G_error = errors
        l2 = conventions.l2 + constraints.extra_l2
        value, tolerance = self.compute_values(sums, errors, constraints)
        l1 = conventions.l1
        if l1 and conventions.l1_gain == "thresholded":
            G = vectorize(soft_threshold)(G, l1)
            l1 = 0
        gain = vectorize(compute_value_gain)(G, H, value, l1, l2)
        size = np.abs(value) + tolerance
        if conventions.gain == "linear":
            gain = vectorize(compute_linear_gain)(G, value)
        slope = 2 * np.abs(G - l1 * np.sign(value) - (H + l2) * value)
        error = slope * (constraints.bounds.tolerance + 4 * arithmetic.unit * size)
        error += (H + l2) * tolerance**2 + 2 * G_error * size + H_error * size**2
        error += 16 * arithmetic.score_unit * (2 * np.abs(G) + (H + l2) * size) * size
        error += arithmetic.min_normal + np.abs(G) * tolerance * (conventions.gain == "linear")
        is_bounded = np.isfinite(error)
        return np.where(is_bounded, gain - error, -inf), np.where(is_bounded, gain + error, inf)

    def get_sum_errors(self, add_rows: Summation) -> tuple[Any, Any]:
        arithmetic = self.context.arithmetic
        G = self.gradients.G
        H = self.gradients.split_weights
        H_error = H.sum_errors(add_rows) + arithmetic.hessian_epsilon
        if not (H.values is self.context.w and self.context.has_exact_weight_sums):
            H_error = H_error + H.get_subtraction_error(arithmetic)
        G_error = G.sum_errors(add_rows) + G.get_subtraction_error(arithmetic)
        if error := arithmetic.parameter_error:
            conventions = self.context.conventions
            addends = conventions.l2 + conventions.min_leaf_weight
            if self.context.growth.categorical:
                addends += max(conventions.category_l2, conventions.category_smoothing)
            return H_error + error * addends, G_error + error * conventions.l1
        return H_error, G_error

    def sum_squares(self, rows: Array | slice) -> Any:
        return self.max_row_gains[..., rows].sum(axis=-1)

    @cached_property
    def max_row_gains(self) -> Array:
        H, G = self.terms
        squares: Array = G * G / H
        return np.where(G == 0, 0, squares)


class ClassCriterion(Criterion):
    """The weighted error, Gini impurity or entropy of the classes.

    `weights` sum to 1, and any sum of them may be off by `error`.
    """

    def __init__(
        self, context: VerificationContext, weights: Array, class_count: int, error: float
    ) -> None:
        self.context = context
        self.error = error
        self.magnitudes = weights
        self.class_weights = weights * (context.y == np.arange(class_count)[:, None])
        self.terms = weights, *self.class_weights
        # The gain of a side moves by at most `slope` times the error of its sums.
        formulas = {"gini": (gini, 3), "entropy": (entropy, 2 - 2 * log(min(error, 1)))}
        self._formula, self._slope = formulas.get(context.conventions.split or "", (least_error, 1))
        self.is_additive = self._formula is gini
        self.can_pool_classes = self._formula is not least_error

    def compute_gain(self, H: Array, G: Array) -> Array:
        return np.asarray(vectorize(self._formula)(H, *G))

    def bound_gain(
        self, sums: Array, errors: Sequence[Any], constraints: NodeConstraints = UNCONSTRAINED
    ) -> tuple[Array, Array]:
        gain = self.compute_gain(sums[0], sums[1 : len(self.terms)])
        gain = np.where(sums[0] > 0, gain, 0)
        return gain - self._slope * errors[1], gain + self._slope * errors[1]

    def get_sum_errors(self, add_rows: Summation) -> tuple[Any, Any]:
        return self.error, self.error

    @property
    def max_row_gains(self) -> Array:
        return self.terms[0]

    @cached_property
    def labels(self) -> Array:
        """Each row's class, in the smallest integer type."""
        return self.context.y.astype(np.min_scalar_type(len(self.class_weights)))

    def compute_class_parts(self, class_sums: Array) -> Array:
        """Return each class's part of a sum from which `compute_pooled_gain` finds the gain."""
        return np.asarray(
            class_sums**2 if self._formula is gini else vectorize(x_log_x)(class_sums)
        )

    def compute_pooled_gain(self, H: Array, parts: Array) -> Array:
        """Return `compute_gain` of a side of weight `H`, from the sum of its classes' `parts`."""
        if self._formula is gini:
            return np.asarray(parts / H)
        return np.asarray(H + parts - self.compute_class_parts(H))

    def sum_classes(self, rows: Sequence[int] | Array) -> Array:
        """Return the weight of each class among `rows`."""
        return np.asarray(self.class_weights[:, rows].sum(axis=1))

    def find_majorities(self, class_sums: Array) -> Array:
        """Return, by class, whether a leaf with `class_sums` may vote for it."""
        return np.asarray(class_sums >= class_sums.max(axis=0) - 2 * self.error)


def pack_pairs(values: Array) -> Array:
    """Return each two rows of `values` as one complex row, which is summed in the time of one."""
    packed = values[::2].astype(complex)
    packed.imag[: len(values) // 2] = values[1::2]
    return packed


def bound_squares(
    arithmetic: Arithmetic, G: Array, G_error: Any, H: Array, H_error: Any
) -> tuple[Array, Array]:
    """Return the least and the greatest value that G²/H may take."""
    size = np.abs(G)
    min_weight = H - H_error
    underflow = arithmetic.min_normal / min_weight
    rounding = 8 * arithmetic.score_unit
    lower = vectorize(least_squares)(H + H_error, np.maximum(size - G_error, 0))
    upper = vectorize(least_squares)(min_weight, size + G_error)
    is_bounded = min_weight > 0
    return (
        np.where(is_bounded, lower * (1 - rounding) - underflow, -inf),
        np.where(is_bounded, upper * (1 + rounding) + underflow, inf),
    )
