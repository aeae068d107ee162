"""A whole run: execute the planned checks, in parallel if that pays, and build the report."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from itertools import count
from os import PathLike
from pathlib import Path

from ensemble_conformance.core.errors import UsageError
from ensemble_conformance.core.outputs import validate_outputs
from ensemble_conformance.core.protocol import Offer
from ensemble_conformance.execution.check_runner import CheckRunner, KnownIssueOptions
from ensemble_conformance.execution.checks import (
    Check,
    get_refusal,
)
from ensemble_conformance.execution.evidence import find_missing_steps
from ensemble_conformance.execution.known_file import NO_RECORDS, read_known_file
from ensemble_conformance.execution.parallel import run_in_parallel
from ensemble_conformance.execution.subjects.program import SubprocessSubject
from ensemble_conformance.reporting.report import Report
from ensemble_conformance.reporting.results import OfferEntry, Result
from ensemble_conformance.verification.families import FAMILIES

type Progress = Callable[[int, int], object]

# Fewer do not repay the start of another copy of the subject.
MIN_CHECKS_PER_WORKER = 90


def run_checks(
    runner: CheckRunner,
    checks: Sequence[Check],
    jobs: int,
    deadline: float | None,
    progress: Progress,
) -> list[Result]:
    """Return the results of `checks`. None starts after `deadline`, a `time.monotonic()` value."""
    total = sum(1 + check.examples for check in checks)
    completed = count(1)
    runner.on_example = lambda: progress(min(next(completed), total), total)
    stream = (runner.run(check) for check in checks)
    if isinstance(subject := runner.subject, SubprocessSubject):
        jobs = min(jobs, subject.program.jobs or jobs, total // MIN_CHECKS_PER_WORKER)
        if jobs > 1:
            subject.close()
            stream = run_in_parallel(runner, subject.program, checks, jobs)
    results = []
    with closing(stream):
        for result in stream:
            runner.on_example()
            results.append(result)
            if deadline and time.monotonic() > deadline:
                break
    return results


def read_known_options(
    known: str | PathLike[str] | bool, record: bool = False
) -> KnownIssueOptions:
    """Return the options for the arguments `known` and `record` of `check()`."""
    if isinstance(known, bool):
        if record:
            raise UsageError("recording needs a file of known deviations to write: --known FILE")
        return KnownIssueOptions(shipped=known)
    if record:
        validate_outputs([Path(known)])
    is_new = record and not Path(known).exists()
    return KnownIssueOptions(True, NO_RECORDS if is_new else read_known_file(Path(known)), record)


def build_report(
    runner: CheckRunner,
    checks: Sequence[Check],
    results: list[Result],
    seed: int = 0,
    examples: int = 0,
) -> Report:
    hello = runner.subject.hello
    offers = {check.offer.name: check.offer for check in checks}
    by_name = {result.check: result for result in results}
    notices = [
        f"The known deviation {issue.name} does not occur in this release."
        for issue in runner.known_issues
        if (result := by_name.get(f"{issue.case.offer_name}/known-{issue.name}"))
        and result.outcome == "pass"
        and issue.is_expected_in(hello.version)
    ]
    if not checks:
        notices.append("The subject does not implement that algorithm.")
    return Report(
        hello.name,
        hello.version,
        sorted(results, key=lambda result: list(offers).index(result.offer)),
        [
            _create_entry(offer, find_missing_steps(offer, checks, results))
            for offer in offers.values()
        ],
        seed,
        examples,
        notices,
        not_run=[check.name for check in checks if check.name not in by_name],
    )


def _create_entry(offer: Offer, missing_steps: list[str]) -> OfferEntry:
    family = FAMILIES.get(offer.algorithm)
    in_words = family.describe_conventions(offer) if family and not get_refusal(offer) else []
    title = family.get_title(offer) if family else offer.algorithm
    estimator = offer.estimator or offer.variant or ""
    precision = offer.precision or ""
    return OfferEntry(
        offer.name, estimator, title, precision, offer.conventions, in_words, missing_steps
    )
