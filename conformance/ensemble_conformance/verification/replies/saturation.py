"""Telling a floor on p(1 - p) from the rounding of 1 - p, on data that one stump separates.

There all rows have one margin, and the Newton step is 1/p however 1 - p is rounded, provided that
gradient and hessian share that rounding. A subject whose earlier steps were exact has shown that
they do. It gets no allowance for cancellation, except where p itself rounds to 1.
"""

from dataclasses import replace
from math import log

import numpy as np

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.verification.case_context import CaseContext

# Once 1 - p is below this, its rounding would break the strict bounds.
SATURATED_PROBABILITY = 1e-3


def is_saturating(context: CaseContext, stage: Array) -> bool:
    min_margin = -log(SATURATED_PROBABILITY)
    return (
        bool(2 * abs(stage[0, 0]) > min_margin) and _get_shared_margin(context, stage) > min_margin
    )


def forbid_cancellation(context: CaseContext, stages: Array) -> CaseContext:
    """Return the context for the round after `stages`, all of which met the strict bounds."""
    unit = context.arithmetic.unit
    if len(stages) <= 3 or not is_saturating(context, stages[-4]):
        return context
    previous_margin, margin = (_get_shared_margin(context, stage) for stage in stages[-2:])
    if margin > -log(3 * unit) and previous_margin < -log(unit / 8):
        return context
    return replace(context, arithmetic=replace(context.arithmetic, subtracts_probability=False))


def _get_shared_margin(context: CaseContext, stage: Array) -> float:
    """Return the log-odds of their own class that all rows share, or 0 if the argument fails."""
    case = context.case
    conventions = context.conventions
    if not case.classifies or case.classes or case.max_depth > 1:
        return 0
    floors = context.min_gain, conventions.min_variance, conventions.min_leaf_weight
    if conventions.l1 or conventions.l2 or any(floors):
        return 0
    margins = 2 * stage[: context.row_count, 0] * (2 * context.y - 1)
    is_floored = np.exp(-margins[0]) < 2 * conventions.weight_floor
    return 0 if is_floored or np.ptp(margins) > context.arithmetic.unit**0.5 else float(margins[0])
