"""The registry, and the parameter tables of scikit-learn and of the libraries built on it."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn import ensemble
from sklearn.tree import DecisionTreeClassifier

from ensemble_conformance import Case, adapt, audit, check
from ensemble_conformance.libraries.parameters import (
    AuditOnly,
    Modelled,
    ParameterTable,
    Unsupported,
)
from ensemble_conformance.libraries.registry import find_libraries
from optional_dependencies import get_interpreter

# Prints the parameters of a library's estimators, and of their trees, that no table lists.
LIST_UNKNOWN_PARAMETERS = """
import sys
from sklearn.tree import DecisionTreeClassifier
from ensemble_conformance.libraries.registry import find_libraries
from ensemble_conformance.libraries.scenarios import ScenarioAdapter

library = find_libraries()[sys.argv[1]]
subject = library.load(library.subject)()
for adapter in getattr(subject, "parts", {None: subject}).values():
    if isinstance(adapter, ScenarioAdapter):
        continue
    names = {*adapter.estimator.get_params(deep=False)}
    if getattr(adapter, "base", None):
        names |= {adapter.prefix + name for name in DecisionTreeClassifier().get_params()}
    print(sorted(names - adapter.table.names.keys()))
"""

X = np.random.default_rng(0).normal(size=(60, 3)).round(2)
TARGETS = X[:, 0] + X[:, 1] * X[:, 2]
LABELS = (TARGETS > 0).astype(int)
WEIGHTS = np.arange(60) % 4 + 1.0


@pytest.mark.parametrize(
    ("library", "environment"),
    [
        ("sklearn", None),
        ("sklearn", "OLDEST"),
        ("mlxtend", "ENSEMBLES"),
        ("imbalanced-learn", "ENSEMBLES"),
        ("logitboost", "LOGITBOOST"),
    ],
)
def test_the_tables_list_every_parameter(library, environment, monkeypatch, pytestconfig):
    python = get_interpreter(environment) if environment else sys.executable
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath / "conformance"))
    output = subprocess.check_output([python, "-c", LIST_UNKNOWN_PARAMETERS, library], text=True)
    assert set(output.splitlines()) == {"[]"}


def test_the_registry_imports_no_library():
    script = (
        "import sys; from ensemble_conformance.libraries.registry import find_libraries;"
        "print(len(find_libraries()), 'numpy' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.split() == [str(len(find_libraries())), "False"]


def test_one_table_gives_conventions_refusals_and_unverified_parts():
    table = ParameterTable(
        {
            "lambda": Modelled(0, aliases=["reg_lambda"], convention="l2"),
            "alpha": AuditOnly(0, convention="l1"),
            "subsample": Unsupported(1, reason="rows are sampled", part="leaves"),
        }
    )
    assert table.find_refusal(table.resolve({"reg_lambda": 2})) is None
    values = table.resolve({"reg_lambda": 2, "alpha": 3, "subsample": 0.5})
    assert table.get_conventions(values) == {"l2": 2, "l1": 3}
    assert table.find_refusal(values) == (
        "cannot verify alpha=3 (it needs 0), subsample=0.5 (it needs 1)"
    )
    assert table.find_unverified(values) == {"leaves": "rows are sampled"}


def test_an_unknown_parameter_is_unsupported_unless_it_has_its_default():
    class Extended(ensemble.GradientBoostingRegressor):
        def __init__(self, dropout=0.0):
            super().__init__(n_estimators=2)
            self.dropout = dropout

    assert adapt(Extended()).algorithms[0].unsupported is None
    assert audit(Extended().fit(X, TARGETS), X, TARGETS).ok
    assert "dropout=0.5" in adapt(Extended(0.5)).algorithms[0].unsupported
    assert "dropout=0.5" in audit(Extended(0.5).fit(X, TARGETS), X, TARGETS).unverified["leaves"]


def test_categorical_trees_in_adaboost_are_unsupported():
    if "categorical_features" not in DecisionTreeClassifier().get_params():
        pytest.skip("this release's trees have no categorical features")
    tree = DecisionTreeClassifier(max_depth=1, categorical_features=[0])
    estimator = ensemble.AdaBoostClassifier(tree, n_estimators=2)
    assert set(check(estimator).counts()) == {"unsupported"}
    codes = np.arange(15.0)[:, None] % 3
    labels = (codes[:, 0] == 1).astype(int)
    labels[0] = 1
    report = audit(estimator.fit(codes, labels), codes, labels)
    assert report.failure is None
    assert "categorical" in report.unverified["leaves"]


def create_booster(criterion, factor):
    """Return a booster that trains with `factor` times its min_impurity_decrease."""
    if criterion == "squared_error":
        booster = ensemble.GradientBoostingRegressor(n_estimators=8, random_state=0)
        name = "min_impurity_decrease"
    else:
        tree = DecisionTreeClassifier(criterion=criterion, max_depth=3)
        booster = ensemble.AdaBoostClassifier(tree, n_estimators=8, random_state=0)
        name = "estimator__min_impurity_decrease"

    class Scaled(type(booster)):
        def fit(self, X, y, sample_weight=None):
            self.set_params(**{name: 0.04 * factor})
            super().fit(X, y, sample_weight)
            return self.set_params(**{name: 0.04})

    return Scaled(**booster.set_params(**{name: 0.04}).get_params(deep=False))


@pytest.mark.parametrize("factor", [1, 0, np.log(2), 1 / np.log(2)])
@pytest.mark.parametrize("criterion", ["squared_error", "gini", "entropy"])
@pytest.mark.slow
@pytest.mark.sampled
def test_min_impurity_decrease_is_verified_by_check_and_audit(criterion, factor):
    booster = create_booster(criterion, factor)
    is_regression = criterion == "squared_error"
    y = TARGETS if is_regression else LABELS
    algorithm, loss = ("gradient_boosting", "squared") if is_regression else ("adaboost", None)
    options = {"max_depth": 3, "learning_rate": 0.5, "sample_weight": WEIGHTS.tolist()}
    case = Case(algorithm, X.tolist(), y.tolist(), 8, loss, **options)
    assert check(adapt(booster, like="sklearn"), case=case).exit_code == (0 if factor == 1 else 1)
    report = audit(booster.fit(X, y, WEIGHTS), X, y, WEIGHTS)
    assert (report.ok, report.failure is None) == (factor == 1, factor == 1)


@pytest.mark.slow
@pytest.mark.parametrize("factor", [1, 0, 1 / np.log(2)])
@pytest.mark.parametrize("criterion", ["squared_error", "gini", "entropy"])
@pytest.mark.sampled
def test_the_whole_run_verifies_min_impurity_decrease(criterion, factor):
    report = check(adapt(create_booster(criterion, factor), like="sklearn"))
    assert report.exit_code == (0 if factor == 1 else 1), report
