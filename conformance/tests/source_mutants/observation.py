"""Fits a workload, and reads every public output and fitted attribute of the model."""

import inspect
import pickle
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from numbers import Number

import numpy as np
from scipy import sparse

from source_mutants.workloads import create_estimator

METHODS = (
    "predict predict_proba predict_log_proba decision_function transform apply staged_predict"
    " staged_predict_proba staged_decision_function"
)
# XGBoost documents these fitted attributes without a trailing underscore.
UNSUFFIXED = ("best_score", "best_iteration")


def observe_workload(workload):
    """Return the outputs by name. One that raises is left out."""
    np.random.seed(0)
    model = create_estimator(workload.library, workload.estimator, workload.parameters)
    data = workload.data
    for changes in workload.earlier_fits:
        final = {name: model.get_params()[name] for name in changes}
        model.set_params(**changes).fit(data.X, data.y, **workload.fit_options)
        model.set_params(**final)
    model.fit(data.X, data.y, **workload.fit_options)
    model = workload.finish(model) if workload.finish else model
    model = pickle.loads(pickle.dumps(model)) if workload.is_pickled else model
    readers = {
        name: partial(getattr, model, name)
        for name in dir(model)
        if name in UNSUFFIXED or (name.endswith("_") and not name.startswith("_"))
    }
    for name in METHODS.split():
        readers[name] = partial(_call_method, model, name, data.X_query)
        if name.startswith("predict"):
            for index, options in enumerate(workload.predict_options):
                readers[f"{name} {index}"] = partial(readers[name], **options)
    for name in "score", "staged_score":
        readers[name] = partial(_call_method, model, name, data.X, data.y)
    observations = {}
    for name, read_output in readers.items():
        with suppress(Exception):
            observations[name] = _convert_value(read_output())
    return observations


def _call_method(model, name, *arguments, **options):
    return getattr(model, name)(*arguments, **options)


def _convert_value(value):
    """Return `value` as nested lists of arrays. A fitted member is reduced to its class name."""
    if sparse.issparse(value):
        return value.toarray()
    if isinstance(value, Mapping):
        return [[np.array(key), _convert_value(item)] for key, item in value.items()]
    if isinstance(value, list | tuple | Iterator) or getattr(value, "dtype", None) == "O":
        return [_convert_value(item) for item in value]
    if isinstance(value, np.ndarray | np.generic | Number | str):
        return np.array(value)
    return np.array(value.__name__ if inspect.isroutine(value) else type(value).__name__)


def is_same_observation(first, second):
    if isinstance(first, list) or isinstance(second, list):
        is_aligned = type(first) is type(second) and len(first) == len(second)
        return is_aligned and all(map(is_same_observation, first, second))
    if first.shape != second.shape or "U" in (first.dtype.kind, second.dtype.kind):
        return np.array_equal(first, second)
    return np.allclose(first, second, rtol=1e-9, atol=1e-12, equal_nan=True)
