"""The initial scores of a trained model."""

from dataclasses import replace

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.verification.arithmetic import MAX_RELATIVE_TOLERANCE
from ensemble_conformance.verification.context import VerificationContext
from ensemble_conformance.verification.known_issue import list_override_groups
from ensemble_conformance.verification.models.model import TrainedModel
from ensemble_conformance.verification.models.verdict import ModelVerdict
from ensemble_conformance.verification.rules.initial_score import (
    compute_initial_score,
    find_wrong_initial_score,
)
from ensemble_conformance.verification.trees.failure import VerificationError


def verify_initial_scores(model: TrainedModel, scores: Array, verdict: ModelVerdict) -> None:
    """Raise VerificationError unless the initial `scores` are right, or known to be wrong."""
    context = _create_context(model)
    if wrong := find_wrong_initial_score(context, scores * model.score_scale):
        class_index, expected = wrong
        error = VerificationError(
            "start",
            "the initial score is wrong",
            class_index=class_index if len(scores) > 1 else None,
            got=float(scores[class_index]),
            expected=float(expected.center / model.score_scale),
            bound=float(expected.tolerance / model.score_scale),
        )
        for issues, overrides in list_override_groups(model.known_issues):
            faulty = replace(context, overrides=overrides)
            if not find_wrong_initial_score(faulty, scores * model.score_scale):
                return verdict.add_known(issues[0], error.failure)
        raise error
    tolerances = compute_initial_scores(model).tolerance
    max_tolerance = MAX_RELATIVE_TOLERANCE if model.data.class_count else np.finfo(float).max
    return verdict.add_counts("start", len(scores), np.sum(tolerances <= max_tolerance))


def compute_initial_scores(model: TrainedModel) -> Interval:
    """Return each expected initial score, on the library's scale."""
    context = _create_context(model)
    scores = [compute_initial_score(context, k) for k in range(context.class_count or 1)]
    return Interval(*np.array(scores, dtype=float).T).scale(1 / model.score_scale)


def _create_context(model: TrainedModel) -> VerificationContext:
    """The weights that only the trees have are left out."""
    data = model.data
    needs_shares = data.class_count and model.conventions.start != "zero"
    if needs_shares and not np.bincount(data.y.astype(int), data.w, data.class_count).all():
        raise VerificationError("start", "one of the model's classes has no weight in the data")
    return replace(model.context, w=data.weights, has_weights=data.w is not None)
