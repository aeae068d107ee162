"""The tree that every learner grows, and its export in a reply."""

import operator
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(slots=True)
class Node:
    """A leaf with a `value`, or a split with children. Calling it returns a row's value."""

    value: float = 0
    feature: int = 0
    threshold: float = 0
    left: Node | None = None
    right: Node | None = None
    goes_left: Callable = operator.le

    def __call__(self, row):
        node = self
        while node.left:
            node = node.left if node.goes_left(row[node.feature], node.threshold) else node.right
        return node.value

    def split(self, feature, threshold):
        """Turn this leaf into a split with two new leaves."""
        self.feature = feature
        self.threshold = threshold
        self.left = Node()
        self.right = Node()


def export_tree(root, convert_value, goes_left):
    """Return the tree under `root` as lists by node, in breadth-first order.

    `convert_value` maps a leaf's value to the exported one. An exported tree sends x <= threshold
    left, so if `goes_left(x, threshold)` is strict, the threshold is lowered by one ulp.
    """
    tree = {"left": [], "right": [], "feature": [], "threshold": [], "value": []}
    nodes = [root]
    for node in nodes:
        if node.left:
            threshold = node.threshold
            if not goes_left(threshold, threshold):
                threshold = np.nextafter(threshold, -np.inf)
            fields = len(nodes), len(nodes) + 1, node.feature, threshold, 0
            nodes += node.left, node.right
        else:
            fields = -1, -1, 0, 0, convert_value(node.value)
        for column, field in zip(tree.values(), fields, strict=True):
            column.append(field)
    return tree
