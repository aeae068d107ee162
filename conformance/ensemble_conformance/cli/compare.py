"""ensemble-oracle compare"""

from argparse import Namespace

from ensemble_conformance.cli.output import write_outcome
from ensemble_conformance.core.errors import UsageError
from ensemble_conformance.reporting.audit_comparison import compare_audits
from ensemble_conformance.reporting.audit_report import AuditReport
from ensemble_conformance.reporting.comparison import compare_reports
from ensemble_conformance.reporting.report import Report, read_any_report


def run(arguments: Namespace) -> int:
    before = read_any_report(arguments.before)
    after = read_any_report(arguments.after)
    if isinstance(before, Report) and isinstance(after, Report):
        return write_outcome(compare_reports(before, after), arguments)
    if isinstance(before, AuditReport) and isinstance(after, AuditReport):
        return write_outcome(compare_audits(before, after), arguments)
    raise UsageError(
        f"cannot compare {arguments.before} with {arguments.after}: only one is an audit's report"
    )
