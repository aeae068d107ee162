"""Boosting by filtering. Each distribution is replayed from the subject's own hypotheses."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.verification.ensembles.family import Ensemble
from ensemble_conformance.verification.ensembles.fit import Fit
from ensemble_conformance.verification.ensembles.members import create_member
from ensemble_conformance.verification.ensembles.options import Options
from ensemble_conformance.verification.evaluation import MP_CONTEXT, vectorize
from ensemble_conformance.verification.verdict import Failure, Finding, Step
from ensemble_reference.ensembles.filtering import (
    balance_distribution,
    condition_on_event,
    majority,
)
from ensemble_reference.precision import Real

_DISTRIBUTION_FAILURES = (
    ("first", "h1 is not learnt on D"),
    ("second", "D2 does not give half its mass to h1's hits and half to its misses"),
    ("third", "D3 is not D given that h1 and h2 disagree"),
)


class Hypothesis(msgspec.Struct):
    outputs: list[Any]
    parts: list[Hypothesis] = []
    weights: list[Any] | None = None


class Filtering(Ensemble[Options]):
    """A case's `rounds` are the levels of the recursion."""

    name = "Boosting by filtering"
    options_type = Options
    losses = (None,)

    def verify_fit(self, fit: Fit, options: Options) -> Iterator[Finding | Step]:
        root = fit.parse_details(Hypothesis)
        replay = Replay(fit)
        yield from replay.verify(root, [*map(MP_CONTEXT.mpf, fit.w.tolist())], fit.case.rounds, 0)
        votes = (fit.parse_rows(root.outputs, "outputs") == np.arange(2)).astype(float)
        labels_only = replace(fit, reply=replace(fit.reply, probabilities=None))
        yield from labels_only.verify_outputs(replay.m, "the majority", Interval(votes, 0 * votes))


@dataclass
class Replay:
    fit: Fit
    m: int = 0  # the base classifiers so far, in the order in which they are learnt

    def verify(
        self, h: Hypothesis, D: list[Real], level: int, part: int
    ) -> Iterator[Finding | Step]:
        """Verify `h`, which is learnt on `D` and has the index `part` in its parent."""
        fit = self.fit
        w = np.array(D, dtype=float)
        labels = fit.parse_rows(h.outputs, "outputs")[:, 0]
        # Each level divides the weights by one sum of them.
        weight_error = 2 * (fit.case.rounds - level) * fit.sum_error
        step, detail = _DISTRIBUTION_FAILURES[part]
        yield from fit.verify_weights(step, self.m + 1, detail, h.weights, w, weight_error)
        if level == 0 and h.parts:
            yield fit.create_failure("recursion", self.m + 1, "it nests deeper than the case asks")
            return
        if level == 0:
            self.m += 1
            finding = create_member(fit, w, labels[:, None], weight_error).verify(self.m)
            if isinstance(finding, Failure):
                finding = replace(finding, detail=f"{finding.detail} (it is an h{part + 1})")
            yield finding
            return
        parts: list[Array] = []
        for i, distribution in enumerate(self._list_distributions(D, parts)):
            if i == len(h.parts):
                detail = f"h{i + 1} is missing, though its distribution is defined"
                yield fit.create_failure("recursion", self.m + 1, detail)
                return
            yield from self.verify(h.parts[i], distribution, level - 1, i)
            parts.append(fit.parse_rows(h.parts[i].outputs, "outputs")[:, 0])
        expected = np.array([vectorize(majority)(row) for row in zip(*parts)])
        # If the recursion ended early, only the rows that have weight have an expected label.
        rows = np.arange(len(labels)) if len(parts) == 3 else np.flatnonzero(w)
        for row in rows[labels[rows] != expected[rows]][:1]:
            detail = "the label is not the majority of its parts"
            label = Interval(expected[row], 0)
            yield fit.create_failure("majority", self.m, detail, row, labels[row], label)
        if len(parts) == 3 and np.ptp(parts, axis=0).any():
            yield Step.AGGREGATE if level == 1 else Step.LATER_ROUND

    def _list_distributions(self, D: list[Real], parts: list[Array]) -> Iterator[list[Real]]:
        """Yield each that is defined. The caller appends each hypothesis's labels to `parts`."""
        n = self.fit.n
        yield D
        if D2 := balance_distribution(D, (parts[0][:n] != self.fit.y).tolist()):
            yield D2
            if D3 := condition_on_event(D, (parts[0] != parts[1])[:n].tolist()):
                yield D3
