"""The direction of missing values at splits where no training row can reveal it."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.verification.models.shapes import ShapeVerifier
from ensemble_conformance.verification.rules.sums import has_exact_float32_sums
from ensemble_conformance.verification.trees.failure import VerificationError
from ensemble_conformance.verification.trees.missing import find_wrong_directions
from ensemble_conformance.verification.trees.partition import Partition


def verify_missing_directions(
    shapes: ShapeVerifier, partition: Partition, terms: Sequence[Array]
) -> None:
    """Raise VerificationError unless the current tree follows `model.missing_rule`.

    `terms` are the rows' gradients and hessians. If a feature has missing values but a node has
    none, both directions gain the same, and rounding breaks the tie unless the sums are exact.
    """
    rule = shapes.model.missing_rule
    if rule is None or shapes.round_number < rule.first_round:
        return
    tree = partition.tree
    splits = np.flatnonzero(tree.is_numeric_split[partition.node_ids])
    node_ids = partition.node_ids[splits]
    features = tree.feature[node_ids]
    goes_left = tree.missing_left[node_ids] != 0
    has_missing = shapes.features.has_missing[features]
    for node in find_wrong_directions(partition, ~shapes.features.has_missing, rule.side).tolist():
        raise create_direction_error(partition, node)
    is_suspect = has_missing & goes_left & rule.ties_go_right
    has_exact_sums = cache(lambda: all(map(has_exact_float32_sums, terms)))
    for feature in set(features[is_suspect].tolist()):
        leaves = partition.leaf_of_row.take(shapes.features.get_missing_rows(feature))
        missing_counts = partition.sum_leaves(np.bincount(leaves, minlength=len(partition.leaves)))
        is_tie = is_suspect & (features == feature) & (missing_counts[splits] == 0)
        for node in splits[is_tie].tolist():
            if has_exact_sums():
                raise create_direction_error(partition, node)
            shapes.verdict.add_counts("splits", 1, 0)


def create_direction_error(partition: Partition, node: int) -> VerificationError:
    tree = partition.tree
    node_id = partition.node_ids[node]
    got, expected = ("left", "right") if tree.missing_left[node_id] else ("right", "left")
    message = (
        f"missing values of feature {tree.feature[node_id]} go {got}, but training saw none in"
        f" this node, so they should go {expected}"
    )
    return VerificationError("missing", message, node=partition.get_library_id(node))
