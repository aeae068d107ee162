"""What the trees of every kind of model share: routing, limits, splits and predictions."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.core.trees import Tree
from ensemble_conformance.verification.acceleration import load_kernels
from ensemble_conformance.verification.known_issue import KnownIssue, list_override_groups
from ensemble_conformance.verification.models.limits import CONTINUED, verify_tree_limits
from ensemble_conformance.verification.models.model import TrainedModel
from ensemble_conformance.verification.models.predictions import PredictionVerifier
from ensemble_conformance.verification.models.verdict import ModelVerdict
from ensemble_conformance.verification.row_blocks import retain_heap
from ensemble_conformance.verification.rules.criteria import Criterion
from ensemble_conformance.verification.trees.failure import TreeFailure, VerificationError
from ensemble_conformance.verification.trees.gains import NodeGains
from ensemble_conformance.verification.trees.partition import Partition
from ensemble_conformance.verification.trees.pruning import verify_pruning
from ensemble_conformance.verification.trees.splits import (
    create_screen,
    list_suspect_nodes,
    verify_node,
)


class ShapeVerifier:
    """It verifies each tree of `model` apart from its leaf values, and counts into `verdict`."""

    def __init__(self, model: TrainedModel, verdict: ModelVerdict) -> None:
        self.model = model
        self.verdict = verdict
        self.predictions = PredictionVerifier(model)
        self.round_number = 0
        self.class_index: int | None = None
        growth = model.growth
        load_kernels(sum(map(len, model.rounds)), *model.data.X.shape)
        retain_heap(len(model.data.y))
        self.features = model.bins
        self.context = model.context
        if not growth.is_exhaustive:
            self.context = replace(model.context, features=self.features)
        self.screen = None
        if not ({"leaves", "splits"} & model.unverified.keys() or model.scores_levels):
            max_nodes = max((len(tree.left) for trees in model.rounds for tree in trees), default=1)
            self.screen = create_screen(self.context, self.features, max_nodes)

    def partition_rows(self, tree: Tree) -> Partition:
        return Partition(tree, self.features, self.context.row_count)

    @contextmanager
    def enter_tree(self, round_number: int, class_index: int | None = None) -> Iterator[None]:
        """Attribute each failure in the block to this round and class."""
        self.round_number = round_number
        self.class_index = class_index
        try:
            yield
        except VerificationError as error:
            error.failure = self._locate(error.failure)
            raise

    def verify(self, partition: Partition, criterion: Criterion | None) -> None:
        """Raise VerificationError if the tree's shape is wrong. Splits need the `criterion`."""
        verify_recorded_rows(partition)
        gains = NodeGains(criterion, partition) if criterion else None
        verify_tree_limits(self.model, self.round_number, partition, gains)
        self.predictions.cover_leaves(partition)
        if gains and self.model.recorder:
            self.model.recorder.record_tree(self.round_number, self.class_index, gains)
        try:
            if gains:
                self.verify_splits(gains, self.verdict)
        except VerificationError:
            if self.round_number >= self.model.last_fit_round:
                raise
            for part in "splits", "stops":
                self.verdict.unverified.setdefault(part, CONTINUED)

    def verify_limits(self) -> None:
        """Verify only the limits of every tree, for a model whose rows are not known."""
        for number, trees in enumerate(self.model.rounds, 1):
            for tree in trees:
                verify_tree_limits(self.model, number, self.partition_rows(tree), None)

    def verify_splits(self, gains: NodeGains, verdict: ModelVerdict) -> None:
        """Verify each split and each decision not to split, as far as the model allows."""
        if self.screen is None:
            return
        partition = gains.partition
        growth = self.model.growth
        is_examined = ~partition.is_leaf
        if "stops" not in self.model.unverified:
            is_large = gains.row_counts >= growth.min_split_rows
            is_examined |= is_large & (partition.depth < growth.max_depth)
        for node, features, forgone_gain in list_suspect_nodes(self.screen, gains, is_examined):
            try:
                verify_node(gains.criterion, partition, node, features, forgone_gain)
            except VerificationError as error:
                if not (issue := self._match_known_issue(gains, node, features, forgone_gain)):
                    raise
                verdict.add_known(issue, self._locate(error.failure))
                is_examined[node] = False
        if growth.is_pruned:
            verify_pruning(gains, gains.criterion.context.min_gain)
        is_decided = gains.find_decided()
        splits = is_examined & ~partition.is_leaf
        stops = is_examined & partition.is_leaf
        verdict.add_counts("splits", splits.sum(), (splits & is_decided).sum())
        verdict.add_counts("stops", stops.sum(), (stops & is_decided).sum())

    def _match_known_issue(
        self, gains: NodeGains, node: int, features: Array, forgone_gain: float
    ) -> KnownIssue | None:
        issues = [
            i
            for i in self.model.known_issues
            if i.overrides.splits or i.overrides.row_counts or i.overrides.interaction_groups
        ]
        for group, overrides in list_override_groups(issues):
            criterion = gains.criterion.apply_overrides(overrides)
            with suppress(VerificationError):
                verify_node(criterion, gains.partition, node, features, forgone_gain)
                return group[0]
        return None

    def _locate(self, failure: TreeFailure) -> TreeFailure:
        return replace(failure, round=self.round_number, class_index=self.class_index)


def verify_recorded_rows(partition: Partition) -> None:
    if partition.tree.row_counts is None:
        return
    recorded = partition.tree.row_counts[partition.leaf_ids]
    for leaf in np.flatnonzero(recorded != partition.leaf_row_counts):
        raise VerificationError(
            "rows",
            "the model records another number of rows in this leaf than the data put there",
            node=partition.get_library_id(partition.leaves[leaf]),
            got=int(recorded[leaf]),
            expected=int(partition.leaf_row_counts[leaf]),
        )
