"""Which steps a right tree gives evidence for. Rows are on the last axis of each array."""

from math import inf
from typing import Any

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.verification.arithmetic import MAX_RELATIVE_TOLERANCE
from ensemble_conformance.verification.rules.gradient import Gradients
from ensemble_conformance.verification.verdict import RoundResult, Step


def create_tree_result(is_decided: object, shows_split: object, shows_leaf: object) -> RoundResult:
    result = RoundResult.create(is_decided)
    return result.add_step(Step.SPLIT, shows_split).add_step(Step.LEAF, shows_leaf)


def has_visible_split(steps: Interval) -> Any:
    """Return whether the `steps` of two training rows surely differ."""
    centers, tolerances = steps
    return (centers - tolerances).max(axis=-1) > (centers + tolerances).min(axis=-1)


def is_informative_leaf(
    gradients: Gradients, rate: Interval, expected: Interval, actual: Interval
) -> Any:
    """Return whether a leaf's `expected` step is clearly neither zero nor clipped."""
    limit = gradients.context.conventions.leaf_clip * gradients.step_scale * rate.center
    min_size = (expected.tolerance + actual.tolerance) / MAX_RELATIVE_TOLERANCE
    size = abs(expected.center)
    return (min_size < size) & (size < (1 - MAX_RELATIVE_TOLERANCE) * limit)


def has_spread(values: Array, is_inside: Array | bool = True) -> Any:
    """Return whether the rows `is_inside` a leaf have clearly different gradients `values`."""
    lowest = values.min(axis=-1, where=is_inside, initial=inf)
    highest = values.max(axis=-1, where=is_inside, initial=-inf)
    return highest - lowest > MAX_RELATIVE_TOLERANCE * np.maximum(highest, -lowest)
