"""The general checks find scikit-learn's known issues, and wrong declarations for it."""

from dataclasses import replace

import pytest

from ensemble_conformance import Reply
from ensemble_conformance.execution.check_runner import CheckRunner
from ensemble_conformance.execution.checks import plan_checks
from ensemble_conformance.execution.targets import open_subject
from ensemble_conformance.libraries.sklearn.forest_issues import FOREST_ISSUES
from ensemble_conformance.verification.verdict import Failure
from library_assertions import assert_general_checks_find, get_offer


@pytest.mark.parametrize(
    ("offer_name", "reason"),
    [
        ("adaboost-tree", "without error gets a vote of 1"),
        ("gradient_boosting-absolute-tree", "sign(0) = +1"),
        ("gradient_boosting-squared-tree", "node with variance"),
    ],
)
@pytest.mark.slow
def test_general_checks_find_the_known_issue(offer_name, reason):
    assert_general_checks_find("sklearn", offer_name, [reason])


@pytest.mark.parametrize(
    ("offer_name", "label", "conventions"),
    [
        ("gradient_boosting-binomial-tree", "curvatures-differ", {"split": "newton"}),
        ("adaboost-multiclass-tree", "weight-regrows", {"weight_floor": 0}),
    ],
)
def test_the_case_fails_a_wrong_declaration(offer_name, label, conventions):
    with open_subject("sklearn") as subject:
        correct = get_offer(subject, offer_name)
        wrong = replace(correct, conventions=correct.conventions | conventions)
        checks = [one for one in plan_checks([correct, wrong], [], 0, 0) if one.label == label]
        results = map(CheckRunner(subject, shrinks=False).run, checks)
        assert [result.outcome for result in results] == ["pass", "fail"]


@pytest.mark.parametrize(("y", "is_predicted"), [([5, 1, 5], True), ([1, 1, 5], False)])
def test_a_poisson_stop_is_known_only_if_the_wrong_impurities_give_no_gain(y, is_predicted):
    """The best split of the first `y` sends the missing value left, and 1.8.0 does not make it."""
    (issue,) = (issue for issue in FOREST_ISSUES if issue.name == "poisson-missing-stop")
    reply = Reply(details={"members": [{"sample": [0, 1, 2], "splits": {}}]})
    failure = Failure("random_forest.split", 1, "the root is a leaf", 0)
    assert issue.predicts(replace(issue.case, y=y), reply, failure) == is_predicted
