"""Routing of all rows at once, one level at a time, for trees with many small leaves."""

import numpy as np

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.core.trees import Tree
from ensemble_conformance.verification.features import Features

# Rows that have reached their leaf are removed after this many levels.
LEVELS_PER_PASS = 4


def find_leaf_ids(tree: Tree, features: Features) -> Array:
    """Return the index of each row's leaf in the arrays of `tree`, whose splits are all numeric."""
    X = features.X
    row_stride, column_stride = (1, len(X)) if X.flags.fnc else (X.shape[1], 1)
    values = X.ravel("A")
    is_split = tree.left >= 0
    node_ids = np.arange(len(is_split))
    # By node, its right and then its left child. A leaf is its own child.
    children = np.column_stack([np.where(is_split, c, node_ids) for c in (tree.right, tree.left)])
    column_offsets = tree.feature.astype(np.intp) * is_split * column_stride
    thresholds = np.ascontiguousarray(tree.threshold)
    missing_left = tree.missing_left != 0
    has_missing = features.has_missing.any()

    leaf_ids = np.zeros(len(X), np.intp)
    rows = np.arange(len(X))
    while len(rows):
        nodes = leaf_ids.take(rows)
        row_offsets = rows * row_stride
        for _ in range(LEVELS_PER_PASS):
            # Every index is valid, and "clip" is quicker than a bounds check.
            x = values.take(column_offsets.take(nodes, mode="clip") + row_offsets, mode="clip")
            goes_left = x.astype(features.dtype, copy=False) <= thresholds.take(nodes, mode="clip")
            if has_missing:
                goes_left |= np.isnan(x) & missing_left.take(nodes)
            nodes = children.take(2 * nodes + goes_left, mode="clip")
        leaf_ids[rows] = nodes
        rows = rows.compress(is_split.take(nodes))
    return leaf_ids
