"""Least squares on all columns at once: the usual combiner of a stack."""

from collections.abc import Sequence
from dataclasses import dataclass

from ensemble_reference.data import Row, Table
from ensemble_reference.elementary import dot
from ensemble_reference.precision import Real, context_of, noise


@dataclass(frozen=True)
class Plane:
    intercept: Real
    slopes: list[Real]

    def __call__(self, x: Row) -> Real:
        return self.intercept + dot(self.slopes, x)


def linear_regression(X: Table, u: Sequence[Real], w: Sequence[Real]) -> Plane:
    """By Gram-Schmidt. A column that those before it determine gets the slope 0."""
    to = context_of(w[0])
    columns = [[to.one] * len(X), *map(list, zip(*X))]

    def inner(a: Sequence[Real], b: Sequence[Real]) -> Real:
        return dot(w, [a_i * b_i for a_i, b_i in zip(a, b)])

    # Each direction is its values on the rows, followed by its coefficients in the columns.
    directions: list[list[Real]] = []
    fit = [to.zero] * (len(X) + len(columns))
    for j, column in enumerate(columns):
        new = column + [to.mpf(i == j) for i in range(len(columns))]
        for old in directions:
            new = _add_scaled(new, -inner(column, old) / inner(old[: len(X)], old), old)
        if (size := inner(new[: len(X)], new)) > noise(inner(column, column)):
            directions.append(new)
            fit = _add_scaled(fit, inner(u, new) / size, new)
    return Plane(fit[len(X)], fit[len(X) + 1 :])


def _add_scaled(a: Sequence[Real], factor: Real, b: Sequence[Real]) -> list[Real]:
    return [a_i + factor * b_i for a_i, b_i in zip(a, b)]
