"""The scenarios of GradientBoostingClassifier and GradientBoostingRegressor."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.naive_bayes import GaussianNB

from ensemble_conformance.libraries.scenario_data import (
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
)
from ensemble_conformance.libraries.sklearn.samples import list_sample_masks
from ensemble_conformance.libraries.sklearn.scenarios import rules

SMALL = {"n_estimators": 3, "max_depth": 2, "min_samples_leaf": 6, "learning_rate": 0.5}


def _create_model(data: Dataset, **parameters: Any) -> Any:
    cls = GradientBoostingRegressor if data.y.dtype.kind == "f" else GradientBoostingClassifier
    return cls(**{**SMALL, "random_state": 0, **parameters})


def verify_defaults(seed: int) -> Comparisons:
    """A default that is not the documented one."""
    yield from compare_defaults([GradientBoostingClassifier, GradientBoostingRegressor])


def verify_stages(seed: int) -> Comparisons:
    """Staged labels and probabilities that are not those of a shorter fit."""
    regression, binary, multiclass = list_task_datasets(seed)
    for data in regression, binary.name_classes(), multiclass.name_classes():
        yield from rules.compare_stages(_create_model(data), data)
    yield from rules.compare_stages(_create_model(binary, loss="exponential"), binary)


def verify_attributes(seed: int) -> Comparisons:
    """Wrong counts of rounds, trees and features, and leaves that are not those of the trees."""
    for data, tree_count in zip(list_task_datasets(seed), (1, 1, 3)):
        model = data.fit(_create_model(data, n_estimators=5), monitor=lambda i, *_: i == 1)
        yield from compare_attributes(model, n_estimators_=2)
        yield compare_output(model, "estimators_.shape", model.estimators_.shape, (2, tree_count))
        yield compare_output(model, "the length of train_score_", len(model.train_score_), 2)
        leaves = np.array([[tree.apply(data.X) for tree in row] for row in model.estimators_])
        expected = leaves.transpose(2, 0, 1) if hasattr(model, "classes_") else leaves[:, 0].T
        yield compare_output(model, "apply", model.apply(data.X), expected)
    data = generate_dataset(seed)
    for feature_count, counts in (
        (1, [1, 1, 1, 1, 1]),
        (10, [3, 3, 10, 7, 1]),
        (35, [5, 5, 35, 24, 1]),
    ):
        wide = data.map_features(lambda X, p=feature_count: np.tile(X, 7)[:, :p])
        for value, count in zip(["sqrt", "log2", None, 0.7, 1], counts):
            model = wide.fit(_create_model(data, max_features=value, n_estimators=1, max_depth=1))
            yield from compare_attributes(model, max_features_=count)
    model = data.fit(_create_model(data, min_impurity_decrease=100.0))
    yield from compare_attributes(model, feature_importances_=np.zeros(data.X.shape[1]))


def verify_losses(seed: int) -> Comparisons:
    """Wrong training scores, out-of-bag scores or importances, for each loss."""
    regression, binary, multiclass = list_task_datasets(seed)
    fits: list[tuple[Dataset, dict[str, Any]]] = [
        (regression, {"max_depth": 1, "min_samples_leaf": 1, "subsample": 1.0}),
        (regression.drop_weights(), {"loss": "huber", "alpha": 0.7, "subsample": 0.6}),
        (regression, {"loss": "quantile", "alpha": 0.3, "min_samples_split": 25}),
        (regression, {"loss": "absolute_error", "subsample": 0.75, "max_leaf_nodes": 2}),
        (binary, {"subsample": 0.7, "min_weight_fraction_leaf": 0.2}),
        (binary.drop_weights(), {"loss": "exponential", "ccp_alpha": 0.01}),
        (multiclass.name_classes(), {"subsample": 0.8, "n_estimators": 2}),
    ]
    for data, parameters in fits:
        yield from rules.audit_model(data.fit(_create_model(data, **parameters)), data)


def verify_out_of_bag(seed: int) -> Comparisons:
    """Out-of-bag improvements that are not the differences of the scores."""
    rules.require_release(1, 4)
    data = generate_dataset(seed)
    for monitor in None, lambda i, *_: i == 2:
        model = data.fit(_create_model(data, subsample=0.6, n_estimators=4), monitor=monitor)
        is_out = ~next(list_sample_masks(model, len(data.y)))
        errors = (data.y - np.average(data.y, weights=data.w)) ** 2
        scores = [np.average(errors[is_out], weights=data.w[is_out]), *model.oob_scores_]
        yield compare_output(model, "the length of oob_scores_", len(scores) - 1, len(model))
        yield from compare_attributes(
            model, oob_improvement_=-np.diff(scores), oob_score_=scores[-1]
        )
    for subsample in 1.0, 0.6:
        data.fit(model.set_params(subsample=subsample))
        names = "oob_improvement_", "oob_scores_", "oob_score_"
        actual = [hasattr(model, name) for name in names]
        yield Comparison(model, "attribute", f"hasattr of {names}", actual, [subsample < 1] * 3)


def verify_early_stopping(seed: int) -> Comparisons:
    """A stop in another round than the validation losses give."""
    for data, window, tol in zip(list_task_datasets(seed), (3, 1, 2), (0.05, 0.0, 0.02)):
        stopping = {"n_iter_no_change": window, "tol": tol, "validation_fraction": 0.3}
        model = _create_model(data, n_estimators=14, max_depth=1, learning_rate=0.9, **stopping)
        yield from rules.audit_model(data.fit(model), data)


def verify_init(seed: int) -> Comparisons:
    """An `init` estimator that is fitted to other data, or a zero start that is not zero."""
    regression, binary, multiclass = list_task_datasets(seed)
    for data, init, method in (
        (regression, rules.RIDGE, "predict"),
        (regression.drop_weights(), rules.RIDGE, "predict"),
        (binary, GaussianNB(), "predict_proba"),
        (multiclass, GaussianNB(), "predict_proba"),
    ):
        rounded = data.map_features(np.float32)
        expected = getattr(rounded.fit(clone(init)), method)(rounded.X_query)
        model = data.fit(_create_model(data, init=clone(init), n_estimators=1))
        actual = getattr(model.init_, method)(rounded.X_query)
        yield compare_output(model, f"init_.{method}", actual, expected)
    for data in regression, multiclass:
        model = data.fit(_create_model(data, init="zero", n_estimators=1, learning_rate=1.0))
        model = rules.reload_model(model)
        outputs = np.transpose([tree.predict(data.X) for tree in model.estimators_[0]])
        actual = getattr(model, "decision_function", model.predict)(data.X)
        yield compare_output(model, "the scores", actual, outputs.squeeze())


def verify_equivalent_fits(seed: int) -> Comparisons:
    """A result that depends on logging, sparse input, an earlier fit or a warm start."""
    regression, binary, multiclass = list_task_datasets(seed)
    yield from rules.compare_equivalent_fits(_create_model(binary, subsample=0.8), binary)
    yield from rules.compare_equivalent_fits(_create_model(regression), regression)
    yield from rules.compare_warm_start(_create_model(regression, subsample=0.7), regression)
    yield from rules.compare_warm_start(_create_model(multiclass), multiclass, 2)


def verify_data_frames(seed: int) -> Comparisons:
    """Lost feature names, or another result for a data frame."""
    for data in list_task_datasets(seed)[:2]:
        yield from rules.compare_frame_fit(_create_model(data), data)


SCENARIOS = [
    verify_defaults,
    verify_stages,
    verify_attributes,
    verify_losses,
    verify_out_of_bag,
    verify_early_stopping,
    verify_init,
    verify_equivalent_fits,
    verify_data_frames,
]
