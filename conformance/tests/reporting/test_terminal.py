"""The text of a run: the verdict comes first, and a pass fits one screen."""

from dataclasses import replace

import pytest

from ensemble_conformance import Case, Report, check
from ensemble_conformance.reporting.results import OfferEntry, Result
from subjects import make_adapter, scale_steps

TRACE = "XGBoostError: Check failed\nStack trace:\n  [bt] (0) libxgboost.so"


def create_passing_report(estimator_count, issue_count):
    entries = [
        OfferEntry(f"offer-{i}", f"Estimator{i // 2}", "Bagging, regression", "", {}, ["a rule"])
        for i in range(2 * estimator_count)
    ]
    results = [Result(f"{e.offer}/a", e.offer, "bagging", None, "pass", rounds=5) for e in entries]
    known = replace(results[0], outcome="known", message=TRACE, step="subject.error")
    results += [replace(known, reason=f"{i} " * 200, issue=f"i{i}") for i in range(issue_count)]
    results.append(replace(results[0], outcome="unsupported", message="too many bins"))
    return Report("library", "1.0", results, entries)


@pytest.mark.parametrize(("estimator_count", "issue_count"), [(2, 3), (16, 13), (16, 25)])
def test_a_pass_fits_one_screen(estimator_count, issue_count):
    report = create_passing_report(estimator_count, issue_count)
    text = str(report)
    lines = text.splitlines()
    assert lines[0].startswith("Conforms, apart from its known issues. library 1.0")
    assert len(lines) <= 36
    assert max(map(len, lines)) <= 140
    assert sum(" Estimator" in line for line in lines) == estimator_count
    assert f"i{issue_count - 1}" in text
    assert "too many bins" in text
    assert "Stack trace" not in text
    assert "Stack trace" in report.describe(verbose=True)
    assert "a rule" in report.describe(verbose=True)


def test_offers_that_fail_one_step_share_a_paragraph():
    adapter = scale_steps(2, make_adapter("logitboost"))
    report = check(adapter, case=Case("logitboost", [[0], [1]], [0, 1], 1))
    results = [replace(report.results[0], offer=f"offer-{i}") for i in range(5)]
    report = replace(report, results=results)
    assert str(report).startswith("Does not conform.")
    assert str(report).count("FAIL ") == 1
    assert report.describe(verbose=True).count("FAIL ") == 5
