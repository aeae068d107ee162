"""The known deviations of R's ada."""

from math import log

import numpy as np

from ensemble_conformance.core.protocol import Case, Reply
from ensemble_conformance.libraries import stump_rules as stumps
from ensemble_conformance.verification.context import RuleOverrides
from ensemble_conformance.verification.known_issue import KnownIssue
from ensemble_conformance.verification.replies.voting import VotingRound
from ensemble_conformance.verification.verdict import Failure

SEEN_IN = "2.0-5.1"
# ada's α for a learner without error, and the x beyond which exp(-x) is 0.
PERFECT_VOTE = log(0.9999 / 0.0001) / 2
UNDERFLOW = 1075 * log(2)


def _has_swapped_classes(case: Case, reply: Reply, _: Failure) -> bool:
    """R sorts text by the locale, which may or may not be case-sensitive."""
    names = [str(label) for label in case.labels or ()]
    is_unsorted = names != sorted(names) or names != sorted(names, key=str.casefold)
    last = np.array((reply.scores or [])[-1], dtype=float)
    swapped = np.array(reply.predictions) == (last < 0)
    return is_unsorted and bool(swapped[np.abs(last) > 1e-12].all())


def _is_lower_value_misrouted(current: VotingRound) -> bool:
    """rpart gives each leaf the majority of the rows that reach it."""
    misrouted = stumps.list_misrouted_stumps(current, np.less)
    refitted = ((applied, applied) for _, applied in misrouted)
    return stumps.has_stump_vote(current, refitted, 2 * current.criterion.error)


def _is_weight_underflow(case: Case, reply: Reply, _: Failure) -> bool:
    zeros = np.array(case.X)[np.equal(case.y, 0)]
    ones = np.array(case.X)[np.equal(case.y, 1)]
    separable = (zeros.max(axis=0) < ones.min(axis=0)) | (ones.max(axis=0) < zeros.min(axis=0))
    margin = (case.rounds - 1) * case.learning_rate * PERFECT_VOTE
    return bool(separable.any()) and margin > UNDERFLOW and "missing value" in (reply.error or "")


KNOWN_ISSUES = [
    KnownIssue(
        "swapped-classes",
        "predict() swaps the classes if the factor's levels are not in alphabetical order.",
        ["*"],
        ["predict"],
        Case("adaboost", [[0], [1]], [0, 1], 1, labels=["pear", "apple"]),
        SEEN_IN,
        predicts=_has_swapped_classes,
    ),
    KnownIssue(
        "midpoint",
        stumps.MIDPOINT,
        ["*"],
        ["split", "vote", "alpha", "perfect"],
        stumps.create_adjacent_case(1, "adaboost"),
        SEEN_IN,
        overrides=RuleOverrides(learner=_is_lower_value_misrouted),
    ),
    KnownIssue(
        "underflow",
        "It goes on after a learner without error, and raises an error once exp(-yF) is 0 on"
        " every row.",
        ["*"],
        ["error"],
        Case("adaboost", [[0], [1]], [0, 1], 163),
        SEEN_IN,
        predicts=_is_weight_underflow,
    ),
]
