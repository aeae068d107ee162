"""For people who run their cases loop: export the fixed cases, and verify the replies later."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ensemble_conformance.cases.suites import SUITES
from ensemble_conformance.core.errors import SubjectError, UsageError
from ensemble_conformance.core.files import convert, read_json_lines
from ensemble_conformance.core.protocol import VERSION, Case, Hello, Offer, Reply
from ensemble_conformance.execution.check_runner import CheckRunner, KnownIssueOptions
from ensemble_conformance.execution.checks import (
    Check,
    create_case_check,
    get_case_offer,
    get_refusal,
)
from ensemble_conformance.execution.known_file import compute_digest
from ensemble_conformance.execution.runner import build_report
from ensemble_conformance.execution.subjects.base import Subject, read_hello, read_message
from ensemble_conformance.reporting.report import Report

type Export = dict[int, tuple[str, str, Case]]

_PRINTED = Offer("adaboost", max_depth=3, sample_weight=True, precision="float64")
_PRINTED_LOSSES = ("squared", "absolute", "huber", "huber_adaptive", "binomial", "exponential")
_ADDITIVE = [*(("gradient_boosting", loss) for loss in _PRINTED_LOSSES), ("logitboost", None)]
# The default offers of a subject without a hello.
PRINTED_ALGORITHMS = [_PRINTED] + [
    replace(_PRINTED, algorithm=algorithm, loss=loss, learner=learner)
    for learner in ("tree", "linear")
    for algorithm, loss in _ADDITIVE
]


def list_requests(offers: Sequence[Offer], is_filtered: bool = False) -> Iterator[dict[str, Any]]:
    """Yield a hello and the fixed cases of `offers`; `is_filtered` if --algorithm chose them."""
    yield {"op": "hello", "protocol": VERSION}
    for offer in offers:
        export = _number_cases(offer)[is_filtered]
        yield from (case.request() | {"id": case_id} for case_id, (_, _, case) in export.items())


def _number_cases(offer: Offer) -> tuple[Export, Export]:
    """Return the cases of `offer` by id: in a full export, and in one filtered by --algorithm.

    An id is a hash of the case, so a reply never matches another case. The two exports have
    different ids, so that replies to a filtered one cannot be confused with truncated replies.
    """
    entries = () if get_refusal(offer) else SUITES[offer.algorithm].list_fixed_cases(offer)
    sent = (entry for entry in entries if offer.refit or not entry[2].previous)
    export = {int(compute_digest(entry[2]), 16) % 2**31: entry for entry in sent}
    return export, {case_id ^ 1: entry for case_id, entry in export.items()}


class Transcript(Subject):
    """Recorded lines of the protocol, in any order, as a subject that replays them."""

    def __init__(self, paths: Sequence[Path]) -> None:
        super().__init__(None)
        self.requests: dict[Any, Case] = {}
        self.replies: dict[Any, dict[str, Any]] = {}
        self.ids: dict[str, Any] = {}
        self.hello = Hello(VERSION, paths[0].name, PRINTED_ALGORITHMS)
        self.has_hello = False
        for location, line in (entry for path in paths for entry in read_json_lines(path)):
            if "algorithms" in line:
                self.hello = parse_hello(line, location)
                self.has_hello = True
            elif line.get("op") != "hello":
                self._add_message(location, line)

    def _add_message(self, location: str, line: dict[str, Any]) -> None:
        messages: dict[Any, Any] = self.requests if "X" in line else self.replies
        if not isinstance(key := line.get("id"), int | str):
            raise UsageError(f"{location} has no id")
        if key in messages:
            raise UsageError(f"{location} repeats the id {key!r}")
        messages[key] = convert(line, Case, location) if "X" in line else line

    def exchange(self, message: dict[str, Any], timeout: float) -> Any:
        raise SubjectError("a transcript takes no requests")

    def fit(self, case: Case) -> Reply:
        if (reply := self.replies.get(self.ids.get(compute_digest(case)))) is None:
            raise SubjectError("there is no reply to this case")
        return read_message(reply, Reply)


def parse_hello(message: Any, location: str) -> Hello:
    try:
        return read_hello(message)
    except SubjectError as error:
        raise UsageError(f"{location}: {error}") from None


def verify_transcript(paths: Sequence[Path], known_options: KnownIssueOptions) -> Report:
    transcript = Transcript(paths)
    offers = transcript.hello.algorithms
    replied_ids = transcript.replies.keys()
    names = {offer.name for offer in offers}
    exports = _list_exports([*offers, *(o for o in PRINTED_ALGORITHMS if o.name in names)])
    if unknown_ids := replied_ids - _collect_ids(exports) - transcript.requests.keys():
        unknown_ids -= _collect_ids(_list_exports(PRINTED_ALGORITHMS))
    if unknown_ids:
        first = min(unknown_ids, key=str)
        raise UsageError(f"no exported case has the id {first!r}; name the file of requests too")
    entries = {offer.name: _find_requests(transcript, offer, exports) for offer in offers}
    answered = [offer for offer in offers if replied_ids & entries[offer.name].keys()]
    required = answered
    # A reply is required for every request in a file of requests, or else for every declared offer.
    if transcript.requests or (answered and transcript.has_hello):
        is_full = transcript.requests or any(replied_ids & full.keys() for _, full, _ in exports)
        algorithms = {offer.algorithm for offer in (offers if is_full else answered)}
        required = [offer for offer in offers if offer.algorithm in algorithms]
    checks = [
        check
        for offer in offers
        if offer in required or get_refusal(offer)
        for check in _list_checks(transcript, offer, entries[offer.name])
    ]
    runner = CheckRunner(transcript, known_options, shrinks=False)
    report = build_report(runner, checks, [runner.run(check) for check in checks])
    if not checks:
        return replace(report, notices=["There is no reply to verify."])
    if transcript.requests:
        return report
    if not transcript.has_hello:
        report.notices.append(
            "There is no hello, so only the algorithms with a reply were verified."
        )
    elif any(offer not in answered and not get_refusal(offer) for offer in required):
        report.notices.append(
            "A declared algorithm has no reply. If it was not requested, name the file of requests"
            " too."
        )
    return report


def _list_exports(offers: Sequence[Offer]) -> list[tuple[str, Export, Export]]:
    return [(offer.name, *_number_cases(offer)) for offer in offers]


def _collect_ids(exports: Sequence[tuple[str, Export, Export]]) -> set[int]:
    return {case_id for _, full, filtered in exports for case_id in full | filtered}


def _find_requests(
    transcript: Transcript, offer: Offer, exports: Sequence[tuple[str, Export, Export]]
) -> Export:
    """Return the requests for `offer`: those in `transcript`, or the export that was answered."""
    candidates = (export for name, *pair in exports if name == offer.name for export in pair)
    present_ids = transcript.replies.keys() | transcript.requests.keys()
    entries = max(candidates, key=lambda export: len(export.keys() & present_ids))
    if not transcript.requests:
        return entries
    return {
        case_id: (*entries.get(case_id, (f"case-{case_id}", ""))[:2], case)
        for case_id, case in transcript.requests.items()
        if case.offer_name == offer.name
    }


def _list_checks(transcript: Transcript, offer: Offer, entries: Export) -> Iterator[Check]:
    if refusal := get_refusal(offer):
        yield Check(offer, "settings", refusal=refusal)
        return
    for case_id, (name, target, case) in entries.items():
        get_case_offer(case)
        transcript.ids[compute_digest(case)] = case_id
        yield create_case_check(offer, name, target, [case])
