"""The fits that made a CatBoost model, as its metadata records them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.core.trees import Tree

# The prefix of the metadata of `init_model`. It is absent if that model's cache was reused.
EARLIER = "initModel:"
_FAST_LOG_CONSTANTS = np.array([124.22551499, 1.498030302, 1.72587999, 0.3520887068], np.float32)
_TREE_SECTIONS = ("tree_learner_options", "data_processing_options")


class Fit(NamedTuple):
    """One call of `fit`. The counts are 0 if the model does not record them."""

    params: dict[str, Any]
    round_count: int
    trained_round_count: int  # with those that use_best_model removed

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str], prefix: str = "") -> Self:
        params, output, training = (
            json.loads(metadata.get(prefix + key, "{}"))
            for key in ("params", "output_options", "training")
        )
        metrics = training.get("metrics", {})
        count = trained_count = len(metrics.get("learn_metrics_history", ()))
        if output.get("use_best_model") and "best_iteration" in metrics:
            best_count = max(metrics["best_iteration"] + 1, output.get("best_model_min_trees", 1))
            count = min(count, best_count)
        return cls(params, count, trained_count)

    @property
    def boosting(self) -> dict[str, Any]:
        return dict(self.params["boosting_options"])

    @property
    def loss(self) -> Any:
        return self.params["metrics"]["objective_metric"]

    @property
    def rate(self) -> float:
        return float(np.float32(self.boosting["learning_rate"]))

    def grows_trees_like(self, other: Fit) -> bool:
        """Return whether the two fits differ only in their rates, lengths and initial scores."""
        keys = "boosting_type", "langevin"
        pairs = [(self.params.get(key), other.params.get(key)) for key in _TREE_SECTIONS]
        pairs.append((self.loss, other.loss))
        pairs += [(self.boosting.get(key), other.boosting.get(key)) for key in keys]
        return all(first == second for first, second in pairs)

    def compute_decays(self, round_count: int) -> dict[int, float]:
        """Return, by round number, the factor that `model_shrink_rate` applies before it."""
        shrink_rate = float(np.float32(self.boosting["model_shrink_rate"]))
        is_constant = self.boosting["model_shrink_mode"] == "Constant"
        return {
            number: 1 - (shrink_rate * self.rate if is_constant else shrink_rate / (number - 1))
            for number in range(2, round_count + 1)
            if shrink_rate
        }


def approximate_scores(scores: Array) -> Interval:
    """Return the logarithm of e^`scores` by Mineiro's approximation, as a decay takes it."""
    powers = np.exp(scores).astype(np.float32)
    mantissas = np.frexp(powers)[0]
    shift, slope, numerator, pole = _FAST_LOG_CONSTANTS
    bits = powers.view(np.uint32).astype(np.float32) / np.float32(2**23)
    binary_logs = bits - shift - slope * mantissas - numerator / (pole + mantissas)
    # `bits` is near 127, so one rounding that goes the other way changes it by up to 2^-16.
    return Interval((binary_logs * np.float32(np.log(2))).astype(float), 2.0**-16 * np.log(2))


def undo_decays(
    rounds: Sequence[Sequence[Tree]], biases: Array, decays: Mapping[int, float]
) -> tuple[Sequence[Sequence[Tree]], Array]:
    """Return the trees and the `biases` as they were before any later round's decay."""
    if not decays:
        return rounds, biases
    factors = np.cumprod([decays.get(m, 1) for m in range(len(rounds) + 1, 1, -1)])[::-1]
    restored = [
        [replace(tree, value=tree.value / factor) for tree in trees]
        for trees, factor in zip(rounds, factors)
    ]
    return restored, biases / factors[0]
