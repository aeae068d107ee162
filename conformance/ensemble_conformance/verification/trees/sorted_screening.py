"""A quick search, by sorted rows, for the nodes that may have a better split.

It is for deep trees of a library that tries every threshold, where a histogram for each node would
have more cells than the node has rows. It only selects nodes and features. The split rule then
decides whether the tree is wrong.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.verification.features import Features
from ensemble_conformance.verification.rules.constraints import UNCONSTRAINED
from ensemble_conformance.verification.rules.criteria import ClassCriterion
from ensemble_conformance.verification.trees.gains import NodeGains
from ensemble_conformance.verification.trees.node_batches import (
    ClassBatch,
    MedianBatch,
    NodeBatch,
    SumBatch,
)
from ensemble_conformance.verification.trees.sorted_columns import SortedColumns
from ensemble_conformance.verification.trees.value_batches import NestedValueBatch, ValueBatch

# With more classes than this, a sum over the classes is quicker than a sum for each.
MAX_SEPARATE_CLASSES = 5


class SortedScreen:
    """The sorted features for all trees of a model."""

    def __init__(self, features: Features) -> None:
        self.columns = SortedColumns(features)

    def find_better_splits(
        self, gains: NodeGains, nodes: Array, gain_limits: Array, only_features: Array | None
    ) -> dict[int, set[int]]:
        """Return, for each node that has a split above its limit, the features that have one.

        `gain_limits` and `only_features`, the one feature to search, are by entry of `nodes`.
        """
        criterion = gains.criterion
        is_open = ~(gains.partition.sum_by_node(criterion.max_row_gains)[nodes] <= gain_limits)
        found: dict[int, set[int]] = {}
        methods = self._list_methods(gains, nodes) if is_open.any() else []
        for batch_class, features, is_searched in methods:
            if only_features is not None:
                is_searched = is_searched & np.isin(only_features, features)
            entries = np.flatnonzero(is_open & is_searched)
            parts: Iterable[Array] = _list_batches(gains, nodes, entries)
            is_nested = gains.row_counts[nodes[entries]].sum() > 2 * gains.row_counts[0]
            if batch_class is ValueBatch and only_features is None and is_nested:
                batch_class = NestedValueBatch
                parts = [entries]
            for part in parts:
                batch = batch_class(self.columns, gains, nodes[part], gain_limits[part])
                if only_features is None:
                    size = max(batch.size // len(batch.rows), 1)
                    groups = np.split(features[:, None], range(size, len(features), size))
                else:
                    groups = [only_features[part].repeat(batch.segments.sizes)[None]]
                for group in groups:
                    for node, feature in {*batch.list_better_splits(group)}:
                        found.setdefault(node, set()).add(feature)
        return found

    def _list_methods(
        self, gains: NodeGains, nodes: Array
    ) -> list[tuple[type[NodeBatch], Array, Array]]:
        """Return each kind of batch, the features that it searches, and a mask of those `nodes`."""
        criterion = gains.criterion
        features = UNCONSTRAINED.list_features(criterion.context, None)
        if not criterion.has_row_terms:
            return [(MedianBatch, features, np.ones(len(nodes), bool))]
        is_pooled = isinstance(criterion, ClassCriterion) and criterion.can_pool_classes
        is_pooled &= len(criterion.terms) - 1 > MAX_SEPARATE_CLASSES
        sorted_class = ClassBatch if is_pooled else SumBatch
        is_discrete = self.columns.is_discrete[features]
        # Sums by value take less time than sorting, if a node has more rows than there are values.
        value_count = self.columns.tables.value_counts[features].max(where=is_discrete, initial=0)
        is_large = gains.row_counts[nodes] >= value_count
        methods: list[tuple[type[NodeBatch], Array, Array]] = [
            (ValueBatch, features[is_discrete], is_large),
            (sorted_class, features[~is_discrete], is_large),
            (sorted_class, features, ~is_large),
        ]
        return [method for method in methods if len(method[1])]


def _list_batches(gains: NodeGains, nodes: Array, entries: Array) -> Iterator[Array]:
    """Yield `entries`, which are indices into `nodes`, in parts of about `NodeBatch.size` rows."""
    groups = [entries]
    if not gains.criterion.has_row_terms:
        groups = [entries[group] for group in gains.partition.group_by_size(nodes[entries])]
    for group in filter(len, groups):
        batch_numbers = gains.row_counts[nodes[group]].cumsum() // NodeBatch.size
        yield from np.split(group, np.flatnonzero(np.diff(batch_numbers)) + 1)
