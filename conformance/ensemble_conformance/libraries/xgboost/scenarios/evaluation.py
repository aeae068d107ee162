"""The scenarios of validation sets, metrics and early stopping."""

from __future__ import annotations

from typing import Any

import numpy as np
import xgboost

from ensemble_conformance.libraries.scenario_data import (
    Dataset,
    generate_dataset,
    list_task_datasets,
)
from ensemble_conformance.libraries.scenarios import Comparison, Comparisons, compare_attributes
from ensemble_conformance.libraries.xgboost.scenarios.native import (
    ROUNDS,
    SMALL,
    compare_with_booster,
    create_matrix,
    create_model,
    train_booster,
)

GROUP_SIZE = 6


def compute_distance(y: Any, predictions: Any, sample_weight: Any = None) -> float:
    distances = abs(y - predictions.reshape(len(y), -1)[:, -1])
    return float(np.average(distances, weights=sample_weight))


def _compute_native_distance(predictions: Any, matrix: Any) -> tuple[str, float]:
    w = matrix.get_weight()
    distance = compute_distance(matrix.get_label(), predictions, w if len(w) else None)
    return compute_distance.__name__, distance


def _compare_evaluation(data: Dataset, metric: Any, **stopping: Any) -> Comparisons:
    """Validate on the training rows, on the same rows with other weights, and on the query rows."""
    sets = [
        (data.X, data.y, data.w),
        (data.X, data.y, np.linspace(1, 9, len(data.y))),
        (data.X_query, data.y_query, data.w_query),
    ]
    rounds = 30 if stopping else ROUNDS
    model = create_model(data, eval_metric=metric, n_estimators=rounds, eta=0.9, **stopping)
    weights = [w for *_, w in sets]
    data.fit(model, eval_set=[(X, y) for X, y, _ in sets], sample_weight_eval_set=weights)
    metrics = metric if isinstance(metric, list) else [metric]
    names = [name for name in metrics if isinstance(name, str)]
    curves: dict[str, Any] = {}
    booster = train_booster(
        data,
        {"eta": 0.9} | ({"eval_metric": names} if names else {}),
        evals=[(create_matrix(*rows), f"validation_{i}") for i, rows in enumerate(sets)],
        evals_result=curves,
        num_boost_round=rounds,
        custom_metric=_compute_native_distance if compute_distance in metrics else None,
        **stopping,
    )
    yield from compare_attributes(model, evals_result_=curves)
    yield Comparison(model, "output", "evals_result", model.evals_result(), curves)
    if stopping:
        best = {name: getattr(booster, name) for name in ("best_iteration", "best_score")}
        yield from compare_attributes(model, **best)
    yield from compare_with_booster(model, booster, data)


def verify_validation_sets(seed: int) -> Comparisons:
    """Curves of other rows, weights or metrics than those given."""
    regression, binary, multiclass = list_task_datasets(seed)
    yield from _compare_evaluation(regression, "mae")
    yield from _compare_evaluation(regression.drop_weights(), compute_distance)
    yield from _compare_evaluation(binary, ["auc", "error"])
    yield from _compare_evaluation(multiclass, compute_distance)


def verify_metric_lists(seed: int) -> Comparisons:
    """Curves that are lost from a list of built-in and custom metrics."""
    regression, binary, _ = list_task_datasets(seed)
    yield from _compare_evaluation(regression, ["mae", "rmse", compute_distance])
    yield from _compare_evaluation(binary, [compute_distance])


def verify_early_stopping(seed: int) -> Comparisons:
    """Predictions from other rounds than those up to the best."""
    for data, rounds in zip(list_task_datasets(seed), (2, 1, 3)):
        yield from _compare_evaluation(data, None, early_stopping_rounds=rounds)


def verify_validation_categories(seed: int) -> Comparisons:
    """Categories of a validation set that are not coded as in training."""
    data = generate_dataset(seed).convert_to_frame(has_categories=True)
    column = data.X_query.select_dtypes("category").iloc[:, 0]
    recoded = data.X_query.assign(**{column.name: column.cat.reorder_categories([2, 0, 3, 1])})
    model = create_model(data, enable_categorical=True, max_depth=4)
    data.fit(model, eval_set=[(X, data.y_query) for X in (data.X_query, recoded)])
    error = np.sqrt(np.mean((model.predict(data.X_query) - data.y_query) ** 2))
    actual = [curves["rmse"][-1] for curves in model.evals_result_.values()]
    yield Comparison(model, "attribute", "the last values of evals_result_", actual, [error] * 2)


def verify_ranking_metrics(seed: int) -> Comparisons:
    """A metric that is not the mean over the validation groups."""
    data = generate_dataset(seed, 4).drop_weights()
    sizes = [[GROUP_SIZE] * (len(y) // GROUP_SIZE) for y in (data.y, data.y_query)]
    for weights in None, np.linspace(1, 3, len(sizes[1])):
        model = xgboost.XGBRanker(n_estimators=ROUNDS, eval_metric=compute_distance, **SMALL)
        validation = {"eval_group": sizes[1:], "sample_weight_eval_set": [weights]}
        data.fit(model, group=sizes[0], eval_set=[(data.X_query, data.y_query)], **validation)
        distances = abs(model.predict(data.X_query) - data.y_query).reshape(-1, GROUP_SIZE)
        expected = np.average(distances.mean(axis=1), weights=weights)
        actual = model.evals_result_["validation_0"][compute_distance.__name__][-1]
        yield Comparison(model, "attribute", "the last value of evals_result_", actual, expected)


SCENARIOS = [
    verify_validation_sets,
    verify_metric_lists,
    verify_early_stopping,
    verify_validation_categories,
    verify_ranking_metrics,
]
