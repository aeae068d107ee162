"""The scenarios of validation sets, metrics, early stopping and ranking."""

from __future__ import annotations

from typing import Any

import lightgbm
import numpy as np

from ensemble_conformance.core.versions import parse_version
from ensemble_conformance.libraries.lightgbm.scenarios.native import (
    ROUNDS,
    SMALL,
    compare_with_booster,
    create_dataset,
    create_model,
    train_booster,
)
from ensemble_conformance.libraries.scenario_data import (
    Dataset,
    generate_dataset,
    list_task_datasets,
)
from ensemble_conformance.libraries.scenarios import Comparisons, compare_attributes, require

GROUP_SIZE = 6


def _compute_distance(y: Any, predictions: Any, w: Any) -> tuple[str, float, bool]:
    distances = abs(y - predictions.reshape(len(y), -1)[:, -1])
    return "distance", float(np.average(distances, weights=w)), False


def _compute_native_distance(predictions: Any, dataset: Any) -> tuple[str, float, bool]:
    return _compute_distance(dataset.get_label(), predictions, dataset.get_weight())


def _compare_curves(
    model: Any, data: Dataset, parameters: dict[str, Any], sets: list[Any], **options: Any
) -> Comparisons:
    """Compare the fitted `model` with training on the first of `sets` and validation on all."""
    curves: dict[str, Any] = {}
    callbacks = [lightgbm.record_evaluation(curves)]
    booster = train_booster(
        data, parameters, sets[0], valid_sets=sets, callbacks=callbacks, **options
    )
    yield from compare_with_booster(model, booster, data)
    yield from compare_attributes(model, evals_result_=curves)


def _list_pairs(data: Dataset) -> list[tuple[Any, Any]]:
    return [(data.X, data.y), (data.X_query, data.y_query)]


def _list_datasets(data: Dataset, w_query: Any = None, **options: Any) -> list[Any]:
    validation = create_dataset(data.X_query, data.y_query, w_query, **options)
    return [create_dataset(data.X, data.y, data.w), validation]


def verify_validation_sets(seed: int) -> Comparisons:
    """Curves of other rows, weights or initial scores than those given."""
    regression, binary, _ = list_task_datasets(seed)
    w = regression.w_query
    given: Any
    for given, meant in ([None, w], w), ({1: w}, w), ([regression.w], None):
        model = create_model(regression)
        regression.fit(model, eval_set=_list_pairs(regression), eval_sample_weight=given)
        yield from _compare_curves(model, regression, {}, _list_datasets(regression, meant))
    model = create_model(regression)
    regression.fit(
        model, eval_set=_list_pairs(regression), eval_init_score=[None, w], eval_names=[*"uv"]
    )
    sets = _list_datasets(regression, init_score=w)
    yield from _compare_curves(model, regression, {}, sets, valid_names=[*"uv"])
    # Training rows with other targets are not the training set.
    for data in regression, binary:
        model = data.fit(create_model(data), eval_set=[(data.X, data.y), (data.X, data.y[::-1])])
        sets = [create_dataset(data.X, data.y, data.w), create_dataset(data.X, data.y[::-1], None)]
        yield from _compare_curves(model, data, {}, sets)
    data = binary.name_classes()
    factors = 1 + 2 * (data.y_query == "z")
    for given, meant in (None, factors), ([None, w], factors * w):
        weights = {"eval_sample_weight": given, "eval_class_weight": [None, {"z": 3}]}
        model = data.fit(create_model(data), eval_set=_list_pairs(data), **weights)
        yield from _compare_curves(model, data, {}, _list_datasets(data, meant))


def verify_validation_arrays(seed: int) -> Comparisons:
    """Curves of `eval_X` and `eval_y` that are not those of the same rows as pairs."""
    require(parse_version(lightgbm.__version__) >= (4, 7), "LightGBM 4.7")
    data = generate_dataset(seed)
    X, y = zip(*_list_pairs(data))
    model = data.fit(create_model(data), eval_X=X, eval_y=y)
    yield from _compare_curves(model, data, {}, _list_datasets(data))
    for data in list_task_datasets(seed)[:2]:
        pair = data.X_query, data.y_query
        curves = data.fit(create_model(data), eval_set=[pair]).evals_result_
        for options in {"eval_X": pair[0], "eval_y": pair[1]}, {"eval_set": pair}:
            yield from compare_attributes(
                data.fit(create_model(data), **options), evals_result_=curves
            )


def verify_metrics(seed: int) -> Comparisons:
    """Metrics that are lost, or not translated for the number of classes."""
    regression, binary, multiclass = list_task_datasets(seed)
    fits: list[tuple[Dataset, Any, Any, list[str]]] = [
        (regression, ["huber", "l2"], "l1", ["l1", "huber", "l2"]),
        (regression.drop_weights(), None, lambda y, p: _compute_distance(y, p, None), ["l2"]),
        (regression, "l1", [_compute_distance, "l1"], ["l1"]),
        (binary, None, lambda y, p, w, group: _compute_distance(y, p, w), ["binary_logloss"]),
        (binary, "auc", ["error", "multi_logloss"], ["binary_error", "binary_logloss", "auc"]),
        (multiclass, None, "error", ["multi_error", "multi_logloss"]),
        (multiclass, "auc_mu", ["binary_logloss"], ["multi_logloss", "auc_mu"]),
    ]
    for data, parameter, argument, meant in fits:
        is_custom = callable(argument[0] if isinstance(argument, list) else argument)
        model = create_model(data, **{"metric": parameter} if parameter else {})
        data.fit(model, eval_set=_list_pairs(data), eval_metric=argument)
        feval = _compute_native_distance if is_custom else None
        yield from _compare_curves(
            model, data, {"metric": meant}, _list_datasets(data), feval=feval
        )


def verify_early_stopping(seed: int) -> Comparisons:
    """Predictions from other rounds than those up to the best."""
    for data, rounds in zip(list_task_datasets(seed), (2, 1, 3)):
        model = create_model(data, n_estimators=30, learning_rate=0.9)
        data.fit(model, eval_set=_list_pairs(data), callbacks=[lightgbm.early_stopping(rounds)])
        parameters = {"learning_rate": 0.9, "early_stopping_round": rounds}
        yield from _compare_curves(
            model, data, parameters, _list_datasets(data), num_boost_round=30
        )


def verify_ranker(seed: int) -> Comparisons:
    """Groups or positions of a metric that do not reach the booster."""
    data = generate_dataset(seed, 4)
    sizes = [[GROUP_SIZE] * (len(y) // GROUP_SIZE) for y in (data.y, data.y_query)]
    fits: list[tuple[dict[str, Any], dict[str, Any], list[int]]] = [
        ({}, {}, [1, 2, 3, 4, 5]),
        ({}, {"eval_at": [2, 3]}, [2, 3]),
        ({"ndcg_at": [4]}, {}, [4]),
    ]
    for parameters, options, positions in fits:
        model = lightgbm.LGBMRanker(n_estimators=ROUNDS, **SMALL, **parameters)
        data.fit(model, group=sizes[0], eval_set=_list_pairs(data), eval_group=sizes, **options)
        sets = [dataset.set_group(size) for dataset, size in zip(_list_datasets(data), sizes)]
        native = {"objective": "lambdarank", "num_class": 1, "eval_at": positions}
        yield from _compare_curves(model, data, native, sets)
    booster = train_booster(data, native, _list_datasets(data)[0].set_group(sizes[0]))
    yield from compare_with_booster(data.fit(model, group=sizes[0]), booster, data)

    def compute_gradients(y: Any, scores: Any, w: Any, group: Any) -> Any:
        return scores - y, np.repeat(group, group) * 1.0

    model = lightgbm.LGBMRanker(n_estimators=ROUNDS, objective=compute_gradients, **SMALL)
    data.fit(model, group=sizes[0], eval_set=_list_pairs(data), eval_group=sizes)
    sets = [dataset.set_group(size) for dataset, size in zip(_list_datasets(data), sizes)]
    native = {
        "objective": lambda scores, _: compute_gradients(data.y, scores, None, sizes[0]),
        "num_class": 1,
        "metric": "ndcg",
    }
    yield from _compare_curves(model, data, native, sets)


SCENARIOS = [
    verify_validation_sets,
    verify_validation_arrays,
    verify_metrics,
    verify_early_stopping,
    verify_ranker,
]
