"""The comparisons that a scenario of `estimator_api` reports."""

from collections.abc import Iterator
from math import isclose
from typing import Any, Literal

import msgspec

from ensemble_conformance.core.errors import SubjectError
from ensemble_conformance.core.intervals import Interval
from ensemble_conformance.core.protocol import Offer
from ensemble_conformance.verification.ensembles.family import Ensemble
from ensemble_conformance.verification.ensembles.fit import Fit
from ensemble_conformance.verification.ensembles.options import ScenarioOptions
from ensemble_conformance.verification.verdict import Finding, RoundResult, Step

# Both values of a comparison take a few dozen operations on numbers of the order of 1.
# In float32, XGBoost also reads `coef_` from a dump that has 6 digits.
TOLERANCES = {"float64": 1e-10, "float32": 1e-5}


class Comparison(msgspec.Struct):
    model: str
    step: Literal["output", "attribute", "default", "audit"]
    name: str
    actual: Any
    expected: Any


class Details(msgspec.Struct):
    comparisons: list[Comparison]
    error: str | None = None  # the exception that ended the scenario


class EstimatorApi(Ensemble[ScenarioOptions]):
    """A scenario counts as one round."""

    name = "Documented behavior"
    options_type = ScenarioOptions
    losses = (None,)
    grows_trees = False

    def get_title(self, offer: Offer) -> str:
        return self.name

    def verify_fit(self, fit: Fit, options: ScenarioOptions) -> Iterator[Finding | Step]:
        details = fit.parse_details(Details)
        tolerance = TOLERANCES[fit.precision]
        for entry in details.comparisons:
            differences = _list_differences(entry.actual, entry.expected, entry.name, tolerance)
            if not (difference := next(differences, None)):
                continue
            path, actual, expected = difference
            detail = f"in {entry.model}, {path}"
            if entry.step == "audit":
                yield fit.create_failure(entry.step, 1, f"{detail} fails: {actual}")
            elif type(actual) is type(expected) is float:
                interval = Interval(expected, tolerance * max(abs(expected), 1))
                yield fit.create_failure(
                    entry.step, 1, f"{detail} is wrong", None, actual, interval
                )
            else:
                detail += f" is {actual!r:.100}, expected {expected!r:.100}"
                yield fit.create_failure(entry.step, 1, detail)
            return
        if details.error:
            raise SubjectError(details.error)
        yield RoundResult.create(details.comparisons)


def _list_differences(
    actual: Any, expected: Any, path: str, tolerance: float
) -> Iterator[tuple[str, Any, Any]]:
    """Yield the path and both values of each entry in which two JSON values differ."""
    if actual == expected:
        return
    match actual, expected:
        case list(), list() if len(actual) == len(expected):
            for index, pair in enumerate(zip(actual, expected)):
                yield from _list_differences(pair[0], pair[1], f"{path}[{index}]", tolerance)
        case list(), list():
            yield f"the length of {path}", len(actual), len(expected)
        case dict(), dict() if actual.keys() == expected.keys():
            for key, value in expected.items():
                yield from _list_differences(actual[key], value, f"{path}[{key!r}]", tolerance)
        case int() | float(), int() | float():
            if not isclose(actual, expected, rel_tol=tolerance, abs_tol=tolerance):
                yield path, actual, expected
        case _:
            yield path, actual, expected
