"""A node in the search for a tree: its rows, what it may do, and where a split sends rows."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import isnan
from typing import NamedTuple, Self

import numpy as np

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.verification.rules.categories import MAX_SEARCHED_CATEGORIES
from ensemble_conformance.verification.rules.constraints import UNCONSTRAINED, NodeConstraints
from ensemble_conformance.verification.rules.criteria import Criterion
from ensemble_conformance.verification.rules.split import NodeSplits, Split

type Rows = tuple[int, ...]


class SearchLimitError(Exception):
    """So many trees tie that the search gave up. The round is undecided."""


class ConstrainedRows(tuple[int, ...]):
    """The rows of a node that has constraints. Other splits above it may give it others."""

    constraints: NodeConstraints

    def __new__(cls, rows: Rows, constraints: NodeConstraints) -> Self:
        instance = super().__new__(cls, rows)
        instance.constraints = constraints
        return instance

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) is True and self.constraints == get_constraints(other)

    def __hash__(self) -> int:
        return hash((tuple(self), self.constraints))


def get_constraints(rows: object) -> NodeConstraints:
    return rows.constraints if isinstance(rows, ConstrainedRows) else UNCONSTRAINED


class Choices(NamedTuple):
    """What a node may do. `splits` has the best first, and `gains` the most that each may gain."""

    may_stop: bool
    splits: Sequence[Split]
    node: NodeSplits | None = None
    gains: Sequence[float] = ()

    @classmethod
    def from_node(cls, node: NodeSplits) -> Self:
        gains = node.list_splits()
        return cls(node.may_stop(), [*gains], node, [*gains.values()])


def find_choices(
    criterion: Criterion,
    rows: Array,
    features: Array | None = None,
    constraints: NodeConstraints = UNCONSTRAINED,
) -> Choices:
    """Return what a node with these training `rows` may do, if it tries `features`, or all."""
    growth = criterion.context.growth
    if any(len(column.codes) > MAX_SEARCHED_CATEGORIES for column in growth.categorical.values()):
        raise SearchLimitError
    node = NodeSplits(criterion, rows, features, None, constraints)
    if not growth.samples_features:
        return Choices.from_node(node)
    gains = node.list_splits()
    for feature in np.arange(criterion.context.X.shape[1])[:, None]:
        gains |= NodeSplits(criterion, rows, feature, None, constraints).list_splits()
    return Choices(True, [*gains], node, [*gains.values()])


def divide_rows(
    x: Sequence[float], rows: Rows, split: Split, threshold: float
) -> tuple[Rows, Rows]:
    """Return the `rows` that go left and right. `x` has the feature's value in each row."""
    if not split.left:
        left = tuple([i for i in rows if x[i] <= threshold])
        return left, tuple([i for i in rows if not x[i] <= threshold])
    goes_left = {i: x[i] <= threshold or _get_category(x[i]) in split.left for i in rows}
    return tuple([i for i in rows if goes_left[i]]), tuple([i for i in rows if not goes_left[i]])


def list_query_divisions(
    x: Sequence[float], rows: Rows, split: Split
) -> Iterator[tuple[Rows, Rows]]:
    """Yield each way in which `split` may divide the query `rows`, its midpoint first.

    A category that the node's training rows lack may go either way, and so may missing values.
    """
    middle = split.below / 2 + split.above / 2
    inside = {split.below, *(x[i] for i in rows if split.below < x[i] < split.above)}
    is_categorical = isnan(split.below)
    categories = {_get_category(x[i]) for i in rows if is_categorical or isnan(x[i])}
    unseen = [*categories - split.left - split.right]
    for threshold in sorted(inside, key=lambda value: (value > middle, abs(value - middle))):
        for sides in product([False, True], repeat=len(unseen)):
            added = {category for category, is_left in zip(unseen, sides) if is_left}
            extended = split._replace(left=split.left | added) if added else split
            yield divide_rows(x, rows, extended, threshold)


def _get_category(value: float) -> float | None:
    return None if isnan(value) else value
