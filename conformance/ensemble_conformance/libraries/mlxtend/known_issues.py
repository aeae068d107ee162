"""The known issues of mlxtend."""

from ensemble_conformance.core.protocol import Case, Reply
from ensemble_conformance.verification.known_issue import KnownIssue
from ensemble_conformance.verification.verdict import Failure


def _has_fit_params_error(case: Case, reply: Reply, _: Failure) -> bool:
    return "unexpected keyword argument 'fit_params'" in (reply.error or "")


def _create_two_row_case(variant: str) -> Case:
    return Case("stacking", [[0], [1]], [0, 1], 1, learner="recording", variant=variant)


KNOWN_ISSUES = [
    KnownIssue(
        "in-sample",
        "The plain stacker trains its combiner on in-sample predictions. Use the CV stacker.",
        ["stacking-*-plain"],
        ["in_sample"],
        _create_two_row_case("plain"),
        seen_in="0.25.0",
        # The verifier names this step only when it finds just those predictions, which is the rule.
        predicts=lambda *_: True,
    ),
    KnownIssue(
        "version-as-text",
        "Beside scikit-learn 1.10 the CV stacker cannot fit: it compares versions as text, and so"
        " uses a keyword from before 1.4.",
        ["stacking-*-cv"],
        ["error"],
        _create_two_row_case("cv"),
        seen_in="0.25.0",
        since="0.25",
        predicts=_has_fit_params_error,
    ),
]
