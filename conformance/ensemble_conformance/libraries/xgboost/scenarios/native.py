"""What an estimator must return, given the booster that `xgboost.train` fits to the same data."""

from __future__ import annotations

import json
from typing import Any

import numpy as np
import xgboost

from ensemble_conformance.libraries.scenario_data import Dataset
from ensemble_conformance.libraries.scenario_rules import compare_with_data
from ensemble_conformance.libraries.scenarios import (
    Comparison,
    Comparisons,
    compare_attributes,
    compare_output,
    require,
)
from ensemble_conformance.libraries.xgboost.parameters import RELEASE

ROUNDS = 4
SMALL: dict[str, Any] = {"max_depth": 2, "n_jobs": 1, "random_state": 3}


def require_release(*release: int) -> None:
    require(release <= RELEASE, f"XGBoost {'.'.join(map(str, release))}")


def create_model(data: Dataset, family: str = "XGB", **parameters: Any) -> Any:
    cls = getattr(xgboost, family + ("Regressor" if data.y.dtype.kind == "f" else "Classifier"))
    return cls(**{"n_estimators": ROUNDS, **SMALL, **parameters})


def get_default_objective(data: Dataset) -> dict[str, Any]:
    if data.y.dtype.kind == "f":
        return {"objective": "reg:squarederror"}
    if data.y.max() == 1:
        return {"objective": "binary:logistic"}
    return {"objective": "multi:softprob", "num_class": int(data.y.max()) + 1}


def create_matrix(X: Any, y: Any = None, w: Any = None, **options: Any) -> Any:
    return xgboost.DMatrix(X, y, weight=w, nthread=1, enable_categorical=True, **options)


def train_booster(
    data: Dataset, parameters: dict[str, Any], matrix: Any = None, **options: Any
) -> Any:
    """Return the booster for an estimator of `create_model` that also has `parameters`."""
    matrix = create_matrix(data.X, data.y, data.w) if matrix is None else matrix
    options = {"num_boost_round": ROUNDS, "verbose_eval": False, **options}
    return xgboost.train(get_default_objective(data) | SMALL | parameters, matrix, **options)


def compare_with_booster(model: Any, booster: Any, data: Dataset, **options: Any) -> Comparisons:
    """Compare the outputs for the query rows. `options` are those of their DMatrix."""
    learner = json.loads(booster.save_config())["learner"]
    is_linear = learner["gradient_booster"]["name"] == "gblinear"
    last = int(booster.attr("best_iteration") or booster.num_boosted_rounds() - 1) + 1
    X = data.X_query
    matrix = create_matrix(X, **options)
    margins = {name: options[name] for name in options.keys() & {"base_margin"}}
    ranges: dict[Any, tuple[int, int]] = {None: (0, 0 if is_linear else last)}
    if last > 1 and not is_linear:
        ranges |= {(0, 1): (0, 1), (1, 2): (1, 2), (0, 0): (0, last)}
        ranges |= {(1, 0): (1, last)} if RELEASE >= (3, 5) else {}
    for given, meant in ranges.items():
        arguments = {"iteration_range": given, **margins}
        raw = booster.predict(matrix, output_margin=True, iteration_range=meant)
        actual = model.predict(X, output_margin=True, **arguments)
        yield compare_output(model, f"the margins of the rounds {given}", actual, raw)
        if isinstance(model, xgboost.XGBClassifier):
            yield from _compare_classes(model, X, raw.astype(float), data.y.ndim > 1, arguments)
        else:
            values = booster.predict(matrix, iteration_range=meant)
            yield compare_output(model, "predict", model.predict(X, **arguments), values)
        if not (is_linear or meant[0]):
            leaves = booster.predict(matrix, pred_leaf=True, iteration_range=meant)
            yield compare_output(model, "apply", model.apply(X, iteration_range=given), leaves)
    kind = model.importance_type or ("weight" if is_linear else "gain")
    scores = booster.get_score(importance_type=kind)
    names = booster.feature_names or [f"f{j}" for j in range(X.shape[1])]
    totals = np.array([scores.get(name, 0) for name in names])
    if not is_linear:
        base_score = json.loads(learner["learner_model_param"]["base_score"])
        yield from compare_attributes(model, intercept_=np.atleast_1d(base_score))
    # A linear booster's importances are signed, so their sum may cancel.
    actual = model.feature_importances_ * (totals.sum() or 1) / (abs(totals).sum() or 1)
    expected = totals / (abs(totals).sum() or 1)
    yield Comparison(model, "attribute", "feature_importances_", actual, expected)
    if not isinstance(model, xgboost.XGBRanker):
        yield from compare_with_data(model, data)


def _compare_classes(
    model: Any, X: Any, raw: Any, is_multilabel: bool, arguments: dict[str, Any]
) -> Comparisons:
    if is_multilabel:
        p = 1 / (1 + np.exp(-raw))
        labels = raw > 0
    else:
        scores = raw if raw.ndim == 2 else np.c_[0 * raw, raw]
        p = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
        labels = scores.argmax(axis=1)
    yield compare_output(model, "predict_proba", model.predict_proba(X, **arguments), p)
    # A probability in float32 cannot show the sign of a tiny margin.
    is_decided = (abs(p - 0.5) > 1e-6).all(axis=1)
    actual = model.predict(X, **arguments)[is_decided]
    yield compare_output(model, "predict", actual, labels[is_decided])
