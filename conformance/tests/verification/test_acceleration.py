"""Each quick path of an audit against the plain one: bins, routing, histograms and screens."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from ensemble_conformance import audit, check
from ensemble_conformance.core.trees import Tree
from ensemble_conformance.libraries.exporter import create_exporter
from ensemble_conformance.verification import acceleration, row_blocks
from ensemble_conformance.verification.features import BinnedFeatures, Features
from ensemble_conformance.verification.models.rivals import RivalScores
from ensemble_conformance.verification.models.shapes import ShapeVerifier
from ensemble_conformance.verification.models.verdict import ModelVerdict
from ensemble_conformance.verification.rules import split as split_module
from ensemble_conformance.verification.rules.criteria import NewtonCriterion
from ensemble_conformance.verification.rules.gradient import compute_gradients
from ensemble_conformance.verification.trees import partition as partition_module
from ensemble_conformance.verification.trees.constraints import constrain_nodes
from ensemble_conformance.verification.trees.failure import VerificationError
from ensemble_conformance.verification.trees.gains import NodeGains
from ensemble_conformance.verification.trees.histograms import NodeHistograms
from ensemble_conformance.verification.trees.partition import Partition
from ensemble_conformance.verification.trees.splits import list_suspect_nodes, verify_node
from optional_dependencies import import_package, require_package

ROW_COUNT = 5000


@pytest.fixture(params=["numpy", "threads", "numba"])
def backend(request, monkeypatch):
    kernels = None
    if request.param == "numba":
        # Numba holds NumPy back, so the environment that has all other packages lacks it.
        pytest.importorskip("numba")
        kernels = import_package("ensemble_conformance.verification.kernels")
    monkeypatch.setattr(acceleration, "kernels", kernels)
    monkeypatch.setattr(partition_module, "MAX_LEVEL_ROUTING_LEAF_ROWS", 1e-9)
    if request.param != "numpy":
        monkeypatch.setattr(row_blocks, "MAX_BLOCK_ROWS", 1100)
        monkeypatch.setattr(row_blocks.os, "process_cpu_count", lambda: 2)


def create_random_tree(seed, leaf_count, missing_share, has_categories=False):
    """Return a tree, its binned features, and the leaf of each row by a walk from the root."""
    random = np.random.default_rng(seed)
    X = random.integers(0, 256, (ROW_COUNT, 5)).astype(float)
    X[random.random(X.shape) < missing_share] = np.nan
    left = np.full(2 * leaf_count - 1, -1)
    for child in range(1, len(left), 2):
        left[random.choice(np.flatnonzero(left[:child] < 0))] = child
    features, thresholds, missing_left = random.integers(0, [5, 256, 2], (len(left), 3)).T
    set_nodes = np.flatnonzero((left >= 0) & (features == 0) & has_categories).tolist()
    categories = {node: random.choice(300, 100, replace=False) for node in set_nodes}
    arrays = left, left + (left >= 0), features, thresholds * 1.0, missing_left, 0.0 * left
    tree = Tree(*arrays, categories=categories)
    nodes = np.zeros(ROW_COUNT, int)
    for node in sorted(np.flatnonzero(left >= 0), key=left.__getitem__):
        x = X[:, features[node]]
        goes_left = np.isin(x, categories[node]) if node in categories else x <= thresholds[node]
        goes_left[np.isnan(x)] = missing_left[node]
        nodes = np.where(nodes == node, left[node] + ~goes_left, nodes)
    return tree, BinnedFeatures(Features(X), [np.arange(256.0)] * 5), nodes


@pytest.mark.parametrize("leaf_count", [1, 2, 40, 256, 257])
@pytest.mark.parametrize(("missing_share", "has_categories"), [(0, 0), (0.2, 0), (0.2, 1)])
def test_routing_equals_a_walk_from_the_root(backend, leaf_count, missing_share, has_categories):
    tree, features, expected = create_random_tree(
        leaf_count, leaf_count, missing_share, bool(has_categories)
    )
    partition = Partition(tree, features, ROW_COUNT)
    assert np.array_equal(partition.leaf_ids[partition.leaf_of_row], expected)


@pytest.mark.parametrize("seed", range(6))
def test_histograms_equal_sums_over_the_rows_of_each_node(backend, seed):
    random = np.random.default_rng(seed)
    tree, features, _ = create_random_tree(seed, 20, 0.1 * (seed % 2))
    partition = Partition(tree, features, ROW_COUNT)
    nodes = np.sort(random.choice(39, [39, 12, 3][seed % 3], replace=False))
    terms = random.integers(-9, 9, (3, ROW_COUNT)).astype(float)  # their sums are exact
    table = NodeHistograms(partition, nodes).build([*terms], [*features.bins], 257, 257, True)
    for term, entry, column in np.ndindex(table.shape[:3]):
        rows = partition.get_rows(nodes[entry])
        sums = np.bincount(features.bins[column, rows], terms[term, rows], 258)
        assert np.array_equal(table[term, entry, column], [*sums[:256].cumsum(), sums[-1]])


@pytest.mark.parametrize("scale", [1e-200, 1e-3, 1, 1e150])
def test_bins_equal_a_search_among_the_edges(scale):
    random = np.random.default_rng(0)
    x = random.standard_cauchy(20_000) * scale
    edges = np.unique([*x[:200], -np.inf, np.inf, 1e300])
    x[200:812] = np.concatenate(
        [np.nextafter(edges, -np.inf), np.nextafter(edges, np.inf), edges, [np.nan, 0, -0.0]]
    )
    features = BinnedFeatures(Features(x[:, None]), [edges])
    expected = np.where(np.isnan(x), features.missing_bin, edges.searchsorted(x))
    assert np.array_equal(features.bins[0], expected)


def test_rival_scores_keep_their_digits_beside_a_dominant_class():
    scores = np.random.default_rng(0).normal(size=(300, 7)) * np.repeat([0, 1, 60], 100)[:, None]
    rivals = RivalScores(scores)
    for k in range(7):
        expected = logsumexp(np.delete(scores, k, axis=1), axis=1)
        assert rivals.compute(k) == pytest.approx(expected, abs=1e-13)


def create_mixed_data(random, row_count):
    X = np.column_stack(
        [*random.integers(0, [3, 9, 40], (row_count, 3)).T, *random.normal(size=(2, row_count))]
    )
    y = (
        random.normal(size=40)[X[:, :3].astype(int)].sum(axis=1)
        + X[:, 3]
        + random.normal(size=row_count)
    )
    X[random.random(X.shape) < [0.1, 0.1, 0, 0.1, 0]] = np.nan
    return X, y


def train_categorical_model(library, X, y):
    if library == "sklearn":
        options = {"categorical_features": [0, 1, 2], "min_samples_leaf": 40}
        return HistGradientBoostingClassifier(max_iter=1, **options).fit(X, y)
    if library == "xgboost":
        options = {"feature_types": [*"cccqq"], "enable_categorical": True, "max_cat_to_onehot": 4}
        model = import_package("xgboost").XGBClassifier(n_estimators=1, max_depth=5, **options)
        return model.fit(X, y)
    options = {"min_data_per_group": 30, "min_child_samples": 40, "verbose": -1}
    model = import_package("lightgbm").LGBMClassifier(n_estimators=1, **options)
    return model.fit(X, y, categorical_feature=[0, 1, 2])


@pytest.mark.parametrize("library", ["sklearn", "xgboost", "lightgbm"])
@pytest.mark.parametrize("seed", range(2))
def test_the_screens_select_each_node_that_the_rule_rejects(library, seed):
    """The tree is held to slightly other gradients than its own, so some nodes are wrong."""
    random = np.random.default_rng(seed)
    X, y = create_mixed_data(random, 2500)
    y = (y > np.median(y)).astype(int)
    exporter = create_exporter(train_categorical_model(library, X, y))
    model = exporter.create_trained_model(exporter.read_data(X, y, None))
    shapes = ShapeVerifier(model, ModelVerdict())
    growth = replace(shapes.context.growth, max_leaves=np.inf)
    scores = 0.2 * random.normal(size=(len(y), 1))
    criterion = NewtonCriterion(compute_gradients(replace(shapes.context, growth=growth), scores))
    partition = shapes.partition_rows(model.rounds[0][0])
    is_examined = partition.depth < growth.max_depth
    rejected = {*np.flatnonzero(is_examined).tolist()}
    found = set()
    with np.errstate(all="ignore"):
        constrain_nodes(criterion, partition)
        for node in sorted(rejected):
            with suppress(VerificationError):
                verify_node(criterion, partition, node)
                rejected.remove(node)
        suspects = [
            *list_suspect_nodes(shapes.screen, NodeGains(criterion, partition), is_examined)
        ]
        for node, features, _ in suspects:
            try:
                verify_node(criterion, partition, node, features)
            except VerificationError:
                found.add(node)
    assert found == rejected
    assert 3 <= len(rejected) <= len(suspects) <= len(rejected) + 3
    assert len(suspects) < is_examined.sum()


@pytest.mark.parametrize("library", ["sklearn", "lightgbm"])
def test_dropping_tied_positions_changes_no_report(library, monkeypatch):
    X, y = create_mixed_data(np.random.default_rng(3), 1500)
    y = (y > np.median(y)).astype(int)
    if library == "lightgbm":  # its estimated row counts are a known issue in these trees
        options = {"min_child_samples": 100, "learning_rate": 1, "verbose": -1}
        model = import_package("lightgbm").LGBMClassifier(n_estimators=8, **options).fit(X, y)
    else:
        model = HistGradientBoostingClassifier(max_iter=2, max_depth=2).fit(X, y)
        model.set_params(max_depth=3)
    reports = []
    for row_count in 0, np.inf:
        monkeypatch.setattr(split_module, "MIN_COMPACT_ROWS", row_count)
        reports.append(audit(model, X, y))
    assert reports[0].failure or reports[0].known
    assert str(reports[0]) == str(reports[1])


def test_an_audit_gives_one_verdict_with_each_backend(backend):
    X, y = create_mixed_data(np.random.default_rng(0), ROW_COUNT)
    model = HistGradientBoostingRegressor(max_iter=3).fit(X, y)
    assert audit(model, X, y).verified["splits"] == 90
    model._predictors[2][0].nodes["value"] *= 1.001
    assert audit(model, X, y).failure.round == 3


@pytest.mark.slow
def test_only_a_large_audit_loads_the_kernels(monkeypatch):
    imported = []
    monkeypatch.setattr(acceleration, "kernels", None)
    monkeypatch.setattr(acceleration, "import_module", imported.append)
    X, y = create_mixed_data(np.random.default_rng(0), 200)
    model = HistGradientBoostingRegressor(max_iter=2).fit(X, y)
    assert audit(model, X, y).ok
    monkeypatch.setattr(acceleration, "MIN_WORK", 0)
    assert check(HistGradientBoostingRegressor(), examples=0).ok
    assert not imported
    assert audit(model, X, y).ok
    assert imported == ["ensemble_conformance.verification.kernels"]


@pytest.mark.parametrize("sample_size", [150, 3000, 200_000])
@pytest.mark.parametrize("leaf_rows", [1, 20, 2000])  # at 2000, some features are dropped
@pytest.mark.parametrize("is_exclusive", [False, True])
def test_a_sorted_sample_gives_the_bins_and_bundles_of_lightgbm(
    monkeypatch, sample_size, leaf_rows, is_exclusive
):
    require_package("lightgbm")
    bin_edges = import_package("ensemble_conformance.libraries.lightgbm.bin_edges")
    X, _ = create_mixed_data(np.random.default_rng(0), ROW_COUNT)
    X[:, 0] = np.nan_to_num(X[:, 0], nan=2) + 1
    if is_exclusive:  # no row has both, though it would after sorting
        X[ROW_COUNT // 4 :, 3] = X[: -ROW_COUNT // 4, 4] = 0
    params = {"bin_construct_sample_cnt": sample_size, "min_data_in_leaf": leaf_rows}
    params |= {"zero_as_missing": 0, "data_random_seed": 5}
    arguments = X, {name: str(value) for name, value in params.items()}, [2]
    actual = bin_edges.compute_bins(*arguments)
    monkeypatch.setattr(bin_edges, "MIN_SORTED_ROWS", np.inf)
    np.testing.assert_equal(actual, bin_edges.compute_bins(*arguments))
    assert (actual[3].bundle is not None) == (is_exclusive and leaf_rows < 2000)
