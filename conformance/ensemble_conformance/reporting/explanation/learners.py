"""The node at which a reply's tree is wrong, whether the tree is exported or only inferred."""

from collections.abc import Iterator
from math import inf

import numpy as np

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.reporting.explanation.equation import Line
from ensemble_conformance.reporting.explanation.notation import Notation
from ensemble_conformance.reporting.explanation.splits import (
    create_division,
    explain_split,
    explain_tree_split,
)
from ensemble_conformance.verification.inference.nodes import (
    ConstrainedRows,
    Rows,
    divide_rows,
    get_constraints,
)
from ensemble_conformance.verification.inference.trees import InferredTree, TreeSearch
from ensemble_conformance.verification.rules.criteria import Criterion
from ensemble_conformance.verification.rules.split import NodeSplits
from ensemble_conformance.verification.trees.failure import VerificationError
from ensemble_conformance.verification.trees.partition import Partition
from ensemble_conformance.verification.trees.splits import verify_nodes


def explain_exported_tree(
    notation: Notation, criterion: Criterion, partition: Partition
) -> Iterator[Line]:
    """Yield the lines for the first node of `partition` that breaks the split rule."""
    try:
        verify_nodes(criterion, partition)
    except VerificationError as error:
        if error.failure.inputs:
            yield from explain_tree_split(notation, error.failure.inputs)
        else:
            yield f"In the exported tree, {error.failure.message}."


def explain_inferred_tree(
    notation: Notation, search: TreeSearch, leaf_of_row: Array
) -> Iterator[Line]:
    """Yield the lines for the first node that cannot lead to the leaves in `leaf_of_row`."""
    stack = [(search.rows, search.max_depth)]
    while stack:
        rows, depth = stack.pop()
        choices = search.get_choices(rows)
        is_leaf = len({*leaf_of_row.take(rows)}) == 1
        if not choices.node or (is_leaf and (choices.may_stop or not depth)):
            continue
        if not depth:
            limit = notation.format_setting("max_depth", search.max_depth)
            yield f"It splits {notation.format_rows(rows)} again, beyond {limit}."
            return
        divisions = (
            divide_rows([*search.X[:, s.feature]], rows, s, s.below) for s in choices.splits
        )
        sides: tuple[Rows, ...] | None = next(
            (sides for sides in divisions if _are_disjoint(leaf_of_row, *sides)), None
        )
        if sides is None:
            index = _find_dividing_candidate(choices.node, leaf_of_row)
            if index or is_leaf:
                chosen = index and create_division(notation, choices.node, index)
                yield from explain_split(notation, choices.node, chosen, get_constraints(rows))
            return
        growth = search.context.growth
        if isinstance(rows, ConstrainedRows):
            if growth.monotone or growth.interaction_groups or growth.categorical:
                return  # the children's constraints are known only for a given tree
            sides = tuple(ConstrainedRows(side, rows.constraints) for side in sides)
        stack += [(side, depth - 1) for side in sides]


def describe_gaps(notation: Notation, tree: InferredTree) -> Iterator[str]:
    """Yield the range in which each threshold of `tree` may lie."""
    if (split := tree.split) and np.isfinite(split.below):
        below, above = map(notation.format_number, (split.below, split.above))
        yield (
            f"The split of {notation.format_rows(tree.rows)} sends x{split.feature} <= {below} left"
            f" and x{split.feature} >= {above} right, with one threshold in between."
        )
    for child in tree.children:
        yield from describe_gaps(notation, child)


def _are_disjoint(leaf_of_row: Array, left: Rows, right: Rows) -> bool:
    return {*leaf_of_row.take(left)}.isdisjoint(leaf_of_row.take(right))


def _find_dividing_candidate(splits: NodeSplits, leaf_of_row: Array) -> tuple[int, int] | None:
    """Return the position and column of the best candidate that cuts through no leaf."""
    candidates = splits.candidates
    gains = np.where(candidates.above > candidates.below, splits.lower, -inf)
    for column, leaves in enumerate(leaf_of_row[candidates.order].T):
        last_positions = {leaf: position for position, leaf in enumerate(leaves.tolist())}
        ends = np.maximum.accumulate([last_positions[leaf] for leaf in leaves.tolist()])
        gains[(ends > np.arange(len(ends)))[:-1], column] = -inf
    if not gains.max(initial=-inf) > -inf:
        return None
    return divmod(int(gains.argmax()), int(gains.shape[1]))
