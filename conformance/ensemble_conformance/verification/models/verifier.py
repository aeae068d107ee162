"""The verdict on a trained model: a pure function of the model and its training data."""

from collections.abc import Callable, Iterator
from copy import copy, deepcopy
from functools import reduce
from itertools import combinations, pairwise

import numpy as np

from ensemble_conformance.core.errors import UsageError
from ensemble_conformance.verification.models.adaboost import verify_adaboost
from ensemble_conformance.verification.models.edges import find_wrong_stored_edge, select_edges
from ensemble_conformance.verification.models.forest import TrainedForest, verify_forest
from ensemble_conformance.verification.models.gradient_boosting import verify_gradient_boosting
from ensemble_conformance.verification.models.limits import verify_ensemble_limits
from ensemble_conformance.verification.models.model import TrainedModel
from ensemble_conformance.verification.models.sampling import UnknownSampleError
from ensemble_conformance.verification.models.verdict import TREE_PARTS, ModelVerdict, Part
from ensemble_conformance.verification.trees.failure import TreeFailure, VerificationError

# The steps that a known issue in `leaf_issues` can break first.
ISSUE_STEPS = ("start", "leaf", "split", "stop")


def verify_model(
    model: TrainedModel, verdict: ModelVerdict, progress: Callable[[int, int], object]
) -> TreeFailure | None:
    """Return the first failure of `model`, if any, and record in `verdict` what was verified.

    `progress` is called with the number of rounds done and their total.
    """
    feature_count = model.data.X.shape[1]
    if not all(tree.is_valid(feature_count) for trees in model.rounds for tree in trees):
        raise UsageError("the model is damaged: a tree's nodes do not fit together")
    wrong_edge = find_wrong_stored_edge(model)
    model = select_edges(model)
    for issue, effect in model.data_issues:
        verdict.add_known(issue, effect)
    initial_state = deepcopy(vars(verdict))
    failure = _verify_parts(model, verdict, progress)
    # A known issue in the leaf rule changes every leaf, so the whole model is verified under it.
    issues = model.leaf_issues
    first_failure = failure
    for group in (g for size in range(len(issues)) for g in combinations(issues, size + 1)):
        if not (first_failure and failure and failure.step in ISSUE_STEPS):
            break
        retried = copy(verdict)
        vars(retried).update(deepcopy(initial_state))
        faulty = reduce(lambda model, issue: issue.apply(model), group, model)
        remaining = _verify_parts(faulty, retried, progress)
        if remaining is None or remaining.round > failure.round:
            for issue in group:
                retried.add_known(issue, first_failure)
            vars(verdict).update(vars(retried))
            failure = remaining
    return failure or wrong_edge


def _verify_parts(
    model: TrainedModel, verdict: ModelVerdict, progress: Callable[[int, int], object]
) -> TreeFailure | None:
    verdict.unverified |= model.unverified
    dependencies: list[tuple[Part, Part]] = [*pairwise(TREE_PARTS), ("leaves", "predictions")]
    for part, dependent in dependencies:
        if part in verdict.unverified:
            verdict.unverified[dependent] = verdict.unverified[part]
    if "splits" not in verdict.unverified and model.growth.samples_features:
        verdict.notes.append("Each split was compared only with the others on its own feature.")
    try:
        with np.errstate(all="ignore"):
            for round_number in _verify_rounds(model, verdict):
                verdict.end_round()
                progress(round_number, len(model.rounds))
        verify_ensemble_limits(model)
    except VerificationError as error:
        return error.failure
    except UnknownSampleError as reason:
        verdict.unverified |= dict.fromkeys((*TREE_PARTS, "predictions"), str(reason))
    return None


def _verify_rounds(model: TrainedModel, verdict: ModelVerdict) -> Iterator[int]:
    """Yield the number of each round once it is verified."""
    if isinstance(model, TrainedForest):
        return verify_forest(model, verdict)
    verify = verify_gradient_boosting if model.loss else verify_adaboost
    return verify(model, verdict)
