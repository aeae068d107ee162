"""What hypotheses about a LightGBM model share, and the hypothesis of a `refit`."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.libraries.hypotheses import Hypothesis
from ensemble_conformance.libraries.lightgbm.saved_statistics import SavedStatistics
from ensemble_conformance.libraries.parameters import Values
from ensemble_conformance.verification.models.model import TrainedModel
from ensemble_conformance.verification.models.verdict import ModelVerdict, Part
from ensemble_conformance.verification.models.verifier import verify_model
from ensemble_conformance.verification.trees.failure import TreeFailure

LAST_VALUES = "reset_parameter probably changed it, and the model keeps only the last value."
OTHER_VALUE = f"Round {{}} matches with another {{}}, so {LAST_VALUES}"
RESET_BOOSTER = (
    "The model matches with the {} of its booster, which differs from the estimator's. Either"
    " reset_parameter changed it during the fit, or set_params did afterwards."
)
REPLACED_LEAVES = (
    "The leaves contradict the other values that the model saves, so they were probably replaced"
    " after training, as refit does."
)
DEFAULT_REFIT_DECAY = 0.9


class History(NamedTuple):
    """What a model shows of the parameters that its rounds had."""

    values: Values  # those of the last round that was trained
    resettable: set[str]  # a booster keeps the name of each reset parameter; a file has all names
    statistics: SavedStatistics
    has_last_round: bool  # early stopping removes it, and one without a split is not saved


def find_failure(model: TrainedModel) -> TreeFailure | None:
    return verify_model(model, ModelVerdict(), lambda *_: None)


def select_rounds(model: TrainedModel, first: int, last: int) -> TrainedModel:
    """Return the model in which only the rounds with these numbers and between are verified."""
    rounds = model.rounds[:last]
    return replace(
        model, rounds=rounds, first_verified_round=first, planned_rounds=None, predictions=()
    )


def skip_part(model: TrainedModel, part: Part) -> TrainedModel:
    return replace(model, limits=(), unverified={**model.unverified, part: ""})


def list_refit_hypotheses(
    model: TrainedModel, failure: TreeFailure, statistics: SavedStatistics, is_marked: bool
) -> Iterator[Hypothesis]:
    """`is_marked` is true if the model has a parameter that only `refit` sets."""
    conventions = model.conventions
    without_leaves = skip_part(model, "leaves")
    if is_marked:
        yield Hypothesis(REPLACED_LEAVES, without_leaves)
    elif conventions.leaf != "median":
        limits = conventions.leaf_clip < inf, bool(model.growth.monotone)
        if statistics.has_replaced_leaves(conventions.l2, *limits):
            yield Hypothesis(REPLACED_LEAVES, without_leaves)
    elif failure.step == "leaf" and failure.round == 1 and _has_blended_medians(model, failure):
        yield Hypothesis(REPLACED_LEAVES, without_leaves)


def _has_blended_medians(model: TrainedModel, failure: TreeFailure) -> bool:
    """Return whether several of the first leaves blend their medians with means of gradients."""
    (tree,), *later = model.rounds  # later rounds may have to confirm the first one's sample

    def matches(values: Array, tolerance: float) -> bool:
        data = replace(model.data, y_error=model.data.y_error + tolerance / model.learning_rate)
        rounds = [[replace(tree, value=values)], *later]
        remaining = find_failure(
            replace(model, rounds=rounds, data=data, unverified={"splits": ""})
        )
        return not remaining or remaining.round > 1

    max_blend = 1 - DEFAULT_REFIT_DECAY  # no gradient is larger than 1
    corrected = np.where(tree.value == failure.got, failure.expected or 0, tree.value)
    is_nearly_right = matches(corrected, max_blend / 10)
    return not is_nearly_right and matches(
        tree.value / DEFAULT_REFIT_DECAY, max_blend / DEFAULT_REFIT_DECAY
    )
