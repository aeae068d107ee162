"""What the verification of a trained model finds."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, SupportsInt

from ensemble_conformance.verification.known_issue import Issue
from ensemble_conformance.verification.trees.failure import TreeFailure

# "stops" are the decisions not to split a leaf; "rounds" is their number; "edges" are the
# bin edges that no split of the model uses; "rates" are learning rates that the model has lost.
type Part = Literal[
    "pruning",
    "monotonicity",
    "start",
    "leaves",
    "votes",
    "splits",
    "stops",
    "edges",
    "rates",
    "rounds",
    "predictions",
    "out_of_bag",
    "losses",
    "best_iteration",
    "importances",
    "wrapper",
]
# None of these can be verified without the one before it.
TREE_PARTS: tuple[Part, ...] = ("leaves", "splits", "stops")


@dataclass
class KnownOccurrences:
    """A known issue that leaves the verdict as it is, and all that it cost."""

    name: str
    reason: str
    first: TreeFailure
    count: int = 0
    gain_lost: float = 0


@dataclass(repr=False, kw_only=True)
class ModelVerdict:
    verified: Counter[Part] = field(default_factory=Counter)
    undecided: Counter[Part] = field(default_factory=Counter)
    unverified: dict[Part, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    known: list[KnownOccurrences] = field(default_factory=list)
    # After each round: `verified`, `undecided`, and the occurrences of known issues so far.
    round_totals: list[tuple[Counter[Part], Counter[Part], int]] = field(default_factory=list)

    def end_round(self) -> None:
        known_count = sum(known.count for known in self.known)
        self.round_totals.append((self.verified.copy(), self.undecided.copy(), known_count))

    def add_counts(self, part: Part, examined: SupportsInt, decided: SupportsInt) -> None:
        for counts, count in (
            (self.verified, int(decided)),
            (self.undecided, int(examined) - int(decided)),
        ):
            if count:
                counts[part] += count

    def add_known(self, issue: Issue, failure: TreeFailure) -> None:
        """Record that `issue` explains `failure`."""
        known = next((known for known in self.known if known.name == issue.name), None)
        if known is None:
            self.known.append(known := KnownOccurrences(issue.name, issue.reason, failure))
        known.count += 1
        known.gain_lost += failure.gain_lost or 0
