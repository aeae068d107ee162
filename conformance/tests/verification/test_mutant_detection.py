"""The default run fails every boosting mutant, and passes every correct implementation."""

import pytest

from ensemble_conformance import check
from mutants import CORRECT, MUTANTS, Booster
from power import BOOSTING, WITH_STEP, find_leading_step
from subjects import ProtocolAdapter, find_first_failure

pytestmark = pytest.mark.slow

# The mutants whose report leads with a neighboring step, and that step.
MISLOCALIZED = {
    "always_stumps": "adaboost.vote",
    "centers_from_case_weights": "logitboost.response",
    "clipped_scores": "logitboost.response",
    "confident_rows_frozen": "logitboost.unseen",
    "leaf_floors_each_hessian": "logitboost.response",
    "leaf_votes_by_row_count": "adaboost.stop",
    "leaf_votes_with_case_weights": "adaboost.stop",
    "saturates_to_nan": "logitboost.leaf",
    "scores_recentered": "logitboost.response",
    "second_step_repeats_first": "gradient_boosting.gradient",
    "slope_over_unweighted_squares": "gradient_boosting.gradient",
    "stump_threshold_rounded": "adaboost.stop",
}


@pytest.mark.parametrize("name", WITH_STEP)
@pytest.mark.sampled
def test_the_report_leads_with_the_mutated_step(name):
    step = find_leading_step(name, exports_trees=False)
    assert step == MISLOCALIZED.get(name, MUTANTS[name].step)


@pytest.mark.parametrize("name", BOOSTING)
def test_the_mutant_is_caught(name):
    found = find_first_failure(ProtocolAdapter(MUTANTS[name]()))
    assert found
    assert found.outcome == "fail", found.message


@pytest.mark.parametrize("name", [n for n, cls in CORRECT.items() if issubclass(cls, Booster)])
@pytest.mark.sampled
def test_the_correct_implementation_passes(name):
    report = check(ProtocolAdapter(CORRECT[name]()), seed=1)
    assert report.ok, report
    assert (
        sum(r.undecided_rounds for r in report.results) < sum(r.rounds for r in report.results) / 5
    )
