"""Algorithm 2.2 for K classes, with the loss -ln p_y and p the softmax of the scores."""

from collections.abc import Sequence
from dataclasses import dataclass

from ensemble_reference.averages import mean
from ensemble_reference.data import (
    Numbers,
    Row,
    Rows,
    convert_learning_rate,
    one_to,
    read_classification_data,
)
from ensemble_reference.elementary import log
from ensemble_reference.learners import REGRESSION_STUMP
from ensemble_reference.logitboost import residual
from ensemble_reference.model import BaseProcedure, Learner, stop_if_diverged
from ensemble_reference.multiclass.model import SoftmaxModel, added, class_probability, indicators
from ensemble_reference.precision import DIGITS, Number, Real


def multinomial_boosting(
    X: Rows,
    y: Numbers,
    m_stop: int,
    classes: int,
    base_procedure: BaseProcedure = REGRESSION_STUMP,
    nu: Number = "0.1",
    weights: Numbers | None = None,
    digits: int = DIGITS,
) -> SoftmaxModel[MultinomialRound]:
    """Descend the multinomial loss for `m_stop` rounds, in steps of length `nu`."""
    X, y, w = read_classification_data(X, y, weights, digits, classes)
    nu = convert_learning_rate(nu, digits)
    is_class = [indicators(y, k) for k in range(classes)]

    # Step 1: start from the logarithm of each class's share.
    model = SoftmaxModel[MultinomialRound]([log_share(y_k, w) for y_k in is_class], len(X[0]))
    f = [model.start] * len(y)

    for m in one_to(m_stop):
        # Step 2: take the negative gradient for each class, I(y = k) - p_k.
        U = [
            [residual(y_i, *class_probability(f_i, k)) for y_i, f_i in zip(y_k, f)]
            for k, y_k in enumerate(is_class)
        ]

        # Step 3: fit each by least squares with the base procedure.
        g = [base_procedure(X, U_k, w) for U_k in U]

        # Step 4: move the scores a step of length nu along those fits.
        f = [added(f_i, [nu * g_k(x_i) for g_k in g]) for f_i, x_i in zip(f, X)]

        # Step 5: repeat.
        stop_if_diverged((f_ik for f_i in f for f_ik in f_i), m, model)
        model.rounds.append(MultinomialRound(m, U, g, nu, f))
    return model


def log_share(is_class: Sequence[Real], w: Sequence[Real]) -> Real:
    """Return the logarithm of a class's fraction of the weight."""
    return log(mean(is_class, w))


@dataclass(frozen=True)
class MultinomialRound:
    """The quantities of round m: `U` and `g` by class, and the `f` it leaves, by row."""

    m: int
    U: list[list[Real]]
    g: list[Learner]
    nu: Real
    f: list[list[Real]]

    def step(self, x: Row) -> list[Real]:
        return [self.nu * g_k(x) for g_k in self.g]
