"""The scenarios of `estimator_api`, on real libraries with one method replaced."""

from importlib import import_module

import numpy as np
import pytest
from sklearn import ensemble

from ensemble_conformance import Case, check
from ensemble_conformance.core.steps import STEPS
from ensemble_conformance.libraries.scenarios import (
    DATASET_COUNT,
    ScenarioAdapter,
    compare_output,
    import_optional,
)
from optional_dependencies import import_package, require_package


def list_adapters(library):
    require_package(library)
    module = import_module(f"ensemble_conformance.libraries.{library}.scenarios")
    return module.create_scenario_adapters()


def run_scenario(adapter, name, seed=0):
    options = {"scenario": name, "seed": seed}
    variant = adapter.algorithms[0].variant
    case = Case("estimator_api", [[0]], [0], 1, learner="", variant=variant, options=options)
    (result,) = check(adapter, case=case).results
    return result


def find_adapter(library, variant):
    return next(one for one in list_adapters(library) if one.algorithms[0].variant == variant)


def run_generator(scenario):
    return run_scenario(ScenarioAdapter("test", "", [scenario]), scenario.__name__)


@pytest.mark.parametrize(
    ("actual", "expected", "message"),
    [
        (np.array([[1.0, 2.0]]), [[1.0, 2 + 1e-8]], "value[0][1]"),
        (np.ones((2, 1)), np.ones(2), "value[0] is [1.0], expected 1.0"),
        ([1, 2], [1, 2, 3], "the length of value is 2, expected 3"),
        ({"a": ["x"]}, {"a": ["y"]}, "value['a'][0] is 'x', expected 'y'"),
        (np.nan, 0.0, "value is 'NaN'"),
    ],
)
def test_a_difference_fails_with_its_path(actual, expected, message):
    def scenario(seed):
        yield compare_output(ensemble.BaggingRegressor(), "value", actual, expected)
        raise ValueError("a consequence")

    result = run_generator(scenario)
    assert (result.outcome, result.step) == ("fail", "estimator_api.output")
    assert "BaggingRegressor()" in result.message
    assert message in result.message


def test_only_a_complete_scenario_with_a_comparison_passes():
    def complete(seed):
        yield compare_output(None, "value", 1.0, 1 + 1e-13)

    def empty(seed):
        yield from ()

    def raises(seed):
        yield from complete(seed)
        raise ValueError

    def unsupported(seed):
        yield from complete(seed)
        import_optional("no_such_package")

    outcomes = [run_generator(one).outcome for one in (complete, empty, raises, unsupported)]
    assert outcomes == ["pass", "undecided", "error", "unsupported"]


@pytest.mark.parametrize(
    ("cls", "method", "change", "variant", "name", "step"),
    [
        (
            "GradientBoostingClassifier",
            "staged_predict",
            lambda s: [*s][::-1],
            "gradient",
            "stages",
            "output",
        ),
        (
            "BaggingClassifier",
            "decision_function",
            lambda s: 2 * s,
            "bagging",
            "other-learners",
            "output",
        ),
        (
            "AdaBoostRegressor",
            "_boost",
            lambda r: (*r[:2], r[2] and r[2] / 2),
            "adaboost",
            "attributes",
            "attribute",
        ),
        (
            "GradientBoostingRegressor",
            "_fit_stages",
            lambda n: n - 1,
            "gradient",
            "early-stopping",
            "audit",
        ),
    ],
)
def test_a_changed_method_fails(cls, method, change, variant, name, step, monkeypatch):
    original = getattr(getattr(ensemble, cls), method)
    monkeypatch.setattr(getattr(ensemble, cls), method, lambda *a, **k: change(original(*a, **k)))
    result = run_scenario(find_adapter("sklearn", variant), name)
    assert (result.outcome, result.step) == ("fail", f"estimator_api.{step}")
    assert cls in result.message
    assert result.step in STEPS


def test_an_undocumented_default_fails(monkeypatch):
    monkeypatch.setitem(ensemble.BaggingRegressor.__init__.__kwdefaults__, "max_features", 0.9)
    result = run_scenario(find_adapter("sklearn", "bagging"), "defaults")
    assert (result.step, result.got, result.expected) == ("estimator_api.default", 0.9, 1.0)


@pytest.mark.parametrize(("library", "cls"), [("xgboost", "XGBModel"), ("lightgbm", "LGBMModel")])
def test_a_wrapper_that_drops_the_weights_fails(library, cls, monkeypatch):
    wrapper = getattr(import_package(library), cls)
    fit = wrapper.fit
    monkeypatch.setattr(wrapper, "fit", lambda *a, sample_weight=None, **k: fit(*a, **k))
    assert run_scenario(find_adapter(library, "wrappers"), "parameters").outcome == "fail"


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.parametrize("library", ["sklearn", "xgboost", "lightgbm"])
@pytest.mark.parametrize("seed", range(1, DATASET_COUNT))
def test_other_seeds_pass(library, seed):
    for adapter in list_adapters(library):
        for name in adapter.scenarios:
            result = run_scenario(adapter, name, seed)
            assert result.outcome in ("pass", "unsupported"), result.message
