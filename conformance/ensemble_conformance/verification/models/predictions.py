"""The model's own predictions, compared with the scores that were verified."""

import warnings
from functools import partial
from math import ceil, inf

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.verification.evaluation import evaluate_vectorized
from ensemble_conformance.verification.models.model import Prediction, TrainedModel
from ensemble_conformance.verification.models.verdict import ModelVerdict
from ensemble_conformance.verification.rules.output import build_link, find_expected_labels
from ensemble_conformance.verification.trees.failure import VerificationError
from ensemble_conformance.verification.trees.partition import Partition

# Evenly spaced rows that are predicted in addition to one row of each leaf.
SAMPLE_ROWS = 1000
LINK_ROUNDINGS = 16


class PredictionVerifier:
    """It selects rows that reach every leaf of every tree, and predicts them after the last round.

    A library's native code therefore sees only trees that have been validated.
    """

    def __init__(self, model: TrainedModel) -> None:
        self.model = model
        row_count = len(model.data.y)
        self._rows = np.arange(0, row_count, ceil(row_count / SAMPLE_ROWS))
        self._round_counts = {call.rounds or len(model.rounds) for call in model.predictions}
        self._scores: dict[int, Array] = {}
        self._max_score = 0.0

    def cover_leaves(self, partition: Partition) -> None:
        """Select one row from each leaf of `partition` that holds rows but no selected one yet."""
        is_uncovered = partition.leaf_row_counts > 0
        is_uncovered[partition.leaf_of_row.take(self._rows)] = False
        if is_uncovered.any():
            rows = is_uncovered.take(partition.leaf_of_row, mode="clip").nonzero()[0]
            row_of_leaf = np.zeros(len(is_uncovered), np.intp)
            row_of_leaf[partition.leaf_of_row.take(rows)] = rows
            self._rows = np.concatenate([self._rows, row_of_leaf[is_uncovered]])

    def record_scores(self, round_number: int, scores: Array) -> None:
        """Record the verified `scores` after that round, by class and row."""
        if self.model.recorder:
            self.model.recorder.record_scores(round_number, scores)
        magnitude = max(float(scores.max()), -float(scores.min()))
        if magnitude < inf:  # a learner without error has an infinite vote
            self._max_score = max(self._max_score, magnitude)
        if round_number in self._round_counts:
            is_last = round_number == len(self.model.rounds)
            self._scores[round_number] = scores if is_last else scores.copy()

    def verify(self, verdict: ModelVerdict) -> None:
        """Raise VerificationError unless each predict call agrees with the recorded scores."""
        model = self.model
        rows = np.sort(self._rows)
        for call in model.predictions if model.rounds else ():
            round_count = call.rounds or len(model.rounds)
            if round_count not in self._scores:
                message = f"{call.name} is set to use {round_count} rounds, which the model lacks"
                raise VerificationError("prediction", message, round=len(model.rounds))
            self._verify_call(call, round_count, rows)
            verdict.add_counts("predictions", len(rows), len(rows))
        for count in sorted(self._round_counts - {len(model.rounds)}):
            verdict.notes.append(f"After early stopping, predictions use the first {count} rounds.")

    def _verify_call(self, call: Prediction, round_count: int, rows: Array) -> None:
        create_error = partial(VerificationError, "prediction", round=round_count)
        data = self.model.data
        scores = self._scores[round_count][:, rows].T.astype(float)
        arguments = [data.X[rows]]
        if data.offset is not None and call.takes_offset:
            arguments.append(data.offset[rows])
        elif data.offset is not None and round_count <= self.model.offset_rounds:
            scores -= data.offset[rows]
        try:
            with warnings.catch_warnings(action="ignore"):  # an array has no feature names
                got = np.asarray(call.predict(*arguments), float)
        except Exception as error:  # each library has its own exception types
            cause = str(error).strip().partition("\n")[0][:200]
            raise create_error(f"{call.name} fails: {cause}") from None
        got = got.reshape(len(got), -1)
        expected = call.link(scores)
        expected = expected.reshape(len(rows), -1)
        shape = (len(rows), 1) if call.returns_labels else expected.shape
        if got.shape != shape:
            raise create_error(f"{call.name} returns the shape {got.shape}, not {shape}")
        # Each round may add one rounding, and no link function but exp is steeper than 2.
        unit = self.model.arithmetic.score_unit
        tolerance = 4 * (round_count + LINK_ROUNDINGS) * unit * self._max_score
        tolerance += 2 * data.offset_error
        message = f"{call.name} does not follow from the verified trees"
        if call.returns_labels:
            expected = find_expected_labels(expected, got, 2 * tolerance)
            tolerance = 0
            message += " (the values are class indices)"
        else:
            largest = np.abs(expected).max(where=np.isfinite(expected), initial=0)
            tolerance *= max(float(largest), 1) if call.link is np.exp else 1
            tolerance += LINK_ROUNDINGS * unit * float(largest)
        is_right = (got == expected) | Interval(expected, tolerance).contains(got)
        for row, k in np.argwhere(~is_right)[:1].tolist():
            raise create_error(
                message,
                class_index=k if got.shape[1] > 1 else None,
                got=float(got[row, k]),
                expected=float(expected[row, k]),
                bound=tolerance or None,
            )


def compute_probabilities(scores: Array) -> Array:
    """Return probabilities by row and class. A single score column is the log-odds of class 1."""
    if scores.shape[1] == 1:
        scores = np.hstack([0 * scores, scores])
    # Beyond this difference of two scores, the odds would overflow.
    scores = np.maximum(scores - scores.max(axis=1, keepdims=True), -700)
    return evaluate_vectorized(build_link(scores.shape[1]), *scores.T).T
