"""The outcome of a run, as it is returned and stored."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from ensemble_conformance.core.errors import UsageError
from ensemble_conformance.core.files import convert, read_json
from ensemble_conformance.core.protocol import to_json_value
from ensemble_conformance.reporting.audit_report import AuditReport
from ensemble_conformance.reporting.bug_report import create_check_bug
from ensemble_conformance.reporting.pages import render_notebook
from ensemble_conformance.reporting.run_results import FORMAT, RunResults
from ensemble_conformance.reporting.run_text import format_run
from ensemble_conformance.reporting.summary import summarize_report
from ensemble_conformance.verification.models.verdict import Part


@dataclass(frozen=True, repr=False)
class Report(RunResults):
    """The results of a run, with their forms as JSON, text, HTML and Markdown."""

    def as_json(self) -> dict[str, Any]:
        results = [
            {"algorithm": None, "loss": None} | to_json_value(result) for result in self.results
        ]
        return {**to_json_value(self), "ok": self.ok, "results": results}

    def describe(self, verbose: bool = False) -> str:
        """Return the report as text. `verbose` adds the conventions and every deviation."""
        return format_run(self, verbose)

    def as_bug_report(self, name: str | None = None) -> str:
        """Return Markdown on the check or known issue `name`, or by default on the first."""
        return create_check_bug(self, name).render()

    def __repr__(self) -> str:
        return self.describe()

    def _repr_html_(self) -> str:
        return render_notebook("run.html", summary=summarize_report(self))


def read_report(path: Path) -> Report:
    """Return the report of `check` or `verify` in `path`."""
    report = read_any_report(path)
    if isinstance(report, AuditReport):
        raise UsageError(f"{path} is the report of an audit")
    return report


def read_any_report(path: Path) -> Report | AuditReport:
    """Return the report of `check`, `verify` or `audit` in `path`."""
    content = read_json(path, dict)
    report: Report | AuditReport
    if "verified" in content:
        # A number may be spelt "NaN", and the counts are Counters.
        report = convert(content, AuditReport, str(path), strict=False, dec_hook=_decode_counts)
    else:
        report = convert(content, Report, str(path))
    if report.format != FORMAT:
        raise UsageError(f"{path} has format {report.format}; this release reads format {FORMAT}")
    return report


def _decode_counts(kind: type, counts: object) -> Counter[Part]:
    return Counter(msgspec.convert(counts, dict[Part, int]))
