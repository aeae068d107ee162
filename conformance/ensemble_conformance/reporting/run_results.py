"""The results of a run, and their totals."""

from collections import Counter
from dataclasses import dataclass, field

from ensemble_conformance.reporting.results import (
    OfferEntry,
    Outcome,
    Result,
    Tally,
    describe_missing_evidence,
    select_example,
)

FORMAT = 1


@dataclass(frozen=True, repr=False)
class RunResults:
    """The results of a run. A method covers its `offer` alone, or by default all offers."""

    subject: str
    version: str
    results: list[Result]
    entries: list[OfferEntry] = field(default_factory=list)
    seed: int = 0
    examples: int = 0
    notices: list[str] = field(default_factory=list)
    not_run: list[str] = field(default_factory=list)
    format: int = FORMAT
    environment: dict[str, str] = field(default_factory=dict)  # versions by name

    most_telling = staticmethod(select_example)

    @property
    def name(self) -> str:
        return f"{self.subject} {self.version}".strip()

    @property
    def exit_code(self) -> int:
        return {"pass": 0, "known": 0, "fail": 1}.get(self.outcome(), 3)

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    def __bool__(self) -> bool:
        return self.ok

    def list_missing_evidence(self, offer: str | None = None) -> list[str]:
        """Return a sentence for each offer that has undecided steps."""
        return [
            describe_missing_evidence(entry.offer, entry.missing_evidence)
            for entry in self.entries
            if entry.missing_evidence and offer in (None, entry.offer)
        ]

    def results_of(self, offer: str | None) -> list[Result]:
        return [result for result in self.results if offer in (None, result.offer)]

    def counts(self, offer: str | None = None) -> Counter[Outcome]:
        return Counter(self.compute_tally(offer).checks)

    def outcome(self, offer: str | None = None) -> Outcome:
        """Return the worst outcome of the checks; "undecided" if a pass lacks evidence."""
        return self.compute_tally(offer).outcome

    def compute_tally(self, offer: str | None = None) -> Tally:
        return Tally.from_results(self.results_of(offer), bool(self.list_missing_evidence(offer)))
