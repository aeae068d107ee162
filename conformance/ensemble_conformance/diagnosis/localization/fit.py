"""A verified fit that can be repeated with changed inputs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from ensemble_conformance.cases.fixed import PLAIN
from ensemble_conformance.cases.shrink import select_rows
from ensemble_conformance.cases.validity import can_send
from ensemble_conformance.core.intervals import Array
from ensemble_conformance.core.protocol import Case, Undeclared
from ensemble_conformance.execution.case_runner import CaseResult, CaseRunner
from ensemble_conformance.verification.arithmetic import Arithmetic
from ensemble_conformance.verification.verdict import Failure


class Location(NamedTuple):
    step: str
    evidence: str


@dataclass(frozen=True)
class Fit:
    runner: CaseRunner
    result: CaseResult
    plain_fits: dict[str, Fit | None]  # a cache by offer, which all failures share

    @property
    def case(self) -> Case:
        return self.result.case

    @property
    def conventions(self) -> dict[str, Any]:
        return self.runner.offer.conventions

    @property
    def undeclared(self) -> Undeclared | None:
        """What probing found out, if the conventions were inferred."""
        offers = self.runner.subject.hello.algorithms
        return next(filter(None, (offer.undeclared for offer in offers)), None)

    @property
    def failure(self) -> Failure:
        assert self.result.failure is not None
        return self.result.failure

    @property
    def symptom(self) -> str:
        """The step that the verifier names from this fit alone."""
        return self.failure.step.partition(".")[2]

    @property
    def has_trees(self) -> bool:
        return bool(self.result.reply.trees)

    @property
    def weights(self) -> Array:
        return np.array(self.case.sample_weight or [1.0] * len(self.case.y))

    @property
    def unit(self) -> float:
        return Arithmetic.from_precision(self.runner.offer.precision or "float64").unit

    @property
    def gradient_step(self) -> str:
        return "response" if self.case.algorithm == "logitboost" else "gradient"

    @property
    def value_step(self) -> str:
        return "leaf" if self.case.learner == "tree" else "slope"

    @property
    def tolerance(self) -> float:
        """The change in the failing increment that rounding could cause."""
        return 2 * (self.failure.bound or 0) / self.case.learning_rate

    @cached_property
    def stages(self) -> Array:
        """The scores by stage, training row and class."""
        scores = np.array(self.result.reply.scores, dtype=float)
        return np.atleast_3d(scores)[:, : len(self.case.y)]

    def get_increment(self, m: int) -> Array:
        """Return what round `m` added, divided by ν, or 0 if it was not done."""
        before, after = (self.stages[min(k, len(self.stages) - 1)] for k in (m - 1, m))
        return np.asarray((after - before) / self.case.learning_rate)

    def differs_from(self, other: Fit | None) -> bool:
        """Return whether `other` gives the failing row another increment, from the same scores."""
        m = self.failure.round
        if other is None or len(other.stages) < m:
            return False
        before = np.abs(other.stages[m - 1, : len(self.case.y)] - self.stages[m - 1])
        change = other.get_increment(m)[self.failure.row] - self.get_increment(m)[self.failure.row]
        return bool(before.max() <= self.tolerance < np.abs(change).max())

    def refit(self, **changes: Any) -> Fit | None:
        """Return the fit with `changes` to the case, or None if the subject gives no scores."""
        for name in changes.keys() & {"X", "X_query", "y", "sample_weight"}:
            if changes[name] is not None:
                values = np.array(changes[name], self.runner.offer.precision)
                changes[name] = values.astype(float).tolist()
        case = replace(self.case, **{"X_query": [], **changes})
        return self.run_case(case) if can_send(self.runner.offer, case) else None

    def refit_rows(self, rows: Array, **changes: Any) -> Fit | None:
        """Return the fit to `rows`, which may repeat."""
        case = select_rows(self.case, list(rows))
        data = {"X": case.X, "y": case.y, "sample_weight": case.sample_weight}
        return self.refit(**data | changes)

    def fit_plain_case(self) -> Fit | None:
        offer = self.runner.offer
        if (key := repr(offer)) not in self.plain_fits:
            case = PLAIN.create_case(offer)
            self.plain_fits[key] = self.run_case(case) if case else None
        return self.plain_fits[key]

    def run_case(self, case: Case) -> Fit | None:
        result = self.runner.run(case)
        return replace(self, result=result) if result.reply.scores else None


def is_passing(fit: Fit | None) -> bool:
    return fit is not None and fit.result.outcome in ("pass", "known")


def is_failing(fit: Fit | None) -> TypeGuard[Fit]:
    return fit is not None and fit.result.outcome == "fail"
