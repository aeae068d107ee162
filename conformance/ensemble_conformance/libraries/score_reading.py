"""From an estimator's output to the protocol's scores. It needs only Python 3.9 and NumPy."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ensemble_conformance.core.protocol import Case
from ensemble_conformance.libraries.estimator_calls import Output

# A probability shows its score only while it is this many roundings away from 0 and 1.
MIN_ROUNDINGS = 1000


class UnreadableScoresError(Exception):
    """The output does not determine the scores of this case. The message says why."""


@dataclass(frozen=True)
class ScoreReading:
    """A score is `scale` times the `link` of the `output`."""

    output: Output
    link: Literal["identity", "difference", "log", "logit", "vote_share"] = "identity"
    scale: float = 1
    is_normalized: bool = False  # AdaBoost's votes are divided by their total, to lie in [-1, 1]

    def convert(self, values: Any) -> Any:
        if self.link == "difference":
            return self.scale * np.diff(values.astype(float))[:, 0]
        if self.link == "identity":
            return self.scale * values.astype(float)
        if self.link == "log":
            return np.log(values.astype(float))
        values = values * 1.0  # they may be whole numbers
        p = get_probabilities(values).astype(float)
        if self.link == "vote_share":
            return 2 * p - 1
        if np.minimum(p, 1 - p).min() < MIN_ROUNDINGS * np.finfo(values.dtype).eps:
            raise UnreadableScoresError("its probabilities are too near 0 or 1 to show its scores")
        return self.scale * np.log(p / (1 - p))


def get_probabilities(values: Any) -> Any:
    """Return the probabilities of class 1, from those of both classes or from themselves."""
    return values[:, 1] if values.ndim > 1 else values


def restore_votes(stages: list[Any], case: Case) -> list[Any]:
    """Return AdaBoost's scores, from `stages` that are divided by the total vote.

    Such stages show only the ratios of the vote weights, so the first is taken to be right.
    """
    w = np.array(case.sample_weight or [1.0] * len(case.y))
    is_missed = (stages[0][: len(w)] > 0) != np.array(case.y)
    if not w[is_missed].any():
        return stages
    total = case.learning_rate * np.log(w[~is_missed].sum() / w[is_missed].sum())
    scores = [total * stages[0]]
    for before, after in zip(stages, stages[1:]):
        change = after - before
        row = np.abs(change).argmax()
        if np.allclose(np.abs(after), 1, rtol=0, atol=1e-6) or not total > 0:
            raise UnreadableScoresError("its normalized votes do not show a learner's weight")
        # A row moves towards the new learner's vote by that learner's share of the total.
        total /= 1 - (change[row] / (np.sign(change[row]) - before[row]) if change[row] else 0)
        scores.append(total * after)
    return scores
