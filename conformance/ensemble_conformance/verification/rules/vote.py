"""AdaBoost's row weights and vote weights."""

from collections.abc import Iterator
from math import inf

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.verification.arithmetic import MAX_RELATIVE_TOLERANCE
from ensemble_conformance.verification.context import VerificationContext
from ensemble_conformance.verification.evaluation import MP_CONTEXT, vectorize
from ensemble_conformance.verification.rules.criteria import ClassCriterion
from ensemble_reference.adaboost import weighted_error
from ensemble_reference.multiclass.samme import samme_vote_weight
from ensemble_reference.variants.gradients import apply_floor

# What one reweighting may add to a weight's relative error: exp(), a product and a division,
# in the subject and in the verifier.
REWEIGHT_ROUNDINGS = 16


class RowWeights:
    """Subjects do not keep their row weights, so they are replayed from the subject's votes."""

    def __init__(self, context: VerificationContext) -> None:
        self.context = context
        self.class_count = context.class_count or 2
        self.values = context.w / context.w.sum()
        self.relative_error = 0.0
        self._reweight_count = 0

    def start_round(self, vote_error: float) -> None:
        """Apply the declared floor. The sum of the votes so far may be off by `vote_error`."""
        if floor := self.context.conventions.weight_floor:
            self.values = vectorize(apply_floor)(self.values, floor)
            self.values /= self.values.sum()
        self._reweight_count += 1
        rounding = REWEIGHT_ROUNDINGS * self._reweight_count * self.context.arithmetic.unit
        self.relative_error = 2 * vote_error + rounding

    def reweight(self, is_missed: Array, alpha: float) -> None:
        """Multiply the weight of each missed row by exp(`alpha`), and normalize."""
        self.values = np.where(is_missed, self.values * np.exp(alpha), self.values)
        self.values /= self.values.sum()

    def create_criterion(self, factors: Array | None = None) -> ClassCriterion:
        """Return the criterion of this round's tree, which may multiply weights by `factors`."""
        context = self.context
        values = self.values if factors is None else self.values * factors / (self.values @ factors)
        error = self.relative_error + 2 * context.arithmetic.get_sum_error(context.row_count)
        return ClassCriterion(context, values, self.class_count, error)

    def compute_error(self, is_missed: Array) -> float:
        """Return the weighted error of a learner that misses these rows."""
        return float(vectorize(weighted_error)(self.values, is_missed))

    def match_vote_weight(self, error: float, actual: Interval) -> tuple[Interval, bool]:
        """Return the vote weight for the weighted `error`, and whether a match decides the round.

        It has the tightest of the subject's possible tolerances that contains `actual`.
        """
        rate = self.context.learning_rate.center
        for expected in self._list_vote_weights(error):
            widened = expected.scale(rate).widen(actual.tolerance)
            if widened.contains(actual.center):
                break
        return widened, widened.tolerance <= MAX_RELATIVE_TOLERANCE * rate * max(expected.center, 1)

    def _list_vote_weights(self, error: float) -> Iterator[Interval]:
        """Some code sums the misses. Other code takes the hits from 1, and may lose it all."""
        arithmetic = self.context.arithmetic
        sum_error = arithmetic.get_sum_error(self.context.row_count)
        alpha = (
            float(samme_vote_weight(MP_CONTEXT.mpf(error), self.class_count)) if error < 1 else 0
        )
        for rounding in sum_error * error, sum_error:
            is_bounded = rounding < min(error, 1 - error) / 2
            tolerance = rounding / (error * (1 - error)) if is_bounded else inf
            tolerance += self.relative_error + 4 * arithmetic.unit * (abs(alpha) + 1)
            yield Interval(alpha, 2 * tolerance)


def get_class_scores(scores: Array) -> Array:
    """Return, by row and class, a number that is largest for the class that `scores` favor."""
    return scores if scores.shape[-1] > 1 else np.concatenate([-scores, scores], axis=-1)


def get_unit_votes(context: VerificationContext) -> Array:
    """Return, by class, what a vote of 1 for it adds to a row's scores."""
    return np.eye(context.class_count) if context.class_count else np.array([[-1.0], [1.0]])


def find_misclassified_rows(context: VerificationContext, scores: Array) -> Array:
    """Return the training rows whose own class does not win outright."""
    class_scores = get_class_scores(scores)[: context.row_count]
    own_score = class_scores[np.arange(context.row_count), context.y.astype(int)]
    beaten_counts = (class_scores < own_score[:, None]).sum(axis=1)
    return np.flatnonzero(beaten_counts < class_scores.shape[1] - 1)
