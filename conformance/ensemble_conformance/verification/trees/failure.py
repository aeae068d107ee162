"""What the tree verifier reports."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ensemble_conformance.core.intervals import Interval
from ensemble_conformance.verification.rules.gradient import Gradients
from ensemble_conformance.verification.rules.split import NodeSplits
from ensemble_conformance.verification.rules.vote import RowWeights
from ensemble_conformance.verification.trees.partition import Partition


class LeafInputs(NamedTuple):
    """What the leaf rule was given, where `node` of `partition` failed it."""

    partition: Partition
    node: int
    gradients: Gradients
    rate: Interval


class SplitInputs(NamedTuple):
    """What the split rule found, where `node` of `partition` failed it."""

    partition: Partition
    node: int
    splits: NodeSplits


class VoteInputs(NamedTuple):
    """What a wrong vote weight should follow from."""

    weights: RowWeights
    error: float


@dataclass(frozen=True)
class TreeFailure:
    """One broken rule. Round 0 is the initial score; `node` is numbered as its library does."""

    step: str
    message: str
    round: int = 0
    node: int | None = None
    class_index: int | None = None
    got: float | None = None
    expected: float | None = None
    bound: float | None = None
    gain_lost: float | None = None
    # One of the above, from which a report takes its arithmetic. It is never stored.
    inputs: Any = field(default=None, compare=False, repr=False)

    def __str__(self) -> str:
        indices = {"round": self.round, "class": self.class_index, "node": self.node}
        location = ", ".join(f"{name} {i}" for name, i in indices.items() if i is not None)
        text = f"{location}: {self.message}"
        if self.got is not None:
            text += f"; got {self.got!r}, expected {self.expected!r}"
        text += f" ± {self.bound:.2g}" if self.bound else ""
        return text + (f"; gain lost {self.gain_lost:.6g}" if self.gain_lost else "")


class VerificationError(Exception):
    """A tree or a model breaks a rule. `details` are the further fields of its `failure`."""

    def __init__(
        self, step: str, message: str, better_split: tuple[int, float] | None = None, **details: Any
    ) -> None:
        self.failure = TreeFailure(step, message, **details)
        self.better_split = better_split  # its feature and threshold
