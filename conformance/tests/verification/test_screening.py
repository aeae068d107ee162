"""The audit's quick search against brute force, on trees whose leaves are all right."""

import numpy as np
import pytest

from ensemble_conformance.core.trees import Tree
from ensemble_conformance.verification.context import TreeGrowth
from ensemble_conformance.verification.models.data import TrainingData
from ensemble_conformance.verification.models.gradient_boosting import verify_gradient_boosting
from ensemble_conformance.verification.models.model import TrainedModel
from ensemble_conformance.verification.models.verdict import ModelVerdict
from ensemble_conformance.verification.trees.failure import VerificationError
from ensemble_reference.variants.conventions import Conventions

DEPTH = 3


def list_splits(X, y, w, l2, min_leaf_rows):
    """Return each split's gain, feature, threshold, missing side and left rows, best first."""
    found = []
    for j, x in enumerate(X.T):
        for missing_left in {False, bool(np.isnan(x).any())}:
            thresholds = np.unique(x[~np.isnan(x)])  # the last one splits off missing values
            for t, left in zip(
                thresholds, (x <= thresholds[:, None]) | (np.isnan(x) & missing_left)
            ):
                if min(left.sum(), (~left).sum()) >= min_leaf_rows:
                    gain = sum((w @ (y * side)) ** 2 / (w @ side + l2) for side in (left, ~left))
                    found.append((gain, j, t, missing_left, left))
    return sorted(found, key=lambda split: -split[0])


def grow_tree(X, y, w, l2, min_leaf_rows, mutated_node):
    """Return a greedy tree with the second best split in one node, and the gain that it loses."""
    queue = [(np.arange(len(y)), 0)]
    nodes = []
    gain_lost = 0
    for node, (rows, depth) in enumerate(queue):
        options = list_splits(X[rows], y[rows], w[rows], l2, min_leaf_rows) if depth < DEPTH else []
        G = w[rows] @ y[rows]
        H = w[rows].sum() + l2
        options = [split for split in options if split[0] > G * G / H + 1e-6]
        worse = [split for split in options if split[0] < options[0][0] - 1e-6]
        if node == mutated_node and worse:
            gain_lost = options[0][0] - worse[0][0]
            options = worse
        if options:
            *_, left = options[0]
            nodes.append((len(queue), len(queue) + 1, *options[0][1:4], 0.0))
            queue += (rows[left], depth + 1), (rows[~left], depth + 1)
        else:
            nodes.append((-1, -1, 0, 0.0, False, G / H))
    return Tree(*map(np.array, zip(*nodes))), gain_lost


@pytest.mark.parametrize(
    "seed", [*range(8), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(8, 100))]
)
@pytest.mark.sampled
def test_the_second_best_split_is_distinguished_from_the_best(seed):
    random = np.random.default_rng(seed)
    n = random.choice([30, 200, 700])
    X = np.column_stack([random.normal(size=n), random.integers(0, 60, n), random.random(n)])
    y = random.choice([0, 1]) * X[:, 0] + random.standard_t(3, n) + random.choice([0, 5])
    w = random.lognormal(size=n) if seed % 2 else np.ones(n)
    l2 = random.choice([0, 2])
    min_leaf_rows = random.choice([1, 8])
    X[(random.random(n) < 0.2 * (seed % 3 == 0)) & (np.abs(y - np.median(y)) < 1), 2] = np.nan
    data = TrainingData(X, y, w if seed % 2 else None, 0)
    conventions = Conventions(start="zero", l2=l2, min_leaf_rows=min_leaf_rows, min_gain=1e-6)
    growth = TreeGrowth(max_depth=DEPTH)
    for mutated_node in None, seed % 7:
        tree, gain_lost = grow_tree(X, y, w, l2, min_leaf_rows, mutated_node)
        model = TrainedModel(data, "squared", conventions, 1, [[tree]], growth, np.zeros(1))
        rounds = verify_gradient_boosting(model, ModelVerdict())
        with np.errstate(all="ignore"):
            if not gain_lost:
                assert list(rounds) == [1]
                continue
            with pytest.raises(VerificationError) as caught:
                list(rounds)
        assert caught.value.failure.node == mutated_node
        assert caught.value.failure.gain_lost == pytest.approx(gain_lost, abs=1e-6)
