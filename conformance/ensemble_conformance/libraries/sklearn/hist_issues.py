"""The known issues of HistGradientBoosting's categorical features and class weights."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from math import isnan, nan

import numpy as np

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.core.protocol import Case, Reply
from ensemble_conformance.libraries.issue_rules import LEAF_STEPS, create_one_column_case
from ensemble_conformance.verification.context import RuleOverrides, VerificationContext
from ensemble_conformance.verification.known_issue import Issue, KnownIssue
from ensemble_conformance.verification.trees.failure import TreeFailure
from ensemble_conformance.verification.verdict import Failure

HIST_OFFERS = ["*-hist*"]


def _shift_interaction_groups(context: VerificationContext) -> list[Collection[int]]:
    growth = context.growth
    order = sorted(range(context.X.shape[1]), key=lambda j: j not in growth.categorical)
    return [{order[j] for j in group} for group in growth.interaction_groups]


def _has_constrained_category_error(case: Case, reply: Reply, _: Failure) -> bool:
    leading_signs = (case.monotone_constraints or [])[: len(case.categorical_features or ())]
    return any(leading_signs) and "cannot have monotonic constraints" in (reply.error or "")


def _shift_monotone_constraints(case: Case, reply: Reply) -> tuple[Case, Reply] | None:
    if not (case.categorical_features and case.monotone_constraints and reply.scores):
        return None
    is_numeric = ~np.isin(range(len(case.X[0])), case.categorical_features)
    signs = np.take(case.monotone_constraints, is_numeric.argsort(stable=True).argsort())
    return replace(case, monotone_constraints=signs.tolist()), reply


def move_to_last_bins(X: Array, edges: Sequence[Array]) -> tuple[Array, list[TreeFailure]]:
    """Return `X` with infinity wherever a binary search of the `edges` meets a final NaN."""
    limits = np.full(len(edges), np.inf)
    for feature, values in enumerate(edges):
        end = np.flatnonzero(~np.isnan(values)).max(initial=-1) + 1
        start = 0
        while start < end and (middle := (start + len(values) - 1) // 2) < end:
            start = middle + 1
        if 0 < start < end:
            limits[feature] = values[start - 1]
    is_moved = np.greater(X, limits) & np.isfinite(X)
    if not is_moved.any():
        return X, []
    message = f"{is_moved.sum():,} finite values are in the bin of infinity"
    return np.where(is_moved, np.inf, X), [TreeFailure("edges", message, 1)]


def _has_undivided_category(case: Case, reply: Reply, failure: Failure) -> bool:
    """Return whether a split, up to the failing round, sends a lone category where NaN goes."""
    codes = {
        j: {row[j] for row in case.X if not isnan(row[j])} for j in case.categorical_features or ()
    }
    return any(
        len(codes[tree.feature[node]]) == 1
        and (codes[tree.feature[node]] <= {*left})
        == bool(tree.missing_left and tree.missing_left[node])
        for trees in (reply.trees or [])[: failure.round]
        for tree in trees
        for node, left in enumerate(tree.categories or ())
        if left is not None
    )


def _has_unknown_class_error(case: Case, reply: Reply, _: Failure) -> bool:
    return bool(case.labels) and "are not in class_weight" in (reply.error or "")


SHIFTED_INTERACTIONS = KnownIssue(
    "shifted-interactions",
    "interaction_cst is applied to the columns after the categorical ones are moved to the front.",
    HIST_OFFERS,
    LEAF_STEPS,
    Case(
        "gradient_boosting",
        [[0, 0, 0], [0, 1, 0], [1, 0, 0], [1, 1, 0]],
        [0, 1, 2, 3],
        1,
        "squared",
        max_depth=2,
        variant="hist",
        categorical_features=[2],
        interaction_constraints=[[0], [1, 2]],
    ),
    seen_in="1.4.0 to 1.10.0",
    since="1.4",
    overrides=RuleOverrides(interaction_groups=_shift_interaction_groups),
)
SINGLE_CATEGORY = KnownIssue(
    "single-category",
    "A split of a feature's only category from its missing values does not save that category.",
    HIST_OFFERS,
    LEAF_STEPS,
    create_one_column_case(
        "squared",
        [0] * 10 + [nan] * 10,
        [1] * 10 + [0] * 10,
        variant="hist",
        categorical_features=[0],
    ),
    seen_in="1.0.2 to 1.10.0",
    predicts=_has_undivided_category,
)
CLASS_WEIGHT_KEYS = KnownIssue(
    "class-weight-keys",
    "The keys of class_weight are read as class indices, and not as labels.",
    HIST_OFFERS,
    ["error"],
    create_one_column_case("binomial", [0, 0], [0, 1], labels=["a", "b"], variant="hist-weighted"),
    seen_in="1.3.2 to 1.10.0",
    since="1.2",
    predicts=_has_unknown_class_error,
)
SHIFTED_MONOTONICITY = KnownIssue(
    "shifted-monotonicity",
    "monotonic_cst is applied to the columns after the categorical ones are moved to the front.",
    HIST_OFFERS,
    ["error", *LEAF_STEPS],
    Case(
        "gradient_boosting",
        [[0, 0]],
        [0],
        1,
        "squared",
        variant="hist",
        categorical_features=[1],
        monotone_constraints=[1, 0],
    ),
    seen_in="1.4.1",
    since="1.4",
    fixed_in="1.5",
    predicts=_has_constrained_category_error,
    restate=_shift_monotone_constraints,
)
UNWEIGHTED_BINS = Issue("unweighted-bins", "The quantiles that bin a feature ignore the weights.")
NAN_EDGES = Issue(
    "nan-edges",
    "A bin edge between infinite values is NaN, which sends finite values to the last bin.",
)
HIST_ISSUES = [SHIFTED_INTERACTIONS, SHIFTED_MONOTONICITY, SINGLE_CATEGORY, CLASS_WEIGHT_KEYS]
