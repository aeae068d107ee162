"""The nodes of many small trees on the same rows, so that one NumPy call serves them all."""

from collections.abc import Sequence
from math import nan
from typing import Any

import numpy as np

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.core.trees import Tree
from ensemble_conformance.verification.context import VerificationContext
from ensemble_conformance.verification.rules.criteria import Criterion
from ensemble_conformance.verification.rules.split import SplitCandidates
from ensemble_conformance.verification.rules.split_bounds import Candidates, SplitBounds
from ensemble_conformance.verification.trees.missing import get_expected_directions


class TreeBatch:
    """The nodes of `trees`, whose splits are numeric, level by level down to the depth limit.

    The arrays are by node in that order, so the roots come first. The first `open_count` nodes
    are above the limit. `is_inside` is by node and row, with the query rows. `is_fitted` has
    only the training rows, and of those only the ones in `samples`, which is by tree and row.
    """

    def __init__(
        self, context: VerificationContext, trees: Sequence[Tree], samples: Array | None
    ) -> None:
        left, right, feature, threshold, missing_left, value = (
            np.concatenate([getattr(tree, name) for tree in trees])
            for name in ("left", "right", "feature", "threshold", "missing_left", "value")
        )
        sizes = np.array([len(tree.left) for tree in trees])
        roots = sizes.cumsum() - sizes
        children = np.array([left, right]) + roots.repeat(sizes)
        is_split = left >= 0
        feature *= is_split  # a leaf's may be anything
        x = context.X.T[feature]
        goes_left = (x <= threshold[:, None]) | (np.isnan(x) & missing_left[:, None])

        levels = [roots]
        masks = [np.ones((len(trees), len(context.X)), bool)]
        while len(levels[-1]) and len(levels) <= context.growth.max_depth:
            is_parent = is_split[levels[-1]]
            parents = levels[-1][is_parent]
            is_inside = masks[-1][is_parent]
            is_left = is_inside & goes_left[parents]
            levels.append(children[:, parents].ravel())
            masks.append(np.concatenate([is_left, is_inside ^ is_left]))
        node_ids = np.concatenate(levels)
        training = slice(context.row_count)
        self.tree_count = len(trees)
        self.open_count = len(node_ids) - len(levels[-1])
        self.tree_index = np.arange(len(trees)).repeat(sizes)[node_ids]
        self.is_leaf: Array = ~is_split[node_ids]
        self.feature = feature[node_ids]
        self.threshold = threshold[node_ids]
        self.missing_left = missing_left[node_ids]
        self.value = value[node_ids]
        self.is_inside = np.concatenate(masks)
        self.is_fitted = self.is_inside[:, training]
        if samples is not None:
            self.is_fitted = self.is_fitted & (samples[self.tree_index] > 0)
        self.row_counts = self.is_fitted.sum(axis=1)
        self.left_counts = (self.is_fitted & goes_left[node_ids, training]).sum(axis=1)

    def count_by_tree(self, nodes: Any) -> Array:
        """Return how many of `nodes`, a mask or indices, each tree has."""
        return np.bincount(self.tree_index[nodes], minlength=self.tree_count)

    def find_wrong_directions(self, is_unseen: Array, side: str) -> Array:
        """Return, by node, whether it splits a feature in the mask `is_unseen` against `side`."""
        right_counts = self.row_counts - self.left_counts
        expected = get_expected_directions(side, self.threshold, self.left_counts, right_counts)
        return np.asarray(~self.is_leaf & is_unseen[self.feature] & (self.missing_left != expected))


class BatchCandidates(Candidates):
    """Each gap of the root, in each node. The arrays are by gap and node.

    `is_inside` is by node and training row. Several gaps may divide a node's rows alike.
    """

    def __init__(self, context: VerificationContext, is_inside: Array) -> None:
        all_features = np.arange(context.X.shape[1])
        root = SplitCandidates(context, np.arange(context.row_count), all_features, None)
        self._order = root.order
        self._gaps = root.allowed.nonzero()
        self._is_inside = is_inside
        is_ordered_inside = is_inside.T.take(root.order, axis=0)
        columns = self._gaps[1][:, None]
        self.features = root.features[columns]
        # By gap, whether it is tried with the missing values on the left, and on the right.
        has_twin = np.bincount(root.features)[self.features] > 1
        self.serves_missing_left = ~has_twin | (columns >= root.missing_left_start)
        self.serves_missing_right = columns < root.missing_left_start
        self.row_count = is_inside.sum(axis=1)
        self.left_counts = is_ordered_inside.cumsum(axis=0)[self._gaps]
        if context.conventions.min_feature_gap:  # no other rule reads them
            values = np.concatenate([root.below, root.above[-1:]])[..., None]
            self.below, self.above = self._accumulate_sides(
                np.where(is_ordered_inside, values, nan), np.fmax, np.fmin
            )
        self.allowed = (self.left_counts > 0) & (self.left_counts < self.row_count)
        self.required = self.allowed & root.required[self._gaps][:, None]

    def sum_sides(self, terms: Array) -> tuple[Array, Array]:
        """Return the sums of `terms`, which are by row or by node and row, on each side."""
        ordered = np.where(self._is_inside, terms, 0).T.take(self._order, axis=0)
        return self._accumulate_sides(ordered, np.add, np.add)

    def _accumulate_sides(self, ordered: Array, left: Any, right: Any) -> tuple[Array, Array]:
        """Return the reduction of `ordered` below each gap by `left`, and above it by `right`."""
        above = right.accumulate(ordered[:0:-1])[::-1]
        return left.accumulate(ordered)[self._gaps], above[self._gaps]


class BatchSplits(SplitBounds[BatchCandidates]):
    """The split rule at the open nodes of `batch`. The terms of `criterion` are by node and row."""

    candidate_axis = 0

    def __init__(self, criterion: Criterion, batch: TreeBatch) -> None:
        self._batch = batch
        is_inside = batch.is_fitted[: batch.open_count]

        def add_rows(terms: Array) -> Array:
            return np.asarray(np.where(is_inside, terms, 0).sum(axis=1))

        candidates = BatchCandidates(criterion.context, is_inside)
        if criterion.context.growth.samples_features:  # a node may have tried only its own
            own_features = np.where(batch.is_leaf, -1, batch.feature)[: batch.open_count]
            candidates.keep(candidates.features == own_features)
        super().__init__(
            criterion,
            candidates,
            np.array([*map(candidates.sum_sides, criterion.terms)]),
            np.array([*map(add_rows, criterion.terms)]),
            add_rows(criterion.max_row_gains),
            criterion.get_sum_errors(add_rows),
        )

    def find_right_nodes(self) -> Array:
        """Return, by open node, whether the rule allows its split, or its having none."""
        batch = self._batch
        candidates = self.candidates
        nodes = slice(batch.open_count)
        is_chosen = np.where(
            batch.missing_left[nodes],
            candidates.serves_missing_left,
            candidates.serves_missing_right,
        )
        is_chosen &= candidates.features == batch.feature[nodes]
        is_chosen &= candidates.left_counts == batch.left_counts[nodes]
        is_admissible = (is_chosen & self.find_admissible()).any(axis=0)
        return np.where(batch.is_leaf[nodes], self.may_stop(), is_admissible)
