"""The scenarios of the estimators' parameters and inputs."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import lightgbm
import numpy as np

from ensemble_conformance.libraries.lightgbm.scenarios.native import (
    compare_with_booster,
    create_dataset,
    create_model,
    encode_targets,
    get_default_objective,
    train_booster,
)
from ensemble_conformance.libraries.scenario_data import (
    CATEGORY_COLUMN,
    Dataset,
    generate_dataset,
    list_task_datasets,
)
from ensemble_conformance.libraries.scenario_rules import compare_defaults
from ensemble_conformance.libraries.scenarios import (
    Comparison,
    Comparisons,
    compare_attributes,
    compare_output,
    import_optional,
)


def _compare_fit(data: Dataset, **parameters: Any) -> Comparisons:
    model = data.fit(create_model(data, **parameters))
    yield from compare_with_booster(model, train_booster(data, parameters), data)
    objective = (get_default_objective(data) | parameters)["objective"]
    yield from compare_attributes(model, objective_=objective)


def verify_defaults(seed: int) -> Comparisons:
    """A default that is not the documented one."""
    names = "LGBMModel", "LGBMClassifier", "LGBMRegressor", "LGBMRanker"
    yield from compare_defaults(getattr(lightgbm, name) for name in names)


def verify_parameters(seed: int) -> Comparisons:
    """A parameter that does not reach the booster, or labels that are not decoded."""
    regression, binary, multiclass = list_task_datasets(seed)
    yield from _compare_fit(regression, subsample=0.7, subsample_freq=1, reg_alpha=0.5, max_bin=15)
    yield from _compare_fit(regression.add_missing_values(), objective="l1", boosting_type="dart")
    yield from _compare_fit(binary.name_classes(), num_leaves=3, min_split_gain=0.1)
    yield from _compare_fit(binary.drop_weights(), objective="multiclass", num_class=2)
    yield from _compare_fit(multiclass.name_classes(), colsample_bytree=0.6)
    yield from _compare_fit(generate_dataset(seed, 4), objective="multiclassova")
    yield from _compare_fit(regression.map_features(import_optional("scipy.sparse").csr_matrix))
    model = regression.fit(create_model(regression, application="huber", importance_type="gain"))
    yield from compare_with_booster(
        model, train_booster(regression, {"objective": "huber"}), regression
    )
    model = regression.fit(create_model(regression).set_params(objective="huber"))
    yield from compare_attributes(model, objective_="huber")
    # Nothing may remain from a fit to another number of classes.
    model = binary.fit(multiclass.fit(create_model(binary)).set_params(reg_lambda=2.0))
    yield from compare_with_booster(model, train_booster(binary, {"reg_lambda": 2.0}), binary)


def verify_random_states(seed: int) -> Comparisons:
    """A generator as `random_state` that does not determine the fit, or threads that change it."""
    data = generate_dataset(seed)
    for create_generator in np.random.RandomState, np.random.default_rng:
        models = [
            create_model(data, colsample_bytree=0.4, random_state=create_generator(1), n_jobs=jobs)
            for jobs in (None, -1)
        ]
        first, second = (data.fit(model).predict(data.X) for model in models)
        yield compare_output(
            models[0], "predict after a fit with the same generator", second, first
        )


def verify_class_weights(seed: int) -> Comparisons:
    """Class weights that do not multiply the weights of the rows with their label."""
    binary, multiclass = map(Dataset.name_classes, list_task_datasets(seed)[1:])
    for data in binary, multiclass.drop_weights():
        y = encode_targets(data.y)
        balanced = len(y) / (y.max() + 1) / np.bincount(y)[y]
        for class_weight, factors in ("balanced", balanced), ({"z": 3}, 1 + 2 * (data.y == "z")):
            model = data.fit(create_model(data, class_weight=class_weight))
            weighted = replace(data, w=factors if data.w is None else factors * data.w)
            yield from compare_with_booster(model, train_booster(weighted, {}), data)


def verify_fit_options(seed: int) -> Comparisons:
    """Initial scores, categories, names or an earlier model that do not reach the booster."""
    for data in list_task_datasets(seed)[:2]:
        options = {
            "init_score": np.linspace(-1, 1, len(data.y)),
            "categorical_feature": [CATEGORY_COLUMN],
            "feature_name": [*"vwxyz"],
        }
        model = data.fit(create_model(data), **options)
        booster = train_booster(data, {}, create_dataset(data.X, data.y, data.w, **options))
        yield from compare_with_booster(model, booster, data)
        model = data.fit(create_model(data), init_model=data.fit(create_model(data)))
        booster = train_booster(data, {}, init_model=train_booster(data, {}))
        yield from compare_with_booster(model, booster, data)


def verify_custom_objectives(seed: int) -> Comparisons:
    """A custom objective that gets other labels, scores or weights."""

    def compute_gradients(y: Any, scores: Any, w: Any) -> Any:
        targets = y if scores.ndim == 1 else np.eye(scores.shape[1])[y.astype(int)]
        return ((scores - targets).T * w).T, (np.ones_like(scores).T * w).T

    def compute_native(scores: Any, dataset: Any) -> Any:
        w = dataset.get_weight()
        return compute_gradients(dataset.get_label(), scores, 1 if w is None else w)

    regression, binary, multiclass = list_task_datasets(seed)
    fits: list[tuple[Dataset, Any]] = [
        (regression.drop_weights(), lambda y, scores: compute_gradients(y, scores, 1)),
        (binary, compute_gradients),
        (multiclass, lambda y, scores, w, group: compute_gradients(y, scores, w)),
    ]
    for (data, objective), metric in zip(fits, ["l2", "binary_logloss", "multi_logloss"]):
        model = data.fit(create_model(data, objective=objective), eval_set=[(data.X, data.y)])
        dataset = create_dataset(data.X, data.y, data.w)
        parameters = {"objective": compute_native, "metric": metric}
        booster = train_booster(data, parameters, dataset, valid_sets=[dataset])
        yield from compare_with_booster(model, booster, data)
        yield Comparison(
            model, "attribute", "objective_ is given", model.objective_ is objective, True
        )


def verify_data_frames(seed: int) -> Comparisons:
    """Lost feature names or categories."""
    regression, binary, _ = list_task_datasets(seed)
    yield from _compare_fit(regression.convert_to_frame(has_categories=True))
    yield from _compare_fit(binary.convert_to_frame())


SCENARIOS = [
    verify_defaults,
    verify_parameters,
    verify_random_states,
    verify_class_weights,
    verify_fit_options,
    verify_custom_objectives,
    verify_data_frames,
]
