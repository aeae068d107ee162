"""XGBoost's parameter table and exported trees."""

import json
from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest

from ensemble_conformance import Case, Offer, adapt, audit, check
from ensemble_conformance.cases.properties import PROPERTIES, is_property_implied
from ensemble_conformance.cli.main import main
from ensemble_conformance.libraries.issue_rules import create_one_column_case
from library_assertions import assert_l1_is_verified, assert_trees_are_verified, assert_unsupported
from optional_dependencies import require_package
from subjects import EditingAdapter

pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated")
X = np.arange(8.0)[:, None]
y = X[:, 0] ** 2
CASE = create_one_column_case("squared", X[:, 0], y, rounds=2, max_depth=2, learning_rate=0.5)


@pytest.fixture(autouse=True)
def xgboost():
    require_package("xgboost")
    return import_module("xgboost")


def import_part(name):
    return import_module(f"ensemble_conformance.libraries.xgboost.{name}")


@pytest.mark.parametrize("tree_method", ["exact", "hist", "approx"])
def test_the_table_has_every_parameter_with_its_default(xgboost, tree_method):
    table = import_part("parameters").TABLE
    assert xgboost.XGBClassifier().get_params().keys() <= table.names.keys()
    for objective in ("reg:pseudohubererror", "binary:logistic"):
        parameters = {"tree_method": tree_method, "objective": objective}
        booster = xgboost.train(parameters, xgboost.DMatrix(X, y > 9), 1)
        saved = dict(import_part("model")._flatten_config(json.loads(booster.save_config())))
        assert saved.keys() <= table.names.keys()
        values = table.resolve(saved)
        for name, parameter in table.parameters.items():
            if type(parameter.default) in (int, float) and name != "missing":
                assert values[name] == pytest.approx(parameter.default), name


@pytest.mark.parametrize(
    ("alias", "name"),
    [("lambda", "reg_lambda"), ("alpha", "reg_alpha"), ("min_split_loss", "gamma"), ("eta", None)],
)
def test_an_alias_is_verified_as_its_parameter(xgboost, alias, name):
    adapter = adapt(xgboost.XGBRegressor(n_jobs=1, **{alias: 5}))
    (offer,) = adapter.algorithms
    (expected,) = adapt(xgboost.XGBRegressor(**{name or "seed": 5})).algorithms
    assert replace(offer, parameter_names=None) == replace(expected, parameter_names=None)
    assert check(adapter, case=CASE).outcome() == "pass"


@pytest.mark.parametrize(
    "parameters",
    [
        {"lambda": 5, "reg_lambda": 2},
        {"alpha": 5, "reg_alpha": 2},
        {"gamma": 9, "min_split_loss": 99},
    ],
)
def test_conflicting_aliases_are_resolved_as_in_training(xgboost, parameters):
    assert check(xgboost.XGBRegressor(n_jobs=1, **parameters), case=CASE).outcome() == "pass"


@pytest.mark.parametrize(
    "parameters", [{"rate_drop": 0.5}, {"future_option": 1}, {"objective": "binary:logistic"}]
)
def test_a_parameter_that_is_not_modelled_is_unsupported(xgboost, parameters):
    assert_unsupported(xgboost.XGBRegressor(**parameters), *parameters)


def test_a_random_forest_is_unsupported(xgboost):
    assert_unsupported(xgboost.XGBRFRegressor(subsample=1, colsample_bynode=1), "random forest")


@pytest.mark.parametrize(
    "kind", ["XGBRegressor", pytest.param("XGBClassifier", marks=pytest.mark.slow)]
)
def test_reg_alpha_is_verified(xgboost, kind):
    assert_l1_is_verified(getattr(xgboost, kind)(n_jobs=1))


def test_l1_waives_only_the_properties_that_rescale_the_gradient_sums():
    offer = Offer("gradient_boosting", "squared", conventions={"l1": 1})
    waived = {name for name in PROPERTIES if not is_property_implied(name, offer)}
    assert waived == {"rescaled_weights", "scaled_targets"}


def test_exported_trees_are_verified(xgboost):
    assert_trees_are_verified(adapt(xgboost.XGBRegressor(n_jobs=1)), CASE)
    case = create_one_column_case("binomial", range(4), [0, 0, 1, 1], rounds=2, variant="hist")
    assert_trees_are_verified(import_part("adapter").create_adapter(), case)


@pytest.mark.parametrize(
    ("kind", "parameters", "target"),
    [
        ("XGBRegressor", {"booster": "dart", "rate_drop": 1}, "y"),
        ("XGBClassifier", {"multi_strategy": "multi_output_tree"}, "k"),
    ],
)
def test_a_file_of_dart_or_vector_leaves_has_no_verdict(
    xgboost, tmp_path, kind, parameters, target
):
    columns = {"x": X[:, 0], "y": y, "k": np.arange(8) % 3}
    table = tmp_path / "table.csv"
    np.savetxt(table, np.column_stack([*columns.values()]), "%d", ",", header="x,y,k", comments="")
    model = getattr(xgboost, kind)(n_estimators=2, **parameters).fit(X, columns[target])
    model.save_model(path := tmp_path / "model.json")
    arguments = ["audit", str(path), str(table), "--target", target, "--features", "x"]
    for option in ["--defaults", *(f"--set={name}={value}" for name, value in parameters.items())]:
        assert main([*arguments, option]) == 3


def test_genuine_models_of_eight_rows_pass(xgboost):
    def fit_regressor(targets=y, first=None, **parameters):
        model = xgboost.XGBRegressor(**{"n_estimators": 1, **parameters})
        return model.fit(X, targets, xgb_model=first), targets

    labels = (y > 20) * 1
    scheduler = xgboost.callback.LearningRateScheduler([0.5, 0.1])
    for model, targets in [
        (xgboost.XGBClassifier(n_estimators=1, scale_pos_weight=3).fit(X, labels), labels),
        fit_regressor(first=fit_regressor()[0], learning_rate=0.1),
        fit_regressor(n_estimators=2, callbacks=[scheduler]),
        fit_regressor(objective=lambda y, f: (2 * (f - y), np.ones(8))),
        fit_regressor(np.where(labels, 0.9, 0.2), objective="reg:logistic"),
        fit_regressor((X[:, 0] + 1) / 10, objective="reg:logistic"),
    ]:
        assert audit(model, X, targets).ok


def test_a_second_target_gives_no_verdict(xgboost):
    model = xgboost.XGBRegressor(n_estimators=2).fit(X, np.c_[y, -y])
    assert audit(model, X, y).exit_code == 3
    assert audit(model, X, np.c_[y, -y]).exit_code == 3


def test_an_empty_leaf_is_a_known_issue_only_with_a_step_of_zero():
    if import_part("parameters").RELEASE < (3, 5):
        pytest.skip("earlier releases make no empty leaf")
    X = [[0, 4], [6, 7], [2, 5], [7, 3], [5, 1], [3, 2], [4, 6], [1, 0]]
    case = Case("gradient_boosting", X, [1, 2, 3, 3, 0, 0, 3, 1], 1, "multinomial", max_depth=2)
    weights = [0, 2, 1, 1, 0, 3, 0, 2]
    case = replace(case, sample_weight=weights, X_query=[[8, 8]], classes=4, variant="hist")

    def move_query_row(case, reply):
        reply.scores[1:, len(case.X) :, 2] += 0.125
        return reply

    adapter = import_part("adapter").create_adapter()
    assert check(adapter, case=case).outcome() == "known"
    assert check(EditingAdapter(adapter, move_query_row), case=case).outcome() == "fail"
