"""A decision tree as arrays, in one form for every library.

Exporters import this module in other interpreters, so it needs only Python 3.9 and NumPy.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ensemble_conformance.core.protocol import ExportedTree


@dataclass(frozen=True)
class Tree:
    """Arrays by node. The root is node 0, and a leaf has -1 for its children."""

    left: NDArray[Any]
    right: NDArray[Any]
    feature: NDArray[Any]
    threshold: NDArray[Any]  # x <= threshold goes left
    missing_left: NDArray[Any]
    value: NDArray[Any]  # what a leaf adds to the score, or the class that it votes for
    row_counts: NDArray[Any] | None = None  # of the training rows, as the model records them
    hessian_sums: NDArray[Any] | None = None  # the same for H
    categories: Mapping[int, NDArray[Any]] = field(default_factory=dict)  # those that go left
    leaf_id_offset: int = 0  # the first leaf, if the library numbers its leaves apart from 0

    @classmethod
    def from_message(cls, tree: ExportedTree) -> Tree:
        """Return the tree that a reply sends."""
        sets = enumerate(tree.categories or ())
        return cls(
            np.array(tree.left, int),
            np.array(tree.right, int),
            np.array(tree.feature, int),
            np.array(tree.threshold, float),
            np.array(tree.missing_left or [False] * len(tree.left), bool),
            np.array(tree.value, float),
            categories={node: np.array(codes, int) for node, codes in sets if codes is not None},
        )

    def to_message(self, value: Any = None) -> ExportedTree:
        """Return the tree as a reply sends it, with `value` in place of its own, if given."""
        arrays = self.left, self.right, self.feature, self.threshold
        left, right, feature, threshold = (array.tolist() for array in arrays)
        values = self.value if value is None else value
        sets = {node: codes.tolist() for node, codes in self.categories.items()}
        return ExportedTree(
            left,
            right,
            feature,
            threshold,
            values.tolist(),
            self.missing_left.astype(bool).tolist() if self.missing_left.any() else None,
            [sets.get(node) for node in range(len(left))] if sets else None,
        )

    def is_valid(self, feature_count: int) -> bool:
        """Return whether the arrays form one tree whose splits are on existing features."""
        arrays = self.left, self.right, self.feature, self.threshold, self.missing_left, self.value
        if {*map(len, arrays)} != {len(self.left)} or not len(self.left):
            return False
        is_split = self.left >= 0
        children = np.concatenate([self.left.compress(is_split), self.right.compress(is_split)])
        features = self.feature.compress(is_split)
        return bool(
            max(self.categories, default=0) < len(self.left)
            and self.left.min() == -1
            and ((children > 0) & (children < len(self.left))).all()
            and ((features >= 0) & (features < feature_count)).all()
            and np.bincount(children, minlength=1).max() <= 1  # each node has one parent
        )

    @cached_property
    def is_numeric_split(self) -> NDArray[Any]:
        """By node, whether it compares a feature with a threshold."""
        is_numeric = self.left >= 0
        is_numeric[[*self.categories]] = False
        return is_numeric

    @property
    def numeric_thresholds(self) -> Iterator[tuple[int, float]]:
        """The feature and the threshold of each numeric split."""
        is_numeric = self.is_numeric_split
        return zip(self.feature[is_numeric].tolist(), self.threshold[is_numeric].tolist())

    def get_library_id(self, node: Any) -> int:
        """Return the number that the library gives to `node`."""
        return int(node - self.leaf_id_offset if self.left[node] < 0 else node)


def list_set_bits(bitset: NDArray[Any]) -> NDArray[Any]:
    """Return the indices of the bits that are set in an array of 32-bit words."""
    return np.flatnonzero(np.unpackbits(bitset.astype("<u4").view(np.uint8), bitorder="little"))


SINGLE_LEAF = Tree.from_message(ExportedTree([-1], [-1], [0], [0], [0]))
