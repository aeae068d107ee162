"""Finding the smallest case on which a subject still fails in the same way."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from ensemble_conformance.cases.shrink import select_rows, shrink_case
from ensemble_conformance.cases.suites import SUITES
from ensemble_conformance.cases.validity import can_send
from ensemble_conformance.core.protocol import LOSS_PARAMETERS, Case, Offer
from ensemble_conformance.core.steps import AMBIGUOUS_STEPS, VALUE_STEPS
from ensemble_conformance.execution.case_runner import CaseResult
from ensemble_conformance.reporting.results import is_slight

MAX_FITS = 300
# With a larger min_leaf_rows, a known issue after round 0 has no small case to find.
MAX_SMALL_LEAF_ROWS = 4
MAX_SECONDS = 4.0
# One fault fails many checks, so the shrinks of a step share this time. Later ones get MIN_SECONDS,
# or none for a crash, which may cost a restart.
STEP_SECONDS = 10.0
MIN_SECONDS = 0.25


@dataclass
class Shrinker:
    _seconds_by_step: dict[str, float] = field(default_factory=dict)
    _cases_by_reason: dict[str | None, list[Case]] = field(default_factory=dict)

    def shrink(
        self,
        run_case: Callable[[Case], CaseResult],
        offer: Offer,
        failing: CaseResult,
        issue_cases: Sequence[Case] = (),
    ) -> CaseResult:
        """Return the result of the smallest case found that fails as `failing` does.

        A known issue needs no search if it recurs on one of its recorded `issue_cases`, or on a
        case that was shrunk for another offer.
        """
        suite = SUITES[offer.algorithm]
        has_large_leaves = offer.conventions.get("min_leaf_rows", 1) > MAX_SMALL_LEAF_ROWS
        has_large_leaves &= bool(failing.failure and failing.failure.round)
        remaining_fits = MAX_FITS
        step = failing.failure.step if failing.failure else ""
        used_seconds = self._seconds_by_step.get(step, 0)
        min_seconds = MIN_SECONDS if failing.reply.error is None else 0
        timeout = max(min(MAX_SECONDS, STEP_SECONDS - used_seconds), min_seconds)
        reversed_rows = range(len(failing.case.y))[::-1]
        reversed_case = select_rows(replace(failing.case, previous=None), reversed_rows)
        start_time = time.monotonic()
        smallest = failing

        def is_failing(case: Case) -> bool:
            nonlocal smallest, remaining_fits
            if not remaining_fits or time.monotonic() - start_time > timeout:
                raise TimeoutError
            if not suite.is_valid(case) or not can_send(offer, case):
                return False
            remaining_fits -= 1
            if failing.case.previous:  # clears the state that the last candidate left
                run_case(reversed_case)
            if _has_same_failure(result := run_case(case), smallest):
                smallest = result
            return smallest is result

        known_cases = self._cases_by_reason.setdefault(failing.reason, [*issue_cases])
        candidates = (_convert_case(case, failing.case) for case in known_cases)
        with suppress(TimeoutError):
            if not failing.reason:
                shrink_case(failing.case, is_failing, suite.simplify_options)
            elif not any(map(is_failing, filter(None, candidates))) and not has_large_leaves:
                known_cases.append(shrink_case(failing.case, is_failing, suite.simplify_options))
        self._seconds_by_step[step] = used_seconds + time.monotonic() - start_time
        return smallest


def _convert_case(case: Case, target: Case) -> Case | None:
    """Return `case` for the offer of `target`, unless it is larger or the offers are too unlike."""
    values = {name: getattr(target, name) for name in ("loss", "variant", *LOSS_PARAMETERS)}
    converted = replace(case, **values)
    is_usable = converted.offer_name == target.offer_name and len(case.y) <= len(target.y)
    return converted if is_usable else None


def _has_same_failure(smaller: CaseResult, larger: CaseResult) -> bool:
    """One wrong value can show as another, or as a wrong choice of split or column."""
    if smaller.is_timed_out or not (smaller.failure and larger.failure):
        return False
    if is_slight(smaller.failure) and not is_slight(larger.failure):
        return False
    is_refined = (
        larger.failure.step.partition(".")[2] in AMBIGUOUS_STEPS
        and smaller.failure.step.partition(".")[2] in VALUE_STEPS
        and larger.case.algorithm in ("gradient_boosting", "logitboost")
        and not larger.reason
    )
    causes = {(result.reason, (result.reply.error or "")[:20]) for result in (smaller, larger)}
    return len(causes) == 1 and (is_refined or smaller.failure.step == larger.failure.step)
