"""The scenarios of stacks and voting ensembles, on ordinary learners."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ensemble_conformance.libraries.scenario_data import Dataset, list_task_datasets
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
from ensemble_conformance.libraries.sklearn.scenarios import rules

STUMP = {"max_depth": 1, "min_samples_leaf": 8, "random_state": 0}
DEFAULT_FOLD_COUNT = 5


def _create_model(family: str, first: Any, second: Any, **parameters: Any) -> Any:
    """Return an ensemble of two learners, with a dropped one between them."""
    cls = getattr(ensemble, family + ("Classifier" if is_classifier(first) else "Regressor"))
    # Unlike the literal, a string from a file or a pickle is not interned.
    return cls([("a", first), ("b", "DROP".lower()), ("c", second)], **parameters)


def _compare_members(model: Any, data: Dataset) -> Comparisons:
    yield from compare_with_data(model, data)
    first, second = model.estimators_
    named = model.named_estimators_
    matches = [*named], named["a"] is first, named["b"], named["c"] is second
    yield Comparison(
        model, "attribute", "named_estimators_", matches, ([*"abc"], True, "drop", True)
    )


def _select_columns(outputs: Any, method: str) -> Any:
    """Return what a stack keeps of one learner's `outputs`: of two probabilities, the second."""
    if isinstance(outputs, list):
        return np.hstack([p[:, 1:] for p in outputs])
    return outputs[:, 1:] if method == "predict_proba" and outputs.shape[1] == 2 else outputs


def _compare_stack(model: Any, data: Dataset, final: Any, methods: list[str]) -> Comparisons:
    """Compare the fitted `model` with a stack that is assembled here, with the combiner `final`."""
    model = rules.reload_model(model)
    y = data.y if data.y.dtype.kind != "U" else np.unique(data.y, return_inverse=True)[1]
    training = []
    queries = []
    for (_, learner), method in zip(model.estimators[::2], methods):
        if model.cv == "prefit":
            outputs = getattr(learner, method)(data.X)
        else:
            folds = model.cv or DEFAULT_FOLD_COUNT
            outputs = cross_val_predict(learner, data.X, y, cv=folds, method=method)
            learner = clone(learner).fit(data.X, y)
        training.append(_select_columns(outputs, method))
        queries.append(_select_columns(getattr(learner, method)(data.X_query), method))
    final.fit(np.column_stack(training + [data.X] * model.passthrough), y)
    table = np.column_stack(queries + [data.X_query] * model.passthrough)
    expected = read_outputs(final, table) | {"transform": table}
    if y is not data.y:
        expected["predict"] = np.unique(data.y)[expected["predict"]]
    if y.ndim > 1:  # the documentation does not say which class's probability this is
        del expected["predict_proba"]
    yield from compare_outputs(model, "of a query", read_outputs(model, data.X_query), expected)
    yield from compare_attributes(model, stack_method_=methods)
    yield from _compare_members(model, data)


def verify_defaults(seed: int) -> Comparisons:
    """A default that is not the documented one."""
    names = "StackingClassifier", "StackingRegressor", "VotingClassifier", "VotingRegressor"
    yield from compare_defaults(getattr(ensemble, name) for name in names)


def verify_stack_methods(seed: int) -> Comparisons:
    """A wrong table for the combiner, with each method, a dropped learner or passthrough."""
    regression, binary, multiclass = map(Dataset.drop_weights, list_task_datasets(seed))
    model = regression.fit(_create_model("Stacking", rules.RIDGE, DecisionTreeRegressor(**STUMP)))
    yield from _compare_stack(model, regression, RidgeCV(), ["predict"] * 2)
    folds = KFold(2, shuffle=True, random_state=0)
    automatic = ["predict_proba", "decision_function"]
    fits: list[tuple[Dataset, dict[str, Any], list[str]]] = [
        (binary.name_classes(), {}, automatic),
        (
            multiclass.name_classes(),
            {"passthrough": True, "final_estimator": GaussianNB()},
            automatic,
        ),
        (
            binary,
            {"stack_method": "predict", "final_estimator": rules.RIDGE_CLASSIFIER},
            ["predict"] * 2,
        ),
    ]
    for data, parameters, methods in fits:
        model = _create_model(
            "Stacking", GaussianNB(), rules.RIDGE_CLASSIFIER, cv=folds, **parameters
        )
        final = clone(parameters.get("final_estimator", LogisticRegression()))
        yield from _compare_stack(data.fit(model), data, final, methods)


def verify_prefit(seed: int) -> Comparisons:
    """Learners that are fitted again in spite of `cv="prefit"`."""
    rules.require_release(1, 1)
    data = list_task_datasets(seed)[0].drop_weights()
    learners = (Ridge(alpha, solver="svd").fit(data.X_query, data.y_query) for alpha in (1, 50))
    model = _create_model("Stacking", *learners, cv="prefit", passthrough=True)
    yield from _compare_stack(data.fit(model), data, RidgeCV(), ["predict"] * 2)


def verify_several_labels(seed: int) -> Comparisons:
    """Columns or labels that are mixed up between the outputs of a stack."""
    rules.require_release(1, 2)
    _, binary, multiclass = map(Dataset.drop_weights, list_task_datasets(seed))
    data = replace(binary, y=np.c_[binary.y, multiclass.y % 2, multiclass.y > 0])
    trees = [DecisionTreeClassifier(max_depth=depth, random_state=0) for depth in (1, 2, 3)]
    model = data.fit(_create_model("Stacking", *trees[:2], cv=2, final_estimator=trees[2]))
    yield from _compare_stack(model, data, clone(trees[2]), ["predict_proba"] * 2)
    yield from compare_attributes(model, classes_=[[0, 1]] * 3)
    shape = model.predict_proba(data.X).shape
    yield compare_output(model, "the shape of predict_proba", shape, data.y.shape)


def verify_votes(seed: int) -> Comparisons:
    """A transform that is not the members' outputs, or labels that are not decoded."""
    regression, _, multiclass = list_task_datasets(seed)
    X = regression.X_query
    model = regression.fit(_create_model("Voting", rules.RIDGE, DecisionTreeRegressor(**STUMP)))
    outputs = np.transpose([member.predict(X) for member in model.estimators_])
    expected = {"transform": outputs, "predict": outputs.mean(axis=1)}
    yield from compare_outputs(model, "of a query", read_outputs(model, X), expected)
    yield from _compare_members(model, regression)
    data = multiclass.name_classes()
    for voting, flattens in ("hard", True), ("soft", True), ("soft", False):
        model = _create_model(
            "Voting", GaussianNB(), DecisionTreeClassifier(**STUMP), weights=[3, 9, 2]
        )
        data.fit(model.set_params(voting=voting, flatten_transform=flattens))
        model = rules.reload_model(model)
        yield from _compare_members(model, data)
        if voting == "hard":
            labels = np.transpose([member.predict(X) for member in model.estimators_])
            expected = {"transform": labels, "predict": model.classes_[labels[:, 0]]}
        else:
            p = [member.predict_proba(X) for member in model.estimators_]
            expected = {"transform": np.hstack(p) if flattens else p}
        yield from compare_outputs(model, "of a query", read_outputs(model, X), expected)


def verify_equivalent_fits(seed: int) -> Comparisons:
    """A result that depends on threads, logging, sparse input or an earlier fit."""
    data = list_task_datasets(seed)[0]
    stumps = [DecisionTreeRegressor(**STUMP | {"min_samples_leaf": rows}) for rows in (5, 12)]
    stack = {"cv": 2, "passthrough": True, "final_estimator": stumps[1]}
    yield from rules.compare_equivalent_fits(_create_model("Stacking", *stumps, **stack), data)
    yield from rules.compare_equivalent_fits(_create_model("Voting", *stumps), data)


def verify_data_frames(seed: int) -> Comparisons:
    """Lost feature names, or another result for a data frame."""
    data = list_task_datasets(seed)[0]
    yield from rules.compare_frame_fit(
        _create_model("Stacking", rules.RIDGE, Ridge(9, solver="svd"), cv=2), data
    )
    yield from rules.compare_frame_fit(
        _create_model("Voting", rules.RIDGE, Ridge(9, solver="svd")), data
    )


SCENARIOS = [
    verify_defaults,
    verify_stack_methods,
    verify_prefit,
    verify_several_labels,
    verify_votes,
    verify_equivalent_fits,
    verify_data_frames,
]
