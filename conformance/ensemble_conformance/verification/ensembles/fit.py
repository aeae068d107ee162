"""One fit to verify: the case, the reply, and the subject's declaration."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from ensemble_conformance.core.errors import SubjectError
from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.core.protocol import Case, Reply
from ensemble_conformance.verification.case_context import CaseContext
from ensemble_conformance.verification.context import RuleOverrides
from ensemble_conformance.verification.replies.outputs import verify_values
from ensemble_conformance.verification.rules.output import find_expected_labels
from ensemble_conformance.verification.verdict import Failure
from ensemble_reference.variants.conventions import Conventions


@dataclass
class Fit:
    """Values are arrays by row and class. In a regression, and for labels, the last axis is 1."""

    case: Case
    reply: Reply
    conventions: Conventions
    precision: str
    overrides: RuleOverrides

    def __post_init__(self) -> None:
        # Without weights, rows keep the case's order.
        self.context = self.create_context(None, self.conventions)
        self.create_failure = self.context.create_failure
        self.arithmetic = self.context.arithmetic
        self.n = len(self.case.y)
        self.y = self.context.y
        self.w = np.array(self.case.sample_weight or [1] * self.n, dtype=float)
        self.class_count = (self.case.classes or 2) if self.case.classifies else None
        self.sum_error = self.arithmetic.get_sum_error(self.n)

    @cached_property
    def regressor_conventions(self) -> Conventions:
        """A weighted mean is a Newton step whose hessians are the weights."""
        declared = self.conventions
        return replace(declared, split=declared.split or "newton", leaf=declared.leaf or "newton")

    def create_context(self, w: list[float] | None, conventions: Conventions) -> CaseContext:
        """Return the context of the case with the weights `w`, under these `conventions`."""
        case = replace(self.case, sample_weight=w)
        return CaseContext.from_case(case, conventions, self.precision, self.overrides)

    def parse_details[T](self, schema: type[T]) -> T:
        try:
            return msgspec.convert(self.reply.details or {}, schema)
        except msgspec.ValidationError as error:
            raise SubjectError(f"its details break the protocol: {error}") from None

    def parse_rows(
        self, values: Any, name: str, width: int | None = None, row_count: int | None = None
    ) -> Array:
        """Return the field `name` as an array. Each row has a number, or a list of `width`.

        `row_count` defaults to the rows of X and X_query.
        """
        row_count = len(self.case.rows) if row_count is None else row_count
        try:
            array = np.array(values, dtype=float)
        except ValueError, TypeError, OverflowError:
            array = np.array(0)
        if array.shape != ((row_count, width) if width else (row_count,)):
            entry = f"a list of {width} numbers" if width else "one number"
            raise SubjectError(f"{name} must hold {entry} for each of {row_count} rows")
        return array.reshape(row_count, width or 1)

    def count_indices(self, indices: list[int], name: str, size: int | None = None) -> Array:
        """Return how often the field `name` lists each training row, or each index below `size`."""
        size = size or self.n
        if not all(0 <= i < size for i in indices):
            raise SubjectError(f"{name} must list numbers from 0 to {size - 1}")
        return np.bincount(np.array(indices, dtype=int), minlength=size)

    def verify_weights(
        self, step: str, m: int, detail: str, actual: Any, w: Array, relative_error: float
    ) -> Iterator[Failure]:
        """Yield a failure if the weights `actual` are given, and are not proportional to `w`."""
        if actual is not None:
            actual = self.parse_rows(actual, "weights", row_count=self.n)
            expected = Interval(1, 2 * (relative_error + self.sum_error)).scale(
                w[:, None] / w.sum()
            )
            yield from verify_values(self.context, step, m, detail, actual / actual.sum(), expected)

    def verify_outputs(self, m: int, source: str, values: Interval) -> Iterator[Failure]:
        """Verify the predictions and probabilities against `values`, which come from `source`."""
        actual = self.parse_rows(self.reply.predictions, "predictions")
        expected = values
        if self.class_count:
            tie = values.tolerance + values.tolerance.max(axis=1, keepdims=True)
            labels = find_expected_labels(values.center, actual, tie)
            has_votes = values.center.sum(axis=1, keepdims=True) > 0
            expected = Interval(np.where(has_votes, labels, np.nan), np.zeros_like(actual))
        detail = f"the prediction does not follow from {source}"
        yield from verify_values(self.context, "predict", m, detail, actual, expected)
        if self.class_count and self.reply.probabilities is not None:
            width = self.class_count if self.class_count > 2 else None
            actual = self.parse_rows(self.reply.probabilities, "probabilities", width)
            expected = values if width else values.select(np.s_[:, 1:])
            detail = f"the probability does not follow from {source}"
            yield from verify_values(self.context, "probability", m, detail, actual, expected)
