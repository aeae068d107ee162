"""The scenarios of AdaBoostClassifier and AdaBoostRegressor."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import AdaBoostClassifier, AdaBoostRegressor
from sklearn.metrics import accuracy_score, r2_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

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
from ensemble_conformance.libraries.sklearn.parameters import BASE, RELEASE
from ensemble_conformance.libraries.sklearn.scenarios import rules


def _create_model(data: Dataset, **parameters: Any) -> Any:
    parameters = {"n_estimators": 3, "learning_rate": 0.7, "random_state": 0, **parameters}
    if data.y.dtype.kind == "f":
        return AdaBoostRegressor(**parameters)
    return AdaBoostClassifier(**parameters, **({"algorithm": "SAMME"} if RELEASE < (1, 6) else {}))


def verify_defaults(seed: int) -> Comparisons:
    """A default that is not the documented one."""
    yield from compare_defaults([AdaBoostClassifier, AdaBoostRegressor])
    for class_count, depth in (0, 3), (2, 1):
        data = generate_dataset(seed, class_count)
        model = data.fit(_create_model(data, n_estimators=1))
        yield Comparison(model, "default", "max_depth", model.estimators_[0].max_depth, depth)


def verify_stages(seed: int) -> Comparisons:
    """Staged labels, probabilities and scores that are not those of a shorter fit."""
    regression, *classifications = list_task_datasets(seed)
    for data in regression, *map(Dataset.name_classes, classifications):
        model = _create_model(data)
        yield from rules.compare_stages(model, data)
        metric = accuracy_score if is_classifier(model) else r2_score
        stages = model.staged_predict(data.X)
        expected = [metric(data.y, stage, sample_weight=data.w) for stage in stages]
        actual = [*model.staged_score(data.X, data.y, data.w)]
        yield compare_output(model, "staged_score", actual, expected)


def verify_attributes(seed: int) -> Comparisons:
    """Errors and importances that do not follow from the members and their votes."""
    for data, class_count in zip(list_task_datasets(seed), (2, 2, 3)):
        model = data.fit(_create_model(data))
        votes = model.estimator_weights_[: len(model.estimators_)]
        errors = 1 / (1 + np.exp(votes / model.learning_rate) / (class_count - 1))
        importances = votes @ [one.feature_importances_ for one in model.estimators_] / votes.sum()
        actual = model.estimator_errors_[: len(votes)]
        yield Comparison(model, "attribute", "estimator_errors_", actual, errors)
        yield from compare_attributes(model, feature_importances_=importances)


def verify_early_termination(seed: int) -> Comparisons:
    """Rounds that follow a perfect learner, or one that is no better than chance."""
    regression, binary, _ = list_task_datasets(seed)
    # Every sample has both of its values, so that the first regressor is perfect too.
    groups = regression.map_features(lambda X: np.arange(len(X))[:, None] % 2)
    groups = groups.map_targets(lambda y: np.arange(len(y)) % 2 * 1.0)
    for data, learner, error in (
        (binary, DecisionTreeClassifier(), 0),
        (binary.drop_weights(), DummyClassifier(strategy="constant", constant=0), binary.y.mean()),
        (groups, DecisionTreeRegressor(), 0),
        (groups, DummyRegressor(strategy="constant", constant=0.5), 1),
    ):
        model = data.fit(_create_model(data, learning_rate=1.5, **{BASE: learner}))
        yield compare_output(model, "the number of members", len(model.estimators_), 1)
        yield Comparison(
            model, "attribute", "estimator_errors_[0]", model.estimator_errors_[0], error
        )
        unused = model.estimator_weights_[1:]
        yield Comparison(model, "attribute", "estimator_weights_[1:]", unused, [0, 0])


def verify_audit(seed: int) -> Comparisons:
    """Wrong votes, scores or importances of deeper trees with class weights."""
    for data in list_task_datasets(seed)[1:]:
        tree = DecisionTreeClassifier(max_depth=2, min_samples_leaf=4, class_weight={1: 2})
        yield from rules.audit_model(data.fit(_create_model(data, **{BASE: tree})), data)


def verify_equivalent_fits(seed: int) -> Comparisons:
    """A result that depends on sparse input or on an earlier fit."""
    regression, _, classes = list_task_datasets(seed)
    stump = DecisionTreeRegressor(max_depth=1, min_samples_leaf=10)
    yield from rules.compare_equivalent_fits(_create_model(regression, **{BASE: stump}), regression)
    yield from rules.compare_equivalent_fits(_create_model(classes), classes)


def verify_data_frames(seed: int) -> Comparisons:
    """Lost feature names, or another result for a data frame."""
    for data in list_task_datasets(seed)[:2]:
        yield from rules.compare_frame_fit(_create_model(data), data)


SCENARIOS = [
    verify_defaults,
    verify_stages,
    verify_attributes,
    verify_early_termination,
    verify_audit,
    verify_equivalent_fits,
    verify_data_frames,
]
