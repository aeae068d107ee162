"""The direction of missing values at the splits of a feature in which training saw none."""

import numpy as np

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.verification.trees.partition import Partition


def find_wrong_directions(partition: Partition, is_unseen: Array, side: str) -> Array:
    """Return the nodes that split a feature in the mask `is_unseen`, and break the rule `side`."""
    tree = partition.tree
    splits = np.flatnonzero(tree.is_numeric_split[partition.node_ids])
    node_ids = partition.node_ids[splits]
    counts = partition.node_row_counts
    expected_left = get_expected_directions(
        side, tree.threshold[node_ids], counts[splits + 1], counts[partition.right_child[splits]]
    )
    goes_left = tree.missing_left[node_ids] != 0
    is_wrong: Array = goes_left != expected_left
    is_wrong &= is_unseen.take(tree.feature.take(node_ids))
    return splits.compress(is_wrong)


def get_expected_directions(
    side: str, thresholds: Array, left_counts: Array, right_counts: Array
) -> Array | bool:
    """Return, by split, whether the rule `side` sends missing values left."""
    directions: dict[str, Array | bool] = {
        "left": True,
        "right": False,
        "zero": thresholds >= 0,
        "larger": left_counts > right_counts,
    }
    return directions[side]
