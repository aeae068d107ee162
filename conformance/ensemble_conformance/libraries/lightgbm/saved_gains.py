"""Saved gains that show a penalty which `reset_parameter` changed, where no leaf value does."""

from dataclasses import replace
from math import inf
from operator import attrgetter

import numpy as np

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.libraries.lightgbm.saved_statistics import SavedStatistics
from ensemble_conformance.verification.models.model import TrainedModel
from ensemble_conformance.verification.models.reported import (
    Importance,
    Recorder,
    Reported,
    TreeTotals,
)
from ensemble_conformance.verification.models.verdict import ModelVerdict
from ensemble_conformance.verification.models.verifier import verify_model

# A trained booster is read back from its text, where a gain has six significant digits.
SAVED_GAIN_ERROR = 6e-6
# A penalty that is too small to show in a Newton leaf moves a gain by less of its tree's total.
MAX_HIDDEN_SHARE = 1e-3
GAIN_PARAMETERS = "lambda_l1", "lambda_l2", "cat_l2", "max_delta_step"
RESET_PENALTY = "a penalty was probably reset, so earlier trees have gains under other values"


def find_gain_cause(
    model: TrainedModel, statistics: SavedStatistics, has_last_round: bool, totals: TreeTotals
) -> str | None:
    """Return RESET_PENALTY if that explains each saved gain of the verified `model` that differs.

    With `has_last_round`, the last round was trained with the saved penalties.
    """
    differences = _compare_gains(model, statistics, totals)
    if not differences.any() or (has_last_round and differences[-len(model.rounds[-1]) :].any()):
        return None
    is_hidden = differences <= MAX_HIDDEN_SHARE * totals.gain.center.sum(axis=1, keepdims=True)
    conventions = model.conventions
    growth = model.growth
    has_free_penalty = conventions.leaf == "median" or conventions.leaf_clip < inf
    has_free_penalty |= bool(growth.categorical or growth.monotone)
    return RESET_PENALTY if has_free_penalty or is_hidden.all() else None


def has_other_gains(model: TrainedModel, statistics: SavedStatistics) -> bool:
    """Return whether the verified rounds of `model` pass, but for the gains that they save."""
    reported = Reported(importances=[Importance("gain", list, attrgetter("gain"))])
    recorder = Recorder(reported, model.data, model.arithmetic)
    verify_model(replace(model, recorder=recorder), ModelVerdict(), lambda *_: None)
    tree_count = sum(map(len, model.rounds[model.first_verified_round - 1 :]))
    totals = recorder.tabulate_trees(tree_count)
    return bool(totals and _compare_gains(model, statistics, totals).any())


def _compare_gains(model: TrainedModel, statistics: SavedStatistics, totals: TreeTotals) -> Array:
    """Return how far the saved gains are outside their intervals, by verified tree and feature."""
    rounds = slice(model.first_verified_round - 1, len(model.rounds))
    saved = statistics.sum_gains(rounds, model.data.X.shape[1])
    gains = totals.gain
    tolerance = gains.tolerance + (SAVED_GAIN_ERROR + model.parameter_error) * abs(gains.center)
    return np.asarray(np.fmax(abs(saved - gains.center) - tolerance, 0))
