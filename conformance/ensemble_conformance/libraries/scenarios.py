"""Scenarios: small fits through a library's estimator classes, compared with their documentation.

A scenario is a generator function of a seed. Its docstring names the faults that it targets.
"""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module
from typing import Any, NamedTuple

from ensemble_conformance.core.protocol import Case, Offer, Reply
from ensemble_conformance.libraries.adapter import Adapter

# A tie can make two correct fits differ, so a seed selects one of a few tested data sets.
DATASET_COUNT = 5


class Comparison(NamedTuple):
    """A value that `model` gives, and what follows from its documentation and its other values."""

    model: Any
    step: str
    name: str
    actual: Any
    expected: Any


class ScenarioUnsupportedError(Exception):
    """The installed packages cannot run a scenario."""


Comparisons = Iterator[Comparison]
Scenario = Callable[[int], Comparisons]


def compare_output(model: Any, name: str, actual: Any, expected: Any) -> Comparison:
    return Comparison(model, "output", name, actual, expected)


def compare_attributes(model: Any, **expected: Any) -> Comparisons:
    for name, value in expected.items():
        yield Comparison(model, "attribute", name, getattr(model, name), value)


def require(condition: object, requirement: str) -> None:
    if not condition:
        raise ScenarioUnsupportedError(f"it needs {requirement}")


def import_optional(name: str, requirement: str | None = None) -> Any:
    """Return the module `name`, or end the scenario if this interpreter cannot import it."""
    try:
        return import_module(name)
    except (ImportError, SyntaxError):
        raise ScenarioUnsupportedError(f"it needs {requirement or name}") from None


class ScenarioAdapter(Adapter):
    """One offer of `estimator_api`. A scenario `verify_warm_start` is the check `warm-start`."""

    def __init__(self, variant: str, estimator: str, scenarios: Sequence[Scenario]) -> None:
        self.scenarios = {
            scenario.__name__.removeprefix("verify_").replace("_", "-"): scenario
            for scenario in scenarios
        }
        targets = {name: scenario.__doc__ or "" for name, scenario in self.scenarios.items()}
        options = {"scenarios": {n: t[:1].lower() + t[1:].rstrip(".") for n, t in targets.items()}}
        self.algorithms = [
            Offer("estimator_api", None, "", variant=variant, estimator=estimator, options=options)
        ]

    def fit(self, case: Case) -> Reply:
        options = case.options or {}
        if options.get("scenario") not in self.scenarios:
            return Reply(unsupported=f"its scenarios are {', '.join(self.scenarios)}")
        scenario = self.scenarios[options["scenario"]]
        comparisons: list[Comparison] = []
        error = None
        try:
            # Some fits are verbose.
            with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                comparisons.extend(scenario(options.get("seed", 0) % DATASET_COUNT))
        except ScenarioUnsupportedError as reason:
            return Reply(unsupported=str(reason))
        except Exception as cause:  # an earlier comparison may show the wrong value behind it
            error = f"{type(cause).__name__}: {cause}"
        models = {id(entry.model): entry.model for entry in comparisons}
        descriptions = {key: _describe_model(model) for key, model in models.items()}
        entries = [
            entry._replace(model=descriptions[id(entry.model)])._asdict() for entry in comparisons
        ]
        return Reply(details={"comparisons": entries, "error": error})


def _describe_model(model: Any) -> str:
    return model.__name__ if isinstance(model, type) else " ".join(repr(model).split())
