"""Audits of CatBoost's options. Each rule passes a genuine model, and fails a wrong one."""

from functools import partial
from importlib import import_module

import numpy as np
import pytest

from ensemble_conformance import audit
from ensemble_conformance.cli.main import main
from optional_dependencies import require_package

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 3))
y = 5 + X[:, 0] * X[:, 1] + np.sin(3 * X[:, 2]) + RNG.normal(size=200) / 2
LABELS = np.digitize(y, [4.5, 5.5])
COUNTS = RNG.poisson(np.exp(y / 3))
DETERMINISTIC = {"random_strength": 0, "bootstrap_type": "No"}


@pytest.fixture(autouse=True)
def catboost():
    require_package("catboost")
    require_package("pandas")
    return import_module("catboost")


def train_model(target=y, features=X, fit=None, **parameters):
    catboost = import_module("catboost")
    common = {"iterations": 5, "depth": 3, "learning_rate": 0.3, "thread_count": 1}
    model = catboost.CatBoost(common | {"silent": True, "allow_writing_files": False} | parameters)
    return model.fit(features, target, **fit or {})


def get_editor():
    return import_module("realistic.catboost_models")


def misstate_parameter(model, section, name, value):
    """Return a copy of `model` that claims to have been trained with `value`."""
    return get_editor().edit_model(
        model, lambda saved: saved["model_info"]["params"][section].update({name: value})
    )


def assert_verifies_leaves(model, target=y, features=X, **more):
    report = audit(model, features, target, **more)
    assert report.ok, report
    assert not report.undecided["leaves"]
    return report


@pytest.mark.parametrize("policy", ["SymmetricTree", "Depthwise", "Lossguide"])
@pytest.mark.parametrize(("score", "other"), [("Cosine", "L2"), ("L2", "Cosine")])
def test_splits_follow_the_score_function(policy, score, other):
    settings = DETERMINISTIC | {"grow_policy": policy, "score_function": score, "l2_leaf_reg": 20}
    model = train_model(**settings)
    assert not assert_verifies_leaves(model).unverified
    wrong = misstate_parameter(model, "tree_learner_options", "score_function", other)
    assert audit(wrong, X, y).failure.step in ("split", "stop")


@pytest.mark.parametrize("policy", ["SymmetricTree", "Depthwise"])
@pytest.mark.parametrize(("loss", "target"), [("RMSE", y), ("MultiClass", LABELS)])
def test_noisy_splits_and_early_stops_fail(policy, loss, target):
    settings = DETERMINISTIC | {"grow_policy": policy, "loss_function": loss}
    noisy = train_model(target, **settings | {"random_strength": 1})
    assert "splits" in audit(noisy, X, target).unverified
    noisy = misstate_parameter(noisy, "tree_learner_options", "random_strength", 0)
    assert audit(noisy, X, target).failure.step == "split"
    short = misstate_parameter(train_model(target, **settings), "tree_learner_options", "depth", 4)
    assert audit(short, X, target).failure.step == "stop"


def test_a_level_that_became_redundant_was_removed():
    # The first split is on the sum's column, and the two later ones imply it.
    a, b = np.repeat([[0, 0, 1, 1], [0, 1, 0, 1]], 10, axis=1)
    features = np.c_[a, b, a | b].astype(float)
    target = np.repeat([0.0, 9, 11, 14], 10)
    model = train_model(target, features, iterations=1, l2_leaf_reg=0, **DETERMINISTIC)
    assert model.get_tree_leaf_counts().tolist() == [4]
    assert assert_verifies_leaves(model, target, features).verified["splits"] == 2


def test_a_pool_with_fewer_borders_does_not_fail(catboost):
    pool = catboost.Pool(X, y)
    pool.quantize(border_count=16)
    report = assert_verifies_leaves(train_model(None, pool, **DETERMINISTIC))
    assert report.unverified.keys() == {"edges"}


@pytest.mark.parametrize(
    ("target", "parameters"),
    [
        (COUNTS, {"loss_function": "Poisson", "leaf_estimation_iterations": 10}),
        (COUNTS, {"loss_function": "Tweedie:variance_power=1.3", "leaf_estimation_iterations": 4}),
        (y, {"loss_function": "Quantile:alpha=0.7712"}),
        (COUNTS, {"loss_function": "Quantile:alpha=0.2", "monotone_constraints": [1, 0, -1]}),
        (y / 10, {"loss_function": "CrossEntropy", "leaf_estimation_iterations": 3}),
        (y, {"monotone_constraints": [1, -1, 0]}),
        (LABELS // 2, {"loss_function": "Logloss", "model_shrink_rate": 0.2}),
    ],
    ids=lambda value: str(value) if isinstance(value, dict) else "",
)
def test_a_changed_leaf_fails(target, parameters):
    model = train_model(target, **parameters)
    assert_verifies_leaves(model, target)
    changed = get_editor().scale_leaf(model, 0, 0, 7, 1.01)
    assert audit(changed, X, target).failure.step == "leaf"


def test_constraints_and_shrinkage_are_not_ignored():
    model = train_model()
    wrong = misstate_parameter(model, "tree_learner_options", "monotone_constraints", {"2": 1})
    assert audit(wrong, X, y).failure.step == "leaf"
    wrong = misstate_parameter(model, "boosting_options", "model_shrink_rate", 0.01)
    assert audit(wrong, X, y).failure.step == "start"


def test_the_baseline_is_the_initial_score():
    model = train_model(fit={"baseline": X[:, 0]})
    assert_verifies_leaves(model, offset=X[:, 0])
    assert audit(model, X, y).failure.step == "leaf"


def test_categories_are_matched_by_name():
    features = X.astype(object)
    features[:, 1] = np.array(["low", "mid", "high"])[LABELS]
    model = train_model(y, features, cat_features=[1], one_hot_max_size=3, **DETERMINISTIC)
    assert "splits" not in assert_verifies_leaves(model, y, features).unverified
    statistics = train_model(y, features, cat_features=[1])
    assert "target statistics" in audit(statistics, features, y).unverified["leaves"]
    features[:, 1] = np.array(["mid", "high", "low"])[LABELS]
    assert audit(model, features, y).failure.step == "leaf"


@pytest.mark.parametrize("iterations", [1, 3])
@pytest.mark.parametrize("policy", ["SymmetricTree", "Depthwise"])
def test_continued_training_at_another_rate(policy, iterations):
    settings = {"grow_policy": policy, "leaf_estimation_iterations": iterations}
    earlier = train_model(learning_rate=0.1, **settings)
    model = train_model(fit={"init_model": earlier}, **settings)
    assert_verifies_leaves(model)
    assert audit(get_editor().scale_leaf(model, 0, 0, 7, 1.01), X, y).failure.round == 1


TWO_GROUPS = np.array([[0.0], [0], [0], [1], [1], [1]])
TARGETS = [0, 1, 8, 20, 21, 28]
ONE_FULL_STEP = {"iterations": 1, "learning_rate": 1, "l2_leaf_reg": 0, **DETERMINISTIC}
TWO_STEPS = {"leaf_estimation_iterations": 2, "boost_from_average": False}
REPEATED = {"loss_function": "MAE", "leaf_estimation_backtracking": "No", **TWO_STEPS}
SHRUNK = {"iterations": 2, "model_shrink_rate": 0.5}


@pytest.mark.parametrize(
    ("settings", "w", "issues", "predictions"),
    [
        ({"loss_function": "MAE"}, [1, 1, 9] * 2, ["unweighted-leaves"], [1, 21]),
        (REPEATED, None, ["repeated-exact-leaves"], [2, 42]),
        (REPEATED, [1, 1, 9] * 2, ["unweighted-leaves", "repeated-exact-leaves"], [2, 42]),
        ({"loss_function": "Huber:delta=30", **TWO_STEPS}, None, ["stalled-huber"], [0, 0]),
        (SHRUNK, None, ["decayed-bias"], [-3.5, 16.5]),
    ],
)
def test_a_known_issue_explains_only_the_values_that_it_predicts(settings, w, issues, predictions):
    fit = {"sample_weight": w, "eval_set": (TWO_GROUPS, TARGETS)}
    model = train_model(TARGETS, TWO_GROUPS, fit, **ONE_FULL_STEP | settings)
    assert model.predict([[0], [1]]) == pytest.approx(predictions, abs=1e-4)
    report = audit(model, TWO_GROUPS, TARGETS, w)
    assert report.ok, report
    assert [known.name for known in report.known] == issues

    def move_leaf(saved):
        saved["oblivious_trees"][0]["leaf_values"][1] += 0.1

    assert audit(get_editor().edit_model(model, move_leaf), TWO_GROUPS, TARGETS, w).exit_code == 1


def test_steps_that_backtracking_would_reject_fail():
    settings = {"loss_function": "Huber:delta=1", "leaf_estimation_iterations": 3}
    model = train_model(**settings, leaf_estimation_backtracking="No")
    assert_verifies_leaves(model)
    name = "leaf_estimation_backtracking"
    wrong = misstate_parameter(model, "tree_learner_options", name, "AnyImprovement")
    assert audit(wrong, X, y).failure.step == "leaf"


def test_weights_that_skip_a_class_without_rows_are_a_known_issue():
    labels = (y > 5) * 2
    settings = {"loss_function": "MultiClass", "classes_count": 3, "class_weights": [1, 5, 2]}
    model = train_model(labels, **settings)
    (known,) = assert_verifies_leaves(model, labels).known
    assert (known.name, known.first.got, known.first.expected) == ("shifted-class-weights", 5, 2)
    restate = partial(misstate_parameter, model, "data_processing_options", "class_weights")
    assert not assert_verifies_leaves(restate([1, 2, 5]), labels).known
    assert audit(restate([1, 4, 2]), X, labels).exit_code == 1


@pytest.mark.parametrize(("weight", "effects"), [(1, []), (0.75, [(7, 5)]), (1 / 16, [(1, 5)])])
def test_truncated_class_sums_are_a_known_issue(weight, effects):
    features = np.arange(12.0)[:, None]
    labels = np.array([0] * 10 + [1] * 2)
    w = np.full(12, weight)
    settings = {"loss_function": "Logloss", "auto_class_weights": "Balanced"}
    model = train_model(labels, features, {"sample_weight": w}, **settings)
    report = assert_verifies_leaves(model, labels, features, sample_weight=w)
    assert [(known.first.got, known.first.expected) for known in report.known] == effects


def test_depthwise_splits_after_small_siblings_are_not_verified():
    features = np.arange(10.0)[:, None]
    target = [0, 0, 100, 100, 300, 310, 310, 400, 400, 410]
    settings = DETERMINISTIC | {"iterations": 1, "learning_rate": 1, "l2_leaf_reg": 0}
    model = train_model(target, features, grow_policy="Depthwise", min_data_in_leaf=3, **settings)
    assert model.predict(features[7:]) == pytest.approx([1210 / 3] * 3)
    assert "another parent" in audit(model, features, target).unverified["splits"]


@pytest.mark.parametrize(("settings", "exit_code"), [({}, 3), ({"model_shrink_rate": 0}, 0)])
def test_continued_training_under_constraints_needs_the_shrinkage(settings, exit_code):
    settings = settings | {"monotone_constraints": [1, 0, 0], "boost_from_average": False}
    model = train_model(fit={"init_model": train_model(**settings)}, **settings)
    assert audit(model, X, y).exit_code == exit_code


def test_a_table_with_categories_and_a_baseline(tmp_path):
    frame = import_module("pandas").DataFrame({"x": X[:, 0], "code": LABELS})
    frame["name"] = np.where(X[:, 2] > 0, "a b", "NA")
    settings = {"cat_features": ["code", "name"], "one_hot_max_size": 3}
    model = train_model(y, frame, {"baseline": X[:, 1]}, **settings, **DETERMINISTIC)
    model.save_model(str(tmp_path / "model.cbm"))
    frame.assign(y=y, start=X[:, 1]).to_csv(tmp_path / "table.csv", index=False)
    paths = str(tmp_path / "model.cbm"), str(tmp_path / "table.csv")
    assert main(["audit", *paths, "--target", "y", "--offset", "start"]) == 0


@pytest.mark.slow
@pytest.mark.parametrize("seed", [535, 656], ids=["lower median", "nearly equal losses"])
def test_backtracking_on_a_loss_of_signs_passes(seed):
    assert import_module("realistic.search").audit_seed("catboost_models", seed)["rounds"]
