"""The known issues of scikit-learn."""

from functools import partial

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
    predict_leaf,
)
from ensemble_conformance.libraries.sklearn.forest_issues import FOREST_ISSUES
from ensemble_conformance.libraries.sklearn.hist_issues import HIST_ISSUES, HIST_OFFERS
from ensemble_conformance.verification.context import RuleOverrides
from ensemble_conformance.verification.known_issue import KnownIssue, change_conventions
from ensemble_conformance.verification.rules.averages import compute_quantile
from ensemble_conformance.verification.rules.gradient import Gradients
from ensemble_conformance.verification.rules.leaf import compute_leaf_value
from ensemble_conformance.verification.verdict import Failure

PERFECT_LEARNER = "A learner without error gets a vote of 1, so earlier learners outvote it."
OUT_OF_BAG = {"out_of_bag": True}


def _has_unit_last_vote(case: Case, reply: Reply, failure: Failure) -> bool:
    if failure.round != len(reply.scores or []) - 1:
        return False
    before, after = np.array(reply.scores, dtype=float)[-2:]
    labels = np.array(case.y, dtype=int)
    votes = np.eye(case.classes)[labels] if case.classes else 2 * labels - 1
    errors = (after - before)[: len(labels)] - votes
    sizes = np.abs(after - before).reshape(len(after), -1).max(axis=1)
    is_perfect = np.abs(errors[get_weights(case) > 0]).max() <= 1e-12
    return bool(is_perfect and np.allclose(sizes, 1, rtol=0, atol=1e-12))


def _has_clipped_class_shares(min_share: float, case: Case, reply: Reply, _: Failure) -> bool:
    logs = np.log(np.clip(compute_class_shares(case), min_share, 1 - min_share))
    return has_initial_score(reply, logs if case.classes else (logs[1] - logs[0]) / 2, 1e-8)


def _compute_unweighted_huber_step(gradients: Gradients, rows: Array) -> Interval:
    delta = gradients.delta.center
    error = (
        compute_leaf_value(gradients.remove_overrides(), rows).tolerance
        + gradients.residuals.errors[rows].max()
    )

    def take_step(r: Array, w: Array) -> Interval:
        median = compute_quantile(gradients.context, r[w > 0], w[w > 0], "lower").center
        return Interval(median + np.clip(r - median, -delta, delta).mean(), error)

    return predict_leaf(gradients, rows, take_step)


def _has_unit_last_member_vote(case: Case, reply: Reply, failure: Failure) -> bool:
    members = (reply.details or {})["members"]
    return failure.round == len(members) and members[-1]["alpha"] == 1


def _is_zero_and_never_out(case: Case, reply: Reply, failure: Failure) -> bool:
    members = (reply.details or {})["members"]
    return failure.got == 0 and all(failure.row in member["sample"] for member in members)


def _has_empty_sample_error(case: Case, reply: Reply, _: Failure) -> bool:
    is_requested = (case.options or {}).get("out_of_bag", True)
    return is_requested and "Found array with 0 sample(s)" in (reply.error or "")


def _has_weightless_rest_error(case: Case, reply: Reply, _: Failure) -> bool:
    sample_size = max(1, int((case.subsample or 1) * len(case.y)))
    weighted_count = np.count_nonzero(get_weights(case))
    # Some releases raise the same error if the sample itself has no weight.
    fits_one_side = weighted_count <= max(sample_size, len(case.y) - sample_size)
    return bool(case.subsample and fits_one_side) and "ZeroDivisionError" in (reply.error or "")


def create_full_bag_issue(case: Case, seen_in: str) -> KnownIssue:
    reason = "Asked for out-of-bag values, it fails if one sample happens to hold every row."
    return KnownIssue(
        "full-bag",
        reason,
        ["bagging-*"],
        ["error"],
        case,
        seen_in,
        predicts=_has_empty_sample_error,
    )


def _create_out_of_bag_issue(algorithm: str, offers: list[str]) -> KnownIssue:
    return KnownIssue(
        "out-of-bag-zero",
        "A row that is never out of bag gets the out-of-bag value 0, where it has none.",
        offers,
        ["out_of_bag"],
        Case(algorithm, [[0], [1], [2], [3]], [5, 5, 5, 5], 1, options=OUT_OF_BAG),
        seen_in="1.0.2 to 1.10.0",
        predicts=_is_zero_and_never_out,
    )


UNSCALED_DECREASE = KnownIssue(
    "unscaled-decrease",
    "With friedman_mse, min_impurity_decrease is compared with a total, and not with a mean.",
    ["gradient_boosting-*"],
    LEAF_STEPS,
    # Only an estimator's offer has a min_impurity_decrease. The case needs one of 0.4.
    create_one_column_case("squared", [0, 1], [0, 1], variant="min-decrease"),
    seen_in="1.7.2 to 1.8.0",
    fixed_in="1.9",
    **change_conventions(
        lambda declared: (
            {"min_gain": declared.min_gain_per_weight, "min_gain_per_weight": 0}
            if declared.min_gain_per_weight
            else {}
        )
    ),
)
FOREST_OUT_OF_BAG_ZERO = _create_out_of_bag_issue("random_forest", ["random_forest-*"])
KNOWN_ISSUES = [
    KnownIssue(
        "perfect-learner",
        PERFECT_LEARNER,
        ["adaboost-*"],
        ["perfect"],
        Case("adaboost", [[0], [1], [2], [3], [4], [5]], [1, 0, 0, 0, 1, 0], 2, max_depth=2),
        seen_in="1.0.2 to 1.10.0",
        predicts=_has_unit_last_vote,
    ),
    KnownIssue(
        "unweighted-huber-leaf",
        "The step from a leaf's median under Huber loss ignores the case weights.",
        ["*-huber_adaptive-*"],
        LEAF_STEPS,
        create_one_column_case("huber_adaptive", [1, 1], [0, 1], sample_weight=[1, 5]),
        seen_in="1.0.2 to 1.3.2",
        fixed_in="1.4",
        overrides=RuleOverrides(leaf=_compute_unweighted_huber_step),
    ),
    KnownIssue(
        "clipped-shares",
        "The start clips each class's share at 1.2e-7.",
        ["*-binomial-tree", "*-exponential-tree", "*-multinomial-multiclass-tree"],
        ["start"],
        create_one_column_case("binomial", [0, 0], [0, 1], sample_weight=[1, 1e-9]),
        seen_in="1.0.2 to 1.7.2",
        fixed_in="1.8",
        predicts=partial(_has_clipped_class_shares, 2.0**-23),
    ),
    KnownIssue(
        "clipped-faint-shares",
        "The start clips each class's share at 2.2e-16.",
        ["*-multinomial-multiclass-tree"],
        ["start"],
        create_one_column_case(
            "multinomial", [0, 0, 0], [0, 1, 2], sample_weight=[1, 1, 1e-20], classes=3
        ),
        seen_in="1.8.0 to 1.10.0",
        since="1.8",
        predicts=partial(_has_clipped_class_shares, 2.0**-52),
    ),
    create_zero_weight_issue(HIST_OFFERS, "1.0.2 to 1.8.0", variant="hist", fixed_in="1.9"),
    KnownIssue(
        "weightless-out-of-bag",
        "With subsample, it fails if the rows that a round leaves out have no weight.",
        ["gradient_boosting-*-tree"],
        ["error"],
        create_one_column_case("squared", [0, 1], [0, 1], sample_weight=[0, 1], subsample=0.5),
        seen_in="1.4.0 to 1.10.0",
        since="1.4",
        predicts=_has_weightless_rest_error,
    ),
    *HIST_ISSUES,
    _create_out_of_bag_issue("bagging", ["bagging-tree*"]),
    FOREST_OUT_OF_BAG_ZERO,
    *FOREST_ISSUES,
    UNSCALED_DECREASE,
    KnownIssue(
        "unsigned-votes",
        "AdaBoost's probabilities come from votes that do not sum to 0 over the classes.",
        ["adaboost-*"],
        ["probability"],
        Case("adaboost", [[0], [1]], [0, 1], 1),
        seen_in="1.0.2",
        fixed_in="1.3.1",
        **change_conventions(lambda _: {"probability": "mean_vote"}),
    ),
    create_full_bag_issue(
        Case("bagging", [[0], [1]], [0, 1], 8, options=OUT_OF_BAG), "1.0.2 to 1.10.0"
    ),
    KnownIssue(
        "perfect-regressor",
        "A regressor without error gets a vote of 1, so earlier ones outvote it.",
        ["adaboost_r2-*"],
        ["perfect"],
        Case("adaboost_r2", [[x] for x in range(6)], [0, 0, 0, 0, 1, 1], 2, variant="linear"),
        seen_in="1.0.2 to 1.10.0",
        predicts=_has_unit_last_member_vote,
    ),
]
