"""A user's own file of known deviations."""

import json
from dataclasses import replace

import pytest

from ensemble_conformance import Reply, check
from mutants import MUTANTS
from subjects import EditingAdapter, ProtocolAdapter, make_adapter, make_clipping_adapter


@pytest.fixture(scope="module")
def known(tmp_path_factory):
    path = tmp_path_factory.mktemp("known") / "known.json"
    assert check(make_clipping_adapter(1e4), known=path, record=True).exit_code == 1
    return path


def test_a_recorded_deviation_is_known_and_stays_visible(known):
    report = check(make_clipping_adapter(1e4), known=known)
    assert report.ok
    assert report.counts()["known"] == len(json.loads(known.read_text())["deviations"]) > 0
    assert "KNOWN" in str(report)


def test_a_record_that_no_longer_occurs_fails(known):
    report = check(make_adapter("logitboost"), known=known)
    assert {r.step for r in report.results if r.outcome == "fail"} == {"known.stale"}


@pytest.mark.slow
def test_a_record_hides_no_other_value_in_the_same_step(known):
    first = json.loads(known.read_text())["deviations"][0]
    report = check(make_clipping_adapter(1.001e4), known=known)
    (result,) = (r for r in report.results if r.check == first["check"])
    assert (result.outcome, result.step) == ("fail", first["step"])


@pytest.mark.slow
def test_a_record_hides_no_second_fault_in_the_same_check(known):
    first = json.loads(known.read_text())["deviations"][0]["check"]

    def edit(case, reply):
        is_wrong = case.rounds == 17 and len(case.X) == 4
        return replace(reply, predictions=[1 - k for k in reply.predictions]) if is_wrong else reply

    report = check(EditingAdapter(make_clipping_adapter(1e4), edit), known=known)
    assert first.endswith("/farther-wrong-side")
    assert [r.check for r in report.results if r.outcome == "fail"] == [first]


@pytest.mark.slow
def test_a_new_case_is_matched_by_its_symptom_as_well_as_the_localized_step(tmp_path):
    """One fit shows wrong weights as a wrong α."""
    subject = ProtocolAdapter(MUTANTS["reweight_ignores_rate"]())
    path = tmp_path / "known.json"
    check(subject, known=path, record=True)
    records = json.loads(path.read_text())["deviations"]
    steps = {record["step"] for record in records}
    assert "adaboost.reweight" in steps
    assert "adaboost.alpha" not in steps
    assert check(subject, known=path, seed=5).ok


@pytest.mark.slow
def test_a_recorded_step_hides_no_fault_in_another_step_of_a_new_case(tmp_path, monkeypatch):
    subject = make_adapter("gradient_boosting", "squared", compute_initial_score=lambda _: 0.123)
    recorded_cases = []

    def keep_case(case, reply):
        recorded_cases.append(case)
        return reply

    def change_new_predictions(case, reply):
        predictions = [2 * value + 1 for value in reply.predictions]
        return reply if case in recorded_cases else replace(reply, predictions=predictions)

    monkeypatch.setattr("ensemble_conformance.execution.shrinker.MAX_FITS", 0)
    path = tmp_path / "known.json"
    check(EditingAdapter(subject, keep_case), known=path, record=True)
    assert check(subject, known=path, seed=5, examples=5).ok
    for options in ({"seed": 5}, {"examples": 5}):
        report = check(EditingAdapter(subject, change_new_predictions), known=path, **options)
        failures = [(r.check, r.step) for r in report.results if r.outcome == "fail"]
        assert failures == [("gradient_boosting-squared-tree/search", "gradient_boosting.predict")]


def test_a_file_without_symptoms_is_read(known, tmp_path):
    stored = json.loads(known.read_text())
    path = tmp_path / "known.json"
    for record in stored["deviations"]:
        del record["symptoms"]
    path.write_text(json.dumps(stored))
    assert check(make_clipping_adapter(1e4), known=path).ok


@pytest.fixture
def edited_known(known, tmp_path):
    stored = json.loads(known.read_text())
    path = tmp_path / "known.json"
    for record in stored["deviations"]:
        record["reason"] = "the user's reason"
    path.write_text(json.dumps(stored))
    return path


def get_reasons(path):
    return [record["reason"] for record in json.loads(path.read_text())["deviations"]]


@pytest.mark.parametrize(
    ("edit", "budget"),
    [
        (lambda case, reply: 1 / 0, None),
        (lambda case, reply: 1 / 0 if case.rounds == 17 else reply, None),
        (lambda case, reply: Reply(unsupported="no"), None),
        (lambda case, reply: reply, 1e-9),
    ],
    ids=["always crashes", "sometimes crashes", "unsupported", "budget exceeded"],
)
def test_an_incomplete_run_leaves_the_file_unchanged(edited_known, edit, budget):
    original = edited_known.read_bytes()
    report = check(
        EditingAdapter(make_clipping_adapter(1e4), edit),
        known=edited_known,
        record=True,
        budget=budget,
    )
    assert edited_known.read_bytes() == original
    assert "Nothing was written" in str(report)


@pytest.mark.slow
def test_a_reason_survives_a_fix_and_an_unsupported_check(edited_known):
    reasons = get_reasons(edited_known)

    def edit(case, reply):
        return Reply(unsupported="no") if case.rounds > 1 else reply

    check(EditingAdapter(make_clipping_adapter(1e4), edit), known=edited_known, record=True)
    assert get_reasons(edited_known)
    fixed = make_clipping_adapter(1e4)
    fixed.algorithms = [replace(fixed.algorithms[0], conventions={"response_clip": 1e4})]
    check(fixed, known=edited_known, record=True)
    assert get_reasons(edited_known) == []
    check(make_clipping_adapter(1e4), known=edited_known, record=True)
    assert get_reasons(edited_known) == reasons


def test_an_error_is_recorded_in_a_new_file(tmp_path):
    subject = EditingAdapter(
        make_adapter("adaboost"), lambda case, reply: 1 / 0 if len(case.X) == 2 else reply
    )
    assert check(subject, known=tmp_path / "known.json", record=True).exit_code == 3
    counts = check(subject, known=tmp_path / "known.json").counts()
    assert (counts["error"], counts["known"] > 0) == (0, True)
