"""How to fit any estimator to a case, and read its outputs. It needs only Python 3.9 and NumPy."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from importlib import import_module
from inspect import signature
from io import StringIO
from typing import Any, Literal

import numpy as np

from ensemble_conformance.core.protocol import Case
from ensemble_conformance.libraries.constructor import Constructor
from ensemble_conformance.libraries.parameter_names import SEED, WEIGHT_NAMES, find_numbers

TARGET_NAMES = ("y", "labels", "label", "targets", "target")
# How it takes data: as arrays, with y as a column, as pandas objects, or as lists.
Container = Literal["array", "column", "pandas", "list"]


@dataclass(frozen=True)
class Output:
    """A method of the fitted model, or a function of the model and X."""

    method: str | Callable[[Any, Any], Any]
    options: dict[str, Any] = field(default_factory=dict)


PREDICT = Output("predict")
PREDICT_PROBA = Output("predict_proba")


@dataclass
class Trainer:
    """`names` has the parameter for each field of a case, and `labels` the name of each class.

    `increments` has what is added to a field, for an estimator that counts in another way.
    """

    constructor: Constructor
    names: dict[str, str]
    increments: dict[str, int]
    labels: Sequence[int] | None = None
    container: Container = "array"
    seed: int = 0

    def __post_init__(self) -> None:
        method = getattr(self.constructor.create(), self.constructor.method)
        self._arguments = [*signature(method).parameters]
        self.weight_name = next((n for n in WEIGHT_NAMES if n in self._arguments), None)

    def get_parameters(self, case: Case) -> dict[str, Any]:
        """Return the parameters that `case` sets. A seed makes each refit break ties alike."""
        values = self.constructor.values
        seeds = [name for name in find_numbers(SEED, values) if self.seed or values[name] is None]
        parameters: dict[str, Any] = dict.fromkeys(seeds, self.seed)
        for case_field, name in self.names.items():
            if (value := getattr(case, case_field)) is not None:
                parameters[name] = value + self.increments.get(case_field, 0)
        return {**parameters, **(case.options or {}).get("parameters", {})}

    def get_data(self, case: Case) -> tuple[list[Any], dict[str, Any]]:
        """Return the positional arguments of the training method, and its weights by name."""
        y = np.array(case.y, dtype=int if case.classifies else float)
        y = np.array(self.labels)[y] if self.labels and case.classifies else y
        data = [self.convert(case.X), self.convert(y[:, None] if self.container == "column" else y)]
        takes_y_first = bool(self._arguments) and self._arguments[0].lower() in TARGET_NAMES
        weights = (
            {str(self.weight_name): np.array(case.sample_weight)} if case.sample_weight else {}
        )
        return data[::-1] if takes_y_first else data, weights

    def convert(self, values: Any) -> Any:
        """Return a table or a vector in the estimator's container."""
        array = values if isinstance(values, np.ndarray) else np.array(values, dtype=float)
        if self.container == "pandas":
            pandas = import_module("pandas")
            return pandas.DataFrame(array) if array.ndim > 1 else pandas.Series(array)
        return array.tolist() if self.container == "list" else array

    def fit(self, case: Case, **changes: Any) -> Any:
        """Return a new model that is fitted to `case`, with `changes` to its parameters."""
        parameters = self.get_parameters(case) | changes
        arguments, settings = self.constructor.get_arguments(parameters)
        data, weights = self.get_data(case)
        with _fix_global_seeds(self.seed), redirect_stdout(StringIO()), redirect_stderr(StringIO()):
            if case.previous:
                model = self.fit(case.previous)
                model.set_params(**{n: v for n, v in parameters.items() if n not in settings})
            else:
                model = self.constructor.estimator_class(**arguments)
            result = getattr(model, self.constructor.method)(*data, **settings, **weights)
        return model if hasattr(model, "predict") else result

    def compute(self, output: Output, model: Any, rows: Any) -> Any:
        """Return the `output` of the fitted `model` on `rows`, as an array."""
        with redirect_stdout(StringIO()):
            if callable(output.method):
                return _to_array(output.method(model, self.convert(rows)))
            return _to_array(getattr(model, output.method)(self.convert(rows), **output.options))

    def compute_stages(self, output: Output, model: Any, rows: Any) -> list[Any] | None:
        """Return the output after each round, or None if the model has no method for that."""
        if not self.is_staged(output):
            return None
        return [*map(_to_array, getattr(model, f"staged_{output.method}")(self.convert(rows)))]

    def is_staged(self, output: Output) -> bool:
        has_method = hasattr(self.constructor.estimator_class, f"staged_{output.method}")
        return has_method and not output.options and "rounds" not in self.increments


def _to_array(output: Any) -> Any:
    """Return a copy, which a model cannot change. One column, or a tuple's first, is a vector."""
    array = np.array(output[0] if isinstance(output, tuple) else output)
    return array[:, 0] if array.shape[1:] == (1,) else array


@contextmanager
def _fix_global_seeds(seed: int) -> Iterator[None]:
    python_state = random.getstate()
    numpy_state = np.random.get_state()
    random.seed(seed)
    np.random.seed(seed)
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
