"""The known issues of XGBoost."""

from dataclasses import replace
from math import inf, isclose, nan

import numpy as np
import scipy  # it loads each submodule on first use, which `check` mostly avoids

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.core.protocol import Case, Reply
from ensemble_conformance.libraries.issue_rules import (
    LEAF_STEPS,
    create_one_column_case,
    create_zero_weight_issue,
    get_weights,
    has_zero_weight_leaf,
)
from ensemble_conformance.verification.context import RuleOverrides, VerificationContext
from ensemble_conformance.verification.known_issue import Issue, KnownIssue, change_conventions
from ensemble_conformance.verification.rules.criteria import Criterion
from ensemble_conformance.verification.rules.gradient import Gradients
from ensemble_conformance.verification.rules.leaf import compute_leaf_value
from ensemble_conformance.verification.rules.losses import compute_log_odds
from ensemble_conformance.verification.rules.split import SplitCandidates
from ensemble_conformance.verification.verdict import Failure

EPSILON = 1e-6
TINY_WEIGHTS = [2.0**-30] * 3
LOG_LINK_OFFERS = ["*-poisson-*", "*-gamma-*", "*-tweedie-*"]


def _compute_log_share_with_epsilon(context: VerificationContext, class_index: int) -> Interval:
    log_share, tolerance = compute_log_odds(context, class_index)
    return Interval(np.log(np.exp(log_share) + EPSILON), tolerance)


def _compute_share(context: VerificationContext, class_index: int) -> Interval:
    log_share, tolerance = compute_log_odds(context, class_index)
    return Interval(np.exp(log_share), tolerance)


def _compute_log_odds_with_weight_floor(context: VerificationContext, _: int) -> Interval:
    share = np.clip(context.w @ context.y / max(context.w.sum(), EPSILON), EPSILON, 1 - EPSILON)
    return Interval(
        scipy.special.logit(share) / 2,
        context.arithmetic.get_sum_error(context.row_count) / (1 - share) * 4,
    )


def _is_tiny_weight_sum_ignored(case: Case, reply: Reply, failure: Failure) -> bool:
    w = get_weights(case)
    if w.sum() >= EPSILON:
        return False
    if failure.round:
        return case.loss in ("absolute", "quantile") and not np.ptp(
            np.array(reply.scores, dtype=float)
        )
    step = w @ (np.array(case.y) - 0.5) / 2 if case.classifies else w @ case.y
    return bool(np.isclose(failure.got or 0, [0, 0.5, step / EPSILON], 1e-3, 0).any())


def _is_tiny_weight_sum_refused(case: Case, reply: Reply, _: Failure) -> bool:
    return bool(get_weights(case).sum() < EPSILON and "sum_weight >= kRtEps" in (reply.error or ""))


def _has_leaf_without_weight(case: Case, reply: Reply, failure: Failure) -> bool:
    """Return whether the failing row is in a leaf of zero-weight rows, or in an empty leaf of 0."""
    if has_zero_weight_leaf(case, reply, failure):
        return True
    if not failure.step.endswith("unseen") or failure.row is None or not reply.trees:
        return False
    before, after = np.array(reply.scores, float)[
        failure.round - 1 : failure.round + 1, failure.row
    ]
    class_index = np.abs(np.atleast_1d(after) - (failure.got or 0)).argmin()
    tree = reply.trees[failure.round - 1][class_index]

    def find_leaf(row: list[float], node: int = 0) -> int:
        if tree.left[node] < 0:
            return node
        goes_left = row[tree.feature[node]] <= float(tree.threshold[node])
        return find_leaf(row, (tree.left if goes_left else tree.right)[node])

    leaf = find_leaf(case.rows[failure.row])
    has_weight = any(w and find_leaf(row) == leaf for row, w in zip(case.X, get_weights(case)))
    is_unchanged = np.atleast_1d(before == after)[class_index]
    return not has_weight and tree.value[leaf] == 0 and bool(is_unchanged)


def _is_first_row_always_drawn(case: Case, reply: Reply, failure: Failure) -> bool:
    """Row i is drawn if seed × 16807^(i + 1) mod 2^63 is small, and the seed has only 32 bits."""
    samples = [rows[0] if case.classes else rows for rows in reply.sampled_rows or ()]
    is_always_drawn = all(np.isin(failure.row or 0, rows) for rows in samples)
    return failure.row in (0, 1) and failure.round == case.rounds and is_always_drawn


def _is_initial_score_infinite(case: Case, reply: Reply, _: Failure) -> bool:
    """Return whether the exponential of the step from 0 leaves the range of a float32."""
    mean = np.average(case.y, weights=get_weights(case))
    limits = np.finfo(np.float32)
    if case.loss == "gamma" and reply.scores:
        underflows = 1 - 1 / mean < np.log(limits.smallest_subnormal)
        return bool(underflows and np.isneginf(np.array(reply.scores[0], float)).all())
    overflows = case.loss == "poisson" and (mean - 1) / np.exp(0.7) > np.log(limits.max)
    return bool(overflows) and "isinf(mparam_.base_score)" in (reply.error or "")


def _compute_unshrunk_leaf(gradients: Gradients, rows: Array) -> Interval:
    learning_rate = gradients.context.learning_rate.center
    return compute_leaf_value(gradients.remove_overrides(), rows).scale(1 / learning_rate)


def _send_indicator_missing_left(criterion: Criterion, candidates: SplitCandidates) -> None:
    """`exact` scans a feature with one value only backward, with missing values on the left."""
    context = criterion.context
    if not (context.growth.is_exhaustive and context.growth.monotone):
        return
    X = context.features.get_values(np.arange(context.row_count), candidates.features)
    is_indicator = np.fmin.reduce(X) == np.fmax.reduce(X)
    candidates.allowed = candidates.allowed & ~(is_indicator & (candidates.above == inf))
    candidates.required = np.where(is_indicator, candidates.allowed, candidates.required)


def _is_mean_by_group_size(case: Case, reply: Reply, failure: Failure) -> bool:
    """The scenario's groups have one size, so that is its first mean, which has no weights."""
    if (case.options or {})["scenario"] != "ranking-metrics":
        return False
    unweighted, *_ = (entry["expected"] for entry in (reply.details or {})["comparisons"])
    return isclose(failure.got or nan, unweighted, abs_tol=1e-6)  # it is rounded to 6 decimals


def _is_callable_read_as_name(case: Case, reply: Reply, _: Failure) -> bool:
    is_list = (case.options or {})["scenario"] == "metric-lists"
    return is_list and "Unknown metric function <function" in (reply.error or "")


def _create_scenario_case(name: str) -> Case:
    options = {"scenario": name, "seed": 0}
    return Case("estimator_api", [[0]], [0], 1, learner="", variant="wrappers", options=options)


_THREE_CLASSES = create_one_column_case(
    "multinomial", [1, 1, 1], [0, 1, 2], sample_weight=[1, 1, 64], classes=3, variant="hist"
)

# Later releases fixed these, and each is a change to the conventions, which an audit can try.
RESTATED_ISSUES = [
    KnownIssue(
        "far-start",
        "With a log link, the initial score is one Newton step from 0, however far the mean is.",
        LOG_LINK_OFFERS,
        ["start"],
        create_one_column_case("poisson", [0, 0], [19, 21], variant="hist"),
        seen_in="2.0.2 to 2.1.4",
        since="2.0",
        fixed_in="3.0",
        **change_conventions(lambda _: {"start": "zero_then_step"}),
    ),
    KnownIssue(
        "light-root",
        "A tree whose root is lighter than min_child_weight takes no step.",
        ["*"],
        LEAF_STEPS,
        # Only an estimator's offer has a min_child_weight.
        create_one_column_case("squared", [0], [1], sample_weight=[0.5], offset=[0]),
        seen_in="1.7.6",
        fixed_in="3.4",
        **change_conventions(
            lambda declared: (
                {"unsplit_tree": "skipped_if_light"} if declared.min_leaf_weight else {}
            )
        ),
    ),
    KnownIssue(
        "small-gains",
        "A split that gains 1e-6 or less is not made, however small the targets or weights are.",
        ["*"],
        LEAF_STEPS,
        create_one_column_case("squared", [0, 1], [0, 2.0**-10], variant="hist"),
        seen_in="1.7.6 to 3.4.1",
        fixed_in="3.5",
        **change_conventions(lambda declared: {"min_gain": max(declared.min_gain, EPSILON)}),
    ),
]
LATE_SCHEDULE = Issue("late-schedule", "LearningRateScheduler sets each rate one round late.")
KNOWN_ISSUES = [
    *RESTATED_ISSUES,
    KnownIssue(
        "infinite-start",
        "With a log link, the initial step from 0 overflows or underflows for an extreme mean.",
        LOG_LINK_OFFERS,
        ["start", "error", "nan"],
        create_one_column_case("poisson", [0], [200], variant="hist"),
        seen_in="2.1.4",
        since="2.0",
        fixed_in="3.0",
        predicts=_is_initial_score_infinite,
    ),
    KnownIssue(
        "share-epsilon",
        "The initial score for K classes adds 1e-6 to each class's share inside the logarithm.",
        ["*-multinomial-*"],
        ["start"],
        _THREE_CLASSES,
        seen_in="3.2.0 to 3.5.1",
        since="3.2",
        overrides=RuleOverrides(initial_score=_compute_log_share_with_epsilon),
    ),
    KnownIssue(
        "share-as-score",
        "The initial score for K classes is each class's share, and not its logarithm.",
        ["*-multinomial-*"],
        ["start"],
        _THREE_CLASSES,
        seen_in="3.1.3",
        since="3.1",
        fixed_in="3.2",
        overrides=RuleOverrides(initial_score=_compute_share),
    ),
    KnownIssue(
        "light-data",
        "If the weights sum to less than 1e-6, absolute loss learns nothing. Before 3.5 neither"
        " does quantile loss, and the initial score may be wrong.",
        ["*-squared-*", "*-absolute-*", "*-quantile-*", "*-binomial-*"],
        ["start", *LEAF_STEPS],
        create_one_column_case(
            "absolute", [0, 1, 1], [5, 6, 7], sample_weight=TINY_WEIGHTS, variant="hist"
        ),
        seen_in="1.7.6 to 3.5.1",
        predicts=_is_tiny_weight_sum_ignored,
    ),
    KnownIssue(
        "start-hessian-floor",
        "The initial step divides by 1e-6 if the hessians sum to less, as they do for tiny weights"
        " or for targets far beyond δ.",
        ["*-pseudo_huber-*", "*-binomial-*", *LOG_LINK_OFFERS],
        ["start"],
        create_one_column_case(
            "pseudo_huber",
            [0, 1, 1],
            [5, 6, 7],
            huber_delta=1,
            sample_weight=TINY_WEIGHTS,
            variant="hist",
        ),
        seen_in="2.1.4 to 3.5.1",
        since="2.0",
        overrides=RuleOverrides(min_start_hessian=EPSILON),
    ),
    KnownIssue(
        "start-weight-floor",
        "With scale_pos_weight, the initial share of class 1 is divided by 1e-6 if the weights sum"
        " to less.",
        ["*-binomial-*"],
        ["start"],
        create_one_column_case(
            "binomial",
            [1, 1, 1],
            [0, 1, 1],
            sample_weight=TINY_WEIGHTS,
            variant="weighted-clipped-hist",
        ),
        seen_in="3.5.1",
        since="3.5",
        overrides=RuleOverrides(initial_score=_compute_log_odds_with_weight_floor),
    ),
    KnownIssue(
        "light-data-error",
        "A fit of K classes raises an error if the weights sum to less than 1e-6.",
        ["*-multinomial-*"],
        ["error"],
        replace(_THREE_CLASSES, sample_weight=TINY_WEIGHTS),
        seen_in="3.1.3 to 3.5.1",
        since="3.1",
        predicts=_is_tiny_weight_sum_refused,
    ),
    KnownIssue(
        "unshrunk-medians",
        "The leaves of absolute loss ignore the learning rate.",
        ["*-absolute-tree-hist"],
        LEAF_STEPS,
        create_one_column_case("absolute", [0, 1], [1, 0], learning_rate=0.5, variant="hist"),
        seen_in="1.7.6",
        fixed_in="2.0",
        overrides=RuleOverrides(leaf=_compute_unshrunk_leaf),
    ),
    KnownIssue(
        "weightless-leaf",
        "With no minimum leaf weight, a leaf may have no rows, or only rows of zero weight.",
        ["*-hist"],
        LEAF_STEPS,
        Case(
            "gradient_boosting",
            [[4, 1], [3, 5], [2, 2], [0, 3], [5, 4], [1, 6], [6, 0]],
            [1, 4, 3, 2, 4, 4, 0],
            1,
            "multinomial",
            max_depth=2,
            sample_weight=[1, 0, 2, 3, 1, 0, 2],
            classes=5,
            variant="hist",
        ),
        seen_in="3.5.0 to 3.5.1",
        since="3.5",
        predicts=_has_leaf_without_weight,
    ),
    KnownIssue(
        "first-rows-always-drawn",
        "With subsample, the first two rows are in every tree's sample.",
        ["*-hist", "*-tree"],
        ["sample"],
        create_one_column_case(
            "squared",
            range(12),
            range(12),
            rounds=64,
            learning_rate=0.125,
            subsample=0.5,
            variant="hist",
        ),
        seen_in="3.4.1 to 3.5.1",
        since="3.3",
        predicts=_is_first_row_always_drawn,
    ),
    KnownIssue(
        "indicator-missing-left",
        "For a feature with one value, exact sends missing values only left, so a monotone"
        " constraint rules out a split that it allows with them on the right.",
        ["*-tree", "*-exact"],
        LEAF_STEPS,
        create_one_column_case(
            "squared", [1, nan], [1, 0], monotone_constraints=[-1], variant="exact"
        ),
        seen_in="1.7.6 to 3.5.1",
        overrides=RuleOverrides(splits=_send_indicator_missing_left),
    ),
    KnownIssue(
        "group-size-weights",
        "A ranker's custom metric weights each group by its size, and ignores the groups' weights.",
        ["estimator_api-*"],
        ["attribute"],
        _create_scenario_case("ranking-metrics"),
        seen_in="3.4.1",
        fixed_in="3.5",
        predicts=_is_mean_by_group_size,
    ),
    KnownIssue(
        "callable-only-metrics",
        "An eval_metric that is a list of one callable is read as a name, which raises an error.",
        ["estimator_api-*"],
        ["error"],
        _create_scenario_case("metric-lists"),
        seen_in="3.4.1",
        fixed_in="3.5",
        predicts=_is_callable_read_as_name,
    ),
    create_zero_weight_issue(["*"], "1.7.6 to 3.5.1", variant="exact"),
]
