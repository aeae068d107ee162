"""The scenarios of random forests, extra trees and RandomTreesEmbedding."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import hstack, issparse
from sklearn import ensemble
from sklearn.base import is_classifier

from ensemble_conformance.libraries.scenario_data import (
    CATEGORY_COLUMN,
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
from ensemble_conformance.libraries.sklearn.scenarios import rules

FAMILIES = ("RandomForest", "ExtraTrees")
TASKS = ("Classifier", "Regressor")
SMALL = {"n_estimators": 4, "max_depth": 2, "min_samples_leaf": 5, "random_state": 0}


def _create_model(data: Dataset, family: str = "RandomForest", **parameters: Any) -> Any:
    return getattr(ensemble, family + TASKS[data.y.dtype.kind == "f"])(**SMALL | parameters)


def verify_defaults(seed: int) -> Comparisons:
    """A default that is not the documented one."""
    classes = [getattr(ensemble, family + task) for family in FAMILIES for task in TASKS]
    yield from compare_defaults([*classes, ensemble.RandomTreesEmbedding])


def verify_samples(seed: int) -> Comparisons:
    """Wrong class weights, sample sizes, out-of-bag scores or importances."""
    regression, binary, multiclass = list_task_datasets(seed)
    counts = regression.map_targets(lambda y: np.floor(np.exp(y / 3)))
    fits: list[tuple[Dataset, dict[str, Any]]] = [
        (regression, {"max_samples": 0.6, "oob_score": True}),
        (counts.drop_weights(), {"max_samples": 25, "criterion": "poisson"}),
        (regression.drop_weights(), {"max_samples": 0.001, "n_estimators": 1}),
        (binary, {"class_weight": {0: 0.5, 1: 3}, "max_samples": 1.0, "oob_score": True}),
        (binary.drop_weights(), {"class_weight": "balanced_subsample", "bootstrap": False}),
        (multiclass.name_classes(), {"class_weight": "balanced", "oob_score": True}),
        (multiclass, {"class_weight": "balanced_subsample", "max_samples": 0.7}),
        (binary, {"family": "ExtraTrees", "class_weight": "balanced", "max_depth": 1}),
        (regression.add_missing_values(), {"family": "ExtraTrees", "bootstrap": True}),
    ]
    for data, parameters in fits:
        model = _create_model(data, **{"n_estimators": 3, **parameters})
        rules.require_release(1, 6)
        yield from rules.audit_model(data.fit(model), data)


def verify_members(seed: int) -> Comparisons:
    """Leaves, paths and scores that do not follow from the trees."""
    rules.require_release(1, 4)
    regression, _, multiclass = list_task_datasets(seed)
    for data in regression, multiclass:
        model = data.fit(_create_model(data, oob_score=True))
        method = "predict_proba" if is_classifier(model) else "predict"
        outputs = [getattr(tree, method)(data.X) for tree in model.estimators_]
        yield from rules.compare_out_of_bag(model, data, outputs)
        data.fit(model.set_params(oob_score=lambda y, _: len(y)))
        yield from compare_attributes(model, oob_score_=len(data.y), n_outputs_=1)
        leaves = np.transpose([tree.apply(data.X) for tree in model.estimators_])
        yield compare_output(model, "apply", model.apply(data.X), leaves)
        paths = [tree.decision_path(data.X) for tree in model.estimators_]
        indicators, offsets = model.decision_path(data.X)
        expected = hstack(paths).toarray(), np.cumsum([0, *(path.shape[1] for path in paths)])
        yield compare_output(model, "decision_path", (indicators.toarray(), offsets), expected)
        model = data.fit(_create_model(data, min_impurity_decrease=100.0, n_estimators=1))
        yield from compare_attributes(model, feature_importances_=np.zeros(data.X.shape[1]))


def verify_several_outputs(seed: int) -> Comparisons:
    """Outputs that are mixed up, or are not the means of the trees' outputs."""
    rules.require_release(1, 4)
    regression, binary, multiclass = list_task_datasets(seed)
    for data in (
        replace(regression, y=np.c_[regression.y, regression.X[:, 1]]),
        replace(binary, y=np.c_[binary.y, multiclass.y % 2, multiclass.y > 0]),
    ):
        model = data.fit(_create_model(data, oob_score=True, n_estimators=5))
        method = "predict_proba" if is_classifier(model) else "predict"
        outputs = np.array([getattr(tree, method)(data.X) for tree in model.estimators_])
        mean = outputs.mean(axis=0)
        yield from compare_attributes(model, n_outputs_=data.y.shape[1])
        yield compare_output(model, method, getattr(model, method)(data.X), mean)
        if is_classifier(model):
            yield from compare_attributes(model, classes_=[[0, 1]] * 3, n_classes_=[2] * 3)
            yield compare_output(model, "predict", model.predict(data.X), mean.argmax(axis=2).T)
            p = np.exp(model.predict_log_proba(data.X))
            yield compare_output(model, "exp(predict_log_proba)", p, mean)
            outputs = outputs.transpose(0, 2, 3, 1)
        yield from rules.compare_out_of_bag(model, data, [*outputs])
    # The class weights of the outputs multiply.
    data = data.drop_weights()
    w = np.prod([len(y) / 2 / np.bincount(y)[y] for y in data.y.T], axis=0)
    expected = replace(data, w=w).fit(_create_model(data, bootstrap=False, max_depth=1))
    model = data.fit(rules.clone_with(expected, class_weight="balanced"))
    actual, totals = (one.estimators_[0].tree_.value[0] for one in (model, expected))
    yield Comparison(model, "attribute", "the class shares of a root", actual, totals)


def verify_categorical_features(seed: int) -> Comparisons:
    """Categories that are split as numbers."""
    rules.require_release(1, 10)
    data = generate_dataset(seed)
    data = replace(data, y=data.X[:, CATEGORY_COLUMN] % 2)
    stump: dict[str, Any] = {
        "max_depth": 1,
        "n_estimators": 1,
        "categorical_features": [CATEGORY_COLUMN],
    }
    for variant in data.add_missing_values(), data.convert_to_frame():
        is_known = ~np.isnan(np.asarray(variant.X)[:, CATEGORY_COLUMN])
        variant = replace(variant, y=np.where(is_known, data.y, 0))
        model = variant.fit(_create_model(data, **stump, bootstrap=False))
        yield compare_output(model, "predict", model.predict(variant.X), variant.y)
        yield from compare_with_data(model, variant)
        yield from compare_attributes(model, is_categorical_=[False, False, False, True, False])


def verify_embedding(seed: int) -> Comparisons:
    """An embedding that is not the indicators of the leaves of random trees."""
    data = generate_dataset(seed)
    for is_sparse in True, False:
        model = ensemble.RandomTreesEmbedding(2, sparse_output=is_sparse, random_state=0)
        embedding = data.fit(model).transform(data.X)
        yield compare_output(model, "issparse of transform", issparse(embedding), is_sparse)
        leaves = [tree.apply(data.X) for tree in model.estimators_]
        expected = np.hstack([ids[:, None] == np.unique(ids) for ids in leaves])
        actual = embedding.toarray() if is_sparse else embedding
        yield compare_output(model, "transform", actual, expected)
        counts = [tree.max_features_ for tree in model.estimators_]
        yield Comparison(model, "attribute", "max_features_ of the trees", counts, [1, 1])
        sizes = [tree.tree_.n_node_samples[0] for tree in model.estimators_]
        yield Comparison(model, "attribute", "the rows of the trees", sizes, [len(data.y)] * 2)


def verify_equivalent_fits(seed: int) -> Comparisons:
    """A result that depends on threads, logging, sparse input, an earlier fit or a warm start."""
    regression, _, multiclass = list_task_datasets(seed)
    for data in regression, multiclass:
        model = _create_model(data, oob_score=True, n_estimators=3, max_depth=1)
        yield from rules.compare_equivalent_fits(model, data, is_classifier(model))
        yield from rules.compare_warm_start(model, data)
    column = replace(regression, y=regression.y[:, None])
    model = regression.fit(_create_model(regression))
    expected = read_outputs(model, column.X)
    yield from compare_outputs(
        model, "for a column y", read_outputs(column.fit(model), column.X), expected
    )


def verify_data_frames(seed: int) -> Comparisons:
    """Lost feature names, or another result for a data frame."""
    data = generate_dataset(seed, 2)
    yield from rules.compare_frame_fit(_create_model(data), data)


SCENARIOS = [
    verify_defaults,
    verify_samples,
    verify_members,
    verify_several_outputs,
    verify_categorical_features,
    verify_embedding,
    verify_equivalent_fits,
    verify_data_frames,
]
