"""The trees of a forest, each verified on its own sample, and their mean."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.verification.features import Features
from ensemble_conformance.verification.known_issue import KnownIssue
from ensemble_conformance.verification.models.forest_member import Member, MemberVerifier
from ensemble_conformance.verification.models.limits import create_missing_round_error
from ensemble_conformance.verification.models.model import TrainedModel
from ensemble_conformance.verification.models.predictions import PredictionVerifier
from ensemble_conformance.verification.models.sampling import (
    MIN_CONFIRMING_LEAVES,
    UnknownSampleError,
)
from ensemble_conformance.verification.models.verdict import ModelVerdict
from ensemble_conformance.verification.trees.failure import TreeFailure, VerificationError
from ensemble_conformance.verification.trees.partition import Partition
from ensemble_conformance.verification.trees.sorted_screening import SortedScreen
from ensemble_conformance.verification.trees.splits import Screen, create_screen

MAX_CONFIRMING_TREES = 20
RANDOM_THRESHOLDS = (
    "The thresholds are random, so each split was held only to its node's range and to the limits."
)
OTHER_SAMPLES = (
    "the replayed bootstrap samples do not give the saved node statistics. The likely cause is"
    " other rows, another row order or other weights than in training"
)
OTHER_FIT = (
    "training may have been continued, and the first trees do not follow from this data. An"
    " earlier fit may have had other data or parameters"
)


class OutOfBag(NamedTuple):
    name: str
    values: Array  # by training row and output
    score: float | None  # their accuracy or R², without weights, unless it has another metric
    zero_issue: KnownIssue  # that a row which is in every sample gets 0


@dataclass(frozen=True, kw_only=True)
class TrainedForest(TrainedModel):
    """Each round has one tree. With classes, its values are probabilities by node and class.

    The scores that `predictions` are given are the sums of the trees' values.
    """

    get_member: Callable[[int], Member]  # by the tree's index
    is_bootstrapped: bool
    may_be_continued: bool
    out_of_bag: OutOfBag | None


def verify_forest(model: TrainedForest, verdict: ModelVerdict) -> Iterator[int]:
    """Yield the number of each tree once it is verified. Raise VerificationError at a fault."""
    if model.get_member(0).has_random_thresholds and "splits" not in model.unverified:
        verdict.notes.append(RANDOM_THRESHOLDS)
    if "leaves" not in model.unverified:
        yield from _ForestVerifier(model, verdict).verify_trees()


class _ForestVerifier:
    def __init__(self, model: TrainedForest, verdict: ModelVerdict) -> None:
        self.model = model
        self.verdict = verdict
        precision = model.conventions.input_precision
        self.features = Features(np.asfortranarray(model.data.X, precision), precision)
        max_nodes = max((len(tree.left) for (tree,) in model.rounds), default=1)
        member = model.get_member(0)
        # Histograms are of every feature and row, of which such trees need few.
        is_sparse = member.has_random_thresholds or member.growth.samples_features
        self.screen: Screen = SortedScreen(self.features)
        if not (is_sparse or model.may_be_continued):  # an earlier fit may have another criterion
            self.screen = create_screen(model.context, self.features, max_nodes)

    def verify_trees(self) -> Iterator[int]:
        model = self.model
        predictions = PredictionVerifier(model)
        scores = np.zeros((len(model.data.y), model.data.class_count or 1))
        out_of_bag_sums = np.zeros_like(scores) if model.out_of_bag else np.empty(0)
        out_of_bag_counts = np.zeros((len(scores), 1))
        for index in range(len(model.rounds)):
            member = model.get_member(index)
            partition = self._partition_rows(index)
            try:
                self._verify_tree(index, member, partition, self.verdict)
            except VerificationError:
                self._require_known_samples(index)
                raise
            values = partition.leaf_values.reshape(-1, scores.shape[1])
            scores += values.take(partition.leaf_of_row, axis=0)
            if model.out_of_bag:
                is_out = member.weights[:, None] == 0
                out_of_bag_sums += values.take(partition.leaf_of_row, axis=0) * is_out
                out_of_bag_counts += is_out
            predictions.cover_leaves(partition)
            predictions.record_scores(index + 1, scores.T)
            yield index + 1
        if model.planned_rounds is not None:
            if len(model.rounds) < model.planned_rounds:
                raise create_missing_round_error(model)
            self.verdict.add_counts("rounds", 1, 1)
        predictions.verify(self.verdict)
        if model.out_of_bag and model.predictions:
            self._verify_out_of_bag(model.out_of_bag, out_of_bag_sums / out_of_bag_counts)

    def _partition_rows(self, index: int) -> Partition:
        (tree,) = self.model.rounds[index]
        # The arrays may be fields of large records, which are slow to read repeatedly.
        names = "left", "right", "feature", "missing_left"
        arrays: dict[str, Any] = {name: np.ascontiguousarray(getattr(tree, name)) for name in names}
        tree = replace(tree, **arrays)
        return Partition(tree, self.features, len(self.model.data.y))

    def _verify_tree(
        self, index: int, member: Member, partition: Partition, verdict: ModelVerdict
    ) -> None:
        try:
            MemberVerifier(self.model, member, partition, self.screen).verify(index + 1, verdict)
        except VerificationError as error:
            error.failure = replace(error.failure, round=index + 1)
            raise

    def _require_known_samples(self, failed_index: int) -> None:
        """Raise UnknownSampleError if the other trees show that the failure proves nothing."""
        model = self.model
        if model.is_bootstrapped:
            matched_leaves = leaf_count = 0
            for index in range(min(len(model.rounds), MAX_CONFIRMING_TREES)):
                sample = model.get_member(index).weights > 0
                partition = self._partition_rows(index).select_sample(sample)
                saved = np.asarray(partition.tree.row_counts)[partition.leaf_ids]
                is_match = np.array_equal(saved, partition.leaf_row_counts)
                matched_leaves += len(saved) * is_match
                leaf_count += len(saved) * (is_match or index != failed_index)
            if matched_leaves < max(leaf_count / 2, MIN_CONFIRMING_LEAVES):
                raise UnknownSampleError(OTHER_SAMPLES)
        if model.may_be_continued and not failed_index and len(model.rounds) > 1:
            try:
                self._verify_tree(1, model.get_member(1), self._partition_rows(1), ModelVerdict())
            except VerificationError:
                raise UnknownSampleError(OTHER_FIT) from None

    def _verify_out_of_bag(self, out_of_bag: OutOfBag, expected: Array) -> None:
        """`expected` is by row and output, and NaN for a row that is in every sample."""
        tree_count = len(self.model.rounds)
        got = out_of_bag.values
        if got.shape != expected.shape:
            message = f"{out_of_bag.name} has the shape {got.shape}, not {expected.shape}"
            raise VerificationError("prediction", message, round=tree_count)
        size = 1 if self.model.data.class_count else np.abs(self.model.data.y).max()
        tolerance = float(2 * (tree_count + 2) * self.model.arithmetic.unit * size)
        is_never_out = np.isnan(expected)
        is_right = Interval(expected, tolerance).contains(got)
        is_right |= is_never_out & (np.isnan(got) | (got == 0))
        for row, k in np.argwhere(~is_right)[:1].tolist():
            raise VerificationError(
                "prediction",
                f"{out_of_bag.name} of row {row} is not the mean of the trees that did not see it",
                round=tree_count,
                got=float(got[row, k]),
                expected=float(expected[row, k]),
                bound=tolerance,
            )
        for row in np.flatnonzero((is_never_out & (got == 0)).any(axis=1)).tolist():
            message = f"row {row} is in every sample, yet {out_of_bag.name} is 0"
            failure = TreeFailure("prediction", message, tree_count)
            self.verdict.add_known(out_of_bag.zero_issue, failure)
        row_count = np.count_nonzero(~is_never_out[:, 0])
        self.verdict.add_counts("out_of_bag", row_count, row_count)
        if out_of_bag.score is None:
            self.verdict.unverified["losses"] = "the out-of-bag score has a custom metric"
        else:
            self._verify_out_of_bag_score(out_of_bag.score, got)

    def _verify_out_of_bag_score(self, got: float, values: Array) -> None:
        data = self.model.data
        if data.class_count:
            loss = float(np.mean(values.argmax(axis=1) != data.y))
        else:
            loss = float(np.mean((data.y - values[:, 0]) ** 2) / data.y.var())
        # Both mean squares are of differences from y, each within its error.
        y_error = data.y_error + 4 * self.model.arithmetic.unit * np.abs(data.y).max()
        error = self.model.arithmetic.get_sum_error(len(data.y)) + 4 * y_error / data.y.std()
        expected = Interval(1 - loss, float(error * (1 + loss)))
        is_decided = np.isfinite(expected).all()
        if is_decided and not expected.contains(got):
            message = "the out-of-bag score does not follow from the out-of-bag predictions"
            details = {"got": got, "expected": expected.center, "bound": expected.tolerance}
            raise VerificationError(
                "reported", message, None, round=len(self.model.rounds), **details
            )
        self.verdict.add_counts("losses", 1, bool(is_decided))
