"""The evidence that a pass requires: each step of each offer is decided at least once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import isclose

from ensemble_conformance.core.protocol import Case, Offer
from ensemble_conformance.core.steps import OUTPUT_STEPS
from ensemble_conformance.execution.case_runner import CaseResult, CaseRunner
from ensemble_conformance.execution.checks import Check
from ensemble_conformance.execution.known_issues import ERROR_STEP
from ensemble_conformance.reporting.results import Result
from ensemble_conformance.verification.verdict import Step

SHORT_ROUNDS = 10

_TREE = (Step.SPLIT, Step.LEAF)
_BAGGING = (*_TREE, Step.AGGREGATE)
_STACKING = (Step.OUT_OF_FOLD, Step.AGGREGATE)
_REQUIRED = {
    "adaboost": (Step.INITIAL_SCORE, Step.SPLIT, Step.VOTE_WEIGHT, Step.LATER_ROUND),
    "adaboost_r2": (*_TREE, Step.VOTE_WEIGHT, Step.LATER_ROUND),
    "filtering": (*_TREE, Step.AGGREGATE, Step.LATER_ROUND),
    "bagging": _BAGGING,
    "random_forest": _BAGGING,
    "stacking": _STACKING,
    "stacking_c": _STACKING,
    "voting": (Step.AGGREGATE,),
    "estimator_api": (),
}


def get_required_steps(offer: Offer) -> list[Step]:
    """Return the steps that must be decided before `offer` passes."""
    learner = _TREE if offer.learner == "tree" else (Step.COLUMN, Step.SLOPE)
    steps = _REQUIRED.get(offer.algorithm, (Step.INITIAL_SCORE, *learner, Step.LATER_ROUND))
    return [*steps, Step.WEIGHTS] if offer.sample_weight else [*steps]


def find_decided_steps(case_runner: CaseRunner, results: Iterable[CaseResult]) -> list[str]:
    """Return the required steps that `results` show to be correct, where they matter."""
    decided = set[Step]()
    for result in results:
        case = result.case
        verdict = result.verdict
        decided |= verdict.steps
        # On symmetric targets, such as balanced classes, most wrong initial scores are right.
        is_skewed = not isclose(
            sum(case.y) / len(case.y), (min(case.y) + max(case.y)) / 2, rel_tol=1e-5
        )
        if verdict.decided_rounds and is_skewed and all(f.round for f in verdict.failures):
            decided.add(Step.INITIAL_SCORE)
        if Step.WEIGHTS not in decided and _has_weight_evidence(case_runner, result):
            decided.add(Step.WEIGHTS)
    return [step.value for step in get_required_steps(case_runner.offer) if step in decided]


def find_known_failing_steps(offer: Offer, results: Iterable[CaseResult]) -> list[str]:
    """Return the required steps that a known issue keeps `results` from deciding."""
    failing = set[Step]()
    for result in results:
        for failure in result.verdict.failures if result.outcome == "known" else ():
            failing.add(Step.WEIGHTS)
            if failure.step == ERROR_STEP:
                failing.update(Step)
            elif not failure.round:
                failing.add(Step.INITIAL_SCORE)
            elif not failure.step.endswith(OUTPUT_STEPS):
                failing.update(set(Step) - {Step.INITIAL_SCORE})
    return [step.value for step in get_required_steps(offer) if step in failing]


def find_missing_steps(
    offer: Offer, checks: Sequence[Check], results: Iterable[Result]
) -> list[str]:
    """Return the required steps of `offer` that none of `results` decided.

    `checks` is the whole plan, run or not. A step that a known issue breaks in most checks
    that exercise it is known, not missing. A refused or failed offer makes no claim to pass.
    """
    by_name = {result.check: result for result in results if result.offer == offer.name}
    own_checks = [check for check in checks if check.offer.name == offer.name]
    # The only check is a refusal, or one case of the user's from --case or in a transcript.
    is_exempt = len(own_checks) == 1 and own_checks[0].label.startswith(("settings", "case"))
    if (
        is_exempt
        or offer.unverified
        or any(result.outcome == "fail" for result in by_name.values())
    ):
        return []

    def is_covered(step: Step) -> bool:
        if any(step in result.decided_steps for result in by_name.values()):
            return True
        names = [check.name for check in own_checks if _can_decide(check, step)]
        failing = [
            name for name in names if name in by_name and step in by_name[name].excused_steps
        ]
        return 2 * len(failing) > len(names)

    return [step.value for step in get_required_steps(offer) if not is_covered(step)]


def order_for_budget(checks: Sequence[Check]) -> list[Check]:
    """Return `checks` with each offer's evidence first, then known issues, long fits last."""
    candidates = defaultdict[tuple[str, Step], list[str]](list)
    for check in checks:
        for step in get_required_steps(check.offer):
            if _can_decide(check, step):
                candidates[check.offer.name, step].append(check.name)
    priority_names = set[str]()
    for (_, step), names in candidates.items():
        # The first weighted case has forced splits, so its weights may not matter to a robust loss.
        priority_names.update(names[: 2 if step is Step.WEIGHTS else 1])

    def get_rank(check: Check) -> tuple[bool, bool, bool]:
        is_long = sum(case.rounds for case in check.cases) > SHORT_ROUNDS
        return check.name not in priority_names, not check.label.startswith("known-"), is_long

    return sorted(checks, key=get_rank)


def _can_decide(check: Check, step: Step) -> bool:
    """Return whether a case of `check` has the settings that `step` needs to be decided."""
    cases = [case for case in check.cases if not case.compare]
    if step is Step.WEIGHTS:
        return any(map(_has_unequal_weights, cases))
    return any(case.rounds > 1 or step is not Step.LATER_ROUND for case in cases)


def _has_unequal_weights(case: Case) -> bool:
    return len(set(case.sample_weight or ()) - {0}) > 1


def _has_weight_evidence(case_runner: CaseRunner, result: CaseResult) -> bool:
    """Return whether the reply conforms with the case's weights, and fails without them."""
    case = result.case
    if result.failure or not (result.verdict.steps and _has_unequal_weights(case)):
        return False
    unweighted = replace(case, sample_weight=None)
    return (
        replace(case_runner, known_issues=()).verify_reply(unweighted, result.reply).outcome
        == "fail"
    )
