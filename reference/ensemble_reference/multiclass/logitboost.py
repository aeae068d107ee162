"""LogitBoost for K classes (Friedman, Hastie and Tibshirani)."""

from collections.abc import Sequence
from dataclasses import dataclass

from ensemble_reference.data import Numbers, Row, Rows, one_to, read_classification_data
from ensemble_reference.learners import REGRESSION_STUMP
from ensemble_reference.logitboost import working_response, working_weight
from ensemble_reference.model import BaseProcedure, Learner, stop_if_diverged
from ensemble_reference.multiclass.model import SoftmaxModel, added, class_probability, indicators
from ensemble_reference.precision import DIGITS, Real, context_of, real


def multiclass_logitboost(
    X: Rows,
    y: Numbers,
    m_stop: int,
    classes: int,
    base_procedure: BaseProcedure = REGRESSION_STUMP,
    weights: Numbers | None = None,
    digits: int = DIGITS,
) -> SoftmaxModel[MulticlassLogitRound]:
    """Fit an additive logistic model to K classes in `m_stop` rounds."""
    X, y, case_weights = read_classification_data(X, y, weights, digits, classes)
    one = real(1, digits)  # a product with it lifts a learner's floats to full precision
    model = SoftmaxModel[MulticlassLogitRound]([real(0, digits)] * classes, len(X[0]))

    # Step 1: start from F_k = 0 and p_k = 1/K.
    F = [model.start] * len(y)

    for m in one_to(m_stop):
        # Step 2a: compute each class's working responses and weights.
        z, w = [], []
        for k in range(classes):
            pq = [class_probability(F_i, k) for F_i in F]
            z.append([working_response(y_i, *pq_i) for y_i, pq_i in zip(indicators(y, k), pq)])
            w.append([c_i * working_weight(*pq_i) for c_i, pq_i in zip(case_weights, pq)])

        # Step 2b: fit each class's z by least squares, weighted by its w.
        f = [base_procedure(X, z_k, w_k) for z_k, w_k in zip(z, w)]

        # Step 2c: centre the fits, and add them to F.
        F = [added(F_i, centred([one * f_k(x_i) for f_k in f])) for F_i, x_i in zip(F, X)]
        stop_if_diverged((F_ik for F_i in F for F_ik in F_i), m, model)
        model.rounds.append(MulticlassLogitRound(m, z, w, f, F))

    # Step 3: the model predicts the class with the largest F_k.
    return model


def centred(f: Sequence[Real]) -> list[Real]:
    """((K - 1)/K)(f_k - mean_j f_j)."""
    K = len(f)
    centre = sum(f[1:], f[0]) / K
    return [(f_k - centre) * (K - 1) / K for f_k in f]


@dataclass(frozen=True)
class MulticlassLogitRound:
    """The quantities of round m: `z`, `w` and `f` by class, and the `F` it leaves, by row."""

    m: int
    z: list[list[Real]]
    w: list[list[Real]]
    f: list[Learner]
    F: list[list[Real]]

    def step(self, x: Row) -> list[Real]:
        one = context_of(self.F[0][0]).one
        return centred([one * f_k(x) for f_k in self.f])
