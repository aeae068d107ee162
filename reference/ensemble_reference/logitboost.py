"""LogitBoost: Newton steps on the binomial log-likelihood."""

from dataclasses import dataclass

from ensemble_reference.data import Numbers, Row, Rows, one_to, read_classification_data
from ensemble_reference.learners import REGRESSION_STUMP
from ensemble_reference.link import probability
from ensemble_reference.model import BaseProcedure, Learner, LogisticModel, stop_if_diverged
from ensemble_reference.precision import DIGITS, Real, context_of, real


def logitboost(
    X: Rows,
    y: Numbers,
    m_stop: int,
    base_procedure: BaseProcedure = REGRESSION_STUMP,
    weights: Numbers | None = None,
    digits: int = DIGITS,
) -> LogisticModel[LogitRound]:
    """Fit an additive logistic model to the labels 0 and 1 in `m_stop` rounds."""
    X, y, case_weights = read_classification_data(X, y, weights, digits)
    model = LogisticModel[LogitRound](start=real(0, digits), columns=len(X[0]))
    half = real(0.5, digits)

    # Step 1: start from F = 0 and p = ½. q is 1 - p, kept apart so that it cannot cancel.
    F = [model.start] * len(y)
    p = q = [half] * len(y)

    for m in one_to(m_stop):
        # Step 2a: compute the working responses and weights.
        z = [working_response(y_i, p_i, q_i) for y_i, p_i, q_i in zip(y, p, q)]
        w = [c_i * working_weight(p_i, q_i) for c_i, p_i, q_i in zip(case_weights, p, q)]

        # Step 2b: fit z by least squares, weighted by w.
        f = base_procedure(X, z, w)

        # Step 2c: add half of that fit to F, and renew p.
        F = [F_i + half * f(x_i) for F_i, x_i in zip(F, X)]
        stop_if_diverged(F, m, model)
        p = [probability(F_i) for F_i in F]
        q = [probability(-F_i) for F_i in F]
        model.rounds.append(LogitRound(m, z, w, f, F, p))

    # Step 3: the model predicts by the sign of F.
    return model


def working_response(y: Real, p: Real, q: Real) -> Real:
    """z = (y - p)/(p(1 - p)), where q = 1 - p."""
    return residual(y, p, q) / working_weight(p, q)


def working_weight(p: Real, q: Real) -> Real:
    """w = p(1 - p)."""
    return p * q


def residual(y: Real, p: Real, q: Real) -> Real:
    """y - p, which is q for y = 1 and -p for y = 0."""
    return q * y - p * (1 - y)


@dataclass(frozen=True)
class LogitRound:
    """The quantities of round m. `F` and `p` are those that the round leaves behind."""

    m: int
    z: list[Real]
    w: list[Real]
    f: Learner
    F: list[Real]
    p: list[Real]

    def step(self, x: Row) -> Real:
        return context_of(self.F[0]).mpf(0.5) * self.f(x)
