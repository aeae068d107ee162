"""`check` on XGBoost's training options."""

from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest

from ensemble_conformance import Case, adapt, audit, check
from ensemble_conformance.cases.features import list_feature_cases
from ensemble_conformance.cases.properties import list_property_cases
from optional_dependencies import require_package
from subjects import EditingAdapter

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SQUARED = "gradient_boosting-squared-tree-hist"
MULTINOMIAL = "gradient_boosting-multinomial-multiclass-tree-hist"


@pytest.fixture(autouse=True)
def xgboost():
    require_package("xgboost")
    return import_module("xgboost")


@pytest.fixture
def native():
    return import_module("ensemble_conformance.libraries.xgboost.adapter").create_adapter()


def get_case(offer, label):
    cases = list_feature_cases(replace(offer, precision="float32"))
    return next(case for name, _, case in cases if name == label)


def get_offer(adapter, name):
    return next(offer for offer in adapter.algorithms if offer.name == name)


@pytest.mark.parametrize(
    ("label", "parameters"),
    [
        ("subsample", {"subsample": 0.9, "colsample_bynode": 0.5}),
        ("monotone-constraints", {"monotone_constraints": (1,)}),
        ("interaction-constraints", {"interaction_constraints": "[[0]]"}),
        ("max-leaves", {"grow_policy": "lossguide", "max_leaves": 40}),
        ("many-categories", {"enable_categorical": True, "max_cat_to_onehot": 2}),
    ],
)
def test_an_estimators_option_is_exercised(xgboost, label, parameters):
    adapter = adapt(xgboost.XGBRegressor(n_jobs=1, **parameters))
    case = get_case(adapter.algorithms[0], label)
    assert check(adapter, case=case).outcome() == "pass"

    def ignore_option(case, reply):
        without = adapter.fit(replace(case, **dict.fromkeys(case.used_features)))
        return replace(without, sampled_rows=reply.sampled_rows)

    assert check(EditingAdapter(adapter, ignore_option), case=case).outcome() == "fail"


@pytest.mark.parametrize("parameters", [{"scale_pos_weight": 3}, {"max_delta_step": 0.1}])
def test_an_ignored_convention_fails(xgboost, parameters):
    genuine = adapt(xgboost.XGBClassifier(n_jobs=1, **parameters))
    mutant = adapt(xgboost.XGBClassifier(n_jobs=1))
    mutant.algorithms = genuine.algorithms
    case = get_case(genuine.algorithms[0], "missing-values")
    assert check(genuine, case=case).outcome() == "pass"
    assert check(mutant, case=case).outcome() == "fail"


@pytest.mark.parametrize("label", ["offset-subsample", "missing-values-categorical-features"])
def test_a_snippet_prints_the_last_scores(native, label):
    case = get_case(get_offer(native, MULTINOMIAL), label)
    printed = []
    exec(native.snippet(case), {"print": printed.append})
    np.testing.assert_array_equal(printed, native.fit(case).scores[-1:])


def test_wrong_probabilities_of_a_loaded_model_fail(native):
    def change_probabilities(case, reply):
        return replace(reply, probabilities=reply.probabilities * (0.9 if case.reload else 1))

    case = dict(list_property_cases(get_offer(native, MULTINOMIAL)))["saved_model"][0]
    assert check(native, case=case).outcome() in ("pass", "known")
    assert check(EditingAdapter(native, change_probabilities), case=case).outcome() == "fail"


def test_exact_misses_a_monotone_split_of_an_indicator(xgboost, native):
    X = np.c_[[1, np.nan]]
    y = [1, 0]
    settings = {"n_estimators": 1, "learning_rate": 1, "reg_lambda": 0, "min_child_weight": 0}
    model = xgboost.XGBRegressor(**settings, base_score=0.5, monotone_constraints=(-1,))
    assert model.set_params(tree_method="hist").fit(X, y).predict(X).tolist() == y
    assert model.set_params(tree_method="exact").fit(X, y).predict(X).tolist() == [0.5, 0.5]
    assert [known.name for known in audit(model, X, y).known] == ["indicator-missing-left"]
    assert audit(model, np.c_[[1, 2]], y).exit_code == 1
    case = Case("gradient_boosting", X.tolist(), y, 1, "squared", monotone_constraints=[-1])
    assert check(native, case=replace(case, variant="exact")).outcome() == "known"


def test_the_first_two_rows_are_always_drawn(xgboost, native):
    # Each weight is one bit of the root's saved hessian sum, so this needs no replay.
    data = xgboost.DMatrix(np.zeros((8, 1)), np.zeros(8), weight=2.0 ** np.arange(8))
    booster = xgboost.train({"subsample": 0.5, "nthread": 1}, data, 50)
    dumps = booster.get_dump(with_stats=True)
    masks = [int(dump.partition("cover=")[2]) for dump in dumps]
    assert np.bitwise_and.reduce(masks) == 0b11
    case = get_case(get_offer(native, SQUARED), "many-samples")
    assert check(native, case=case).outcome() == "known"


@pytest.mark.parametrize(
    ("loss", "X", "y", "fields", "expected"),
    [
        (
            "squared",
            [[0], [1], [2], [np.nan]],
            [0, 0, 6, 0],
            {"categorical_features": [0]},
            [0, 0, 6, 0],
        ),
        ("poisson", [[1], [1]], [19, 21], {}, [20, 20]),
        ("multinomial", [[1]] * 3, [0, 1, 2], {"classes": 3, "reload": True}, 1 / 3),
        ("squared", [[1, 5], [2, 5]], [0, 1], {"sparse": True}, [0, 1]),
    ],
)
def test_the_inputs_of_faults_in_earlier_releases_pass(native, loss, X, y, fields, expected):
    case = Case("gradient_boosting", X, y, 1, loss, variant="hist", **fields)
    assert check(native, case=case).outcome() == "pass"
    reply = native.fit(case)
    outputs = reply.probabilities if case.classes else reply.predictions
    np.testing.assert_allclose(outputs, expected, 1e-5, 1e-6)
