"""The samples of rows. `counts` says how often each row is drawn, and `p` with what probability."""

from collections.abc import Iterator
from math import ceil, floor

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.verification.ensembles.fit import Fit
from ensemble_conformance.verification.ensembles.tallies import Tally
from ensemble_conformance.verification.evaluation import vectorize
from ensemble_conformance.verification.verdict import Failure
from ensemble_reference.ensembles.bagging import compute_out_of_bag_probability


def verify_sample(
    fit: Fit, m: int, counts: Array, p: Array, size: float, replacement: bool = True
) -> Iterator[Failure]:
    """Verify the sample of member `m`. A fractional `size` may be rounded either way."""
    rounding = fit.sum_error * size * (size != fit.n)
    sizes = Interval.from_bounds(max(floor(size - rounding), 1), max(ceil(size), 1))
    if not sizes.contains(total := counts.sum()):
        yield fit.create_failure("sample", m, "the sample has the wrong size", None, total, sizes)
    for row in np.flatnonzero((counts > 0) & (p == 0))[:1]:
        detail = "a row of zero weight is drawn"
        yield fit.create_failure("sample", m, detail, row, counts[row], Interval(0, 0))
    for row in np.flatnonzero((counts > 1) & (not replacement))[:1]:
        detail = "a row is repeated, though it draws without replacement"
        yield fit.create_failure("sample", m, detail, row, counts[row], Interval(1, 0))


def verify_undersampling(fit: Fit, m: int, counts: Array, kept: Array) -> Iterator[Failure]:
    """Verify that `kept` has, of each class in the sample, as many rows as its rarest class."""
    for row in np.flatnonzero(kept > counts)[:1]:
        detail = "a row is kept more often than it was drawn"
        expected = Interval.from_bounds(0, counts[row])
        yield fit.create_failure("balance", m, detail, row, kept[row], expected)
    drawn_sizes, kept_sizes = (np.bincount(fit.y.astype(int), rows) for rows in (counts, kept))
    min_size = drawn_sizes.min(where=drawn_sizes > 0, initial=counts.sum())
    for k in np.flatnonzero((drawn_sizes > 0) & (kept_sizes != min_size))[:1]:
        detail = f"class {k} does not keep as many rows as the sample's rarest class has"
        yield fit.create_failure("balance", m, detail, None, kept_sizes[k], Interval(min_size, 0))


def tally_draws_with_replacement(counts: Array, p: Array) -> Iterator[Tally]:
    """Both arrays are by member and row. A member's `p` may depend on the members before it."""
    sizes = counts.sum(axis=1, keepdims=True)
    yield Tally("how often this row is drawn", counts, p, sizes, is_by_row=True)
    is_heavy = p > 1 / p.shape[1]
    hits, p_heavy = ((is_heavy * values).sum(axis=1, keepdims=True) for values in (counts, p))
    yield Tally("how often the heavier rows are drawn", hits, p_heavy, sizes)
    p_out = vectorize(compute_out_of_bag_probability)(p, sizes)
    yield Tally("how many rows are left out", (counts == 0).reshape(-1, 1), p_out.reshape(-1, 1))


def tally_independent_samples(counts: Array, p: Array, replacement: bool) -> Iterator[Tally]:
    """Both arrays are by member and row."""
    is_out = counts == 0
    sizes = counts.sum(axis=1, keepdims=True)
    if replacement:
        yield from tally_draws_with_replacement(counts, p)
        p_out = vectorize(compute_out_of_bag_probability)(p, sizes)
    else:
        p_out = np.maximum(1 - p * sizes, 0)
        yield Tally("how often this row is left out", is_out, p_out, is_by_row=True)
    hits, p_both = ((values[:-1:2] * values[1::2]).reshape(-1, 1) for values in (is_out, p_out))
    yield Tally("how many rows two members in a row both leave out", hits, p_both)
