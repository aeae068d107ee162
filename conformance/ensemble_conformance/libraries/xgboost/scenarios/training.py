"""The scenarios of the estimators' parameters, inputs and saved models."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import xgboost

from ensemble_conformance.libraries.scenario_data import (
    Dataset,
    generate_dataset,
    list_task_datasets,
)
from ensemble_conformance.libraries.scenarios import (
    Comparisons,
    compare_attributes,
    compare_output,
    import_optional,
)
from ensemble_conformance.libraries.xgboost.scenarios.native import (
    ROUNDS,
    compare_with_booster,
    create_matrix,
    create_model,
    require_release,
    train_booster,
)

DEFAULT_ROUNDS = 100
FOREST_DEFAULTS = {
    "learning_rate": 1,
    "subsample": 0.8,
    "colsample_bynode": 0.8,
    "reg_lambda": 1e-5,
}


def _compare_fit(data: Dataset, **parameters: Any) -> Comparisons:
    model = data.fit(create_model(data, **parameters))
    return compare_with_booster(model, train_booster(data, parameters), data)


def verify_parameters(seed: int) -> Comparisons:
    """A parameter or a default that does not reach the booster."""
    regression, binary, multiclass = list_task_datasets(seed)
    yield from _compare_fit(regression, tree_method="exact", gamma=0.5, subsample=0.7, device="cpu")
    yield from _compare_fit(regression, tree_method="approx", reg_alpha=0.5, verbosity=0)
    yield from _compare_fit(regression, gamma=1e9, booster="gbtree")
    yield from _compare_fit(binary, booster="gbtree", objective="binary:logistic")
    yield from _compare_fit(binary, scale_pos_weight=3, max_bin=8, device="cpu", tree_method="hist")
    yield from _compare_fit(binary.drop_weights(), booster="dart", max_leaves=3)
    yield from _compare_fit(multiclass, objective="multi:softmax", colsample_bytree=0.6)
    yield from _compare_fit(multiclass, num_parallel_tree=2, eta=0.1)
    yield from _compare_fit(generate_dataset(seed, 4))
    model = regression.fit(create_model(regression, n_estimators=None, importance_type="cover"))
    booster = train_booster(regression, {}, num_boost_round=DEFAULT_ROUNDS)
    yield from compare_with_booster(model, booster, regression)


def verify_random_states(seed: int) -> Comparisons:
    """A generator as `random_state` that does not determine the fit."""
    data = generate_dataset(seed)
    for create_generator in np.random.RandomState, np.random.default_rng:
        models = [create_model(data, subsample=0.5, random_state=create_generator(1)) for _ in "ab"]
        first, second = (data.fit(model).predict(data.X) for model in models)
        yield compare_output(
            models[0], "predict after a fit with the same generator", second, first
        )


def verify_raw_objective(seed: int) -> Comparisons:
    """Probabilities of `binary:logitraw` that are margins."""
    require_release(3, 5)
    data = generate_dataset(seed, 2)
    model = data.fit(create_model(data, objective="binary:logitraw"))
    booster = train_booster(data, {"objective": "binary:logitraw"})
    p = 1 / (1 + np.exp(-booster.predict(create_matrix(data.X))))
    yield compare_output(model, "predict_proba", model.predict_proba(data.X), np.c_[1 - p, p])


def verify_random_forests(seed: int) -> Comparisons:
    """A forest that is not one round of parallel trees with the documented defaults."""
    for data in list_task_datasets(seed):
        model = data.fit(create_model(data, "XGBRF", max_depth=4, importance_type="total_gain"))
        parameters = {**FOREST_DEFAULTS, "num_parallel_tree": ROUNDS, "max_depth": 4}
        booster = train_booster(data, parameters, num_boost_round=1)
        yield from compare_with_booster(model, booster, data)
        yield from compare_attributes(model, **FOREST_DEFAULTS)


def verify_linear_booster(seed: int) -> Comparisons:
    """Coefficients and intercepts that do not give the margins."""
    for data in [*list_task_datasets(seed), generate_dataset(seed, 4)]:
        parameters: dict[str, Any] = {"booster": "gblinear", "max_depth": None}
        model = data.fit(create_model(data, **parameters))
        booster = train_booster(data, parameters)
        yield from compare_with_booster(model, booster, data)
        units = np.eye(data.X.shape[1] + 1, data.X.shape[1], -1)
        zeros = 0 * booster.predict(create_matrix(units), output_margin=True)
        margins = booster.predict(create_matrix(units, base_margin=zeros), output_margin=True)
        yield from compare_attributes(model, intercept_=np.atleast_1d(margins[0]))
        coefficients = margins[1:] - margins[0]
        yield compare_output(model, "coef_", np.ravel(model.coef_), coefficients.ravel())
        yield compare_output(model, "the shape of coef_", model.coef_.shape, coefficients.T.shape)


def verify_inputs(seed: int) -> Comparisons:
    """Margins, missing values, feature weights or sparse rows that do not reach the booster."""
    regression, binary, multiclass = list_task_datasets(seed)
    for data in regression, binary:
        margins = np.linspace(-1, 1, len(data.y))
        model = data.fit(create_model(data), base_margin=margins)
        booster = train_booster(
            data, {}, create_matrix(data.X, data.y, data.w, base_margin=margins)
        )
        yield from compare_with_booster(
            model, booster, data, base_margin=margins[: len(data.X_query)]
        )
    options: dict[str, Any] = {"missing": 1.0, "feature_weights": np.array([1.0, 9, 1, 9, 1])}
    model = binary.fit(create_model(binary, colsample_bynode=0.4, **options))
    matrix = create_matrix(binary.X, binary.y, binary.w, **options)
    booster = train_booster(binary, {"colsample_bynode": 0.4}, matrix)
    yield from compare_with_booster(model, booster, binary, missing=1.0)
    sparse = import_optional("scipy.sparse")
    for container in sparse.csr_matrix, sparse.csc_matrix:
        yield from _compare_fit(regression.map_features(container))
    yield from _compare_fit(replace(regression, y=np.c_[regression.y, regression.X[:, 1]]))
    for labels in [binary.y, multiclass.y % 2], [binary.y, multiclass.y % 2, multiclass.y > 0]:
        yield from _compare_fit(replace(binary, y=np.column_stack(labels)))


def verify_custom_objectives(seed: int) -> Comparisons:
    """A custom objective that gets other labels, scores or weights."""

    def compute_gradients(y: Any, scores: Any) -> Any:
        targets = y if scores.ndim == 1 else np.eye(scores.shape[1])[y.astype(int)]
        return scores - targets, np.ones_like(scores)

    def weight_gradients(y: Any, scores: Any, sample_weight: Any = 1) -> Any:
        return [(values.T * sample_weight).T for values in compute_gradients(y, scores)]

    for weighted in list_task_datasets(seed):
        for data, objective in (
            (weighted, weight_gradients),
            (weighted.drop_weights(), compute_gradients),
        ):
            w = 1 if data.w is None else data.w.astype(np.float32)

            def compute_native(scores: Any, matrix: Any, w: Any = w) -> Any:
                return weight_gradients(matrix.get_label(), scores, w)

            model = data.fit(create_model(data, objective=objective))
            yield from compare_with_booster(
                model, train_booster(data, {}, obj=compute_native), data
            )


def _compare_later_steps(data: Dataset, **parameters: Any) -> Comparisons:
    model = data.fit(create_model(data, enable_categorical=True, **parameters))
    booster = train_booster(data, parameters)
    yield from compare_with_booster(model.set_params(n_jobs=1, nthread=1), booster, data)
    longer = train_booster(data, parameters, xgb_model=booster)
    with TemporaryDirectory() as directory:
        path = str(Path(directory, "model.json"))
        model.save_model(path)
        loaded = type(model)(n_jobs=1)
        loaded.load_model(path)
        yield from compare_with_booster(loaded, booster, data)
        for earlier in model, path:
            successor = create_model(data, enable_categorical=True, **parameters)
            yield from compare_with_booster(data.fit(successor, xgb_model=earlier), longer, data)
    yield from compare_with_booster(data.fit(model), booster, data)


def verify_saved_models(seed: int) -> Comparisons:
    """A model that changes when it is loaded, continued, fitted again or given a parameter."""
    for data in list_task_datasets(seed):
        yield from _compare_later_steps(data)


def verify_data_frames(seed: int) -> Comparisons:
    """Lost feature names or categories."""
    regression, binary, _ = list_task_datasets(seed)
    yield from _compare_later_steps(regression.convert_to_frame(has_categories=True))
    yield from _compare_later_steps(binary.convert_to_frame())


def verify_ranker(seed: int) -> Comparisons:
    """Groups that do not reach the booster."""
    data = generate_dataset(seed, 4).drop_weights()
    model = xgboost.XGBRanker(**create_model(data).get_params() | {"objective": "rank:ndcg"})
    sizes = [12] * (len(data.y) // 12)
    matrix = create_matrix(data.X, data.y, group=sizes)
    booster = train_booster(data, {"objective": "rank:ndcg", "num_class": 0}, matrix)
    for groups in {"group": sizes}, {"qid": np.arange(len(data.y)) // 12}:
        yield from compare_with_booster(data.fit(model, **groups), booster, data)


SCENARIOS = [
    verify_parameters,
    verify_random_states,
    verify_raw_objective,
    verify_random_forests,
    verify_linear_booster,
    verify_inputs,
    verify_custom_objectives,
    verify_saved_models,
    verify_data_frames,
    verify_ranker,
]
