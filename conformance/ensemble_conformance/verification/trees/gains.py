"""The gains of the splits that a tree has made, for all its nodes at once."""

from math import inf

import numpy as np

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.verification.arithmetic import MAX_RELATIVE_TOLERANCE
from ensemble_conformance.verification.rules.criteria import Criterion
from ensemble_conformance.verification.trees.constraints import stack_constraints
from ensemble_conformance.verification.trees.partition import Partition


class NodeGains:
    """The arrays are by node, in the partition's order."""

    def __init__(self, criterion: Criterion, partition: Partition) -> None:
        self.criterion = criterion
        self.partition = partition
        self.row_counts = partition.node_row_counts
        self.sums = np.array([partition.sum_by_node(terms) for terms in criterion.terms])
        if not criterion.has_row_terms:
            for nodes in partition.group_by_size(np.arange(len(self.row_counts))):
                rows = partition.concatenate_rows(nodes).reshape(len(nodes), -1)
                self.sums[:, nodes] = criterion.sum_rows(rows)
        errors = criterion.get_sum_errors(partition.sum_by_node)
        self.weight_errors = np.broadcast_to(errors[0], len(self.row_counts))
        own = stack_constraints(partition, range(len(self.row_counts)))
        unsplit = as_child = np.array(criterion.bound_parent_gain(self.sums, errors, own))
        if partition.constraints:  # a child's gain is found before its own bounds are
            inherited = stack_constraints(partition, np.maximum(partition.parent, 0))
            inherited = inherited._replace(extra_l2=own.extra_l2)
            as_child = np.array(criterion.bound_gain(self.sums, errors, inherited))
        unsplit[:, self.row_counts == 0] = as_child[:, self.row_counts == 0] = 0
        # The bounds on the gain of what the tree did: of two children, or of the leaf itself.
        self.chosen = unsplit.copy()
        splits = np.flatnonzero(~partition.is_leaf)
        left_gains: Array = as_child.take(splits + 1, axis=1)
        right_gains: Array = as_child.take(partition.right_child.take(splits), axis=1)
        self.chosen[:, splits] = left_gains + right_gains
        self.min_improvements = self.chosen[0] - unsplit[1]
        self.max_improvements = self.chosen[1] - unsplit[0]

    def find_decided(self) -> Array:
        """Return whether each gain is known well, against that of gradients with one sign."""
        sizes = self.partition.sum_by_node(self.criterion.magnitudes)
        scales = sizes**2 / (self.sums[0] + self.criterion.context.conventions.l2)
        widths = self.chosen[1] - self.chosen[0]
        return np.asarray((widths <= MAX_RELATIVE_TOLERANCE * scales) | (sizes == 0))

    def compute_forgone_gains(self) -> Array:
        limit = self.criterion.context.growth.max_leaves
        improvements = self.min_improvements, self.max_improvements
        return compute_forgone_gains(self.partition, limit, *improvements)


def compute_forgone_gains(
    partition: Partition, max_leaves: float, lower: Array, upper: Array
) -> Array:
    """Return the gain that each leaf may leave unused, once the limit on leaves is reached.

    `lower` and `upper` bound what the split of each node gains.
    A leaf gains no more than any split that leaf-wise growth made while the leaf waited. It
    waited for the weakest split under an ancestor's other child, if that split gains less than
    each one between that ancestor and the leaf.
    """
    forgone = np.zeros(len(partition.parent))
    if len(partition.leaves) < max_leaves:
        return forgone
    parents = partition.parent.tolist()
    right_children = partition.right_child.tolist()
    min_improvements = lower.tolist()
    weakest = np.where(partition.is_leaf, inf, upper).tolist()
    for node in range(len(parents) - 1, 0, -1):
        weakest[parents[node]] = min(weakest[parents[node]], weakest[node])
    for leaf in partition.leaves.tolist():
        node = leaf
        weakest_on_path = limit = inf
        while node:
            parent = parents[node]
            sibling = parent + 1 if node == right_children[parent] else right_children[parent]
            if weakest[sibling] < min(weakest_on_path, limit):
                limit = weakest[sibling]
            weakest_on_path = min(weakest_on_path, min_improvements[parent])
            node = parent
        forgone[leaf] = limit
    return forgone
