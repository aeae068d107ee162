"""Turns a library's fitted model into the `TrainedModel` that `audit` verifies."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from math import inf
from types import MappingProxyType
from typing import Any, cast

import numpy as np

from ensemble_conformance.core.errors import UsageError
from ensemble_conformance.core.intervals import Array
from ensemble_conformance.core.protocol import Offer
from ensemble_conformance.libraries.hypotheses import Hypothesis
from ensemble_conformance.libraries.parameters import WHOLE_MODEL, ParameterTable, Values
from ensemble_conformance.libraries.registry import find_class, find_libraries
from ensemble_conformance.libraries.training_data import DataSchema, read_data
from ensemble_conformance.verification.known_issue import Issue, KnownIssue
from ensemble_conformance.verification.models.data import TrainingData
from ensemble_conformance.verification.models.model import (
    Prediction,
    TrainedModel,
    UnsupportedModelError,
)
from ensemble_conformance.verification.models.predictions import compute_probabilities
from ensemble_conformance.verification.models.verdict import Part
from ensemble_conformance.verification.rules.losses import LOSSES
from ensemble_conformance.verification.trees.failure import TreeFailure

CATEGORY_CODES_HINT = (
    "The model was trained on the codes of pandas categories. Give X as a data frame with those"
    " categories, or give the codes."
)
EXTRA_ROUNDS = (
    "it has more rounds than it was set to run, and does not record whether training was continued"
)


class Exporter(ABC):
    library: str
    version: str
    estimator: str
    schema: DataSchema
    values: Values = MappingProxyType({})  # of its parameters

    def require_auditable(self) -> None:  # noqa: B027
        """Raise UnsupportedModelError if no data can be read for the model's features."""

    def read_data(self, X: Any, y: Any, sample_weight: Any, offset: Any = None) -> TrainingData:
        return read_data(self.schema, X, y, sample_weight, offset)

    @abstractmethod
    def create_trained_model(self, data: TrainingData) -> TrainedModel: ...

    def list_hypotheses(
        self, data: TrainingData, model: TrainedModel, failure: TreeFailure
    ) -> Iterator[Hypothesis]:
        """Yield what else training may have seen. `model`, made from `data`, has `failure`."""
        return iter(())


def create_exporter(model: Any) -> Exporter:
    exporter_class = find_class(model, "exporters")
    if exporter_class is None:
        libraries = [library for library in find_libraries().values() if library.exporters]
        names = ", ".join(library.hello_name or library.name for library in libraries)
        raise UsageError(
            f"cannot audit a {type(model).__name__};"
            f" give a fitted boosting model or forest of {names}"
        )
    exporter: Exporter = exporter_class(model)
    return exporter


def create_unfitted_error(model: Any) -> UsageError:
    return UsageError(f"this {type(model).__name__} is not fitted")


def create_damage_error(cause: object) -> UsageError:
    return UsageError(f"the model is damaged: {cause}")


def list_classifier_predictions(
    classifier: Any,
    link: Callable[[Array], Array] = compute_probabilities,
    rounds: int | None = None,
    **options: Any,
) -> list[Prediction]:
    """Return `predict_proba` and `predict`, called with `options`. `link` gives probabilities."""

    def predict_class_indices(X: Array) -> Array:
        indices = {label: k for k, label in enumerate(np.asarray(classifier.classes_).tolist())}
        labels = np.ravel(classifier.predict(X, **options)).tolist()
        return np.array([indices.get(label, -1) for label in labels])

    return [
        Prediction(
            "predict_proba", partial(classifier.predict_proba, **options), link, False, rounds
        ),
        Prediction("predict", predict_class_indices, link, True, rounds),
    ]


def find_last_fit_round(round_count: int, planned_rounds: int | None) -> int:
    """Return the first round of the last fit, which added at most `planned_rounds`."""
    return max(round_count - (planned_rounds or round_count), 0) + 1


def create_loss_error(loss: object) -> UnsupportedModelError:
    return UnsupportedModelError(f"the loss {loss!r:.60} is not one that the reference covers")


def find_unverified_parts(table: ParameterTable, values: Values) -> dict[Part, str]:
    """Return the parts that `values` leave unverified, or raise if that is the whole model."""
    reasons = table.find_unverified(values)
    if WHOLE_MODEL in reasons:
        raise UnsupportedModelError(reasons[WHOLE_MODEL])
    return cast("dict[Part, str]", reasons)


def select_reasons(**by_part: Mapping[str, Any]) -> dict[Part, str]:
    """Return, for each part, the first reason whose condition is true."""
    applying = {part: [*filter(reasons.get, reasons)] for part, reasons in by_part.items()}
    return {cast("Part", part): reasons[0] for part, reasons in applying.items() if reasons}


def read_limit(value: float | None) -> float:
    """Return `value`, or infinity for None, 0 or -1, which libraries use for "no limit"."""
    return value if value and value > 0 else inf


def select_known_issues(issues: Sequence[KnownIssue], loss: str, version: str) -> list[KnownIssue]:
    """Return those of `issues` that gradient boosting of `loss` has in the release `version`."""
    offer = Offer("gradient_boosting", loss, multiclass=LOSSES[loss].is_multiclass)
    return [issue for issue in issues if issue.applies_to(offer) and issue.is_expected_in(version)]


def describe_ignored_weights(
    issue: Issue, data: TrainingData, applies: object
) -> list[tuple[Issue, TreeFailure]]:
    """Return the `data_issues` of a model with an `issue` that unequal weights show."""
    has_effect = applies and np.ptp(data.weights)
    return [(issue, TreeFailure("rows", "the weights are unequal", 1))] if has_effect else []


def format_known_issue_hint(reason: str, applies: object) -> str:
    """Return a hint if it `applies`. A wrong value still fails the audit."""
    return f"The library has a known fault here. {reason}" if applies else ""
