"""The exported trees of many rounds, verified at once under the strict bounds.

A case is so small that NumPy's fixed cost for each call dominates. A batch calls the rules that
`ExportedTreeFit` calls, and only ever accepts: any other tree is left to that class.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from math import inf
from typing import Any

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.core.trees import Tree
from ensemble_conformance.verification.arithmetic import OutOfRangeError
from ensemble_conformance.verification.case_context import CaseContext
from ensemble_conformance.verification.context import NO_OVERRIDES, VerificationContext
from ensemble_conformance.verification.inference.evidence import (
    create_tree_result,
    has_spread,
    has_visible_split,
    is_informative_leaf,
)
from ensemble_conformance.verification.replies.exported import (
    bound_outputs,
    find_directed_features,
)
from ensemble_conformance.verification.replies.stages import StagedFit, subtract_stages
from ensemble_conformance.verification.rules.constraints import has_constraints
from ensemble_conformance.verification.rules.criteria import NewtonCriterion
from ensemble_conformance.verification.rules.gradient import (
    Gradients,
    compute_gradients,
    require_gradients_in_range,
    require_scores_in_range,
)
from ensemble_conformance.verification.rules.leaf import (
    compute_leaf_value,
    compute_newton_values,
    compute_typical_value,
    has_median_leaves,
    is_leaf_decided,
)
from ensemble_conformance.verification.rules.losses import get_loss
from ensemble_conformance.verification.rules.sums import Terms, sum_terms
from ensemble_conformance.verification.trees.tree_batch import BatchSplits, TreeBatch
from ensemble_conformance.verification.verdict import RoundResult

# The most nodes times cells of X in a batch. Beyond it, arithmetic outweighs the fixed cost.
MAX_BATCH_CELLS = 100_000
# One round out of range loses its whole batch.
MAX_BATCH_ROUNDS = 32


class RoundBatches:
    """The rounds of `fit` in batches, each of which is verified when its first round is due."""

    def __init__(self, context: CaseContext, fit: StagedFit) -> None:
        self._context = context
        self._fit = fit
        self._size = 0
        self._results: list[RoundResult | None] = []
        if fit.trees and _is_plain(context, fit.trees):
            node_count = max(sum(len(tree.left) for tree in trees) for trees in fit.trees)
            self._size = min(MAX_BATCH_CELLS // (node_count * context.X.size), MAX_BATCH_ROUNDS)

    def verify_round(self, number: int) -> dict[int, RoundResult]:
        """Return the result of each accepted tree of a round, by class. Call it in order from 1."""
        if not (self._size and self._fit.trees):
            return {}
        index = (number - 1) % self._size
        rounds = self._fit.trees[number - 1 - index :][: self._size]
        if not index:
            self._results = []
            stages = self._fit.stages[number - 1 : number + len(rounds)]
            trees = [tree for by_class in zip(*rounds) for tree in by_class]
            samples = self._fit.samples
            if samples is not None:
                samples = samples[number - 1 :, :, : self._context.row_count][: len(rounds)]
                samples = samples.swapaxes(0, 1).reshape(len(trees), -1)
            with suppress(OutOfRangeError):
                if np.isfinite(stages).all():
                    self._results = _verify_trees(self._context, stages, trees, samples)
        return {k: result for k, result in enumerate(self._results[index :: len(rounds)]) if result}


def _is_plain(context: CaseContext, rounds: Sequence[Sequence[Tree]]) -> bool:
    """Return whether each node depends only on its own rows, and on the scores before its round."""
    conventions = context.conventions
    # A context has one total weight and one root, though each sample has its own.
    uses_totals = context.has_weights or conventions.min_gain_per_weight
    return not (
        context.row_count < 2
        or (context.case.subsample and (uses_totals or conventions.parent_gain == "zero_at_root"))
        or context.overrides != NO_OVERRIDES
        or (context.algorithm == "logitboost" and context.class_count)
        or conventions.first_round
        or conventions.growth == "oblivious"
        or context.growth.categorical
        or has_constraints(context)
        or any(tree.categories for trees in rounds for tree in trees)
    )


class _TreeGradients:
    """The gradients at `scores`, which are by round, training row and class.

    The trees are ordered by class, and then by round. `samples` is by tree and training row.
    """

    def __init__(self, context: VerificationContext, scores: Array, samples: Array | None) -> None:
        require_scores_in_range(context, scores)
        self._context = context
        round_count, row_count, class_count = scores.shape
        # A robust loss may take its scale from a round's residuals. Other rows are independent.
        if get_loss(context).has_median_leaves or context.conventions.gradient_levels:
            blocks = scores
        else:
            blocks = scores.reshape(1, -1, class_count)
            rows = np.arange(round_count * row_count) % row_count
            context = replace(context, y=context.y[rows], w=context.w[rows])
        self._parts = [
            compute_gradients(context, block, 0, k) for k in range(class_count) for block in blocks
        ]
        self._G = _stack_terms([part.G for part in self._parts], row_count)
        self._H = _stack_terms([part.H for part in self._parts], row_count)
        self._scores = scores.transpose(2, 0, 1).reshape(-1, row_count)
        self._samples = samples
        require_gradients_in_range(Gradients(self._context, self._G, self._H))

    def select(self, trees: Any) -> Gradients:
        """Return the gradients of the trees at the indices `trees`, by tree and row."""
        G, H = (_select_terms(terms, trees) for terms in (self._G, self._H))
        gradients = Gradients(self._context, G, H, self._scores[trees])
        return gradients if self._samples is None else gradients.apply_sample(self._samples[trees])

    def select_tree(self, tree: int) -> Gradients:
        part = self._parts[tree * len(self._parts) // len(self._scores)]
        return replace(self.select(tree), delta=part.delta)


def _stack_terms(parts: Sequence[Terms], row_count: int) -> Terms:
    values = np.array([part.values for part in parts])
    errors = None
    if any(part.absolute_errors is not None for part in parts):
        errors = np.zeros_like(values)
        for index, part in enumerate(parts):
            errors[index] = 0 if part.absolute_errors is None else part.absolute_errors
        errors = errors.reshape(-1, row_count)
    return Terms(values.reshape(-1, row_count), parts[0].relative_error, errors, parts[0].is_signed)


def _select_terms(terms: Terms, trees: Any) -> Terms:
    errors = None if terms.absolute_errors is None else terms.absolute_errors[trees]
    return Terms(terms.values[trees], terms.relative_error, errors, terms.is_signed)


def _verify_trees(
    context: VerificationContext, stages: Array, trees: Sequence[Tree], samples: Array | None
) -> list[RoundResult | None]:
    """Return the result of each of `trees`, or None if it is not accepted."""
    training = slice(context.row_count)
    rate = context.learning_rate
    tree_gradients = _TreeGradients(context, stages[:-1, training], samples)
    batch = TreeBatch(context, trees, samples)
    by_class = stages.transpose(2, 0, 1)
    before, after = (by_class[:, s].reshape(len(trees), -1) for s in (slice(-1), slice(1, None)))
    steps = subtract_stages(before, after, context.arithmetic.unit)

    leaves = batch.is_leaf.nonzero()[0]
    is_inside = batch.is_inside[leaves]
    leaf_steps = steps.select(batch.tree_index[leaves])
    gradients = tree_gradients.select(batch.tree_index[leaves])
    actual = Interval(
        batch.value[leaves], leaf_steps.tolerance.min(1, where=is_inside, initial=inf)
    )
    expected = _compute_leaf_steps(tree_gradients, gradients, batch, actual)
    is_added = bound_outputs(context, actual.center[:, None]).overlaps(leaf_steps)
    is_right = np.zeros(len(batch.is_leaf), bool)  # a split at the depth limit stays wrong
    is_right[: batch.open_count] = True
    is_right[leaves] = is_added.all(axis=1, where=is_inside) & expected.overlaps(actual)
    is_right[leaves] &= np.isfinite(actual.center) & (batch.row_counts[leaves] > 0)

    open_nodes = slice(batch.open_count)
    splits = BatchSplits(
        NewtonCriterion(tree_gradients.select(batch.tree_index[open_nodes])), batch
    )
    is_right[open_nodes] &= splits.find_right_nodes()
    if (is_unseen := find_directed_features(context)) is not None:
        is_right &= ~batch.find_wrong_directions(is_unseen, "larger")
    is_accepted = batch.count_by_tree(~is_right) == 0
    is_accepted &= batch.count_by_tree(leaves) < context.growth.max_leaves

    is_decided = is_leaf_decided(expected, actual, rate.center * compute_typical_value(gradients))
    selective = (splits.is_selective() & ~batch.is_leaf[open_nodes]).nonzero()[0]
    is_informative = is_informative_leaf(gradients, rate, expected, actual)
    is_informative &= has_spread(gradients.G.values / gradients.context.w, batch.is_fitted[leaves])
    is_sampled = batch.is_fitted[: len(trees)]
    sampled_steps = steps.select((..., training)).widen(np.where(is_sampled, 0, inf))
    evidence = (
        splits.is_decided()[: len(trees)] & (batch.count_by_tree(leaves[~is_decided]) == 0),
        has_visible_split(sampled_steps) * batch.count_by_tree(selective),
        batch.count_by_tree(leaves[is_informative]),
    )
    results = map(create_tree_result, *(flags.tolist() for flags in evidence))
    return [result if accepted else None for result, accepted in zip(results, is_accepted)]


def _compute_leaf_steps(
    tree_gradients: _TreeGradients, gradients: Gradients, batch: TreeBatch, actual: Interval
) -> Interval:
    """Return each leaf's expected step, as `verify_leaf_values` does. `gradients` is by leaf."""
    context = gradients.context
    is_inside = batch.is_fitted[batch.is_leaf]
    counts = batch.row_counts[batch.is_leaf]

    def add_rows(terms: Array) -> Array:
        return np.asarray(np.where(is_inside, terms, 0).sum(axis=1))

    G, H = (
        sum_terms(context.arithmetic, terms, add_rows, counts, counts)
        for terms in (gradients.G, gradients.leaf_weights)
    )
    values = compute_newton_values(gradients, G, H)
    steps = values.scale(gradients.step_scale).multiply(context.learning_rate)
    trees = batch.tree_index[batch.is_leaf].tolist()
    is_root = counts == batch.row_counts[trees]
    is_open = ~steps.overlaps(actual) | is_root | has_median_leaves(gradients)
    select_tree = cache(tree_gradients.select_tree)
    for leaf in (is_open & (counts > 0)).nonzero()[0].tolist():
        rows = is_inside[leaf].nonzero()[0]
        value = compute_leaf_value(select_tree(trees[leaf]), rows)
        steps.center[leaf], steps.tolerance[leaf] = value.multiply(context.learning_rate)
    return steps
