"""Hypotheses that `reset_parameter` gave a round other parameters than the model keeps."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import inf
from typing import Any

import numpy as np

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.core.trees import Tree
from ensemble_conformance.libraries.hypotheses import Hypothesis
from ensemble_conformance.libraries.lightgbm.hypotheses import (
    LAST_VALUES,
    OTHER_VALUE,
    History,
    find_failure,
    select_rounds,
    skip_part,
)
from ensemble_conformance.libraries.lightgbm.parameters import has_monotone_constraints
from ensemble_conformance.libraries.lightgbm.sample_hypotheses import (
    list_bagging_hypotheses,
    list_stale_feature_hypotheses,
    sample_features,
)
from ensemble_conformance.libraries.lightgbm.saved_gains import GAIN_PARAMETERS, has_other_gains
from ensemble_conformance.libraries.lightgbm.saved_statistics import SAVED_ERROR
from ensemble_conformance.verification.models.initial_scores import compute_initial_scores
from ensemble_conformance.verification.models.model import TrainedModel
from ensemble_conformance.verification.trees.failure import TreeFailure
from ensemble_conformance.verification.trees.partition import Partition

OTHER_PARAMETER = (
    f"The last round matches, and rounds {{}} and {{}} need another parameter, so {LAST_VALUES}"
)
OTHER_GAINS = (
    f"The leaves match, and the gains of round {{}} need another penalty, so {LAST_VALUES}"
)
LOST_ROUND = "The model lacks the last round of training, whose parameters are those that it keeps."
OTHER_SPLIT_RULE = (
    f"{LOST_ROUND} The leaves of round {{}} match, so reset_parameter may have changed how splits"
    " are chosen."
)
OTHER_LEAF_RULE = (
    f"{LOST_ROUND} It shows that reset_parameter may have ended path_smooth or a monotone"
    " constraint."
)
# The parameter of each convention that changes a Newton leaf.
PENALTIES = {
    "l2": "lambda_l2",
    "l1": "lambda_l1",
    "category_l2": "cat_l2",
    "leaf_clip": "max_delta_step",
}
# The parameters that select splits and enter no leaf, apart from feature_fraction and the limits.
SPLIT_PARAMETERS = (
    "cat_smooth",
    "cegb_penalty_feature_coupled",
    "cegb_penalty_feature_lazy",
    "cegb_penalty_split",
    "extra_trees",
    "feature_contri",
    "feature_fraction_bynode",
    "forcedsplits_filename",
    "max_cat_threshold",
    "max_cat_to_onehot",
    "min_data_per_group",
    "monotone_constraints",
    "monotone_penalty",
)
# An estimate from a heavy leaf may be too coarse for a light one, which then gives the next.
MAX_PENALTY_ESTIMATES = 3


def list_schedule_hypotheses(
    model: TrainedModel, failure: TreeFailure, history: History
) -> Iterator[Hypothesis]:
    """Yield the hypotheses that the round of `failure` had other parameters than the saved ones."""
    number = failure.round
    last = len(model.rounds)
    if failure.step not in ("leaf", "split", "stop") or not number:
        return
    own_round = select_rounds(model, number, number)
    yield from list_bagging_hypotheses(model, own_round, history)
    last_round = select_rounds(model, last, last)
    is_last_right = not find_failure(last_round)
    if history.has_last_round and not is_last_right:
        yield from list_stale_feature_hypotheses(model, history)
        return
    # No penalty enters a median, but a known issue of medians may hide a wrong split.
    is_wrong_median = failure.step == "leaf" and model.conventions.leaf == "median"
    if failure.step == "leaf" and not is_wrong_median:
        # A clip explains any smaller value of the largest leaf, so it needs the last round.
        names = ["l2", "l1", *["category_l2"] * bool(model.growth.categorical)]
        names += ["leaf_clip"] * is_last_right
        groups: list[tuple[str, ...]] = [(name,) for name in names]
        leaf_count = sum(len(tree.left) // 2 + 1 for tree in own_round.rounds[-1])
        groups += [("l2", "l1")] * (leaf_count > 2)
        # A limit may have changed too.
        candidates = _list_fitted_penalties(skip_part(own_round, "splits"), failure, groups)
    else:
        candidates = _list_own_limits(own_round, history.statistics.find_min_gain(number))
    for name, candidate in candidates:
        # One round may not confirm its sample, and then no failure prompts a known issue.
        for variant in candidate, *(issue.apply(candidate) for issue in model.leaf_issues):
            yield Hypothesis(OTHER_VALUE.format(number, name), variant)
    is_next_earlier = is_last_right and number + 1 < last and not is_wrong_median
    if is_next_earlier and find_failure(select_rounds(model, number + 1, number + 1)):
        yield Hypothesis(OTHER_PARAMETER.format(number, number + 1), last_round)
    if failure.step != "leaf" or is_wrong_median:
        yield from _list_split_hypotheses(model, number, history)
    elif not is_last_right and _has_other_leaf_rule(model, history):
        yield Hypothesis(OTHER_LEAF_RULE, skip_part(model, "leaves"))


def _list_split_hypotheses(
    model: TrainedModel, number: int, history: History
) -> Iterator[Hypothesis]:
    """Yield hypotheses under which round `number` has the right leaves, and had other splits."""
    without_splits = skip_part(model, "splits")
    own_round = select_rounds(without_splits, number, number)
    may_have_penalty = not history.resettable.isdisjoint(GAIN_PARAMETERS)
    if may_have_penalty and has_other_gains(own_round, history.statistics):
        yield Hypothesis(OTHER_GAINS.format(number), without_splits)
    if history.has_last_round:
        return
    if not history.resettable.isdisjoint(SPLIT_PARAMETERS):
        yield Hypothesis(OTHER_SPLIT_RULE.format(number), own_round)
    if "feature_fraction" in history.resettable:
        yield Hypothesis(OTHER_VALUE.format(number, "feature_fraction"), sample_features(model))


def _has_other_leaf_rule(model: TrainedModel, history: History) -> bool:
    """Return whether the model shows path smoothing, or monotone constraints, that it lacks."""
    values = history.values
    if values["monotone_constraints"] and not has_monotone_constraints(values):
        return True
    conventions = model.conventions
    limits = conventions.leaf_clip < inf, bool(model.growth.monotone)
    is_resettable = "path_smooth" in history.resettable
    return is_resettable and history.statistics.has_replaced_leaves(conventions.l2, *limits)


def _list_own_limits(model: TrainedModel, min_gain: float) -> Iterator[tuple[str, TrainedModel]]:
    """Yield each limit's name, and `model` with the tightest value that its last round meets."""
    trees = model.rounds[-1]
    model = replace(model, limits=())
    partitions = [Partition(tree, model.bins, len(model.data.y)) for tree in trees]
    for name, limit in {
        "num_leaves": {"max_leaves": max(len(partition.leaves) for partition in partitions)},
        "max_depth": {"max_depth": max(partition.depth.max() for partition in partitions)},
    }.items():
        yield name, replace(model, growth=replace(model.growth, **limit))  # type: ignore[arg-type]
    for name, convention, value in (
        ("min_data_in_leaf", "min_leaf_rows", _find_leaf_minimum(trees, "row_counts")),
        ("min_sum_hessian_in_leaf", "min_leaf_weight", _find_leaf_minimum(trees, "hessian_sums")),
        ("min_gain_to_split", "min_gain", min_gain),
    ):
        minimum = int(value) if convention == "min_leaf_rows" else value * (1 - 2 * SAVED_ERROR)
        yield name, _set_convention(model, convention, minimum)


def _find_leaf_minimum(trees: Sequence[Tree], statistic: str) -> float:
    split_trees = (tree for tree in trees if len(tree.left) > 1)
    by_tree: list[Array] = [getattr(tree, statistic)[tree.left < 0] for tree in split_trees]
    return float(min(map(np.min, by_tree), default=0))


def _list_fitted_penalties(
    model: TrainedModel, failure: TreeFailure, groups: Sequence[tuple[str, ...]]
) -> Iterator[tuple[str, TrainedModel]]:
    """Yield each group's name, and `model` with the penalties that its wrong leaves imply."""
    for names in groups:
        fitted = _set_convention(model, "gain", "clipped") if "leaf_clip" in names else model
        remaining: TreeFailure | None = failure
        equations = []
        for _ in range(MAX_PENALTY_ESTIMATES * len(names)):
            if not remaining or remaining.step != "leaf":
                break
            equations.append(_write_equation(fitted, remaining, names))
            system = np.array(equations[-len(names) :])
            if not np.isfinite(system).all():
                break
            penalties = np.linalg.lstsq(system[:, :-1], system[:, -1])[0].clip(min=0)
            if "leaf_clip" in names and not penalties.all():
                break
            for name, penalty in zip(names, penalties.tolist()):
                fitted = _set_convention(fitted, name, penalty)
            remaining = find_failure(fitted)
        if not remaining:
            yield " and ".join(PENALTIES[name] for name in names), fitted


def _write_equation(model: TrainedModel, failure: TreeFailure, names: Sequence[str]) -> list[float]:
    """Return the factors of the penalties `names`, and the sum that corrects the failing leaf."""
    conventions = model.conventions
    class_index = failure.class_index or 0
    tree = model.rounds[-1][class_index]
    if tree.hessian_sums is None:
        return [inf] * (len(names) + 1)
    start = compute_initial_scores(model).center[class_index] if failure.round == 1 else 0
    saved_rate = model.round_rates.get(failure.round)
    rate = saved_rate.center if saved_rate else model.learning_rate
    actual, expected = np.abs(np.array([failure.got, failure.expected], float) - start) / rate
    if "leaf_clip" in names:
        return [1, actual]
    divisor = tree.hessian_sums[(failure.node or 0) + tree.leaf_id_offset] + conventions.l2
    divisor += conventions.category_l2 if "category_l2" in names else 0
    # A leaf is (|G| - l1)/(H + l2) in size.
    factors = [1 if name == "l1" else actual for name in names]
    present = np.dot(factors, [getattr(conventions, name) for name in names])
    return [*factors, present + divisor * (expected - actual)]


def _set_convention(model: TrainedModel, name: str, value: Any) -> TrainedModel:
    conventions = replace(model.conventions, **{name: value})
    return replace(model, conventions=conventions)
