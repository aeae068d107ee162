"""Verification of a tree's leaves."""

from math import inf

import numpy as np

from ensemble_conformance.core.intervals import Interval
from ensemble_conformance.verification.rules.criteria import ClassCriterion
from ensemble_conformance.verification.rules.gradient import Gradients
from ensemble_conformance.verification.rules.leaf import (
    compute_leaf_value,
    compute_newton_values,
    has_median_leaves,
)
from ensemble_conformance.verification.rules.sums import sum_terms
from ensemble_conformance.verification.trees.constraints import stack_constraints
from ensemble_conformance.verification.trees.failure import LeafInputs, VerificationError
from ensemble_conformance.verification.trees.partition import Partition

# A leaf shows the stated learning rate if it matches that to this relative error.
STATED_RATE_ERROR = 1e-4


def verify_leaf_values(
    gradients: Gradients, partition: Partition, rate: Interval, actual: Interval
) -> Interval:
    """Return each leaf's expected step. Raise VerificationError at the first wrong one.

    `actual` has the leaves' steps, which include the learning `rate`. Newton values are first
    found for all leaves at once, with tighter bounds; only a leaf that misses those gets its own.
    """
    context = gradients.context
    counts = partition.leaf_row_counts
    is_unsplit = counts.max() == counts.sum()
    if has_median_leaves(gradients) or context.overrides.leaf or is_unsplit:
        steps = Interval(np.zeros(len(counts)), np.zeros(len(counts)))
        is_open = counts > 0
    else:
        G, H = (
            sum_terms(context.arithmetic, terms, partition.sum_by_leaf, counts, counts)
            for terms in (gradients.G, gradients.leaf_weights)
        )
        constraints = stack_constraints(partition, partition.leaves)
        values = compute_newton_values(gradients, G, H, constraints)
        steps = values.scale(gradients.step_scale).multiply(rate)
        steps.center[counts == 0] = steps.tolerance[counts == 0] = 0
        is_open = ~steps.overlaps(actual) & (counts > 0)
    for leaf in is_open.nonzero()[0]:
        node = partition.leaves[leaf]
        value = compute_leaf_value(
            gradients, partition.get_rows(node), partition.get_constraints(node)
        )
        steps.center[leaf], steps.tolerance[leaf] = value.multiply(rate)
    require_leaf_values(partition, steps, actual, (gradients, rate))
    return steps


def estimate_rate(gradients: Gradients, partition: Partition, actual: Interval) -> Interval:
    """Return the learning rate that the best-known leaf implies, or 1 if no leaf shows one.

    A leaf that shows the stated rate takes precedence, so a wrong leaf does not hide it.
    """
    stated = gradients.context.learning_rate
    best = Interval(1.0, inf)
    for leaf, node in enumerate(partition.leaves):
        rows = partition.get_rows(node)
        if not (len(rows) and actual.center[leaf]):
            continue
        value = compute_leaf_value(gradients, rows, partition.get_constraints(node))
        if value.tolerance < abs(value.center) / 2 and actual.center[leaf] * value.center > 0:
            rate = actual.center[leaf] / value.center
            error = 2 * (value.tolerance * rate + actual.tolerance[leaf]) / abs(value.center)
            error += 4 * gradients.context.arithmetic.unit * rate
            if abs(rate - stated.center) <= error <= STATED_RATE_ERROR * rate:
                return stated
            best = min(best, Interval(rate, error), key=lambda r: r.tolerance / r.center)
    return best if best.tolerance < inf else Interval(1.0, 0.0)


def require_leaf_values(
    partition: Partition,
    expected: Interval,
    actual: Interval,
    rule_inputs: tuple[Gradients, Interval] | None = None,
) -> None:
    """Raise VerificationError at the first leaf whose `actual` step is not the `expected` one."""
    is_right = expected.overlaps(actual) & np.isfinite(actual.center)
    for leaf in (~is_right).nonzero()[0][:1]:
        value = float(partition.leaf_values[leaf])
        folded_score = np.nan_to_num(value - actual.center[leaf], posinf=0, neginf=0)
        raise VerificationError(
            "leaf",
            f"the value of this leaf of {partition.leaf_row_counts[leaf]:,} rows is wrong",
            node=partition.get_library_id(partition.leaves[leaf]),
            got=value,
            expected=float(expected.center[leaf] + folded_score),
            bound=float((expected.tolerance + actual.tolerance)[leaf]),
            inputs=rule_inputs and LeafInputs(partition, int(partition.leaves[leaf]), *rule_inputs),
        )


def verify_leaf_votes(criterion: ClassCriterion, partition: Partition) -> None:
    """Raise VerificationError at the first leaf that does not vote for its weighted majority."""
    class_sums = np.array([partition.sum_by_leaf(terms) for terms in criterion.terms[1:]])
    votes = partition.leaf_values
    is_vote = votes == np.arange(len(class_sums))[:, None]
    is_right = (criterion.find_majorities(class_sums) & is_vote).any(axis=0)
    for leaf in (~is_right).nonzero()[0][:1]:
        raise VerificationError(
            "leaf",
            "this leaf does not vote for its weighted majority (the values are classes)",
            node=partition.get_library_id(partition.leaves[leaf]),
            got=votes[leaf].item(),
            expected=int(class_sums[:, leaf].argmax()),
        )
