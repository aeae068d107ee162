"""The values that a leaf may hold."""

from math import inf
from typing import Any

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.verification.arithmetic import MAX_RELATIVE_TOLERANCE, Arithmetic
from ensemble_conformance.verification.evaluation import vectorize
from ensemble_conformance.verification.rules.averages import compute_quantile
from ensemble_conformance.verification.rules.constraints import UNCONSTRAINED, NodeConstraints
from ensemble_conformance.verification.rules.gradient import Gradients
from ensemble_conformance.verification.rules.losses import get_loss
from ensemble_conformance.verification.rules.sums import Terms, sum_rows
from ensemble_reference.elementary import clip
from ensemble_reference.variants.leaves import (
    compute_huber_step,
    compute_newton_leaf,
    soft_threshold,
)


def compute_leaf_value(
    gradients: Gradients, rows: Array, constraints: NodeConstraints = UNCONSTRAINED
) -> Interval:
    """Return the value of a leaf with these training `rows`, before the learning rate."""
    context = gradients.context
    conventions = context.conventions
    if context.overrides.leaf and (predicted := context.overrides.leaf(gradients, rows)):
        return predicted
    is_root = len(rows) == len(context.sampled_rows)
    if is_root and conventions.unsplit_tree == "skipped":
        return Interval(0, 0)
    if has_median_leaves(gradients):
        return _compute_median_leaf(gradients, rows[context.w[rows] > 0])
    G = sum_leaf(gradients, gradients.G, rows)
    H = sum_leaf(gradients, gradients.leaf_weights, rows)
    value = compute_newton_values(gradients, G, H, constraints).scale(gradients.step_scale)
    if is_root and conventions.unsplit_tree == "skipped_if_light":
        if H.contains(conventions.min_leaf_weight):
            return Interval(value.center / 2, value.tolerance + abs(value.center) / 2)
        if H.center < conventions.min_leaf_weight:
            return Interval(0, 0)
    return value


def compute_newton_values(
    gradients: Gradients, G: Interval, H: Interval, constraints: NodeConstraints = UNCONSTRAINED
) -> Interval:
    """Return G/(H + λ) for each leaf with the sums `G` and `H`, within its limits."""
    conventions = gradients.context.conventions
    arithmetic = gradients.context.arithmetic
    if conventions.l1:
        center = vectorize(soft_threshold)(G.center, conventions.l1)
        error = arithmetic.unit * np.abs(G.center) + arithmetic.parameter_error * conventions.l1
        G = Interval(center, G.tolerance + error)
    l2 = conventions.l2 + constraints.extra_l2
    H = H.widen(arithmetic.hessian_epsilon + arithmetic.parameter_error * l2)
    value = divide_sums(arithmetic, G, H, l2)
    if conventions.leaf_clip < inf:
        value = Interval(vectorize(clip)(value.center, conventions.leaf_clip), value.tolerance)
    return value if constraints is UNCONSTRAINED else constraints.bounds.clamp(value)


def divide_sums(arithmetic: Arithmetic, G: Interval, H: Interval, l2: Any = 0) -> Interval:
    """Return G/(H + `l2`). Where the divisor may be 0, the quotient may be anything."""
    min_divisor = np.float64(H.center + l2 - H.tolerance)
    value = vectorize(compute_newton_leaf)(np.float64(G.center), H.center, l2)
    size = abs(value)
    tolerance = (G.tolerance + size * H.tolerance) / min_divisor + 4 * arithmetic.unit * size
    is_bounded = min_divisor > 0
    if is_bounded.all():
        return Interval(value, tolerance)
    return Interval(np.where(is_bounded, value, 0)[()], np.where(is_bounded, tolerance, inf)[()])


def sum_leaf(gradients: Gradients, terms: Terms, rows: Array) -> Interval:
    """Return the sum of `terms` over the `rows` of a leaf."""
    return sum_rows(gradients.context.arithmetic, terms, rows, gradients.scores)


def has_median_leaves(gradients: Gradients) -> bool:
    return gradients.context.conventions.leaf in ("median", "huber_step")


def compute_typical_value(gradients: Gradients) -> Any:
    """Return the size of a leaf's value if all gradients had one sign."""
    context = gradients.context
    if has_median_leaves(gradients):
        return np.vecdot(gradients.residuals.magnitudes, context.w) / context.w.sum(axis=-1)
    weight = np.float64(gradients.leaf_weights.total_magnitude + context.conventions.l2)
    return gradients.step_scale * gradients.G.total_magnitude / weight


def is_leaf_decided(expected: Interval, actual: Interval, typical_step: Any) -> Any:
    """Return whether the tolerances are small enough for a match to show that a leaf is right."""
    must_be_zero = (expected.center == 0) & (expected.tolerance == 0) & (actual.center == 0)
    size = np.maximum(typical_step, abs(expected.center))
    return must_be_zero | (expected.tolerance + actual.tolerance <= MAX_RELATIVE_TOLERANCE * size)


def _compute_median_leaf(gradients: Gradients, rows: Array) -> Interval:
    context = gradients.context
    if not len(rows):
        return Interval(0, inf)
    residuals = gradients.residuals.values[rows]
    errors = gradients.residuals.errors[rows]
    w = context.w[rows]
    level = get_loss(context).get_quantile_level(context)
    median = compute_quantile(context, residuals, w, context.median_rule, level)
    if context.arithmetic.lenient:
        median = median.widen(errors.max())
    if context.conventions.leaf == "median":
        return median
    delta = gradients.delta
    value = vectorize(compute_huber_step)(residuals, w, median.center, delta.center)
    distances = np.abs(residuals - median.center)
    is_unclipped = distances <= delta.center + delta.tolerance + errors
    rounding = 2 * context.arithmetic.get_sum_error(len(w)) * np.minimum(distances, delta.center)
    error = (rounding + is_unclipped * errors) @ w / w.sum()
    return Interval(float(value), float(median.tolerance + delta.tolerance + error))
