"""The verdict on a boosted fit: a pure function of a case, a reply and the conventions."""

from collections.abc import Container, Iterator
from dataclasses import replace

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.core.protocol import Case, Reply
from ensemble_conformance.verification.case_context import CaseContext
from ensemble_conformance.verification.context import NO_OVERRIDES, RuleOverrides
from ensemble_conformance.verification.replies.additive import verify_additive_rounds
from ensemble_conformance.verification.replies.outputs import verify_outputs
from ensemble_conformance.verification.replies.samples import verify_samples
from ensemble_conformance.verification.replies.stages import StagedFit
from ensemble_conformance.verification.replies.voting import verify_voting_rounds
from ensemble_conformance.verification.rules.initial_score import find_wrong_initial_score
from ensemble_conformance.verification.rules.losses import get_loss
from ensemble_conformance.verification.verdict import Failure, Finding, Verdict
from ensemble_reference.variants.conventions import Conventions


def verify_reply(
    case: Case,
    reply: Reply,
    conventions: Conventions = Conventions(),
    precision: str = "float64",
    *,
    every_failure: bool = False,
    overrides: RuleOverrides = NO_OVERRIDES,
    only_rounds: Container[int] | None = None,
) -> Verdict:
    """Return the verdict on a boosted fit, up to its first failure unless `every_failure` is set.

    Given `only_rounds`, other rounds may be skipped, and a wrong round's step may be left open.
    Raise SubjectError if a shape is wrong.
    """
    verdicts = []
    readings = get_loss(case).list_readings(conventions, case.loss_parameter or 0)
    only_rounds = only_rounds if len(readings) == 1 else None  # one reading must explain them all
    for reading in readings:
        # Infinities and NaN are part of the bounds' arithmetic, and of subjects' replies.
        with np.errstate(all="ignore"):
            context = CaseContext.from_case(case, reading, precision, overrides)
            findings = _list_findings(context, StagedFit.from_reply(reply, context), only_rounds)
            verdicts.append(Verdict.from_findings(findings, case.rounds, every_failure))
        if not verdicts[-1].failures:
            return verdicts[-1]
    return max(verdicts, key=lambda verdict: verdict.decided_rounds)


def _list_findings(
    context: CaseContext, fit: StagedFit, only_rounds: Container[int] | None
) -> Iterator[Finding]:
    planned = context.case.rounds
    if failure := _verify_initial_stage(context.lenient, fit.stages[0]):
        may_be_stage_one = fit.round_count < planned and np.ptp(fit.stages[0], axis=0).any()
        hint = " (is stage 0 left out of the scores?)" * bool(may_be_stage_one)
        yield replace(failure, detail=failure.detail + hint)
    if not np.isfinite(fit.stages[0]).all():
        return
    if fit.round_count > planned:
        detail = f"it did {fit.round_count} rounds, not {planned}"
        yield context.create_failure("stop", planned + 1, detail)
    if context.algorithm == "adaboost":
        yield from verify_voting_rounds(context, fit)
    else:
        yield from verify_additive_rounds(context, fit, only_rounds)
    yield from verify_samples(context, fit)
    yield from verify_outputs(context, fit)


def _verify_initial_stage(context: CaseContext, stage: Array) -> Failure | None:
    """`stage` is by row and class."""
    context.arithmetic.require_range(context.w * context.y)
    if context.conventions.start_weights:
        context = replace(context, w=context.case_weights)
    offset = np.zeros_like(stage) if context.offset is None else context.offset
    addends = stage[0] - offset[0]
    if wrong := find_wrong_initial_score(context, addends):
        k, (center, tolerance) = wrong
        expected = Interval(center + offset[0, k], tolerance)
        return context.create_failure(
            "start", 0, "the fit starts from another score", 0, stage[0, k], expected
        )
    sizes = np.abs(stage[0]) + np.abs(offset[0]) + np.abs(offset)
    if context.offset is not None and context.case.classifies:
        sizes += 4  # an offset may pass through probabilities, whose errors are not relative to it
    shared = Interval(addends + offset, 4 * context.arithmetic.unit * sizes)
    for k, row in np.argwhere(~shared.contains(stage).T).tolist():
        detail = "the initial score is not the same for all rows"
        detail += ", apart from their offsets" * (context.offset is not None)
        expected = shared.select((row, k))
        return context.create_failure("start", 0, detail, row, stage[row, k], expected)
    return None
