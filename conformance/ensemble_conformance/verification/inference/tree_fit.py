"""Whether what a round added is a tree fitted to its gradients, and if not, why not."""

from collections.abc import Iterable, Sequence
from functools import cache, cached_property, partial
from math import inf

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.verification.inference.evidence import (
    create_tree_result,
    has_spread,
    has_visible_split,
    is_informative_leaf,
)
from ensemble_conformance.verification.inference.mismatch import Mismatch, compute_ratio
from ensemble_conformance.verification.inference.nodes import Rows, find_choices, get_constraints
from ensemble_conformance.verification.inference.oblivious import ObliviousSearch
from ensemble_conformance.verification.inference.trees import TreeSearch
from ensemble_conformance.verification.rules.constraints import has_constraints
from ensemble_conformance.verification.rules.criteria import NewtonCriterion
from ensemble_conformance.verification.rules.gradient import Gradients
from ensemble_conformance.verification.rules.leaf import (
    compute_leaf_value,
    compute_typical_value,
    has_median_leaves,
    is_leaf_decided,
)
from ensemble_conformance.verification.rules.split import NodeSplits
from ensemble_conformance.verification.verdict import RoundResult

# A leaf with more rows than this may be wrong because of their number.
MAX_SMALL_LEAF_ROWS = 100


class TreeFit:
    """`steps` has what the round added to each row's score, at the learning `rate`."""

    def __init__(self, gradients: Gradients, steps: Interval, rate: Interval) -> None:
        self.gradients = gradients
        self.context = gradients.context
        self.steps = steps
        self.rate = rate
        self.criterion = NewtonCriterion(gradients)
        self.compute_step = cache(
            lambda rows: (
                compute_leaf_value(gradients, np.array(rows), get_constraints(rows)).multiply(rate)
                if rows
                else Interval(0, 0)
            )
        )

    @cached_property
    def search(self) -> TreeSearch:
        if self.context.conventions.growth == "oblivious":
            return ObliviousSearch(self.criterion)
        return TreeSearch(self.context, partial(find_choices, self.criterion))

    def verify(self) -> RoundResult | None:
        """Return the result of the round, or None if no allowed tree gives its steps."""
        tree = self.search.find_tree(self.fits_leaf)
        if tree is None:
            return None
        leaves = [
            (rows, self.compute_step(rows), self._get_step(rows)) for rows in tree.list_leaves()
        ]
        root = self.search.get_choices(self.search.rows).node
        return self._summarize(leaves, root, self.search.list_split_nodes(tree))

    def compute_expected_steps(self) -> Array:
        """Return each row's step under the tree that the reference would grow."""
        tree = self.search.find_best_tree()
        find_leaf = cache(tree.find_leaf)  # a case may have many copies of a row
        rows = map(tuple, self.context.X.tolist())
        return np.array([self.compute_step(find_leaf(x)).center for x in rows])

    def find_mismatch(self) -> Mismatch:
        """Return the likeliest reason why `verify` found no tree."""
        return self._find_wrong_routing() or self._find_wrong_leaf() or self._find_wrong_split()

    def fits_leaf(self, rows: Rows, query_rows: Rows = ()) -> bool:
        """Return whether one right value of a leaf with `rows` explains all these rows' steps."""
        lower, upper = self._bound_step(rows + query_rows)
        if lower > upper:
            return False
        center, tolerance = self.compute_step(rows)
        return bool(lower <= center + tolerance and center - tolerance <= upper)

    def _summarize(
        self,
        leaves: Sequence[tuple[Rows | Array, Interval, Interval]],
        root: NodeSplits | None,
        split_nodes: Iterable[NodeSplits],
    ) -> RoundResult:
        """Return the evidence of a right tree. A leaf has its rows, expected and actual step."""
        typical_step = self.rate.center * compute_typical_value(self.gradients)
        is_decided = all(
            is_leaf_decided(expected, actual, typical_step) for _, expected, actual in leaves
        )
        steps = self.steps.select(self.context.sampled_rows)
        values = self.gradients.G.values / self.context.w
        return create_tree_result(
            is_decided and (root is None or root.is_decided()),
            has_visible_split(steps) and any(map(NodeSplits.is_selective, split_nodes)),
            any(
                is_informative_leaf(self.gradients, self.rate, expected, actual)
                and has_spread(values.take(rows))
                for rows, expected, actual in leaves
            ),
        )

    def _find_wrong_routing(self) -> Mismatch | None:
        if (tree := self.search.find_tree(self.fits_leaf, ())) is None:
            return None
        row = self.search.find_unexplained_row(self.fits_leaf, tree)
        detail = "the tree is right, but no threshold in its gaps gives this row its step"
        return Mismatch(
            "unseen", detail, row, self.compute_step(tree.find_leaf(self.context.X[row]))
        )

    def _find_wrong_leaf(self) -> Mismatch | None:
        leaves = self.list_leaves()
        wrong = [rows for rows in leaves if not self.fits_leaf(rows)]
        if not wrong:
            return None
        ratios = sum((compute_ratio(self._get_step(r), self.compute_step(r)) for r in leaves), ())
        for rows in filter(self._has_one_target, wrong):
            detail = "the rows of this leaf share one gradient, and its value is not theirs"
            return Mismatch("gradient", detail, rows[0], self.compute_step(rows), ratios)
        detail = "the leaf's value does not follow from the gradients of its rows"
        return Mismatch("leaf", detail, wrong[0][0], self.compute_step(wrong[0]), ratios)

    def _find_wrong_split(self) -> Mismatch:
        errors = np.abs(self.compute_expected_steps() - self.steps.center)
        row = int(self.context.sampled_rows[errors[self.context.sampled_rows].argmax()])
        leaf = self.search.find_best_tree().find_leaf(self.context.X[row])
        detail = "its leaves are right for the rows they hold, but no best split groups them so"
        return Mismatch("split", detail, row, self.compute_step(leaf))

    @cached_property
    def _step_bounds(self) -> tuple[list[float], list[float]]:
        center, tolerance = self.steps
        return (center - tolerance).tolist(), (center + tolerance).tolist()

    def _bound_step(self, rows: Rows) -> tuple[float, float]:
        """Return the range of steps that all `rows` may have. It is empty if they differ."""
        lower, upper = self._step_bounds
        return max(map(lower.__getitem__, rows)), min(map(upper.__getitem__, rows))

    def _get_step(self, rows: Rows) -> Interval:
        return Interval.from_bounds(*self._bound_step(rows))

    def list_leaves(self) -> list[Rows]:
        """Return the subject's leaves, as far as its steps show them."""
        lower, upper = self._step_bounds
        groups: list[list[int]] = []
        group_upper = -inf
        for row in sorted(self.context.sampled_rows.tolist(), key=lower.__getitem__):
            if lower[row] > group_upper:
                groups.append([])
                group_upper = inf
            groups[-1].append(row)
            group_upper = min(group_upper, upper[row])
        leaves = sorted(tuple(sorted(group)) for group in groups)
        if not has_constraints(self.context):
            return leaves
        # A leaf's constraints are known only if the best tree has that leaf too.
        return [rows for rows in self.search.find_best_tree().list_leaves() if (*rows,) in leaves]

    def _has_one_target(self, rows: Rows) -> bool:
        """Then every average of the targets is the same, so the fault is not in the averaging."""
        if has_median_leaves(self.gradients) or len(rows) > MAX_SMALL_LEAF_ROWS:
            return False
        targets = (self.gradients.G.values / self.gradients.leaf_weights.values).take(rows)
        return bool(np.ptp(targets) <= 4 * self.context.arithmetic.unit * np.abs(targets).max())
