"""The losses as objects. No code outside them depends on a loss's name.

A smooth loss needs no class here: `Loss` serves each named loss of the reference.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from math import inf, log
from typing import Any, Protocol

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.verification.arithmetic import is_sum_exact
from ensemble_conformance.verification.context import VerificationContext
from ensemble_conformance.verification.evaluation import MP_CONTEXT, Formula, vectorize
from ensemble_conformance.verification.rules.averages import compute_mean, compute_quantile
from ensemble_conformance.verification.rules.sums import Terms
from ensemble_reference import losses as reference
from ensemble_reference.link import probability
from ensemble_reference.logitboost import residual, working_response, working_weight
from ensemble_reference.multiclass.model import class_probability
from ensemble_reference.multiclass.multinomial import log_share
from ensemble_reference.variants import gradients as variants
from ensemble_reference.variants.conventions import Conventions


class Loss:
    """The rules of a loss, from the reference's class `definition`.

    Gradients are negative gradients, on the scale that libraries use: y - p for logistic losses.
    """

    classifies = False
    is_multiclass = False
    has_probability = False  # its gradient is y - p
    has_median_leaves = False  # a leaf may be found from the median of its residuals
    has_centered_gradients = False  # they sum to 0 at the initial score, and after every round
    has_hessian = True  # Newton steps differ from gradient steps
    has_positive_hessian = True  # else a Newton step may divide by 0
    starts_at_minimizer = True  # any constant at which the gradients sum to 0 is a right start
    has_location_scores = True  # it depends on y and the score only through their difference
    waived_properties: frozenset[str] = frozenset()
    conventions: frozenset[str] = frozenset()  # those that no other kind of loss takes
    initial_score_title = "the loss's initial score"
    score_scale = 1.0  # the protocol's score for a library's raw score of 1
    gradient_scale = 1.0  # the printed gradient for a gradient of 1 on the libraries' scale

    def __init__(self, name: str, definition: type[Any] | None = None) -> None:
        self.name = name
        self.definition: Any = definition
        self.parameter: str | None = getattr(definition, "parameter", None)  # a field of a case

    @property
    def title(self) -> str:
        return self.name.replace("_", "-")

    def create_reference(self, parameter: float | None) -> Any:
        """Return the reference's loss, with `parameter` if it takes one."""
        return self.definition(parameter) if self.parameter else self.definition()

    def convert_targets(self, y: Array) -> Array:
        """Return valid targets for a case, made from any real numbers `y`."""
        return y

    def list_readings(self, conventions: Conventions, parameter: float) -> list[Conventions]:
        """Return `conventions` with each choice that the loss's definition leaves open."""
        return [conventions]

    def predict(self, scores: Interval, unit: float) -> Interval:
        """Return a regression's predictions for `scores`, at the unit roundoff `unit`."""
        return scores

    def get_quantile_level(self, context: VerificationContext) -> float:
        """Return the quantile of the residuals that a median leaf takes."""
        return 0.5

    def get_cancellation_errors(self, context: VerificationContext, scores: Array) -> Array | None:
        """Return each row's error of g and of h, where that is not relative to their size."""
        return None

    def is_scale_equivariant(self, conventions: Conventions) -> bool:
        """Return whether scaling y and δ scales the scores."""
        return True

    def compute_values(self, context: VerificationContext, scores: Array) -> Array:
        """Return each row's loss at `scores`, which are by score and row."""
        return np.asarray(self.create_reference(context.loss_parameter)(context.y, scores[0]))

    def compute_initial_score(self, context: VerificationContext, class_index: int) -> Interval:
        """Return the constant that the printed algorithm starts from."""
        y, w = ([*map(MP_CONTEXT.mpf, column.tolist())] for column in (context.y, context.w))
        return Interval(float(self.create_reference(context.loss_parameter).start(y, w)), 0)

    def compute_delta(
        self, context: VerificationContext, get_residuals: Callable[[], Terms]
    ) -> Interval:
        """Return the loss's width in a round, from its residuals, or 0 if it has none."""
        if self.parameter == "huber_delta":
            return Interval(context.loss_parameter, 0)
        return Interval(0, 0)

    def build_formula(
        self, context: VerificationContext, class_index: int, delta: float
    ) -> Formula:
        """Return the function from a row's target and scores to its gradient and hessian."""
        loss = self.create_reference(context.loss_parameter if self.parameter else delta)
        if not _uses_hessian(context.conventions):
            return lambda y, f: (loss.negative_gradient(y, f), 1)
        if context.conventions.hessian == "secant":
            return lambda y, f: variants.compute_secant_derivatives(loss, y, f)
        return lambda y, f: (loss.negative_gradient(y, f), loss.hessian(y, f))


class Squared(Loss):
    has_hessian = False
    has_centered_gradients = True
    starts_at_minimizer = False
    conventions = frozenset({"min_improvement"})
    initial_score_title = "the mean"

    def compute_initial_score(self, context: VerificationContext, class_index: int) -> Interval:
        return compute_mean(context)


class RobustLoss(Loss):
    """A loss that starts from any median."""

    has_median_leaves = True
    starts_at_minimizer = False
    conventions = frozenset({"median", "weighted_median"})
    initial_score_title = "the median"

    def compute_initial_score(self, context: VerificationContext, class_index: int) -> Interval:
        is_weighted = context.w > 0
        rule = context.conventions.start if not context.has_weights else None
        return compute_quantile(
            context,
            context.y[is_weighted],
            context.w[is_weighted],
            rule or "any",
            self.get_quantile_level(context),
        )


class Absolute(RobustLoss):
    conventions = RobustLoss.conventions | {"absolute_gradient", "dead_zone", "sign_of_zero"}

    def is_scale_equivariant(self, conventions: Conventions) -> bool:
        # The sign of a residual has no scale, so neither has a mean of signs.
        return bool(conventions.leaf or conventions.absolute_gradient)

    def compute_delta(
        self, context: VerificationContext, get_residuals: Callable[[], Terms]
    ) -> Interval:
        if not context.conventions.absolute_gradient:
            return Interval(0, 0)
        residuals = get_residuals()
        lower, upper = (
            vectorize(variants.compute_residual_scale)(
                np.maximum(residuals.magnitudes + error, 0), context.w
            )
            for error in (-residuals.errors, residuals.errors)
        )
        rounding = 2 * context.arithmetic.get_sum_error(context.row_count) * upper
        return Interval.from_bounds(lower, upper).widen(rounding)

    def build_formula(
        self, context: VerificationContext, class_index: int, delta: float
    ) -> Formula:
        conventions = context.conventions
        if conventions.absolute_gradient:
            return lambda y, f: variants.compute_smoothed_absolute_derivatives(y, f, delta)
        sign_rule = conventions.sign_of_zero, conventions.dead_zone
        return lambda y, f: (variants.compute_sign_gradient(y, f, *sign_rule), 1)


class Quantile(Absolute):
    waived_properties = frozenset({"negated_targets"})
    initial_score_title = "the quantile"

    def get_quantile_level(self, context: VerificationContext) -> float:
        return context.loss_parameter or 0

    def list_readings(self, conventions: Conventions, parameter: float) -> list[Conventions]:
        conventions = replace(conventions, median=conventions.median or "any")
        if conventions.sign_of_zero or conventions.absolute_gradient:
            return [conventions]
        # At a residual of 0 the gradient may be that of either side, their mean, or 0.
        return [replace(conventions, sign_of_zero=sign) for sign in (0, 1, -1, 1 - 2 * parameter)]

    def get_cancellation_errors(self, context: VerificationContext, scores: Array) -> Array | None:
        conventions = context.conventions
        # α - 1 carries the rounding of α.
        errors = np.array([[4 * context.arithmetic.unit], [0]]) * np.ones(len(scores))
        if conventions.absolute_gradient:
            scale = vectorize(variants.compute_residual_scale)(abs(context.y - scores), context.w)
            errors *= 2 * scale
        return errors

    def build_formula(
        self, context: VerificationContext, class_index: int, delta: float
    ) -> Formula:
        level = self.get_quantile_level(context)
        if context.conventions.absolute_gradient:
            return lambda y, f: variants.compute_smoothed_quantile_derivatives(y, f, delta, level)
        compute_sign = super().build_formula(context, class_index, delta)
        dead_zone = context.conventions.dead_zone
        return lambda y, f: (
            ((compute_sign(y, f)[0] - 1) / 2 + level) * (abs(y - f) >= dead_zone),
            1,
        )


class LogLink(Loss):
    """Poisson, gamma and Tweedie loss."""

    has_location_scores = False
    starts_at_minimizer = False
    waived_properties = frozenset({"negated_targets", "shifted_targets"})
    conventions = frozenset({"hessian_scale"})
    initial_score_title = "the logarithm of the mean"

    def is_scale_equivariant(self, conventions: Conventions) -> bool:
        return False

    def predict(self, scores: Interval, unit: float) -> Interval:
        means = np.exp(scores.center)
        return Interval(means, means * (np.expm1(scores.tolerance) + 4 * unit))

    def convert_targets(self, y: Array) -> Array:
        # Near a mean of 1, plain gradient steps are stable too.
        amounts = (y - y.min()) / (np.ptp(y) or 1) * 3
        allows_zero = self.create_reference(1.5).is_valid_target(0)
        return np.asarray(amounts + (0 if allows_zero and amounts.any() else 0.25))

    def compute_initial_score(self, context: VerificationContext, class_index: int) -> Interval:
        mean, error = compute_mean(context)
        if not mean > error:
            return Interval(0, inf)
        return Interval(log(mean), 2 * error / mean + 4 * context.arithmetic.unit * abs(log(mean)))

    def get_cancellation_errors(self, context: VerificationContext, scores: Array) -> Array | None:
        a, b = self.create_reference(context.loss_parameter).compute_terms(context.y, scores)
        # The rounding of an exponent, or of the power in it, is a relative error of the term.
        errors = (a + b) * (8 + 4 * np.abs(scores)) * context.arithmetic.unit
        return np.asarray(errors * [[1], [context.conventions.hessian_scale]])

    def build_formula(
        self, context: VerificationContext, class_index: int, delta: float
    ) -> Formula:
        conventions = context.conventions
        loss = self.create_reference(context.loss_parameter)
        if not _uses_hessian(conventions):
            return super().build_formula(context, class_index, delta)
        is_blended = conventions.hessian == "blended"
        hessian = partial(variants.compute_blended_hessian, loss) if is_blended else loss.hessian
        return lambda y, f: (
            loss.negative_gradient(y, f),
            hessian(y, f) * conventions.hessian_scale,
        )


class Huber(RobustLoss):
    has_positive_hessian = False
    starts_at_minimizer = True

    def create_reference(self, parameter: float | None) -> Any:
        return self.definition() if parameter is None else reference.Huber(parameter)

    def compute_values(self, context: VerificationContext, scores: Array) -> Array:
        gradient = self.create_reference(context.loss_parameter).negative_gradient(
            context.y, scores[0]
        )
        return np.asarray(gradient * (context.y - scores[0] - gradient / 2))


class AdaptiveHuber(Huber):
    starts_at_minimizer = False
    conventions = Huber.conventions | {"huber_quantile"}
    title = "adaptive huber"

    def compute_delta(
        self, context: VerificationContext, get_residuals: Callable[[], Terms]
    ) -> Interval:
        level = context.conventions.huber_quantile
        residuals = get_residuals()
        delta = compute_quantile(
            context, residuals.magnitudes, context.w, context.median_rule, level
        )
        if context.arithmetic.lenient:
            return delta.widen(residuals.errors.max())
        is_one_value = delta.tolerance <= 8 * context.arithmetic.unit * delta.center
        return Interval(delta.center, 0) if is_one_value else delta


class Exponential(Loss):
    classifies = True
    has_location_scores = False
    starts_at_minimizer = False
    initial_score_title = "half the log-odds"

    def compute_initial_score(self, context: VerificationContext, class_index: int) -> Interval:
        return compute_log_odds(context, class_index)


class Binomial(Exponential):
    has_probability = True
    score_scale = 0.5
    gradient_scale = 2 / log(2)
    conventions = frozenset({"weight_floor"})

    def compute_values(self, context: VerificationContext, scores: Array) -> Array:
        # A target may be a probability.
        losses = np.logaddexp(0, [2 * scores[0], -2 * scores[0]])
        return np.asarray((1 - context.y) * losses[0] + context.y * losses[1])

    def build_formula(
        self, context: VerificationContext, class_index: int, delta: float
    ) -> Formula:
        if not _uses_hessian(context.conventions):
            gradient: Callable[[Any, Any], Any] = variants.compute_natural_binomial_gradient
            return lambda y, f: (y * gradient(1, f) + (1 - y) * gradient(0, f), 1)

        def compute_terms(y: Any, f: Any) -> tuple[Any, Any]:
            p, q = variants.compute_probability_pair(f)
            hessian = variants.apply_floor(working_weight(p, q), context.conventions.weight_floor)
            return residual(y, p, q), hessian

        return compute_terms


class Multinomial(Exponential):
    is_multiclass = True
    has_probability = True
    conventions = frozenset({"weight_floor", "class_curvature"})
    initial_score_title = "the logarithm of each class's share"

    def compute_values(self, context: VerificationContext, scores: Array) -> Array:
        own_score = np.take_along_axis(scores, context.y.astype(int)[None], axis=0)
        relative_scores: Array = scores - own_score
        return np.asarray(np.logaddexp.reduce(relative_scores))

    def build_formula(
        self, context: VerificationContext, class_index: int, delta: float
    ) -> Formula:
        conventions = context.conventions
        rule = conventions.class_curvature

        def compute_terms(y: Any, *f: Any) -> tuple[Any, Any]:
            p, q = class_probability(f, class_index)
            gradient = residual(y, p, q)
            if not _uses_hessian(conventions):
                return gradient, 1
            if rule == "residual":
                return gradient, variants.apply_floor(abs(gradient), conventions.weight_floor)
            factor = variants.compute_class_hessian_factor(rule, context.class_count or len(f))
            hessian = working_weight(p, q) * factor
            return gradient, variants.apply_floor(hessian, conventions.weight_floor)

        return compute_terms


class WorkingResponse(Exponential):
    """LogitBoost's step 2a, as a loss whose gradient is w z and whose hessian is w."""

    has_hessian = False  # its steps are Newton steps already
    has_probability = True
    conventions = frozenset({"weight_floor", "response_clip", "clipped_weight"})

    def build_formula(
        self, context: VerificationContext, class_index: int, delta: float
    ) -> Formula:
        conventions = context.conventions

        def compute_terms(y: Any, *f: Any) -> tuple[Any, Any]:
            if context.class_count:
                p, q = class_probability(f, class_index)
            else:
                p = probability(f[0])
                q = probability(-f[0])
            z, w = variants.apply_safeguards(
                working_response(y, p, q),
                working_weight(p, q),
                conventions.response_clip,
                conventions.weight_floor,
                rescale=conventions.clipped_weight == "rescaled",
            )
            return w * z, w

        return compute_terms


def compute_log_odds(context: VerificationContext, class_index: int) -> Interval:
    """Return half the log-odds of class 1, or for K classes the log-share of `class_index`."""
    arithmetic = context.arithmetic
    # With two classes, a label may be a probability.
    shares = context.y == class_index if context.class_count else context.y
    totals: list[Any] = [(context.w * side)[side > 0].sum() for side in (shares, 1 - shares)]
    value = _compute_log_ratio(*map(float, totals), bool(context.class_count))
    error = 2 * arithmetic.get_sum_error(context.row_count)
    # The share p may be summed and stored in a lower precision, and 1 - p found from it.
    if context.class_count:
        roundings = 0 if is_sum_exact(context.w, arithmetic.score_unit) else context.row_count
        error = max(error, roundings * arithmetic.score_unit, 8 * arithmetic.unit)
    else:
        error = float(sum(totals) * max(error / min(totals), 8 * arithmetic.unit / totals[1]))
    return Interval(value, (error if error < 0.5 else inf) + 4 * arithmetic.unit * abs(value))


@lru_cache(maxsize=1024)  # many cases share their labels
def _compute_log_ratio(own_weight: float, other_weight: float, is_share: bool) -> float:
    w = [MP_CONTEXT.mpf(own_weight), MP_CONTEXT.mpf(other_weight)]
    y = [MP_CONTEXT.one, MP_CONTEXT.zero]
    return float(log_share(y, w) if is_share else reference.Binomial().start(y, w))


def _uses_hessian(conventions: Conventions) -> bool:
    return "newton" in (conventions.split, conventions.leaf)


_RULES: dict[type, type[Loss]] = {
    reference.Squared: Squared,
    reference.Absolute: Absolute,
    reference.Quantile: Quantile,
    **dict.fromkeys([reference.Poisson, reference.Gamma, reference.Tweedie], LogLink),
    reference.Huber: Huber,
    reference.AdaptiveHuber: AdaptiveHuber,
    reference.Binomial: Binomial,
    reference.Exponential: Exponential,
}
LOSSES = {
    name: _RULES.get(definition, Loss)(name, definition)
    for name, definition in reference.get_named_losses().items()
} | {"multinomial": Multinomial("multinomial")}
WORKING_RESPONSE = WorkingResponse("")


class _HasLoss(Protocol):
    @property
    def algorithm(self) -> str: ...

    @property
    def loss(self) -> str | None: ...


def get_loss(fit: _HasLoss) -> Loss:
    """Return the loss of an offer, a case or a context of gradient boosting or LogitBoost."""
    return LOSSES[fit.loss] if fit.loss else WORKING_RESPONSE
