"""The report names the line that was changed in a class that declares nothing."""

import json
from dataclasses import replace

import numpy as np
import pytest

from ensemble_conformance import Case, adapt, check
from ensemble_conformance.cases.fixed import PLAIN
from ensemble_conformance.diagnosis.localization.edits import (
    list_extensions,
    list_replacements,
    normalize_formula,
)
from ensemble_conformance.diagnosis.presets import is_natural
from ensemble_conformance.reporting.report import read_report

SOURCE = """
class Booster:
    def __init__(self, n_estimators=5, eta=0.3, max_depth=3, reg_lambda=1.5, min_child_weight=0.25):
        self.n_estimators = n_estimators
        self.eta = eta
        self.max_depth = max_depth
        self.reg_lambda = reg_lambda
        self.min_child_weight = min_child_weight

    def fit(self, X, y, sample_weight=None):
        w = np.ones(len(y)) if sample_weight is None else sample_weight
        self.base = np.log(w[y == 1].sum() / w[y == 0].sum())
        margin = np.full(len(y), self.base)
        self.trees = []
        for _ in range(self.n_estimators):
            p = 1 / (1 + np.exp(-margin))
            self.trees.append(self.grow(X[w > 0], np.c_[w * (p - y), w * p * (1 - p)][w > 0], 0))
            margin = margin + self.eta * self.apply(self.trees[-1], X)

    def grow(self, X, terms, depth):
        G, H = terms.sum(axis=0)
        best = G**2 / (H + self.reg_lambda), None, None
        for j in range(X.shape[1] * (depth < self.max_depth)):
            for t in np.unique(X[:, j])[1:]:
                sides = terms[X[:, j] < t].sum(axis=0), terms[X[:, j] >= t].sum(axis=0)
                score = sum(g**2 / (h + self.reg_lambda) for g, h in sides)
                if min(sides[0][1], sides[1][1]) >= self.min_child_weight and score > best[0]:
                    best = score, j, t
        _, j, t = best
        if j is None:
            return -G / (H + self.reg_lambda)
        return j, t, *(self.grow(X[s], terms[s], depth + 1) for s in (X[:, j] < t, X[:, j] >= t))

    def apply(self, tree, X):
        if not isinstance(tree, tuple):
            return tree
        j, t, left, right = tree
        return np.where(X[:, j] < t, self.apply(left, X), self.apply(right, X))

    def staged_decision_function(self, X):
        scores = np.full(len(X), self.base)
        for tree in self.trees:
            scores = scores + self.eta * self.apply(tree, X)
            yield scores

    def decision_function(self, X):
        return [*self.staged_decision_function(X)][-1]

    def predict(self, X):
        return (self.decision_function(X) > 0) * 1
"""
CONVENTIONS = {"leaf": "newton", "split": "newton", "l2": 1.5, "min_leaf_weight": 0.25}
# By name: the changed text, its replacement, the start of the quantity, and the formula shown.
MUTANTS = {
    "hessian": ("w * p * (1 - p)", "w * p", "hessian", "w*p"),
    "weights": ("w * (p - y)", "p - y", "gradient", "p - y"),
    "link": ("exp(-margin)", "exp(-margin / 2)", "probability p", "1/(1 + exp(-score/2))"),
    "penalty": ("-G / (H + self.reg_lambda)", "-G / H", "leaf value", "-G/H"),
    "margin": ("margin + self.eta", "self.base + self.eta", "update", "initial_score + eta*leaf"),
    "routing": ("where(X[:, j] < t", "where(X[:, j] <= t", "routing", "x <= above"),
    "depth": ("depth < self", "depth <= self", "depth limit", "depth <= max_depth"),
    "limit": ("min(sides[0][1], sides[1][1])", "sides[0][1]", "test", "H_L >= min_child_weight"),
}


def create_mutant(old, new):
    assert SOURCE.count(old) == 1
    namespace = {"np": np, "__name__": __name__}
    exec(SOURCE.replace(old, new), namespace)
    return namespace["Booster"]()


def check_declared(old, new, max_depth=1):
    """Return the report on one weighted case, which skips the inference of conventions."""
    adapter = adapt(create_mutant(old, new), loss="binomial", conventions=CONVENTIONS)
    template = PLAIN.replace(w=[0.25 + index % 5 / 2 for index in range(12)], depth=max_depth)
    return check(adapter, case=template.create_case(adapter.algorithms[0]))


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.exhaustive] * (name != "hessian")) for name in MUTANTS],
)
@pytest.mark.slow
def test_the_only_cause_is_the_changed_formula(name, tmp_path):
    old, new, quantity, actual = MUTANTS[name]
    report = check_declared(old, new, max_depth=2 if name == "limit" else 1)
    (cause,) = report.results[0].causes
    assert (cause.quantity[: len(quantity)], cause.actual) == (quantity, actual)
    assert f"Wrong {cause.quantity} (Algorithm 2.2" in str(report)
    assert f"behaves as:  {actual}" in str(report)
    assert "behaves as:" in report._repr_html_()
    assert "behaves as:" in report.as_bug_report()
    (path := tmp_path / "report.json").write_text(json.dumps(report.as_json()))
    assert read_report(path).results[0].causes == [cause]


@pytest.mark.slow
def test_changes_that_give_the_same_scores_are_all_named():
    (result,) = check_declared("w * (p - y)", "w * (y - p)").results
    assert {cause.actual for cause in result.causes} == {"w*(y - p)", "G/(H + reg_lambda)", "-eta"}
    assert result.message.startswith("Wrong scores, with 3 possible causes")


@pytest.mark.slow
@pytest.mark.exhaustive
def test_without_a_cause_the_report_has_the_settings_that_hide_the_fault():
    report = check(create_mutant("-G / (H + self.reg_lambda)", "-G / (H + 1.37 * self.reg_lambda)"))
    failure = report.most_telling([result for result in report.results if result.case])
    assert report.entries[0].conventions == CONVENTIONS
    assert (failure.step, failure.causes, failure.hint) == ("gradient_boosting.leaf", None, None)
    assert "It is right with reg_lambda = 0. It is still wrong without sample" in failure.evidence
    assert str(report).index("No variant matches") < str(report).index("FAIL")


@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_failing_class_is_held_to_what_its_parameters_imply():
    """Gradient steps with a scale of 0.173 explain its fits without weights."""
    case = Case("gradient_boosting", [[0], [1]], [0, 1], 1, "binomial", sample_weight=[2, 3])
    report = check(create_mutant("w * p * (1 - p)", "w**0"), case=case)
    assert report.entries[0].conventions == CONVENTIONS
    assert [cause.quantity for cause in report.results[0].causes] == ["hessian"]


def test_a_guess_that_contradicts_a_parameter_is_not_natural():
    offer = replace(adapt(create_mutant("class", "class")).algorithms[0], conventions={"l2": 1.5})
    stated = {"l2": 1.5, "min_gain": 0}
    assert is_natural(offer, stated, CONVENTIONS)
    assert not is_natural(offer, stated, CONVENTIONS | {"min_gain": 10})
    assert not is_natural(offer, stated, {"l2": 1.5, "gradient_scale": 0.25})


@pytest.mark.parametrize(
    ("old", "new"),
    [("score > best[0]", "False"), ("where(X[:, j] < t", "where(X[:, j] <= t")],
    ids=["no-split", "all-left"],
)
def test_a_constant_model_is_probed_as_logistic_boosting(old, new):
    adapter = adapt(create_mutant(old, new))
    offer = adapter.algorithms[0]
    assert (offer.loss, offer.log_odds, adapter.trainer.labels) == ("binomial", True, [0, 1])


def test_edits_drop_replace_and_add_one_operation():
    edits = {*map(normalize_formula, list_replacements("-G/(H + l2)", ["n"]))}
    assert edits >= {"-G/H", "G/(H + l2)", "-G/(n + l2)", "-G/H + l2"}
    assert "G/H" not in edits
    edits = {*map(normalize_formula, list_extensions("-G/(H + l2)", ["n"]))}
    assert edits >= {"-G/(H + 2*l2)", "-G/(H + l2)/n"}
