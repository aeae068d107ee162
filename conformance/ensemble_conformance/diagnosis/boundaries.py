"""The cases just on either side of where a subject stops splitting, which determine its floors."""

from bisect import bisect_left
from collections.abc import Callable, Sequence

import numpy as np

from ensemble_conformance.cases.template import CaseTemplate, to_column
from ensemble_conformance.core.protocol import Case
from ensemble_conformance.diagnosis.fits import FitCache

MAX_LEAF_ROWS = 100
# Adjacent grid points differ by less than any two round numbers.
STEPS_PER_DECADE = 600
LARGE_WEIGHT = 2.0**10


def add_boundary_cases(fits: FitCache) -> int:
    """Add the boundary cases to `fits`, and return the subject's `min_leaf_rows`."""
    offer = fits.offer
    if offer.learner != "tree":
        return 1
    class_count = 3 if offer.multiclass else 2
    large = (LARGE_WEIGHT, LARGE_WEIGHT) if offer.sample_weight else ()

    def create_groups(size: int, w: Sequence[float], x: float = 1, y: float = 64) -> CaseTemplate:
        """Return two groups of `size` rows with weights `w`, which differ by `x` and `y`."""
        sides = [0] * size + [1] * size
        X = to_column(*(x * side for side in sides))
        targets = [y * (side + i % 2 / 8) for i, side in enumerate(sides)]
        weights = [w[side] for side in sides] if w else None
        labels = [*sides[:-1], class_count - 1]
        return CaseTemplate(X, targets, labels, weights, rounds=1, rate=1.0, delta=4 * y)

    def create_weak_signal(weight: float) -> CaseTemplate:
        """Return a split whose gain comes only from one row's larger weight."""
        X = to_column(*[0] * class_count, *[1] * class_count) * rows
        labels = [*range(class_count)] * 2 * rows
        w = ([weight] * (2 * class_count - 1) + [weight * 1.125]) * rows
        return CaseTemplate(X, [64 * k for k in labels], labels, w, rounds=1, rate=1.0)

    sizes = range(2, MAX_LEAF_ROWS + 1)
    rows = int(_bisect_boundary(fits, sizes, lambda n: create_groups(int(n), large)) or 2)
    grid = np.logspace(-18, 3, 21 * STEPS_PER_DECADE).tolist()
    _bisect_boundary(fits, grid, lambda t: create_groups(rows, large, x=t))
    _bisect_boundary(fits, grid, lambda t: create_groups(rows, large, y=t))
    _bisect_boundary(fits, grid, lambda t: create_groups(rows, (t, t)))
    _bisect_boundary(fits, grid, lambda t: create_groups(rows, (t, LARGE_WEIGHT)))
    _bisect_boundary(fits, grid, create_weak_signal)
    # A second round may stop splitting where the first did not, with a step left to take.
    _bisect_boundary(fits, grid, lambda t: create_groups(rows, (t, 3 * t)).replace(rounds=2))
    # A column marks each class, so all gradients approach 0 together.
    X = np.eye(class_count).tolist() * rows
    separable = CaseTemplate(X, labels=[*range(class_count)] * rows, rounds=26)
    rates = np.linspace(1, 0.5, 10 * STEPS_PER_DECADE).tolist()
    _bisect_boundary(fits, rates, lambda t: separable.replace(rate=t))
    return rows if rows > 2 else 1


def _bisect_boundary(
    fits: FitCache, grid: Sequence[float], create_template: Callable[[float], CaseTemplate]
) -> float | None:
    """Return the first value at which the last round splits, and add the cases on both sides."""

    def create_case(value: float) -> Case | None:
        return create_template(value).replace(X_query=[]).create_case(fits.offer)

    def has_split(value: float) -> bool:
        if not (case := create_case(value)) or len(stages := fits.fit_stages(case)) <= case.rounds:
            return False
        rounding = 4 * np.finfo(fits.offer.precision or float).eps * np.abs(stages[-2]).max()
        return bool(np.ptp(stages[-1] - stages[-2], axis=0).max() > rounding * (case.rounds > 1))

    if has_split(grid[0]):
        fits.add_case(create_case(grid[0]))
    elif has_split(grid[-1]):
        index = bisect_left(grid, True, key=has_split)
        fits.add_case(create_case(grid[index - 1]))
        fits.add_case(create_case(grid[index]))
        return grid[index]
    return None
