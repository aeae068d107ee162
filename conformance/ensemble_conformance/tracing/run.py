"""The reference's run on a case."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import ensemble_reference as reference
from ensemble_conformance.core.errors import UsageError
from ensemble_conformance.core.protocol import Case
from ensemble_conformance.tracing.problem import Problem
from ensemble_conformance.verification.rules.losses import get_loss
from ensemble_reference.data import Rows, Table, convert_rows, numbers_of
from ensemble_reference.model import BaseProcedure, label
from ensemble_reference.multiclass.model import select_top_class
from ensemble_reference.precision import Real, context


@dataclass(frozen=True)
class Run:
    """A model and its data."""

    problem: Problem
    digits: int
    model: Any
    X: Table
    y: list[Real]
    weights: list[Real]
    divergence: str | None

    @property
    def case(self) -> Case:
        return self.problem.case

    @cached_property
    def scores(self) -> list[list[Any]]:
        """By stage, then by row: those of X, then of X_query."""
        return self.compute_stages(self.case.rows)

    @property
    def targets(self) -> list[Any]:
        """The values of y in the formulas that are shown."""
        codes = self.problem.class_codes
        return [codes[int(k)] for k in self.y] if codes else self.y

    @property
    def is_multiclass(self) -> bool:
        return isinstance(self.model.start, list)

    @property
    def round_count(self) -> int:
        return len(self.model.rounds)

    @property
    def stop_reason(self) -> str | None:
        """Why there are fewer rounds than the case requests."""
        if self.divergence or self.round_count == self.case.rounds:
            return self.divergence
        if self.round_count and self.model.rounds[-1].err == 0:
            return f"the learner of round {self.round_count} makes no mistake, so it decides alone."
        return f"the best learner of round {self.round_count + 1} is no better than chance."

    def compute_stages(self, X: Rows) -> list[list[Any]]:
        """Return the scores of the rows of `X` at each stage, in the form that is shown."""
        stages: list[list[Any]] = self.model.stages(X)
        is_halved = self.problem.variant.half_alpha
        return [[f / 2 for f in stage] for stage in stages] if is_halved else stages

    def compute_predictions(self, m: int) -> list[Any]:
        """Return the classes, or for regression the scores, after round `m`."""
        if not self.case.classifies:
            return self.scores[m]
        decide: Callable[[Any, Any], int] = select_top_class if self.is_multiclass else label
        return list(map(decide, self.scores[m], self.scores[max(m - 1, 0)]))


def run_reference(problem: Problem, digits: int) -> Run:
    """Return the run with `digits` decimal digits. One that diverges keeps its rounds."""
    case = problem.case
    data = problem.example or case
    divergence = None
    try:
        precision = context(digits)
        for i, row in enumerate(case.X_query):
            numbers_of([x for x in row if x == x], precision, f"X_query[{i}]")
            if case.X and len(row) != len(case.X[0]):
                raise UsageError(f"X_query[{i}] has {len(row)} values, but X has {len(case.X[0])}")
        fit = partial(_get_algorithm(problem), base_procedure=_get_base_procedure(problem))
        model = fit(case.X, data.y, case.rounds, weights=data.sample_weight, digits=digits)
    except reference.Diverged as error:
        model = error.model
        divergence = str(error)
    except reference.BadInput as error:
        raise UsageError(str(error)) from None
    X = convert_rows(case.X, precision, missing_values=case.missing_values)
    y = numbers_of(data.y, precision, "y")
    weights = numbers_of(data.sample_weight or [1] * len(y), precision, "weights")
    return Run(problem, digits, model, X, y, weights, divergence)


def _get_algorithm(problem: Problem) -> Callable[..., Any]:
    case = problem.case
    K = 2 if case.classes is None else case.classes
    if case.algorithm == "adaboost":
        return reference.adaboost if K == 2 else partial(reference.samme, classes=K)
    if case.algorithm == "logitboost":
        multiclass = partial(reference.multiclass_logitboost, classes=K)
        return reference.logitboost if K == 2 else multiclass
    if get_loss(case).is_multiclass:
        return partial(reference.multinomial_boosting, classes=K, nu=case.learning_rate)
    loss = get_loss(case).create_reference(case.loss_parameter)
    is_newton = problem.variant.penalties is not None
    boost: Callable[..., Any] = (
        reference.newton_boosting if is_newton else reference.gradient_boosting
    )
    return partial(boost, loss=loss, nu=case.learning_rate, start=problem.variant.initial_score)


def _get_base_procedure(problem: Problem) -> BaseProcedure:
    case = problem.case
    if problem.variant.penalties is not None:
        settings: dict[str, Any] = {
            **problem.variant.penalties,
            "categorical_features": case.categorical_features or (),
            "monotone_constraints": case.monotone_constraints,
        }
        if case.max_leaves:
            return reference.LeafWiseTree(case.max_depth, max_leaves=case.max_leaves, **settings)
        return reference.DepthWiseTree(case.max_depth, **settings)
    if case.learner == "linear":
        return reference.componentwise_linear
    if case.algorithm == "adaboost":
        return reference.ClassificationTree(case.max_depth)
    return reference.RegressionTree(case.max_depth)
