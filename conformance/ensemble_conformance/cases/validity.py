"""The validation of cases, in general and for one offer."""

from itertools import chain

import numpy as np

from ensemble_conformance.core.errors import UsageError
from ensemble_conformance.core.protocol import LOSS_PARAMETERS, Case, Offer
from ensemble_conformance.verification.applicability import can_verify_feature
from ensemble_conformance.verification.rules.losses import LOSSES, get_loss
from ensemble_reference.errors import BadInput

MAX_CELLS = 1_000_000
MAX_SCORES = 2_000_000
MAX_ROUNDS = 10_000
MAX_DEPTH = 12
MAX_CLASSES = 50


def validate_case(case: Case) -> None:
    """Raise UsageError if the data or settings of `case` are invalid."""
    _validate_size(case)
    w = np.ones(len(case.y)) if case.sample_weight is None else np.array(case.sample_weight)
    for name, column in (("y", case.y), ("sample_weight", w)):
        if len(column) != len(case.X):
            raise UsageError(f"X has {len(case.X)} rows, but {name} has {len(column)}")
    for name, values in (("X", _list_present_values(case)), ("y", case.y), ("sample_weight", w)):
        if not np.isfinite(values).all():
            raise UsageError(f"{name} holds a value that is not finite")
    if w.min() < 0 or not w.any():
        raise UsageError("sample_weight must be non-negative, and not all zero")
    if not 0 < case.learning_rate <= 1:
        raise UsageError(f"learning_rate must be above 0 and at most 1, not {case.learning_rate}")
    if case.algorithm == "gradient_boosting" and case.loss in LOSSES and not case.classifies:
        validate_loss(case)
    _validate_optional_fields(case)
    if case.classifies:
        labels = set(range(case.classes or 2))
        if not set(case.y) <= labels or set(np.array(case.y)[w > 0].tolist()) != labels:
            raise UsageError(
                f"y must hold just the classes {sorted(labels)}, each with some weight"
            )
        if case.labels is not None and len(set(case.labels)) != len(labels):
            raise UsageError(f"labels must give {len(labels)} different names")
    if case.previous:
        validate_case(case.previous)


def validate_loss(case: Case) -> None:
    """Raise UsageError unless the regression loss of `case` takes its parameter and targets."""
    loss = get_loss(case)
    for name in LOSS_PARAMETERS:
        if name == loss.parameter and not 0 < (getattr(case, name) or 0) < np.inf:
            raise UsageError(f"the loss {case.loss} needs a positive {name}")
    try:
        definition = loss.create_reference(case.loss_parameter)
    except BadInput as error:
        raise UsageError(str(error)) from None
    for y in {*case.y}:
        if not definition.is_valid_target(y):
            raise UsageError(f"the loss {case.loss} is not defined for y = {y}")
    if not (loss.has_location_scores or np.dot(case.y, case.sample_weight or case.y)):
        raise UsageError(f"the loss {case.loss} needs a positive mean of y")


def _validate_optional_fields(case: Case) -> None:
    columns = range(len(case.X[0]))
    if case.offset is not None:
        shape = (len(case.rows), case.classes) if (case.classes or 2) > 2 else (len(case.rows),)
        is_regular = len({np.shape(entry) for entry in case.offset}) == 1
        if not (
            is_regular
            and np.shape(case.offset) == shape
            and np.isfinite(np.array(case.offset)).all()
        ):
            raise UsageError(f"offset must hold finite numbers in the shape {shape}")
    for feature in case.categorical_features or ():
        if feature not in columns:
            raise UsageError(f"categorical_features has {feature}, which is no column of X")
        if any(row[feature] < 0 or row[feature] % 1 > 0 for row in case.rows):
            raise UsageError(f"the categorical column {feature} must hold whole numbers from 0")
    if (signs := case.monotone_constraints) is not None:
        if len(signs) != len(columns) or not {*signs} <= {-1, 0, 1}:
            raise UsageError("monotone_constraints must give -1, 0 or 1 for each column")
        if any(signs[feature] for feature in case.categorical_features or ()):
            raise UsageError("a categorical column cannot have a monotone constraint")
    groups = case.interaction_constraints
    if groups is not None and {j for group in groups for j in group} != {*columns}:
        raise UsageError("interaction_constraints must put each column, and no other, in a group")
    if case.max_leaves is not None and case.max_leaves < 2:
        raise UsageError(f"max_leaves must be at least 2, not {case.max_leaves}")
    if case.subsample is not None and not 0 < case.subsample <= 1:
        raise UsageError(f"subsample must be above 0 and at most 1, not {case.subsample}")
    if case.resume_after is not None and not 0 < case.resume_after < case.rounds:
        raise UsageError(f"resume_after must be from 1 to {case.rounds - 1}")


def _validate_size(case: Case) -> None:
    if not case.X or not case.X[0]:
        raise UsageError("X is empty: it needs at least one row and one column")
    rows = len(case.rows)
    columns = len(case.X[0])
    for name, value, minimum, maximum in (
        ("rounds", case.rounds, 1, MAX_ROUNDS),
        ("max_depth", case.max_depth, 1, MAX_DEPTH),
        ("classes", 2 if case.classes is None else case.classes, 2, MAX_CLASSES),
        ("rows times columns", rows * columns, 1, MAX_CELLS),
        ("rows times rounds", rows * case.rounds * (case.classes or 1), 1, MAX_SCORES),
    ):
        if not minimum <= value <= maximum:
            raise UsageError(f"{name} is {value:,}, but must be from {minimum} to {maximum:,}")
    for i, row in enumerate(case.rows):
        if len(row) != columns:
            raise UsageError(f"X is ragged: row {i} has {len(row)} values, not {columns}")


def get_unsupported_reason(offer: Offer, case: Case) -> str | None:
    """Return why `offer` cannot take the valid `case`, if it cannot."""
    if case.sample_weight is not None and not offer.sample_weight:
        return "it takes no case weights"
    if case.learner == "tree" and case.max_depth > offer.max_depth:
        return f"it grows no tree deeper than {offer.max_depth}"
    if offer.fixed_depth and case.max_depth < offer.max_depth:
        return f"it has no parameter to make its trees less deep than {offer.max_depth}"
    if case.learning_rate != 1 and not takes_learning_rate(offer):
        return "it takes no learning rate"
    if case.labels and not offer.labels:
        return "it takes no `labels`"
    for name in case.used_features:
        if not getattr(offer, name):
            return f"it takes no `{name}`"
        if not can_verify_feature(offer, name):
            return f"`{name}` cannot be verified for this algorithm, learner and kind of leaf"
    X = _list_present_values(case)
    values = np.concatenate([X, case.y, case.sample_weight or [], case.offset or []], axis=None)
    if not _is_representable(offer.precision or "float64", values):
        return f"{offer.precision} does not hold the data exactly, or their squares"
    if offer.conventions.get("input_precision") and np.abs(X).max(initial=0) > np.finfo("f4").max:
        return "its features are float32, which does not hold these"
    return None


def can_send(offer: Offer, case: Case) -> bool:
    try:
        validate_case(case)
    except UsageError:
        return False
    return get_unsupported_reason(offer, case) is None


def takes_learning_rate(offer: Offer) -> bool:
    return offer.learning_rate or (offer.algorithm == "gradient_boosting" and not offer.unit_rate)


def _list_present_values(case: Case) -> np.ndarray:
    """Return the values of X and X_query, without NaN, which is a missing value."""
    values = np.fromiter(chain.from_iterable(case.rows), float)
    return values[~np.isnan(values)]


def _is_representable(precision: str, values: np.ndarray) -> bool:
    limits = np.finfo(precision)
    sizes = abs(values[values != 0])
    in_range = (sizes >= float(limits.tiny) ** 0.5) & (sizes <= float(limits.max) ** 0.5)
    return bool(in_range.all() and (values.astype(precision) == values).all())
