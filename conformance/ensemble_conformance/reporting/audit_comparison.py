"""What changed between two audits, such as those of one training script under two releases."""

from collections.abc import Iterator
from dataclasses import replace

from ensemble_conformance.reporting.audit_report import PARTS, AuditReport
from ensemble_conformance.reporting.comparison import Comparison, compare_reports
from ensemble_conformance.reporting.report import Report
from ensemble_conformance.reporting.results import OfferEntry, Outcome, Result


def compare_audits(before: AuditReport, after: AuditReport) -> Comparison:
    """Return what changed. The verdict, each part and each known issue count as one check."""
    comparison = compare_reports(_convert_audit(before, after), _convert_audit(after, before))
    return replace(comparison, notes=[*_list_notes(before, after)])


def _convert_audit(audit: AuditReport, other: AuditReport) -> Report:
    def create_result(check: str, outcome: Outcome, reason: str | None = None) -> Result:
        return Result(check, "model", None, None, outcome, message=reason or "", reason=reason)

    results = []
    if audit.failure:
        results.append(create_result("model", "fail", str(audit.failure)))
    elif audit.ok:
        results.append(create_result("model", "pass"))
    # An audit ends at a failure, so only two that pass show the same parts.
    if audit.ok and other.ok:
        for part, title in PARTS.items():
            if part in audit.unverified:
                results.append(create_result(title, "unsupported", audit.unverified[part]))
            elif audit.verified[part] or audit.undecided[part]:
                results.append(
                    create_result(title, "pass" if audit.verified[part] else "undecided")
                )
        reasons = {known.name: known.reason for known in audit.known}
        for name in dict.fromkeys(known.name for known in audit.known + other.known):
            outcome: Outcome = "known" if name in reasons else "pass"
            results.append(create_result(f"known-{name}", outcome, reasons.get(name)))
    entry = OfferEntry("model", audit.estimator, "", "", {}, audit.conventions)
    return Report(f"{audit.estimator} of {audit.library}", audit.version, results, [entry])


def _list_notes(before: AuditReport, after: AuditReport) -> Iterator[str]:
    for label, audit in ("old", before), ("new", after):
        if audit.exit_code == 3:
            yield f"The {label} audit has no verdict: {audit.unverified.get('leaves', 'undecided')}"
    for old, new in zip(before.models, after.models):
        for name in sorted(old.parameters.keys() | new.parameters.keys()):
            first, second = (model.parameters.get(name, "not set") for model in (old, new))
            if first != second:
                yield f"{new.path} has {name}: {first}, then {second}"
        names = old.digests | new.digests if old.digests and new.digests else {}
        if changed := [name for name in names if old.digests.get(name) != new.digests.get(name)]:
            yield f"{new.path} has other {', '.join(changed)}"
