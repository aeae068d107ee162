"""The scenarios of HistGradientBoostingClassifier and HistGradientBoostingRegressor."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import accuracy_score, make_scorer, r2_score

from ensemble_conformance.libraries.scenario_data import (
    CATEGORY_COLUMN,
    FEATURE_NAMES,
    Dataset,
    generate_dataset,
    list_task_datasets,
)
from ensemble_conformance.libraries.scenario_rules import (
    compare_defaults,
    compare_outputs,
    compare_with_data,
    read_outputs,
)
from ensemble_conformance.libraries.scenarios import (
    Comparison,
    Comparisons,
    compare_attributes,
    compare_output,
)
from ensemble_conformance.libraries.sklearn.parameters import RELEASE
from ensemble_conformance.libraries.sklearn.scenarios import rules

SMALL = {"max_iter": 3, "max_depth": 3, "min_samples_leaf": 4, "learning_rate": 0.5}
# By default it stops early above this many rows, and a scorer gets no more training rows.
LARGE_ROW_COUNT = 10_000
BINNED_ROW_COUNT = 200_000  # above this, the bin edges come from a sample


def _create_model(data: Dataset, **parameters: Any) -> Any:
    is_regression = data.y.dtype.kind == "f"
    cls = HistGradientBoostingRegressor if is_regression else HistGradientBoostingClassifier
    return cls(**{**SMALL, "random_state": 0, **parameters})


def verify_defaults(seed: int) -> Comparisons:
    """A default that is not the documented one."""
    yield from compare_defaults([HistGradientBoostingClassifier, HistGradientBoostingRegressor])


def verify_stages(seed: int) -> Comparisons:
    """Staged labels and probabilities that are not those of a shorter fit."""
    regression, binary, multiclass = list_task_datasets(seed)
    for data, tree_count in (regression, 1), (binary.name_classes(), 1), (multiclass, 3):
        model = _create_model(data, verbose=2)
        yield from rules.compare_stages(model, data)
        yield from compare_attributes(
            model,
            n_iter_=3,
            n_trees_per_iteration_=tree_count,
            do_early_stopping_=False,
            is_categorical_=None,
            train_score_=[],
            validation_score_=[],
        )


def verify_growth(seed: int) -> Comparisons:
    """Wrong bins, limits, constraints or class weights, on more values than bins."""
    regression, binary, multiclass = list_task_datasets(seed)
    unweighted = regression.drop_weights()
    fits: list[tuple[Dataset, dict[str, Any]]] = [
        (unweighted.add_missing_values(), {"max_bins": 7, "interaction_cst": "pairwise"}),
        (regression.add_missing_values(), {"max_bins": 9, "interaction_cst": [[1, 2, 3, 4]]}),
        (regression, {"max_bins": 2, "interaction_cst": "no_interactions", "max_leaf_nodes": 2}),
        (unweighted, {"max_bins": 4, "min_samples_leaf": 15, "max_depth": None}),
        (unweighted, {"min_samples_leaf": 30, "max_depth": 1, "l2_regularization": 2.0}),
        (regression, {"categorical_features": [3], "monotonic_cst": [1, -1, 0, 0, 0]}),
        (binary, {"class_weight": "balanced", "max_leaf_nodes": 5, "max_features": 0.5}),
        (multiclass.drop_weights(), {"class_weight": {0: 0.5, 2: 3}, "min_samples_leaf": 1}),
    ]
    rules.require_release(1, 4)
    for data, parameters in fits:
        model = _create_model(data, max_iter=2, **parameters)
        yield from rules.audit_model(data.fit(model), data)


def verify_early_stopping(seed: int) -> Comparisons:
    """Wrong training or validation losses, or a stop in another round than they give."""
    regression, binary, multiclass = list_task_datasets(seed)
    counts = regression.map_targets(lambda y: np.floor(np.exp(y / 3)))
    fits: list[tuple[Dataset, dict[str, Any]]] = [
        (regression, {"n_iter_no_change": 3, "tol": 0.02}),
        (counts.drop_weights(), {"loss": "poisson", "validation_fraction": None, "tol": 0.03}),
        (binary.drop_weights(), {"n_iter_no_change": 1, "tol": 0.0, "validation_fraction": 20}),
        (multiclass.name_classes(), {}),
    ]
    stopping = {"early_stopping": True, "n_iter_no_change": 2, "validation_fraction": 0.3}
    for data, parameters in fits:
        model = _create_model(data, max_iter=10, max_depth=1, **stopping | parameters)
        yield from rules.audit_model(data.fit(model.set_params(learning_rate=0.9)), data)


def verify_scorers(seed: int) -> Comparisons:
    """Recorded scores that are not those of each stage, from the initial one."""
    rules.require_release(1, 7)
    regression, binary, multiclass = list_task_datasets(seed)

    def compute_negative_loss(y: Any, predictions: Any, sample_weight: Any) -> Any:
        return -np.average((y - predictions) ** 2 / 2, weights=sample_weight)

    fits: list[tuple[Dataset, Any, Any]] = [
        (regression, "loss", compute_negative_loss),
        (regression.drop_weights(), "r2", r2_score),
        (regression, None, r2_score),
        (binary.name_classes(), make_scorer(accuracy_score), accuracy_score),
        (multiclass.name_classes(), "accuracy", accuracy_score),
    ]
    for data, scoring, metric in fits:
        validation = {"X_val": data.X_query, "y_val": data.y_query}
        model = _create_model(data, scoring=scoring, max_iter=2, verbose=2)
        # From release 1.10, a validation set is enough to turn early stopping on.
        model.set_params(early_stopping="auto" if RELEASE >= (1, 10) and scoring else True)
        data.fit(model, **validation, sample_weight_val=data.w_query)
        initial = data.fit(_create_model(data, max_iter=1, learning_rate=1e-300))
        yield from compare_attributes(model, do_early_stopping_=True)
        for name, X, y, w in (
            ("train_score_", data.X, data.y, data.w),
            ("validation_score_", data.X_query, data.y_query, data.w_query),
        ):
            stages = [initial.predict(X), *model.staged_predict(X)]
            scores = [metric(y, stage, sample_weight=w) for stage in stages]
            yield from compare_attributes(model, **{name: scores})
    for scoring in "r2", None:
        stopping = {"early_stopping": True, "n_iter_no_change": 1, "tol": 10.0}
        for fraction in None, 0.3:
            model = _create_model(regression, scoring=scoring, validation_fraction=fraction)
            regression.fit(model.set_params(**stopping))
            lengths = model.n_iter_, len(model.train_score_), len(model.validation_score_)
            name = "n_iter_ and the numbers of scores"
            yield Comparison(model, "attribute", name, lengths, (1, 2, 2 if fraction else 0))


def verify_large_data(seed: int) -> Comparisons:
    """Wrong early stopping, scored rows or bins, above the sizes at which they change."""

    def count_rows(model: Any, X: Any, y: Any, sample_weight: Any = None) -> int:
        return len({*y}) if sample_weight is None else min(len(y), len(sample_weight))

    for class_count, extra_rows in (0, 0), (0, 1), (2, 50):
        data = generate_dataset(seed, class_count, LARGE_ROW_COUNT + extra_rows)
        data = data.map_features(lambda X: X[:, CATEGORY_COLUMN:][:, :1])
        data = data if class_count else data.drop_weights()
        model = _create_model(data, max_iter=1, scoring=count_rows, validation_fraction=None)
        scores = [LARGE_ROW_COUNT] * 2 * (extra_rows > 0)
        yield from compare_attributes(
            data.fit(model), do_early_stopping_=extra_rows > 0, train_score_=scores
        )
    x = np.arange(BINNED_ROW_COUNT + 1) % 3
    model = _create_model(data.map_targets(np.float64), max_iter=1, learning_rate=1, max_depth=2)
    model.set_params(early_stopping=False).fit(x[:, None], x * 2.0, sample_weight=1 + x % 2)
    yield compare_output(model, "predict", model.predict([[0], [1], [2]]).round(4), [0, 2, 4])


def verify_equivalent_fits(seed: int) -> Comparisons:
    """A result that depends on logging, an earlier fit or a warm start."""
    regression, binary, multiclass = list_task_datasets(seed)
    stopping = {"early_stopping": True, "validation_fraction": 0.3}
    stopping |= {"max_features": 0.5} if RELEASE >= (1, 4) else {}
    yield from rules.compare_equivalent_fits(
        _create_model(multiclass, **stopping), multiclass, False
    )
    yield from rules.compare_warm_start(_create_model(regression, **stopping), regression)
    for scoring in "accuracy", None:
        yield from rules.compare_warm_start(
            _create_model(binary, scoring=scoring, **stopping), binary
        )


def verify_categorical_features(seed: int) -> Comparisons:
    """Another result for each way of naming a categorical column."""
    rules.require_release(1, 4)
    data = generate_dataset(seed).drop_weights()
    # The categories are the strongest feature.
    data = replace(data, y=data.y + 4 * (data.X[:, CATEGORY_COLUMN] % 3 == 1))
    yield from rules.compare_frame_fit(_create_model(data), data)
    mask = np.arange(len(FEATURE_NAMES)) == CATEGORY_COLUMN
    expected = read_outputs(data.fit(_create_model(data, categorical_features=mask)), data.X_query)
    for variant, value in (
        (data, [CATEGORY_COLUMN]),
        (data.convert_to_frame(), [FEATURE_NAMES[CATEGORY_COLUMN]]),
        (data.convert_to_frame(has_categories=True), "from_dtype"),
    ):
        model = variant.fit(_create_model(data, categorical_features=value, max_bins=255))
        yield from compare_with_data(model, variant)
        yield from compare_attributes(model, is_categorical_=mask)
        yield from compare_outputs(model, "by mask", read_outputs(model, variant.X_query), expected)
    model = data.fit(_create_model(data, categorical_features=mask, max_bins=4, max_iter=1))
    rows = np.where(mask, [[np.nan], [7]], data.X[0])
    missing, unseen = model.predict(rows)
    yield compare_output(model, "the prediction for an unseen category", unseen, missing)


SCENARIOS = [
    verify_defaults,
    verify_stages,
    verify_growth,
    verify_early_stopping,
    verify_scorers,
    verify_large_data,
    verify_equivalent_fits,
    verify_categorical_features,
]
