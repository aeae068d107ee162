"""The search for a node's best split.

It is no part of the printed algorithms, so it is written for speed: sums are exact integers,
and doubles filter out the candidates that cannot win. The spec suite holds it to brute force.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, compress
from operator import add, ne
from typing import Any

from ensemble_reference.data import Table
from ensemble_reference.learners.criteria import Criterion
from ensemble_reference.precision import Real, context_of, noise

# Beyond this spread of weights, the squares of their doubles could underflow.
MAX_FLOAT_WEIGHT_BITS = 300
# A generous bound on what each row adds to the relative error of a gain in doubles.
FLOAT_ERROR_PER_ROW = 2.0**-45


def convert_to_integers(values: Sequence[Real]) -> tuple[list[int], int]:
    """Return integers k_i and one exponent e, with values_i = k_i 2^e exactly."""
    parts = [value._mpf_ for value in values]
    e = min((exponent for _, mantissa, exponent, _ in parts if mantissa), default=0)
    return [int(-k if minus else k) << (x - e) if k else 0 for minus, k, x, _ in parts], e


def find_best_split(
    X: Table,
    rows: Sequence[int],
    features: Iterable[int],
    criterion: Criterion,
    columns: Sequence[Sequence[int]],
) -> tuple[int, int, int] | None:
    """Return (feature, last row on the left, first row on the right), or None if no split gains.

    `columns` holds each row's terms of the criterion's arguments: W, then each S.
    Of tied splits, the first feature and the lowest threshold win.
    """
    to = context_of(X[0][0])
    totals = [sum(_select_rows(column, rows)) for column in columns]
    sizes = dict(
        zip(rows, map(sum, zip(*(map(abs, _select_rows(column, rows)) for column in columns[1:]))))
    )
    size = sum(sizes.values()) or 1
    units = [totals[0]] + [size] * (len(columns) - 1)

    def compute_gain(sums: Iterable[int]) -> Real:
        return criterion(*(to.mpf(part) / unit for part, unit in zip(sums, units)))

    fits_float = totals[0] >> MAX_FLOAT_WEIGHT_BITS < min(_select_rows(columns[0], rows))
    terms = [
        {i: column[i] / unit if fits_float else to.mpf(column[i]) / unit for i in rows}
        for column, unit in zip(columns, units)
    ]
    # The gain of a leaf for every row: no split has more, so it sets the scale of errors.
    max_gain = sum(map(criterion, *(term.values() for term in terms)))
    orders = {j: list(filter(terms[0].__contains__, X.orders[j])) for j in features}
    estimates = {
        j: _estimate_gains(X.ranks[j], order, criterion, terms) for j, order in orders.items()
    }
    best_estimate = max((max(gains.values()) for gains in estimates.values() if gains), default=0)
    min_estimate = best_estimate - len(rows) * FLOAT_ERROR_PER_ROW * max_gain

    # Rounding in the targets moves a gain in proportion to the gain of their sizes.
    best = None
    best_gain = compute_gain(totals)
    best_tolerance = noise(compute_gain([totals[0], size]))
    summed: list[Any] = [*columns, sizes]
    for j, order in orders.items():
        if candidates := [k for k, value in estimates[j].items() if value >= min_estimate]:
            prefixes = [list(accumulate(_select_rows(column, order))) for column in summed]
        for k in candidates:
            left = [prefix[k] for prefix in prefixes]
            right = [prefix[-1] - prefix[k] for prefix in prefixes]
            gain = compute_gain(left[:-1]) + compute_gain(right[:-1])
            if gain > best_gain + best_tolerance:
                tolerance = noise(
                    compute_gain([left[0], left[-1]]) + compute_gain([right[0], right[-1]])
                )
                if gain > best_gain + tolerance:
                    best = (j, order[k], order[k + 1])
                    best_gain = gain
                    best_tolerance = tolerance
    return best


def _estimate_gains(
    rank: Sequence[int], order: Sequence[int], criterion: Criterion, terms: Sequence[Any]
) -> dict[int, Any]:
    """Return the gain of the split after each index of `order` at which the feature changes."""
    sorted_terms = [list(_select_rows(term, order)) for term in terms]
    left = map(criterion, *(accumulate(term) for term in sorted_terms))
    right = list(map(criterion, *(accumulate(term[:0:-1]) for term in sorted_terms)))
    ranks = list(_select_rows(rank, order))
    return dict(compress(enumerate(map(add, left, reversed(right))), map(ne, ranks, ranks[1:])))


def _select_rows(column: Sequence[int] | dict[int, int], rows: Iterable[int]) -> Iterator[int]:
    return map(column.__getitem__, rows)
