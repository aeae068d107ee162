"""Which step of AdaBoost is wrong. Its scores show neither its weights nor a rejected learner."""

import numpy as np

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.diagnosis.localization.fit import Fit, Location, is_failing, is_passing
from ensemble_conformance.verification.evaluation import MP_CONTEXT
from ensemble_conformance.verification.rules.vote import get_class_scores
from ensemble_reference.multiclass.samme import samme_vote_weight


def localize_voting_round(fit: Fit) -> Location | None:
    if fit.symptom not in ("split", "vote", "alpha", "stop"):
        return None
    if fit.failure.round == 1:
        return _swap_labels(fit)
    w = _compute_row_weights(fit)
    replay = fit.refit(rounds=1, sample_weight=w)
    if is_passing(replay) and fit.symptom != "stop" and _has_wrong_vote_weight(fit, w):
        return Location("reweight", "Given the right weights in round 1, it gets this round right.")
    return _swap_labels(replay) if is_failing(replay) else None


def _swap_labels(fit: Fit) -> Location | None:
    """A wrong vote can look like a stop, or without an exported tree like a missing split."""
    is_ambiguous = fit.symptom == "stop" or (fit.symptom in ("split", "vote") and not fit.has_trees)
    if is_ambiguous and is_passing(fit.refit(y=(fit.case.classes or 2) - 1 - np.array(fit.case.y))):
        return Location("vote", "It is right with the labels swapped, which only a vote can tell.")
    return None


def _compute_row_weights(fit: Fit) -> Array:
    """Return the weights that the scores before the failing round imply."""
    y = np.array(fit.case.y, dtype=int)
    F = fit.stages[fit.failure.round - 1]
    margins = F[np.arange(len(y)), y] if fit.case.classes else F[:, 0] * (y - 0.5)
    w = np.exp(margins.min() - margins) * fit.weights
    return np.asarray(w / w.sum())


def _has_wrong_vote_weight(fit: Fit, w: Array) -> bool:
    """Return whether the failing round's α shows that the subject's weights are not `w`."""
    m = fit.failure.round
    votes = get_class_scores(fit.stages[m] - fit.stages[m - 1])
    error = w @ (votes.argmax(axis=1) != fit.case.y)
    if fit.symptom == "alpha" or not 0 < error < 1:
        return True
    alpha = fit.case.learning_rate * samme_vote_weight(MP_CONTEXT.mpf(error), fit.case.classes or 2)
    return bool(abs(votes.max() - alpha) > fit.unit**0.75)
