"""The arithmetic of a wrong prediction, probability or staged output."""

from collections.abc import Iterator

import numpy as np

from ensemble_conformance.reporting.explanation.equation import Equation, Line
from ensemble_conformance.reporting.explanation.notation import Notation
from ensemble_conformance.reporting.explanation.symptom import Symptom


def explain_output(notation: Notation, symptom: Symptom) -> Iterator[Line]:
    """Yield how the failing row's output follows from its scores."""
    context = symptom.context
    got = symptom.failure.got
    expected = symptom.failure.expected
    if symptom.failure.row is None:
        return
    stages = notation.scale * symptom.fit.stages[: symptom.failure.round + 1, symptom.row]
    scores = stages[-1]
    score = scores[symptom.class_index]
    if context.class_count:
        yield f"The row's scores by class: {notation.format_numbers(scores)}."
    else:
        yield f"The row's scores, from the initial one on: {notation.format_numbers(stages[:, 0])}."
    if expected is None or got is None:
        yield "The probability of a class must rise with its vote, and lie between 0 and 1."
    elif symptom.step == "staged":
        name = f"staged output of round {symptom.failure.round}"
        values = notation.scale * expected, ["score"], notation.scale * got
        yield Equation.create(name, *values, score=score)
    elif symptom.step == "probability":
        total = np.exp(scores).sum()
        is_log_odds = notation.scale == 2 or context.algorithm == "adaboost"
        formula = "1/(1 + exp(-score))" if is_log_odds else "1/(1 + exp(-2*score))"
        formula = "exp(score)/sum_of_exp" if context.class_count else formula
        name = f"probability of class {symptom.class_index if context.class_count else 1}"
        yield Equation.create(name, expected, [formula], got, score=score, sum_of_exp=total)
    elif context.case.classifies:
        rule = "the class of the largest score" if context.class_count else "1 if score > 0 else 0"
        yield Equation.create(f"label = {rule}", expected, [], got)
    else:
        yield Equation.create("prediction", expected, ["score", "exp(score)"], got, score=score)
