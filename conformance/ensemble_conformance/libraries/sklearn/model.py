"""What the exporters of scikit-learn's boosting share."""

from collections.abc import Mapping
from contextlib import suppress
from math import inf
from typing import Any

import numpy as np
import sklearn
from sklearn.base import is_classifier
from sklearn.model_selection import train_test_split

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.libraries.exporter import (
    Exporter,
    create_loss_error,
    create_unfitted_error,
    list_classifier_predictions,
)
from ensemble_conformance.libraries.sklearn.parameters import LOG_LINK_LOSSES
from ensemble_conformance.libraries.training_data import DataSchema
from ensemble_conformance.verification.models.data import TrainingData
from ensemble_conformance.verification.models.model import (
    Prediction,
)
from ensemble_conformance.verification.models.predictions import compute_probabilities


class ScikitLearnExporter(Exporter):
    library = "scikit-learn"
    version = sklearn.__version__

    def __init__(self, fitted: Any) -> None:
        if not hasattr(fitted, "estimators_") and not hasattr(fitted, "_predictors"):
            raise create_unfitted_error(fitted)
        self.fitted = fitted
        self.estimator = type(fitted).__name__
        self.values = fitted.get_params(deep=False)
        labels = fitted.classes_.tolist() if is_classifier(fitted) else None
        names = [*getattr(fitted, "feature_names_in_", ())]
        stops_early = getattr(fitted, "do_early_stopping_", getattr(fitted, "n_iter_no_change", 0))
        is_subsampled = getattr(fitted, "subsample", 1) < 1
        is_sampled = is_subsampled or (stops_early and fitted.validation_fraction)
        sample_size = getattr(getattr(fitted, "_bin_mapper", None), "subsample", inf)
        self.schema = DataSchema(
            fitted.n_features_in_,
            names,
            len(labels or ()),
            labels,
            max_unsampled_rows=0 if is_sampled else sample_size,
        )

    def read_loss(self, losses: Mapping[str, tuple[str, Any]]) -> str:
        """Return the protocol's name for the model's loss, which is a key of `losses`."""
        if self.fitted.loss not in losses:
            raise create_loss_error(self.fitted.loss)
        return "multinomial" if self.schema.classes > 2 else losses[self.fitted.loss][0]


def split_rows(fitted: Any, data: TrainingData, random_state: Any) -> Array:
    """Return the rows that are not in the validation set of early stopping."""
    rows = np.arange(len(data.y))
    # Too few rows cannot be the training data, as the audit will show.
    with suppress(ValueError):
        rows, _ = train_test_split(
            rows,
            test_size=fitted.validation_fraction,
            stratify=data.y if data.class_count else None,
            random_state=random_state,
        )
    return rows


def list_predictions(fitted: Any) -> list[Prediction]:
    """Return the predict calls of a gradient boosting estimator."""
    if not is_classifier(fitted):
        has_log_link = fitted.loss in LOG_LINK_LOSSES
        return [Prediction("predict", fitted.predict, np.exp if has_log_link else np.asarray)]
    factor = 2 if fitted.loss == "exponential" else 1
    return [
        Prediction("decision_function", fitted.decision_function),
        *list_classifier_predictions(fitted, lambda scores: compute_probabilities(factor * scores)),
    ]
