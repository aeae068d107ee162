"""One case: fit it, verify the reply, and match its failures against the known issues."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from math import isnan, nan

from ensemble_conformance.core.errors import SubjectError
from ensemble_conformance.core.protocol import Case, Offer, Reply
from ensemble_conformance.core.steps import NAN_STEP
from ensemble_conformance.execution.known_issues import ERROR_STEP, match_known_issues
from ensemble_conformance.execution.subjects.base import Subject, SubjectTimeoutError
from ensemble_conformance.reporting.results import Outcome
from ensemble_conformance.verification.families import FAMILIES, Boosting
from ensemble_conformance.verification.known_issue import KnownIssue
from ensemble_conformance.verification.rules.losses import LogLink, get_loss
from ensemble_conformance.verification.verdict import Failure, Verdict

MAX_MESSAGE_LENGTH = 2000


@dataclass(frozen=True)
class CaseResult:
    case: Case
    reply: Reply
    verdict: Verdict = field(default_factory=Verdict)
    failure: Failure | None = None  # the first unmatched one, or else the first
    reason: str | None = None  # set if every failure matches a known issue
    unmatched_failures: list[Failure] = field(default_factory=list)
    skipped_steps: frozenset[str] = frozenset()  # the runner's, if the case fails one of them
    is_timed_out: bool = False
    is_diverged: bool = False  # it returned NaN, which neither passes nor fails here

    @property
    def outcome(self) -> Outcome:
        if self.reason:
            return "known"
        if self.failure:
            return "error" if self.failure.step == ERROR_STEP else "fail"
        if self.reply.unsupported is not None:
            return "unsupported"
        return "pass" if self.verdict.decided_rounds and not self.is_diverged else "undecided"


@dataclass(frozen=True)
class CaseRunner:
    subject: Subject
    offer: Offer
    known_issues: Sequence[KnownIssue] = ()  # of this offer in this release
    skipped_steps: frozenset[str] = frozenset()  # a case that fails only these is undecided

    def run(self, case: Case, every_failure: bool = False) -> CaseResult:
        try:
            reply = self._send(case)
        except SubjectTimeoutError as error:
            return replace(self.verify_reply(case, Reply(error=str(error))), is_timed_out=True)
        except SubjectError as error:
            reply = Reply(error=str(error))
        if reply.error is not None and (result := self._run_until_overflow(case)):
            return result
        return self.verify_reply(case, reply, every_failure)

    def fit(self, case: Case) -> Reply:
        """Return the subject's reply, which has `error` set if the subject crashed."""
        try:
            return self._send(case)
        except SubjectError as error:
            return Reply(error=str(error))

    def verify_reply(self, case: Case, reply: Reply, every_failure: bool = False) -> CaseResult:
        if reply.unsupported is not None:
            return CaseResult(case, reply)
        every_failure = every_failure or bool(self.known_issues or self.skipped_steps)
        try:
            if reply.error is not None:
                raise SubjectError(reply.error)
            verdict = FAMILIES[case.algorithm].verify(self.offer, case, reply, every_failure)
        except SubjectError as error:
            reply = Reply(error=str(error)[:MAX_MESSAGE_LENGTH])
            verdict = Verdict([Failure(ERROR_STEP, 0, reply.error or "it gave no reason")])
        if not has_nan_failure(verdict) and (nan_failure := _find_nan(case, reply)):
            if verdict.out_of_range and _may_diverge(self.offer) and _has_nan(reply.scores):
                result = self.match_failures(case, reply, replace(verdict, steps=set()))
                return replace(result, is_diverged=True)
            verdict = replace(verdict, failures=[*verdict.failures, nan_failure])
        return self.match_failures(case, reply, verdict)

    def match_failures(self, case: Case, reply: Reply, verdict: Verdict) -> CaseResult:
        """Return the result of `verdict`, given the known issues and the skipped steps."""
        if not verdict.failures:
            return CaseResult(case, reply, verdict)
        issues = match_known_issues(self.known_issues, self.offer, case, reply, verdict.failures)
        unmatched = [failure for failure, issue in zip(verdict.failures, issues) if not issue]
        if not unmatched:
            reason = next(filter(None, issues)).reason
            return CaseResult(case, reply, verdict, verdict.failures[0], reason)
        remaining = [failure for failure in unmatched if failure.step not in self.skipped_steps]
        if not remaining:
            return CaseResult(case, reply, skipped_steps=self.skipped_steps)
        skipped_steps = self.skipped_steps if len(remaining) < len(unmatched) else frozenset()
        return CaseResult(case, reply, verdict, remaining[0], None, remaining, skipped_steps)

    def _send(self, case: Case) -> Reply:
        if case.previous and not self.offer.refit:
            self._send(case.previous)
            case = replace(case, previous=None)
        return self.subject.fit(case)

    def _run_until_overflow(self, case: Case) -> CaseResult | None:
        """Return the result of the longest fit without an error, if it leaves the float range."""
        is_boosting = isinstance(FAMILIES[case.algorithm], Boosting)
        if not is_boosting or get_loss(case).has_location_scores:
            return None
        low = 0
        high = case.rounds
        longest_reply = None
        while high - low > 1:
            rounds = (low + high) // 2 if low else 1
            if (reply := self.fit(replace(case, rounds=rounds))).scores:
                low = rounds
                longest_reply = reply
            else:
                high = rounds
        result = self.verify_reply(case, longest_reply) if longest_reply else None
        return result if result and result.verdict.out_of_range else None


def has_nan_failure(verdict: Verdict) -> bool:
    return any(isnan(failure.got or 0) for failure in verdict.failures)


def _may_diverge(offer: Offer) -> bool:
    """Return whether `offer` has no guard: LogitBoost as printed, or the steps of a log link."""
    if offer.algorithm == "gradient_boosting":
        return isinstance(get_loss(offer), LogLink)
    has_guard = offer.conventions.keys() & {"response_clip", "weight_floor"}
    return offer.algorithm == "logitboost" and not has_guard


def _has_nan(values: object) -> bool:
    # Fields that the family does not read may be ragged, so this builds no array.
    if isinstance(values, list):
        with suppress(TypeError, OverflowError):  # numbers, or lists of them, are summed quickly
            is_nested = values and isinstance(values[0], list)
            if not isnan(sum(map(sum, values) if is_nested else values)):
                return False
        return any(map(_has_nan, values))
    return values == "NaN" or (isinstance(values, float) and isnan(values))


def _find_nan(case: Case, reply: Reply) -> Failure | None:
    """Return a failure for the first NaN in the scores or outputs of `reply`."""
    last_round = len(reply.scores) - 1 if reply.scores else case.rounds
    for name, m, rows in (
        *(("scores", m, stage) for m, stage in enumerate(reply.scores or ())),
        *(("staged scores", m, stage) for m, stage in enumerate(reply.staged or (), 1)),
        ("predictions", last_round, reply.predictions),
        ("probabilities", last_round, reply.probabilities),
    ):
        if _has_nan(rows):
            row = [*map(_has_nan, rows or ())].index(True)
            return Failure(NAN_STEP, m, f"the {name} contain NaN", row, nan)
    return None
