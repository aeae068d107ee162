"""What a page shows of a report: its outcomes by offer, and one case for each deviation."""

import json
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace

from ensemble_conformance.core.steps import get_step_title
from ensemble_conformance.reporting.results import (
    WORST_FIRST,
    OfferEntry,
    Result,
    Tally,
    count_unsupported_reasons,
    group_by,
    is_slight,
    select_example,
)
from ensemble_conformance.reporting.run_results import RunResults


@dataclass(frozen=True)
class Row:
    entry: OfferEntry
    algorithm: str | None
    tally: Tally


@dataclass(frozen=True)
class Deviation:
    """One fault, or one error, with the smallest result among the checks that show it."""

    example: Result
    offers: list[str]
    checks: int

    @property
    def headline(self) -> str:
        result = self.example
        title = get_step_title(result.step or "", result.faulty_quantity)
        step = "no usable reply" if result.outcome == "error" else title
        return _get_known_reason(result) or ": ".join(filter(None, (result.offer, step)))

    @property
    def name(self) -> str:
        """What selects it for a bug report."""
        return self.example.issue or self.example.check

    @property
    def details(self) -> dict[str, object]:
        result = self.example
        got, expected, tolerance = result.own_values
        bound = f" ± {tolerance:.2g}" if isinstance(tolerance, float) and tolerance else ""
        details = {
            "Step": result.step,
            "Round": result.round,
            "Row": result.row,
            "Got": got,
            "Expected": None if expected is None else f"{expected}{bound}",
            "Check": result.check + f" and {self.checks - 1:,} more" * (self.checks > 1),
            "Also in": ", ".join(offer for offer in self.offers if offer != result.offer) or None,
        }
        return {name: value for name, value in details.items() if value is not None}

    @property
    def code_blocks(self) -> dict[str, str]:
        """Code by heading. The code that verifies a case again contains the case."""
        result = self.example
        blocks = {
            "With the library alone": result.snippet,
            "Verify it again": result.rerun,
            "As a case file": json.dumps(result.case) if result.case and not result.rerun else None,
        }
        return {heading: code for heading, code in blocks.items() if code}


@dataclass(frozen=True)
class Summary:
    subject: str
    version: str
    exit_code: int
    seed: int
    examples: int
    tally: Tally
    rows: list[Row]
    deviations: list[Deviation]  # the worst first
    notes: list[str]
    not_run: int

    @property
    def name(self) -> str:
        return f"{self.subject} {self.version}".strip()

    def sum_tallies(self, algorithm: str) -> Tally | None:
        """Return the totals of the offers of `algorithm`, or None if it has none."""
        tallies = [row.tally for row in self.rows if row.algorithm == algorithm]
        total = Tally(
            sum((Counter(tally.checks) for tally in tallies), Counter()),
            sum(tally.rounds for tally in tallies),
            sum(tally.undecided_rounds for tally in tallies),
            any(tally.lacks_evidence for tally in tallies),
        )
        return total if tallies else None


def summarize_report(report: RunResults) -> Summary:
    return Summary(
        report.subject,
        report.version,
        report.exit_code,
        report.seed,
        report.examples,
        Tally.from_results(report.results),
        list(_list_rows(report)),
        list_deviations(report.results),
        list(_list_notes(report)),
        len(report.not_run),
    )


def _list_notes(report: RunResults) -> Iterator[str]:
    yield from report.list_missing_evidence()
    yield from report.notices
    if report.not_run:
        yield f"Checks that were not run: {len(report.not_run):,}."
    for reason, count in count_unsupported_reasons(report.results):
        yield f"Unsupported ({count:,} of the checks): {reason}"


def _list_rows(report: RunResults) -> Iterator[Row]:
    entries = {entry.offer: entry for entry in report.entries}
    algorithms = {result.offer: result.algorithm for result in report.results}
    for offer in filter(None, entries | algorithms):
        entry = entries.get(offer) or OfferEntry(offer, "", offer, "", {}, [])
        yield Row(entry, algorithms.get(offer), report.compute_tally(offer))


def list_deviations(results: list[Result]) -> list[Deviation]:
    deviating = (result for result in results if result.outcome in ("fail", "error", "known"))
    groups = sorted(
        group_by(deviating, _get_fault_key).values(),
        key=lambda group: (
            WORST_FIRST.index(group[0].outcome),
            all(map(is_slight, group)),
            -len(group),
        ),
    )
    return [
        Deviation(
            replace(select_example(group), fingerprints={}),
            list(dict.fromkeys(result.offer for result in group)),
            len(group),
        )
        for group in groups
    ]


def _get_fault_key(result: Result) -> Hashable:
    """Return what is equal for the results of one fault: its reason, or else its offer and step."""
    return _get_known_reason(result) or (result.outcome, result.offer, result.step)


def _get_known_reason(result: Result) -> str | None:
    return result.reason if result.outcome == "known" and result.reason != "recorded" else None
