"""The result of one check, and the totals and groups of several."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from math import isclose
from typing import Any, Literal, NamedTuple, Self

from ensemble_conformance.core.protocol import Value
from ensemble_conformance.core.steps import EVIDENCE, SECOND_FIT_STEP
from ensemble_conformance.verification.verdict import Failure

type Outcome = Literal["fail", "error", "known", "pass", "undecided", "unsupported"]

WORST_FIRST: tuple[Outcome, ...] = ("fail", "error", "known", "pass", "undecided", "unsupported")
VERDICTS = {
    0: "Conforms",
    1: "Does not conform",
    3: "No verdict: the subject could not be run in full, or the evidence does not suffice",
}
MAX_UNSUPPORTED_REASONS = 5
SLIGHT_ERROR = 1e-6  # relative; near 0, a hundredth of it counts as the absolute limit
SLIGHT_FAILURES_PER_FAILURE = 10  # how many slight failures weigh as much as one that is not


@dataclass(frozen=True)
class Cause:
    """A formula of `step` that reproduces the subject's scores if it is changed to `actual`."""

    step: str
    quantity: str
    expected: str
    actual: str
    legend: str = ""  # what its symbols mean


@dataclass(frozen=True)
class Result:
    """One check: a fixed case, a search or a property, for one offer."""

    check: str
    offer: str
    algorithm: str | None
    loss: str | None
    outcome: Outcome
    target: str = ""  # the fault that the check looks for
    rounds: int = 0  # that conform
    undecided_rounds: int = 0
    message: str = ""
    step: str | None = None
    round: int | None = None
    row: int | None = None
    got: Value | None = None
    expected: Value | None = None
    bound: Value | None = None
    case: dict[str, Any] | None = None  # the smallest fit request that shows it
    reason: str | None = None  # why a known deviation happens
    hint: str | None = None  # a convention that would explain a failure
    rerun: str | None = None  # code that verifies the case again
    snippet: str | None = None  # code that fits it with the library alone
    fingerprints: dict[str, list[float]] = field(default_factory=dict)  # of the failures
    symptoms: list[str] | None = None  # the steps that its cases fail before shrinking
    evidence: str | None = None  # what further fits showed of the step
    decided_steps: list[str] = field(default_factory=list)  # that it gave evidence for
    excused_steps: list[str] = field(default_factory=list)  # that failed by a known deviation
    issue: str | None = None  # the name of the known issue that we ship
    arithmetic: list[str] | None = None  # lines that work out the expected value
    score_scale: float | None = None  # `message` and `arithmetic` have `got` times this
    causes: list[Cause] | None = None  # each alone reproduces the failure; one of them has `step`

    @property
    def faulty_quantity(self) -> str | None:
        """The quantity of the only cause, if there is just one."""
        return self.causes[0].quantity if self.causes and len(self.causes) == 1 else None

    @property
    def own_values(self) -> tuple[Value | None, Value | None, Value | None]:
        """`got`, `expected` and `bound` on the subject's own scale."""
        got, expected, bound = (
            value * (self.score_scale or 1) if isinstance(value, float) else value
            for value in (self.got, self.expected, self.bound)
        )
        return got, expected, bound


class Diagnosis(NamedTuple):
    """What fault localization found. `failure` names the faulty step."""

    failure: Failure
    evidence: str | None = None
    hint: str | None = None
    causes: list[Cause] | None = None

    def add_to(self, result: Result) -> Result:
        return replace(result, evidence=self.evidence, hint=self.hint, causes=self.causes)


@dataclass(frozen=True)
class OfferEntry:
    """One offer, with the conventions under which it was verified."""

    offer: str
    estimator: str
    title: str
    precision: str
    conventions: dict[str, Any]
    in_words: list[str]
    missing_evidence: list[str] = field(default_factory=list)  # the steps that were never decided


def describe_missing_evidence(offer: str, steps: list[str]) -> str:
    """Return a sentence that names the `steps` of `offer` that were never decided."""
    return f"Never decided for {offer}: {'; '.join(EVIDENCE.get(step, step) for step in steps)}."


@dataclass(frozen=True)
class Tally:
    """The totals of the checks of one offer, or of several."""

    checks: dict[Outcome, int]  # the worst first
    rounds: int  # that conform
    undecided_rounds: int
    lacks_evidence: bool = False

    @classmethod
    def from_results(cls, results: Sequence[Result], lacks_evidence: bool = False) -> Self:
        counts = Counter(result.outcome for result in results)
        return cls(
            {outcome: counts[outcome] for outcome in WORST_FIRST if counts[outcome]},
            sum(result.rounds for result in results),
            sum(result.undecided_rounds for result in results),
            lacks_evidence,
        )

    @property
    def outcome(self) -> Outcome:
        worst: Outcome = min(self.checks, key=WORST_FIRST.index, default="undecided")
        return "undecided" if self.lacks_evidence and worst in ("pass", "known") else worst

    @property
    def description(self) -> str:
        return ", ".join(f"{count:,} {outcome}" for outcome, count in self.checks.items()) or "none"

    def describe_verdict(self, exit_code: int) -> str:
        has_caveat = exit_code == 0 and "known" in self.checks
        return VERDICTS[exit_code] + ", apart from its known issues" * has_caveat


def group_by[T, K](items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """Return the `items` by their `key`, in the order of first occurrence."""
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def is_slight(result: Result | Failure) -> bool:
    """Return whether the wrong value of `result` is within SLIGHT_ERROR of the right one."""
    if isinstance(result.got, float) and isinstance(result.expected, float):
        return isclose(
            result.got, result.expected, rel_tol=SLIGHT_ERROR, abs_tol=SLIGHT_ERROR / 100
        )
    return False


def select_example(results: list[Result]) -> Result:
    """Return the smallest failure of the step that is named most often; one with a hint, if any.

    State left by an earlier fit comes first, since it may be the cause of all the others. Next is
    a failure whose cause is known. An error that hardly changes a prediction counts for less.
    """
    step_counts = Counter[str | None]()
    for result in results:
        step_counts[result.step] += 1 if is_slight(result) else SLIGHT_FAILURES_PER_FAILURE

    def get_rank(result: Result) -> tuple[int, ...]:
        row_count = sum(len((result.case or {}).get(name, ())) for name in ("X", "X_query"))
        is_first = result.step == SECOND_FIT_STEP
        count = step_counts[result.step]
        is_linear = (result.case or {}).get("learner") == "linear"  # a tree is easier to follow
        priorities = not is_first, not result.causes, -count, is_slight(result)
        return *priorities, not result.hint, is_linear, row_count

    return min(results, key=get_rank)


def count_unsupported_reasons(results: list[Result]) -> list[tuple[str, int]]:
    """Return the most common messages of the unsupported `results`, each with its count."""
    reasons = Counter(result.message for result in results if result.outcome == "unsupported")
    return reasons.most_common(MAX_UNSUPPORTED_REASONS)
