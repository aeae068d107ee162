"""A run as JSON, with each number a decimal string."""

from dataclasses import fields, is_dataclass
from typing import Any

from ensemble_conformance.tracing.formatting import format_decimal
from ensemble_conformance.tracing.run import Run
from ensemble_conformance.tracing.steps import compute_metrics, list_steps

FORMAT = 1


def build_record(run: Run) -> dict[str, Any]:
    results = {
        "scores": run.scores,
        "predictions": run.compute_predictions(run.round_count),
        "rounds": [_build_round(run, m) for m in range(1, run.round_count + 1)],
    }
    if hasattr(run.model, "probabilities"):
        results["probabilities"] = run.model.probabilities(run.case.rows)
    return {
        "format": FORMAT,
        "digits": run.digits,
        "case": run.case.request(),
        "features": run.problem.features,
        "classes": run.problem.classes,
        **vars(run.problem.variant),
        "stopped": run.stop_reason,
        "diverged": run.divergence is not None,
        **_format_numbers(results, run.digits),
    }


def _build_round(run: Run, m: int) -> dict[str, Any]:
    quantities: dict[str, Any] = {"round": m, "learners": []}
    for step in list_steps(run, m):
        quantities |= step.values | step.columns
        quantities["learners"] += step.learners
    return quantities | compute_metrics(run, m)


def _format_numbers(value: Any, digits: int) -> Any:
    """Return `value` with each mpmath number in it as a string, and each dataclass as a dict."""
    if hasattr(value, "_mpf_"):
        return format_decimal(value, digits)
    if isinstance(value, frozenset):  # categories, in which None stands for a missing value
        value = sorted(value, key=lambda code: (code is None, code))
    if isinstance(value, list):
        return [_format_numbers(entry, digits) for entry in value]
    if is_dataclass(value):
        value = {entry.name: getattr(value, entry.name) for entry in fields(value)}
    if isinstance(value, dict):
        return {name: _format_numbers(entry, digits) for name, entry in value.items()}
    return value
