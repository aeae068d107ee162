"""A known issue is not searched for again where a small case of it is at hand."""

from dataclasses import replace

import pytest

from ensemble_conformance.cases.fixed import PLAIN
from ensemble_conformance.core.protocol import Case, Offer, Reply
from ensemble_conformance.execution.case_runner import CaseResult
from ensemble_conformance.execution.shrinker import Shrinker
from ensemble_conformance.verification.verdict import Failure

OFFER = Offer("gradient_boosting", "squared", precision="float64")
RECORDED_CASE = Case("gradient_boosting", [[0], [1], [2]], [0, 1, 5], 1, "absolute", variant="hist")


def shrink_issue(shrinker, offer, min_rows, issue_cases=(), round_number=1):
    """Return the shrunk case of an issue that needs `min_rows` rows, and the number of fits."""
    fitted_cases = []

    def run_case(case):
        fitted_cases.append(case)
        if len(case.y) < min_rows:
            return CaseResult(case, Reply())
        failure = Failure("gradient_boosting.leaf", round_number, "")
        return CaseResult(case, Reply(), failure=failure, reason="a known issue")

    smallest = shrinker.shrink(run_case, offer, run_case(PLAIN.create_case(offer)), issue_cases)
    assert {case.offer_name for case in fitted_cases} == {offer.name}
    return smallest.case, len(fitted_cases) - 1


def test_a_recorded_case_that_shows_the_issue_takes_one_fit():
    case, fit_count = shrink_issue(Shrinker(), OFFER, 3, [RECORDED_CASE])
    assert (case.y, fit_count) == (RECORDED_CASE.y, 1)


def test_a_case_that_was_searched_for_serves_the_next_offer():
    shrinker = Shrinker()
    case, fit_count = shrink_issue(shrinker, OFFER, 4, [RECORDED_CASE])
    assert len(case.y) == 4 < fit_count
    other_case, fit_count = shrink_issue(shrinker, replace(OFFER, variant="b"), 4, [RECORDED_CASE])
    assert (other_case, fit_count) == (replace(case, variant="b"), 2)


@pytest.mark.parametrize(("round_number", "expected_rows"), [(0, 2), (1, 120)])
def test_with_large_leaves_only_an_issue_in_round_0_is_shrunk(round_number, expected_rows):
    offer = replace(OFFER, conventions={"min_leaf_rows": 20})
    case, _ = shrink_issue(Shrinker(), offer, 2, round_number=round_number)
    assert len(case.y) == expected_rows
