"""The screen for deep trees, and the partition that it reads, against node-by-node code."""

from math import inf

import numpy as np
import pytest

from ensemble_conformance.core.trees import Tree
from ensemble_conformance.verification.context import TreeGrowth
from ensemble_conformance.verification.features import BinnedFeatures, Features
from ensemble_conformance.verification.models.data import TrainingData
from ensemble_conformance.verification.models.forest_member import Member, MemberVerifier
from ensemble_conformance.verification.models.model import TrainedModel
from ensemble_conformance.verification.rules.split import NodeSplits
from ensemble_conformance.verification.trees import sorted_bins, sorted_columns, sorted_screening
from ensemble_conformance.verification.trees.gains import NodeGains
from ensemble_conformance.verification.trees.node_batches import NodeBatch
from ensemble_conformance.verification.trees.partition import Partition
from ensemble_conformance.verification.trees.sorted_bins import SortedBins
from ensemble_reference.variants.conventions import Conventions

CRITERIA = [None, "gini", "entropy", "poisson", "absolute"]


def generate_features(random, row_count):
    X = random.normal(size=(row_count, 4))
    X[:, 1] = random.integers(0, 4, row_count)
    X[:, 2] = X[:, 2].round(1)
    X[random.random(X.shape) < random.choice([0, 0.3]) * np.array([1, 1, 0, 0.1])] = np.nan
    return X


def grow_random_tree(random, X):
    """Return a tree of random splits with shuffled node ids, and each node's rows and depth."""
    queue = [(np.arange(len(X)), 0)]
    nodes = []
    for rows, depth in queue:
        if len(rows) < random.integers(2, 8) or depth > 25:
            nodes.append((-1, -1, -2, -2.0, False, 0.0))
            continue
        feature = random.integers(X.shape[1])
        x = X[rows, feature]
        threshold = np.nan_to_num(random.choice(x), nan=inf, posinf=inf)
        missing_left = random.random() < 0.5
        is_left = (x <= threshold) | (np.isnan(x) & missing_left)
        nodes.append((len(queue), len(queue) + 1, feature, threshold, missing_left, 0.0))
        queue += (rows[is_left], depth + 1), (rows[~is_left], depth + 1)
    # Pruning leaves nodes that the root does not reach.
    count = len(nodes)
    nodes += [(count + 1, count + 2, 0, 0.0, False, 0.0), *[(-1, -1, 0, 0.0, False, 0.0)] * 2]
    order = [0, *random.permutation(range(1, len(nodes)))]
    left, right, *others = (np.array(column)[order] for column in zip(*nodes))
    new_ids = np.append(np.argsort(order), -1)
    return Tree(new_ids[left], new_ids[right], *others), dict(zip(new_ids.tolist(), queue))


@pytest.mark.parametrize("row_count", [1, 7, 40, 600])
@pytest.mark.parametrize("seed", range(6))
def test_a_partition_has_the_rows_and_the_depth_of_each_node(seed, row_count):
    random = np.random.default_rng(seed)
    X = generate_features(random, row_count)
    tree, expected = grow_random_tree(random, X)
    layouts = X, np.asfortranarray(X), np.hstack([X, X])[:, :4]
    partition = Partition(tree, Features(layouts[seed % 3]), row_count)
    node_ids = partition.node_ids
    assert sorted(node_ids) == sorted(expected)
    for node, node_id in enumerate(node_ids):
        rows, depth = expected[node_id]
        assert sorted(partition.get_rows(node)) == rows.tolist()
        assert partition.depth[node] == depth == len([*partition.list_ancestors(node)])
        assert partition.sum_by_node(np.arange(row_count) + 0.0)[node] == rows.sum()
        if not partition.is_leaf[node]:
            children = [node + 1, partition.right_child[node]]
            assert node_ids[children].tolist() == [tree.left[node_id], tree.right[node_id]]


@pytest.mark.parametrize("seed", range(4))
def test_sorted_bins_list_the_rows_that_a_node_has_in_a_bin(seed, monkeypatch):
    monkeypatch.setattr(sorted_bins, "BATCH_ROWS", 50)
    random = np.random.default_rng(seed)
    X = generate_features(random, 300 * (seed + 1))
    features = BinnedFeatures.from_quantiles(Features(X), 12)
    partition = Partition(grow_random_tree(random, X)[0], Features(X), len(X))
    nodes = random.geometric(0.05, 100).clip(max=len(partition.parent)) - 1
    cells = nodes, random.integers(4, size=100), random.integers(features.missing_bin, size=100)
    rows, indices = np.hstack([*SortedBins(features).list_rows(partition, *cells)])
    assert len(rows)
    assert (np.diff(indices) >= 0).all()
    for index, (node, feature, bin_index) in enumerate(zip(*cells)):
        node_rows = partition.get_rows(node)
        expected = node_rows[features.bins[feature][node_rows] == bin_index]
        assert sorted(rows[indices == index]) == sorted(expected)
        assert (np.diff(X[rows[indices == index], feature]) >= 0).all()


def test_rows_are_sorted_within_groups_whose_keys_exceed_32_bits():
    columns = sorted_columns.SortedColumns(Features(np.array([[3.0], [1], [4], [2]])))
    groups = np.array([0, 0, 2**29, 2**29], np.int32)
    order, _ = columns.sort_rows(np.array([[0]]), np.arange(4), groups)
    assert order.tolist() == [[1, 0, 3, 2]]


def create_gains(random, split):
    row_count = random.choice([25, 120])
    X = generate_features(random, row_count)
    class_count = int(random.choice([2, 3, 9])) if split in ("gini", "entropy") else 0
    y = random.standard_t(3, row_count) + random.choice([0, 1000])
    y = y.round() if random.random() < 0.3 else y
    y = random.poisson(1, row_count) * random.choice([1, 0.3]) if split == "poisson" else y
    y = random.integers(0, class_count, row_count) if class_count else y
    weights = random.poisson(1.5, row_count) * random.lognormal(0, random.choice([0, 3]), row_count)
    penalties = {} if split else {"l2": random.choice([0, 2]), "l1": random.choice([0, 0.5])}
    conventions = Conventions(split=split, min_leaf_rows=random.choice([1, 3]), **penalties)
    model = TrainedModel(TrainingData(X, y + 0.0, None, class_count), "squared", conventions, 1, [])
    member = Member(weights, conventions, TreeGrowth(), 4, False, random.choice([0, 0.021]), 0)
    partition = Partition(grow_random_tree(random, X)[0], Features(X), row_count)
    verifier = MemberVerifier(model, member, partition, None)
    return NodeGains(verifier.create_criterion(), verifier.partition)


@pytest.mark.parametrize("split", CRITERIA)
@pytest.mark.parametrize(
    "seed", [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 30))]
)
@pytest.mark.sampled
@np.errstate(all="ignore")
def test_the_screen_selects_what_the_split_rule_ranks_above_the_limit(seed, split, monkeypatch):
    """The limits are the nearest to each node's best gain at which the rule is certain."""
    random = np.random.default_rng(seed)
    monkeypatch.setattr(NodeBatch, "size", random.choice([20, 200, 10_000]))
    monkeypatch.setattr(sorted_columns, "MAX_DISCRETE_VALUES", [0, 32][seed % 2])
    gains = create_gains(random, split)
    screen = sorted_screening.SortedScreen(gains.criterion.context.features)
    nodes = np.flatnonzero(gains.row_counts > 1)
    # By entry of `nodes` and feature, the least and the greatest gain of the best split.
    lower, upper = np.empty((2, len(nodes), 4))
    for entry, feature in np.ndindex(lower.shape):
        rows = gains.partition.get_rows(nodes[entry])
        splits = NodeSplits(gains.criterion, rows, np.array([feature]))
        lower[entry, feature] = splits.best_lower
        upper[entry, feature] = splits.upper.max(where=splits.candidates.allowed, initial=-inf)
    own_features = random.integers(4, size=len(nodes))
    for only_features in None, own_features:
        is_searched = (only_features is None) | (own_features[:, None] == np.arange(4))
        for bounds in np.nextafter(lower, -inf), upper:
            limits = bounds[np.arange(len(nodes)), own_features]
            found = screen.find_better_splits(gains, nodes, limits, only_features)
            is_found = np.array([np.isin(range(4), [*found.get(node, ())]) for node in nodes])
            assert is_found[is_searched & (lower > limits[:, None])].all()
            assert not is_found[~is_searched | (upper <= limits[:, None])].any()
