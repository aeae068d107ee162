"""What a round is to fit: each row's gradient and hessian at the subject's own scores."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.verification.arithmetic import OutOfRangeError
from ensemble_conformance.verification.context import NO_OVERRIDES, VerificationContext
from ensemble_conformance.verification.evaluation import (
    Evaluator,
    Formula,
    evaluate_vectorized,
    vectorize,
)
from ensemble_conformance.verification.rules.losses import get_loss
from ensemble_conformance.verification.rules.sums import Terms
from ensemble_reference.link import signed
from ensemble_reference.variants.gradients import quantize_gradient

# Roundings in one row's formula, with room for an exp() that is a few units in the last place off.
ROW_ROUNDINGS = 12


@dataclass(frozen=True)
class Gradients:
    """Each row's weighted gradient `G` and hessian `H` at `scores` ± `score_error`."""

    context: VerificationContext
    G: Terms
    H: Terms
    scores: Array | None = None
    score_error: Any = 0
    delta: Interval = Interval(0, 0)  # noqa: RUF009 - Huber's δ, or the smoothed loss's scale
    stages: Array | None = None  # for a leaf override: each row's score before and after the round

    @cached_property
    def residuals(self) -> Terms:
        return compute_residuals(self.context, self.scores, self.score_error)

    @cached_property
    def split_weights(self) -> Terms:
        return self._get_weights(self.context.conventions.split)

    @cached_property
    def leaf_weights(self) -> Terms:
        return self._get_weights(self.context.conventions.leaf)

    @cached_property
    def step_scale(self) -> float:
        """What a leaf value of G/H = 1 adds to the score, at a learning rate of 1."""
        context = self.context
        if context.algorithm == "logitboost":
            return 1 if context.class_count else 0.5
        if not context.loss:
            return 1
        if context.conventions.leaf == "newton":
            return get_loss(context).score_scale
        return context.conventions.gradient_scale * get_loss(context).gradient_scale

    def remove_overrides(self) -> Gradients:
        """Return the same gradients under the right rules."""
        return replace(self, context=replace(self.context, overrides=NO_OVERRIDES))

    def apply_sample(self, factors: Array) -> Gradients:
        """Return the gradients times each row's factor. A row whose factor is 0 is left out."""
        context = self.context
        sampled = replace(context, w=context.w * factors, sample=factors > 0, unsampled_w=context.w)
        return replace(self, context=sampled, G=self.G.scale(factors), H=self.H.scale(factors))

    def _get_weights(self, rule: str | None) -> Terms:
        context = self.context
        if rule == "newton" or context.algorithm == "logitboost":
            return self.H
        # Weights may be stored in a lower precision than they are summed in.
        is_rounded = context.has_weights and context.arithmetic.unit > context.arithmetic.sum_unit
        relative_error = 2 * context.arithmetic.unit * is_rounded + context.arithmetic.w_error
        return Terms(context.w, relative_error, is_signed=False)


def compute_gradients(
    context: VerificationContext,
    scores: Array,
    score_error: Any = 0,
    class_index: int = 0,
    delta: Interval | None = None,
    rival_scores: Array | None = None,
) -> Gradients:
    """Return the gradients of one class's score.

    `scores` are by training row and class. `score_error` bounds their errors: it is a number, or an
    array like them. `delta` replaces the loss's own. `rival_scores` stand for all other classes.
    """
    arithmetic = context.arithmetic
    loss = get_loss(context)
    targets = (context.y == class_index).astype(float) if context.class_count else context.y
    has_score_error = arithmetic.lenient and bool(np.any(score_error))
    score_error = np.broadcast_to(score_error, scores.shape) if has_score_error else None
    own_error = 0 if score_error is None else score_error[:, class_index]
    own_scores = scores[:, class_index]
    delta = delta or loss.compute_delta(
        context, lambda: compute_residuals(context, own_scores, own_error)
    )

    def evaluate_at(point: Array, width: float, evaluate: Evaluator = evaluate_vectorized) -> Array:
        return evaluate(loss.build_formula(context, class_index, width), targets, *point.T)

    if rival_scores is None:
        terms = evaluate_at(scores, delta.center, context.evaluate)
    else:
        formula = loss.build_formula(context, 0, delta.center)
        terms = context.evaluate(formula, targets, own_scores, rival_scores)
    errors: list[Array] = []
    # The formulas are monotone, so their extremes over an interval lie at its ends.
    if score_error is not None:
        formula = loss.build_formula(context, class_index, delta.center)
        columns = targets, *scores.T, *score_error.T
        shifted = (_shift_scores(formula, class_index, sign) for sign in (-1, 1))
        ends = (evaluate_vectorized(end_formula, *columns) for end_formula in shifted)
        errors.append(np.maximum(*(np.abs(end - terms) for end in ends)))
    if delta.tolerance:
        deltas = max(delta.center - delta.tolerance, 0), delta.center + delta.tolerance
        errors.append(np.maximum(*(np.abs(evaluate_at(scores, w) - terms) for w in deltas)))
    if arithmetic.parameter_error:
        errors += _list_parameter_errors(context, scores, targets, terms, delta.center)
    if arithmetic.lenient and arithmetic.subtracts_probability and loss.has_probability:
        errors.append(_get_cancellation_errors(context, scores, targets, terms))
    if (cancellation := loss.get_cancellation_errors(context, own_scores)) is not None:
        errors.append(cancellation)

    G_errors = H_errors = None
    if errors:
        weighted = sum(errors[1:], errors[0])
        if context.has_weights:
            weighted = weighted * context.w
        G_errors = weighted[0]
        H_errors = weighted[1] if len(weighted) > 1 else G_errors
    if context.has_weights:
        terms *= context.w
    relative_error = ROW_ROUNDINGS * arithmetic.unit + arithmetic.w_error
    G = Terms(terms[0], relative_error, G_errors)
    if context.conventions.gradient_levels and G.total_magnitude:
        G = _quantize_terms(G, context.conventions.gradient_levels)
    H = Terms(terms[1], relative_error, H_errors, is_signed=False)
    return Gradients(context, G, H, own_scores, own_error, delta)


def create_gradients(context: VerificationContext, G: Array, H: Array) -> Gradients:
    """Return the weighted terms `G` and `H` of a custom objective, which the subject rounds."""
    relative_error = ROW_ROUNDINGS * context.arithmetic.unit
    errors = np.full(len(G), ROW_ROUNDINGS * context.arithmetic.score_unit * np.abs(G).max())
    return Gradients(context, Terms(G, relative_error, errors), Terms(H, relative_error))


def compute_residuals(
    context: VerificationContext, scores: Array | None, score_error: Any
) -> Terms:
    """Return y - `scores`, or y itself without scores."""
    if scores is None:
        return Terms(context.y)
    errors = np.broadcast_to(score_error, scores.shape) if np.any(score_error) else None
    return Terms(context.y - scores, 2 * context.arithmetic.unit, errors)


def compute_first_round_targets(context: VerificationContext) -> Gradients:
    """Return y itself as the gradient, or ±1 for classes."""
    y = vectorize(signed)(context.y) if get_loss(context).classifies else context.y
    return Gradients(replace(context, y=y), Terms(context.w * y), Terms(context.w))


def require_scores_in_range(context: VerificationContext, scores: Array) -> None:
    """Raise OutOfRangeError unless the odds of any class against any other are a normal number."""
    if not get_loss(context).has_location_scores:
        log_odds = np.ptp(scores, axis=-1) if context.class_count else 2 * np.abs(scores)
        if log_odds.max() > context.arithmetic.max_exponent:
            raise OutOfRangeError


def require_gradients_in_range(gradients: Gradients) -> None:
    """Raise OutOfRangeError unless the terms, weighted or not, are in the subject's range."""
    context = gradients.context
    weighted = np.array([gradients.G.values, gradients.H.values])
    responses = gradients.G.values / gradients.split_weights.values
    context.arithmetic.require_range(*weighted / context.w, *weighted, responses)


def _shift_scores(formula: Formula, class_index: int, sign: int) -> Formula:
    """Return `formula` of y, the scores and their errors, with each score at one end of its range.

    The class's own score moves by `sign` and the others against it, without a copy of them all.
    """

    def compute_terms(y: Array, *columns: Array) -> tuple[Any, ...]:
        pairs = enumerate(zip(columns, columns[len(columns) // 2 :]))
        return formula(y, *(f + (sign if k == class_index else -sign) * e for k, (f, e) in pairs))

    return compute_terms


def _quantize_terms(G: Terms, levels: float) -> Terms:
    """Return `G` rounded to `levels` steps up to its largest term. A near tie may go either way."""
    step = G.magnitudes.max() / levels
    error = G.errors.max()
    lower, upper = (
        vectorize(quantize_gradient)(G.values + e, step) for e in (-2 * error, 2 * error)
    )
    center, tolerance = Interval.from_bounds(lower, upper)
    return Terms(center, G.relative_error, tolerance + error * np.abs(center) / (step * levels))


def _list_parameter_errors(
    context: VerificationContext, scores: Array, targets: Array, terms: Array, delta: float
) -> list[Array]:
    """Return the errors, by term and row, that the rounded parameters of the loss cause."""
    error = context.arithmetic.parameter_error
    errors = [np.abs(terms) * [[0], [error]]] if context.conventions.hessian_scale != 1 else []
    if context.loss_parameter:
        # A smaller value keeps a power or a quantile in its range, unless it is at the lower end.
        factor = 1 + error if context.loss_parameter == 1 else 1 - error
        moved = replace(context, loss_parameter=context.loss_parameter * factor)
        formula = get_loss(context).build_formula(moved, 0, delta * factor)
        errors.append(np.abs(evaluate_vectorized(formula, targets, *scores.T) - terms))
    return errors


def _get_cancellation_errors(
    context: VerificationContext, scores: Array, targets: Array, terms: Array
) -> Array:
    """Return the errors, by term and row, of 1 - p when it is found from a rounded p.

    There is one row of errors if it serves both the gradient and the hessian.
    """
    arithmetic = context.arithmetic
    class_count = context.class_count or 2
    # A softmax by log-sum-exp also rounds at the size of the scores.
    if arithmetic.has_exact_small_probabilities:
        max_score = max(scores.max(), -scores.min()) * (1 if context.class_count else 2)
        errors: Array = targets - terms[0]  # p
        np.abs(errors, out=errors)
        errors *= 2 * (class_count + max_score) * arithmetic.score_unit
        if arithmetic.recovers_probability:
            errors += targets * arithmetic.score_unit
        return errors[None]
    roundings = 2 * (class_count + np.abs(scores).max(axis=1)) if context.class_count else 4
    is_clipped = np.isfinite(context.conventions.response_clip)
    response = np.abs(terms[0] / terms[1]) if is_clipped else np.ones_like(terms[0])
    return roundings * arithmetic.score_unit * np.array([response, np.ones_like(response)])
