"""The convention, if any, that `check` suggests for a failure."""

import json
from typing import NamedTuple

from ensemble_conformance.cases.fixed import list_fixed_cases
from ensemble_conformance.diagnosis.candidates import Declaration, list_discrete_changes
from ensemble_conformance.diagnosis.estimates import estimate_changes
from ensemble_conformance.diagnosis.fits import FitCache, estimate_cost
from ensemble_reference.variants.conventions import Conventions

MAX_HINT_COST = 400
MIN_FIXED_FAILURES = 4


class Hint(NamedTuple):
    change: Declaration
    # A number that fixes only some cases may be compensating for a fault in another step.
    is_conclusive: bool

    def __str__(self) -> str:
        description = " and ".join(Conventions(**self.change).in_words())
        advice = f"If that is meant, declare {json.dumps(self.change)}."
        return f"A convention would explain it: {description}. {advice}"


def find_hint(fits: FitCache) -> Hint | None:
    """Return a change that fixes the one fit in `fits` and breaks no fixed case.

    It must also fix all the fixed cases that fail, or at least `MIN_FIXED_FAILURES`.
    """
    declared = fits.offer.conventions
    discrete = list_discrete_changes(fits.offer)
    changes = (*discrete, *estimate_changes(fits, [0], declared))
    fixes = [change for change in changes if not fits.list_failures(0, declared | change)]
    if not fixes:
        return None
    for _, _, case in list_fixed_cases(fits.offer):
        if estimate_cost(case) <= MAX_HINT_COST:
            fits.add_case(case)

    def find_failing(change: Declaration) -> set[int]:
        return {i for i in fits if fits.list_failures(i, declared | change)}

    best = min(fixes, key=lambda change: len(find_failing(change)))
    before = find_failing({})
    after = find_failing(best)
    if not after <= before or (after and len(before - after) < MIN_FIXED_FAILURES):
        return None
    return Hint(best, not after or best in discrete)
