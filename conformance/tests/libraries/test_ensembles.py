"""The families beside the printed algorithms, on real libraries."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn import ensemble
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ensemble_conformance import Case, check
from ensemble_conformance.execution.targets import resolve_target
from optional_dependencies import get_interpreter
from runtimes import create_program

TREES = [("tree", DecisionTreeRegressor())]


def list_steps(report, outcome):
    return {result.step for result in report.results if result.outcome == outcome}


def test_the_general_checks_find_the_out_of_bag_zero():
    report = check(ensemble.RandomForestRegressor(oob_score=True), known=False)
    assert list_steps(report, "fail") == {"random_forest.out_of_bag"}
    assert {result.got for result in report.results if result.step} == {0}


def test_the_snippet_shows_the_out_of_bag_zero():
    case = Case("bagging", [[0], [1], [2], [3]], [5, 5, 5, 5], 1)
    (result,) = check(ensemble.BaggingRegressor(oob_score=True), case=case).results
    assert (result.outcome, result.step) == ("known", "bagging.out_of_bag")
    run = subprocess.run([sys.executable, "-c", result.snippet], capture_output=True, text=True)
    assert "0." in run.stdout.splitlines()[-1]


class ShrunkOutOfBag(ensemble.RandomForestRegressor):
    def fit(self, X, y, sample_weight=None):
        super().fit(X, y, sample_weight)
        if self.oob_score:
            self.oob_prediction_ *= 1 - 1e-9
        return self


class DropsLastMember(ensemble.BaggingRegressor):
    def predict(self, X):
        pairs = [*zip(self.estimators_, self.estimators_features_)]
        return np.mean([tree.predict(X[:, own]) for tree, own in pairs[:-1] or pairs], axis=0)


class StagesLag(ensemble.AdaBoostRegressor):
    def staged_predict(self, X):
        stages = [*super().staged_predict(X)]
        return stages[:1] + stages[:-1]


class WeightsDropped(ensemble.StackingRegressor):
    def fit(self, X, y, sample_weight=None):
        return super().fit(X, y)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("estimator", "step"),
    [
        (ShrunkOutOfBag(oob_score=True), "random_forest.out_of_bag"),
        (DropsLastMember(), "bagging.predict"),
        (StagesLag(), "adaboost_r2.staged"),
        (WeightsDropped(TREES), "stacking.weights"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_subclass_fails_beside_the_known_deviations(estimator, step):
    assert list_steps(check(estimator), "fail") == {step}


@pytest.mark.parametrize(
    ("estimator", "reason"),
    [
        (ensemble.BaggingRegressor(Ridge()), "Ridge"),
        (ensemble.RandomForestClassifier(class_weight="balanced"), "class_weight"),
        (ensemble.StackingRegressor(TREES, cv="prefit"), "prefit"),
    ],
)
def test_what_cannot_be_verified_is_unsupported(estimator, reason):
    for result in check(estimator).results:
        assert result.outcome == "unsupported"
        assert reason in result.message


@pytest.mark.slow
@pytest.mark.parametrize(
    "estimator",
    [
        ensemble.AdaBoostRegressor(DecisionTreeRegressor(max_depth=1), loss="square"),
        ensemble.BaggingRegressor(max_samples=0.6, max_features=2, bootstrap=False),
        ensemble.BaggingClassifier(DecisionTreeClassifier(criterion="entropy"), max_samples=0.7),
        ensemble.RandomForestRegressor(min_samples_leaf=3, max_features="sqrt"),
        ensemble.RandomForestClassifier(bootstrap=False, max_features="log2"),
        ensemble.RandomForestRegressor(criterion="poisson", min_impurity_decrease=0.01),
        ensemble.ExtraTreesClassifier(criterion="log_loss", min_samples_leaf=2),
        ensemble.StackingRegressor(TREES, n_jobs=2),
        ensemble.StackingClassifier(TREES, cv=KFold(shuffle=True), stack_method="predict"),
        ensemble.VotingClassifier([("a", "drop"), *TREES, ("b", Ridge())], weights=[5, 0, 1]),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
@pytest.mark.sampled
def test_other_settings_conform(estimator):
    report = check(estimator, seed=1)
    assert report.ok, report
    assert not report.notices


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["adaboost_r2", "bagging", "random_forest", "stacking"])
def test_the_oldest_scikit_learn_conforms_on_python_3_9(algorithm):
    report = check(resolve_target("sklearn", get_interpreter("OLDEST")), algorithm=algorithm)
    assert report.ok, report
    assert not report.notices


@pytest.mark.slow
def test_only_the_plain_stacker_of_mlxtend_trains_in_sample():
    report = check(resolve_target("mlxtend", get_interpreter("ENSEMBLES")), known=False)
    outcomes = {(r.offer.rpartition("-")[2], r.outcome, r.step) for r in report.results}
    assert outcomes == {("cv", "pass", None), ("plain", "fail", "stacking.in_sample")}


@pytest.mark.slow
def test_balanced_bagging_conforms():
    report = check(resolve_target("imbalanced-learn", get_interpreter("ENSEMBLES")))
    assert report.ok, report
    assert not report.notices


@pytest.mark.slow
@pytest.mark.parametrize("name", ["RUSBoost", "EasyEnsemble"])
def test_other_resamplers_are_unsupported(name):
    report = check(
        resolve_target(f"imblearn.ensemble:{name}Classifier", get_interpreter("ENSEMBLES"))
    )
    assert {result.outcome for result in report.results} == {"unsupported"}


@pytest.mark.slow
def test_wekas_stacking_c_conforms():
    report = check(create_program("weka-3.6"), algorithm="stacking_c")
    assert {result.outcome for result in report.results} == {"pass"}
