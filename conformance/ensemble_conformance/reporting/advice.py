"""Where to look for the fault, by the causes or the step that a failure names."""

from collections.abc import Iterator

from ensemble_conformance.core.protocol import BOOSTING
from ensemble_conformance.reporting.results import Result

_GRADIENT = (
    "Compare g, and the hessian h if it is shown, with what your loss computes for each row:"
    " the sign, any constant factor, the weight, and the scores that it is evaluated at."
)
_SAME_SCORES = " If that is right, an adjacent step of the round may give the same scores."
_BOOSTING_ADVICE = {
    "start": "Compare the formula with the code that sets the initial score, and with its weights.",
    "gradient": _GRADIENT + _SAME_SCORES,
    "response": (
        "Compare p, z and h with your working response and weight for each row, and look"
        " for clipping or a floor." + _SAME_SCORES
    ),
    "split": (
        "Print the gain of both splits in your split search. If the gains differ from these, the"
        " gain formula is wrong. If the best split is never tried, look at the candidate"
        " thresholds, the features, max_depth and other limits. If its split breaks a limit,"
        " look at that test."
    ),
    "leaf": (
        "Compare the formula with the code that sets a leaf's value: the rows that it uses, their"
        " weights and any penalty. If a row has another leaf's value, look at the threshold"
        " comparison in predict." + _SAME_SCORES
    ),
    "column": "Compare these gains with those by which your linear learner picks its column.",
    "slope": (
        "Compare the formula with your linear learner's slope: the centering and the weights."
        + _SAME_SCORES
    ),
    "update": (
        "Look at the line that adds a round's fit to the scores, and at how the learning rate"
        " enters it. If the steps need more leaves than max_depth allows, look at that limit."
    ),
    "stop": "Look at the bounds of the training loop, and at each condition that ends it early.",
    "vote": "Compare the class weights with those from which your tree's leaf takes its label.",
    "alpha": "Compare the error and alpha with the lines that compute them in this round.",
    "reweight": (
        "Compare the new weights with those after your weight update: the rows that it changes,"
        " the factor, and the normalization."
    ),
    "perfect": "Look at the branch for a learner whose weighted error is 0.",
    "unseen": (
        "The training rows are right. Look at how predict routes the marked row: the stored"
        " threshold, its comparison, and values that training never saw."
    ),
    "sample": "Look at the code that draws each round's rows.",
    "staged": "Training is right. Look at the code that yields the output of each round.",
}
_ADVICE = {
    "predict": "Training is right. Look at how predict turns the model into its output.",
    "probability": "Training is right. Look at the code that turns scores into probabilities.",
    "second_fit": "Look for state that one fit leaves to the next, such as a cache.",
}


def describe_causes(result: Result) -> Iterator[str]:
    """Yield the lines that show each formula whose change reproduces the failure."""
    yield result.evidence or ""
    for cause in result.causes or ():
        yield f"  The {cause.quantity}" + f" ({cause.legend})" * bool(cause.legend)
        yield f"    expected:    {cause.expected}"
        yield f"    behaves as:  {cause.actual}"


def list_advice(result: Result) -> Iterator[str]:
    """Yield why `result` names its step, and what to do next."""
    if result.causes:
        yield "Next: Compare your code for each formula above with its expected form."
        return
    if result.evidence:
        yield f"Why this step: {result.evidence}"
    if result.outcome == "fail" and (advice := get_advice(result.step or "")):
        yield f"Next: {advice}"


def get_advice(step: str) -> str | None:
    """Return what to do about a failure of `step`, unless its message says that."""
    kind, _, name = step.partition(".")
    if kind in ("", "known", "subject"):
        return None
    if kind in BOOSTING and name in _BOOSTING_ADVICE:
        return _BOOSTING_ADVICE[name]
    if kind == "property" and name not in _ADVICE:
        return "Fit the case with and without that change, and find the first value that differs."
    return _ADVICE.get(name, "Fit the smallest case, and inspect that step in a debugger.")
