"""Audits of LightGBM's options: a genuine model passes, and fails under another declared value."""

import re
from copy import deepcopy
from importlib import import_module

import numpy as np
import pytest

from ensemble_conformance import audit
from optional_dependencies import require_package
from trained_models import assert_fails, assert_passes, edit_lightgbm, scale_leaf

RNG = np.random.default_rng(0)
X = np.column_stack([RNG.normal(size=(300, 5)).round(2), RNG.integers(0, 8, 300)])
X[::4, 1] = 0
X[::9, 2] = np.nan
Y = np.exp(np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 3] / 4 + X[:, 5] % 3 / 2 + RNG.normal(0, 0.2, 300))
LABELS = (Y > 3) * 1
W = RNG.integers(1, 4, 300) / 2
BAGGING = {"bagging_fraction": 0.7, "subsample": None, "subsample_freq": 2}
GOSS = {"data_sample_strategy": "goss", "learning_rate": 0.5}
CATEGORIES = {"categorical_column": [5], "min_data_per_group": 20}


@pytest.fixture(autouse=True)
def lightgbm():
    require_package("lightgbm")
    return import_module("lightgbm")


def create_model(kind="LGBMRegressor", **parameters):
    defaults = {"n_estimators": 4, "num_leaves": 6, "n_jobs": 1, "verbose": -1}
    return getattr(import_module("lightgbm"), kind)(**defaults | parameters)


def load_model(model, **edits):
    """Return the booster of `model` after saving, with `edits` to its saved parameters."""
    text = model.booster_.model_to_string()
    for name, value in edits.items():
        text = re.sub(rf"(?m)^\[{name}: .*$", f"[{name}: {value}]", text)
    return import_module("lightgbm").Booster(model_str=text)


def list_known_names(report):
    return [known.name for known in report.known]


@pytest.mark.parametrize(
    ("parameters", "edit", "step"),
    [
        ({"objective": "poisson"}, {"poisson_max_delta_step": 0.6}, "leaf"),
        ({"objective": "gamma"}, {"objective": "poisson"}, "leaf"),
        ({"objective": "tweedie"}, {"tweedie_variance_power": 1.501}, "leaf"),
        ({"objective": "quantile", "alpha": 0.3123456789}, {"alpha": 0.32}, "leaf"),
        (CATEGORIES, {"cat_l2": 9}, "leaf"),
        (CATEGORIES | {"max_cat_threshold": 1}, {"max_cat_threshold": 4}, "split"),
        ({"max_delta_step": 0.7}, {"max_delta_step": 0.71}, "leaf"),
        ({"reg_lambda": 5}, {"lambda_l2": 1}, "leaf"),
        ({"min_split_gain": 30}, {"min_gain_to_split": 1}, "stop"),
        ({"mc": [1, 0, 0, 0, 0, 1], "reg_alpha": 3}, {"monotone_constraints": ""}, None),
        ({"interaction_constraints": [[0, 1], [3, 5]]}, {"interaction_constraints": ""}, "split"),
        ({}, {"interaction_constraints": "[0,1],[3,5]"}, "split"),
        ({"colsample_bytree": 0.5, "n_estimators": 16}, {"feature_fraction": 1}, "split"),
        ({"zero_as_missing": True, "n_estimators": 5, **BAGGING}, {"bagging_fraction": 1}, "leaf"),
        (GOSS, {"data_sample_strategy": "bagging"}, "leaf"),
    ],
    ids=str,
)
def test_an_option_is_held_to_its_saved_value(parameters, edit, step):
    model = create_model(**parameters).fit(X, Y)
    for genuine in model, load_model(model):
        report = audit(genuine, X, Y)
        assert_passes(report, "splits", "stops")
        assert not report.unverified
    failure = audit(load_model(model, **edit), X, Y).failure
    assert failure.step == (step or failure.step)


@pytest.mark.parametrize(
    "parameters", [BAGGING, BAGGING | {"objective": "l1", "num_leaves": 2}, GOSS]
)
def test_a_sample_is_no_excuse_for_a_wrong_leaf_and_no_ground_for_a_failure(parameters):
    model = create_model(**parameters).fit(X, Y)
    report = audit(model, X[::-1], Y[::-1])
    assert report.exit_code == 3
    assert "row order" in report.unverified["leaves"]
    assert_fails(audit(scale_leaf("lightgbm", model, 3), X, Y), "leaf", 4)


def test_a_bag_of_all_rows_is_known_to_be_the_last():
    model = create_model(subsample=0.99, subsample_freq=1, n_estimators=60).fit(X[:200], Y[:200])
    report = audit(model, X[:200], Y[:200])
    assert_passes(report, "splits")
    assert "final-bag" in list_known_names(report)
    assert_fails(audit(scale_leaf("lightgbm", model, 59), X[:200], Y[:200]), "leaf", 60)
    unsampled = load_model(create_model().fit(X, Y), bagging_fraction=0.5, bagging_freq=1)
    report = audit(unsampled, X, Y)
    assert (report.exit_code, list_known_names(report)) == (3, [])


def test_a_sample_is_replayed_after_many_iterations_without_a_split():
    settings = {"subsample": 0.4, "subsample_freq": 1, "min_child_samples": 31}
    model = create_model(**settings, n_estimators=400).fit(X[:120], Y[:120])
    assert 2 < model.booster_.num_trees() < 400 / 25
    assert_passes(audit(model, X[:120], Y[:120]), "splits")
    assert_fails(audit(scale_leaf("lightgbm", model, 2), X[:120], Y[:120]), "leaf", 3)


def test_a_rounded_bagging_fraction_is_recovered():
    many_X, many_y = np.tile(X, (20, 1)), np.tile(Y, 20)
    model = create_model(subsample=0.5000001, subsample_freq=1, n_estimators=12).fit(many_X, many_y)
    assert_passes(audit(load_model(model), many_X, many_y))


def test_goss_is_replayed_on_two_threads():
    many_X, many_y = np.tile(X, (8, 1)), np.tile(Y, 8) + np.arange(2400) / 1000
    model = create_model(**GOSS, n_jobs=2).fit(many_X, many_y)
    assert_passes(audit(load_model(model, num_threads=0), many_X, many_y), "splits")


@pytest.mark.parametrize(
    "parameters", [{"learning_rate": 0.1000004}, {"reg_lambda": 100.0004}, {"reg_alpha": 1.000004}]
)
def test_a_parameter_that_is_saved_as_a_round_number_passes(parameters):
    model = create_model(**parameters).fit(X, Y)
    assert_passes(audit(load_model(model), X, Y), "splits")
    assert_fails(audit(load_model(scale_leaf("lightgbm", model, 2, 1.001)), X, Y), "leaf", 3)


@pytest.mark.parametrize("rates", [[0.5, 0.3, 0.2, 0.1], [0.5, 0.1, 0.1, 0.1]])
def test_each_tree_of_a_schedule_is_held_to_one_rate(lightgbm, rates):
    model = create_model().fit(X, Y, callbacks=[lightgbm.reset_parameter(learning_rate=rates)])
    report = audit(model, X, Y)
    assert_passes(report, "splits")
    assert [*report.unverified] == ["rates"]
    assert_fails(audit(scale_leaf("lightgbm", model, 0), X, Y), "leaf", 1)


def test_an_offset_is_verified_and_a_lost_one_is_named():
    offset = X[:, 4]
    model = create_model().fit(X, Y, init_score=offset)
    assert_passes(audit(model, X, Y, offset=offset), "splits", "predictions")
    assert_fails(audit(model, X, Y, offset=1.01 * offset), "leaf", 1)
    assert "init_score" in audit(model, X, Y).unverified["leaves"]
    continued = create_model().fit(X, Y, init_score=offset, init_model=model)
    assert_passes(audit(continued, X, Y, offset=offset), "splits", "predictions")


def test_cross_entropy_takes_probabilities():
    y = np.where(LABELS, 0.9, 0.2)
    model = create_model(objective="cross_entropy").fit(X, y)
    assert_passes(audit(model, X, y), "splits")
    assert_fails(audit(model, X, y + 0.01), "leaf", 1)


def test_cross_entropy_may_round_the_complement_of_a_label():
    x = np.c_[[0.0, 1]]
    y = np.array([0.5 - 2.0**-25, 0.75])  # in float32, 1 - y is 0.5 for the first
    settings = {"min_child_samples": 1, "min_data_in_bin": 1, "boost_from_average": False}
    model = create_model(objective="cross_entropy", **settings).fit(x, y)
    assert_passes(audit(model, x, y))
    assert_fails(audit(model, x, y - 1e-6), "leaf", 1)


def test_a_callable_objective_is_verified_only_where_the_model_holds_it():
    model = create_model(objective=lambda y, f: (np.tanh(f - y), np.full(len(y), 0.5))).fit(X, Y)
    assert_passes(audit(model, X, Y), "splits")
    assert audit(load_model(model), X, Y).exit_code == 3
    assert_fails(audit(scale_leaf("lightgbm", model, 1), X, Y), "leaf", 2)


@pytest.mark.parametrize("class_weight", ["balanced", {0: 0.7, 1: 3}])
def test_lost_class_weights_are_named_unless_a_leaf_is_wrong(class_weight):
    model = create_model("LGBMClassifier", class_weight=class_weight).fit(X, LABELS)
    assert "class weights" in audit(load_model(model), X, LABELS).unverified["leaves"]
    assert audit(load_model(scale_leaf("lightgbm", model, 2, 1.01)), X, LABELS).exit_code == 1


@pytest.mark.parametrize("parameters", [{}, {"objective": "l1"}, {"mc": [1, 0, 0, -1, 0, 1]}])
def test_a_refitted_model_has_no_verdict(lightgbm, parameters):
    model = create_model(**parameters).fit(X, Y)
    refitted = model.booster_.refit(X[:150], Y[:150])
    assert "refit" in audit(refitted, X[:150], Y[:150]).unverified["leaves"]
    for booster in refitted, lightgbm.Booster(model_str=refitted.model_to_string()):
        assert "refit" in audit(booster, X, Y).unverified["leaves"]
    assert_fails(audit(load_model(scale_leaf("lightgbm", model, 0)), X, Y), "leaf", 1)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("lambda_l2", [9, 0, 0, 0]),
        ("lambda_l1", [0, 3, 2, 1]),
        ("num_leaves", [6, 3, 6, 6]),
        ("num_leaves", [9, 8, 7, 6]),
        ("min_data_in_leaf", [70, 20, 20, 20]),
        ("min_gain_to_split", [0, 0, 25, 0]),
        ("max_delta_step", [0.1, 0.2, 0.3, 0.4]),
        ("feature_fraction_bynode", [0.2, 0.2, 1, 1]),
        ("colsample_bytree", [0.3, 0.3, 0.3, 1, 1]),
    ],
    ids=str,
)
def test_a_schedule_of_another_parameter_has_no_verdict(lightgbm, name, values):
    callbacks = [lightgbm.reset_parameter(**{name: values})]
    model = create_model(feature_pre_filter=False, n_estimators=len(values))
    model.fit(X, Y, callbacks=callbacks)
    for genuine in model, load_model(model):
        assert "reset_parameter" in audit(genuine, X, Y).unverified["leaves"]
    assert audit(scale_leaf("lightgbm", model, 1), X, Y).exit_code == 1


def fit_schedule(lightgbm, parameters, schedule, stops_early):
    """Return a model of 5 rounds, in the last of which each parameter has its second value."""

    def stop(environment):
        if stops_early and environment.iteration == 4:
            raise lightgbm.callback.EarlyStopException(2, [])

    values = {name: [first] * 4 + [last] for name, (first, last) in schedule.items()}
    model = create_model(n_estimators=5, feature_pre_filter=False, **parameters)
    return model.fit(X, Y, callbacks=[lightgbm.reset_parameter(**values), stop])


@pytest.mark.parametrize(
    ("parameters", "schedule", "stops_early", "reason"),
    [
        ({}, {"feature_fraction_bynode": (0.3, 1)}, True, "how splits are chosen"),
        ({}, {"extra_trees": (True, False)}, True, "how splits are chosen"),
        ({}, {"colsample_bytree": (0.3, 0.9)}, True, "feature_fraction"),
        ({}, {"path_smooth": (5, 0)}, True, "path_smooth"),
        ({}, {"reg_lambda": (9, 1), "reg_alpha": (4, 1)}, True, "lambda_l2 and lambda_l1"),
        ({}, {"reg_lambda": (9, 1), "num_leaves": (3, 6)}, True, "lambda_l2"),
        (CATEGORIES, {"cat_l2": (10.5, 10)}, True, "cat_l2"),
        ({"subsample_freq": 1}, {"subsample": (0.7, 1)}, True, "bagging_fraction"),
        ({"objective": "l1"}, {"reg_lambda": (30, 0)}, False, "reset_parameter"),
    ],
    ids=str,
)
def test_a_schedule_without_a_round_of_its_last_value_has_no_verdict(
    lightgbm, parameters, schedule, stops_early, reason
):
    model = fit_schedule(lightgbm, parameters, schedule, stops_early)
    assert reason in audit(model, X, Y).unverified["leaves"]
    assert not audit(load_model(model), X, Y).failure


def test_early_stopping_is_no_excuse_for_a_wrong_value(lightgbm):
    model = fit_schedule(lightgbm, {}, {}, stops_early=True)
    assert_fails(audit(load_model(model), X, 1.01 * Y), "leaf", 1)
    moved = deepcopy(model)
    edit_lightgbm(moved, 1, "threshold", lambda value: value + 0.3)
    assert audit(load_model(moved), X, Y).exit_code == 1
    assert_fails(audit(load_model(scale_leaf("lightgbm", model, 2)), X, Y), "leaf", 3)


@pytest.mark.parametrize("stops_early", [False, True])
def test_gains_under_an_earlier_penalty_are_not_verified(lightgbm, stops_early):
    model = fit_schedule(lightgbm, {"objective": "l1"}, {"reg_alpha": (0.01, 0)}, stops_early)
    for genuine in model, model.booster_, load_model(model):
        report = audit(genuine, X, Y)
        assert_passes(report, "splits")
        assert "penalty" in report.unverified["importances"]
    changed = load_model(model, lambda_l1=0.005)
    assert audit(changed, X, Y).exit_code == (0 if stops_early else 1)


def test_a_constant_schedule_is_named_where_the_wrapper_has_another_rate(lightgbm):
    callbacks = [lightgbm.reset_parameter(learning_rate=[0.3] * 4)]
    model = create_model().fit(X, Y, callbacks=callbacks)
    assert "learning_rate of its booster" in audit(model, X, Y).unverified["leaves"]
    assert_passes(audit(model.booster_, X, Y), "splits")
    assert audit(scale_leaf("lightgbm", model, 3), X, Y).exit_code == 1


@pytest.mark.parametrize(
    ("parameters", "issue"),
    [
        ({"objective": "l1"}, "weighted-median"),
        ({"objective": "quantile", **GOSS}, "weighted-median"),
        ({"objective": "quantile", **GOSS}, "unweighted-goss"),
        ({"boost_from_average": False, "min_split_gain": 1e9}, "unwanted-average"),
    ],
)
def test_a_known_issue_explains_only_the_leaves_that_it_predicts(parameters, issue):
    model = create_model(**parameters).fit(X, Y, sample_weight=W)
    report = audit(model, X, Y, W)
    assert_passes(report)
    assert issue in list_known_names(report)
    assert audit(scale_leaf("lightgbm", model, 0), X, Y, W).exit_code == 1


def test_values_that_bundling_loses_outside_the_bin_sample_are_known():
    flags = (np.random.default_rng(1).random((2000, 2)) < 0.08) * 1.0
    y = flags @ [1, 2] + np.arange(2000) % 3
    model = create_model(subsample_for_bin=50, min_data_in_bin=1, min_child_samples=2).fit(flags, y)
    report = audit(model, flags, y)
    assert_passes(report, "splits")
    assert list_known_names(report) == ["bundle-conflict"]
    assert audit(load_model(model, enable_bundle=0), flags, y).exit_code == 1


def test_other_monotone_methods_have_no_verdict():
    model = create_model(mc=[1, 0, 0, 0, 0, 0], mc_method="advanced").fit(X, Y)
    assert "monotone_constraints_method" in audit(model, X, Y).unverified["leaves"]


def test_small_models_with_a_long_rate_a_second_fit_or_reordered_categories_pass():
    require_package("pandas")
    pandas = import_module("pandas")
    x = np.arange(8.0)[:, None]
    y = x[:, 0] ** 2
    small = {"n_estimators": 2, "num_leaves": 2, "min_child_samples": 1, "min_data_in_bin": 1}
    first = create_model(**small, learning_rate=1 / 30).fit(x, y)
    continued = create_model(**small, learning_rate=0.5).fit(x, y, init_model=first)
    for model in first, load_model(first), continued, load_model(continued):
        assert_passes(audit(model, x, y))
    frame = pandas.DataFrame({"a": pandas.Categorical(list("aaaabbbb"))})
    reordered = frame.assign(a=frame.a.cat.reorder_categories(["b", "a"]))
    assert_passes(audit(create_model(**small).fit(frame, y), reordered, y), "splits")
