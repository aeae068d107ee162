"""The gain of the best split of a node, beside that of the subject's split."""

from collections.abc import Iterator
from math import inf
from typing import NamedTuple

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.core.trees import Tree
from ensemble_conformance.reporting.explanation.equation import Equation, Line
from ensemble_conformance.reporting.explanation.gradients import name_weight_sum
from ensemble_conformance.reporting.explanation.notation import Notation
from ensemble_conformance.verification.rules.constraints import UNCONSTRAINED, NodeConstraints
from ensemble_conformance.verification.rules.criteria import ClassCriterion, NewtonCriterion
from ensemble_conformance.verification.rules.split import NodeSplits
from ensemble_conformance.verification.trees.failure import SplitInputs

CLASS_TERMS = {
    None: "the weight of its majority class",
    "gini": "its weight times (1 - its Gini impurity)",
    "entropy": "its weight times (1 - its entropy)",
}


class Division(NamedTuple):
    condition: str
    left_rows: Array


def explain_tree_split(notation: Notation, inputs: SplitInputs) -> Iterator[Line]:
    """Yield the lines for a node of a given tree."""
    partition, node, splits = inputs
    chosen = None
    if not partition.is_leaf[node]:
        condition = describe_condition(partition.tree, partition.node_ids[node], notation.digits)
        chosen = Division(condition, partition.get_rows(node + 1))
    yield from explain_split(notation, splits, chosen, partition.get_constraints(node))


def describe_condition(tree: Tree, node: int, digits: int, feature_name: str = "") -> str:
    """Return what sends a row left at `node` of `tree`."""
    name = feature_name or f"x{tree.feature[node]}"
    if node in tree.categories:
        return f"{name} in {{{', '.join(map(str, tree.categories[node].tolist()))}}}"
    return f"{name} <= {tree.threshold[node]:.{digits}g}"


def explain_split(
    notation: Notation,
    splits: NodeSplits,
    chosen: Division | None,
    constraints: NodeConstraints = UNCONSTRAINED,
) -> Iterator[Line]:
    """Yield the lines for the node of `splits`. `chosen` is None if the subject left it a leaf."""
    criterion = splits.criterion
    rows = splits.candidates.rows
    heading = f"The node holds {notation.format_rows(rows)}."
    if isinstance(criterion, NewtonCriterion):
        symbol, meaning = name_weight_sum(criterion.gradients, criterion.gradients.split_weights)
        yield f"{heading} G is the sum of the gradients g, {symbol} {meaning}, L and R the sides."
    elif isinstance(criterion, ClassCriterion):
        term = CLASS_TERMS.get(criterion.context.conventions.split, CLASS_TERMS[None])
        yield f"{heading} The term of a side, or of the node, is {term}."
    else:
        return
    best = _find_best_division(notation, splits)
    for label, division in ("Best split", best), ("Its split", chosen):
        if division is None:
            is_hidden = label == "Its split" and isinstance(criterion, ClassCriterion)
            yield f"{label}: none{', or one whose sides vote alike' * is_hidden}."
            continue
        sides = division.left_rows, np.setdiff1d(rows, division.left_rows)
        yield f"{label}: {division.condition} ({' | '.join(map(notation.format_rows, sides))})."
        if all(map(len, sides)):
            yield _create_gain_equation(splits, sides, constraints)
    if constraints is not UNCONSTRAINED:
        yield "v is a leaf value within the limits of its node, such as those of a constraint."
    if chosen and not (splits.categories or splits.find_admissible().any()):
        yield "No split meets the limits, so the node must be a leaf."
    yield f"A split needs {', and '.join(_list_limits(notation, splits))}."


def create_division(notation: Notation, splits: NodeSplits, index: tuple[int, ...]) -> Division:
    """Return the candidate of `splits` at `index`, which is a position and a column."""
    position, column = index
    candidates = splits.candidates
    threshold = notation.format_number(candidates.below[index])
    condition = f"x{candidates.features[column]} <= {threshold}"
    condition += " or missing" * (column >= candidates.missing_left_start)
    return Division(condition, candidates.order[: candidates.left_counts[position, 0], column])


def _find_best_division(notation: Notation, splits: NodeSplits) -> Division | None:
    rows = splits.candidates.rows
    lower = np.where(splits.candidates.required, splits.lower, -inf)
    best_gain = lower.max(initial=-inf)
    sets = max(splits.categories.values(), key=lambda sets: sets.best_lower, default=None)
    if sets and sets.best_lower > best_gain:
        names = np.array([*sets.column.codes.astype(int).tolist(), "missing"])[sets.best_set]
        indices = sets.column.find_indices(splits.criterion.context.X[rows, sets.feature])
        return Division(f"x{sets.feature} in {{{', '.join(names)}}}", rows[sets.best_set[indices]])
    if not best_gain > -inf:
        return None
    return create_division(notation, splits, divmod(int(lower.argmax()), lower.shape[1]))


def _create_gain_equation(
    splits: NodeSplits, sides: tuple[Array, Array], constraints: NodeConstraints
) -> Equation:
    criterion = splits.criterion
    conventions = criterion.context.conventions
    sums = [criterion.sum_rows(rows) for rows in (*sides, splits.candidates.rows)]
    left, right = (
        Interval.from_bounds(*criterion.bound_gain(side, (0, 0), constraints)).center
        for side in sums[:2]
    )
    parent = Interval.from_bounds(*criterion.bound_parent_gain(sums[2], (0, 0), constraints)).center
    is_from_zero = splits.unsplit_upper == 0
    values = {"left": left, "right": right, "node": 0 if is_from_zero else parent}
    formulas = ["left + right - node"]
    if isinstance(criterion, NewtonCriterion):
        symbol, _ = name_weight_sum(criterion.gradients, criterion.gradients.split_weights)
        term = "soft_threshold(G{0}, l1)**2" if conventions.l1 else "G{0}**2"
        term += f"/({symbol}{{0}} + l2)" if conventions.l2 else f"/{symbol}{{0}}"
        if constraints is not UNCONSTRAINED and not conventions.l1:
            divisor = f"({symbol}{{0}} + l2)" if conventions.l2 else f"{symbol}{{0}}"
            term = f"(-2*G{{0}} - {divisor}*v{{0}})*v{{0}}"
        suffixes = "_L", "_R", ""
        formulas.insert(0, "{} + {} - {}".format(*map(term.format, suffixes)))
        values |= {"l1": conventions.l1, "l2": conventions.l2}
        for suffix, side in zip(suffixes, sums):
            v = criterion.compute_values(side, (0, 0), constraints).center
            values |= {f"G{suffix}": -side[1], f"{symbol}{suffix}": side[0], f"v{suffix}": v}
    return Equation.create("  gain", left + right - values["node"], formulas, **values)


def _list_limits(notation: Notation, splits: NodeSplits) -> Iterator[str]:
    context = splits.criterion.context
    conventions = context.conventions
    min_gain = context.min_gain
    yield f"a gain above {notation.format_setting('min_gain', min_gain) if min_gain else 0}"
    if limit := conventions.min_leaf_weight:
        setting = notation.format_setting("min_leaf_weight", limit)
        yield f"hessians that sum to {setting} or more on each side"
    if (limit := conventions.min_leaf_rows) > 1:
        yield f"{notation.format_setting('min_leaf_rows', limit)} rows or more on each side"
    if context.growth.monotone or context.growth.interaction_groups:
        yield "to keep the constraints"
