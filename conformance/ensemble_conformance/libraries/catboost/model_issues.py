"""The known issues of CatBoost that only an audit finds, since no case sets their options."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from math import prod

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.verification.context import RuleOverrides
from ensemble_conformance.verification.known_issue import Issue
from ensemble_conformance.verification.models.data import TrainingData
from ensemble_conformance.verification.models.model import TrainedModel
from ensemble_conformance.verification.trees.failure import TreeFailure

# The relative error of a float32 quotient or sum of weights.
WEIGHT_ERROR = 1e-5

STALLED_HUBER = Issue(
    "stalled-huber",
    "With several steps a leaf and backtracking, it takes no step on Huber loss.",
    overrides=RuleOverrides(leaf=lambda *_: Interval(0, 0)),
    restate_model=lambda model: replace(model, newton_iterations=1, has_isotonic_leaves=False),
)
SHIFTED_CLASS_WEIGHTS = Issue(
    "shifted-class-weights",
    "If a class has no rows, the later classes get the class_weights of earlier ones.",
)
TRUNCATED_CLASS_SUMS = Issue(
    "truncated-class-sums",
    "auto_class_weights rounds each class's total weight down to an integer.",
)


def create_repeated_leaf_issue(step_count: int) -> Issue:
    return Issue(
        "repeated-exact-leaves",
        "Each of several steps adds the first step's exact leaf again.",
        restate_model=lambda model: replace(model, newton_iterations=step_count),
    )


def create_decayed_bias_issue(decays: Mapping[int, float], kept_round_count: int) -> Issue:
    """`decays` has the factor before each round that was trained."""
    factor = prod(decay for number, decay in decays.items() if number > kept_round_count)

    def restore_bias(model: TrainedModel) -> TrainedModel:
        assert model.initial_scores is not None
        biases = model.initial_scores / factor
        if model.conventions.dead_zone:
            biases = biases.astype(np.float32).astype(float)
        error = biases * (factor - 1) * prod(model.score_decays.values())

        def shift_link(link: Callable[[Array], Array]) -> Callable[[Array], Array]:
            return lambda scores: link(scores + error)

        predictions = [call._replace(link=shift_link(call.link)) for call in model.predictions]
        return replace(model, initial_scores=biases, predictions=predictions)

    return Issue(
        "decayed-bias",
        "With model_shrink_rate, use_best_model leaves the bias shrunk by the removed rounds.",
        restate_model=restore_bias,
    )


def compare_class_weights(actual: Array, expected: Array) -> TreeFailure | None:
    """Return a failure for the first class whose `actual` weight is not the `expected` one."""
    for k in np.flatnonzero(~np.isclose(actual, expected, WEIGHT_ERROR, 0)).tolist():
        message = "the class has the wrong weight"
        return TreeFailure(
            "rows", message, class_index=k, got=float(actual[k]), expected=float(expected[k])
        )
    return None


def compute_balanced_weights(data: TrainingData, method: str, truncates: bool = False) -> Array:
    """Return the class weights of the `auto_class_weights` named `method`."""
    sums = np.bincount(data.y.astype(int), data.weights, data.class_count)
    sums = np.floor(sums.astype(np.float32)) if truncates else sums
    ratios = np.divide(sums.max(), sums, out=np.ones(len(sums)), where=sums > 0)
    return np.asarray(np.sqrt(ratios) if method == "SqrtBalanced" else ratios)
