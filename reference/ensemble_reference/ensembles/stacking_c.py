"""StackingC (Seewald): a stack with one combiner for each class."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from ensemble_reference.averages import normalise
from ensemble_reference.data import (
    Numbers,
    Row,
    Rows,
    Table,
    convert_rows,
    read_classification_data,
)
from ensemble_reference.elementary import larger
from ensemble_reference.ensembles.linear import linear_regression
from ensemble_reference.ensembles.stacking import Procedure, predict_out_of_fold
from ensemble_reference.model import BaseProcedure, Learner
from ensemble_reference.multiclass.model import indicators, select_top_class
from ensemble_reference.precision import DIGITS, Real, context_of


def stacking_c(
    X: Rows,
    y: Numbers,
    classes: int,
    folds: Iterable[int],
    base_procedures: Sequence[Procedure[Sequence[Real]]],
    combiner: BaseProcedure = linear_regression,
    weights: Numbers | None = None,
    digits: int = DIGITS,
) -> StackC:
    """`folds` gives the fold of each row. A base learner returns each class's probability."""
    X, y, w = read_classification_data(X, y, weights, digits, classes)

    # Step 1: take each row's probabilities from base learners fitted without the row's fold.
    P = predict_out_of_fold(X, y, w, folds, base_procedures)

    # Step 2: for each class k, regress I(y = k) on the learners' probabilities of k alone.
    Z = [Table(select_class_probabilities(P_i, k) for P_i in P) for k in range(classes)]
    h = [combiner(Z_k, indicators(y, k), w) for k, Z_k in enumerate(Z)]

    # Step 3: fit the base learners again, to all rows.
    g = [procedure(X, y, w) for procedure in base_procedures]

    # Step 4: the model applies each class's combiner, clips to [0, 1], and normalises.
    return StackC(len(X[0]), Z, h, g)


def select_class_probabilities(probabilities: Sequence[Sequence[Real]], k: int) -> list[Real]:
    """Return each learner's probability of class k."""
    return [p[k] for p in probabilities]


def convert_to_probabilities(values: Sequence[Real]) -> list[Real]:
    """Return `values` clipped to [0, 1], and divided by their sum unless that is 0."""
    clipped = [-larger(-larger(value, 0), -1) for value in values]
    return normalise(clipped) if any(clipped) else clipped


@dataclass(frozen=True)
class StackC:
    """By class, the combiners' data `Z` and the combiners `h`; and the refitted learners `g`."""

    columns: int
    Z: list[Table]
    h: list[Learner]
    g: list[Callable[[Row], Sequence[Real]]]

    def probabilities(self, X: Rows) -> list[list[Real]]:
        rows = convert_rows(X, context_of(self.Z[0][0][0]), self.columns)
        P = [[g_j(x) for g_j in self.g] for x in rows]
        return [
            convert_to_probabilities(
                [h(select_class_probabilities(p, k)) for k, h in enumerate(self.h)]
            )
            for p in P
        ]

    def predict(self, X: Rows) -> list[int]:
        return [select_top_class(p, p) for p in self.probabilities(X)]
