"""One check: run its cases, shrink and localize a failure, and build the result."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from ensemble_conformance.cases.properties import PROPERTIES
from ensemble_conformance.core.protocol import Case, Offer
from ensemble_conformance.execution.case_runner import CaseResult, CaseRunner
from ensemble_conformance.execution.checks import Check
from ensemble_conformance.execution.evidence import find_decided_steps, find_known_failing_steps
from ensemble_conformance.execution.known_file import (
    NO_RECORDS,
    KnownFile,
    compute_digest,
    compute_fingerprint,
)
from ensemble_conformance.execution.known_issues import get_known_issues
from ensemble_conformance.execution.metamorphic import run_metamorphic_case
from ensemble_conformance.execution.shrinker import Shrinker
from ensemble_conformance.execution.subjects.base import Subject
from ensemble_conformance.reporting.explanation.replies import explain_result
from ensemble_conformance.reporting.results import WORST_FIRST, Diagnosis, Result
from ensemble_conformance.verification.known_issue import KnownIssue

type Localize = Callable[[CaseRunner, CaseResult], Diagnosis]

STALE_STEP = "known.stale"
# At this learning rate, the final scores that a snippet prints are the initial scores.
INITIAL_SCORE_RATE = 1e-30
_STALE = "a recorded deviation no longer occurs; write the file again with --record"
_SKIPPED = "it breaks a step with a recorded deviation, and no rule says whether it is the same"
_DIVERGED = "its scores are NaN where the unguarded algorithm leaves the floating-point range"


@dataclass(frozen=True)
class KnownIssueOptions:
    """Which known issues apply. `recording` keeps the data for writing the user's file."""

    shipped: bool = True
    records: KnownFile = NO_RECORDS
    recording: bool = False


@dataclass
class CheckRunner:
    subject: Subject
    known_options: KnownIssueOptions = field(default_factory=KnownIssueOptions)
    localize: Localize | None = None
    shrinks: bool = True  # if false, failures are neither shrunk nor localized
    on_example: Callable[[], object] = lambda: None
    _shrinker: Shrinker = field(default_factory=Shrinker)
    _issues_by_offer: dict[str, list[KnownIssue]] = field(default_factory=dict, init=False)
    _shrunk_issues: dict[object, CaseResult] = field(default_factory=dict)

    @cached_property
    def known_issues(self) -> list[KnownIssue]:
        return get_known_issues(self.subject.hello) if self.known_options.shipped else []

    def create_case_runner(self, offer: Offer) -> CaseRunner:
        name = offer.name
        if name not in self._issues_by_offer:
            version = self.subject.hello.version
            self._issues_by_offer[name] = [
                i for i in self.known_issues if i.applies_to(offer) and i.is_expected_in(version)
            ]
        return CaseRunner(self.subject, offer, self._issues_by_offer[name])

    def run(self, check: Check) -> Result:
        offer = check.offer
        result = Result(check.name, offer.name, offer.algorithm, offer.loss, "error", check.target)
        if check.refusal:
            return replace(result, outcome=check.refusal[0], message=check.refusal[1])
        case_results, fingerprints = self._run_cases(check)
        worst = min(case_results, key=lambda case_result: WORST_FIRST.index(case_result.outcome))
        counted = case_results[:1] if check.label == "case" else case_results
        result = replace(
            result,
            outcome=worst.outcome,
            rounds=sum(one.verdict.decided_rounds for one in counted),
            undecided_rounds=sum(one.verdict.undecided_rounds for one in counted),
            message=worst.reply.unsupported or "",
            decided_steps=find_decided_steps(self.create_case_runner(offer), counted),
            excused_steps=find_known_failing_steps(offer, counted),
        )
        if self.known_options.recording:
            failures = (f for one in case_results for f in (one.failure, *one.unmatched_failures))
            symptoms = sorted({failure.step for failure in failures if failure})
            result = replace(result, fingerprints=fingerprints, symptoms=symptoms)
        if worst.failure:
            return self._add_failure(result, offer, worst)
        if skipped_count := sum(bool(one.skipped_steps) for one in case_results):
            message = f"{skipped_count} cases: {_SKIPPED}"
            return replace(result, outcome="undecided", message=message)
        if any(one.is_diverged for one in case_results):
            return replace(result, outcome="undecided", message=_DIVERGED)
        records = self.known_options.records
        record = records.get_record(check.name)
        if record and worst.outcome == "pass" and check.seed in (None, records.seed):
            stale = replace(result, outcome="fail", message=_STALE, step=STALE_STEP)
            return replace(stale, round=record.round, case=record.case)
        return result

    def run_case(
        self,
        offer: Offer,
        case: Case,
        every_failure: bool = False,
        skipped_steps: frozenset[str] = frozenset(),
    ) -> CaseResult:
        case_runner = replace(self.create_case_runner(offer), skipped_steps=skipped_steps)
        if case.compare:
            return run_metamorphic_case(case_runner, case, self.known_options.shipped)
        return case_runner.run(case, every_failure)

    def _run_cases(self, check: Check) -> tuple[list[CaseResult], dict[str, list[float]]]:
        """Return the results up to the first failure, and the fingerprints by case digest."""
        offer = check.offer
        records = self.known_options.records
        is_recording = self.known_options.recording
        record = records.get_record(check.name)
        results: list[CaseResult] = []
        fingerprints: dict[str, list[float]] = {}

        # Each of these returns whether to continue with the next case.
        def run_new_case(case: Case) -> bool:
            results.append(self.run_case(offer, case, skipped_steps=records.get_steps(offer.name)))
            return results[-1].outcome not in ("fail", "error")

        def run_recordable_case(case: Case) -> bool:
            result = self.run_case(offer, case, every_failure=bool(record) or is_recording)
            if result.failure and not result.reason:
                fingerprint = compute_fingerprint(result.reply, result.verdict.failures)
                fingerprints[compute_digest(case)] = fingerprint
                if record and record.matches(case, fingerprint, offer.precision or "float64"):
                    result = replace(result, reason=record.reason or "recorded")
            results.append(result)
            return is_recording or result.outcome not in ("fail", "error")

        is_recordable = is_recording or check.seed in (None, records.seed)
        run = run_recordable_case if is_recordable else run_new_case
        if all(map(run, check.cases)) and check.examples:
            from ensemble_conformance.cases.search import search_cases

            search_cases(offer, check.examples, check.seed or 0, run_new_case, self.on_example)
        return results, fingerprints

    def _add_failure(self, result: Result, offer: Offer, failing: CaseResult) -> Result:
        smallest = self._shrink(offer, failing)
        assert smallest.failure is not None
        failure = smallest.failure
        # Beside a recorded fault, further fits cannot tell which of the two they show.
        is_single_fault = not (failing.reason or smallest.skipped_steps)
        if self.localize and self.shrinks and smallest.outcome == "fail" and is_single_fault:
            diagnosis = self.localize(self.create_case_runner(offer), smallest)
            failure = diagnosis.failure
            result = diagnosis.add_to(result)
        issues = (issue.name for issue in self.known_issues if issue.reason == failing.reason)
        shown_case = smallest.case
        if failure.step == "gradient_boosting.start" and not offer.unit_rate:
            shown_case = replace(shown_case, rounds=1, learning_rate=INITIAL_SCORE_RATE)
        result = replace(
            result,
            issue=next(issues, None),
            message=failure.detail if result.outcome == "error" else str(failure),
            step=failure.step,
            round=failure.round,
            row=failure.row,
            got=failure.got,
            expected=failure.expected,
            bound=failure.bound,
            case=smallest.case.request(),
            reason=failing.reason,
            rerun=self.subject.format_rerun(smallest.case),
            snippet=self._create_snippet(shown_case),
        )
        if not self.shrinks:
            return result
        return explain_result(result, offer, smallest.case, smallest.reply, smallest.failure)

    def _shrink(self, offer: Offer, failing: CaseResult) -> CaseResult:
        """A shipped issue may occur in most checks, so it is shrunk only once for each offer."""
        issue_cases = [issue.case for issue in self.known_issues if issue.reason == failing.reason]
        if failing.is_timed_out or not self.shrinks or failing.case in issue_cases:
            return failing
        run_case = partial(self.run_case, offer, skipped_steps=failing.skipped_steps)
        if issue_cases and failing.failure:
            key = offer.name, failing.failure.step, failing.reason
            if key not in self._shrunk_issues:
                self._shrunk_issues[key] = self._shrinker.shrink(
                    run_case, offer, failing, issue_cases
                )
            return self._shrunk_issues[key]
        # A user's record matches one case only, so smaller cases are compared without it.
        is_recorded = failing.reason and self.known_options.records.deviations
        start = run_case(failing.case) if is_recorded else failing
        return self._shrinker.shrink(run_case, offer, start) if start.failure else failing

    def _create_snippet(self, case: Case) -> str | None:
        pair = PROPERTIES[case.compare].transform(case) if case.compare else None
        snippets = map(self.subject.create_snippet, [case, pair[0]] if pair else [case])
        return "\n\n".join(filter(None, snippets)) or None
