"""The scenarios of BaggingClassifier and BaggingRegressor."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from joblib import parallel_backend
from sklearn.base import clone, is_classifier
from sklearn.ensemble import BaggingClassifier, BaggingRegressor
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ensemble_conformance.libraries.scenario_data import (
    Dataset,
    generate_dataset,
    list_task_datasets,
)
from ensemble_conformance.libraries.scenario_rules import compare_defaults, compare_with_data
from ensemble_conformance.libraries.scenarios import Comparison, Comparisons, compare_output
from ensemble_conformance.libraries.sklearn.recording import predict_all_classes
from ensemble_conformance.libraries.sklearn.scenarios import rules


class _UnweightedBayes(GaussianNB):  # type: ignore[misc]
    """It has predict_log_proba, and is given only the rows of its sample."""

    def fit(self, X: Any, y: Any) -> Any:
        return super().fit(X, y)


def _create_model(learner: Any, **parameters: Any) -> Any:
    cls = BaggingClassifier if is_classifier(learner) else BaggingRegressor
    return cls(learner, **{"n_estimators": 3, "random_state": 0, **parameters})


def _predict_member(model: Any, member: Any, X: Any) -> Any:
    """Return what `member` adds to the mean: its prediction, its probabilities, or its vote."""
    if not is_classifier(model):
        return member.predict(X)
    if hasattr(member, "predict_proba"):
        return predict_all_classes(member, X, model.n_classes_)
    return np.eye(model.n_classes_)[member.predict(X)]


def _compare_with_members(model: Any, data: Dataset) -> Comparisons:
    X = data.X
    pairs = [*zip(model.estimators_, model.estimators_features_)]
    outputs = [_predict_member(model, member, X[:, features]) for member, features in pairs]
    method = "predict_proba" if is_classifier(model) else "predict"
    yield compare_output(model, method, getattr(model, method)(X), np.mean(outputs, axis=0))
    yield from compare_with_data(model, data)
    if hasattr(model.estimators_[0], "decision_function"):
        scores = np.mean([one.decision_function(X[:, features]) for one, features in pairs], axis=0)
        yield compare_output(model, "decision_function", model.decision_function(X), scores)
    if model.oob_score:
        yield from rules.compare_out_of_bag(model, data, outputs)


def verify_defaults(seed: int) -> Comparisons:
    """A default that is not the documented one."""
    yield from compare_defaults([BaggingClassifier, BaggingRegressor])


def verify_other_learners(seed: int) -> Comparisons:
    """Wrong members or means, for learners that lack weights or probabilities."""
    regression, binary, multiclass = map(Dataset.drop_weights, list_task_datasets(seed))
    fits: list[tuple[Dataset, Any, dict[str, Any]]] = [
        (regression, rules.RIDGE, {"max_features": 3, "oob_score": True}),
        (regression, KNeighborsRegressor(1), {"bootstrap": False, "max_samples": 0.5}),
        (binary, rules.RIDGE_CLASSIFIER, {"bootstrap_features": True, "oob_score": True}),
        (multiclass, rules.RIDGE_CLASSIFIER, {"max_features": 0.7, "oob_score": True}),
        (multiclass, _UnweightedBayes(), {"bootstrap_features": True, "oob_score": True}),
    ]
    for data, learner, parameters in fits:
        model = data.fit(_create_model(learner, **parameters))
        yield from _compare_with_members(model, data)
        X = data.X[:, model.estimators_features_[-1]]
        sample = model.estimators_samples_[-1]
        members = model.estimators_[-1], clone(learner).fit(X[sample], data.y[sample])
        actual, expected = (_predict_member(model, member, X) for member in members)
        yield compare_output(model, "the output of its last member", actual, expected)


def verify_missing_classes(seed: int) -> Comparisons:
    """Probabilities that shift when the sample of a member lacks a class."""
    data = generate_dataset(seed, 4).drop_weights().name_classes()
    for learner in KNeighborsClassifier(1), _UnweightedBayes(var_smoothing=1):
        model = _create_model(learner, n_estimators=4, max_samples=4, bootstrap=False)
        yield from _compare_with_members(data.fit(model), data)


def verify_sizes(seed: int) -> Comparisons:
    """Samples and subsets of another size than `max_samples` and `max_features` give."""
    rules.require_release(1, 8)
    data = generate_dataset(seed)
    weighted = replace(data, w=np.tile([0.5, 2.5], len(data.y) // 2))
    for variant, parameters, sizes in (
        (data.drop_weights(), {"max_samples": 1, "max_features": 1}, (1, 1)),
        (data.drop_weights(), {"max_samples": 0.001, "max_features": 0.1}, (1, 1)),
        (data.drop_weights(), {"max_samples": 0.51, "max_features": 0.7}, (30, 3)),
        (data.drop_weights(), {"max_samples": 1.0, "max_features": 5, "bootstrap": False}, (60, 5)),
        (weighted, {"max_samples": 0.5}, (45, 5)),
        (weighted, {"max_samples": 20, "bootstrap": False}, (20, 5)),
    ):
        model = variant.fit(_create_model(DecisionTreeRegressor(), n_estimators=1, **parameters))
        count = len if model.bootstrap else lambda indices: len({*indices})
        actual = count(model.estimators_samples_[0]), len({*model.estimators_features_[0]})
        yield Comparison(model, "attribute", "the numbers of rows and features", actual, sizes)
    model = data.fit(
        _create_model(DecisionTreeRegressor(), n_estimators=8, bootstrap_features=True)
    )
    has_repeats = any(len({*drawn}) < len(drawn) for drawn in model.estimators_features_)
    yield Comparison(model, "attribute", "whether a subset repeats a feature", has_repeats, True)


def verify_equivalent_fits(seed: int) -> Comparisons:
    """A result that depends on threads, logging, sparse input, an earlier fit or a warm start."""
    regression, _, multiclass = list_task_datasets(seed)
    for data, tree in (regression, DecisionTreeRegressor), (multiclass, DecisionTreeClassifier):
        model = _create_model(tree(max_depth=1, min_samples_leaf=5), n_estimators=5, max_features=4)
        yield from rules.compare_equivalent_fits(model, data, is_classifier(model))
    yield from rules.compare_warm_start(model, data)
    for learner, thread_count in (rules.RIDGE_CLASSIFIER, 2), (GaussianNB(), 3):
        with parallel_backend("threading"):
            model = data.fit(_create_model(learner, n_jobs=thread_count, max_features=3))
            yield from _compare_with_members(model, data)


def verify_missing_values(seed: int) -> Comparisons:
    """Missing values that do not reach the members."""
    rules.require_release(1, 3)
    datasets = map(Dataset.add_missing_values, list_task_datasets(seed))
    for data, tree in zip(datasets, [DecisionTreeRegressor(), DecisionTreeClassifier()]):
        yield from _compare_with_members(data.fit(_create_model(tree)), data)


def verify_data_frames(seed: int) -> Comparisons:
    """Lost feature names, or another result for a data frame."""
    regression, binary, _ = list_task_datasets(seed)
    yield from rules.compare_frame_fit(_create_model(rules.RIDGE), regression)
    yield from rules.compare_frame_fit(_create_model(rules.RIDGE_CLASSIFIER), binary)
    yield from rules.compare_frame_fit(_create_model(GaussianNB()), binary)


SCENARIOS = [
    verify_defaults,
    verify_other_learners,
    verify_missing_classes,
    verify_sizes,
    verify_equivalent_fits,
    verify_missing_values,
    verify_data_frames,
]
