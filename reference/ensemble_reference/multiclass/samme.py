"""SAMME (Zhu, Zou, Rosset and Hastie): Algorithm 2.1 for K classes."""

from dataclasses import dataclass

from ensemble_reference.adaboost import no_better_than_chance, reweight, vote_weight, weighted_error
from ensemble_reference.averages import normalise
from ensemble_reference.data import Numbers, Row, Rows, one_to, read_classification_data
from ensemble_reference.elementary import log
from ensemble_reference.learners import CLASSIFICATION_STUMP
from ensemble_reference.model import BaseProcedure, Learner
from ensemble_reference.multiclass.model import MulticlassModel
from ensemble_reference.precision import DIGITS, Real, context_of, real


def samme(
    X: Rows,
    y: Numbers,
    m_stop: int,
    classes: int,
    base_procedure: BaseProcedure = CLASSIFICATION_STUMP,
    weights: Numbers | None = None,
    digits: int = DIGITS,
) -> MulticlassModel[SammeRound]:
    """Boost a classifier of K classes. The scores of the model are each class's votes."""
    X, y, case_weights = read_classification_data(X, y, weights, digits, classes)
    model = MulticlassModel[SammeRound]([real(0, digits)] * classes, len(X[0]))

    # Step 1: start from equal weights, or from the case weights.
    w = normalise(case_weights)

    for m in one_to(m_stop):
        # Step 2: fit the base classifier to the weighted data.
        g = base_procedure(X, y, w)

        # Step 3: weigh its mistakes, and shift weight onto them.
        missed = [g(x_i) != y_i for x_i, y_i in zip(X, y)]
        err = weighted_error(w, missed)
        if no_better_than_chance(err, classes):
            break
        alpha = samme_vote_weight(err, classes)
        w = reweight(w, missed, alpha)

        # Step 4: give g a vote of alpha, and repeat. A perfect g decides alone.
        model.rounds.append(SammeRound(m, classes, g, missed, err, alpha, w))
        if err == 0:
            break
    return model


def samme_vote_weight(err: Real, classes: int) -> Real:
    """α = ln((1 - err)/err) + ln(K - 1)."""
    return vote_weight(err) + log(context_of(err).mpf(classes - 1))


@dataclass(frozen=True)
class SammeRound:
    """The quantities of round m. `w` holds the weights that the round leaves behind."""

    m: int
    classes: int
    g: Learner
    missed: list[bool]
    err: Real
    alpha: Real
    w: list[Real]

    def step(self, x: Row) -> list[Real]:
        label = self.g(x)
        zero = context_of(self.alpha).zero
        return [self.alpha if label == k else zero for k in range(self.classes)]
