"""Routing of rows to the leaves of a tree, one split at a time."""

import numpy as np

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.core.trees import Tree
from ensemble_conformance.verification import acceleration
from ensemble_conformance.verification.features import BinnedFeatures, Features
from ensemble_conformance.verification.row_blocks import map_row_blocks

# Up to this many leaves, every split is applied to every row. That takes no indexing, so it is
# quicker than to divide the rows. The second limit is for a subtree, whose rows are indexed anyway.
MAX_DENSE_LEAVES = 256
MAX_INDEXED_DENSE_LEAVES = 8


def route_rows(
    tree: Tree, features: Features, node_ids: Array, right_children: Array, leaf_counts: Array
) -> Array:
    """Return each row's leaf, in the smallest unsigned type.

    The arrays are by node in preorder, as in `Partition`. A leaf's right child is 0.
    """
    is_compiled = acceleration.kernels and 1 < leaf_counts[0] <= MAX_DENSE_LEAVES
    if is_compiled and isinstance(features, BinnedFeatures) and not tree.categories:
        return _route_by_kernel(tree, features, node_ids, right_children)
    ids = node_ids.tolist()
    rights = right_children.tolist()
    sizes = leaf_counts.tolist()
    leaf_of_row = np.zeros(len(features.X), np.min_scalar_type(sizes[0] - 1))

    def find_leaves(node: int, rows: Array | slice) -> Array:
        """Return the leaf of each of `rows` under the split `node`, whose first leaf is 0."""
        leaves = features.route_right(tree, ids[node], rows).view(np.uint8)
        left_size = sizes[node + 1]
        if sizes[rights[node]] > 1:
            right_leaves = find_leaves(rights[node], rows)
            right_leaves += left_size
            leaves *= right_leaves
        elif left_size > 1:
            leaves *= left_size
        if left_size > 1:  # each leaf on the right is greater than those on the left
            np.maximum(leaves, find_leaves(node + 1, rows), out=leaves)
        return leaves

    def route_block(block: slice) -> None:
        stack = [(0, 0, np.arange(block.start, block.stop))]
        while stack:
            node, first_leaf, rows = stack.pop()
            if sizes[node] == 1 or not len(rows):
                leaf_of_row[rows] = first_leaf
            elif sizes[node] <= MAX_INDEXED_DENSE_LEAVES:
                leaf_of_row[rows] = find_leaves(node, rows) + leaf_of_row.dtype.type(first_leaf)
            else:
                goes_right = features.route_right(tree, ids[node], rows)
                right_leaf = first_leaf + sizes[node + 1]
                stack.append((rights[node], right_leaf, rows.compress(goes_right)))
                stack.append((node + 1, first_leaf, rows.compress(~goes_right)))

    def route_dense_block(block: slice) -> None:
        leaf_of_row[block] = find_leaves(0, block)

    if sizes[0] > 1:
        route = route_dense_block if sizes[0] <= MAX_DENSE_LEAVES else route_block
        list(map_row_blocks(route, len(leaf_of_row)))
    return leaf_of_row


def _route_by_kernel(
    tree: Tree, features: BinnedFeatures, node_ids: Array, right_children: Array
) -> Array:
    assert acceleration.kernels
    route = acceleration.kernels.route_binned_rows
    bins = features.bins
    is_leaf = right_children == 0
    first_leaves = is_leaf.cumsum() - is_leaf
    split_ids = node_ids[~is_leaf]
    left_bins = np.array([features.find_left_bins(tree, node) for node in split_ids.tolist()])
    left_bins = np.minimum(left_bins, np.iinfo(bins.dtype).max)
    columns = left_bins, first_leaves[~is_leaf], first_leaves[right_children[~is_leaf]]
    arguments = tree.feature[split_ids].astype(int), np.column_stack(columns).astype(bins.dtype)
    leaf_of_row = np.zeros(len(features.X), np.uint8)
    blocks = map_row_blocks(
        lambda block: route(bins, *arguments, block.start, leaf_of_row[block]), len(leaf_of_row)
    )
    list(blocks)
    return leaf_of_row
