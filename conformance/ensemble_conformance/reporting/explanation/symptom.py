"""A failure of a boosted fit, located in the verifier's arrays."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ensemble_conformance.verification.case_context import CaseContext
from ensemble_conformance.verification.replies.stages import StagedFit
from ensemble_conformance.verification.verdict import Failure


@dataclass(frozen=True)
class Symptom:
    context: CaseContext
    fit: StagedFit
    failure: Failure  # as the verifier found it
    faulty_step: str  # where fault localization put it, without the algorithm's name

    @property
    def step(self) -> str:
        return self.failure.step.partition(".")[2]

    @cached_property
    def row(self) -> int:
        """The failing row's index in the context."""
        return int(np.argmax(self.context.source_rows == (self.failure.row or 0)))

    @cached_property
    def class_index(self) -> int:
        """The class that the failure names, or else the first whose score it quotes."""
        if match := re.search(r"\bclass (\d+)", self.failure.detail):
            return int(match[1])
        scores = self.fit.stages[min(self.failure.round, self.fit.round_count), self.row]
        if self.step == "probability" and self.fit.probabilities is not None:
            scores = self.fit.probabilities[self.row]
        return int(np.isclose(scores, self.failure.got or 0, 0, 0, equal_nan=True).argmax())
