"""The properties that any booster has, whatever its algorithm."""

import numpy as np

from ensemble_conformance.core.protocol import Case, Reply
from ensemble_conformance.verification.verdict import Failure, Verdict

# No usual limit keeps a learner from splitting two groups of this many rows.
MIN_LEARNABLE_ROWS = 256


def verify_basics(case: Case, reply: Reply) -> Verdict:
    """Return a verdict that may fail, but decides no round."""
    predictions = np.array(reply.predictions or [], float)
    failures = []
    if case.classifies and reply.predictions and reply.probabilities:
        p = np.array(reply.probabilities, float)
        is_contradicted = np.where(predictions == 1, p < 0.49, p > 0.51) | (abs(p - 0.5) > 0.51)
        for row in np.flatnonzero(is_contradicted)[:1].tolist():
            detail = "the probability contradicts the predicted label, or is no probability"
            failures.append(Failure("output.probability", case.rounds, detail, row, p[row].item()))
    is_label = np.isin(predictions, range(case.classes or 2)) | np.isnan(predictions)
    for row in np.flatnonzero(~is_label & case.classifies)[:1].tolist():
        detail = "the prediction is none of the training labels"
        failures.append(
            Failure("output.predict", case.rounds, detail, row, predictions[row].item())
        )
    groups = {(*x, y) for x, y in zip(case.X, case.y)}
    is_balanced = 2 * case.y.count(case.y[0]) == len(case.y) >= 2 * MIN_LEARNABLE_ROWS
    if reply.predictions and is_balanced and len(groups) == len({(*x,) for x in case.X}) == 2:
        y = np.array(case.y)
        is_wrong = (predictions[: len(y)] - y.mean()) * (y - y.mean()) < 0
        for row in np.flatnonzero(is_wrong & case.classifies)[:1].tolist():
            detail = "it mislabels training rows that one threshold separates"
            values = predictions[row].item(), case.y[row]
            failures.append(Failure("output.separable", case.rounds, detail, row, *values))
    return Verdict(failures)
