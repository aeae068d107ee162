"""The arithmetic of one row's gradient and hessian. The sign is the libraries': g = dL/dscore."""

from collections.abc import Iterator
from math import inf

from ensemble_conformance.reporting.explanation.equation import Equation, Line
from ensemble_conformance.reporting.explanation.notation import Notation
from ensemble_conformance.verification.rules.gradient import Gradients
from ensemble_conformance.verification.rules.losses import get_loss
from ensemble_conformance.verification.rules.output import build_link
from ensemble_conformance.verification.rules.sums import Terms

_ROOT = "sqrt(1 + ((score - y)/huber_delta)**2)"
_SMOOTHED = "delta/sqrt((score - y)**2 + delta**2)"
_TERMS = "y*exp((1 - tweedie_power)*score)", "exp((2 - tweedie_power)*score)"
# By loss, or by the convention's value that replaces the loss's formula.
GRADIENTS = {
    "squared": "score - y",
    "absolute": "sign(score - y)",
    "smoothed": f"(score - y)*{_SMOOTHED}",
    "quantile": "(1 + sign(score - y))/2 - quantile",
    "huber": "clip(score - y, huber_delta)",
    "huber_adaptive": "clip(score - y, delta)",
    "pseudo_huber": f"(score - y)/{_ROOT}",
    "poisson": "exp(score) - y",
    "gamma": "1 - y*exp(-score)",
    "tweedie": "{1} - {0}".format(*_TERMS),
    "exponential": "(1 - 2*y)*exp((1 - 2*y)*score)",
    **dict.fromkeys(["", "binomial", "multinomial"], "p - y"),
}
HESSIANS = {
    "squared": "1",
    "smoothed": _SMOOTHED,
    "pseudo_huber": f"1/{_ROOT}**3",
    "secant": f"1/{_ROOT}",
    "poisson": "exp(score)",
    "gamma": "y*exp(-score)",
    "tweedie": "(tweedie_power - 1)*{} + (2 - tweedie_power)*{}".format(*_TERMS),
    "blended": "(tweedie_power*{} + (3 - tweedie_power)*{})/3".format(*_TERMS),
    "exponential": "exp((1 - 2*y)*score)",
    **dict.fromkeys(["", "binomial", "multinomial"], "p*(1 - p)"),
    "friedman": "p*(1 - p)*K/(K - 1)",
    "doubled": "2*p*(1 - p)",
    "residual": "abs(y - p)",
}


def uses_hessian(gradients: Gradients) -> bool:
    return gradients.H is gradients.leaf_weights or gradients.H is gradients.split_weights


def name_weight_sum(gradients: Gradients, weights: Terms) -> tuple[str, str]:
    """Return the symbol for a sum of `weights`, and what it means."""
    if weights is gradients.H:
        return "H", "the sum of the hessians h"
    return "W", "the sum of the weights w" if gradients.context.has_weights else "the row count"


def explain_gradient(
    notation: Notation, gradients: Gradients, row: int, class_index: int = 0
) -> Iterator[Line]:
    """Yield the equations of g and h for the training `row`."""
    if gradients.scores is None:
        return
    context = gradients.context
    conventions = context.conventions
    loss = get_loss(context)
    w = context.w[row]
    G = gradients.G.values[row]
    y = float(context.y[row] == class_index) if context.class_count else context.y[row]
    values = {
        **dict.fromkeys(["huber_delta", "quantile"], context.loss_parameter or 0),
        "tweedie_power": {"poisson": 1, "gamma": 2}.get(loss.name, context.loss_parameter or 0),
        **{name: getattr(conventions, name) for name in ("hessian_scale", "weight_floor")},
        "response_clip": conventions.response_clip,
        "score": notation.scale * gradients.scores[row],
        "delta": gradients.delta.center,
        "K": context.class_count or 2,
        "y": y,
        "w": w,
        "p": y - G / w,
    }
    if loss.name == "huber_adaptive":
        level = notation.format_number(conventions.huber_quantile)
        yield Equation.create(f"delta, the {level} quantile of |y - score|,", values["delta"], [])
    elif conventions.absolute_gradient:
        yield Equation.create("delta, the squared mean of sqrt|y - score|,", values["delta"], [])
    if loss.has_probability and not context.class_count:
        values["p"] = context.evaluate(build_link(None), gradients.scores[[row]]).item()
        link = "1/(1 + exp(-score))" if notation.scale == 2 else "1/(1 + exp(-2*score))"
        yield Equation.create("p", values["p"], [link], **values)
    elif loss.has_probability and conventions.response_clip == inf:
        yield f"For class {class_index}, y is 1 or 0, and p is the softmax of a row's scores."

    def create_equation(name: str, result: float, formulas: list[str]) -> Equation:
        weighted = [f"w*({formula})" if context.has_weights else formula for formula in formulas]
        return Equation.create(name, result, weighted, **values)

    formula = GRADIENTS.get(conventions.absolute_gradient or loss.name)
    clipped = "-p*(1 - p)*clip((y - p)/(p*(1 - p)), response_clip)"
    formulas = [formula] if formula else []
    yield create_equation("gradient g", -G, formulas + [clipped] * (not loss.name))
    if not uses_hessian(gradients):
        return
    variant = conventions.absolute_gradient or conventions.hessian or conventions.class_curvature
    formula = HESSIANS.get(variant or loss.name)
    forms = ("{}", "hessian_scale*({})", "max({}, weight_floor)") if formula else ()
    H = gradients.H.values[row]
    yield create_equation("hessian h", H, [form.format(formula) for form in forms])
    if context.algorithm == "logitboost":
        yield Equation.create("working response z", G / H, ["-g/h"], g=-G, h=H)
