"""The known issues of imbalanced-learn."""

from ensemble_conformance.core.protocol import Case, Reply
from ensemble_conformance.libraries.sklearn.known_issues import OUT_OF_BAG, create_full_bag_issue
from ensemble_conformance.verification.known_issue import KnownIssue
from ensemble_conformance.verification.verdict import Failure


def _has_broadcast_error(case: Case, reply: Reply, _: Failure) -> bool:
    is_requested = (case.options or {}).get("out_of_bag", True)
    return is_requested and "operands could not be broadcast together" in (reply.error or "")


def _create_one_member_case(y: list[float], classes: int | None = None) -> Case:
    X = [[float(i)] for i in range(len(y))]
    return Case("bagging", X, y, 1, "zero_one", classes=classes, options=OUT_OF_BAG)


KNOWN_ISSUES = [
    KnownIssue(
        "missing-class",
        "Asked for out-of-bag values, it fails if one sample happens to lack a class.",
        ["bagging-*-multiclass-*"],
        ["error"],
        _create_one_member_case([2, 2, 2, 0, 0, 1], 3),
        seen_in="0.14.2",
        predicts=_has_broadcast_error,
    ),
    create_full_bag_issue(_create_one_member_case([0, 1]), "0.14.2"),
]
