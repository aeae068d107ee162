"""The known issues of LightGBM."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from math import inf, log

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.core.protocol import Case, Reply
from ensemble_conformance.libraries.issue_rules import (
    LEAF_STEPS,
    compute_class_shares,
    create_one_column_case,
    create_zero_weight_issue,
    get_weights,
    has_initial_score,
    has_zero_weight_leaf,
    predict_leaf,
)
from ensemble_conformance.libraries.lightgbm.bundling import restate_fit
from ensemble_conformance.libraries.lightgbm.quantization import has_wrong_root_sum
from ensemble_conformance.verification.case_context import CaseContext
from ensemble_conformance.verification.context import (
    NO_OVERRIDES,
    RuleOverrides,
    VerificationContext,
)
from ensemble_conformance.verification.inference.tree_fit import TreeFit
from ensemble_conformance.verification.known_issue import KnownIssue
from ensemble_conformance.verification.rules.constraints import get_root_constraints
from ensemble_conformance.verification.rules.criteria import Criterion, NewtonCriterion
from ensemble_conformance.verification.rules.gradient import Gradients
from ensemble_conformance.verification.rules.initial_score import compute_initial_score
from ensemble_conformance.verification.rules.leaf import compute_leaf_value
from ensemble_conformance.verification.rules.losses import get_loss
from ensemble_conformance.verification.rules.split import Ancestor, NodeSplits, SplitCandidates
from ensemble_conformance.verification.verdict import Failure

# Given sorted values, their cumulative weights, a weight, and the first index k that passes it.
Interpolation = Callable[[Array, Array, float, int], float]


def _interpolate_neighbors(values: Array, cumulative: Array, target: float, k: int) -> float:
    weight = cumulative[k] - cumulative[k - 1]
    fraction = (target - cumulative[k - 1]) / weight if weight >= 1 else 0
    return float(values[k - 1] + fraction * (values[k] - values[k - 1]))


def _extrapolate_by_next_weight(values: Array, cumulative: Array, target: float, k: int) -> float:
    weight = cumulative[k + 1] - cumulative[k]
    fraction = (target - cumulative[k]) / weight if weight >= 1 else 1
    return float(values[k - 1] + fraction * (values[k] - values[k - 1]))


def _interpolate_at(values: Array, index: float) -> Interval:
    """Return the value at the fractional `index` of the sorted `values`."""
    value = np.interp(index, range(len(values)), np.sort(values))
    return Interval(float(value), 2.0**-22 * np.abs(values).max())


def _create_median_overrides(interpolate: Interpolation, is_high: bool = False) -> RuleOverrides:
    """Return the rules under weights. With `is_high`, the unweighted quantile is wrong too."""

    def is_weighted(context: VerificationContext) -> bool:
        """LightGBM drops weights that are all 1."""
        w = context.w if context.unsampled_w is None else context.unsampled_w
        return bool(context.zero_weight_row_count or np.any(w != 1))

    def compute_quantile(context: VerificationContext, values: Array, w: Array) -> Interval:
        level = get_loss(context).get_quantile_level(context)
        if not is_weighted(context):
            return _interpolate_at(values, float(np.float32(level)) * (len(values) - (not is_high)))
        order = np.argsort(values, kind="stable")
        values = values[order]
        cumulative = np.cumsum(w[order])
        error = context.arithmetic.parameter_error * (level != 0.5)
        results = []
        for factor in {1 - error, 1, 1 + error}:
            target = cumulative[-1] * float(np.float32(level * factor))
            k = min(int(np.searchsorted(cumulative, target, side="right")), len(w) - 1)
            is_end = k in (0, len(w) - 1)
            results.append(values[k] if is_end else interpolate(values, cumulative, target, k))
        neighbors: Array = values[max(k - 1, 0) : k + 1]
        size = np.abs([*results, *neighbors]).max()
        return Interval.from_bounds(min(results), max(results)).widen(2.0**-22 * size)

    def compute_start(context: VerificationContext, class_index: int) -> Interval:
        if not (is_high or context.has_weights) or context.conventions.start == "zero":
            return compute_initial_score(replace(context, overrides=NO_OVERRIDES), class_index)
        if isinstance(context, CaseContext):  # it keeps the rows of zero weight apart
            return compute_quantile(context, np.array(context.case.y), get_weights(context.case))
        return compute_quantile(context, context.y, context.w)

    def compute_leaf(gradients: Gradients, rows: Array) -> Interval | None:
        context = gradients.context
        if not (is_high or context.has_weights) or len(rows) == len(context.sampled_rows):
            return None
        value = predict_leaf(gradients, rows, partial(compute_quantile, context))
        is_case = isinstance(context, CaseContext)
        return value if is_case else value.widen(gradients.residuals.errors[rows].max())

    return RuleOverrides(initial_score=compute_start, leaf=compute_leaf)


def _restrict_by_estimated_row_counts(
    criterion: NewtonCriterion, candidates: SplitCandidates
) -> None:
    """A bin's rows are counted as round(n h/H), and the side that is scanned last gets the rest."""
    context = criterion.context
    hessians = criterion.gradients.split_weights
    rows = candidates.rows
    total_hessian = hessians.values[rows].sum()
    min_count = len(rows)
    max_count = len(rows) + context.zero_weight_row_count
    error = hessians.errors[rows].sum() / total_hessian * max_count + 2.0**-20
    left, right = np.zeros((2, 2, *candidates.above.shape))  # each by lower and upper estimate
    for column, order in enumerate(candidates.order.T):
        bins = np.r_[0, np.cumsum(candidates.above[:, column] > candidates.below[:, column])]
        sums = np.add.reduceat(hessians.values[order], np.r_[0, candidates.left_counts[:, 0]])
        shares = np.bincount(bins, sums) / total_hessian
        counts: Array = np.array([shares * min_count - error, shares * max_count + error])
        estimates = np.floor(counts + 0.5)
        cumulative = estimates.cumsum(axis=1)
        left[..., column] = cumulative[:, bins[:-1]]
        right[..., column] = cumulative[:, -1:] - left[..., column]
    # Missing values make it scan from the left too, and so does zero_as_missing without any.
    is_zero_missing = not context.growth.isolates_missing
    scans = [right, left] if is_zero_missing or context.features.has_missing.any() else [right]
    lower_by_scan = [np.minimum(side[0], min_count - side[1]) for side in scans]
    upper_by_scan = [np.minimum(side[1], max_count - side[0]) for side in scans]
    lower = np.min(lower_by_scan, axis=0)
    upper = np.max(upper_by_scan, axis=0)
    # Each bin that is not known may be off by half a row.
    slack = min(context.growth.unknown_bin_count, len(rows)) / 2
    min_rows = context.conventions.min_leaf_rows
    # A minimum of 1 is declared like none, though the library tells them apart.
    candidates.allowed = candidates.allowed & (upper + slack >= min_rows * (min_rows > 1))
    candidates.required = candidates.required & (lower - slack >= min_rows)


def _skip_features_without_gain(criterion: Criterion, candidates: SplitCandidates) -> None:
    """A feature need not be tried in a node if it may have had no gain in an ancestor."""
    context = criterion.context
    criterion = criterion.apply_overrides(replace(context.overrides, splits=None))

    def list_possible_ancestors(rows: Array, depth: float) -> Iterator[Ancestor]:
        if depth and len(rows) > len(candidates.rows) and np.isin(candidates.rows, rows).all():
            yield rows, get_root_constraints(context)
            for feature in np.arange(context.X.shape[1])[:, None]:
                for split in NodeSplits(criterion, rows, feature).list_splits():
                    goes_left = context.X[rows, split.feature] <= split.below
                    yield from list_possible_ancestors(rows[goes_left], depth - 1)
                    yield from list_possible_ancestors(rows[~goes_left], depth - 1)

    root = np.arange(context.row_count)
    ancestors = [
        *(candidates.ancestors or list_possible_ancestors(root, context.growth.max_depth - 1))
    ]

    @cache
    def is_tried(feature: int) -> bool:
        return not any(
            NodeSplits(criterion, rows, np.array([feature]), None, constraints, 0).may_stop()
            for rows, constraints in ancestors
        )

    is_column_tried = np.array([*map(is_tried, candidates.features.tolist())], bool)
    candidates.required = candidates.required & is_column_tried
    for feature, splits in candidates.categories.items():
        splits.best_lower = splits.best_lower if is_tried(feature) else -inf


def _skip_8_bit_nodes(criterion: Criterion, candidates: SplitCandidates) -> None:
    """A node whose sums fit in 8 bits has its histogram read from the wrong address."""
    bin_count = 2 * (criterion.context.conventions.gradient_levels or inf)
    has_wide_sums = len(candidates.rows) * bin_count >= 2**8
    candidates.keep(has_wide_sums)


def _is_initial_score_the_average(case: Case, reply: Reply, failure: Failure) -> bool:
    w = get_weights(case)
    y = np.array(case.y)
    stages = np.array(reply.scores, dtype=float)
    if case.classes:
        return not np.ptp(stages, axis=0).any() and has_initial_score(
            reply, np.log(compute_class_shares(case)), 1e-6
        )
    average = log(w @ y / (w @ (1 - y))) / 2 if case.classifies else w @ y / w.sum()
    # It finds 1 - p by subtraction.
    cancellation_error = 1e-14 / compute_class_shares(case).min() if case.classifies else 0
    return not np.ptp(stages) and bool(
        np.isclose(failure.got or 0, average, 1e-6, cancellation_error)
    )


def bind_unwanted_average(averages: Interval) -> KnownIssue:
    """Return UNWANTED_AVERAGE with the leaf rule of a model that has these `averages` by class."""

    def compute_leaf(gradients: Gradients, rows: Array) -> Interval | None:
        context = gradients.context
        if len(rows) < len(context.sampled_rows) or np.any(gradients.scores):
            return None
        # In the first round, the rows of a score's own class have its largest gradients.
        label = context.y[gradients.G.values.argmax()] if context.class_count else 0
        return averages.select(int(label)).scale(1 / context.learning_rate.center)

    return replace(UNWANTED_AVERAGE, overrides=RuleOverrides(leaf=compute_leaf))


def _add_initial_score_again(case: Case, reply: Reply) -> tuple[Case, Reply] | None:
    stages = np.array(reply.scores, dtype=float)
    is_unsplit = [len(tree.left) == 1 for tree in (reply.trees or [[]])[0]]
    if case.offset or not any(is_unsplit):
        return None
    stages[1:] += stages[1] * is_unsplit
    return case, Reply(stages.tolist(), trees=reply.trees, sampled_rows=reply.sampled_rows)


def _drop_later_offsets(case: Case, reply: Reply) -> tuple[Case, Reply] | None:
    if not (case.offset and case.resume_after):
        return None
    stages = np.array(reply.scores, dtype=float)
    stages[case.resume_after :] -= case.offset
    return case, Reply(stages.tolist(), trees=reply.trees, sampled_rows=reply.sampled_rows)


def _is_tiny_initial_score_zeroed(_: Case, reply: Reply, failure: Failure) -> bool:
    return (
        has_initial_score(reply, 0, 0)
        and abs(failure.expected or 0) - (failure.bound or 0) <= 1e-15
    )


def _compute_leaf_with_epsilon(gradients: Gradients, rows: Array) -> Interval | None:
    context = gradients.remove_overrides().context
    if gradients.leaf_weights.values[rows].sum() * context.arithmetic.unit > 1e-15:
        return None
    conventions = replace(context.conventions, l2=context.conventions.l2 + 1e-15)
    return compute_leaf_value(
        replace(gradients, context=replace(context, conventions=conventions)), rows
    )


def _has_zero_weight_leaf(fit: TreeFit) -> bool:
    """Return whether a row of zero weight has a step of its own, and the other leaves are right."""
    context = fit.context
    steps = fit.steps.center
    is_shared = np.isclose(
        steps[context.row_count : context.case_row_count, None], steps[: context.row_count]
    )
    return not is_shared.any(axis=1).all() and fit.find_mismatch().step in ("split", "unseen")


def _is_empty_child_error(case: Case, reply: Reply, _: Failure) -> bool:
    return case.sample_weight is not None and "_count) > (0)" in (reply.error or "")


_NEWTON_LEAF_LOSSES = "squared", "huber", "binomial", "multinomial", "poisson", "gamma", "tweedie"
_MEDIAN_CASE = create_one_column_case("absolute", [1, 1, 1], [0, 1, 10], sample_weight=[1, 5, 1])

UNWANTED_AVERAGE = KnownIssue(
    "unwanted-average",
    "If the first tree has no split, it starts at the average though it was told not to.",
    ["*"],
    ["start"],
    Case("logitboost", [[0], [0], [0]], [0, 0, 1], 1),
    seen_in="3.3.5 to 4.7.0",
    predicts=_is_initial_score_the_average,
)
BUNDLE_CONFLICT = KnownIssue(
    "bundle-conflict",
    "Bundled features share one column, so a row with a value in two of them loses the first.",
    ["*"],
    LEAF_STEPS,
    Case("gradient_boosting", [[0, -1], [1, -2], [1, -1], [0, -1]], [0, 1, 1, 0], 1, "squared"),
    seen_in="3.3.5 and 4.7.0",
    restate=restate_fit,
)
MEDIAN_ISSUES = [
    KnownIssue(
        "weighted-median",
        "The weighted median is interpolated towards the value below it, and is that value"
        " where the middle row weighs less than 1. It does not minimize the loss.",
        ["*-absolute-*", "*-quantile-*"],
        ["start", *LEAF_STEPS],
        _MEDIAN_CASE,
        seen_in="4.7.0",
        since="4.7",
        overrides=_create_median_overrides(_interpolate_neighbors),
    ),
    KnownIssue(
        "extrapolated-median",
        "The weighted median is extrapolated, and may lie outside the data.",
        ["*-absolute-*", "*-quantile-*"],
        ["start", *LEAF_STEPS],
        _MEDIAN_CASE,
        seen_in="3.3.5 to 4.6.0",
        fixed_in="4.7",
        overrides=_create_median_overrides(_extrapolate_by_next_weight),
    ),
]
KNOWN_ISSUES = [
    *MEDIAN_ISSUES,
    KnownIssue(
        "high-median",
        "The unweighted median is half a rank too high, and a quantile α by α ranks.",
        ["*-absolute-*", "*-quantile-*"],
        ["start", *LEAF_STEPS],
        create_one_column_case("absolute", [1, 1, 1], [0, 1, 2]),
        seen_in="3.3.5 and 4.0.0",
        fixed_in="4.1",
        overrides=_create_median_overrides(_extrapolate_by_next_weight, is_high=True),
    ),
    KnownIssue(
        "doubled-start",
        "If the first tree has no split, later rounds are fitted as if the initial score were"
        " twice as large.",
        ["gradient_boosting-*"],
        LEAF_STEPS,
        create_one_column_case("absolute", [0, 1, 2], [2.5] * 3, rounds=2),
        seen_in="3.3.5",
        fixed_in="4.0",
        restate=_add_initial_score_again,
    ),
    KnownIssue(
        "estimated-row-counts",
        "Row counts are estimated from the weights, which drops the best split even when no"
        " minimum count is set.",
        ["*"],
        LEAF_STEPS,
        create_one_column_case(
            "squared", range(1, 7), [1, 0, 0, 0, 0, 0], sample_weight=[1, 2, 2, 2, 8, 8]
        ),
        seen_in="3.3.5 to 4.7.0",
        overrides=RuleOverrides(row_counts=_restrict_by_estimated_row_counts),
    ),
    KnownIssue(
        "barren-column",
        "A column that gains nothing in a node is not tried below it, even where it is the best.",
        ["*"],
        LEAF_STEPS,
        Case("gradient_boosting", [[0, 1], [1, 0], [1, 1]], [0, 1, 2], 1, "squared", max_depth=2),
        seen_in="3.3.5 to 4.7.0",
        overrides=RuleOverrides(splits=_skip_features_without_gain),
    ),
    BUNDLE_CONFLICT,
    KnownIssue(
        "dropped-offset",
        "Continued training replaces init_score by the scores of the earlier trees.",
        ["gradient_boosting-*"],
        LEAF_STEPS,
        create_one_column_case("squared", [0, 1], [1, 0], rounds=2, offset=[1, 2], resume_after=1),
        seen_in="3.3.5 and 4.7.0",
        restate=_drop_later_offsets,
    ),
    KnownIssue(
        "quantized-root-sum",
        "With quantized gradients and bagging, the root sums the first rows, not those drawn.",
        ["*-quantized"],
        LEAF_STEPS,
        create_one_column_case(
            "squared", [0, 1] * 4, [-1, 1] * 4, subsample=0.75, variant="quantized"
        ),
        seen_in="4.7.0",
        overrides=RuleOverrides(learner=has_wrong_root_sum),
    ),
    KnownIssue(
        "quantized-small-nodes",
        "With quantized gradients and row-wise histograms, a node of a few rows is never split.",
        ["*-quantized"],
        LEAF_STEPS,
        create_one_column_case("squared", [0, 1], [0, 1], variant="quantized"),
        seen_in="4.0.0 to 4.3.0",
        fixed_in="4.4",
        overrides=RuleOverrides(splits=_skip_8_bit_nodes),
    ),
    UNWANTED_AVERAGE,
    KnownIssue(
        "tiny-start",
        "An initial score of 1e-15 or less is replaced by 0, however small the targets are.",
        ["*"],
        ["start"],
        create_one_column_case("squared", [0, 0], [2.0**-52, 2.0**-51]),
        seen_in="3.3.5 to 4.7.0",
        predicts=_is_tiny_initial_score_zeroed,
    ),
    KnownIssue(
        "hidden-penalty",
        "1e-15 is added to each leaf's weight, however small the weights are.",
        [*(f"*-{loss}-*" for loss in _NEWTON_LEAF_LOSSES), "logitboost-*"],
        LEAF_STEPS,
        create_one_column_case("squared", [0, 1], [-1, 1], sample_weight=[2.0**-33] * 2),
        seen_in="3.3.5 to 4.7.0",
        overrides=RuleOverrides(leaf=_compute_leaf_with_epsilon),
    ),
    KnownIssue(
        "empty-side",
        "With no minimum leaf weight, it picks a split with an empty side and aborts.",
        ["*-no-floor"],
        ["error"],
        create_one_column_case(
            "absolute", [3, 1], [2, 1], sample_weight=[1, 3], variant="no-floor"
        ),
        seen_in="4.7.0",
        predicts=_is_empty_child_error,
    ),
    KnownIssue(
        "weightless-leaf",
        "With no minimum leaf weight, rows of zero weight may get a leaf of their own.",
        ["*-no-floor"],
        LEAF_STEPS,
        Case(
            "gradient_boosting",
            [[4, 2], [3, 4], [1, 3], [2, 5], [0, 1], [5, 0]],
            [0, 2, 0, 1, 2, 3],
            1,
            "absolute",
            max_depth=3,
            sample_weight=[2, 2, 2, 1, 0, 2],
            variant="no-floor",
        ),
        seen_in="4.7.0",
        predicts=has_zero_weight_leaf,
        overrides=RuleOverrides(learner=_has_zero_weight_leaf),
    ),
    create_zero_weight_issue(["*"], "3.3.5 to 4.7.0"),
]
