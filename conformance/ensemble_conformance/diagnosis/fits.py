"""A subject's replies, cached so that they can be verified under many declarations."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ensemble_conformance.core.errors import SubjectError
from ensemble_conformance.core.intervals import Array
from ensemble_conformance.core.protocol import Case, Reply
from ensemble_conformance.diagnosis.candidates import Declaration
from ensemble_conformance.execution.case_runner import CaseResult, CaseRunner
from ensemble_conformance.verification.case_context import CaseContext
from ensemble_conformance.verification.context import NO_OVERRIDES
from ensemble_conformance.verification.replies.stages import StagedFit
from ensemble_conformance.verification.verdict import Failure
from ensemble_reference.variants.conventions import Conventions

ROWS_PER_WORK_UNIT = 100


def estimate_cost(case: Case) -> int:
    """Return a number roughly proportional to the time needed to verify `case`."""
    return (len(case.X) + 10) * case.rounds


class FitCache:
    """Fits by index. Failures that match a known issue are left out."""

    def __init__(self, runner: CaseRunner) -> None:
        self.runner = runner
        self.offer = runner.offer
        self.cases: list[Case] = []
        self.replies: list[Reply] = []
        self.work = 0.0  # about the number of rounds of small cases that were verified
        self._results: dict[tuple[int, bool, str], CaseResult] = {}

    def __iter__(self) -> Iterator[int]:
        """Iterate over the indices, cheapest first."""
        return iter(sorted(range(len(self.cases)), key=lambda i: estimate_cost(self.cases[i])))

    def add_case(self, case: Case | None, reply: Reply | None = None) -> None:
        if case and (reply := reply or self.runner.fit(case)).scores:
            self.cases.append(case)
            self.replies.append(reply)

    def add_fits(self, other: FitCache, indices: Iterable[int]) -> None:
        for index in indices:
            self.add_case(other.cases[index], other.replies[index])

    def fit_stages(self, case: Case) -> Array:
        """Return the scores of an uncached fit by stage, row and class, or none after an error."""
        precision = self.offer.precision or "float64"
        context = CaseContext.from_case(case, Conventions(), precision, NO_OVERRIDES)
        with suppress(SubjectError), np.errstate(all="ignore"):
            return StagedFit.from_reply(self.runner.fit(case), context).stages
        return np.array([])

    def list_failures(self, index: int, declaration: Declaration) -> list[Failure]:
        return self.verify_fit(index, declaration).unmatched_failures

    def iterate_failures(self, index: int, declaration: Declaration) -> Iterator[Failure]:
        """Yield the failures lazily: most wrong declarations already fail in round 1."""
        is_long = self.cases[index].rounds > 2
        early = self.verify_fit(index, declaration, True).unmatched_failures if is_long else []
        yield from early
        yield from self.list_failures(index, declaration)[len(early) :]

    def list_failing(self, declaration: Declaration) -> list[int]:
        return [index for index in self if any(self.iterate_failures(index, declaration))]

    def passes_all(self, declaration: Declaration, first_indices: Iterable[int] = ()) -> bool:
        """Return whether no fit fails. `first_indices` are the fits most likely to."""
        return not any(any(self.iterate_failures(i, declaration)) for i in (*first_indices, *self))

    def verify_fit(
        self, index: int, declaration: Declaration, first_round_only: bool = False
    ) -> CaseResult:
        key = index, first_round_only, repr(sorted(declaration.items()))
        if key not in self._results:
            runner = replace(self.runner, offer=replace(self.offer, conventions=declaration))
            case = self.cases[index]
            reply = self.replies[index]
            if first_round_only:
                case = replace(case, rounds=1)
                reply = Reply((reply.scores or [])[:2], learners=(reply.learners or [])[:1])
            self._results[key] = runner.verify_reply(case, reply, every_failure=True)
            self.work += (case.rounds + 1) * (1 + len(case.X) / ROWS_PER_WORK_UNIT)
        return self._results[key]
