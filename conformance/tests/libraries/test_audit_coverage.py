"""A passing audit covers the model's predictions, its parameters and all of its bin edges."""

import json
import re
from importlib import import_module

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from ensemble_conformance import audit
from ensemble_conformance.cli.main import main
from trained_models import (
    LIBRARIES,
    assert_fails,
    assert_passes,
    create_estimator,
    edit_lightgbm,
    edit_xgboost,
    generate_data,
    generate_weights,
)

HISTOGRAM_LIBRARIES = ["hist", "xgboost", "lightgbm"]


@pytest.fixture
def audit_file(tmp_path):
    """Return a function that audits the text of a model file, and returns the JSON report."""

    def run_audit(text, X, y, *options):
        model_path = tmp_path / "model"
        table_path = tmp_path / "train.csv"
        report_path = tmp_path / "report.json"
        model_path.write_text(text)
        header = ",".join([*(f"Column_{j}" for j in range(X.shape[1])), "y"])
        np.savetxt(table_path, np.c_[X, y], "%.17g", ",", header=header, comments="")
        arguments = [model_path, table_path, "--target", "y", "--json", report_path, *options]
        exit_code = main(["audit", *map(str, arguments)])
        report = json.loads(report_path.read_text()) if exit_code != 2 else {}
        return {**report, "exit_code": exit_code}

    return run_audit


def replace_once(text, pattern, replacement):
    edited, count = re.subn(pattern, replacement, text, count=1)
    assert count == 1
    return edited


def save_xgboost(model):
    return model.get_booster().save_raw("json").decode()


@pytest.mark.parametrize("library", ["ada", *LIBRARIES])
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_predictions_are_verified_and_nothing_is_unverified(library, classes):
    classes = classes or 4 * (library == "ada")
    X, y = generate_data(classes)
    report = audit(create_estimator(library, classes, 3).fit(X, y), X, y)
    assert_passes(report, "predictions", "rounds")
    assert set(report.unverified) == ({"splits", "stops"} if library == "catboost" else set())


@pytest.mark.parametrize(
    ("classes", "pattern", "replacement"),
    [
        (2, "sigmoid:1", "sigmoid:2"),
        (2, "sigmoid:1", "sigmoid:1.0001"),
        (2, "objective=.*\n", ""),
        (0, "objective=regression", "objective=poisson"),
        (0, "objective=regression", "objective=regression sqrt"),
        (0, "feature_names=", "average_output\nfeature_names="),
        (3, "objective=multiclass.*", "objective=multiclassova num_class:3 sigmoid:1"),
    ],
)
def test_an_edited_lightgbm_header_fails(classes, pattern, replacement, audit_file):
    X, y = generate_data(classes)
    text = create_estimator("lightgbm", classes, 3).fit(X, y).booster_.model_to_string()
    assert audit_file(text, X, y)["exit_code"] == 0
    text = replace_once(text, pattern, replacement)
    assert audit_file(text, X, y)["failure"]["step"] == "prediction"
    assert_fails(audit(import_module("lightgbm").Booster(model_str=text), X, y), "prediction", 3)


@pytest.mark.parametrize(
    "settings", [{"sigmoid": 2}, {"boosting_type": "rf", "subsample": 0.5, "subsample_freq": 1}]
)
def test_lightgbm_trained_with_another_link_does_not_fail(settings):
    X, y = generate_data(2)
    assert audit(create_estimator("lightgbm", True, **settings).fit(X, y), X, y).exit_code == 3


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        ("num_class:3", "num_class:300"),
        ("num_class=3", "num_class=1"),
        ("max_feature_idx=4", "max_feature_idx=0"),
        (r"tree_sizes=\d+", "tree_sizes=99999999"),
        (r"num_leaves=\d+", "num_leaves=9999"),
        ("num_cat=0", "num_cat=9"),
        ("is_linear=0", "is_linear=1"),
        (r"left_child=\S+", "left_child=0"),
        (r"split_feature=\d", "split_feature=9"),
        ("decision_type=2", "decision_type=6"),
    ],
)
def test_a_damaged_lightgbm_file_is_rejected_without_a_crash(pattern, replacement, audit_file):
    X, y = generate_data(3)
    text = create_estimator("lightgbm", True, 2).fit(X, y).booster_.model_to_string()
    assert audit_file(replace_once(text, pattern, replacement), X, y)["exit_code"] in (1, 2)


@pytest.mark.parametrize(
    ("tree_info", "exit_code"), [("1,0,2,0,1,2", 1), ("0,1,2,0,1,1", 1), ("0,1,2,0,1,99999", 2)]
)
def test_an_edited_xgboost_tree_info_is_rejected(tree_info, exit_code, audit_file):
    X, y = generate_data(3)
    text = save_xgboost(create_estimator("xgboost", True, 2).fit(X, y))
    assert audit_file(text, X, y, "--defaults")["exit_code"] == 0
    text = replace_once(text, r'"tree_info":\[.*?\]', f'"tree_info":[{tree_info}]')
    assert audit_file(text, X, y, "--defaults")["exit_code"] == exit_code


def test_a_best_iteration_without_early_stopping_fails():
    X, y = generate_data()
    model = create_estimator("xgboost").fit(X, y)
    model.get_booster().set_attr(best_iteration="2")
    assert_fails(audit(model, X, y), "prediction", 6)


def test_a_vote_weight_without_a_learner_fails():
    X = np.arange(6.0)[:, None]
    y = [0, 0, 0, 1, 1, 1]
    model = create_estimator("ada", True).fit(X, y)
    model.estimator_weights_[-1] = 1
    assert_fails(audit(model, X, y), "prediction", 1)


@pytest.mark.parametrize("method", ["predict", "predict_proba", "decision_function"])
def test_an_overridden_predict_method_fails(method):
    X, y = generate_data(3)
    model = create_estimator("exact", True, 2, learning_rate=1).fit(X, y)
    original = getattr(model, method)
    setattr(model, method, lambda rows: np.roll(original(rows), 1, axis=0))
    assert_fails(audit(model, X, y), "prediction", 2)


def test_the_predicted_rows_reach_every_leaf():
    X, y = generate_data(row_count=5000)
    model = create_estimator("exact", rounds=2, max_depth=8).fit(X, y)
    original = model.predict
    calls = []
    model.predict = lambda rows: calls.append(rows) or original(rows)
    assert_passes(audit(model, X, y))
    (rows,) = calls
    assert len(rows) < len(X) / 2
    for (tree,) in model.estimators_:
        assert len(set(tree.apply(rows))) == tree.get_n_leaves()


@pytest.mark.parametrize(
    ("library", "settings", "has_nan"),
    [
        ("hist", {}, False),
        ("hist", {}, True),
        ("xgboost", {"reg_lambda": 0}, False),
        ("xgboost", {"reg_lambda": 0}, True),
        ("xgboost", {"reg_lambda": 0, "tree_method": "exact"}, False),
    ],
    ids=str,
)
def test_a_flipped_missing_direction_fails(library, settings, has_nan):
    X = np.repeat([0.0, 1, 2, np.nan if has_nan else 3], 30)[:, None]
    y = np.repeat([0.0, 1, 10, 10], 30)
    model = create_estimator(library, rounds=1, **settings).fit(X, y)
    assert_passes(audit(model, X, y))

    def flip_direction(saved):
        saved["trees"][0]["default_left"][1] ^= 1

    # Node 1 separates 0 from 1, and has no NaN.
    if library == "hist":
        model._predictors[0][0].nodes["missing_go_to_left"][1] ^= 1
    else:
        edit_xgboost(model, flip_direction).set_params(**settings)
    assert_fails(audit(model, X, y), "missing", 1)


def test_lightgbm_must_read_a_nan_without_training_values_as_zero():
    X, y = generate_data()
    model = create_estimator("lightgbm").fit(X, y)
    threshold = model.booster_.dump_model()["tree_info"][2]["tree_structure"]["threshold"]
    edit_lightgbm(model, 2, "decision_type", lambda _: 8 if threshold >= 0 else 10)
    assert_fails(audit(model, X, y), "missing", 3)


def edit_catboost(model, path, change):
    model.save_model(path, "json")
    saved = json.loads(path.read_text())
    change(saved)
    path.write_text(json.dumps(saved))
    return model.load_model(path, "json")


def test_catboost_must_send_a_nan_without_training_values_left(tmp_path):
    def send_nan_right(saved):
        for feature in saved["features_info"]["float_features"]:
            feature.update(has_nans=True, nan_value_treatment="AsTrue")

    X, y = generate_data()
    model = edit_catboost(
        create_estimator("catboost").fit(X, y), tmp_path / "m.json", send_nan_right
    )
    assert_fails(audit(model, X, y), "missing", 1)


@pytest.mark.parametrize(
    ("library", "fitted", "declared", "step"),
    [
        ("ada", {}, {"n_estimators": 5}, "rounds"),
        ("ada", {"estimator": DecisionTreeClassifier(max_depth=2)}, {"estimator": None}, "split"),
        ("exact", {}, {"n_estimators": 5}, "rounds"),
        ("exact", {}, {"max_depth": 2}, "split"),
        ("exact", {}, {"max_depth": 4}, "stop"),
        ("exact", {}, {"max_leaf_nodes": 3}, "split"),
        ("exact", {}, {"min_samples_leaf": 100}, "split"),
        ("exact", {}, {"min_samples_split": 400}, "split"),
        ("exact", {"subsample": 0.5}, {"max_depth": 2}, "split"),
        ("exact", {"warm_start": True}, {"max_depth": 2}, "split"),
        ("hist", {}, {"max_iter": 5}, "rounds"),
        ("hist", {}, {"max_bins": 2}, "split"),
        ("hist", {"categorical_features": [4]}, {"min_samples_leaf": 50}, "split"),
        ("hist", {"warm_start": True}, {"max_depth": 2}, "split"),
        ("xgboost", {}, {"max_depth": 2}, "split"),
        ("xgboost", {}, {"max_bin": 4}, "split"),
        ("xgboost", {"tree_method": "approx"}, {"max_leaves": 4}, "split"),
        ("xgboost", {"max_delta_step": 1}, {"min_child_weight": 20}, "split"),
        ("lightgbm", {}, {"n_estimators": 5}, "rounds"),
    ],
    ids=str,
)
def test_a_model_that_violates_its_parameters_fails(library, fitted, declared, step):
    X, y = generate_data(2)
    model = create_estimator(library, True, **fitted).fit(X, y)
    assert audit(model, X, y).failure is None
    assert audit(model.set_params(**declared), X, y).failure.step == step


@pytest.mark.parametrize("declared", [{"max_depth": 2}, {"learning_rate": 0.2}, {"num_leaves": 4}])
def test_lightgbm_s_changed_parameters_may_be_a_schedule(declared):
    X, y = generate_data(2)
    model = create_estimator("lightgbm", True).fit(X, y)
    assert audit(model.set_params(**declared), X, y).exit_code == 3


def test_a_deeper_tree_from_another_model_fails():
    X, y = generate_data()
    model = create_estimator("exact", rounds=2, max_depth=2, warm_start=True).fit(X, y)
    model.set_params(n_estimators=3, max_depth=4).fit(X, y)
    assert_fails(audit(model.set_params(max_depth=2, warm_start=False), X, y), "split", 3)


@pytest.mark.parametrize(
    ("section", "name", "value", "step"),
    [
        ("tree_learner_options", "depth", 2, "split"),
        ("tree_learner_options", "max_leaves", 3, "split"),
        ("tree_learner_options", "min_data_in_leaf", 400, "split"),
        ("boosting_options", "iterations", 5, "rounds"),
    ],
)
def test_catboost_is_verified_against_its_parameters(section, name, value, step, tmp_path):
    X, y = generate_data(2)
    model = edit_catboost(
        create_estimator("catboost", True, grow_policy="Lossguide").fit(X, y),
        tmp_path / "model.json",
        lambda saved: saved["model_info"]["params"][section].update({name: value}),
    )
    assert audit(model, X, y).failure.step == step


def test_an_xgboost_file_with_more_rounds_than_declared_fails(audit_file):
    X, y = generate_data()
    text = save_xgboost(create_estimator("xgboost").fit(X, y))
    assert audit_file(text, X, y, "--set", "n_estimators=5")["failure"]["step"] == "rounds"


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("depth", [2, 3, 4])
def test_continued_training_passes(library, depth):
    X, y = generate_data()
    model = create_estimator(library, rounds=3, max_depth=3, learning_rate=0.25).fit(X, y)
    if library in ("exact", "hist"):
        rounds = {"max_iter" if library == "hist" else "n_estimators": 5}
        model.set_params(warm_start=True, max_depth=depth, **rounds).fit(X, y)
    else:
        keyword = "xgb_model" if library == "xgboost" else "init_model"
        second = create_estimator(library, rounds=2, max_depth=depth, learning_rate=0.25)
        model = second.fit(X, y, **{keyword: model})
    report = audit(model, X, y)
    assert_passes(report, "predictions")
    assert report.rounds == 5
    assert ("rounds" in report.unverified) == (library not in ("exact", "hist"))
    assert ("splits" in report.unverified) == (depth > 3 or library == "catboost")


@pytest.mark.parametrize("library", [*HISTOGRAM_LIBRARIES, "catboost"])
@pytest.mark.parametrize("w", [None, generate_weights()], ids=["unweighted", "weighted"])
def test_training_with_the_best_feature_zeroed_does_not_pass_silently(library, w):
    X, y = generate_data(missing=0.05)
    y = y + 5 * np.nan_to_num(X[:, 3])
    zeroed = np.where(np.arange(5) == 3, 0, X)
    report = audit(create_estimator(library).fit(zeroed, y, sample_weight=w), X, y, w)
    if library == "catboost":
        assert "splits" in report.unverified
    else:
        assert_fails(report, "split", 1)
        assert "feature 3" in report.failure.message


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_a_file_trained_with_the_best_feature_zeroed_fails(library, audit_file):
    X, y = generate_data()
    y = y + 5 * X[:, 3]
    model = create_estimator(library).fit(np.where(np.arange(5) == 3, 0, X), y)
    if library == "xgboost":
        report = audit_file(save_xgboost(model), X, y, "--defaults")
    else:
        report = audit_file(model.booster_.model_to_string(), X, y)
    assert (report["exit_code"], report["failure"]["step"]) == (1, "split")


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_edges_from_a_reference_matrix_are_reported_as_unverified(library):
    create_estimator(library)  # skips the test if the library is absent
    module = import_module(library)
    X, y = generate_data()
    other, _ = generate_data(row_count=2000)
    if library == "xgboost":
        matrix = module.QuantileDMatrix(X, y, ref=module.QuantileDMatrix(other))
        booster = module.train({"nthread": 1}, matrix, 4)
    else:
        dataset = module.Dataset(X, y, reference=module.Dataset(other))
        booster = module.train({"num_threads": 1, "verbose": -1}, dataset, 4)
    report = audit(booster, X, y)
    assert_passes(report, "splits")
    assert "edges" in report.unverified


@pytest.mark.parametrize("library", HISTOGRAM_LIBRARIES)
@pytest.mark.slow
def test_edges_are_recomputed_from_the_same_sample_above_200_000_rows(library):
    X, y = generate_data(row_count=260_000, missing=0.01)
    X = X.copy()
    X[:, 3] = np.where(np.arange(len(y)) == 3, np.nan, np.nan_to_num(X[:, 3]))
    w = generate_weights(len(y))
    report = audit(create_estimator(library, rounds=3).fit(X, y, sample_weight=w), X, y, w)
    assert_passes(report, "splits", "predictions")
    assert not report.unverified
