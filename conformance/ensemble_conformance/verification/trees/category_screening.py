"""The category rule for many nodes at once. It selects the nodes that need the whole split rule."""

from collections.abc import Iterator, Mapping

import numpy as np

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.verification.context import CategoryColumn
from ensemble_conformance.verification.rules.categories import CategorySplits
from ensemble_conformance.verification.rules.constraints import Bounds, NodeConstraints
from ensemble_conformance.verification.rules.criteria import Criterion
from ensemble_conformance.verification.trees.constraints import stack_constraints
from ensemble_conformance.verification.trees.gains import NodeGains
from ensemble_conformance.verification.trees.histograms import NodeHistograms

# Nodes and features are searched in groups with about this many categories in all.
GROUP_CELLS = 2**13


def list_category_suspects(
    gains: NodeGains, nodes: Array, gain_limits: Array, only_features: Array | None
) -> Iterator[tuple[int, list[int]]]:
    """Yield each of `nodes` that may be wrong, with any categorical feature that may gain more.

    The arguments are as in `TreeScreening`.
    """
    partition = gains.partition
    context = gains.criterion.context
    growth = context.growth
    own_features = partition.tree.feature[partition.node_ids]
    for node in nodes[_find_irregular_nodes(gains, own_features)[nodes]].tolist():
        yield node, [*growth.categorical] if only_features is None else []
    is_tried = np.zeros((len(nodes), context.X.shape[1]), bool)
    is_tried[:, slice(None) if growth.features is None else growth.features] = True
    if only_features is not None:
        is_tried &= only_features[:, None] == np.arange(context.X.shape[1])
    features = [feature for feature in growth.categorical if is_tried[:, feature].any()]
    for group in _list_groups(growth.categorical, features, len(nodes)):
        node_count = max(GROUP_CELLS // (len(growth.categorical[group[0]].codes) + 1), 1)
        for start in range(0, len(nodes), node_count):
            entries = slice(start, start + node_count)
            is_suspect = _find_suspects(gains, nodes[entries], gain_limits[entries], group)
            for entry, index in np.argwhere(is_suspect & is_tried[entries, group]).tolist():
                yield int(nodes[start + entry]), [group[index]]


def _list_groups(
    columns: Mapping[int, CategoryColumn], features: list[int], node_count: int
) -> Iterator[list[int]]:
    """Yield `features` in groups with one kind of split. The first of each has the most codes."""
    for is_one_hot in False, True:
        remaining = [j for j in features if columns[j].is_one_hot == is_one_hot]
        remaining.sort(key=lambda j: -len(columns[j].codes))
        while remaining:
            size = max(GROUP_CELLS // (node_count * (len(columns[remaining[0]].codes) + 1)), 1)
            yield remaining[:size]
            del remaining[:size]


def _find_irregular_nodes(gains: NodeGains, own_features: Array) -> Array:
    """Return whether each node has a child that may be too small, or sets of a numeric feature."""
    partition = gains.partition
    context = gains.criterion.context
    conventions = context.conventions
    is_small = gains.row_counts < max(conventions.min_leaf_rows, 1)
    is_small |= gains.sums[0] + gains.weight_errors < conventions.min_leaf_weight
    is_numeric = np.ones(context.X.shape[1], bool)
    is_numeric[[*context.growth.categorical]] = False
    splits = np.flatnonzero(~partition.is_leaf)
    has_sets = ~partition.tree.is_numeric_split[partition.node_ids[splits]]
    is_irregular = np.zeros(len(is_small), bool)
    is_irregular[splits] = has_sets & is_numeric[own_features[splits]]
    is_irregular[partition.parent[1:][is_small[1:]]] = True
    is_irregular[0] |= partition.is_leaf[0]  # a convention may give an unsplit root another gain
    return is_irregular


def _find_suspects(gains: NodeGains, nodes: Array, gain_limits: Array, group: list[int]) -> Array:
    """Return, by node and feature, whether a set exceeds the limit or the chosen one is illegal."""
    partition = gains.partition
    criterion = gains.criterion
    own_features = partition.tree.feature[partition.node_ids[nodes]]
    is_own = (own_features[:, None] == group) & ~partition.is_leaf[nodes, None]
    has_sets = is_own.any(axis=1)
    summed = np.union1d(nodes, nodes[has_sets] + 1)  # a left child shows the chosen set
    entries = summed.searchsorted(nodes)
    sums, counts = _sum_categories(criterion, NodeHistograms(partition, summed), group)
    errors = criterion.get_sum_errors(lambda terms: partition.sum_by_node(terms)[nodes, None, None])
    bounds = stack_constraints(partition, nodes).bounds
    constraints = NodeConstraints(Bounds(*(np.reshape(bound, (-1, 1, 1)) for bound in bounds)))
    code_counts = np.array([[len(criterion.context.growth.categorical[j].codes)] for j in group])
    splits = CategorySplits(
        criterion, group[0], counts[entries], sums[:, entries], errors, constraints, code_counts
    )
    left_counts = counts[entries + has_sets]
    sets = left_counts > 0
    is_whole = (left_counts == splits.row_counts * sets).all(axis=-1)
    is_legal = is_whole & splits.find_allowed(sets[None])[0]
    return np.asarray(~(splits.best_lower <= gain_limits[:, None]) | (is_own & ~is_legal))


def _sum_categories(
    criterion: Criterion, histograms: NodeHistograms, group: list[int]
) -> tuple[Array, Array]:
    """Return the criterion's sums and the row counts, by node, feature and category."""
    context = criterion.context
    missing_index = len(context.growth.categorical[group[0]].codes)
    columns = []
    for feature in group:
        column = context.growth.categorical[feature]
        values, indices = context.features.get_categories(feature)
        categories = column.find_indices(values)
        categories[categories == len(column.codes)] = missing_index
        if not np.array_equal(categories, np.arange(len(values))):
            indices = categories.take(indices, mode="clip")
        columns.append(indices.astype(np.min_scalar_type(missing_index), copy=False))
    counts_rows = criterion.terms[0] is context.w and not context.has_weights
    counts_rows &= context.sample is None
    terms = [*criterion.terms, *[context.row_indicators] * (not counts_rows)]
    table = histograms.build(terms, columns, missing_index + 1)
    return table[: len(criterion.terms)], table[0 if counts_rows else -1]
