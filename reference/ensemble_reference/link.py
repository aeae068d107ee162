"""Equation 2.9: between probabilities and scores."""

from ensemble_reference.elementary import exp, log
from ensemble_reference.precision import Real


def logit(p: Real) -> Real:
    """Equation 2.9: the log-odds, which an additive logistic model writes as Σ f_m(x)."""
    return log(p / (1 - p))


def probability(f: Real) -> Real:
    """P(y = 1) at half the log-odds f. For 1 - p use `probability(-f)`, which cannot cancel."""
    return 1 / (1 + exp(-2 * f))


def signed(y: Real) -> Real:
    """Return the label 0 or 1 as t = -1 or +1."""
    return 2 * y - 1
