"""What an estimator must return, given the booster that `lightgbm.train` fits to the same data."""

from __future__ import annotations

from typing import Any

import lightgbm
import numpy as np

from ensemble_conformance.libraries.scenario_data import Dataset
from ensemble_conformance.libraries.scenario_rules import compare_with_data
from ensemble_conformance.libraries.scenarios import Comparisons, compare_attributes, compare_output

ROUNDS = 4
SMALL: dict[str, Any] = {"min_child_samples": 5, "n_jobs": 1, "random_state": 3, "verbose": -1}
PREDICT_OPTIONS: list[dict[str, Any]] = [
    {"raw_score": True},
    {"raw_score": True, "num_iteration": 1},
    {"raw_score": True, "start_iteration": 1},
    {"pred_leaf": True},
    {"pred_contrib": True},
]


def create_model(data: Dataset, **parameters: Any) -> Any:
    cls = lightgbm.LGBMRegressor if data.y.dtype.kind == "f" else lightgbm.LGBMClassifier
    return cls(**{"n_estimators": ROUNDS, **SMALL, **parameters})


def encode_targets(y: Any) -> Any:
    return y if y.dtype.kind == "f" else np.unique(y, return_inverse=True)[1]


def get_default_objective(data: Dataset) -> dict[str, Any]:
    if data.y.dtype.kind == "f":
        return {"objective": "regression"}
    class_count = len({*data.y})
    multiclass = {"objective": "multiclass", "num_class": class_count}
    return multiclass if class_count > 2 else {"objective": "binary"}


def create_dataset(X: Any, y: Any, w: Any, **options: Any) -> Any:
    return lightgbm.Dataset(X, encode_targets(y), weight=w, **options)


def train_booster(
    data: Dataset, parameters: dict[str, Any], dataset: Any = None, **options: Any
) -> Any:
    """Return the booster for an estimator of `create_model` that also has `parameters`."""
    dataset = create_dataset(data.X, data.y, data.w) if dataset is None else dataset
    options = {"num_boost_round": ROUNDS, **options}
    return lightgbm.train(get_default_objective(data) | SMALL | parameters, dataset, **options)


def compare_with_booster(model: Any, booster: Any, data: Dataset) -> Comparisons:
    """Compare the outputs for the query rows, and the attributes."""
    X = data.X_query
    methods = [name for name in ("predict", "predict_proba") if hasattr(model, name)]
    for options in PREDICT_OPTIONS[: -1 if hasattr(X, "toarray") else None]:
        expected = booster.predict(X, **options)
        for name in methods:
            actual = getattr(model, name)(X, **options)
            yield compare_output(model, f"{name} with {options}", actual, expected)
    if hasattr(model, "decision_function"):
        raw = booster.predict(X, raw_score=True)
        yield compare_output(model, "decision_function", model.decision_function(X), raw)
    values = booster.predict(X)
    has_probabilities = len(methods) == 2 and not callable(model.objective)
    if has_probabilities and values.ndim == 1:
        values = np.c_[1 - values, values]
    for name in methods[has_probabilities:]:
        yield compare_output(model, name, getattr(model, name)(X), values)
    yield from compare_attributes(
        model,
        n_features_=X.shape[1],
        n_estimators_=booster.current_iteration(),
        n_iter_=booster.current_iteration(),
        best_iteration_=booster.best_iteration,
        best_score_=booster.best_score,
        feature_name_=booster.feature_name(),
        feature_importances_=booster.feature_importance(model.importance_type),
    )
    if not (callable(model.objective) or isinstance(model, lightgbm.LGBMRanker)):
        yield from compare_with_data(model, data)
