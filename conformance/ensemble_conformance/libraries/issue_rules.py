"""Rules that the known issues of several libraries share."""

from collections.abc import Callable, Sequence
from itertools import chain, combinations, islice
from typing import Any

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.core.protocol import Case, Reply
from ensemble_conformance.verification.case_context import CaseContext
from ensemble_conformance.verification.known_issue import KnownIssue
from ensemble_conformance.verification.rules.gradient import Gradients
from ensemble_conformance.verification.verdict import Failure

# A wrong leaf is reported under whichever of these steps the evidence points to.
LEAF_STEPS = ("gradient", "response", "leaf", "update", "split", "unseen", "stop")
MAX_SUBSETS = 1024


def create_one_column_case(loss: str, x: Sequence[float], y: Sequence[float], **more: Any) -> Case:
    """Return a case of gradient boosting on the column `x`. `more` overrides its one round."""
    X = [[float(value)] for value in x]
    return Case("gradient_boosting", X, list(y), **{"rounds": 1, "loss": loss, **more})


def get_weights(case: Case) -> Array:
    return np.array(case.sample_weight or [1.0] * len(case.y))


def compute_class_shares(case: Case) -> Array:
    return np.asarray(
        np.bincount(np.array(case.y, dtype=int), get_weights(case)) / get_weights(case).sum()
    )


def has_initial_score(reply: Reply, value: Array | float, bound: float) -> bool:
    """Return whether stage 0 is within `bound` of `value`. K scores may share any shift."""
    error = np.array((reply.scores or [])[0], dtype=float) - value
    return bool((np.ptp(error) if error.ndim > 1 else np.abs(error).max()) <= bound)


def has_zero_weight_leaf(case: Case, reply: Reply, failure: Failure) -> bool:
    """Return whether a zero-weight row has the failing row's step, or a step of its own."""
    # Under any other step, a leaf's value is wrong for its own rows.
    if not failure.step.endswith(("split", "unseen")) or failure.got is None:
        return False
    stages = np.array(reply.scores, dtype=float)[failure.round - 1 : failure.round + 1]
    before, after = stages.reshape(2, len(case.rows), -1)
    steps = (after - before)[:, np.abs(after[failure.row] - failure.got).argmin()]
    w = get_weights(case)
    zero_weight_steps = steps[np.flatnonzero(w == 0)]
    if failure.step.endswith("unseen"):
        return bool(np.isclose(steps[failure.row], zero_weight_steps).any())
    return not np.isclose(zero_weight_steps[:, None], steps[np.flatnonzero(w)]).any(axis=1).all()


def predict_leaf(
    gradients: Gradients, rows: Array, formula: Callable[[Array, Array], Interval]
) -> Interval:
    """Return the value of the leaf of `rows` in a library that keeps rows of zero weight in it.

    `formula` takes the leaf's residuals and weights, in the case's row order. A row of zero weight
    is in the leaf if it has the leaf's step; if two leaves share that step, it may be in either,
    and it may be outside a sample.
    """
    context = gradients.context
    if not isinstance(context, CaseContext):  # an audit keeps them among the `rows`
        w = context.w if context.unsampled_w is None else context.unsampled_w
        return formula(gradients.residuals.values[rows], w[rows])
    assert gradients.stages is not None
    before, after = gradients.stages
    steps = after - before
    errors = 4 * context.arithmetic.unit * (np.abs(before) + np.abs(after))
    has_step = np.abs(steps - steps[rows[0]]) <= errors + errors[rows[0]]
    candidates = [i for i in range(context.row_count, context.case_row_count) if has_step[i]]

    def evaluate(zero_weight_rows: Sequence[int]) -> Interval:
        ordered = sorted([*rows, *zero_weight_rows], key=context.source_rows.item)
        members: Array = np.array(ordered)
        indices = context.source_rows[members]
        residuals = np.array(context.case.y)[indices] - before[members]
        return formula(residuals, get_weights(context.case)[indices])

    if context.sample is None and has_step[: context.row_count].sum() <= len(rows):
        return evaluate(candidates)
    subsets = chain.from_iterable(combinations(candidates, k) for k in range(len(candidates) + 1))
    observed = steps[rows[0]] / context.learning_rate.center
    values = map(evaluate, islice(subsets, MAX_SUBSETS))
    return min(values, key=lambda value: abs(value.center - observed) - value.tolerance)


def create_zero_weight_issue(
    offers: Sequence[str], seen_in: str, variant: str | None = None, fixed_in: str | None = None
) -> KnownIssue:
    """Return an issue that matches any failure of its step, which means that a threshold moved."""
    case = create_one_column_case(
        "squared",
        [0, 2, 10],
        [0, 5, 10],
        sample_weight=[1, 0, 1],
        X_query=[[1.5], [3], [5.5]],
        variant=variant,
        compare="zero_weights",
    )
    return KnownIssue(
        "zero-weight-threshold",
        "A row of zero weight moves a threshold, so the model differs from one fitted without it.",
        offers,
        ["zero_weights"],
        case,
        seen_in,
        fixed_in,
        predicts=lambda *_: True,
    )
