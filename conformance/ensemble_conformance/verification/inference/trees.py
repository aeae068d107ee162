"""The search for a tree that the algorithm allows and that explains a round's scores."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from math import inf

import numpy as np

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.verification.context import VerificationContext
from ensemble_conformance.verification.inference.nodes import (
    Choices,
    ConstrainedRows,
    Rows,
    SearchLimitError,
    divide_rows,
    get_constraints,
    list_query_divisions,
)
from ensemble_conformance.verification.rules.constraints import (
    UNCONSTRAINED,
    get_root_constraints,
    has_constraints,
)
from ensemble_conformance.verification.rules.split import NodeSplits, Split

# Whether a leaf with these training rows and these query rows explains their scores.
type LeafTest = Callable[[Rows, Rows], bool]
# From a node's training rows, its query rows and the depth left, to a subtree that fits them.
type Grower = Callable[[Rows, Rows, float], InferredTree | None]

MAX_VISITS = 20_000
NO_CHOICES = Choices(True, [])


@dataclass(frozen=True)
class InferredTree:
    rows: Rows
    split: Split | None = None
    children: tuple[InferredTree, ...] = ()

    def list_leaves(self) -> list[Rows]:
        leaves = [rows for child in self.children for rows in child.list_leaves()]
        return leaves or [self.rows] * bool(self.rows)

    def find_leaf(self, x: Array | Sequence[float]) -> Rows:
        """Return the training rows of the leaf that `x` reaches, with thresholds at midpoints."""
        if self.split is None:
            return self.rows
        left, _ = next(list_query_divisions([x[self.split.feature]], (0,), self.split))
        return self.children[not left].find_leaf(x)


class TreeSearch:
    """All the trees that one round may grow, given the choices of a node with some rows.

    A row that the round's sample leaves out is a query row.
    """

    def __init__(self, context: VerificationContext, choose: Callable[..., Choices]) -> None:
        self.context = context
        self.X = context.X
        self.max_depth = context.growth.max_depth
        self.rows: Rows = tuple(context.sampled_rows.tolist())
        self.query_rows: Rows = tuple(sorted({*range(len(context.X))} - {*self.rows}))
        if has_constraints(context):
            self.rows = ConstrainedRows(self.rows, get_root_constraints(context))
        self._columns: list[list[float]] = context.X.T.tolist()
        self._choose = choose
        self._visit_count = 0
        self.get_choices: Callable[[Rows], Choices] = cache(self._find_choices)

    def find_best_tree(self) -> InferredTree:
        """Return the tree that the reference would grow, up to ties."""
        tree = self.find_tree(lambda rows, query_rows: True, ())
        assert tree is not None
        return tree

    def find_tree(self, leaf_fits: LeafTest, query_rows: Rows | None = None) -> InferredTree | None:
        """Return a tree all of whose leaves fit, with these `query_rows`, or with all."""
        query_rows = self.query_rows if query_rows is None else query_rows
        self._visit_count = 0
        if self.context.growth.max_leaves == inf:
            grow = self._create_grower(leaf_fits, lambda rows: self.get_choices(rows).may_stop)
            return grow(self.rows, query_rows, self.max_depth)
        for leaves in self._list_leaf_sets(self._create_grower(leaf_fits, lambda rows: True)):
            if all(leaf_fits(rows, ()) for rows in leaves):
                grow = self._create_grower(leaf_fits, leaves.__contains__)
                if tree := grow(self.rows, query_rows, self.max_depth):
                    return tree
        return None

    def list_split_nodes(self, tree: InferredTree) -> Iterator[NodeSplits]:
        """Yield what the split rule found at each node that `tree` splits."""
        if tree.split and (node := self.get_choices(tree.rows).node):
            yield node
        for child in tree.children:
            yield from self.list_split_nodes(child)

    def find_unexplained_row(self, leaf_fits: LeafTest, tree: InferredTree) -> int:
        """Return a wrong query row, when `tree` explains the training rows but no tree all rows."""
        wrong = [i for i in self.query_rows if not leaf_fits(tree.find_leaf(self.X[i]), (i,))]
        wrong_alone = (i for i in wrong if not self.find_tree(leaf_fits, (i,)))
        return next(wrong_alone, (wrong or self.query_rows)[0])

    def _create_grower(self, leaf_fits: LeafTest, may_stop: Callable[[Rows], bool]) -> Grower:
        @cache
        def grow(rows: Rows, query_rows: Rows, depth: float) -> InferredTree | None:
            self._count_visit()
            if (not depth or may_stop(rows)) and leaf_fits(rows, query_rows):
                return InferredTree(rows)
            for split in self.get_choices(rows).splits if depth else ():
                left, right = self._create_children(rows, split)
                divisions = list_query_divisions(self._columns[split.feature], query_rows, split)
                for attempt, query_sides in enumerate(divisions):
                    if attempt == 1 and not all(
                        grow(side, (), depth - 1) for side in (left, right)
                    ):
                        break  # the training rows do not fit, wherever the query rows go
                    if (left_tree := grow(left, query_sides[0], depth - 1)) and (
                        right_tree := grow(right, query_sides[1], depth - 1)
                    ):
                        return InferredTree(rows, split, (left_tree, right_tree))
            return None

        return grow

    def _count_visit(self) -> None:
        self._visit_count += 1
        if self._visit_count > MAX_VISITS:
            raise SearchLimitError

    def _list_leaf_sets(self, grow_freely: Grower) -> Iterator[set[Rows]]:
        """Yield the leaves of each tree that leaf-wise growth may end with.

        A node for which `grow_freely` finds no subtree is not followed.
        """
        stack = [frozenset({(self.rows, self.max_depth)})]
        visited = {*stack}
        while stack:
            leaves = stack.pop()
            is_full = len(leaves) >= self.context.growth.max_leaves
            open_leaves = {leaf: self.get_choices(leaf[0]) for leaf in leaves if leaf[1]}
            if is_full or all(choices.may_stop for choices in open_leaves.values()):
                yield {rows for rows, _ in leaves}
            for (rows, depth), split in () if is_full else _list_next_splits(open_leaves):
                children = {(child, depth - 1) for child in self._create_children(rows, split)}
                grown = leaves - {(rows, depth)} | children
                self._count_visit()
                if grown not in visited and all(grow_freely(c, (), d) for c, d in children):
                    visited.add(grown)
                    stack.append(grown)

    def _find_choices(self, rows: Rows) -> Choices:
        if len(rows) < 2:
            return NO_CHOICES
        if isinstance(rows, ConstrainedRows):
            return self._choose(np.array(rows), constraints=rows.constraints)
        return self._choose(np.array(rows))

    def _create_children(self, rows: Rows, split: Split) -> tuple[Rows, ...]:
        sides = divide_rows(self._columns[split.feature], rows, split, split.below)
        if not (isinstance(rows, ConstrainedRows) and (node := self.get_choices(rows).node)):
            return sides
        criterion = node.criterion
        errors = criterion.get_sum_errors(lambda terms: terms.take(rows).sum())
        sums = np.array([[terms.take(side).sum() for terms in criterion.terms] for side in sides])
        values = (criterion.compute_values(side, errors, UNCONSTRAINED) for side in sums)
        constraints = get_constraints(rows).create_children(self.context, split.feature, *values)
        return tuple(map(ConstrainedRows, sides, constraints))


def _list_next_splits[Leaf](choices: dict[Leaf, Choices]) -> Iterator[tuple[Leaf, Split]]:
    """Yield each leaf and split that may gain the most among all the leaves in `choices`."""
    rivals = [one.node for one in choices.values() if one.node and not one.may_stop]
    required = max((node.best_lower - node.unsplit_upper for node in rivals), default=-inf)
    for leaf, (_, splits, node, gains) in choices.items():
        for split, gain in zip(splits, gains):
            if node and gain - node.unsplit_lower >= required:
                yield leaf, split
