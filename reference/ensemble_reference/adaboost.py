"""Algorithm 2.1: AdaBoost."""

from collections.abc import Sequence
from dataclasses import dataclass

from ensemble_reference.averages import mean, normalise
from ensemble_reference.data import (
    Numbers,
    Row,
    Rows,
    convert_rows,
    one_to,
    read_classification_data,
)
from ensemble_reference.elementary import exp, log, total
from ensemble_reference.learners import CLASSIFICATION_STUMP
from ensemble_reference.model import BaseProcedure, Classifier, Learner
from ensemble_reference.precision import DIGITS, Real, context_of, noise, real


def adaboost(
    X: Rows,
    y: Numbers,
    m_stop: int,
    base_procedure: BaseProcedure = CLASSIFICATION_STUMP,
    weights: Numbers | None = None,
    digits: int = DIGITS,
) -> AdaBoostModel:
    """Boost a classifier of the labels 0 and 1 for at most `m_stop` rounds."""
    X, y, case_weights = read_classification_data(X, y, weights, digits)
    model = AdaBoostModel(start=real(0, digits), columns=len(X[0]))

    # Step 1: start from equal weights, or from the case weights.
    w = normalise(case_weights)

    for m in one_to(m_stop):
        # Step 2: fit the base classifier to the weighted data.
        g = base_procedure(X, y, w)

        # Step 3: weigh its mistakes, and shift weight onto them.
        missed = [g(x_i) != y_i for x_i, y_i in zip(X, y)]
        err = weighted_error(w, missed)
        if no_better_than_chance(err):
            break
        alpha = vote_weight(err)
        w = reweight(w, missed, alpha)

        # Step 4: give g a vote of alpha, and repeat. A perfect g decides alone.
        model.rounds.append(AdaBoostRound(m, g, missed, err, alpha, w))
        if err == 0:
            break
    return model


def weighted_error(w: Sequence[Real], missed: Sequence[bool]) -> Real:
    """err = Σ w_i I(y_i ≠ g(x_i)) / Σ w_i."""
    return mean(missed, w)


def no_better_than_chance(err: Real, classes: int = 2) -> bool:
    """Return whether err ≥ ½, or 1 - 1/K for K classes."""
    return classes * (err + noise(err)) >= classes - 1


def vote_weight(err: Real) -> Real:
    """α = ln((1 - err)/err)."""
    return log((1 - err) / err) if err else context_of(err).inf


def reweight(w: Sequence[Real], missed: Sequence[bool], alpha: Real) -> list[Real]:
    """Multiply the weight of each miss by exp(α), and divide by the total."""
    factor = exp(alpha)
    return normalise([w_i * factor if miss and w_i else w_i for w_i, miss in zip(w, missed)])


def votes(alphas: Sequence[Real], labels: Sequence[Real | int], classes: int = 2) -> list[Real]:
    """For each class k, Σ α_m I(g_m(x) = k), given the labels g_m(x)."""
    zero = context_of(alphas[0]).zero
    return [
        total([alpha if label == k else zero for alpha, label in zip(alphas, labels)])
        for k in range(classes)
    ]


@dataclass(frozen=True)
class AdaBoostRound:
    """The quantities of round m. `w` holds the weights that the round leaves behind."""

    m: int
    g: Learner
    missed: list[bool]
    err: Real
    alpha: Real
    w: list[Real]

    def step(self, x: Row) -> Real:
        return self.alpha if self.g(x) == 1 else -self.alpha


class AdaBoostModel(Classifier[AdaBoostRound]):
    """Its score is the vote for 1 less the vote for 0."""

    def votes(self, X: Rows) -> list[list[Real]]:
        """For each row, the votes for 0 and for 1."""
        rows = convert_rows(X, context_of(self.start), self.columns)
        if not self.rounds:
            return [[self.start, self.start] for _ in rows]
        alphas = [done.alpha for done in self.rounds]
        return [votes(alphas, [done.g(x) for done in self.rounds]) for x in rows]
