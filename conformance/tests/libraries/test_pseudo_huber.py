"""XGBoost's pseudo-Huber loss, in `check` and `audit`."""

from dataclasses import replace

import numpy as np
import pytest

from ensemble_conformance import adapt, audit, check
from optional_dependencies import require_package
from subjects import EditingAdapter, find_first_failure


@pytest.fixture
def estimator():
    require_package("xgboost")
    from xgboost import XGBRegressor

    return XGBRegressor(objective="reg:pseudohubererror", huber_slope=2, n_estimators=20, n_jobs=1)


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 3))
    return X, X[:, 0] * X[:, 1] + rng.standard_t(2, 500), rng.uniform(0.5, 2, 500)


def test_check_passes_xgboost(estimator):
    report = check(estimator)
    assert report.ok, report
    assert {result.loss for result in report.results} == {"pseudo_huber"}


def test_check_fails_a_wrong_delta(estimator):
    adapter = adapt(estimator)

    def fit_with_wider_delta(case, _):
        return adapter.fit(replace(case, huber_delta=1.01 * case.huber_delta))

    assert find_first_failure(EditingAdapter(adapter, fit_with_wider_delta)).outcome == "fail"


def test_check_tells_the_secant_hessian_from_the_second_derivative(estimator):
    adapter = adapt(estimator)
    (offer,) = adapter.algorithms
    conventions = dict(offer.conventions)
    if not conventions.pop("hessian", None):
        conventions["hessian"] = "secant"
    adapter.algorithms = [replace(offer, conventions=conventions)]
    assert find_first_failure(adapter).outcome == "fail"


def test_audit_verifies_a_weighted_model(estimator, data):
    X, y, w = data
    report = audit(estimator.fit(X, y, sample_weight=w), X, y, sample_weight=w)
    assert report.ok, report
    assert not report.unverified


def test_audit_fails_a_model_that_was_trained_with_another_delta(estimator, data):
    X, y, _ = data
    estimator.fit(X, y).set_params(huber_slope=2.02)
    assert audit(estimator, X, y).failure


def test_audit_accepts_targets_far_beyond_delta(estimator, data):
    X, y, _ = data
    y = 1e10 + 1e9 * y
    report = audit(estimator.fit(X, y), X, y)
    assert not report.failure, report
    assert [issue.name for issue in report.known] == ["start-hessian-floor"]
