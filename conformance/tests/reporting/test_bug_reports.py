"""A failure or a known issue of `check` as a bug report that stands alone."""

import re

import pytest
from sklearn.ensemble import AdaBoostClassifier, GradientBoostingClassifier
from sklearn.tree import DecisionTreeClassifier

from ensemble_conformance import Case, check
from report_pages import Page, render_markdown
from subjects import make_adapter, scale_steps

PERFECT_LEARNER = Case("adaboost", [[x] for x in range(6)], [1, 0, 0, 0, 1, 0], 2, max_depth=2)


def run_snippet(markdown, capsys):
    """Return the numbers that the snippet in `markdown` prints."""
    assert "ensemble_" not in markdown
    exec(Page(render_markdown(markdown)).blocks[0], {})
    return [*map(float, re.findall(r"-?\d+\.\d*(?:e[-+]\d+)?", capsys.readouterr().out))]


def test_a_known_issue_is_exported_by_its_name(run_report, capsys):
    report = check(AdaBoostClassifier(DecisionTreeClassifier(max_depth=2)), case=PERFECT_LEARNER)
    code, markdown = run_report([report], "--bug-report", "perfect-learner")
    assert code == 0
    assert markdown == report.as_bug_report()
    headings = re.findall("^## (.*)", markdown, re.MULTILINE)
    assert headings == ["Versions", "To reproduce", "Actual", "Expected", "By hand"]
    assert f"- scikit-learn {report.version}" in markdown
    assert run_snippet(markdown, capsys)
    code, message = run_report([report], "--bug-report", "other")
    assert (code, "it has perfect-learner" in message) == (2, True)


def test_the_snippet_of_a_wrong_initial_score_prints_it(capsys):
    data = {"X": [[0], [0], [0]], "y": [0, 1, 2], "sample_weight": [1, 1, 1e-20]}
    case = Case("gradient_boosting", **data, rounds=1, loss="multinomial", classes=3)
    report = check(GradientBoostingClassifier(), case=case)
    assert report.results[0].step == "gradient_boosting.start"
    assert pytest.approx(report.results[0].got) in run_snippet(report.as_bug_report(), capsys)


def test_a_subject_without_snippets_gets_its_data(run_report):
    case = Case("logitboost", [[0], [1]], [0, 1], 1)
    markdown = check(scale_steps(2, make_adapter("logitboost")), case=case).as_bug_report()
    assert '"X": [[' in markdown
    code, message = run_report([check(make_adapter("logitboost"), case=case)], "--bug-report")
    assert (code, "no failure and no known issue" in message) == (2, True)
