"""What the verification of one fit finds."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import ClassVar, Self

from ensemble_conformance.core.steps import describe_step_failure
from ensemble_conformance.verification.arithmetic import OutOfRangeError


@dataclass(frozen=True)
class Failure:
    """One broken step. Round 0 is the initial score; `row` indexes X and then X_query."""

    step: str
    round: int
    detail: str
    row: int | None = None
    got: float | None = None
    expected: float | None = None
    bound: float | None = None

    def __str__(self) -> str:
        location = f"round {self.round}" + (f", row {self.row}" if self.row is not None else "")
        text = f"{describe_step_failure(self.step)} in {location}: {self.detail}"
        if self.got is not None:
            text += f"; got {self.got!r}"
        if self.expected is not None:
            text += f", expected {self.expected!r}"
        return text + (f" ± {self.bound:.2g}" if self.bound else "")


class Step(StrEnum):
    """A step that a fit can give evidence for. `steps.EVIDENCE` describes each."""

    INITIAL_SCORE = auto()
    SPLIT = auto()
    LEAF = auto()
    COLUMN = auto()
    SLOPE = auto()
    VOTE_WEIGHT = auto()
    OUT_OF_FOLD = auto()
    AGGREGATE = auto()
    LATER_ROUND = auto()
    WEIGHTS = auto()


@dataclass(frozen=True)
class RoundResult:
    """A round that broke no step. If it is decided, it gives evidence for `steps`."""

    is_decided: bool
    steps: frozenset[Step] = frozenset()

    CONFORMS: ClassVar[RoundResult]
    UNDECIDED: ClassVar[RoundResult]

    @classmethod
    def create(cls, is_decided: object) -> RoundResult:
        return cls.CONFORMS if is_decided else cls.UNDECIDED

    def add_step(self, step: Step, matters: object) -> RoundResult:
        """Return this round, with evidence for `step` if it is decided and `matters` is true."""
        return RoundResult(True, self.steps | {step}) if self.is_decided and matters else self


RoundResult.CONFORMS = RoundResult(True)
RoundResult.UNDECIDED = RoundResult(False)

type Finding = Failure | RoundResult


@dataclass
class Verdict:
    failures: list[Failure] = field(default_factory=list)
    decided_rounds: int = 0
    undecided_rounds: int = 0
    out_of_range: bool = False
    steps: set[Step] = field(default_factory=set)  # that the fit gave evidence for

    @classmethod
    def from_findings(
        cls, findings: Iterable[Finding | Step], rounds: int, every_failure: bool
    ) -> Self:
        """Return the sum of `findings`, up to the first failure unless `every_failure` is set.

        A bare Step is evidence that belongs to no single round.
        """
        verdict = cls()
        try:
            for finding in findings:
                if isinstance(finding, Failure):
                    verdict.failures.append(finding)
                elif isinstance(finding, Step):
                    verdict.steps.add(finding)
                else:
                    verdict.decided_rounds += finding.is_decided
                    verdict.undecided_rounds += not finding.is_decided
                    verdict.steps |= finding.steps
                if verdict.failures and not every_failure:
                    break
        except OutOfRangeError:
            verdict.out_of_range = True
            verdict.undecided_rounds = max(rounds - verdict.decided_rounds, 1)
        return verdict
