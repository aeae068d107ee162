"""The verifiers of `details` replies, on correct implementations and mutants."""

import json
import shlex
import sys
from dataclasses import replace
from math import comb, inf
from pathlib import Path

import msgspec
import numpy as np
import pytest

from ensemble_conformance import Case, Offer, check
from ensemble_conformance.api import MAX_EXAMPLES
from ensemble_conformance.cli.main import main
from ensemble_conformance.core.errors import UsageError
from ensemble_conformance.core.steps import STEPS
from ensemble_conformance.execution.subjects.base import MAX_OFFERS
from ensemble_conformance.verification.ensembles.tallies import (
    FALSE_ALARMS_PER_FIT,
    MAX_TALLIES_PER_FIT,
    Tally,
)
from mutants import CORRECT, MUTANTS
from mutants.base.ensemble import Ensemble
from subjects import EditingAdapter, ProtocolAdapter, find_first_failure

FAMILIES = ["r2", "filtering", "bagging", "forest", "stacking", "stacking_c", "voting"]
QUICK_MUTANTS = ["half_vote", "third_from_second", "out_of_bag_zero", "in_sample", "no_class_term"]
# Where the rows of a leaf differ in their targets, a wrong gradient looks like a wrong leaf.
ALTERNATIVE_STEPS = {"classes_updated_in_turn": "gradient_boosting.leaf"}
X = [[float(i), i * i % 7] for i in range(9)]
LABELS = [0, 1, 0, 0, 1, 1, 0, 1, 1]


def list_params(classes, quick):
    names = [name for name, cls in classes.items() if issubclass(cls, Ensemble)]
    return [pytest.param(name, marks=[] if name in quick else pytest.mark.slow) for name in names]


@pytest.mark.parametrize("name", list_params(CORRECT, FAMILIES))
@pytest.mark.sampled
def test_the_correct_implementation_passes(name):
    report = check(ProtocolAdapter(CORRECT[name]()), seed=1)
    assert report.ok, report
    assert report.counts()["pass"] > 0.9 * len(report.results)


@pytest.mark.parametrize("name", list_params(MUTANTS, QUICK_MUTANTS))
def test_the_mutant_is_detected_at_its_step_with_a_small_case(name, monkeypatch):
    subject = ProtocolAdapter(MUTANTS[name]())
    step = MUTANTS[name].step
    result = find_first_failure(subject)
    assert result
    # Evidence against chance needs many draws, so those cases stay large.
    if not step.endswith("draws"):
        monkeypatch.setattr("ensemble_conformance.execution.shrinker.MAX_SECONDS", inf)
        (result,) = check(subject, case=msgspec.convert(result.case, Case)).results
        assert len(result.case["X"]) <= 12
    assert result.outcome == "fail"
    assert result.step in (step, ALTERNATIVE_STEPS.get(name, step))
    assert step in STEPS


@pytest.mark.slow
def test_a_program_is_checked_and_its_smallest_case_fails_again(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
    command = shlex.join([sys.executable, "-m", "mutants", "left_in_fold_order"])
    report = tmp_path / "report.json"
    case = tmp_path / "case.json"
    assert main(["check", "--command", command, "--jobs", "1", "--json", str(report)]) == 1
    first = json.loads(report.read_text())["results"][0]
    assert first["step"] == "stacking.order"
    case.write_text(json.dumps(first["case"]))
    assert main(["check", "--command", command, "--case", str(case)]) == 1


@pytest.mark.parametrize("seed", range(20))
def test_the_majority_keeps_schapires_bound(seed):
    rng = np.random.default_rng(seed)
    x = rng.random((40, 3))
    w = rng.random(40)
    y = (x.sum(axis=1) > 1.5) * 1
    case = Case("filtering", x.tolist(), y.tolist(), 1, sample_weight=w.tolist())
    root = CORRECT["filtering"]().fit(case.request())["details"]

    def compute_error(h):
        return np.dot(h["weights"], h["outputs"] != y)

    max_error = max(map(compute_error, root["parts"]))
    assert len(root["parts"]) == 3
    assert compute_error(root) <= 3 * max_error**2 - 2 * max_error**3


@pytest.mark.parametrize(("trials", "p"), [(90, 0.5), (1000, 1 / 16), (600, 0.36), (40, 0.9)])
def test_the_limits_of_a_tally_hold_against_the_exact_binomial(trials, p):
    tally = Tally("", np.zeros((trials, 1)), np.full((trials, 1), p))
    (low,), (high,) = tally.compute_limits()
    alarms = [k for k in range(trials + 1) if not low <= k <= high]
    rate = sum(comb(trials, k) * p**k * (1 - p) ** (trials - k) for k in alarms)
    assert 0 < rate <= FALSE_ALARMS_PER_FIT / MAX_TALLIES_PER_FIT


def test_the_longest_run_has_fewer_false_alarms_than_one_in_a_million():
    assert FALSE_ALARMS_PER_FIT * MAX_OFFERS * 2 * MAX_EXAMPLES <= 1e-6


def edit_first_member(**fields):
    def edit(case, reply):
        first, *others = reply.details["members"]
        return replace(reply, details={"members": [first | fields, *others]})

    return edit


@pytest.mark.parametrize(
    ("name", "edit", "message"),
    [
        ("bagging", lambda case, reply: replace(reply, details=None), "`members`"),
        ("bagging", edit_first_member(sample=[9]), "a sample must list numbers"),
        ("bagging", edit_first_member(outputs=[1]), "outputs must hold one number for each"),
        ("forest", edit_first_member(splits=None), "must show its `splits`"),
        ("forest", edit_first_member(splits={"": [2, 0.5]}), "feature must be from 0"),
    ],
)
def test_a_reply_of_the_wrong_shape_is_an_error_that_names_the_cause(name, edit, message):
    subject = EditingAdapter(ProtocolAdapter(CORRECT[name]()), edit)
    (result,) = check(subject, case=Case(CORRECT[name].algorithm, X, LABELS, 2)).results
    assert result.outcome == "error"
    assert message in result.message


def test_a_learner_that_is_not_finite_fails():
    subject = EditingAdapter(
        ProtocolAdapter(CORRECT["r2"]()), edit_first_member(outputs=["NaN"] * 9)
    )
    case = Case("adaboost_r2", X, LABELS, 2, variant="linear")
    assert check(subject, case=case).results[0].step == "adaboost_r2.leaf"


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (Case("bagging", X, LABELS, 2, options={"sead": 1}), "unknown field `sead`"),
        (Case("filtering", X, LABELS, 7), "at most 6 levels"),
        (Case("stacking", X, LABELS, 1, options={"folds": 10}), "more folds than rows"),
        (Case("stacking", [[0]] * 9, LABELS, 1), "rows must all differ"),
        (Case("random_forest", X, LABELS, 1, loss="squared"), "the loss 'squared' is unknown"),
    ],
)
def test_a_case_that_is_invalid_for_its_algorithm_is_refused(case, message):
    with pytest.raises(UsageError, match=message):
        check(ProtocolAdapter(CORRECT["bagging"]()), case=case)


@pytest.mark.parametrize(
    ("offer", "message"),
    [
        (Offer("bagging", options={"sample_share": 0}), "sample_share"),
        (Offer("bagging", options={"undersample": True}), "only with classes"),
        (Offer("stacking", options={"drop": "first"}), "only with probabilities"),
    ],
)
def test_a_wrong_declaration_is_an_error(offer, message):
    subject = ProtocolAdapter(CORRECT["bagging"]())
    subject.algorithms = [offer]
    (result,) = check(subject).results
    assert result.outcome == "error"
    assert message in result.message
