"""What an upgrade broke or fixed, from the reports of two releases."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from ensemble_conformance.core.protocol import to_json_value
from ensemble_conformance.core.steps import get_step_title
from ensemble_conformance.core.text import escape_line, quote_continuation
from ensemble_conformance.reporting.report import Report
from ensemble_conformance.reporting.results import Result, group_by
from ensemble_conformance.reporting.terminal import format_group

FORMAT = 1
VERDICTS = {0: "No regression", 1: "Regression", 3: "No verdict"}
COVERED = ("pass", "known")
UNCOVERED = ("missing", "not run", "unsupported", "undecided")
REGRESSIONS = ("broke", "lost")
Kind = Literal["broke", "lost", "fixed", "changed"]


class State(NamedTuple):
    """What one report says of one check."""

    outcome: str
    cause: str = ""


MISSING = State("missing")


@dataclass(frozen=True)
class Change:
    check: str
    kind: Kind
    before: str  # an outcome, "missing" or "not run"
    after: str
    cause: str


@dataclass(frozen=True)
class Comparison:
    before: str
    after: str
    changes: list[Change]
    conventions: list[str]
    not_compared: list[str]  # the checks that only one report has
    compared: int
    verdict_lost: bool = False  # the old report conforms, and the new one has no verdict
    format: int = FORMAT
    notes: list[str] = field(default_factory=list)  # what else differs between two audits

    @property
    def exit_code(self) -> int:
        if self.verdict_lost or any(change.kind in REGRESSIONS for change in self.changes):
            return 1
        return 0 if self.compared else 3

    def as_json(self) -> dict[str, Any]:
        return dict(to_json_value(self))

    def __str__(self) -> str:
        groups = group_by(self.changes, attrgetter("kind", "cause", "before", "after"))
        parts = [escape_line(f"From {self.before} to {self.after}")]
        for (kind, cause, before, after), group in sorted(groups.items()):
            body = quote_continuation(cause)
            suffix = f": {before}, then {after}"
            parts.append(format_group(kind, group[0].check, len(group), body, suffix))
        parts.append("\n".join(map(escape_line, [*self.conventions, *self.notes])))
        if self.verdict_lost:
            parts.append("LOST the verdict: the old report conforms, and the new one has none.")
        parts.append(
            f"{VERDICTS[self.exit_code]}. {len(self.changes)} checks differ; {self.compared} are"
            f" in both reports, and {len(self.not_compared)} in one only."
        )
        return "\n\n".join(filter(None, parts))


def compare_reports(before: Report, after: Report) -> Comparison:
    """Return what changed from the report `before` to the report `after`."""
    old = _get_states(before)
    new = _get_states(after)
    changes = (
        _find_change(check, old.get(check, MISSING), new.get(check, MISSING)) for check in new | old
    )
    old_checks = {result.check for result in before.results}
    new_checks = {result.check for result in after.results}
    return Comparison(
        f"{before.subject} {before.version}".strip(),
        f"{after.subject} {after.version}".strip(),
        changes=[change for change in changes if change],
        conventions=list(_compare_conventions(before, after)),
        not_compared=sorted(old_checks ^ new_checks),
        compared=len(old_checks & new_checks),
        verdict_lost=(before.exit_code, after.exit_code) == (0, 3),
    )


def _get_states(report: Report) -> dict[str, State]:
    states = {result.check: State(result.outcome, _get_cause(result)) for result in report.results}
    return dict.fromkeys(report.not_run, State("not run")) | states


def _find_change(check: str, old: State, new: State) -> Change | None:
    """Return the change in `check`, or None if there is none or it is only a new pass."""
    kind: Kind = "changed"
    is_new_failure = new.outcome in ("fail", "error") and new.outcome != old.outcome
    if is_new_failure or (old.outcome, new.outcome) == ("pass", "known"):
        kind = "broke"
    elif old.outcome in COVERED and new.outcome in UNCOVERED:
        kind = "lost"
    elif old.outcome in ("known", "fail", "error") and new.outcome == "pass":
        kind = "fixed"
    elif (
        old == new
        or {old.outcome, new.outcome} <= set(UNCOVERED)
        or (old == MISSING and new.outcome != "known")
    ):
        return None
    return Change(check, kind, old.outcome, new.outcome, new.cause or old.cause)


def _get_cause(result: Result) -> str:
    if result.outcome == "unsupported":
        return result.message
    return result.reason or (get_step_title(result.step) if result.step else "")


def _compare_conventions(before: Report, after: Report) -> Iterator[str]:
    old = {entry.offer: entry.in_words for entry in before.entries}
    for entry in after.entries:
        previous = old.get(entry.offer, entry.in_words)
        dropped = [convention for convention in previous if convention not in entry.in_words]
        added = [convention for convention in entry.in_words if convention not in previous]
        for verb, conventions in (("drops", dropped), ("adds", added)):
            if conventions:
                yield f"{entry.offer} {verb}: {'; '.join(conventions)}"
