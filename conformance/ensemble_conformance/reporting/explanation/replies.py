"""A failure of a check in the subject's own terms, with its arithmetic."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ensemble_conformance.core.intervals import Interval
from ensemble_conformance.core.protocol import BOOSTING, Case, Offer, Reply
from ensemble_conformance.core.steps import get_step_title
from ensemble_conformance.reporting.explanation.additive import explain_additive_round
from ensemble_conformance.reporting.explanation.equation import Line
from ensemble_conformance.reporting.explanation.leaves import explain_initial_score
from ensemble_conformance.reporting.explanation.notation import Notation
from ensemble_conformance.reporting.explanation.outputs import explain_output
from ensemble_conformance.reporting.explanation.symptom import Symptom
from ensemble_conformance.reporting.explanation.voting import explain_voting_round
from ensemble_conformance.reporting.results import Result
from ensemble_conformance.verification.arithmetic import OutOfRangeError
from ensemble_conformance.verification.case_context import CaseContext
from ensemble_conformance.verification.inference.nodes import SearchLimitError
from ensemble_conformance.verification.replies.stages import StagedFit
from ensemble_conformance.verification.replies.verifier import verify_reply
from ensemble_conformance.verification.rules.initial_score import find_wrong_initial_score
from ensemble_conformance.verification.rules.losses import get_loss
from ensemble_conformance.verification.verdict import Failure
from ensemble_reference.variants.conventions import Conventions

# Their values are labels or probabilities, and not scores.
UNSCALED_STEPS = ("predict", "probability", "separable", "nan", "sample")


def explain_result(
    result: Result, offer: Offer, case: Case, reply: Reply, failure: Failure
) -> Result:
    """Return `result` with its message and arithmetic in the terms of `offer`.

    `failure` is the verifier's for `case` and `reply`. `result.step` may have been localized.
    """
    if case.algorithm not in BOOSTING or not reply.scores or offer.unverified:
        return result
    step = failure.step.partition(".")[2]
    is_logistic = case.algorithm != "adaboost" and case.classifies and not case.classes
    scale = 2 if is_logistic and offer.log_odds else 1
    notation = Notation(offer.parameter_names or {}, scale)
    own = replace(failure, step=result.step or failure.step)
    if step not in UNSCALED_STEPS and scale != 1:
        values = (x and scale * x for x in (failure.got, failure.expected, failure.bound))
        own = Failure(own.step, own.round, own.detail, own.row, *values)
        result = replace(result, score_scale=scale)
    lines: list[Line] = []
    header: list[Line] = [_describe_settings(notation, offer, case)]
    if is_logistic:
        header.append(f"Scores are {'log-odds (margins)' if scale == 2 else 'half the log-odds'}.")
    if failure.step.startswith(f"{case.algorithm}."):
        # The explanation asks more of the verifier than the verdict did, and may meet its limits.
        with np.errstate(all="ignore"), suppress(OutOfRangeError, SearchLimitError):
            context = _create_context(offer, case, reply, failure)
            faulty_step = own.step.partition(".")[2]
            symptom = Symptom(context, StagedFit.from_reply(reply, context), failure, faulty_step)
            lines = [*_explain_symptom(replace(notation, source_rows=context.source_rows), symptom)]
    arithmetic = notation.format_lines(header + lines) if lines else None
    return replace(result, message=_format_message(result, own), arithmetic=arithmetic)


def _format_message(result: Result, failure: Failure) -> str:
    """Known causes replace the verifier's guess from one fit, in both the title and the detail."""
    if not result.causes:
        return str(failure)
    title = get_step_title(failure.step, result.faulty_quantity)
    title = (
        title if result.faulty_quantity else f"scores, with {len(result.causes)} possible causes,"
    )
    text = str(replace(failure, detail="the row's score is not the expected one"))
    return text.replace(get_step_title(failure.step), title, 1)


def _describe_settings(notation: Notation, offer: Offer, case: Case) -> str:
    settings = {"rounds": case.rounds, "learning_rate": case.learning_rate}
    settings |= {"max_depth": case.max_depth} if case.learner == "tree" else {}
    settings |= {case.loss_parameter_name: case.loss_parameter} if case.loss_parameter else {}
    settings |= {
        name: value
        for name, value in offer.conventions.items()
        if name in notation.names and isinstance(value, int | float)
    }
    return f"Fitted with {', '.join(map(notation.format_setting, settings, settings.values()))}."


def _create_context(offer: Offer, case: Case, reply: Reply, failure: Failure) -> CaseContext:
    """Return the context of the reading of the loss under which the verifier found `failure`."""
    precision = offer.precision or "float64"
    *others, last = get_loss(case).list_readings(
        Conventions(**offer.conventions), case.loss_parameter or 0
    )
    matching = (
        reading
        for reading in others
        if failure in verify_reply(case, reply, reading, precision, every_failure=True).failures
    )
    return CaseContext.from_case(case, next(matching, last), precision).lenient


def _explain_symptom(notation: Notation, symptom: Symptom) -> Iterator[Line]:
    context = symptom.context
    failure = symptom.failure
    if symptom.step == "start":
        if context.conventions.start_weights:
            context = replace(context, w=context.case_weights)
        scores = symptom.fit.stages[0]
        class_index = symptom.class_index
        if context.offset is None and (wrong := find_wrong_initial_score(context, scores[0])):
            class_index = wrong[0]
        columns = {"w": context.w} if context.has_weights else {}
        columns |= (
            {}
            if context.offset is None
            else {"offset": notation.scale * context.offset[:, class_index]}
        )
        columns["initial score"] = notation.scale * scores[:, class_index]
        yield from notation.format_table(context, [symptom.row], columns)
        expected = Interval(failure.expected or 0, failure.bound or 0).scale(notation.scale)
        actual = notation.scale * scores[symptom.row]
        yield from explain_initial_score(notation, context, class_index, expected, actual)
    elif symptom.step in ("predict", "probability", "staged"):
        yield from explain_output(notation, symptom)
    elif symptom.step != "sample":
        explain = (
            explain_voting_round if context.algorithm == "adaboost" else explain_additive_round
        )
        yield from explain(notation, symptom)
