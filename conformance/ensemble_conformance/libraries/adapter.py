"""The interface between a Python implementation and the harness."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ensemble_conformance.core.protocol import Case, Offer, Precision, Reply

# Reading M stages by refitting takes M²/2 rounds.
MAX_REFITTED_ROUNDS = 105


class Adapter(ABC):
    """Says what an implementation offers, and fits a case with it. NumPy arrays pass for lists."""

    name: str = ""
    version: str = ""
    precision: Precision = "float64"
    algorithms: Sequence[Offer] = ()
    max_rounds: int | None = None  # for the offers that set none

    @abstractmethod
    def fit(self, case: Case) -> Reply: ...

    def snippet(self, case: Case) -> str | None:
        """Return code that fits the case with the library alone, for a bug report."""
        return None


class RefittingAdapter(Adapter):
    """For an implementation without staged output. It must break ties alike in every fit."""

    max_rounds = MAX_REFITTED_ROUNDS

    @abstractmethod
    def final_scores(self, case: Case) -> Any:
        """Return the scores of `case.rows` after `case.rounds` rounds, which may be 0."""

    def fit(self, case: Case) -> Reply:
        return Reply([self.final_scores(replace(case, rounds=m)) for m in range(case.rounds + 1)])


class CompositeAdapter(Adapter):
    """Several adapters of one library, as one subject."""

    def __init__(self, parts: Sequence[Adapter]) -> None:
        self.name = parts[0].name
        self.version = parts[0].version
        self.parts = {offer.name: part for part in parts for offer in part.algorithms}
        self.algorithms = [
            replace(offer, precision=offer.precision or part.precision)
            for part in parts
            for offer in part.algorithms
        ]

    def fit(self, case: Case) -> Reply:
        return self.parts[case.offer_name].fit(case)

    def snippet(self, case: Case) -> str | None:
        return self.parts[case.offer_name].snippet(case)
