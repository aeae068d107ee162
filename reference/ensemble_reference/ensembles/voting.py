"""Voting: a weighted mean or a weighted vote of different learners."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ensemble_reference.averages import mean
from ensemble_reference.data import Numbers, Row, Rows, Table, convert_rows
from ensemble_reference.ensembles.draws import read_data
from ensemble_reference.errors import BadInput
from ensemble_reference.precision import DIGITS, Real, context_of

# A number, a class, or a probability for each class.
type Member = Callable[[Row], Real | int | Sequence[Real]]
type Procedure = Callable[[Table, Sequence[Real], Sequence[Real]], Member]


def voting(
    X: Rows,
    y: Numbers,
    base_procedures: Sequence[Procedure],
    member_weights: Numbers | None = None,
    classes: int | None = None,
    weights: Numbers | None = None,
    digits: int = DIGITS,
) -> Committee:
    """With `classes`, a member that gives a class votes hard, and one that gives a list soft."""
    X, y, w = read_data(X, y, weights, digits, classes)
    given = [1] * len(base_procedures) if member_weights is None else member_weights
    v = [context_of(w[0]).convert(v_j) for v_j in given]
    if (
        len(v) != len(base_procedures)
        or not any(v)
        or not all(0 <= v_j < float("inf") for v_j in v)
    ):
        raise BadInput("member_weights must give each procedure a weight of 0 or more, not all 0")

    # Step 1: fit each base procedure to all rows, each with its own target and weight.
    g = [procedure(X, y, w) for procedure in base_procedures]

    # Step 2: a row's value is the members' mean, weighted by v. A vote counts 1 for its class.
    # Step 3: the model predicts that mean, or the class for which it is largest.
    return Committee(len(X[0]), classes, g, v)


@dataclass(frozen=True)
class Committee:
    """The members `g` and their weights `v`. A row's value lists one number, or one by class."""

    columns: int
    classes: int | None
    g: list[Member]
    v: list[Real]

    def values(self, X: Rows) -> list[list[Real]]:
        rows = convert_rows(X, context_of(self.v[0]), self.columns)
        outputs = ([self._encode_output(g_j(x)) for g_j in self.g] for x in rows)
        return [[mean(by_member, self.v) for by_member in zip(*row)] for row in outputs]

    def predict(self, X: Rows) -> list[Real | int]:
        """Return each row's mean or class. Of tied classes, the lowest wins."""
        return [u.index(max(u)) if self.classes else u[0] for u in self.values(X)]

    def _encode_output(self, output: Real | int | Sequence[Real]) -> Sequence[Real]:
        to = context_of(self.v[0])
        if isinstance(output, Sequence):
            return output
        if self.classes is None:
            return [to.convert(output)]
        return [to.mpf(output == k) for k in range(self.classes)]
