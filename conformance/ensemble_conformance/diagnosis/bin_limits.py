"""Evidence that a subject bins its features, and into about how many bins."""

import numpy as np

from ensemble_conformance.cases.template import CaseTemplate, to_column
from ensemble_conformance.diagnosis.fits import FitCache

USUAL_LIMITS = (256, 255, 254, 128, 127, 100, 64, 63, 50, 32, 31, 20, 16, 10)
VALUE_COUNT = 1536
# No usual grid contains most of these, and no usual limit on leaves excludes them.
STEP_ROWS = (401, 566, 712, 861, 1011, 1165)


def list_bin_limits(fits: FitCache) -> list[int]:
    """Return the limits whose bins are as wide as the distance by which it misses a plain step.

    So a subject that finds each step, or is far off, gets no limit that could hide a wrong split.
    """
    X = to_column(*range(VALUE_COUNT))
    distances = []
    for step_row in STEP_ROWS:
        y = [int(row >= step_row) for row in range(VALUE_COUNT)]
        case = CaseTemplate(X, y, y, rounds=1, X_query=[]).create_case(fits.offer)
        if not case or len(stages := fits.fit_stages(case)) < 2:
            return []
        split_rows = np.flatnonzero(stages[1, 1:, 0] != stages[1, :-1, 0]) + 1
        distances.append(np.abs(split_rows - step_row).min(initial=VALUE_COUNT))
    if 2 * np.count_nonzero(distances) < len(distances) or len({*distances}) == 1:
        return []
    return [limit for limit in USUAL_LIMITS if 1 / 5 < max(distances) * limit / VALUE_COUNT <= 1]
