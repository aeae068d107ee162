"""How a round's steps differ from a fit of its gradients."""

from dataclasses import dataclass

import numpy as np

from ensemble_conformance.core.intervals import Interval
from ensemble_conformance.verification.arithmetic import MAX_RELATIVE_TOLERANCE


@dataclass(frozen=True)
class Mismatch:
    """`ratios` has, for each leaf, what its step would have to be divided by to be right."""

    step: str
    detail: str
    row: int | np.integer
    expected: Interval
    ratios: tuple[Interval, ...] = ()


def compute_ratio(actual: Interval, expected: Interval) -> tuple[Interval, ...]:
    """Return `actual`/`expected` as the only entry, or none if either is not known well."""
    operands = actual, expected
    if any(x.tolerance >= MAX_RELATIVE_TOLERANCE * abs(x.center) for x in operands):
        return ()
    relative_error = sum(x.tolerance / abs(x.center) for x in operands)
    return (Interval(1, 2 * relative_error).scale(actual.center / expected.center),)
