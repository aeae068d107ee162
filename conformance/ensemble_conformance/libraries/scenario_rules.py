"""The rules that hold for any estimator in scikit-learn's style."""

from __future__ import annotations

import re
from ast import literal_eval
from collections.abc import Iterable, Iterator
from inspect import signature
from typing import Any

import numpy as np

from ensemble_conformance.libraries.scenario_data import Dataset
from ensemble_conformance.libraries.scenarios import (
    Comparison,
    Comparisons,
    compare_attributes,
    compare_output,
)

PREDICT_METHODS = ("predict", "predict_proba", "decision_function", "transform")
# A numpydoc entry, such as "tol : float, default=1e-4" or "n : int, optional (default=31)".
DOCUMENTED_DEFAULT = re.compile(
    r"^ *(\w+) ?: .*default ?= ?(True|False|-?[\d.]+(?:e-?\d+)?|\([\d, ]+\))\)?$", re.MULTILINE
)
MIN_PROBABILITY_GAP = 1e-6


def compare_defaults(classes: Iterable[type[Any]]) -> Comparisons:
    """Compare each default that is a number, a flag or a tuple with that in the docstring."""
    for cls in classes:
        methods = [getattr(cls, name) for name in ("fit", "predict") if hasattr(cls, name)]
        documents = [(cls, f"{cls.__doc__}\n{cls.__init__.__doc__}")]
        for function, text in documents + [(method, method.__doc__ or "") for method in methods]:
            parameters = signature(function).parameters
            for name, literal in DOCUMENTED_DEFAULT.findall(text):
                actual = parameters[name].default if name in parameters else None
                # Any other value marks a deprecation.
                if isinstance(actual, (int, float, tuple)):
                    yield Comparison(cls, "default", name, actual, literal_eval(literal))


def compare_with_data(model: Any, data: Dataset) -> Comparisons:
    """Compare the attributes that describe `data`, and a classifier's outputs with one another."""
    X = data.X_query
    yield from compare_attributes(model, n_features_in_=X.shape[1])
    if hasattr(X, "columns"):
        yield from compare_attributes(model, feature_names_in_=[*X.columns])
    if data.y.dtype.kind == "f" or data.y.ndim > 1:
        return
    classes = np.unique(data.y)
    yield from compare_attributes(model, classes_=classes)
    if "n_classes_" in {*vars(model), *dir(type(model))}:
        yield from compare_attributes(model, n_classes_=len(classes))
    labels = model.predict(X)
    yield compare_output(model, "the shape of predict", labels.shape, X.shape[:1])
    if not hasattr(model, "predict_proba"):
        return
    p = model.predict_proba(X)
    yield compare_output(model, "the shape of predict_proba", p.shape, (X.shape[0], len(classes)))
    is_decided = np.diff(np.sort(p))[:, -1] > MIN_PROBABILITY_GAP
    yield compare_output(
        model, "predict", labels[is_decided], classes[p.argmax(axis=1)][is_decided]
    )
    if hasattr(model, "predict_log_proba"):
        yield compare_output(model, "exp(predict_log_proba)", np.exp(model.predict_log_proba(X)), p)


def read_outputs(model: Any, X: Any, attributes: Iterable[str] = ()) -> dict[str, Any]:
    """Return, by name, each of PREDICT_METHODS and of `attributes` that `model` has."""
    outputs = {name: getattr(model, name)(X) for name in PREDICT_METHODS if hasattr(model, name)}
    return outputs | {name: getattr(model, name) for name in attributes if hasattr(model, name)}


def compare_outputs(
    model: Any, circumstance: str, actual: dict[str, Any], expected: dict[str, Any]
) -> Iterator[Comparison]:
    """Compare two results of `read_outputs`, which `circumstance` must not change."""
    for name, value in expected.items():
        yield compare_output(model, f"{name} {circumstance}", actual.get(name), value)
