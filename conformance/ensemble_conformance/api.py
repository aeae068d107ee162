"""The entry points: `check`, `audit` and `identify`."""

import time
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from ensemble_conformance.core.errors import SubjectError, UsageError
from ensemble_conformance.core.program import Program
from ensemble_conformance.core.protocol import Case
from ensemble_conformance.diagnosis.identification import Identification, identify_conventions
from ensemble_conformance.diagnosis.localization.localizer import FaultLocalizer
from ensemble_conformance.diagnosis.undeclared import resolve_undeclared
from ensemble_conformance.execution.auditing import audit_data, create_unverified_report
from ensemble_conformance.execution.check_runner import CheckRunner, KnownIssueOptions
from ensemble_conformance.execution.checks import plan_case_checks, plan_checks, select_offers
from ensemble_conformance.execution.evidence import order_for_budget
from ensemble_conformance.execution.known_file import record_failures
from ensemble_conformance.execution.runner import (
    Progress,
    build_report,
    read_known_options,
    run_checks,
)
from ensemble_conformance.execution.subjects.base import Subject
from ensemble_conformance.execution.subjects.program import SubprocessSubject
from ensemble_conformance.execution.targets import open_subject
from ensemble_conformance.execution.wrapper_auditing import audit_wrapper
from ensemble_conformance.libraries.exporter import create_exporter
from ensemble_conformance.libraries.wrappers import WrapperExporter
from ensemble_conformance.reporting.audit_report import AuditReport
from ensemble_conformance.reporting.environment import get_environment
from ensemble_conformance.reporting.report import Report
from ensemble_conformance.reporting.results import Result
from ensemble_conformance.verification.models.model import UnsupportedModelError

MAX_EXAMPLES = 1_000_000


def check(
    subject: Any,
    *,
    algorithm: str | None = None,
    seed: int = 0,
    examples: int = 0,
    case: Case | None = None,
    known: str | PathLike[str] | bool = True,
    record: bool = False,
    timeout: float | None = None,
    budget: float | None = None,
    jobs: int = 1,
    progress: Progress = lambda completed, total: None,
) -> Report:
    """Verify an estimator, an `Adapter`, a `Program`, or a library by its name.

    `known` is the path of your own known deviations, which count beside those that we ship;
    False lets every deviation fail. With `record`, the failures are written to that path.
    """
    start_time = time.monotonic()
    if not 0 <= examples <= MAX_EXAMPLES:
        raise UsageError(f"examples must be from 0 to {MAX_EXAMPLES:,}")
    known_options = read_known_options(known, record)
    with open_subject(subject, timeout) as opened:
        try:
            offers = select_offers(opened.hello, algorithm)
        except SubjectError as error:
            result = Result("hello", "", None, None, "error", message=str(error))
            return Report("the subject", "", [result])
        runner = create_check_runner(opened, known_options)
        offers, notices = resolve_undeclared(runner, offers)
        if case:
            checks = plan_case_checks(offers, case)
        else:
            checks = plan_checks(offers, runner.known_issues, seed, examples)
        if not budget and isinstance(opened, SubprocessSubject):
            budget = opened.program.budget
        if budget:
            checks = order_for_budget(checks)
        results = run_checks(runner, checks, jobs, budget and start_time + budget, progress)
        report = build_report(runner, checks, results, seed, examples)
        report.notices.extend(notices)
        report.environment.update(get_environment())
    if record and not isinstance(known, bool):
        argv = subject.argv if isinstance(subject, Program) and not subject.target else ()
        report.notices.append(record_failures(Path(known), report, known_options.records, argv))
    return report


def audit(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    offset: Any = None,
    eval_set: Any = None,
    progress: Progress | None = None,
) -> AuditReport:
    """Verify a fitted model's initial score, and every split and leaf of every round.

    `model` may be inside a pipeline, a search or a calibration. `offset` is what the fit was given
    as `base_margin`, `init_score` or `baseline`. `eval_set` lists the fit's validation data, each
    as (X, y), optionally followed by weights and an offset. `progress` is called with the
    completed and total rounds. By default, a long audit shows it on standard error.
    """
    exporter = create_exporter(model)
    audit_part = partial(audit_data, progress=progress, eval_set=eval_set)
    if isinstance(exporter, WrapperExporter):
        return audit_wrapper(exporter, exporter.list_fits(X, y, sample_weight, offset), audit_part)
    try:
        data = exporter.read_data(X, y, sample_weight, offset)
    except UnsupportedModelError as reason:
        return create_unverified_report(exporter, reason)
    return audit_part(exporter, data)


def identify(
    subject: Any,
    *,
    algorithm: str | None = None,
    loss: str | None = None,
    timeout: float | None = None,
    progress: Progress = lambda completed, total: None,
) -> Identification:
    """Find the conventions that explain each boosting algorithm of a subject.

    The subject is anything that `check` takes. What it declares is ignored, apart from the
    conventions that the search does not cover.
    """
    with open_subject(subject, timeout) as opened:
        runner = create_check_runner(opened, KnownIssueOptions())
        return identify_conventions(runner, algorithm, loss, progress)


def create_check_runner(subject: Subject, known_options: KnownIssueOptions) -> CheckRunner:
    """Return a runner that shrinks and localizes each failure."""
    return CheckRunner(subject, known_options, FaultLocalizer().diagnose)
