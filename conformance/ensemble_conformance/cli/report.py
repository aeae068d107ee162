"""ensemble-oracle report"""

from argparse import Namespace

from ensemble_conformance.core.errors import UsageError
from ensemble_conformance.core.outputs import write_json, write_text
from ensemble_conformance.reporting.audit_report import AuditReport
from ensemble_conformance.reporting.pages import render_html, render_markdown
from ensemble_conformance.reporting.report import Report, read_any_report
from ensemble_conformance.reporting.summary import summarize_report


def run(arguments: Namespace) -> int:
    reports = [read_any_report(path) for path in arguments.reports]
    summaries = [summarize_report(report) for report in reports if isinstance(report, Report)]
    audits = [report for report in reports if isinstance(report, AuditReport)]
    if arguments.bug_report is None:
        markdown = render_markdown(summaries, audits)
    elif len(reports) == 1:
        markdown = reports[0].as_bug_report(arguments.bug_report)
    else:
        raise UsageError(f"--bug-report takes one report, not {len(reports)}")
    if arguments.html:
        write_text(arguments.html, render_html(summaries, audits))
    if arguments.json:
        content = {"summaries": summaries, "audits": [audit.as_json() for audit in audits]}
        write_json(arguments.json, content)
    if arguments.markdown:
        write_text(arguments.markdown, markdown)
    elif not arguments.html or arguments.bug_report is not None:
        print(markdown, end="")
    return 0
