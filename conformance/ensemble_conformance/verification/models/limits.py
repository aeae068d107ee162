"""The limits that a model's parameters put on its trees. They hold however splits are chosen."""

from collections import defaultdict
from math import isfinite

import numpy as np

from ensemble_conformance.verification.models.model import TrainedModel
from ensemble_conformance.verification.trees.failure import VerificationError
from ensemble_conformance.verification.trees.gains import NodeGains
from ensemble_conformance.verification.trees.partition import Partition

CONTINUED = "training may have been continued, and the earlier rounds had other parameters"


def verify_tree_limits(
    model: TrainedModel, round_number: int, partition: Partition, gains: NodeGains | None
) -> None:
    """Raise VerificationError if the tree breaks a limit. A limit on weights needs `gains`."""
    counts = partition.node_row_counts
    child_counts = np.where(partition.parent >= 0, counts, np.inf)
    child_weights = np.full(len(counts), np.inf)
    if gains:
        max_weights = (gains.sums[0] + gains.weight_errors) * (1 + 4 * model.arithmetic.unit)
        child_weights[1:] = max_weights[1:]
    for rounds, depth, leaves, leaf_rows, leaf_weight, split_rows in model.limits:
        is_split_early = ~partition.is_leaf & (counts < split_rows)
        violations = {
            f"the tree is deeper than the limit of {depth}": partition.depth > depth,
            f"the tree has more than {leaves} leaves": partition.end_leaf > leaves,
            f"the node has fewer rows than {leaf_rows}": child_counts < leaf_rows,
            f"the node weighs less than {leaf_weight:g}": child_weights < leaf_weight,
            f"a node of fewer than {split_rows} rows is split": is_split_early,
        }
        for message, is_wrong in violations.items():
            if round_number in rounds and is_wrong.any():
                node = partition.get_library_id(is_wrong.argmax())
                raise VerificationError("split", message, round=round_number, node=node)


def verify_ensemble_limits(model: TrainedModel) -> None:
    """Raise VerificationError if there are too many rounds, or thresholds of one feature."""
    if (count := len(model.rounds)) > model.max_rounds:
        message = "the model has more rounds than it was set to run"
        maximum = int(model.max_rounds)
        raise VerificationError("rounds", message, round=maximum + 1, got=count, expected=maximum)
    if np.isinf(model.max_bins):
        return
    thresholds: dict[int, set[float]] = defaultdict(set)
    for number, trees in enumerate(model.rounds[model.last_fit_round - 1 :], model.last_fit_round):
        for feature, threshold in (split for tree in trees for split in tree.numeric_thresholds):
            if isfinite(threshold):
                thresholds[feature].add(threshold)
            if len(thresholds[feature]) > model.max_bins:
                message = f"feature {feature} has more thresholds than {model.max_bins} bins allow"
                raise VerificationError("split", message, round=number)


def create_missing_round_error(model: TrainedModel) -> VerificationError:
    count = len(model.rounds)
    message = "the model has fewer rounds than it was set to run"
    return VerificationError(
        "rounds", message, round=count + 1, got=count, expected=model.planned_rounds
    )
