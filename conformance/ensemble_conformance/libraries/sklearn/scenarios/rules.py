"""The rules that several of scikit-learn's ensembles share."""

from __future__ import annotations

import pickle
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from joblib import parallel_backend
from scipy.sparse import csc_matrix, csr_matrix
from sklearn.base import clone, is_classifier
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.metrics import accuracy_score, r2_score

from ensemble_conformance.libraries.scenario_data import Dataset
from ensemble_conformance.libraries.scenario_rules import (
    compare_outputs,
    compare_with_data,
    read_outputs,
)
from ensemble_conformance.libraries.scenarios import (
    Comparison,
    Comparisons,
    compare_attributes,
    compare_output,
    import_optional,
    require,
)
from ensemble_conformance.libraries.sklearn.parameters import RELEASE

# The default solver of old releases fails beside a new SciPy. Only clones of these are fitted.
RIDGE = Ridge(solver="svd")
RIDGE_CLASSIFIER = RidgeClassifier(solver="svd")
STABLE_ATTRIBUTES = (
    "feature_importances_",
    "train_score_",
    "validation_score_",
    "oob_scores_",
    "oob_improvement_",
    "oob_score_",
    "n_estimators_",
    "n_iter_",
)


def require_release(*release: int) -> None:
    require(release <= RELEASE, f"scikit-learn {'.'.join(map(str, release))}")


def clone_with(model: Any, **parameters: Any) -> Any:
    return clone(model).set_params(**parameters)


def reload_model(model: Any) -> Any:
    return pickle.loads(pickle.dumps(model))


def audit_model(model: Any, data: Dataset, eval_set: Any = None) -> Comparisons:
    """Give the fitted `model` to the verifier of `audit`."""
    require_release(1, 7, 2)
    module = import_optional(
        "ensemble_conformance.libraries.scenario_audit", "ensemble-oracle in its interpreter"
    )
    failure = module.find_audit_failure(model, data, eval_set)
    yield Comparison(model, "audit", "the audit", failure, None)
    yield from compare_with_data(model, data)


def get_size_parameter(model: Any) -> str:
    return "max_iter" if hasattr(model, "max_iter") else "n_estimators"


def compare_stages(model: Any, data: Dataset) -> Comparisons:
    """Compare each staged method with fits of 1 and of all rounds. `model` is not fitted."""
    size = get_size_parameter(model)
    X = data.X_query
    first = read_outputs(data.fit(clone_with(model, **{size: 1})), X)
    last = read_outputs(data.fit(model), X)
    yield from compare_with_data(model, data)
    round_count = getattr(model, "n_iter_", None) or len(model.estimators_)
    for name in last:
        stages = [*getattr(model, f"staged_{name}")(X)]
        if last[name].ndim == 1 and name == "decision_function":
            # GradientBoosting yields columns.
            stages = [np.ravel(stage) for stage in stages] if hasattr(model, "init_") else stages
        yield compare_output(model, f"the length of staged_{name}", len(stages), round_count)
        yield compare_output(model, f"staged_{name}[0]", stages[0], first[name])
        yield compare_output(model, f"staged_{name}[-1]", stages[-1], last[name])
    if "decision_function" in last:
        shape = last["predict_proba"].shape
        expected = shape[:1] if shape[1] == 2 else shape
        actual = last["decision_function"].shape
        yield compare_output(model, "the shape of decision_function", actual, expected)


def compare_equivalent_fits(model: Any, data: Dataset, is_sparse: bool = True) -> Comparisons:
    """Compare the fit of `model` with those that may differ only in speed and in their log."""

    def read_fit(fitted: Any, variant: Dataset = data) -> dict[str, Any]:
        return read_outputs(fitted, variant.X, STABLE_ATTRIBUTES)

    given = deepcopy(data)
    expected = read_fit(given.fit(model))
    yield compare_output(model, "the arguments after fit", vars(given), vars(data))
    accepted = model.get_params(deep=False)
    for values in {"verbose": 1}, {"verbose": 2, "n_jobs": 3}:
        settings = {name: values[name] for name in values if name in accepted}
        with parallel_backend("threading"):
            actual = read_fit(data.fit(clone_with(model, **settings))) if settings else expected
        yield from compare_outputs(model, f"with {settings}", actual, expected)
    for container in (csr_matrix, csc_matrix) if is_sparse else ():
        variant = data.map_features(container)
        actual = read_fit(variant.fit(clone(model)), variant)
        # A tie between features changes the importances.
        actual["feature_importances_"] = expected.get("feature_importances_")
        actual = {k: v.toarray() if hasattr(v, "toarray") else v for k, v in actual.items()}
        yield from compare_outputs(model, f"of a {container.__name__}", actual, expected)
    reloaded = reload_model(model)
    yield from compare_outputs(model, "after pickling", read_fit(reloaded), expected)
    yield from compare_outputs(model, "of a second fit", read_fit(data.fit(reloaded)), expected)


def compare_warm_start(model: Any, data: Dataset, first_size: int = 1) -> Comparisons:
    """Compare one fit of `model` with a fit of `first_size` members that is continued."""
    size = get_size_parameter(model)
    expected = read_outputs(data.fit(model), data.X_query, STABLE_ATTRIBUTES)
    resumed = data.fit(clone_with(model, warm_start=True, **{size: first_size}))
    first = np.ravel(getattr(resumed, "estimators_", [None]))[0]
    data.fit(resumed.set_params(**{size: getattr(model, size)}))
    is_kept = np.ravel(getattr(resumed, "estimators_", [None]))[0] is first
    yield Comparison(model, "attribute", "whether a warm start keeps a member", is_kept, True)
    actual = read_outputs(resumed, data.X_query, STABLE_ATTRIBUTES)
    yield from compare_outputs(model, "after a warm start", actual, expected)
    if size == "n_estimators" and not hasattr(model, "init_"):
        actual = read_outputs(data.fit(resumed), data.X_query, STABLE_ATTRIBUTES)
        yield from compare_outputs(model, "after a warm start that adds none", actual, expected)


def compare_frame_fit(model: Any, data: Dataset) -> Comparisons:
    """Compare the fits of `model` to arrays and to data frames."""
    frames = data.convert_to_frame()
    expected = read_outputs(data.fit(clone(model)), data.X_query)
    actual = read_outputs(frames.fit(model), frames.X_query)
    yield from compare_outputs(model, "of a data frame", actual, expected)
    yield from compare_with_data(model, frames)


def compare_out_of_bag(model: Any, data: Dataset, outputs: Sequence[Any]) -> Comparisons:
    """`outputs` has each member's predictions or probabilities for the training rows."""
    rows = np.arange(len(data.y))
    is_out = np.array([~np.isin(rows, sample) for sample in model.estimators_samples_])
    has_value = is_out.any(axis=0)
    shares = is_out[:, has_value] / is_out.sum(axis=0)[has_value]
    expected = np.einsum("mi,mi...->i...", shares, np.array(outputs)[:, has_value])
    name = "oob_decision_function_" if is_classifier(model) else "oob_prediction_"
    values = getattr(model, name)
    yield Comparison(model, "attribute", name, values[has_value], expected)
    if not is_classifier(model):
        score = r2_score(data.y, values)
    elif data.y.ndim == 1:
        score = accuracy_score(data.y, model.classes_[values.argmax(axis=1)])
    else:
        score = accuracy_score(data.y, values.argmax(axis=1))
    yield from compare_attributes(model, oob_score_=score)
