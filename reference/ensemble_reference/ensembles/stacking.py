"""Stacked generalization (Wolpert)."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from ensemble_reference.data import Numbers, Row, Rows, Table, convert_rows, read_regression_data
from ensemble_reference.ensembles.draws import compute_sample_weights, convert_indices
from ensemble_reference.ensembles.linear import linear_regression
from ensemble_reference.errors import BadInput
from ensemble_reference.model import BaseProcedure, Learner
from ensemble_reference.precision import DIGITS, Real, context_of

type Procedure[T] = Callable[[Table, Sequence[Real], Sequence[Real]], Callable[[Row], T]]


def stacking(
    X: Rows,
    y: Numbers,
    folds: Iterable[int],
    base_procedures: Sequence[BaseProcedure],
    combiner: BaseProcedure = linear_regression,
    weights: Numbers | None = None,
    digits: int = DIGITS,
) -> Stack:
    """`folds` gives the fold of each row."""
    X, y, w = read_regression_data(X, y, weights, digits)

    # Step 1: predict each row by base learners that were fitted without the row's fold.
    Z = Table(predict_out_of_fold(X, y, w, folds, base_procedures))

    # Step 2: fit the combiner to those predictions, each row with its own target and weight.
    h = combiner(Z, y, w)

    # Step 3: fit the base learners again, to all rows.
    g = [procedure(X, y, w) for procedure in base_procedures]

    # Step 4: the model applies the combiner to what those learners predict.
    return Stack(len(X[0]), Z, h, g)


def predict_out_of_fold[T](
    X: Table,
    y: Sequence[Real],
    w: Sequence[Real],
    folds: Iterable[int],
    procedures: Sequence[Procedure[T]],
) -> list[list[T]]:
    """Return, by row and procedure, the output of a fit to the rows of all other folds."""
    fold_of = convert_indices(folds, len(X), "folds")
    if len(fold_of) != len(X) or len(set(fold_of)) < 2:
        raise BadInput(f"folds must put each of the {len(X)} rows in one of two folds or more")
    if not procedures:
        raise BadInput("a stack needs at least one base procedure")
    fits = {}
    for fold in set(fold_of):
        others = [i for i, own in enumerate(fold_of) if own != fold]
        outside = compute_sample_weights(w, others, f"the data outside fold {fold}")
        fits[fold] = [procedure(X, y, outside) for procedure in procedures]
    return [[g(x) for g in fits[fold]] for x, fold in zip(X, fold_of)]


@dataclass(frozen=True)
class Stack:
    """The out-of-fold predictions `Z`, the combiner `h`, and the refitted learners `g`."""

    columns: int
    Z: Table
    h: Learner
    g: list[Learner]

    def predict(self, X: Rows) -> list[Real]:
        rows = convert_rows(X, context_of(self.Z[0][0]), self.columns)
        return [self.h([g_j(x) for g_j in self.g]) for x in rows]
