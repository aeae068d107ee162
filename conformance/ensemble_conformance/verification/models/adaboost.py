"""The rounds of an AdaBoost model, each verified from the model's rounds before it."""

from collections.abc import Iterator

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.core.trees import SINGLE_LEAF
from ensemble_conformance.verification.models.limits import create_missing_round_error
from ensemble_conformance.verification.models.model import TrainedModel
from ensemble_conformance.verification.models.shapes import ShapeVerifier
from ensemble_conformance.verification.models.verdict import ModelVerdict
from ensemble_conformance.verification.rules.vote import RowWeights
from ensemble_conformance.verification.trees.failure import VerificationError, VoteInputs
from ensemble_conformance.verification.trees.gains import NodeGains
from ensemble_conformance.verification.trees.leaves import verify_leaf_votes


def verify_adaboost(model: TrainedModel, verdict: ModelVerdict) -> Iterator[int]:
    """Yield the number of each round once it is verified. Raise VerificationError at a fault."""
    shapes = ShapeVerifier(model, verdict)
    context = shapes.context
    weights = RowWeights(context)
    scores = np.zeros((weights.class_count, context.row_count))
    error = 1.0
    total_vote = 0.0
    for number, ((tree,), alpha) in enumerate(
        zip(model.rounds, model.vote_weights, strict=True), 1
    ):
        # The rounding of an exponent is a relative error of the power.
        weights.start_round(total_vote * context.arithmetic.unit)
        partition = shapes.partition_rows(tree)
        labels = partition.leaf_values.take(partition.leaf_of_row)
        is_missed = labels != context.y
        error = weights.compute_error(is_missed)
        is_vote: Array = labels == np.arange(len(scores))[:, None]
        scores += np.where(is_vote, alpha, 0)
        with shapes.enter_tree(number):
            criterion = weights.create_criterion(model.tree_weights)
            verify_leaf_votes(criterion, partition)
            verdict.add_counts("leaves", len(partition.leaves), len(partition.leaves))
            shapes.verify(partition, criterion)
            verdict.add_counts("votes", 1, _verify_vote_weight(weights, error, alpha, scores))
        weights.reweight(is_missed, alpha)
        total_vote += abs(alpha)
        shapes.predictions.record_scores(number, scores)
        yield number
    has_stopped = error and len(model.rounds) < (model.planned_rounds or 0)
    verdict.add_counts("rounds", 1, not has_stopped or _verify_stop(shapes, weights, total_vote))
    shapes.predictions.verify(verdict)


def _verify_vote_weight(weights: RowWeights, error: float, alpha: float, scores: Array) -> bool:
    """Return whether `alpha` is decided. A perfect learner must only decide every row."""
    if not error:
        if count := np.count_nonzero(scores.argmax(axis=0) != weights.context.y):
            message = f"the learner makes no error, yet is outvoted on {count:,} rows"
            raise VerificationError("vote", message)
        return True
    expected, is_decided = weights.match_vote_weight(error, Interval(alpha, 0))
    if not expected.contains(alpha):
        message = f"the vote weight does not follow from the learner's weighted error, {error:.6g}"
        raise VerificationError(
            "vote",
            message,
            got=alpha,
            expected=expected.center,
            bound=expected.tolerance,
            inputs=VoteInputs(weights, error),
        )
    return is_decided


def _verify_stop(shapes: ShapeVerifier, weights: RowWeights, total_vote: float) -> bool:
    """Return whether it is decided that no learner beats chance, which makes stopping right."""
    if shapes.model.tree_weights is not None:
        return False  # the learner was fitted under other weights than those of its error
    weights.start_round(total_vote * shapes.context.arithmetic.unit)
    criterion = weights.create_criterion()
    # Some tree beats chance if the classes differ in weight, or if its root can gain.
    if np.ptp(criterion.class_weights.sum(axis=1)) > 8 * criterion.error + 1e-9:
        raise create_missing_round_error(shapes.model)
    try:
        shapes.verify_splits(
            NodeGains(criterion, shapes.partition_rows(SINGLE_LEAF)), ModelVerdict()
        )
    except VerificationError:
        raise create_missing_round_error(shapes.model) from None
    return shapes.screen is not None
