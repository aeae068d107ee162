"""Hypotheses that `reset_parameter` ended the sampling of rows or features."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from ensemble_conformance.core.trees import Tree
from ensemble_conformance.libraries.hypotheses import Hypothesis
from ensemble_conformance.libraries.lightgbm.generator import draw_rows, seed_blocks
from ensemble_conformance.libraries.lightgbm.hypotheses import (
    OTHER_VALUE,
    History,
    find_failure,
    select_rounds,
    skip_part,
)
from ensemble_conformance.libraries.lightgbm.row_sampling import samples_rows
from ensemble_conformance.verification.models.model import TrainedModel
from ensemble_conformance.verification.models.sampling import Sample, Sampler

# Fewer rounds would too often share their features by chance, under another fault of the splits.
STALE_ROUND_COUNT = 3
STALE_ROWS = " LightGBM has a known fault here: after bagging is turned off, the last bag stays."
STALE_FEATURES = (
    "The last rounds match if they had only the features that they use. LightGBM has a known"
    " fault here: after reset_parameter sets feature_fraction to 1, the last sample stays."
)


def list_bagging_hypotheses(
    model: TrainedModel, own_round: TrainedModel, history: History
) -> Iterator[Hypothesis]:
    """Yield the hypothesis that the last round of `own_round` drew the first bag of a fit."""
    number = len(own_round.rounds)
    row_count = len(model.data.y)
    bag_sizes = [*map(_count_rows, model.rounds)]
    if samples_rows(history.values) or not 0 < bag_sizes[number - 1] < row_count:
        return
    is_stale = bag_sizes[-2:-1] == bag_sizes[-1:]
    if history.has_last_round and not is_stale:
        return
    blocks = seed_blocks(history.values["bagging_seed"], row_count)
    numbers, _ = draw_rows(blocks, np.ones(row_count, bool))
    factors = 1.0 * (numbers <= np.sort(numbers)[bag_sizes[number - 1] - 1])
    # It is confirmed by its size and its leaves, which need no second tree.
    bagged = _change_samples(own_round, number, factors=factors, is_confirmed=True)
    cause = OTHER_VALUE.format(number, "bagging_fraction") + STALE_ROWS * is_stale
    yield Hypothesis(cause, skip_part(bagged, "splits"))


def list_stale_feature_hypotheses(model: TrainedModel, history: History) -> Iterator[Hypothesis]:
    """Yield the hypothesis that the last rounds all had one sample of features."""
    last = len(model.rounds)
    first = last - STALE_ROUND_COUNT + 1
    is_reset = "feature_fraction" in history.resettable and history.values["feature_fraction"] == 1
    if not (is_reset and first > 1):
        return
    trees = chain(*model.rounds[first - 1 :])
    features = np.unique(np.concatenate([tree.feature[tree.left >= 0] for tree in trees]))
    restricted = _change_samples(model, 1, features=features)
    # An earlier round must show another sample, or else the library may never try some feature.
    if not find_failure(select_rounds(restricted, first, last)) and find_failure(restricted):
        yield Hypothesis(STALE_FEATURES, sample_features(model))


def sample_features(model: TrainedModel) -> TrainedModel:
    """Return the model in which a split competes only with those on its own feature."""
    return replace(skip_part(model, "stops"), growth=replace(model.growth, samples_features=True))


def _count_rows(trees: Sequence[Tree]) -> int:
    return max(0 if tree.row_counts is None else int(tree.row_counts.sum()) for tree in trees)


def _change_samples(model: TrainedModel, first_round: int, **fields: Any) -> TrainedModel:
    """Return the model whose samples have these `fields` from the round `first_round` on."""

    def create_sampler() -> Sampler:
        draw = model.create_sampler() if model.create_sampler else lambda _: Sample()
        return lambda request: draw(request)._replace(
            **fields if request.round_number >= first_round else {}
        )

    return replace(model, create_sampler=create_sampler)
