"""Metamorphic checks: fit a case and its transformed case, and compare them, allowing for ties."""

from dataclasses import replace

import numpy as np

from ensemble_conformance.cases.properties import (
    PROPERTIES,
    is_property_implied,
    list_breaking_conventions,
)
from ensemble_conformance.cases.validity import can_send
from ensemble_conformance.core.intervals import Array
from ensemble_conformance.core.protocol import Case, Reply
from ensemble_conformance.core.steps import SECOND_FIT_STEP, get_step_title
from ensemble_conformance.execution.case_runner import CaseResult, CaseRunner, has_nan_failure
from ensemble_conformance.verification.arithmetic import Arithmetic
from ensemble_conformance.verification.families import FAMILIES
from ensemble_conformance.verification.verdict import Failure, Verdict
from ensemble_reference.variants.conventions import describe

CONTROL_FIT_COUNT = 3


def run_metamorphic_case(runner: CaseRunner, case: Case, allows_conventions: bool) -> CaseResult:
    """Return the result for the property `case.compare`. Fits that differ only by a tie pass.

    With `allows_conventions`, a difference that a declared convention causes is a known issue.
    """
    name = case.compare or ""
    pair = PROPERTIES[name].transform(case) if is_property_implied(name, runner.offer) else None
    if pair is None or not can_send(runner.offer, pair[0]):
        return CaseResult(case, Reply(unsupported="the property does not apply to this case"))
    transformed_case, invert_scores = pair
    transformed = runner.run(transformed_case, every_failure=True)
    original = runner.run(case, every_failure=True)
    for result in (original, transformed):
        if not result.reply.scores or result.is_diverged:
            return replace(result, case=case)
        if has_nan_failure(result.verdict):
            return replace(result, case=replace(result.case, compare=None))
    # Saving, sparse input or continuation may break the predictions, and leave the scores right.
    if PROPERTIES[name].fields and original.outcome == "fail" != transformed.outcome:
        return replace(original, case=replace(case, compare=None))
    expected = _get_scores(original)
    actual = invert_scores(_get_scores(transformed))
    verdict = Verdict(
        [], max(original.verdict.decided_rounds, 1), original.verdict.undecided_rounds
    )
    passed = CaseResult(case, original.reply, verdict)
    differences = _find_differences(runner, case, expected, actual)
    if not differences.any():
        return passed
    index = tuple(np.argwhere(differences)[0].tolist())
    for result in sorted((original, transformed), key=lambda result: result.outcome == "known"):
        if not (failure := result.failure):
            continue
        if name != "second_fit":
            return replace(result, case=replace(result.case, compare=None))
        # If the fits first differ in the round that is wrong, the cause is retained state.
        if result.outcome == "fail" and failure.round == index[0]:
            title = get_step_title(failure.step)
            detail = f"two fits of the same data differ, and one breaks {title}"
            failure = replace(failure, step=SECOND_FIT_STEP, detail=detail)
        return replace(result, case=case, failure=failure)

    detail = f"it should hold that {PROPERTIES[name].statement}, but the two fits differ"
    actual = _pad_stages(actual, case)
    values = float(actual[index]), float(_pad_stages(expected, case)[index])
    failure = Failure(f"property.{name}", index[0], detail, index[1], *values)
    verdict = replace(verdict, failures=[failure])
    declared = runner.offer.conventions
    causes = [describe(key, declared[key]) for key in list_breaking_conventions(name, runner.offer)]
    if (
        name == "zero_weights"
        and not causes
        and _has_moved_thresholds(runner, case, differences, actual)
    ):
        return runner.match_failures(case, original.reply, verdict)
    if not causes or _is_tie(runner, case, actual):
        return passed
    reason = f"It is the cost of a declared convention: {'; '.join(causes)}."
    return CaseResult(
        case, original.reply, verdict, failure, reason if allows_conventions else None
    )


def _get_scores(result: CaseResult) -> Array:
    return np.array(result.reply.scores, dtype=float)


def _pad_stages(scores: Array, case: Case) -> Array:
    """Return `scores` with the last stage repeated, if the fit stopped early."""
    return scores[np.minimum(np.arange(case.rounds + 1), len(scores) - 1)]


def _find_differences(runner: CaseRunner, case: Case, first: Array, second: Array) -> Array:
    """Return a mask of the scores that differ by more than the rounding error of their sums."""
    first = _pad_stages(first, case)
    second = _pad_stages(second, case)
    scale = max(np.abs(case.y).max(), np.abs(first).max(where=np.isfinite(first), initial=0))
    arithmetic = Arithmetic.from_precision(runner.offer.precision or "float64")
    tolerance = arithmetic.get_sum_error(len(case.y) * case.rounds) * scale
    with np.errstate(invalid="ignore"):
        return np.asarray(~((np.abs(first - second) <= tolerance) | (first == second)))


def _is_tie(runner: CaseRunner, case: Case, scores: Array) -> bool:
    """Return whether the transformed fit's `scores` also conform for the original `case`."""
    any_median = {"median": "any", "weighted_median": "any"}
    offer = replace(runner.offer, conventions=runner.offer.conventions | any_median)
    return not FAMILIES[case.algorithm].verify(offer, case, Reply(scores.tolist())).failures


def _has_moved_thresholds(
    runner: CaseRunner, case: Case, differences: Array, scores: Array
) -> bool:
    """Return whether zero-weight rows choose a threshold. `scores` is the fit without them.

    Any threshold in a gap is allowed. So the fits must agree on the weighted rows, with no other
    column to tie, and the difference must vanish whenever the zero-weight rows leave the gaps.
    """
    weighted = np.flatnonzero(case.sample_weight or [])
    if len(case.X[0]) > 1 or differences[:, weighted].any():
        return False
    zero_weight_rows = [x for i, x in enumerate(case.X) if i not in weighted]
    compared = [*weighted, *range(len(case.X), len(case.rows))]
    for i in range(CONTROL_FIT_COUNT):
        replacement = case.X[weighted[i % len(weighted)]]
        X = [x if j in weighted else replacement for j, x in enumerate(case.X)]
        control = runner.run(replace(case, X=X, X_query=case.X_query + zero_weight_rows))
        if not control.reply.scores:
            return False
        control_scores = _get_scores(control)[:, compared]
        if _find_differences(runner, case, control_scores, scores[:, compared]).any():
            return False
    return True
