"""Each tree's sample of rows and features, for an audit."""

from dataclasses import replace
from itertools import pairwise

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.libraries.lightgbm.feature_sampling import find_tree_features
from ensemble_conformance.libraries.lightgbm.model_issues import describe_final_bag
from ensemble_conformance.libraries.lightgbm.row_sampling import (
    RowSampler,
    list_steps,
    samples_rows,
)
from ensemble_conformance.libraries.lightgbm.saved_statistics import SavedStatistics
from ensemble_conformance.libraries.parameters import Values
from ensemble_conformance.verification.models.initial_scores import compute_initial_scores
from ensemble_conformance.verification.models.model import TrainedModel
from ensemble_conformance.verification.models.sampling import Sample, Sampler, SampleRequest

UNCONFIRMED_FEATURES = (
    "the model does not confirm the features that some trees drew, so their splits were compared"
    " only with those on the features that the tree uses"
)
UNSPLIT_ROUND = "the first round has no split, so nothing confirms its sample of rows"


def add_sampler(
    model: TrainedModel, values: Values, statistics: SavedStatistics, usable: Array
) -> TrainedModel:
    """Return `model` with the sampler of its parameter `values`, which draws from `usable`."""
    rounds = model.rounds
    unverified = dict(model.unverified)
    features = None
    # Sampling by node draws from the same generator, and leaves no feature certain.
    if values["feature_fraction"] < 1 and not model.growth.samples_features:
        pairs = enumerate(pairwise(statistics.list_rates()), 2)
        new_rates = {number for number, (before, rate) in pairs if before and rate != before}
        is_complete = len(rounds) == values["num_iterations"]
        features, is_confirmed = find_tree_features(
            values, usable, rounds, model.last_fit_round, new_rates, is_complete
        )
        if not is_confirmed:
            unverified.setdefault("stops", UNCONFIRMED_FEATURES)
    if not samples_rows(values) and features is None:
        return model
    if samples_rows(values) and rounds and all(tree.row_counts is None for tree in rounds[0]):
        unverified.setdefault("stops", UNSPLIT_ROUND)

    def create_sampler() -> Sampler:
        draw_rows = samples_rows(values) and RowSampler(
            list_steps(values, model.data.y, model.parameter_error),
            values["bagging_seed"],
            rounds,
            statistics.list_root_values(
                model.conventions.leaf_clip, compute_initial_scores(model), model.learning_rate
            ),
            model.last_fit_round,
            values["num_iterations"],
            has_warm_up=values["data_sample_strategy"] == "goss",
        )

        def draw_sample(request: SampleRequest) -> Sample:
            sample = draw_rows(request) if draw_rows else Sample()
            index = (request.round_number - 1) * len(rounds[0]) + request.class_index
            return sample._replace(features=features[index] if features else None)

        return draw_sample

    issues = [*model.data_issues, *describe_final_bag(rounds, values, model.data.y)]
    return replace(model, create_sampler=create_sampler, unverified=unverified, data_issues=issues)
