"""Verification of a tree's shape: each split, and each decision not to split."""

from collections.abc import Iterator
from math import inf

import numpy as np

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.verification.context import VerificationContext
from ensemble_conformance.verification.features import Features
from ensemble_conformance.verification.rules.constraints import has_constraints
from ensemble_conformance.verification.rules.criteria import Criterion
from ensemble_conformance.verification.rules.split import NodeSplits
from ensemble_conformance.verification.trees.category_screening import list_category_suspects
from ensemble_conformance.verification.trees.constraints import stack_constraints
from ensemble_conformance.verification.trees.failure import SplitInputs, VerificationError
from ensemble_conformance.verification.trees.gains import NodeGains
from ensemble_conformance.verification.trees.partition import Partition
from ensemble_conformance.verification.trees.screening import SplitScreen, TreeScreening
from ensemble_conformance.verification.trees.sorted_screening import SortedScreen

type Screen = SplitScreen | SortedScreen

# With more rows for each node of a tree than this, histograms are quicker than sorted rows.
MAX_SORTED_NODE_ROWS = 40


def verify_nodes(
    criterion: Criterion, partition: Partition
) -> tuple[NodeSplits | None, list[NodeSplits]]:
    """Verify every node. Return what the rule found at the root, and at each node that is split."""
    growth = criterion.context.growth
    forgone_gains = np.zeros(len(partition.parent))
    if len(partition.leaves) > growth.max_leaves:
        raise VerificationError("split", f"the tree has more than {growth.max_leaves} leaves")
    if len(partition.leaves) == growth.max_leaves:
        forgone_gains = NodeGains(criterion, partition).compute_forgone_gains()
    found = []
    for node, feature in enumerate(partition.tree.feature[partition.node_ids].tolist()):
        own = [] if partition.is_leaf[node] else [feature]
        features = np.array(own, int) if growth.samples_features else None
        found.append(verify_node(criterion, partition, node, features, forgone_gains[node]))
    return found[0], [
        splits for splits, is_leaf in zip(found, partition.is_leaf) if splits and not is_leaf
    ]


def verify_node(
    criterion: Criterion,
    partition: Partition,
    node: int,
    features: Array | None = None,
    forgone_gain: float = 0,
) -> NodeSplits | None:
    """Raise VerificationError unless the split rule allows what the tree did at `node`.

    The rule tries `features`, or all, and a leaf may leave `forgone_gain` unused. Return what it
    found, or None if the node cannot be split.
    """
    max_depth = criterion.context.growth.max_depth
    if partition.depth[node] >= max_depth:
        if partition.is_leaf[node]:
            return None
        message = f"the tree is deeper than the limit of {max_depth}"
        raise VerificationError("split", message, node=partition.get_library_id(node))
    rows = partition.get_rows(node)
    if len(rows) < 2:
        return None
    ancestors = (
        (partition.get_rows(i), partition.get_constraints(i))
        for i in partition.list_ancestors(node)
    )
    left_count = 0 if partition.is_leaf[node] else len(partition.get_rows(node + 1))
    constraints = partition.get_constraints(node)
    splits = NodeSplits(criterion, rows, features, ancestors, constraints, left_count)
    # A split with an empty side divides nothing, so it is a decision not to split.
    if left_count in (0, len(rows)):
        if not splits.may_stop(forgone_gain):
            raise _describe_error(
                splits, partition, node, splits.unsplit_lower / 2 + splits.unsplit_upper / 2
            )
        return splits
    node_id = partition.node_ids[node]
    feature = int(partition.tree.feature[node_id])
    columns = (splits.candidates.features == feature).nonzero()[0]
    if feature in splits.categories:
        _verify_category_split(splits, partition, node, feature)
        return splits
    if not len(columns) or node_id in partition.tree.categories:
        message = f"this node may not be split on feature {feature} in this way"
        raise VerificationError("split", message, node=partition.get_library_id(node))
    position = splits.candidates.left_counts[:, 0].searchsorted(left_count)
    chosen = position, columns[-1 if partition.tree.missing_left[node_id] else 0]
    if not splits.find_admissible()[chosen]:
        raise _describe_error(
            splits, partition, node, splits.lower[chosen] / 2 + splits.upper[chosen] / 2
        )
    return splits


def _verify_category_split(
    splits: NodeSplits, partition: Partition, node: int, feature: int
) -> None:
    categories = splits.categories[feature]
    x = splits.criterion.context.X[partition.get_rows(node + 1), feature]
    left_counts = np.bincount(categories.column.find_indices(x), minlength=categories.size)
    sets = left_counts[None] > 0
    is_whole = np.array_equal(left_counts, categories.row_counts * sets[0])
    if not (is_whole and splits.find_admissible_sets(feature, sets)):
        raise _describe_error(splits, partition, node, float(np.mean(categories.bound_gains(sets))))


def create_screen(context: VerificationContext, features: Features, max_nodes: int) -> Screen:
    """Return the quicker screen for a model whose largest tree has `max_nodes` nodes."""
    prefers_sorting = len(features.X) < MAX_SORTED_NODE_ROWS * max_nodes
    # For these criteria, histograms give no bound on the gains inside a bin.
    prefers_sorting |= context.conventions.split in ("absolute", "poisson", "entropy")
    if context.growth.is_exhaustive and prefers_sorting and not has_constraints(context):
        return SortedScreen(features)
    return SplitScreen(features, context.growth, max_nodes)


def list_suspect_nodes(
    screen: Screen, gains: NodeGains, is_examined: Array, tries_all_features: bool = False
) -> Iterator[tuple[int, Array, float]]:
    """Yield the further arguments of `verify_node` for each examined node that may be wrong."""
    partition = gains.partition
    context = gains.criterion.context
    forgone_gains = gains.compute_forgone_gains()
    min_gains: Array = partition.is_leaf * context.min_gain
    margins: Array = np.maximum(forgone_gains, min_gains)
    limits = gains.chosen[1] + margins
    is_divisible = gains.row_counts >= 2 * context.conventions.min_leaf_rows
    nodes = np.flatnonzero(is_examined & is_divisible & (limits < inf))
    own_features = partition.tree.feature[partition.node_ids]
    is_restricted = context.growth.samples_features and not tries_all_features
    only_features = own_features[nodes] if is_restricted else None
    if isinstance(screen, SortedScreen):
        found = screen.find_better_splits(gains, nodes, limits[nodes], only_features)
    else:
        found = TreeScreening(
            screen,
            partition,
            gains.criterion,
            nodes,
            limits[nodes],
            gains.weight_errors[nodes],
            only_features,
        ).find_better_splits()
    is_weak = ~partition.is_leaf & (gains.max_improvements < context.min_gain)
    for node in np.flatnonzero(is_weak & (not context.growth.allows_weak_splits)).tolist():
        found.setdefault(node, set())
    for node in _list_illegal_splits(gains, is_examined):
        found.setdefault(node, set())
    if context.growth.categorical:
        for node, categorical in list_category_suspects(gains, nodes, limits[nodes], only_features):
            found.setdefault(node, set()).update(categorical)
    for node, features in sorted(found.items()):
        own = [] if partition.is_leaf[node] else [own_features[node]]
        yield node, np.unique([*features, *own]).astype(int), forgone_gains[node]


def _list_illegal_splits(gains: NodeGains, is_examined: Array) -> list[int]:
    """Return the examined splits that may use a forbidden feature, or break a monotone order."""
    partition = gains.partition
    context = gains.criterion.context
    growth = context.growth
    splits = np.flatnonzero(is_examined & ~partition.is_leaf)
    features = partition.tree.feature[partition.node_ids[splits]].tolist()
    is_illegal = np.zeros(len(splits), bool)
    if growth.interaction_groups:
        for index, (node, feature) in enumerate(zip(splits, features)):
            allowed = partition.get_constraints(node).list_features(context, None)
            is_illegal[index] = feature not in allowed
    elif growth.features is not None:
        is_illegal |= np.bincount(growth.features, minlength=context.X.shape[1])[features] == 0
    if growth.monotone:
        errors = gains.criterion.get_sum_errors(partition.sum_by_node)
        inherited = stack_constraints(partition, np.maximum(partition.parent, 0))
        values = gains.criterion.compute_values(gains.sums, errors, inherited).center
        rises = values[partition.right_child[splits]] - values[splits + 1]
        is_illegal |= rises * [growth.monotone.get(feature, 0) for feature in features] < 0
    return [*splits.compress(is_illegal).tolist()]


def _describe_error(
    splits: NodeSplits, partition: Partition, node: int, chosen_gain: float
) -> VerificationError:
    library_id = partition.get_library_id(node)
    inputs = SplitInputs(partition, node, splits)
    better, gain, better_split = _describe_best_split(splits)
    if not splits.best_lower > chosen_gain:
        message = "the split breaks a constraint, or a limit on the gain or on the size of a leaf"
        return VerificationError("split", message, node=library_id, inputs=inputs)
    step = "split"
    message = f"the split is not the best: {better} gains more"
    if partition.is_leaf[node]:
        step = "stop"
        message = f"this leaf should have been split, as by {better}"
    gain_lost = float(gain - chosen_gain)
    return VerificationError(
        step, message, better_split, node=library_id, gain_lost=gain_lost, inputs=inputs
    )


def _describe_best_split(splits: NodeSplits) -> tuple[str, float, tuple[int, float] | None]:
    """Return the best split in words, its gain, and its feature and threshold if it is numeric."""
    candidates = splits.candidates
    lower = np.where(candidates.required, splits.lower, -inf)
    sets = max(splits.categories.values(), key=lambda sets: sets.best_lower, default=None)
    if sets and sets.best_lower > lower.max(initial=-inf):
        names = np.array([*sets.column.codes.astype(int).tolist(), "missing"])[sets.best_set]
        return f"feature {sets.feature} in {{{', '.join(names)}}}", sets.best_lower, None
    if not lower.size:
        return "", -inf, None
    best = np.unravel_index(lower.argmax(), lower.shape)
    feature = int(candidates.features[best[1]])
    threshold = float(candidates.below[best])
    text = f"feature {feature} <= {threshold!r}"
    text += " or missing" if best[1] >= candidates.missing_left_start else ""
    return text, float(lower[best] / 2 + splits.upper[best] / 2), (feature, threshold)
