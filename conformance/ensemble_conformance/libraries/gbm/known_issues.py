"""The known deviations of R's gbm."""

from dataclasses import replace

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.libraries import stump_rules as stumps
from ensemble_conformance.libraries.issue_rules import (
    LEAF_STEPS,
    create_one_column_case,
    create_zero_weight_issue,
)
from ensemble_conformance.verification.context import RuleOverrides
from ensemble_conformance.verification.inference.tree_fit import TreeFit
from ensemble_conformance.verification.known_issue import KnownIssue
from ensemble_conformance.verification.rules.gradient import Gradients
from ensemble_conformance.verification.rules.leaf import compute_leaf_value, divide_sums, sum_leaf

SEEN_IN = "2.2.3"
# The score for a gradient of 1 in gbm. The gradient of its `adaboost` has the opposite sign.
GRADIENT_SCALES = {"binomial": 0.5, "exponential": -1}


def _compute_root_mean_gradient(gradients: Gradients, rows: Array) -> Interval:
    context = gradients.context
    if len(rows) < context.row_count:
        return compute_leaf_value(gradients.remove_overrides(), rows)
    gradient_sum = sum_leaf(gradients, gradients.G, rows)
    weight_sum = sum_leaf(gradients, gradients.split_weights, rows)
    scale = GRADIENT_SCALES.get(context.loss or "", 1)
    return divide_sums(context.arithmetic, gradient_sum, weight_sum).scale(scale)


def _is_lower_value_misrouted(fit: TreeFit) -> bool:
    """A loss with a `leaf` convention fits its leaves again, to the rows that reach them."""
    # The root was split, though one leaf may get all of its rows.
    fit = TreeFit(fit.gradients.remove_overrides(), fit.steps, fit.rate)
    misrouted = stumps.list_misrouted_stumps(fit, np.less)
    refitted = ((applied, applied) for _, applied in misrouted)
    return stumps.has_stump_steps(fit, refitted if fit.context.conventions.leaf else misrouted)


_ZERO_WEIGHT = create_zero_weight_issue(["*"], SEEN_IN)
_FIVE_ROWS = replace(
    _ZERO_WEIGHT.case,
    X=[[0], [0], [2], [10], [10]],
    y=[0, 0, 5, 10, 10],
    sample_weight=[1, 1, 0, 1, 1],
)

KNOWN_ISSUES = [
    KnownIssue(
        "unsplit-root",
        "A tree without a split may keep the mean gradient as its value, and not the loss's own"
        " leaf. Uninitialised memory decides.",
        ["*"],
        LEAF_STEPS,
        create_one_column_case("absolute", [1] * 5, [0, 1, 2, 3, 4]),
        SEEN_IN,
        overrides=RuleOverrides(leaf=_compute_root_mean_gradient),
    ),
    KnownIssue(
        "midpoint",
        stumps.MIDPOINT,
        ["*"],
        LEAF_STEPS,
        stumps.create_adjacent_case(1),
        SEEN_IN,
        overrides=RuleOverrides(learner=_is_lower_value_misrouted),
    ),
    replace(_ZERO_WEIGHT, case=_FIVE_ROWS),
]
