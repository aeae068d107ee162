"""Estimation of a convention's number, by bisection with the verifier."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import islice

from ensemble_conformance.diagnosis.candidates import (
    GRIDS,
    Declaration,
    count_digits,
    remove_convention,
)
from ensemble_conformance.diagnosis.fits import FitCache
from ensemble_conformance.verification.applicability import can_apply
from ensemble_conformance.verification.verdict import Failure

# These choose among splits, and leave the value of each leaf as it is.
SPLIT_LIMITS = ("min_gain", "min_variance", "min_leaf_rows", "min_split_rows", "min_feature_gap")
STEP_FACTORS = ("gradient_scale", "shrinkage")
VALUE_STEPS = ("start", "gradient", "response", "leaf", "update", "alpha")


def estimate_changes(
    fits: FitCache, indices: Sequence[int], current: Declaration
) -> Iterator[Declaration]:
    """Yield each change of one number that may fix the first failure of a fit in `indices`."""
    for i in indices:
        for name, grid in GRIDS:
            rest = remove_convention(current, name)
            first = can_apply(fits.offer, name) and next(fits.iterate_failures(i, rest), None)
            if first and (name in current or _can_mend(name, first)):
                yield from _bisect_grid(fits, i, rest, name, grid)
            if current.get(name) in grid and fits.list_failures(i, current):
                smaller = grid[: grid.index(current[name])][::-1] or [current[name]]
                yield from _bisect_grid(fits, i, current, name, smaller)


def _can_mend(name: str, failure: Failure) -> bool:
    """Return whether the convention `name` may change the step of `failure`."""
    if failure.step.endswith(("split", "unseen")):
        return name not in STEP_FACTORS
    return name not in SPLIT_LIMITS or not failure.step.endswith(VALUE_STEPS)


def _bisect_grid(
    fits: FitCache, index: int, base: Declaration, name: str, grid: Sequence[float]
) -> Iterator[Declaration]:
    """Yield round values of `name`, from where the first failure is fixed or changes sign."""

    def locate_failure(declaration: Declaration) -> object:
        first = next(fits.iterate_failures(index, declaration), None)
        return first and (first.round, first.row, (first.got or 0) > (first.expected or 0))

    def has_changed(value: float) -> bool:
        return locate_failure(base | {name: value}) != locate_failure(base)

    if has_changed(grid[-1]):
        values = grid[bisect_left(grid, True, key=has_changed) :]
        for max_digits, count in ((0, 3), (1, 1), (3, 2)):
            yield from islice(({name: x} for x in values if count_digits(x) <= max_digits), count)
