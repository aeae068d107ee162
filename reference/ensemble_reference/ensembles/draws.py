"""The random draws that an ensemble is given, and the messages for those that it cannot use."""

from collections.abc import Iterable, Sequence

from ensemble_reference.data import (
    Numbers,
    Rows,
    Table,
    read_classification_data,
    read_regression_data,
)
from ensemble_reference.errors import BadInput
from ensemble_reference.precision import Real


def read_data(
    X: Rows, y: Numbers, weights: Numbers | None, digits: int, classes: int | None
) -> tuple[Table, list[Real], list[Real]]:
    """Return X, y and the weights of a regression, or of a classification if `classes` is given."""
    if classes is None:
        return read_regression_data(X, y, weights, digits)
    return read_classification_data(X, y, weights, digits, classes)


def convert_indices(drawn: Iterable[int], size: int, name: str) -> list[int]:
    """Return `drawn` as a list. It must hold at least one index, each from 0 to size - 1."""
    listed = list(drawn)
    if not listed or any(not hasattr(i, "__index__") or not 0 <= i < size for i in listed):
        raise BadInput(f"{name} must list whole numbers from 0 to {size - 1}, not {listed!r:.60}")
    return [int(i) for i in listed]


def compute_sample_weights(w: Sequence[Real], sample: Iterable[int], name: str) -> list[Real]:
    """Return each row's weight times the number of times that it occurs in `sample`."""
    weights = [0 * w_i for w_i in w]
    for i in convert_indices(sample, len(w), name):
        weights[i] += w[i]
    if not any(weights):
        raise BadInput(f"{name} holds only rows of zero weight")
    return weights
