"""Whether one member is a tree that the algorithm allows, given its expected row weights."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.verification.arithmetic import MAX_RELATIVE_TOLERANCE
from ensemble_conformance.verification.case_context import CaseContext
from ensemble_conformance.verification.ensembles.fit import Fit
from ensemble_conformance.verification.inference.nodes import (
    Choices,
    Rows,
    SearchLimitError,
    find_choices,
)
from ensemble_conformance.verification.inference.trees import TreeSearch
from ensemble_conformance.verification.rules.criteria import ClassCriterion, Criterion
from ensemble_conformance.verification.rules.gradient import Gradients
from ensemble_conformance.verification.rules.leaf import compute_leaf_value, divide_sums
from ensemble_conformance.verification.rules.member_criteria import (
    compute_target_median,
    create_regression_criterion,
)
from ensemble_conformance.verification.rules.sums import Terms
from ensemble_conformance.verification.verdict import Failure, Finding, RoundResult, Step


def create_member(fit: Fit, w: Array, outputs: Array, weight_error: float = 0) -> Member:
    """Return the member with these `outputs`. `weight_error` bounds the relative error of `w`."""
    if fit.class_count:
        return Classifier(fit.create_context(w.tolist(), fit.conventions), outputs, weight_error)
    context = fit.create_context(w.tolist(), fit.regressor_conventions)
    return Regressor(context, outputs, weight_error)


class Member(ABC):
    """Its rows are in the order of its `context`: those that have weight, then all the others."""

    output_scale = 1.0
    criterion: Criterion

    def __init__(self, context: CaseContext, outputs: Array, weight_error: float) -> None:
        # Rows outside the sample do not count towards `min_leaf_rows`.
        self.context = replace(context, zero_weight_row_count=0).lenient
        self.outputs = outputs[context.source_rows]
        self.weight_error = weight_error
        self._get_leaf = cache(self._compute_leaf)

    @abstractmethod
    def _compute_leaf(self, rows: Rows) -> Interval:
        """Return the output of a leaf of `rows`: an array of centers, and one tolerance."""

    def find_choices(self, rows: Array, features: Sequence[int] | None = None) -> Choices:
        """Return the splits that a node of `rows` may take on `features`, or on any feature."""
        return find_choices(self.criterion, rows, None if features is None else np.array(features))

    def verify(self, m: int, get_choices: Callable[[Array], Choices] | None = None) -> Finding:
        search = TreeSearch(self.context, get_choices or self.find_choices)
        try:
            if (tree := search.find_tree(self._matches)) is None:
                return self._localize_failure(m, search)
        except SearchLimitError:
            return RoundResult.UNDECIDED
        leaves = tree.list_leaves()
        max_tolerance = MAX_RELATIVE_TOLERANCE * self.output_scale
        is_tight = all(self._get_leaf(rows).tolerance <= max_tolerance for rows in leaves)
        decides_split = not self._is_constant(search.rows) and any(
            node.is_selective() for node in search.list_split_nodes(tree)
        )
        result = RoundResult.create(is_tight and self.weight_error <= MAX_RELATIVE_TOLERANCE)
        result = result.add_step(Step.SPLIT, decides_split)
        return result.add_step(Step.LEAF, any(map(self._decides_leaf, leaves)))

    def _decides_leaf(self, rows: Rows) -> bool:
        """Return whether the leaf is non-zero and its rows differ in their targets."""
        return bool(
            np.ptp(self.context.y[list(rows)]) and not self._get_leaf(rows).contains(0).all()
        )

    def _matches(self, rows: Rows, query_rows: Rows = ()) -> bool:
        return bool(self._get_leaf(rows).contains(self.outputs[list(rows + query_rows)]).all())

    def _is_constant(self, rows: Rows, query_rows: Rows = ()) -> bool:
        return bool((self.outputs[list(rows)] == self.outputs[rows[0]]).all())

    def _localize_failure(self, m: int, search: TreeSearch) -> Failure:
        if tree := search.find_tree(self._matches, ()):
            row = search.find_unexplained_row(self._matches, tree)
            detail = "the tree is right, but no threshold in its gaps gives this row its output"
            return self._create_failure(
                "unseen", m, detail, (row,), tree.find_leaf(self.context.X[row])
            )
        same_shape = not self._is_constant(search.rows) and search.find_tree(self._is_constant, ())
        for rows in same_shape.list_leaves() if same_shape else self._group_by_output(search.rows):
            if not self._matches(rows):
                detail = "the leaf does not follow from its rows and their expected weights"
                return self._create_failure("leaf", m, detail, rows, rows)
        rows = next(
            rows for rows in search.find_best_tree().list_leaves() if not self._matches(rows)
        )
        detail = "its leaves are right for their rows, but no best split groups them so"
        return self._create_failure("split", m, detail, rows, rows)

    def _group_by_output(self, rows: Rows) -> list[Rows]:
        groups: dict[bytes, Rows] = {}
        for i in rows:
            key = self.outputs[i].tobytes()
            groups[key] = (*groups.get(key, ()), i)
        return list(groups.values())

    def _create_failure(self, step: str, m: int, detail: str, rows: Rows, leaf: Rows) -> Failure:
        """Return the failure for the one of `rows` whose output is farthest from that of `leaf`."""
        values, tolerance = self._get_leaf(leaf)
        errors = np.abs(self.outputs[list(rows)] - values)
        i, k = np.unravel_index(errors.argmax(), errors.shape)
        actual = self.outputs[rows[i], k]
        expected = Interval(values[k], tolerance)
        return self.context.create_failure(step, m, detail, rows[i], actual, expected)


class Regressor(Member):
    def __init__(self, context: CaseContext, outputs: Array, weight_error: float) -> None:
        super().__init__(context, outputs, weight_error)
        hessians = Terms(context.w, weight_error)
        self.gradients = Gradients(
            self.context, Terms(context.w * context.y, weight_error), hessians
        )
        self.criterion = create_regression_criterion(self.gradients)
        self.output_scale = np.abs(context.y).max()

    def _compute_leaf(self, rows: Rows) -> Interval:
        if self.context.conventions.leaf == "median":
            value, tolerance = compute_target_median(self.context, np.array(rows))
        else:
            value, tolerance = compute_leaf_value(self.gradients, np.array(rows))
        return Interval(np.array([value]), tolerance)


class Classifier(Member):
    """Its outputs are labels, or each class's share of the leaf."""

    criterion: ClassCriterion

    def __init__(self, context: CaseContext, outputs: Array, weight_error: float) -> None:
        super().__init__(context, outputs, weight_error)
        shares = context.w / context.w.sum()
        error = weight_error + 2 * self.context.arithmetic.get_sum_error(context.row_count)
        self.criterion = ClassCriterion(self.context, shares, context.class_count or 2, error)

    def _compute_leaf(self, rows: Rows) -> Interval:
        masses = self.criterion.sum_classes(rows)
        actual = self.outputs[rows[0]]
        if len(actual) > 1:
            total = Interval(masses.sum(), self.criterion.error)
            tolerance = divide_sums(self.context.arithmetic, total, total).tolerance
            return Interval(masses / total.center, tolerance)
        majorities = np.flatnonzero(self.criterion.find_majorities(masses))
        return Interval(actual if actual[0] in majorities else masses.argmax(keepdims=True), 0)
