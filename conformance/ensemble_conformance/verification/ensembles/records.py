"""The fits that a stack's recording learners report."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.verification.ensembles.fit import Fit
from ensemble_conformance.verification.ensembles.options import parse_case_options
from ensemble_conformance.verification.verdict import Failure


class BaseFit(msgspec.Struct):
    learner: int
    rows: list[int]
    y: list[Any]
    outputs: list[Any]
    weights: list[Any] | None = None


class Combiner(msgspec.Struct):
    X: list[Any]
    y: list[Any]
    asked: list[Any]
    outputs: list[Any]
    weights: list[Any] | None = None


class Details(msgspec.Struct):
    fits: list[BaseFit]
    combiners: list[Combiner]


def add_tolerance(fit: Fit, values: Array) -> Interval:
    """Return `values` with the tolerance of a learner that sums in another order in each batch."""
    magnitudes = np.abs(values).max(axis=0, initial=0, where=~np.isinf(values)) + np.zeros_like(
        values
    )
    return Interval(values, 2 * fit.sum_error * magnitudes)


def scale_weights(fit: Fit, weights: Any, row_count: int) -> Array:
    """Return `weights` as a column whose maximum is 1. None stands for equal weights."""
    w = fit.parse_rows([1] * row_count if weights is None else weights, "weights", None, row_count)
    return np.asarray(w / w.max(initial=0))


@dataclass
class BaseLearner:
    """All the fits of the base learner `m`, counted from 1. `width` is that of its outputs."""

    fit: Fit
    m: int
    records: list[BaseFit]
    width: int | None

    def __post_init__(self) -> None:
        self.refitted_outputs: Array | None = None
        self.folds: list[tuple[Array, Array]] = []  # row counts and outputs
        for record in self.records:
            counts = self.fit.count_indices(record.rows, "rows")
            outputs = self.fit.parse_rows(record.outputs, "outputs", self.width)
            if (counts == 1).all():
                self.refitted_outputs = outputs
            else:
                self.folds.append((counts, outputs))

    def get_out_of_fold(self) -> Array | None:
        """Return each training row's output from the fit that held it out, if each has one."""
        if not self.folds or any(self._verify_folds()):
            return None
        parts = [
            np.where(counts[:, None], 0, outputs[: self.fit.n]) for counts, outputs in self.folds
        ]
        return np.asarray(np.sum(parts, axis=0))

    def verify(self) -> Iterator[Failure]:
        fit = self.fit
        for record in self.records:
            rows = np.array(record.rows, dtype=int)
            size = len(rows)
            y = fit.parse_rows(record.y, "y", row_count=size)
            w = scale_weights(fit, record.weights, size)
            for step, name, actual, expected in (
                ("order", "target", y, add_tolerance(fit, fit.y[rows, None])),
                ("weights", "weight", w, add_tolerance(fit, scale_weights(fit, fit.w[rows], size))),
            ):
                for i, k in np.argwhere(~expected.contains(actual))[:1]:
                    detail = f"a fit to {size} rows does not give this row its own {name}"
                    entry = expected.select((i, k))
                    yield fit.create_failure(step, self.m, detail, rows[i], actual[i, k], entry)
        if self.folds:
            yield from self._verify_folds()
        if self.refitted_outputs is None:
            yield fit.create_failure(
                "refit", self.m, "the base learner is never fitted to all rows"
            )

    def _verify_folds(self) -> Iterator[Failure]:
        fit = self.fit
        counts = np.array([counts for counts, _ in self.folds])
        if len(counts) != (folds := parse_case_options(fit.case).folds):
            detail = "the number of fits that hold rows out is not that of the folds"
            yield fit.create_failure("folds", self.m, detail, None, len(counts), Interval(folds, 0))
        for detail, actual in (
            ("the row is not held out by just one fit", (counts == 0).sum(axis=0)),
            ("a fit repeats the row", counts.max(axis=0)),
        ):
            for row in np.flatnonzero(actual != 1)[:1]:
                yield fit.create_failure("folds", self.m, detail, row, actual[row], Interval(1, 0))
