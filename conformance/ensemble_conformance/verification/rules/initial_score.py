"""Step 1: the initial score."""

from dataclasses import replace

import numpy as np
import scipy  # it loads each submodule on first use, which `check` mostly avoids

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.verification.context import VerificationContext
from ensemble_conformance.verification.rules.averages import compute_mean
from ensemble_conformance.verification.rules.gradient import compute_gradients
from ensemble_conformance.verification.rules.leaf import divide_sums, sum_leaf
from ensemble_conformance.verification.rules.losses import get_loss


def find_wrong_initial_score(
    context: VerificationContext, scores: Array
) -> tuple[int, Interval] | None:
    """Return the index of the first wrong one of `scores`, and its expected value, if any.

    There is one score, or one for each class. K scores are defined only up to a shared shift.
    """
    if context.offset is not None:
        return _find_wrong_addend(context, context.offset[: context.row_count], scores)
    if _is_minimizer(context, scores[0]):
        return None
    first = compute_initial_score(context, 0)
    if not context.class_count:
        return None if first.contains(scores[0]) else (0, first)
    rounding = 4 * context.arithmetic.unit * np.abs(scores).max()
    for class_index, score in enumerate(scores):
        own = compute_initial_score(context, class_index)
        shifted = own.center + scores[0] - first.center
        expected = Interval(shifted, own.tolerance + first.tolerance + rounding)
        if not expected.contains(score):
            return class_index, expected
    return None


def compute_initial_score(context: VerificationContext, class_index: int) -> Interval:
    """Return the initial score under the declared convention."""
    rule = context.conventions.start
    if context.overrides.initial_score:
        return context.overrides.initial_score(context, class_index)
    if value := context.conventions.start_value:
        return Interval(value, 4 * context.arithmetic.unit * abs(value))
    if rule == "zero" or (rule is None and context.algorithm != "gradient_boosting"):
        return Interval(0, 0)
    if rule == "zero_then_step":
        return _take_newton_step(context, Interval(0, 0), class_index)
    if rule in (None, "linear", "rank") or get_loss(context).classifies:
        return get_loss(context).compute_initial_score(context, class_index)
    mean = compute_mean(context)
    return _take_newton_step(context, mean, class_index) if rule == "mean_then_step" else mean


def _find_wrong_addend(
    context: VerificationContext, offset: Array, scores: Array
) -> tuple[int, Interval] | None:
    """Return the same beside an `offset`, which may replace the initial score or be added to it.

    What is added must be the best constant given the offset.
    """
    size = np.abs(offset).max() + np.abs(scores).max()
    zero = Interval(0.0, 8 * context.arithmetic.unit * (size + get_loss(context).classifies))
    wrong = np.flatnonzero(~zero.contains(scores))
    if not len(wrong):
        return None
    if context.conventions.start == "zero" or context.algorithm != "gradient_boosting":
        return int(wrong[0]), zero
    if get_loss(context).has_location_scores:
        arithmetic = replace(context.arithmetic, y_error=zero.tolerance)
        y = context.y - offset[:, 0]
        shifted = replace(context, offset=None, y=y, arithmetic=arithmetic)
        return find_wrong_initial_score(shifted, scores)
    error = context.arithmetic.get_sum_error(context.row_count) * (size + 1)
    rows = np.arange(context.row_count)
    for class_index in range(len(scores)):
        gradients = compute_gradients(context, offset + scores, error, class_index)
        if not sum_leaf(gradients, gradients.G, rows).contains(0):
            return class_index, Interval(
                _find_minimizer(context, offset, scores, class_index), error
            )
    return None


def _find_minimizer(
    context: VerificationContext, offset: Array, scores: Array, class_index: int
) -> float:
    """Return the addend to one class's offset at which its gradients sum to 0."""

    def sum_gradients(addend: float) -> float:
        point = np.where(np.arange(len(scores)) == class_index, addend, scores)
        return float(compute_gradients(context, offset + point, 0, class_index).G.values.sum())

    # Beyond this, every exponential of a score has overflowed or underflowed.
    limit = np.abs(offset).max() + np.abs(scores).max() + context.arithmetic.max_exponent
    if not sum_gradients(-limit) >= 0 >= sum_gradients(limit):
        return 0.0  # the scores are not finite, or too large to compare
    return float(scipy.optimize.bisect(sum_gradients, -limit, limit, disp=False))


def _take_newton_step(context: VerificationContext, start: Interval, class_index: int) -> Interval:
    scores = np.full((context.row_count, context.class_count or 1), start.center, float)
    gradients = compute_gradients(context, scores, start.tolerance, class_index)
    rows = np.arange(context.row_count)
    G = sum_leaf(gradients, gradients.G, rows)
    H = sum_leaf(gradients, gradients.H, rows)
    H = H._replace(center=max(H.center, context.overrides.min_start_hessian or H.center))
    step = divide_sums(context.arithmetic, G, H).scale(gradients.step_scale)
    if not get_loss(context).has_location_scores:  # it may be stored as a probability or a mean
        step = step.widen(4 * context.arithmetic.unit)
    return Interval(start.center + step.center, start.tolerance + step.tolerance)


def _is_minimizer(context: VerificationContext, score: float) -> bool:
    """Return whether the gradients sum to 0 at the constant `score`, if that is allowed."""
    conventions = context.conventions
    has_own_rule = conventions.start or conventions.start_value or context.overrides.initial_score
    if has_own_rule or not (get_loss(context).starts_at_minimizer and np.isfinite(score)):
        return False
    size = min(np.abs(context.y).max(), abs(score) + (context.loss_parameter or 0))
    score_error = context.arithmetic.get_sum_error(context.row_count) * size
    score_error += context.arithmetic.y_error
    gradients = compute_gradients(context, np.full((context.row_count, 1), score), score_error)
    return bool(sum_leaf(gradients, gradients.G, np.arange(context.row_count)).contains(0))
