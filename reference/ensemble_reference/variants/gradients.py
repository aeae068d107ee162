"""Variants of the quantities that a round fits, for one row."""

from collections.abc import Sequence

from ensemble_reference.averages import mean
from ensemble_reference.elementary import clip, exp, larger, ln2, map_elements, sqrt, tanh
from ensemble_reference.losses import Absolute, Binomial, LogLink, Loss
from ensemble_reference.precision import Real


def compute_sign_gradient(y: Real, f: Real, sign_of_zero: float, dead_zone: float = 0) -> Real:
    """Return sign(y - f), or `sign_of_zero` at 0. A residual below `dead_zone` counts as 0."""
    U = Absolute().negative_gradient(y, f) * (abs(y - f) >= dead_zone)
    return U + (1 - abs(U)) * sign_of_zero


def compute_natural_binomial_gradient(y: Real, f: Real) -> Real:
    """Return y - p: the gradient of equation 2.7 in nats, with respect to the full log-odds."""
    return Binomial().negative_gradient(y, f) * ln2(f) / 2


def compute_probability_pair(f: Real) -> tuple[Real, Real]:
    """Return `probability(f)` and `probability(-f)` from one exponential. Neither cancels."""
    odds_against = exp(-2 * f)
    return 1 / (1 + odds_against), 1 / (1 + 1 / odds_against)


def quantize_gradient(g: Real, step: Real | float) -> Real:
    """Return the multiple of `step` that is nearest to `g`. A tie goes away from 0."""
    size = abs(g) + step / 2
    return (size - size % step) * (2 * (g > 0) - 1)


def compute_residual_scale(r: Sequence[Real], w: Sequence[Real]) -> Real:
    """Return s = (mean √|r|)², the width of the smoothed absolute loss."""
    return mean(map_elements(r, lambda r_i: sqrt(abs(r_i))), w) ** 2


def compute_smoothed_absolute_derivatives(y: Real, f: Real, s: Real | float) -> tuple[Real, Real]:
    """Return the gradient r c and the hessian c, where r = y - f and c = s/√(s² + r²)."""
    r = y - f
    c = s / sqrt(r * r + s * s) if s else r * 0 + 1
    return r * c, c


def compute_smoothed_quantile_derivatives(
    y: Real, f: Real, s: Real | float, level: float
) -> tuple[Real, Real]:
    """Return the gradient s (tanh x + 2α - 1)/2 at x = (y - f)/(0.04 s), and its hessian.

    The hessian is tanh(x)/x over 0.08, which bounds the second derivative, but at least 3e-4/0.08.
    """
    if not s:
        return 0 * f, 0 * f
    x = 25 * (y - f) / s
    is_fitted = x == 0
    secant = (tanh(x) + is_fitted) / (x + is_fitted)
    return s * (tanh(x) + 2 * level - 1) / 2, larger(secant, 3e-4) * 25 / 2


def compute_blended_hessian(loss: LogLink, y: Real, f: Real) -> Real:
    """Return (p a + (3 - p) b)/3, with a, b and the power p of `loss`."""
    a, b = loss.compute_terms(y, f)
    return (a * loss.power + b * (3 - loss.power)) / 3


def compute_secant_derivatives(loss: Loss, y: Real, f: Real) -> tuple[Real, Real]:
    """Return the gradient g, and g/(y - f) as the hessian. Where y = f, that tends to L''(y, y)."""
    g = loss.negative_gradient(y, f)
    is_fitted = y == f
    return g, (g + is_fitted * loss.hessian(y, y)) / (y - f + is_fitted)


def apply_floor(w: Real, floor: float) -> Real:
    """Return the weight `w`, raised to `floor` if it is lower."""
    return larger(w, floor)


def apply_safeguards(
    z: Real, w: Real, limit: float, floor: float, rescale: bool
) -> tuple[Real, Real]:
    """Return LogitBoost's z clipped to ±`limit`, and w floored. `rescale` keeps w z = y - p."""
    y_less_p = z * w
    w = apply_floor(w, floor)
    z = clip(y_less_p / w, limit)
    return z, y_less_p / z if rescale else w


def compute_class_hessian_factor(rule: str | None, classes: int) -> float:
    """Return the factor on the hessian p_k(1 - p_k) in a Newton step for K classes."""
    return {None: 1, "friedman": classes / (classes - 1), "doubled": 2}[rule]
