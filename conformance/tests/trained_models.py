"""Small models of each library, their data, and ways to save them and to tamper with them."""

import json
import re
from functools import cache
from importlib import import_module

import numpy as np
from sklearn import ensemble

from optional_dependencies import require_package

LIBRARIES = ["exact", "hist", "xgboost", "lightgbm", "catboost"]


CLASS_PREFIXES_AND_OPTIONS = {
    "xgboost": ("XGB", {"n_jobs": 1}),
    "lightgbm": ("LGBM", {"n_jobs": 1, "verbose": -1}),
    "catboost": ("CatBoost", {"thread_count": 1, "silent": True, "allow_writing_files": False}),
}


def create_estimator(library, is_classifier=False, rounds=6, **settings):
    """Return an unfitted estimator. `rounds=None` keeps the library's default."""
    kind = "Classifier" if is_classifier else "Regressor"
    if rounds:
        settings["max_iter" if library == "hist" else "n_estimators"] = rounds
    if library in CLASS_PREFIXES_AND_OPTIONS:
        require_package(library)
        prefix, options = CLASS_PREFIXES_AND_OPTIONS[library]
        return getattr(import_module(library), prefix + kind)(**options, **settings)
    prefix = {"ada": "AdaBoost", "exact": "GradientBoosting", "hist": "HistGradientBoosting"}
    return getattr(ensemble, prefix[library] + kind)(**{"random_state": 0, **settings})


@cache
def generate_data(classes=0, row_count=500, missing=0.0):
    random = np.random.default_rng(row_count + classes)
    X = random.normal(size=(row_count, 5))
    X[:, 4] = random.integers(0, 6, row_count)
    y = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 4] % 2 + random.normal(size=row_count) / 2
    X[random.random(X.shape) < missing] = np.nan
    if classes:
        y = np.searchsorted(np.quantile(y, np.arange(1, classes) / (classes + 1)), y)
    return X, y


def generate_weights(row_count=500):
    return np.random.default_rng(1).choice([0, 0.3, 1, 2.7, 9], row_count)


def assert_passes(report, *parts):
    assert report.ok, report
    assert all(report.verified[part] for part in ("leaves", *parts)), report


def assert_fails(report, step, round):
    assert report.exit_code == 1, report
    assert (report.failure.step, report.failure.round) == (step, round), report


def edit_xgboost(model, change):
    booster = model.get_booster()
    saved = json.loads(booster.save_raw("json"))
    change(saved["learner"]["gradient_booster"]["model"])
    booster.load_model(bytearray(json.dumps(saved).encode()))
    return model


def edit_lightgbm(model, tree_index, key, change):
    """Change the first number in the line `key` of one tree."""
    head, *trees = re.sub("tree_sizes=.*\n", "", model.booster_.model_to_string()).split("\nTree=")
    trees[tree_index] = re.sub(
        rf"(?<=\n{key}=)\S+", lambda old: repr(change(float(old[0]))), trees[tree_index]
    )
    model.booster_.model_from_string("\nTree=".join([head, *trees]))
    return model


def scale_leaf(library, model, tree_index, factor=None):
    factor = factor or 1 + (1e-9 if library == "exact" else 1e-3)
    if library == "exact":
        model.estimators_[tree_index, 0].tree_.value[-1] *= factor
    elif library == "hist":
        model._predictors[tree_index][0].nodes["value"][-1] *= factor
    elif library == "xgboost":

        def change(saved):
            saved["trees"][tree_index]["split_conditions"][-1] *= factor

        edit_xgboost(model, change)
    elif library == "lightgbm":
        edit_lightgbm(model, tree_index, "leaf_value", lambda value: value * factor)
    else:
        values = model.get_leaf_values()
        first = int(model.get_tree_leaf_counts()[:tree_index].sum())
        values[first + np.flatnonzero(values[first:])[0]] *= factor
        model.set_leaf_values(values)
    return model


FEATURE_NAMES = ["a", "b b", "c", "d", "e"]


def save_model(model, library, suffix):
    path = f"model.{suffix}"
    if suffix == "skops":
        require_package("skops")
        import skops.io

        skops.io.dump(model, path)
    elif library == "catboost":
        model.save_model(path, suffix)
    else:
        (model.booster_ if library == "lightgbm" else model).save_model(path)
    return path
