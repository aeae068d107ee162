"""The figures that are too long to compute in a page."""

from dataclasses import replace
from itertools import takewhile

import numpy as np

import ensemble_reference as ref
from ensemble_conformance.core.protocol import Case, Reply
from ensemble_conformance.verification.replies.verifier import verify_reply
from ensemble_conformance.verification.verdict import Failure
from ensemble_reference.elementary import total
from ensemble_reference.examples import LI_HANG_8_2
from ensemble_reference.precision import Real


def compute_training_error(scores: list[float], y: list[int]) -> float:
    return sum((f > 0) != y_i for f, y_i in zip(scores, y)) / len(y)


def sum_squared_residuals(scores: list[Real], y: list[str]) -> Real:
    return total([(ref.real(y_i) - f) ** 2 for f, y_i in zip(scores, y)])


def find_smallest_fault(precision: str, shift: float = 0) -> float:
    """Return the least detected relative error of the learning rate, for targets plus `shift`."""
    y = np.array([float(y_i) + shift for y_i in LI_HANG_8_2.y], precision).tolist()
    case = Case("gradient_boosting", LI_HANG_8_2.X, y, 5, "squared", learning_rate=0.5)

    def list_failures(fit: Case) -> list[Failure]:
        model = ref.gradient_boosting(fit.X, fit.y, fit.rounds, nu=fit.learning_rate)
        scores = np.array(model.stages(fit.X), float).astype(precision).tolist()
        return verify_reply(case, Reply(scores), precision=precision).failures

    assert not list_failures(case)
    errors = (10.0**-power for power in range(1, 17))
    return min(
        takewhile(lambda error: list_failures(replace(case, learning_rate=0.5 + error / 2)), errors)
    )
