"""The labels and probabilities that follow from a model's scores."""

from typing import Any

import numpy as np

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.verification.evaluation import Formula
from ensemble_reference.link import probability
from ensemble_reference.multiclass.model import class_probability
from ensemble_reference.variants.probabilities import compute_vote_probabilities


def find_expected_labels(class_scores: Array, labels: Array, tie: Any) -> Array:
    """Return `labels` where their class is within `tie` of the best, and the best class elsewhere.

    `class_scores` are by row and class. `labels` and the result have one column.
    """
    is_best = ~(class_scores < class_scores.max(axis=1, keepdims=True) - tie)
    is_right = (is_best & (labels == np.arange(is_best.shape[1]))).any(axis=1, keepdims=True)
    return np.where(is_right, labels, class_scores.argmax(axis=1, keepdims=True))


def build_link(
    class_count: int | None, vote_rule: str | None = None, total_vote: float = 0
) -> Formula:
    """Return the function from a row's scores to its probabilities: of each class, or of class 1.

    AdaBoost has a `vote_rule`, which may scale the scores by the `total_vote`.
    """
    if vote_rule and class_count:
        return lambda *votes: tuple(compute_vote_probabilities(votes, total_vote, vote_rule))
    if vote_rule:
        return lambda F: (compute_vote_probabilities([0 * F, F], total_vote, vote_rule)[1],)
    if class_count:
        return lambda *f: tuple(class_probability(f, k)[0] for k in range(class_count))
    return lambda f: (probability(f),)
