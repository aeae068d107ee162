"""The validation losses of an LGBMClassifier whose `eval_y` was not encoded as `y` was."""

from collections.abc import Sequence
from dataclasses import replace
from math import isclose
from typing import Any

import numpy as np

from ensemble_conformance.verification.known_issue import Issue
from ensemble_conformance.verification.models.reported import Curve, Evaluation, Reported
from ensemble_conformance.verification.trees.failure import TreeFailure

UNENCODED_LABELS = Issue(
    "unencoded-labels",
    "The labels of eval_y are not encoded, so the validation losses and early stopping take each"
    " label above 0 for the second class, or each label for the index of its class.",
)
MAY_BE_UNENCODED = f"LightGBM has a known fault if the fit had eval_y. {UNENCODED_LABELS.reason}"
# It only selects the labels. The verifier then holds each value to its rounding error.
LOSS_TOLERANCE = 1e-5


def apply_unencoded_labels(reported: Reported, labels: Sequence[Any], set_count: int) -> None:
    """Give each validation curve of `reported` the labels that its first value shows.

    `labels` are the model's classes, and `set_count` is the number of its sets without data.
    """
    raw_labels = np.asarray(labels)
    if raw_labels.dtype.kind not in "iuf":  # the fit raises an error for text
        return
    is_binary = len(labels) == 2
    indices = raw_labels > 0 if is_binary else raw_labels
    if np.array_equal(indices, range(len(labels))):
        return
    is_unverified = set_count > 0
    for curve in [*reported.curves]:
        if not isinstance(rows := curve.rows, Evaluation) or _has_first_value(curve, rows):
            continue
        reported.curves.remove(curve)
        rows = rows._replace(data=replace(rows.data, y=1.0 * indices[rows.data.y.astype(int)]))
        if is_binary and _has_first_value(curve, rows):
            reported.curves.append(replace(curve, rows=rows))
            message = f"{curve.name} takes every row for the class {labels[int(indices[0])]}"
            reported.issues.append((UNENCODED_LABELS, TreeFailure("validation", message, 1)))
        else:  # with K classes, the library reads beyond a row's scores
            is_unverified = True
    if is_unverified:
        reason = reported.unverified.get("losses", "a validation loss does not follow from its set")
        reported.unverified["losses"] = f"{reason}. {MAY_BE_UNENCODED}"
        if reported.best_iteration:
            reported.best_iteration = None
            reported.unverified["best_iteration"] = reported.unverified["losses"]


def _has_first_value(curve: Curve, rows: Evaluation) -> bool:
    data = rows.data
    scores = next(iter(rows.list_scores())) + (0 if data.offset is None else data.offset)
    with np.errstate(all="ignore"):
        value, _ = curve.metric(data.y, curve.link(scores), data.weights)
    return isclose(value, curve.values[0], rel_tol=LOSS_TOLERANCE)
