"""The audit of the models inside a wrapper, as one report."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from ensemble_conformance.execution.auditing import create_unverified_report
from ensemble_conformance.libraries.exporter import Exporter, create_exporter
from ensemble_conformance.libraries.wrappers import WrappedFit, WrapperExporter
from ensemble_conformance.reporting.audit_report import AuditReport
from ensemble_conformance.verification.models.data import TrainingData
from ensemble_conformance.verification.models.model import UnsupportedModelError
from ensemble_conformance.verification.models.verdict import TREE_PARTS

type Audit = Callable[[Exporter, TrainingData], AuditReport]


def audit_wrapper(
    wrapper: WrapperExporter, fits: Iterable[WrappedFit], audit_part: Audit
) -> AuditReport:
    """Return the sum of the reports on `fits`, up to the first failure."""
    total = None
    try:
        for fit in fits:
            report = _audit_fit(fit, audit_part)
            total = _add_reports(total, report) if total is not None else report
            if total.failure:
                break
    except UnsupportedModelError as reason:
        return create_unverified_report(wrapper, reason)
    assert total is not None
    return replace(total, estimator=f"{total.estimator} in {wrapper.estimator}")


def _audit_fit(fit: WrappedFit, audit_part: Audit) -> AuditReport:
    exporter = create_exporter(fit.estimator)
    report = audit_part(exporter, exporter.read_data(fit.X, fit.y, fit.sample_weight, fit.offset))
    report.audited_parts = [fit.path]
    report.models[0].path = fit.path
    # Its rows are those that the wrapper made, which a snippet does not have.
    report.explanations = {
        name: replace(one, snippet=f"model = {fit.path}\n{one.snippet}", recomputation="")
        for name, one in report.explanations.items()
    }
    report.assumptions += fit.assumptions
    if fit.steps:
        report.unverified["wrapper"] = "; ".join(fit.steps)
    if report.failure and (doubt := fit.find_doubt()):
        report.unverified |= dict.fromkeys(TREE_PARTS, f"{doubt} On these, {report.failure}")
        return replace(report, failure=None, hint=None)
    if report.failure:
        message = f"in {fit.path}, {report.failure.message}"
        report.failure = replace(report.failure, message=message)
    return report


def _add_reports(total: AuditReport, report: AuditReport) -> AuditReport:
    """Return `report`, with the counts and the remarks of `total` added."""
    known = {entry.name: entry for entry in total.known}
    for entry in report.known:
        if (first := known.setdefault(entry.name, entry)) is not entry:
            first.count += entry.count
            first.gain_lost += entry.gain_lost
    return replace(
        report,
        verified=total.verified + report.verified,
        undecided=total.undecided + report.undecided,
        unverified=report.unverified | total.unverified,
        notes=[*dict.fromkeys(total.notes + report.notes)],
        known=[*known.values()],
        models=total.models + report.models,
        explanations=report.explanations | total.explanations,
        audited_parts=total.audited_parts + report.audited_parts,
    )
