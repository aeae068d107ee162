"""Data sets from which a case is created for each offer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from random import Random
from typing import Any, Self

import numpy as np

from ensemble_conformance.cases.validity import can_send, takes_learning_rate
from ensemble_conformance.core.protocol import Case, Offer
from ensemble_conformance.verification.rules.losses import LOSSES, Loss

MAX_COPIES = 50
# Cases take turns at these, by their number of rows.
LOSS_PARAMETER_VALUES = {"quantile": (0.25, 0.875, 0.1, 0.7), "tweedie_power": (1.5, 1.1, 1.8)}

# A fixed case's name, the fault that it targets, and its template.
type Entry = tuple[str, str, CaseTemplate]


@dataclass(frozen=True)
class CaseTemplate:
    """Without `y` it is for classifiers only, and without `labels` for regression only.

    `labels` may be any integers: two classes take them modulo 2. `rate` is the learning rate, and
    `delta` Huber's δ. `X_query` is derived from `X` unless it is given.
    """

    X: Sequence[Sequence[float]]
    y: Sequence[float] | None = None
    labels: Sequence[int] | None = None
    w: Sequence[float] | None = None
    rounds: int = 2
    depth: int = 1
    rate: float = 0.5
    delta: float = 1.5
    X_query: Sequence[Sequence[float]] | None = None
    amount_scale: float | Sequence[float] = 1  # of the targets, once they suit a log link

    def replace(self, **changes: Any) -> Self:
        return replace(self, **changes)

    def scale_targets(self, factor: float) -> Self:
        """Return a template for regression with `y` and `delta` scaled by `factor`."""
        y = np.multiply(self.y or [], factor).tolist()
        return self.replace(y=y, delta=self.delta * abs(factor), labels=None)

    def create_case(self, offer: Offer) -> Case | None:
        """Return the case for `offer`, or None if the offer cannot take it."""
        y = self.labels if offer.classifies else self.y
        if y is None or (offer.learner != "tree" and self.depth > 1):
            return None
        class_count = max(int(max(y)) + 1, 3) if offer.multiclass else None

        # A subject that needs many rows in a leaf gets copies, or it would never split.
        min_split_rows = offer.conventions.get("min_split_rows", 2)
        min_rows = int(max(offer.conventions.get("min_leaf_rows", 1), min_split_rows / 2))
        copies = min((min_rows + 1) // 2, MAX_COPIES) if len(y) < 4 * min_rows else 1

        def cast(values: Any) -> Any:
            return np.array(values, dtype=offer.precision).astype(float).tolist()

        loss = LOSSES.get(offer.loss or "", Loss(""))
        if not offer.classifies:
            y = (loss.convert_targets(np.array(y, float)) * np.array(self.amount_scale)).tolist()
        values = LOSS_PARAMETER_VALUES.get(loss.parameter or "", [self.delta])
        parameter = {loss.parameter: cast(values[len(y) % len(values)])} if loss.parameter else {}
        X = cast(self.X)
        X_query = self.X_query
        if X_query is None:
            X_query = _create_query_rows(X, offer.precision, seed=len(X) * copies)
        case = Case(
            offer.algorithm,
            X * copies,
            cast(np.remainder(y, class_count or 2) if offer.classifies else y) * copies,
            min(self.rounds, offer.max_rounds or self.rounds),
            offer.loss,
            None,
            offer.learner,
            offer.max_depth if offer.fixed_depth else self.depth,
            self.rate if takes_learning_rate(offer) else 1.0,
            None if self.w is None else cast(self.w) * copies,
            cast(X_query),
            class_count,
            variant=offer.variant,
        )
        case = replace(case, **parameter) if parameter else case
        return case if can_send(offer, case) else None


def to_column(*values: float) -> list[list[float]]:
    return [[value] for value in values]


def _create_query_rows(X: list[list[float]], precision: str | None, seed: int) -> list[list[float]]:
    """Return rows of values on, just beside, between and beyond those of the training rows `X`."""
    rng = Random(seed)
    to_float = np.dtype(precision).type
    columns = []
    for values in (sorted(set(x)) for x in zip(*X)):
        low = values[0]
        high = values[-1]
        margin = min(high - low, max(abs(low), abs(high)) / 16) or 1.0
        gaps = list(pairwise(values)) or [(low, high)]
        column = [low - margin, high + margin, rng.choice(values)]
        column += [below / 2 + above / 2 for below, above in rng.choices(gaps, k=2)]
        below, above = rng.choice(gaps)
        column.append(float(np.nextafter(to_float(above), to_float(below))) if above else above)
        rng.shuffle(column)
        columns.append(column)
    return [list(row) for row in zip(*columns)]
