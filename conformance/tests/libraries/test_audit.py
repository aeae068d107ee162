"""Correct models pass an audit, and tampered ones do not."""

import json
import re
import tracemalloc
from importlib import import_module

import numpy as np
import pytest
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

from ensemble_conformance import audit
from ensemble_conformance.core.errors import UsageError
from optional_dependencies import require_package
from trained_models import (
    LIBRARIES,
    assert_fails,
    assert_passes,
    create_estimator,
    edit_lightgbm,
    edit_xgboost,
    generate_data,
    generate_weights,
    scale_leaf,
)

slow = pytest.mark.slow
pytestmark = pytest.mark.filterwarnings(
    "ignore:divide by zero encountered in log", "ignore:.*deprecated"
)


@pytest.mark.parametrize("library", ["ada", *LIBRARIES])
@pytest.mark.parametrize("name", ["diabetes", "breast_cancer", "iris", "wine", "digits"])
@slow
@pytest.mark.sampled
def test_defaults_pass_on_the_bundled_data(library, name):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    rounds = 10 if name == "digits" else 250 if library == "catboost" else None
    if (library, name) == ("ada", "diabetes"):
        y = y > 140
    model = create_estimator(library, library == "ada" or name != "diabetes", rounds).fit(X, y)
    assert_passes(audit(model, X, y), "rounds", *["splits"] * (library != "catboost"))


@pytest.mark.parametrize("library", ["ada", *LIBRARIES])
@pytest.mark.parametrize("classes", [0, 2])
@slow
@pytest.mark.sampled
def test_200_000_rows_pass_in_little_memory_and_a_mutant_fails(library, classes):
    if library == "ada":
        classes = classes or 3
    X, y = generate_data(classes, 200_000)
    model = create_estimator(library, classes, 4 if library in ("ada", "exact") else 15).fit(X, y)
    tracemalloc.start()
    report = audit(model, X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_passes(report)
    assert not report.undecided
    assert peak < 5 * X.nbytes
    if library != "ada":
        assert_fails(audit(scale_leaf(library, model, 3), X, y), "leaf", 4)


LEAF_WISE = {"grow_policy": "lossguide", "max_leaves": 7}
SETTINGS = [
    ("ada", 2, {"learning_rate": 0.5}),
    ("ada", 3, {"estimator": DecisionTreeClassifier(max_depth=3, min_samples_leaf=9)}),
    ("ada", 2, {"estimator": DecisionTreeClassifier(max_leaf_nodes=4, criterion="entropy")}),
    ("ada", 2, {"estimator": DecisionTreeClassifier(max_depth=2, class_weight={0: 1, 1: 2})}),
    ("exact", 0, {"loss": "huber", "min_samples_leaf": 0.05}),
    ("exact", 0, {"loss": "absolute_error", "max_leaf_nodes": 5}),
    ("exact", 0, {"n_iter_no_change": 1, "min_samples_split": 90, "max_features": 2}),
    ("exact", 2, {"loss": "exponential", "min_weight_fraction_leaf": 0.1, "init": "zero"}),
    ("exact", 3, {"min_impurity_decrease": 0.002}),
    ("hist", 0, {"loss": "absolute_error", "max_bins": 16}),
    ("hist", 2, {"l2_regularization": 5, "max_leaf_nodes": 6, "class_weight": "balanced"}),
    ("hist", 3, {"early_stopping": True, "max_depth": 3}),
    ("xgboost", 0, {"reg_alpha": 1, "reg_lambda": 5, "gamma": 1, "min_child_weight": 9}),
    ("xgboost", 0, {"objective": "reg:absoluteerror", "max_bin": 16}),
    ("xgboost", 2, {"scale_pos_weight": 3, **LEAF_WISE}),
    ("xgboost", 3, {"tree_method": "exact", "gamma": 0.5, "max_depth": 3}),
    ("xgboost", 0, {"colsample_bytree": 0.5}),
    ("lightgbm", 0, {"reg_alpha": 1, "reg_lambda": 5, "min_split_gain": 1}),
    ("lightgbm", 0, {"objective": "huber", "num_leaves": 6, "max_bin": 16}),
    ("lightgbm", 2, {"is_unbalance": True, "max_depth": 3}),
    ("lightgbm", 3, {"class_weight": "balanced"}),
    ("catboost", 0, {"loss_function": "Huber:delta=1", "grow_policy": "Lossguide"}),
    ("catboost", 2, {"leaf_estimation_iterations": 10, "auto_class_weights": "Balanced"}),
    ("catboost", 3, {"nan_mode": "Max", "l2_leaf_reg": 1}),
]


@pytest.mark.parametrize(("library", "classes", "settings"), SETTINGS, ids=str)
@pytest.mark.parametrize(
    "w", [pytest.param(None, marks=slow), generate_weights()], ids=["unweighted", "weighted"]
)
def test_usual_settings_pass(library, classes, settings, w):
    X, y = generate_data(classes, missing=0 if library in ("ada", "exact") else 0.1)
    model = create_estimator(library, classes, **settings).fit(X, y, sample_weight=w)
    assert_passes(audit(model, X, y, w), *["splits"] * (library != "catboost"))


@pytest.mark.parametrize("library", ["ada", *LIBRARIES])
def test_frames_are_matched_by_name_and_labels_may_be_text(library):
    require_package("pandas")
    from pandas import DataFrame, Series

    X, y = generate_data(3)
    frame = DataFrame(X, columns=["a", "b b", "c", "d", "e"])
    labels = Series(y if library == "xgboost" else np.array(["z", "m", "a"])[y])
    model = create_estimator(library, True, 3).fit(frame, labels)
    assert_passes(audit(model, frame[frame.columns[::-1]].assign(note="text"), labels))


@pytest.mark.parametrize("library", ["hist", "xgboost", "lightgbm"])
def test_the_leaves_under_categorical_splits_are_verified(library):
    require_package("pandas")
    from pandas import Categorical, DataFrame

    X, y = generate_data(missing=0.05)
    frame = DataFrame(X[:, :4], columns=[*"abcd"])
    frame["e"] = Categorical([None if np.isnan(x) else "uvwxyz"[int(x)] for x in X[:, 4]])
    settings = {"xgboost": {"enable_categorical": True}, "lightgbm": {"min_data_per_group": 9}}
    model = create_estimator(library, **settings.get(library, {})).fit(frame, y)
    report = audit(model, frame, y)
    assert_passes(report, "splits")
    assert not audit(model, frame.assign(e=frame["e"].values[::-1]), y).ok


@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "catboost"])
def test_early_stopping_passes(library):
    X, y = generate_data()
    validation_set = generate_data(row_count=100)
    settings = {"early_stopping_rounds": 2, "learning_rate": 0.8}
    model = create_estimator(library, rounds=200, **settings).fit(X, y, eval_set=[validation_set])
    report = audit(model, X, y)
    assert_passes(report)
    assert report.rounds < 200


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("classes", [0, 2])
def test_a_scaled_leaf_fails(library, classes):
    X, y = generate_data(classes)
    model = create_estimator(library, classes).fit(X, y)
    assert_fails(audit(scale_leaf(library, model, 5), X, y), "leaf", 6)


@pytest.mark.parametrize("library", ["exact", "hist", "xgboost"])
@pytest.mark.parametrize("factor", [np.nan, np.inf])
def test_a_leaf_that_is_not_finite_fails(library, factor):
    X, y = generate_data()
    assert_fails(
        audit(scale_leaf(library, create_estimator(library).fit(X, y), 5, factor), X, y), "leaf", 6
    )


def move_past_next_value(x, threshold):
    return float(np.unique(x[x > threshold])[:2].mean())


@pytest.mark.parametrize("library", ["ada", *LIBRARIES])
@pytest.mark.parametrize("n", [500, pytest.param(200_000, marks=slow)])
def test_a_threshold_moved_past_one_value_fails(library, n, tmp_path):
    X, y = generate_data(2 * (library == "ada"), n)
    X = X[:, :4]
    model = create_estimator(library, library == "ada", 2).fit(X, y)
    if library in ("ada", "exact"):
        tree = np.ravel(model.estimators_)[1].tree_
        tree.threshold[0] = move_past_next_value(X[:, tree.feature[0]], tree.threshold[0])
    elif library == "hist":
        root = model._predictors[1][0].nodes[0]
        training_rows = X if n == 500 else X[get_hist_training_rows(model, n)]
        root["num_threshold"] = move_past_next_value(
            training_rows[:, root["feature_idx"]], root["num_threshold"]
        )
    elif library == "xgboost":

        def change(saved):
            thresholds = saved["trees"][1]["split_conditions"]
            j = saved["trees"][1]["split_indices"][0]
            thresholds[0] = move_past_next_value(X[:, j], thresholds[0])

        edit_xgboost(model, change)
    elif library == "lightgbm":
        j = model.booster_.dump_model()["tree_info"][1]["tree_structure"]["split_feature"]
        edit_lightgbm(
            model, 1, "threshold", lambda threshold: move_past_next_value(X[:, j], threshold)
        )
    else:
        model.save_model(path := tmp_path / "model.json", "json")
        saved = json.loads(path.read_text())
        borders = saved["features_info"]["float_features"][0]["borders"]
        borders[0] = move_past_next_value(X[:, 0], borders[0])
        path.write_text(json.dumps(saved))
        model.load_model(path, "json")
    report = audit(model, X, y)
    assert report.exit_code == 1, report
    assert report.failure.round == 2 or library == "catboost"


def get_hist_training_rows(model, n):
    return train_test_split(np.arange(n), test_size=0.1, random_state=model._random_seed)[0]


@pytest.mark.parametrize("library", ["ada", *LIBRARIES])
@pytest.mark.parametrize("m", [2, 5], ids=["middle", "last"])
def test_a_dropped_tree_fails(library, m, tmp_path):
    X, y = generate_data(2)
    model = create_estimator(library, True).fit(X, y)
    if library == "ada":
        del model.estimators_[m]
        model.estimator_weights_ = np.delete(model.estimator_weights_, m)
    elif library == "exact":
        model.estimators_ = np.delete(model.estimators_, m, axis=0)
    elif library == "hist":
        del model._predictors[m]
    elif library == "xgboost":

        def change(saved):
            del saved["trees"][m], saved["tree_info"][m], saved["iteration_indptr"][-1]
            saved["gbtree_model_param"]["num_trees"] = "5"
            for number, tree in enumerate(saved["trees"]):
                tree["id"] = number

        edit_xgboost(model, change)
    elif library == "lightgbm":
        text = re.sub("tree_sizes=.*\n", "", model.booster_.model_to_string())
        text = re.sub(rf"Tree={m}\n.*?\n\n\n", "", text, flags=re.DOTALL)
        model.booster_.model_from_string(text)
    else:
        model.save_model(path := tmp_path / "model.json", "json")
        saved = json.loads(path.read_text())
        del saved["oblivious_trees"][m]
        path.write_text(json.dumps(saved))
        model.load_model(path, "json")
    report = audit(model, X, y)
    assert report.exit_code == 1, report
    assert report.failure.round == m + 1
    assert (report.failure.step == "rounds") == (m == 5)


@pytest.mark.parametrize("library", ["ada", *LIBRARIES])
def test_the_wrong_data_fail(library):
    X, y = generate_data(2)
    model = create_estimator(library, True).fit(X, y)
    flipped = np.concatenate([1 - y[:1], y[1:]])
    for wrong in (
        (X[1:], y[1:]),
        (X, flipped),
        (X, y[::-1]),
        (np.roll(X, 1, 1), y),
        (X, y, generate_weights()),
    ):
        report = audit(model, *wrong)
        assert report.exit_code == 1, report
        assert "trained on" in report.hint


@pytest.mark.parametrize(("library", "loss"), [("catboost", "MAE")])
def test_unweighted_medians_are_a_known_issue(library, loss):
    X, y = generate_data()
    w = generate_weights() + 1
    assert_passes(audit(create_estimator(library, objective=loss).fit(X, y), X, y))
    report = audit(create_estimator(library, objective=loss).fit(X, y, sample_weight=w), X, y, w)
    assert (report.exit_code, "KNOWN unweighted-leaves" in str(report)) == (0, True)


def test_catboosts_unweighted_leaves_on_four_rows():
    X = [[0], [0], [1], [1]]
    y = [0, 10, 100, 110]
    w = [1, 9, 1, 9]
    model = create_estimator("catboost", rounds=1, objective="MAE", learning_rate=1).fit(
        X, y, sample_weight=w
    )
    (known,) = audit(model, X, y, w).known
    assert known.first.expected - known.first.got == pytest.approx(10, abs=1e-4)


@pytest.mark.parametrize("library", ["ada", "exact", "xgboost"])
def test_a_feature_that_was_never_tried_fails(library):
    X, y = generate_data(2)
    zeroed = np.column_stack([X[:, :2], 0 * y, X[:, 3:]])
    settings = {"tree_method": "exact"} if library == "xgboost" else {}
    report = audit(create_estimator(library, True, **settings).fit(zeroed, y), X, y)
    assert_fails(report, "split", 1)
    assert "feature 2" in report.failure.message
    assert report.failure.gain_lost > 0


@pytest.mark.parametrize(
    ("library", "fitted", "declared", "step"),
    [
        ("hist", {"min_samples_leaf": 60}, {"min_samples_leaf": 20}, ("split", "stop")),
        ("hist", {"min_samples_leaf": 5}, {"min_samples_leaf": 20}, "split"),
        ("hist", {"max_depth": 2}, {"max_depth": 3}, "stop"),
        ("hist", {"max_depth": 3}, {"max_depth": 2}, "split"),
        ("hist", {"max_leaf_nodes": 5}, {"max_leaf_nodes": 6}, "stop"),
        ("hist", {"max_leaf_nodes": 6}, {"max_leaf_nodes": 5}, "split"),
        ("hist", {"max_depth": 3}, {"max_depth": None, "max_leaf_nodes": 8}, "stop"),
        ("hist", {}, {"l2_regularization": 0.01}, "leaf"),
        ("exact", {}, {"learning_rate": 0.1 + 1e-10}, "leaf"),
        ("ada", {}, {"learning_rate": 1 + 1e-9}, "vote"),
    ],
    ids=str,
)
def test_a_model_is_verified_against_its_settings(library, fitted, declared, step):
    X, y = generate_data(2)
    model = create_estimator(library, True, **fitted).fit(X, y).set_params(**declared)
    assert audit(model, X, y).failure.step in step


def test_a_wrong_initial_score_fails():
    X, y = generate_data()
    model = create_estimator("exact").fit(X, y)
    model.init_.constant_ *= 1 + 1e-9
    assert_fails(audit(model, X, y), "start", 0)


def test_a_leaf_of_adaboost_that_votes_for_the_minority_fails():
    X, y = generate_data(2)
    model = create_estimator("ada", True).fit(X, y)
    value = model.estimators_[3].tree_.value
    value[1] = value[1, :, ::-1]
    assert_fails(audit(model, X, y), "leaf", 4)


def test_a_perfect_learner_must_decide():
    X = np.arange(6.0)[:, None]
    y = [1, 0, 0, 0, 1, 0]
    model = create_estimator("ada", True, estimator=DecisionTreeClassifier(max_depth=2))
    assert_fails(audit(model.fit(X, y), X, y), "vote", 2)
    assert_passes(audit(model.fit(X, sorted(y)), X, sorted(y)), "rounds")


def test_a_split_that_lightgbm_is_known_to_miss_is_reported_with_its_cost():
    X, y = generate_data()
    for w, settings, name in [
        (generate_weights() + 0.1, {}, "estimated-row-counts"),
        (None, {"min_split_gain": 2, "min_child_samples": 5}, "barren-column"),
    ]:
        report = audit(create_estimator("lightgbm", **settings).fit(X, y, sample_weight=w), X, y, w)
        assert_passes(report)
        assert next(known for known in report.known if known.name == name).gain_lost > 0
        assert "gain lost" in str(report)


@pytest.mark.parametrize(
    ("library", "classes", "settings", "reason"),
    [
        ("xgboost", 0, {"subsample": 0.5, "sampling_method": "gradient_based"}, "subsampling"),
        ("ada", 0, {}, "subsampling"),
        ("ada", 2, {"estimator": LogisticRegression()}, "not decision trees"),
        ("xgboost", 0, {"booster": "dart", "rate_drop": 0.5}, "gbtree"),
        ("xgboost", 0, {"num_parallel_tree": 2}, "forest"),
        ("lightgbm", 0, {"boosting_type": "dart"}, "dart"),
        ("lightgbm", 0, {"objective": "fair"}, "fair"),
        ("catboost", 0, {"loss_function": "LogCosh"}, "LogCosh"),
    ],
    ids=str,
)
def test_what_cannot_be_verified_is_not_ok_and_says_why(library, classes, settings, reason):
    X, y = generate_data(classes)
    report = audit(create_estimator(library, classes, **settings).fit(X, y), X, y)
    assert report.exit_code == 3
    assert reason in report.unverified["leaves"]
    assert reason in str(report)


def test_a_loaded_booster_does_not_fail_for_the_settings_that_it_lost():
    X, y = generate_data()
    saved = create_estimator("xgboost", learning_rate=0.1).fit(X, y).get_booster().save_raw()
    booster = import_module("xgboost").Booster(model_file=saved)
    report = audit(booster, X, y)
    assert report.exit_code == 3
    assert "set_param" in str(report)
    booster.set_param("learning_rate", 0.1)
    assert_passes(audit(booster, X, y), "splits")


def test_bad_input_is_named():
    X, y = generate_data(2)
    model = create_estimator("exact", True, 1).fit(X, y)
    for arguments, message in [
        ((LogisticRegression(), X, y), "cannot audit a LogisticRegression"),
        ((create_estimator("exact"), X, y), "not fitted"),
        ((model, X[:, 1:], y), "has 5 features"),
        ((model, X[:, 0], y), "rows and columns"),
        ((model, X, y[1:]), "shape of y"),
        ((model, X, y + 1), "the label 2"),
        ((model, np.full(X.shape, "a"), y), "must hold numbers"),
        ((model, X, y, -generate_weights()), "negative"),
        ((model, X, y, generate_weights() * np.nan), "finite"),
    ]:
        with pytest.raises(UsageError, match=message):
            audit(*arguments)


def test_progress_is_called_for_each_round():
    X, y = generate_data()
    calls = []
    audit(
        create_estimator("exact", rounds=2).fit(X, y),
        X,
        y,
        progress=lambda *call: calls.append(call),
    )
    assert calls == [(1, 2), (2, 2)]
