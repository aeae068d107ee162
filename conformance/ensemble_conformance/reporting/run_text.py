"""A run as text, with the verdict first. A pass fits one screen unless it is verbose."""

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from ensemble_conformance.core.protocol import BOOSTING
from ensemble_conformance.core.text import escape_line, escape_text
from ensemble_conformance.reporting.results import (
    OfferEntry,
    Result,
    Tally,
    count_unsupported_reasons,
    group_by,
    select_example,
)
from ensemble_conformance.reporting.run_results import RunResults
from ensemble_conformance.reporting.summary import Deviation, list_deviations
from ensemble_conformance.reporting.terminal import format_failure, format_group, truncate_text

MAX_CONVENTION_LENGTH = 24  # a longer description becomes a footnote
MAX_FAILURES = 3
# For estimators and known issues together. The verdict and the notes take the rest of a screen.
MAX_LISTED_LINES = 28
MIN_KNOWN_LINES = 4
CONVENTION_COST = "It is the cost of a declared convention: "


def format_run(report: RunResults, verbose: bool = False) -> str:
    """Return the text of `report`. With `verbose`, it has every convention and every deviation."""
    tally = report.compute_tally()
    verdict = f"{tally.describe_verdict(report.exit_code)}. {escape_line(report.name)}"
    known = list_deviations([result for result in report.results if result.outcome == "known"])
    if verbose:
        offers = [(entry, report.compute_tally(entry.offer)) for entry in report.entries]
        overview = [_format_overview(report.subject, offers)]
        overview += [_format_deviation(deviation) for deviation in known]
    else:
        estimators = [*_list_estimators(report)]
        line_count = max(MAX_LISTED_LINES - len(estimators), MIN_KNOWN_LINES)
        lines = [*estimators, *_list_known_issues(known, line_count)]
        overview = ["\n".join(map(_fit_to_width, lines))]
    failures = [*_format_failures(report.results, verbose)]
    notes = _list_notes(report, verbose)
    sections = [
        f"{verdict}, checks: {tally.description}.",
        *overview,
        # A failure is read in the light of the conventions that it was held to.
        "\n".join(map(escape_line, report.notices if failures else [])),
        *failures,
        "\n".join(map(escape_line, [*([] if failures else report.notices), *notes])),
    ]
    return escape_text("\n\n".join(filter(None, sections)))


def _get_width() -> int:
    return max(shutil.get_terminal_size((140, 0)).columns, 100)


def _fit_to_width(text: str) -> str:
    line = escape_line(text)
    return line if len(line) <= _get_width() else f"{line[: _get_width() - 3]}..."


def _list_estimators(report: RunResults) -> Iterator[str]:
    groups = group_by(report.entries, lambda entry: entry.estimator or report.subject)
    width = max(map(len, groups), default=0)
    for estimator, entries in groups.items():
        offers = {entry.offer for entry in entries}
        results = [result for result in report.results if result.offer in offers]
        tally = Tally.from_results(results, any(entry.missing_evidence for entry in entries))
        rounds = f"{tally.rounds:6,} rounds verified"
        yield f"{tally.outcome:5}  {estimator:{width}}  {rounds}  {_join_titles(entries)}"


def _join_titles(entries: Sequence[OfferEntry]) -> str:
    """Return the titles without repeats, as in "Gradient boosting: squared, poisson"."""
    titles = [entry.title.split(", ") for entry in entries]
    texts = []
    for algorithm, group in group_by(titles, lambda parts: parts[0]).items():
        variants = dict.fromkeys(
            part.removesuffix(" loss") for parts in group for part in parts[1:]
        )
        texts.append(algorithm + f": {', '.join(variants)}" * bool(variants))
    return "; ".join(texts)


def _list_known_issues(known: Sequence[Deviation], line_count: int) -> list[str]:
    """Return a line for each issue. If they exceed `line_count`, the last names the rest."""
    costs = [d.headline.removeprefix(CONVENTION_COST) for d in known if _is_cost(d)]
    issues = [deviation for deviation in known if not _is_cost(deviation)]
    line_count -= bool(costs)
    listed_count = line_count - (len(issues) > line_count)
    lines = [f"KNOWN  {issue.name}: {issue.headline}" for issue in issues[:listed_count]]
    if rest := issues[listed_count:]:
        lines.append(f"KNOWN  {len(rest)} more: {', '.join(issue.name for issue in rest)}")
    if costs:
        conventions = "; ".join(cost.removesuffix(".") for cost in costs)
        lines.append(f"KNOWN  Conventions that break an invariance: {conventions}.")
    return lines


def _is_cost(deviation: Deviation) -> bool:
    return deviation.headline.startswith(CONVENTION_COST)


def _format_deviation(deviation: Deviation) -> str:
    example = deviation.example
    suffix = f" ({example.issue})" if example.issue else ""
    return format_group("known", example.check, deviation.checks, format_failure(example), suffix)


def _format_failures(results: list[Result], verbose: bool) -> Iterator[str]:
    """Yield a paragraph for each fault. Unless `verbose`, offers that name one step share it."""
    for outcome in "fail", "error":
        matching = (result for result in results if result.outcome == outcome)
        groups = [*group_by(matching, lambda result: result.offer).values()]
        if not verbose:
            by_fault = group_by(groups, lambda group: _get_fault(select_example(group)))
            groups = [[result for group in same for result in group] for same in by_fault.values()]
            groups.sort(key=len, reverse=True)
        for group in groups[: None if verbose else MAX_FAILURES]:
            example = select_example(group)
            steps = Counter(r.step for r in group if r.step and r.step != example.step)
            names = ", ".join(f"{step} ({count})" for step, count in steps.most_common())
            body = format_failure(example) + (names and f"\nOther checks name: {names}")
            yield format_group(outcome, example.check, len(group), body)
        if not verbose and (rest := groups[MAX_FAILURES:]):
            yield format_group(outcome, rest[0][0].check, sum(map(len, rest)), "See --verbose.")


def _get_fault(result: Result) -> str | None:
    return result.message if result.outcome == "error" else result.step


def _list_notes(report: RunResults, verbose: bool) -> Iterator[str]:
    tally = report.compute_tally()
    yield from report.list_missing_evidence()
    if report.not_run:
        yield f"Not covered: {len(report.not_run)} checks were not run; the JSON report lists them."
    if tally.undecided_rounds:
        yield f"Not covered: {tally.undecided_rounds:,} rounds where rounding could hide a fault."
    for reason, count in count_unsupported_reasons(report.results):
        yield f"Not covered, UNSUPPORTED in {count:,} of the checks: {truncate_text(reason)}"
    failures = [result for result in report.results if result.outcome == "fail"]
    is_unexplained = any(f.algorithm in BOOSTING and not f.hint for f in failures)
    if is_unexplained and not any(failure.causes for failure in failures):
        yield "If it follows a variant on purpose, `identify` searches for its conventions."
    if report.entries and not verbose:
        yield "--verbose has the conventions and each case; `report --bug-report` writes one up."


def _format_overview(subject: str, offers: Sequence[tuple[OfferEntry, Tally]]) -> str:
    """Return a table with a row for each of the `offers`, and its footnotes."""
    table = Table(
        Column("Estimator", overflow="fold", no_wrap=True),
        *(Column(heading, overflow="fold") for heading in ("Algorithm", "Conventions")),
        *(Column(heading, justify="right") for heading in ("Rounds\nverified", "Undecided")),
        Column("Outcome", overflow="fold"),
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        show_edge=False,
    )
    footnotes: dict[str, int] = {}
    for entry, tally in offers:
        long = [text for text in entry.in_words if len(text) > MAX_CONVENTION_LENGTH]
        numbers = sorted(footnotes.setdefault(text, len(footnotes) + 1) for text in long)
        short = "; ".join(text for text in entry.in_words if text not in long)
        conventions = f"{short} {numbers or ''}".strip() or "none"
        cells = [entry.estimator or subject, entry.title, conventions]
        cells += [str(tally.rounds), str(tally.undecided_rounds), tally.outcome]
        table.add_row(*(Text(escape_line(cell)) for cell in cells))
    # The console has the encoding of standard output, and draws in ASCII unless that is Unicode.
    console = Console(width=_get_width())
    lines = ["".join(part.text for part in line).rstrip() for line in console.render_lines(table)]
    lines += ["", *(f"[{number}] {escape_line(text)}" for text, number in footnotes.items())]
    return "\n".join(lines).strip("\n") if offers else ""
