"""What an audit report keeps beside its verdict, so that it can be filed as evidence."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import NamedTuple

from ensemble_conformance.verification.models.verdict import Part


@dataclass(frozen=True)
class RoundCounts:
    verified: dict[Part, int]
    undecided: dict[Part, int]
    known: int  # occurrences of known issues

    @property
    def outcome(self) -> str:
        if self.known:
            return "known"
        return "pass" if self.verified.get("leaves") else "undecided"


class RoundRange(NamedTuple):
    first: int
    last: int
    outcome: str


@dataclass
class AuditedModel:
    """One model of an audit. A wrapper may hold several."""

    parameters: dict[str, str]
    path: str = "model"  # the expression that gets it from the wrapper
    digests: dict[str, str] = field(default_factory=dict)  # SHA-256, by what was hashed
    round_count: int = 0
    rounds: list[RoundCounts] = field(default_factory=list)  # as far as the audit got
    failing_round: int | None = None

    def list_ranges(self) -> Iterator[RoundRange]:
        """Yield each run of rounds with one outcome."""
        outcomes = {number: counts.outcome for number, counts in enumerate(self.rounds, 1)}
        outcomes |= {self.failing_round: "fail"} if self.failing_round else {}
        last = 0
        for outcome, run in groupby(sorted(outcomes), outcomes.__getitem__):
            numbers = [*run]
            if numbers[0] > last + 1:
                yield RoundRange(last + 1, numbers[0] - 1, "unverified")
            last = numbers[-1]
            yield RoundRange(numbers[0], last, outcome)
        if last < self.round_count:
            yield RoundRange(last + 1, self.round_count, "unverified")


def count_by_round(totals: Sequence[tuple[Counter[Part], Counter[Part], int]]) -> list[RoundCounts]:
    """Return what each round adds to the running `totals`."""
    return [
        RoundCounts(dict(after[0] - before[0]), dict(after[1] - before[1]), after[2] - before[2])
        for before, after in pairwise([(Counter[Part](), Counter[Part](), 0), *totals])
    ]


@dataclass(frozen=True)
class DrawnNode:
    """A node of a tree's drawing. A list of them is in preorder, the left child first."""

    depth: int
    name: str
    text: str  # its condition or its value
    is_wrong: bool = False


@dataclass(frozen=True)
class Explanation:
    """What a report shows of one failure or known issue."""

    arithmetic: list[str] = field(default_factory=list)
    tree: list[DrawnNode] = field(default_factory=list)
    snippet: str = ""  # prints the tree, given `model`
    recomputation: str = ""  # then computes the expected value, given `X`, `y` and `w`
