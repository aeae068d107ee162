"""Verify a trained model against its training data, without training it again."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from ensemble_conformance.execution.audit_evidence import add_evidence, create_report
from ensemble_conformance.execution.mismatch_causes import find_mismatch_cause
from ensemble_conformance.execution.runner import Progress
from ensemble_conformance.libraries.exporter import Exporter
from ensemble_conformance.libraries.reported import read_reported
from ensemble_conformance.reporting.audit_report import AuditReport
from ensemble_conformance.reporting.progress import show_progress
from ensemble_conformance.verification.models.data import TrainingData
from ensemble_conformance.verification.models.forest import TrainedForest
from ensemble_conformance.verification.models.model import TrainedModel, UnsupportedModelError
from ensemble_conformance.verification.models.reported import Recorder
from ensemble_conformance.verification.models.verdict import TREE_PARTS
from ensemble_conformance.verification.models.verifier import verify_model
from ensemble_conformance.verification.trees.failure import TreeFailure

WRONG_DATA_HINT = (
    "Check that these are the rows, columns, weights and offsets that the model was trained on,"
    " to all their digits."
)
WRONG_EVAL_SET_HINT = (
    "Check that eval_set has the rows, weights and offsets that the fit was given, in that order."
)


def create_unverified_report(exporter: Exporter, reason: UnsupportedModelError) -> AuditReport:
    return replace(create_report(exporter), unverified=dict.fromkeys(TREE_PARTS, str(reason)))


def audit_data(
    exporter: Exporter, data: TrainingData, progress: Progress | None = None, eval_set: Any = None
) -> AuditReport:
    report = create_report(exporter)
    report.assumptions = list(data.assumptions)
    try:
        model = exporter.create_trained_model(data)
    except UnsupportedModelError as error:
        return create_unverified_report(exporter, error)
    _describe_model(model, report)
    reported = read_reported(exporter, data, model, eval_set)
    recorder = Recorder(reported, model.data, model.arithmetic)
    with ExitStack() as stack:
        progress = progress or stack.enter_context(show_progress("rounds"))
        failure = verify_model(replace(model, recorder=recorder), report, progress)
    if model.inconsistency:
        _record_failure(model, model.inconsistency, report)
    elif failure and (cause := find_mismatch_cause(exporter, data, model, failure)):
        reason = f"{cause} With its present settings, {failure}"
        report.unverified |= dict.fromkeys(TREE_PARTS, reason)
    elif failure:
        _record_failure(model, failure, report)
    elif "leaves" not in report.unverified and (failure := recorder.verify(report, model.rounds)):
        report.failure = failure
        report.hint = WRONG_EVAL_SET_HINT if failure.step == "validation" and eval_set else None
    add_evidence(report, exporter, data, model, failure)
    return report


def _describe_model(model: TrainedModel, report: AuditReport) -> None:
    report.rows = len(model.data.y)
    report.rounds = len(model.rounds)
    report.is_forest = isinstance(model, TrainedForest)
    report.loss = None if report.is_forest else model.loss
    report.conventions = model.conventions.in_words()
    if model.newton_iterations > 1:
        report.conventions.append(f"up to {model.newton_iterations} steps a leaf")


def _record_failure(model: TrainedModel, failure: TreeFailure, report: AuditReport) -> None:
    report.failure = failure
    if failure.step not in ("rounds", "prediction"):
        hints = WRONG_DATA_HINT if failure.round <= 1 else None, model.hint
        report.hint = " ".join(filter(None, hints)) or None
