"""A round whose tree the subject has exported."""

from math import inf

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.core.trees import Tree
from ensemble_conformance.verification.context import VerificationContext
from ensemble_conformance.verification.inference.mismatch import Mismatch
from ensemble_conformance.verification.inference.nodes import ConstrainedRows, Rows
from ensemble_conformance.verification.inference.tree_fit import TreeFit
from ensemble_conformance.verification.rules.gradient import Gradients
from ensemble_conformance.verification.rules.levels import list_columns
from ensemble_conformance.verification.rules.split import NodeSplits
from ensemble_conformance.verification.trees.constraints import constrain_nodes
from ensemble_conformance.verification.trees.failure import VerificationError
from ensemble_conformance.verification.trees.leaves import verify_leaf_values
from ensemble_conformance.verification.trees.levels import LevelVerifier
from ensemble_conformance.verification.trees.missing import find_wrong_directions
from ensemble_conformance.verification.trees.partition import Partition
from ensemble_conformance.verification.trees.splits import verify_nodes
from ensemble_conformance.verification.verdict import RoundResult

WRONG_UPDATE = "the score did not move by the value of the exported tree's leaf"


class ExportedTreeFit(TreeFit):
    """The steps must be the output of `tree`, and the tree verifier must accept that."""

    def __init__(self, gradients: Gradients, steps: Interval, rate: Interval, tree: Tree) -> None:
        super().__init__(gradients, steps, rate)
        self.partition = Partition(tree, self.context.features, self.context.row_count)
        if self.context.sample is not None:
            self.partition = self.partition.select_sample(self.context.sample)
        constrain_nodes(self.criterion, self.partition)

    def verify(self) -> RoundResult | None:
        if self._find_wrong_routing():
            return None
        partition = self.partition
        has_rows = partition.leaf_row_counts > 0
        # A value is known as well as the scores show it. An empty leaf shows only in query rows.
        actual = Interval(np.where(has_rows, partition.leaf_values, 0), np.where(has_rows, inf, 0))
        np.minimum.at(actual.tolerance, partition.leaf_of_row, self.steps.tolerance)
        try:
            expected = verify_leaf_values(self.gradients, partition, self.rate, actual)
            root, split_nodes = self._verify_splits()
        except VerificationError:
            return None
        leaves = [
            (partition.get_rows(partition.leaves[leaf]), expected.select(leaf), actual.select(leaf))
            for leaf in has_rows.nonzero()[0]
        ]
        return self._summarize(leaves, root, split_nodes)

    def _verify_splits(self) -> tuple[NodeSplits | None, list[NodeSplits]]:
        if self.context.conventions.growth != "oblivious":
            return verify_nodes(self.criterion, self.partition)
        LevelVerifier([self.criterion], list_columns(self.context), self.partition).verify()
        root = self.search.get_choices(self.search.rows).node
        return root, [root] if root else []

    def _find_wrong_routing(self) -> Mismatch | None:
        partition = self.partition
        outputs = bound_outputs(self.context, partition.leaf_values[partition.leaf_of_row])
        for row in (~outputs.overlaps(self.steps)).nonzero()[0][:1]:
            step = "update" if row < self.context.row_count else "unseen"
            return Mismatch(step, WRONG_UPDATE, row, outputs.select(row))
        for row in (partition.leaf_row_counts[partition.leaf_of_row] == 0).nonzero()[0]:
            ancestors = partition.list_ancestors(partition.leaves[partition.leaf_of_row[row]])
            rows = next(filter(None, (tuple(partition.get_rows(i).tolist()) for i in ancestors)))
            rows = () if self.context.conventions.growth == "oblivious" else rows
            if not self.compute_step(rows).overlaps(self.steps.select(row)):
                detail = "this row gets its step from a leaf that holds no training row with weight"
                return Mismatch("unseen", detail, row, self.compute_step(rows))
        return self._find_wrong_default_direction()

    def _find_wrong_default_direction(self) -> Mismatch | None:
        if (is_unseen := find_directed_features(self.context)) is None:
            return None
        for node in find_wrong_directions(self.partition, is_unseen, "larger")[:1]:
            detail = "missing values that training never saw do not go to the larger child"
            rows = tuple(self.partition.get_rows(node).tolist())
            return Mismatch("unseen", detail, rows[0], self.steps.select(rows[0]))
        return None

    def list_leaves(self) -> list[Rows]:
        partition = self.partition
        leaves: list[Rows] = [tuple(partition.get_rows(leaf).tolist()) for leaf in partition.leaves]
        if partition.constraints:
            leaves = [
                *map(ConstrainedRows, leaves, map(partition.get_constraints, partition.leaves))
            ]
        return sorted(filter(None, leaves))


def bound_outputs(context: VerificationContext, values: Array) -> Interval:
    """Return the steps that exported leaves with these `values` may stand for."""
    return Interval(values, 2 * context.arithmetic.unit * np.abs(values))


def find_directed_features(context: VerificationContext) -> Array | None:
    """Return the mask of features whose missing values must go to the larger child, if any.

    The other rules for unseen missing values are applied to the rows themselves.
    """
    if context.conventions.unseen_missing != "larger" or context.zero_weight_row_count:
        return None
    is_seen = np.isnan(context.X[: context.row_count]).any(axis=0)
    is_unseen: Array = context.features.has_missing & ~is_seen
    return is_unseen if is_unseen.any() else None
