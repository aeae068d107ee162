"""The known issues of real libraries. Each has a rule, and matches only what that rule predicts."""

from collections.abc import Sequence
from functools import cache

from ensemble_conformance.core.protocol import Case, Hello, Offer, Reply
from ensemble_conformance.core.steps import OUTPUT_STEPS
from ensemble_conformance.libraries.registry import load_known_issues
from ensemble_conformance.verification.context import RuleOverrides
from ensemble_conformance.verification.families import FAMILIES, Boosting
from ensemble_conformance.verification.known_issue import KnownIssue, list_override_groups
from ensemble_conformance.verification.verdict import Failure

ERROR_STEP = "subject.error"


def get_known_issues(hello: Hello) -> list[KnownIssue]:
    return load_known_issues(hello.name)


def match_known_issues(
    issues: Sequence[KnownIssue],
    offer: Offer,
    case: Case,
    reply: Reply,
    failures: Sequence[Failure],
) -> list[KnownIssue | None]:
    """Return, for each of `failures`, the one of `issues` that predicts it, or None."""

    def find_remaining_locations(
        overrides: RuleOverrides, rounds: set[int]
    ) -> set[tuple[int, str]]:
        family = FAMILIES[offer.algorithm]
        if isinstance(family, Boosting):
            verdict = family.verify(offer, case, reply, True, overrides, rounds)
        else:
            verdict = family.verify(offer, case, reply, True, overrides)
        return set(map(_get_location, verdict.failures))

    @cache
    def find_restated_locations(index: int) -> set[tuple[int, str]] | None:
        """Return where the fit that `issues[index]` restates has a failure that is not known."""
        issue = issues[index]
        restated = issue.restate(case, reply) if issue.restate else (case, reply)
        followed = issue.restate_offer(offer) if issue.restate_offer else offer
        if not (restated and (issue.restate or (followed != offer and reply.error is None))):
            return None
        remaining = FAMILIES[offer.algorithm].verify(followed, *restated, True).failures
        # A fit may have several restated offers, each of which includes those listed before it.
        others = [
            other
            for i, other in enumerate(issues)
            if not other.restate and (i < index or not other.restate_offer)
        ]
        matches = match_known_issues(others, followed, *restated, remaining)
        return {_get_location(failure) for failure, match in zip(remaining, matches) if not match}

    def find_predicting_issue(failure: Failure) -> KnownIssue | None:
        for issue in _list_candidates(issues, failure):
            if issue.predicts and issue.predicts(case, reply, failure):
                return issue
        return None

    def find_restating_issue(failure: Failure) -> KnownIssue | None:
        for issue in _list_candidates(issues, failure):
            locations = find_restated_locations(issues.index(issue))
            if locations is not None and _get_location(failure) not in locations:
                return issue
        return None

    matches = [*map(find_predicting_issue, failures)]
    for group, overrides in list_override_groups(issues) if reply.scores or reply.details else ():
        pending = {
            index: candidates[0]
            for index, failure in enumerate(failures)
            if not matches[index] and (candidates := _list_candidates(group, failure))
        }
        if not pending:
            continue
        remaining = find_remaining_locations(overrides, {failures[i].round for i in pending})
        for index, issue in pending.items():
            if _get_location(failures[index]) not in remaining:
                matches[index] = issue
    return [match or find_restating_issue(failure) for match, failure in zip(matches, failures)]


def _list_candidates(issues: Sequence[KnownIssue], failure: Failure) -> list[KnownIssue]:
    return [issue for issue in issues if failure.step.partition(".")[2] in issue.steps]


def _get_location(failure: Failure) -> tuple[int, str]:
    """Return the failure's round, and its step if it is an output, which is verified apart."""
    return failure.round, failure.step if failure.step.endswith(OUTPUT_STEPS) else ""
