"""The settings under which a failure disappears."""

from collections.abc import Iterator
from dataclasses import replace

from ensemble_conformance.cases.shrink import select_columns
from ensemble_conformance.diagnosis.localization.fit import Fit, is_failing, is_passing
from ensemble_conformance.reporting.explanation.notation import Notation

# At 0, each of these has no effect.
PENALTIES = ("l1", "l2", "min_gain", "min_leaf_weight")


def describe_conditions(fit: Fit) -> str | None:
    """Return which single changes to the failing `fit` make it pass, and which do not."""
    fits = dict(_vary_case(fit))
    for name in PENALTIES:
        fits |= remove_penalty(fit, name)
    clauses = [
        f"It is {outcome} {'; '.join(changes)}."
        for outcome, has_outcome in (("right", is_passing), ("still wrong", is_failing))
        if (changes := [change for change, other in fits.items() if has_outcome(other)])
    ]
    heading = (
        f"A case of {len(fit.case.y)} rows, which is first wrong in round {fit.failure.round},"
        " was fitted again with one change at a time."
    )
    return " ".join([heading, *clauses]) if clauses else None


def remove_penalty(fit: Fit, name: str) -> dict[str, Fit]:
    """Return the fit with the parameter for the convention `name` at 0, by its description.

    There is none unless probing found that parameter.
    """
    if not (fit.undeclared and name in fit.undeclared.suggested and name in fit.conventions):
        return {}
    parameter, _ = fit.undeclared.suggested[name]
    reply = fit.runner.fit(replace(fit.case, options={"parameters": {parameter: 0}}))
    offer = replace(fit.runner.offer, conventions=fit.conventions | {name: 0})
    result = replace(fit.runner, offer=offer).verify_reply(fit.case, reply)
    return {f"with {parameter} = 0": replace(fit, result=result)}


def _vary_case(fit: Fit) -> Iterator[tuple[str, Fit | None]]:
    case = fit.case
    notation = Notation(fit.runner.offer.parameter_names or {})
    if case.sample_weight:
        yield "without sample weights", fit.refit(sample_weight=None)
    for name, value in ("learning_rate", 1.0), ("max_depth", 1):
        if getattr(case, name) != value:
            yield f"with {notation.format_setting(name, value)}", fit.refit(**{name: value})
    if len(case.X[0]) > 1:
        yield "with one column", fit.refit(X=select_columns(case, [0]).X)
