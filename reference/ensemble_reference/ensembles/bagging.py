"""Bagging (Breiman)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ensemble_reference.averages import mean
from ensemble_reference.data import Numbers, Row, Rows, Table, convert_rows
from ensemble_reference.ensembles.draws import compute_sample_weights, read_data
from ensemble_reference.errors import BadInput
from ensemble_reference.model import BaseProcedure, Learner
from ensemble_reference.precision import DIGITS, Real, context_of


def bagging(
    X: Rows,
    y: Numbers,
    samples: Iterable[Sequence[int]],
    base_procedure: BaseProcedure,
    classes: int | None = None,
    weights: Numbers | None = None,
    digits: int = DIGITS,
) -> Bag:
    """One member for each of `samples`. With `classes` the members vote; else they are averaged."""
    X, y, w = read_data(X, y, weights, digits, classes)
    members = []

    # Step 1: for each member, take a sample of the rows, drawn with replacement.
    for b, sample in enumerate(samples, 1):
        # Step 2: fit the base procedure to that sample.
        g = base_procedure(X, y, compute_sample_weights(w, sample, f"sample {b}"))
        members.append(Member(list(sample), g))

    # Step 3: the model predicts the members' mean, or the class with the most votes.
    # Step 4: a row's out-of-bag value is that of the members whose samples lack it.
    return Bag(X, classes, members)


def average(values: Sequence[Real]) -> Real:
    """Return the unweighted mean of `values`."""
    return mean(values, [context_of(values[0]).one] * len(values))


def compute_out_of_bag_probability(p: Real, draws: int) -> Real:
    """Return the probability that a row of probability `p` is in none of `draws` draws."""
    return (1 - p) ** draws


@dataclass(frozen=True)
class Member:
    sample: list[int]
    g: Learner


@dataclass(frozen=True)
class Bag:
    """A row's value is a list: the members' mean, or each class's share of their votes."""

    X: Table
    classes: int | None
    members: list[Member]

    def __post_init__(self) -> None:
        if not self.members:
            raise BadInput("there are no samples, but an ensemble needs at least one")

    def values(self, X: Rows) -> list[list[Real]]:
        rows = convert_rows(X, context_of(self.X[0][0]), len(self.X[0]))
        return [self._aggregate_outputs(x, self.members) for x in rows]

    def predict(self, X: Rows) -> list[Real | int]:
        """Return each row's mean or class. Of tied classes, the lowest wins."""
        return [v.index(max(v)) if self.classes else v[0] for v in self.values(X)]

    def out_of_bag(self) -> list[list[Real] | None]:
        """Return the out-of-bag value of each training row, or None if it is in every sample."""
        out_of_bag_members = (
            [m for m in self.members if i not in m.sample] for i in range(len(self.X))
        )
        return [
            self._aggregate_outputs(x, members) if members else None
            for x, members in zip(self.X, out_of_bag_members)
        ]

    def _aggregate_outputs(self, x: Row, members: Sequence[Member]) -> list[Real]:
        to = context_of(x[0])
        outputs = [member.g(x) for member in members]
        if self.classes is None:
            return [average([to.convert(output) for output in outputs])]
        return [average([to.mpf(label == k) for label in outputs]) for k in range(self.classes)]
