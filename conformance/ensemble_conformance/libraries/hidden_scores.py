"""The scores that `predict` computes and turns into labels. It needs only Python 3.9 and NumPy."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from types import FrameType
from typing import Any

import numpy as np

from ensemble_conformance.libraries.score_reading import UnreadableScoresError

# A score is often passed straight to one of these, and never stored.
LABEL_FUNCTIONS: dict[str, Callable[..., Any]] = {"sign": np.sign, "argmax": np.argmax}


@dataclass(frozen=True)
class Variable:
    """A value at one line of a model's own method. Called with a model and X, it returns it."""

    function: str
    line: int
    name: str

    def __call__(self, model: Any, X: Any) -> Any:
        values = record_variables(model, X, self).get(self)
        if values is None:
            raise UnreadableScoresError(f"predict does not compute {self} for each row")
        return values

    def __str__(self) -> str:
        return f"{self.name} at line {self.line} of {self.function}"


def record_variables(model: Any, X: Any, only: Variable | None = None) -> dict[Variable, Any]:
    """Return each value of `model.predict(X)` that has an entry for each row, the last one last."""
    values: dict[Variable, list[Any]] = {}

    def record(frame: FrameType, name: str, value: Any) -> None:
        if only and (only.line != frame.f_lineno or only.name != name):
            return
        if isinstance(value, (float, int, list)) or hasattr(value, "dtype"):
            variable = Variable(frame.f_code.co_name, frame.f_lineno, name)
            with suppress(TypeError, ValueError):  # a list of other objects, or a ragged one
                array = np.array(value).squeeze()
                if array.dtype.kind in "fi":
                    values[variable] = values.pop(variable, [])
                    values[variable].append(array)

    def trace(frame: FrameType, event: str, result: Any) -> Any:
        if event == "call" and frame.f_locals.get("self") is not model:
            return None
        for name, value in frame.f_locals.items():
            record(frame, name, value)
        if event == "return":
            record(frame, "the result", result)
        return trace

    def watch(name: str) -> Callable[..., Any]:
        def call(value: Any, *arguments: Any, **options: Any) -> Any:
            record(sys._getframe(1), f"the argument of {name}", value)
            return LABEL_FUNCTIONS[name](value, *arguments, **options)

        return call

    previous = sys.gettrace()
    vars(np).update({name: watch(name) for name in LABEL_FUNCTIONS})
    sys.settrace(trace)
    try:
        model.predict(X)
    finally:
        sys.settrace(previous)
        vars(np).update(LABEL_FUNCTIONS)
    by_row = {variable: _arrange_by_row(arrays, len(X)) for variable, arrays in values.items()}
    return {variable: array for variable, array in by_row.items() if array is not None}


def _arrange_by_row(arrays: list[Any], row_count: int) -> Any:
    """Return the last of `arrays` if it covers all rows, or all of them if each is one row's."""
    if arrays[-1].shape in ((row_count,), (row_count, 2)):
        return arrays[-1]
    if len(arrays) == row_count and {array.shape for array in arrays} in ({()}, {(2,)}):
        return np.array(arrays)
    return None
