"""One failure or known issue as a Markdown bug report, which needs only the library."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ensemble_conformance.core.errors import UsageError
from ensemble_conformance.core.steps import get_step_title
from ensemble_conformance.reporting.advice import describe_causes
from ensemble_conformance.reporting.pages import render_template
from ensemble_conformance.reporting.results import Result
from ensemble_conformance.reporting.run_results import RunResults
from ensemble_conformance.reporting.summary import list_deviations

MAX_LISTED_NAMES = 20
# By step, for a failure that has no one expected value.
EXPECTATIONS = {
    "perfect": "A learner without error decides every prediction: its vote weight is infinite.",
    "sample": "Each round draws its rows at random, so that each row is in some samples only.",
    "split": "The split of the largest gain among those that the limits allow.",
    "stop": "Training and splitting go on until a limit is reached, or nothing can be gained.",
    "nan": "A number.",
}


@dataclass(frozen=True)
class Bug:
    title: str
    description: str
    versions: dict[str, str]
    instructions: str
    code: str
    actual: str
    expected: str
    arithmetic: list[str]
    parameters: str = ""

    def render(self) -> str:
        return render_template("bug_report.md", [], bug=self)


def select_deviation[T](candidates: dict[str, T], name: str | None, listed: Iterable[str]) -> T:
    """Return the candidate called `name`, or the first. An error lists the names in `listed`."""
    if not candidates:
        raise UsageError("the report has no failure and no known issue")
    if name and name not in candidates:
        names = ", ".join([*listed][:MAX_LISTED_NAMES])
        raise UsageError(f"the report has no deviation {name!r}; it has {names}")
    return candidates[name] if name else next(iter(candidates.values()))


def describe_values(step: str, values: Sequence[object], context: str) -> tuple[str, str]:
    """Return the texts under "Actual" and "Expected", for the `values` got, expected and bound."""
    got, expected, bound = values
    actual = f"{context}." if got is None else f"{context}. The value is {got}."
    if expected is None:
        return actual, EXPECTATIONS.get(step.rpartition(".")[2], "No such result on any input.")
    if isinstance(bound, float) and bound:
        return actual, f"{expected}, to within {bound:.2g} for rounding."
    return actual, f"{expected}{', as in the first fit' * step.startswith('property.')}."


def create_check_bug(report: RunResults, name: str | None) -> Bug:
    """Return the bug of the check or known issue `name`, or else of the report's first."""
    deviations = [d for d in list_deviations(report.results) if d.example.case]
    candidates = {deviation.name: deviation.example for deviation in deviations}
    for result in report.results:
        if result.case and result.outcome in ("fail", "error", "known"):
            candidates.setdefault(result.check, result)
        # The author's case of a known issue is the clearest.
        if result.issue and result.check.endswith(f"/known-{result.issue}"):
            candidates[result.issue] = result
    result = select_deviation(candidates, name, (deviation.name for deviation in deviations))
    estimator = next((e.estimator for e in report.entries if e.offer == result.offer), "")
    step = result.step or ""
    if step == "subject.error":
        summary = "An error on valid input"
        error = re.split(r"\n+Stack trace:", result.message)[0].removeprefix("Error in round 0: ")
        actual, expected = error, "The fit succeeds."
    else:
        summary = f"Wrong {get_step_title(step, result.faulty_quantity).partition(' (')[0]}"
        summary = "Two equivalent fits differ" if step.startswith("property.") else summary
        detail = result.message.partition(": ")[2].partition("; got ")[0]
        actual, expected = describe_values(step, result.own_values, f"{_locate(result)}: {detail}")
    reason = result.reason if result.reason != "recorded" else None
    return Bug(
        f"{estimator or report.subject}: {summary}",
        reason
        or (result.causes and " ".join(" ".join(describe_causes(result)).split()))
        or result.evidence
        or f"{summary} on a case of {len((result.case or {}).get('X', ()))} rows.",
        {report.subject: report.version} | report.environment,
        _describe_snippet(result),
        result.snippet or json.dumps({k: v for k, v in (result.case or {}).items() if k != "op"}),
        actual,
        expected,
        result.arithmetic or [],
    )


def _locate(result: Result) -> str:
    location = f"After round {result.round}" if result.round else "Before the first round"
    return location if result.row is None else f"{location}, in row {result.row} (counted from 0)"


def _describe_snippet(result: Result) -> str:
    if not result.snippet:
        return "Fit these data with these settings, then predict the rows of X and of X_query."
    if (result.step or "").startswith("property."):
        return "This prints the outputs of two fits that should agree, each in its own row order."
    if result.step == "gradient_boosting.start" and result.arithmetic:
        return "The learning rate is so small that this prints the initial score of each row."
    if result.algorithm == "adaboost":
        return "This prints each row's output, which may be its score over the total vote."
    return "This prints the fitted model's output for each row."
