"""A pass needs evidence, NaN is never part of one, and a known issue hides no other fault."""

import json
from contextlib import suppress
from dataclasses import replace
from importlib import import_module

import msgspec
import numpy as np
import pytest

import mutants
from ensemble_conformance import (
    Case,
    Offer,
    Reply,
    UsageError,
    check,
    identify,
    parametrize_with_checks,
)
from ensemble_conformance.cases.fixed import list_fixed_cases
from ensemble_conformance.core.steps import EVIDENCE
from ensemble_conformance.execution.check_runner import CheckRunner, KnownIssueOptions
from ensemble_conformance.execution.checks import plan_case_checks, plan_checks
from ensemble_conformance.execution.evidence import find_missing_steps, order_for_budget
from ensemble_conformance.execution.known_file import KnownFile, Record
from ensemble_conformance.execution.offline import list_requests, verify_transcript
from ensemble_conformance.execution.runner import build_report
from ensemble_conformance.execution.targets import open_subject
from ensemble_conformance.libraries.estimators import adapt
from ensemble_conformance.reporting.pages import render_html, render_markdown
from ensemble_conformance.reporting.report import Report
from ensemble_conformance.reporting.summary import summarize_report
from ensemble_conformance.verification.applicability import can_apply
from ensemble_conformance.verification.rules.losses import LOSSES
from ensemble_reference.variants.conventions import CATALOGUE
from mutants import Booster
from optional_dependencies import require_package
from subjects import EditingAdapter, ProtocolAdapter, make_adapter, scale_steps

SQUARED = ("gradient_boosting", "squared")
LINEAR = (*SQUARED, "linear")


def declare_offer(subject, **fields):
    subject.algorithms = [replace(subject.algorithms[0], **fields)]
    return subject


def restrict_cases(subject, is_supported):
    restricted = EditingAdapter(subject, None)
    restricted.fit = lambda case: (
        subject.fit(case) if is_supported(case) else Reply(unsupported="-")
    )
    return restricted


def is_small(case):
    return case.rounds < 5 and len(case.X) < 13


def run_checks(subject, known_options=None, case=None):
    """Like check(), without the time that shrinking and diagnosis take."""
    runner = CheckRunner(open_subject(subject), known_options or KnownIssueOptions(), shrinks=False)
    offers = runner.subject.hello.algorithms
    checks = plan_case_checks(offers, case) if case else plan_checks(offers, [], seed=0, examples=0)
    return build_report(runner, checks, [*map(runner.run, checks)])


def record_failures(subject, case=None):
    results = run_checks(subject, KnownIssueOptions(recording=True), case).results
    records = [
        Record(r.check, r.step, r.round, r.case, "recorded", [], r.fingerprints)
        for r in results
        if r.fingerprints
    ]
    return KnownIssueOptions(records=KnownFile(1, deviations=records))


def get_missing_steps(report):
    assert report.exit_code == 3, report
    assert not report.counts()["error"], report
    return {step for entry in report.entries for step in entry.missing_evidence}


def build_one_round_subject():
    def update(self, f, step):
        return f + step * (1 if self.round == 1 else 0.5)

    return declare_offer(make_adapter(*SQUARED, update=update), max_rounds=1)


@pytest.fixture(scope="module")
def one_round_report():
    subject = restrict_cases(
        build_one_round_subject(), lambda case: case.rounds == 1 and is_small(case)
    )
    return check(subject)


def test_every_report_format_names_the_missing_step(one_round_report):
    assert get_missing_steps(one_round_report) == {"later_round"}
    summary = summarize_report(one_round_report)
    for page in (str(one_round_report), render_html([summary]), render_markdown([summary])):
        assert EVIDENCE["later_round"] in page
    assert one_round_report.as_json()["entries"][0]["missing_evidence"] == ["later_round"]
    assert (
        one_round_report.outcome()
        == summary.sum_tallies("gradient_boosting").outcome
        == "undecided"
    )


def test_a_stored_report_keeps_its_verdict(one_round_report):
    stored = one_round_report.as_json()
    assert msgspec.convert(stored, Report).exit_code == 3
    del stored["entries"][0]["missing_evidence"]
    assert msgspec.convert(stored, Report).exit_code == 0


@pytest.mark.parametrize(
    ("entry", "is_supported", "expected_steps"),
    [
        (SQUARED, lambda case: len(case.X) == 2, {"split", "leaf"}),
        (SQUARED, lambda case: case.sample_weight is None and is_small(case), {"weights"}),
        (LINEAR, lambda case: len(case.X[0]) == 1 and is_small(case), {"column"}),
        (("adaboost",), lambda case: len(case.X) == 2, {"split", "vote_weight"}),
        (("adaboost",), lambda case: case.rounds == 1 and is_small(case), {"later_round"}),
        (("logitboost",), lambda case: case.rounds == 1 and is_small(case), {"later_round"}),
    ],
)
def test_unsupported_cases_give_no_evidence(entry, is_supported, expected_steps):
    report = check(restrict_cases(make_adapter(*entry), is_supported))
    assert get_missing_steps(report) >= expected_steps


def test_evidence_is_required_of_each_offer():
    subject = ProtocolAdapter(Booster())
    subject.algorithms = subject.algorithms[:2]
    report = check(restrict_cases(subject, lambda case: case.loss is None and is_small(case)))
    assert report.exit_code == 3
    assert [bool(entry.missing_evidence) for entry in report.entries] == [False, True]


@pytest.mark.parametrize(
    ("conventions", "expected_step"),
    [
        ({"min_leaf_rows": 1e9}, "split"),
        ({"min_gain": 1e300}, "split"),
        ({"leaf_clip": 0}, "leaf"),
        ({"shrinkage": 0}, "leaf"),
    ],
)
def test_a_constant_model_gets_no_verdict(conventions, expected_step):
    constant = declare_offer(scale_steps(0, make_adapter(*SQUARED)), conventions=conventions)
    report = check(restrict_cases(constant, is_small))
    assert expected_step in get_missing_steps(report)


def test_steps_too_small_to_change_the_gradient_decide_no_later_round():
    subject = make_adapter("logitboost", update_scores=lambda self, f, step: f + 1e-30 * step)
    subject = declare_offer(subject, conventions={"shrinkage": 1e-30})
    report = check(restrict_cases(subject, is_small))
    assert "later_round" in get_missing_steps(report)


def test_xgboost_without_splits_gets_no_verdict():
    require_package("xgboost")
    from xgboost import XGBRegressor

    subject = adapt(XGBRegressor(gamma=1e30, n_jobs=1))
    assert "split" in get_missing_steps(check(restrict_cases(subject, is_small)))


@pytest.mark.parametrize(
    ("name", "expected_step"),
    [
        ("bagging", "aggregate"),
        ("forest", "aggregate"),
        ("stacking", "aggregate"),
        ("r2", "later_round"),
        ("filtering", "later_round"),
    ],
)
def test_an_ensemble_of_one_member_gets_no_verdict(name, expected_step):
    subject = declare_offer(ProtocolAdapter(mutants.CORRECT[name]()), max_rounds=1)
    report = check(restrict_cases(subject, lambda case: case.rounds == 1 and is_small(case)))
    assert expected_step in get_missing_steps(report)


def test_draws_by_weight_give_evidence_only_with_enough_samples():
    subject = declare_offer(ProtocolAdapter(mutants.CORRECT["draws_by_weight"]()))
    assert run_checks(subject).exit_code == 0
    few_samples = restrict_cases(subject, lambda case: case.rounds * len(case.X) < 20)
    assert "weights" in get_missing_steps(run_checks(few_samples))


def test_a_budget_that_ends_before_the_weights_gives_no_verdict():
    subject = make_adapter(*SQUARED)
    unweighted = EditingAdapter(
        subject, lambda case, _: subject.fit(replace(case, sample_weight=None))
    )
    assert get_missing_steps(check(unweighted, budget=1e-9)) == {"weights"}


def test_a_budget_runs_the_evidence_of_every_offer_first():
    runner = CheckRunner(open_subject(ProtocolAdapter(Booster())))
    offers = runner.subject.hello.algorithms[:4]
    checks = order_for_budget(plan_checks(offers, [], seed=0, examples=0))
    results = [*map(runner.run, checks[: 3 * len(offers)])]
    assert [find_missing_steps(offer, checks, results) for offer in offers] == [[]] * len(offers)


def test_one_case_needs_no_further_evidence():
    case = Case("gradient_boosting", [[0], [1]], [0, 1], 1, "squared")
    assert check(make_adapter(*SQUARED), case=case).exit_code == 0


def test_a_transcript_needs_evidence(tmp_path):
    booster = Booster()
    hello = booster.hello()
    hello["algorithms"] = [hello["algorithms"][0] | {"max_rounds": 1}]
    offer = replace(msgspec.convert(hello["algorithms"][0], Offer), precision="float64")
    lines = [hello, *map(booster.fit, list(list_requests([offer]))[1:])]
    path = tmp_path / "replies.jsonl"
    path.write_text("\n".join(map(json.dumps, lines)))
    assert get_missing_steps(verify_transcript([path], KnownIssueOptions())) == {"later_round"}


def test_identify_explains_nothing_without_evidence():
    identification = identify(restrict_cases(make_adapter(*SQUARED), lambda case: len(case.X) == 2))
    assert (identification.exit_code, identification.results[0].outcome) == (3, "not judged")
    assert EVIDENCE["split"] in str(identification)


def test_the_summary_test_fails_without_evidence_and_repeats_no_fit():
    fitted_cases = []

    def is_supported(case):
        fitted_cases.append(case)
        return case.rounds == 1 and is_small(case)

    marker = parametrize_with_checks(restrict_cases(make_adapter(*SQUARED), is_supported))
    *tests, summary_test = (parameter.values[0] for parameter in marker.args[1])
    for test in tests:
        with suppress(pytest.skip.Exception):
            test()
    fitted_cases.clear()
    with pytest.raises(pytest.fail.Exception, match=EVIDENCE["later_round"]):
        summary_test()
    assert not fitted_cases


def test_the_summary_test_alone_runs_the_checks_that_it_needs():
    fitted_cases = []
    subject = EditingAdapter(
        make_adapter(*SQUARED), lambda case, reply: fitted_cases.append(case) or reply
    )
    parametrize_with_checks(subject).args[1][-1].values[0]()
    assert 0 < len(fitted_cases) < 5


@pytest.mark.parametrize(
    ("is_broken", "is_supported", "expected_exit_code"),
    [
        (lambda case: True, lambda case: True, 0),
        (lambda case: case.sample_weight, is_small, 0),
        (lambda case: len(case.X) == 2, lambda case: case.rounds == 1 and is_small(case), 3),
    ],
)
def test_a_recorded_crash_replaces_only_the_evidence_that_it_prevents(
    is_broken, is_supported, expected_exit_code
):
    subject = EditingAdapter(
        make_adapter(*SQUARED), lambda c, r: Reply(error="crash") if is_broken(c) else r
    )
    subject = restrict_cases(subject, is_supported)
    report = run_checks(subject, record_failures(subject))
    assert report.counts()["known"]
    assert report.exit_code == expected_exit_code, report


@pytest.mark.parametrize(
    "offer",
    [
        Offer(*SQUARED, conventions={"split": "entropy"}),
        Offer(*SQUARED, conventions={"response_clip": 3}),
        Offer(*SQUARED, conventions={"huber_quantile": 0.9}),
        Offer(*LINEAR, conventions={"min_leaf_rows": 5}),
        Offer("gradient_boosting", "binomial", conventions={"leaf": "median"}),
        Offer("adaboost", conventions={"split": "newton"}),
        Offer("adaboost", conventions={"l2": 1}),
        Offer("bagging", conventions={"l2": 1}),
        Offer("bagging", conventions={"split": "gini"}),
    ],
)
def test_a_convention_that_cannot_apply_is_a_usage_error(offer):
    subject = make_adapter(*SQUARED)
    subject.algorithms = [offer]
    with pytest.raises(UsageError, match=f"{next(iter(offer.conventions))}=.* does not apply"):
        check(subject)


def test_every_convention_applies_to_some_offer():
    offers = [*ProtocolAdapter(Booster()).algorithms, Offer("random_forest")]
    offers += [Offer("gradient_boosting", loss) for loss in LOSSES]
    offers.append(Offer("logitboost", conventions={"growth": "oblivious"}))
    for name, definition in CATALOGUE.items():
        for value in definition.get("choices", [None]):
            assert any(can_apply(offer, name, value) for offer in offers), (name, value)


def test_a_newton_booster_without_a_hessian_guard_fails_on_nan():
    def fit_newton_stumps(case, _):
        y = np.array(case.y)
        groups = np.array(case.X, dtype=int)[:, 0]
        stages = [np.full(len(y), np.log(y.mean() / (1 - y.mean())))]
        with np.errstate(all="ignore"):
            for _ in range(case.rounds):
                p = 1 / (1 + np.exp(-stages[-1]))
                leaves = np.bincount(groups, y - p) / np.bincount(groups, p * (1 - p))
                stages.append(stages[-1] + leaves[groups])
        return Reply(np.array(stages) / 2)

    subject = EditingAdapter(make_adapter("gradient_boosting", "binomial"), fit_newton_stumps)
    subject = declare_offer(subject, conventions={"split": "newton", "leaf": "newton"})
    case = Case("gradient_boosting", [[0]] * 10 + [[1]] * 2, [0] * 10 + [1, 0], 6, "binomial")
    (result,) = run_checks(subject, case=case).results
    assert (result.outcome, result.step) == ("fail", "output.nan")


def get_fixed_case(subject, name):
    offer = replace(subject.algorithms[0], precision="float64")
    return next(case for case_name, _, case in list_fixed_cases(offer) if case_name == name)


def test_unguarded_logitboost_is_undecided_once_it_returns_nan():
    subject = make_adapter("logitboost")
    report = check(subject, case=get_fixed_case(subject, "overshoot"))
    assert (report.exit_code, report.outcome()) == (3, "undecided")
    assert "NaN" in report.results[0].message


@pytest.mark.parametrize("field", ["predictions", "probabilities"])
def test_nan_outputs_fail_beside_scores_that_are_out_of_range(field):
    def edit(case, reply):
        return replace(reply, **{field: ["NaN"] * len(case.rows)})

    subject = make_adapter("logitboost")
    case = replace(get_fixed_case(subject, "overshoot"), rounds=5)
    assert run_checks(subject, case=case).exit_code == 0
    assert run_checks(EditingAdapter(subject, edit), case=case).exit_code == 1


def move_one_leaf(case, reply):
    """Move the last stage of the first row's leaf by a thousandth of its step."""
    scores = np.array(reply.scores, dtype=float)
    steps = scores[-1] - scores[-2]
    scores[-1] += 1e-3 * steps * np.isclose(steps, steps[0])
    return Reply(scores)


@pytest.mark.parametrize("library", ["lightgbm", "catboost"])
def test_a_known_median_hides_no_later_fault_beside_rows_of_zero_weight(library):
    require_package(library)
    subject = import_module(f"ensemble_conformance.libraries.{library}.adapter").create_adapter()
    X = [[0]] * 4 + [[1]] * 4
    y = [0, 10, 3, 7, 100, 110, 104, 130]
    weights = [1, 9, 0, 2, 1, 9, 0, 3]
    case = Case("gradient_boosting", X, y, 3, "absolute", learning_rate=0.5, sample_weight=weights)
    assert run_checks(subject, case=case).outcome() == "known"
    assert run_checks(EditingAdapter(subject, move_one_leaf), case=case).outcome() == "fail"


def test_a_known_outvoted_perfect_learner_hides_no_other_last_vote():
    from sklearn.ensemble import AdaBoostClassifier
    from sklearn.tree import DecisionTreeClassifier

    def append_wrong_vote(case, reply):
        scores = np.array(reply.scores, dtype=float)
        signs = 2 * np.array(case.y) - 1
        scores[-1] = scores[-2] + 2 * signs
        return Reply(np.vstack([scores, scores[-1] - signs]))

    subject = adapt(AdaBoostClassifier(DecisionTreeClassifier(max_depth=2)))
    case = Case("adaboost", [[x] for x in range(6)], [1, 0, 0, 0, 1, 0], 3, max_depth=2)
    assert run_checks(subject, case=case).outcome() == "known"
    assert run_checks(EditingAdapter(subject, append_wrong_vote), case=case).outcome() == "fail"


@pytest.mark.parametrize("row", [0, -1], ids=["training-row", "query-row"])
def test_a_recorded_wrong_vote_hides_no_later_round(row):
    def build_subject(last_factor):
        def edit(case, reply):
            scores = np.array(reply.scores, dtype=float)
            scores[1:, row] += 0.125
            scores[-1] = scores[-2] + last_factor * (scores[-1] - scores[-2])
            return Reply(scores)

        return EditingAdapter(make_adapter("adaboost"), edit)

    case = get_fixed_case(make_adapter("adaboost"), "plain")
    known_options = record_failures(build_subject(1), case)
    assert run_checks(build_subject(1), known_options, case).outcome() == "known"
    assert run_checks(build_subject(2), known_options, case).outcome() == "fail"
