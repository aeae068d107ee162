"""All other classes as one, so that the time for the gradients of K classes grows as K, not K²."""

import numpy as np

from ensemble_conformance.core.intervals import Array

# With fewer classes, the printed softmax is as quick.
MIN_MERGED_CLASSES = 6


class RivalScores:
    """The softmax of a class's score against its rival score is that among all `scores`.

    `scores` are by row and class. The result has the rounding error of a double of their size.
    """

    def __init__(self, scores: Array) -> None:
        self._scores = scores
        self._top_scores = scores.max(axis=1)
        # The top classes are counted apart, so that leaving one out cancels no digits.
        self._top_counts = np.zeros(len(scores), np.int32)
        self._lower_odds = np.zeros(len(scores))
        for class_index in range(scores.shape[1]):
            is_top, odds = self._compute_odds(class_index)
            self._top_counts += is_top
            self._lower_odds += odds

    def compute(self, class_index: int) -> Array:
        """Return each row's log-sum-exp of the scores of the other classes."""
        is_top, odds = self._compute_odds(class_index)
        other_odds: Array = self._lower_odds - odds
        other_odds += self._top_counts - is_top
        return np.asarray(np.log(other_odds) + self._top_scores)

    def _compute_odds(self, class_index: int) -> tuple[Array, Array]:
        """Return whether the class has a row's top score, and otherwise its odds against that."""
        differences: Array = self._scores[:, class_index] - self._top_scores
        is_top = differences == 0
        return is_top, np.exp(differences) - is_top
