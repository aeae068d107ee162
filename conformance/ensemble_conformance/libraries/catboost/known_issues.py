"""The known issues of CatBoost."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.core.protocol import Case, Reply
from ensemble_conformance.libraries.issue_rules import (
    LEAF_STEPS,
    create_one_column_case,
    create_zero_weight_issue,
    get_weights,
    has_initial_score,
    predict_leaf,
)
from ensemble_conformance.verification.context import RuleOverrides
from ensemble_conformance.verification.inference.tree_fit import TreeFit
from ensemble_conformance.verification.known_issue import KnownIssue
from ensemble_conformance.verification.rules.averages import compute_quantile
from ensemble_conformance.verification.rules.gradient import Gradients
from ensemble_conformance.verification.rules.leaf import compute_leaf_value
from ensemble_conformance.verification.rules.losses import get_loss
from ensemble_conformance.verification.verdict import Failure

SEEN_IN = "1.2.3 to 1.2.10"


def _compute_unweighted_median(gradients: Gradients, rows: Array) -> Interval:
    context = gradients.context
    if context.conventions.leaf != "median" or not context.has_weights:
        return compute_leaf_value(gradients.remove_overrides(), rows)
    level = get_loss(context).get_quantile_level(context)
    return predict_leaf(
        gradients,
        rows,
        lambda residuals, w: compute_quantile(context, residuals, np.ones_like(w), "lower", level),
    ).widen(gradients.residuals.errors[rows].max())


def _compute_leaf_with_weight_threshold(gradients: Gradients, rows: Array) -> Interval:
    is_below_threshold = gradients.context.w[rows].sum() <= 2.0**-23
    return (
        Interval(0, 0)
        if is_below_threshold
        else compute_leaf_value(gradients.remove_overrides(), rows)
    )


def _has_leaf_of_zero_weight(case: Case, reply: Reply, failure: Failure) -> bool:
    """Return whether the failing row has the quantile of a leaf whose rows all have no weight."""
    if not failure.step.endswith("unseen"):
        return False
    before, after = np.array(reply.scores, float)[failure.round - 1 : failure.round + 1]
    steps = after - before
    rows = np.flatnonzero(
        (get_weights(case) == 0) & np.isclose(steps, steps[failure.row])[: len(case.y)]
    )
    if not len(rows):
        return False
    residuals = np.array(case.y)[rows] - before[rows]
    value = np.quantile(residuals, case.quantile or 0.5, method="inverted_cdf")
    return bool(np.isclose(steps[failure.row] / case.learning_rate, value, 2.0**-22, 2e-6))


def _merge_adjacent_values(case: Case, reply: Reply) -> tuple[Case, Reply] | None:
    """Return the fit in which two values are one, wherever their midpoint rounds up in float32."""
    X = np.array(case.rows, np.float32)
    for x in X.T:
        values = np.unique(x[: len(case.X)])
        for below, above in pairwise(values):
            if below / 2 + above / 2 == above:
                x[x == above] = below
    if np.array_equal(X, case.rows, equal_nan=True):
        return None
    rows = X.tolist()
    return replace(case, X=rows[: len(case.X)], X_query=rows[len(case.X) :]), reply


def _is_median_below_half_weight(case: Case, reply: Reply, _: Failure) -> bool:
    order = np.argsort(case.y)
    cumulative = np.cumsum(get_weights(case)[order])
    half = cumulative[-1] * (case.quantile or 0.5)
    actual, expected = np.sort(case.y)[np.searchsorted(cumulative, [half - 2.0**-52, half])]
    return actual != expected and has_initial_score(reply, actual, 2e-6 + 2.0**-23 * abs(actual))


def _has_unconstrained_leaves(fit: TreeFit) -> bool:
    """Return whether a stump that should stay unsplit has the leaves of a forbidden split."""
    context = fit.context
    if not (context.growth.monotone and fit.search.get_choices(fit.search.rows).may_stop):
        return False
    return any(
        fit.fits_leaf(tuple(np.flatnonzero(x <= threshold).tolist()))
        and fit.fits_leaf(tuple(np.flatnonzero(x > threshold).tolist()))
        for x in context.X[: context.row_count, [*context.growth.monotone]].T
        for threshold in np.unique(x)[:-1]
    )


UNWEIGHTED_LEAVES = KnownIssue(
    "unweighted-leaves",
    "The exact leaves of absolute and quantile loss ignore the case weights.",
    ["*-absolute-tree", "*-quantile-tree"],
    LEAF_STEPS,
    create_one_column_case("absolute", [0, 0, 1, 1], [0, 10, 100, 110], sample_weight=[1, 9, 1, 9]),
    SEEN_IN,
    overrides=RuleOverrides(leaf=_compute_unweighted_median),
    predicts=_has_leaf_of_zero_weight,
)
KNOWN_ISSUES = [
    KnownIssue(
        "light-median",
        "The initial median may stop 2.2e-16 short of half the weight, however small that is.",
        ["*-absolute-*", "*-quantile-*"],
        ["start"],
        create_one_column_case("absolute", [0, 1], [0, 10], sample_weight=[2.0**-60, 2.0**-58]),
        SEEN_IN,
        predicts=_is_median_below_half_weight,
    ),
    UNWEIGHTED_LEAVES,
    KnownIssue(
        "light-leaves",
        "A leaf whose weights sum to 1.2e-7 or less gets the value 0.",
        ["*"],
        LEAF_STEPS,
        create_one_column_case("squared", [0, 1], [0, 1024], sample_weight=[2.0**-24] * 2),
        SEEN_IN,
        overrides=RuleOverrides(leaf=_compute_leaf_with_weight_threshold),
    ),
    KnownIssue(
        "adjacent-values",
        "The border between two adjacent float32 values may round up, and then separates no rows.",
        ["*"],
        LEAF_STEPS,
        create_one_column_case("squared", [1 + 2.0**-23, 1 + 2.0**-22], [0, 1]),
        SEEN_IN,
        restate=_merge_adjacent_values,
    ),
    KnownIssue(
        "unconstrained-quantiles",
        "The leaves of MultiQuantile ignore monotone constraints.",
        ["*-quantile-tree-multi*"],
        LEAF_STEPS,
        create_one_column_case(
            "quantile",
            [0, 0, 1, 1],
            [8, 8, 0, 0],
            quantile=0.5,
            monotone_constraints=[1],
            variant="multi-gradient",
        ),
        SEEN_IN,
        overrides=RuleOverrides(learner=_has_unconstrained_leaves),
    ),
    create_zero_weight_issue(["*"], SEEN_IN),
]
