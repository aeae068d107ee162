"""Which leaf of a tree each row falls in."""

from collections.abc import Iterator
from copy import copy
from functools import cached_property

import numpy as np

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.core.trees import Tree
from ensemble_conformance.verification.features import Features
from ensemble_conformance.verification.rules.constraints import UNCONSTRAINED, NodeConstraints
from ensemble_conformance.verification.trees.level_routing import find_leaf_ids
from ensemble_conformance.verification.trees.routing import route_rows

type Index = int | np.integer

# Rows are routed node by node if the tree has few leaves, or more rows in a mean leaf than this.
MAX_LEVEL_ROUTING_LEAF_ROWS = 150


class Partition:
    """A tree's nodes in preorder, so that each covers the leaves from `first_leaf` to `end_leaf`.

    The arrays are by node in that order; `node_ids` gives each node's index in the tree's own
    arrays. The first `row_count` rows of `features` are the training rows.
    """

    def __init__(self, tree: Tree, features: Features, row_count: int) -> None:
        self.tree = tree
        self.node_ids, last_nodes = _list_preorder(tree)
        nodes = np.arange(len(self.node_ids))
        self.is_leaf = last_nodes == nodes
        self.leaves = self.is_leaf.nonzero()[0]
        splits = (~self.is_leaf).nonzero()[0]
        right_children = last_nodes.take(splits + 1) + 1
        self.right_child = np.zeros(len(nodes), np.intp)
        self.right_child[splits] = right_children
        self.parent = nodes - 1
        self.parent[right_children] = splits
        # The nodes before a node are its ancestors, unless their subtree has ended.
        self.depth = nodes - np.bincount(last_nodes + 1)[:-1].cumsum()
        self.first_leaf = self.is_leaf.cumsum() - self.is_leaf
        self.end_leaf = self.first_leaf.take(last_nodes) + 1
        self.leaf_ids: Array = self.node_ids[self.leaves]
        self.leaf_values = tree.value[self.leaf_ids]

        self.compact_leaf_of_row = self._route_rows(features)
        self.leaf_of_row = self.compact_leaf_of_row.astype(np.intp)
        self._training_leaves = self.leaf_of_row[:row_count]
        self.leaf_row_counts = np.bincount(self._training_leaves, minlength=len(self.leaves))
        self._leaf_sums: dict[int, tuple[Array, Array]] = {}
        self._node_sums: dict[int, Array] = {}
        self._sample: Array | None = None
        self.constraints: list[NodeConstraints] | None = None  # by node, if there are any

    def select_sample(self, sample: Array) -> Partition:
        """Return a partition, not yet used, whose training rows are those in the mask `sample`."""
        partition = copy(self)
        partition._sample = sample
        partition._leaf_sums = {}
        partition._node_sums = {}
        counts = np.bincount(self._training_leaves.compress(sample), minlength=len(self.leaves))
        partition.leaf_row_counts = counts
        for name in "node_row_counts", "_row_offsets", "_rows_by_leaf":
            vars(partition).pop(name, None)
        return partition

    def get_constraints(self, node: Index) -> NodeConstraints:
        return self.constraints[node] if self.constraints else UNCONSTRAINED

    def get_library_id(self, node: Index) -> int:
        return self.tree.get_library_id(self.node_ids[node])

    def get_rows(self, node: Index) -> Array:
        """Return the training rows of `node`."""
        offsets = self._row_offsets
        return self._rows_by_leaf[offsets[self.first_leaf[node]] : offsets[self.end_leaf[node]]]

    def get_row_ranges(self, nodes: Array) -> Array:
        """Return where the rows of each of `nodes` start and end, among those of the root."""
        return self._row_offsets.take([self.first_leaf[nodes], self.end_leaf[nodes]])

    def concatenate_rows(self, nodes: Array) -> Array:
        """Return the training rows of each of `nodes`, one node after another."""
        sizes = self.node_row_counts[nodes]
        shifts = self._row_offsets[self.end_leaf[nodes]] - sizes.cumsum()
        return np.asarray(self._rows_by_leaf.take(shifts.repeat(sizes) + np.arange(sizes.sum())))

    def group_by_size(self, nodes: Array) -> list[Array]:
        """Return the indices into `nodes`, in groups of nodes with equally many rows."""
        sizes = self.node_row_counts[nodes]
        order = sizes.argsort(kind="stable")
        return np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1)

    def list_ancestors(self, node: Index) -> Iterator[int]:
        """Yield the nodes above `node`, from its parent to the root."""
        while (node := int(self.parent[node])) >= 0:
            yield node

    def sum_by_leaf(self, terms: Array) -> Array:
        """Return the sum of `terms` over the training rows of each leaf."""
        if not terms.strides[0]:
            return np.asarray(terms[0] * self.leaf_row_counts)
        if id(terms) not in self._leaf_sums:
            sums = np.bincount(self._training_leaves, terms, len(self.leaves))
            self._leaf_sums[id(terms)] = terms, sums  # the reference keeps the id unique
        return self._leaf_sums[id(terms)][1]

    def sum_by_node(self, terms: Array) -> Array:
        """Return the sum of `terms` over the training rows of each node."""
        if not terms.strides[0]:
            return np.asarray(terms[0] * self.node_row_counts)
        if id(terms) not in self._node_sums:
            self._node_sums[id(terms)] = self.sum_leaves(self.sum_by_leaf(terms))
        return self._node_sums[id(terms)]

    def sum_leaves(self, leaf_sums: Array) -> Array:
        """Return the sum of `leaf_sums` over the leaves of each node."""
        sums = np.empty(len(self.parent), leaf_sums.dtype)
        sums[self.leaves] = leaf_sums
        splits, bounds = self._split_ranges
        sums[splits] = np.add.reduceat(np.concatenate([leaf_sums, leaf_sums[:1]]), bounds)[::2]
        return sums

    @cached_property
    def node_row_counts(self) -> Array:
        return np.asarray(self._row_offsets[self.end_leaf] - self._row_offsets[self.first_leaf])

    @cached_property
    def _split_ranges(self) -> tuple[Array, Array]:
        """The nodes that are split, and the first and the end leaf of each in turn."""
        splits = (~self.is_leaf).nonzero()[0]
        return splits, np.array([self.first_leaf[splits], self.end_leaf[splits]]).T.ravel()

    @cached_property
    def _row_offsets(self) -> Array:
        """Where the rows of each leaf begin in `_rows_by_leaf`, and where the last ones end."""
        return np.concatenate([[0], self.leaf_row_counts.cumsum()])

    @cached_property
    def _rows_by_leaf(self) -> Array:
        order = self.compact_leaf_of_row[: len(self._training_leaves)].argsort(kind="stable")
        return order if self._sample is None else order.compress(self._sample[order])

    def _route_rows(self, features: Features) -> Array:
        """Return each row's leaf, in the smallest unsigned type."""
        tree = self.tree
        leaf_count = len(self.leaves)
        if tree.categories or leaf_count < max(len(features.X) / MAX_LEVEL_ROUTING_LEAF_ROWS, 32):
            leaf_counts = self.end_leaf - self.first_leaf
            return route_rows(tree, features, self.node_ids, self.right_child, leaf_counts)
        leaf_of_id = np.zeros(len(tree.left), np.min_scalar_type(leaf_count))
        leaf_of_id[self.leaf_ids] = np.arange(leaf_count)
        return leaf_of_id.take(find_leaf_ids(tree, features))


def _list_preorder(tree: Tree) -> tuple[Array, Array]:
    """Return the nodes that the root reaches in preorder, and where the subtree of each ends in it.

    Each step doubles the length of the paths that it follows, so there are log2(nodes) steps.
    """
    node_ids = np.arange(len(tree.left))
    step_count = len(node_ids).bit_length()
    is_split = tree.left >= 0
    last_leaves = np.where(is_split, tree.right, node_ids)
    for _ in range(step_count - 1):
        last_leaves = last_leaves.take(last_leaves)
    successors = np.where(is_split, tree.left, node_ids)
    successors[last_leaves.take(tree.left.compress(is_split))] = tree.right.compress(is_split)
    order = node_ids[:1]
    for _ in range(step_count):
        order = np.concatenate([order, successors.take(order)])
        successors = successors.take(successors)
    order = order[: (order == last_leaves[0]).argmax() + 1]
    positions = np.empty_like(node_ids)
    positions[order] = node_ids[: len(order)]
    return order, positions.take(last_leaves.take(order))
