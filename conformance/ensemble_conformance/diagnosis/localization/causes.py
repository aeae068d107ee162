"""The edits of one formula that reproduce a subject's wrong scores."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, pi
from typing import NamedTuple

import numpy as np

from ensemble_conformance.cases.fixed import list_fixed_cases
from ensemble_conformance.core.protocol import Case, Offer
from ensemble_conformance.diagnosis.localization.edits import (
    ListEdits,
    list_extensions,
    list_replacements,
    normalize_formula,
)
from ensemble_conformance.diagnosis.localization.fit import Fit, is_failing
from ensemble_conformance.diagnosis.localization.formulas import (
    ROUTINGS,
    Formula,
    build_formulas,
    can_build_formulas,
)
from ensemble_conformance.diagnosis.localization.simulation import Observation
from ensemble_conformance.reporting.explanation.notation import Notation
from ensemble_conformance.reporting.results import Cause, group_by

PROBES = (
    *("plain", "fractional-weights", "tied-values", "light-edge", "heavy-edge", "end-rows"),
    *("many-splits", "depth-2", "depth-3", "depth-3-weighted", "duplicated-features"),
)
MIN_PROBES = 3
MAX_CAUSES = 5  # a model that never splits has many more, and they say nothing


class Edit(NamedTuple):
    symbol: str
    form: str  # what the formula was
    texts: dict[str, str]  # all formulas after the edit


@dataclass(frozen=True)
class CauseFinder:
    """An edit is a cause if it reproduces every score of the `probes`, and of the failing fit."""

    first_fit: Fit  # any failing fit of the offer

    @cached_property
    def probes(self) -> list[Fit]:
        """Fits to ordinary data. Those that refute a wrong edit soonest come first."""
        offer = self.first_fit.runner.offer
        cases = (
            _scale_weights(case, offer)
            for name, _, case in list_fixed_cases(offer)
            if name in PROBES
        )
        return sorted(
            filter(None, map(self.first_fit.run_case, cases)), key=_count_leaves_to_failure
        )

    def find_causes(self, fit: Fit) -> list[Cause]:
        """Return the shortest edit of each formula that has one."""
        if not can_build_formulas(fit.runner.offer):
            return []
        observation = Observation.from_fit(fit)
        if observation.is_reproduced_by(self._texts) or len(self.probes) < MIN_PROBES:
            return []
        causes: list[Cause] = []
        for edits in group_by(self._matching_edits, lambda edit: edit.symbol).values():
            matching = (edit for edit in edits if observation.is_reproduced_by(edit.texts))
            if options := [*map(self._create_cause, matching)]:
                causes.append(min(options, key=lambda cause: len(cause.actual.replace("=", ""))))
        return causes if len(causes) <= MAX_CAUSES else []

    @cached_property
    def _formulas(self) -> dict[str, Formula]:
        return build_formulas(self.first_fit.runner.offer)

    @cached_property
    def _texts(self) -> dict[str, str]:
        return {symbol: formula.text for symbol, formula in self._formulas.items()}

    @cached_property
    def _matching_edits(self) -> list[Edit]:
        """The edits that reproduce the probes. They add an operation only if no others do."""
        soonest = min(self.probes[0], self.first_fit, key=_count_leaves_to_failure)
        probes = [*map(Observation.from_fit, [soonest, *self.probes])]

        def select_matching(edits: Iterable[Edit]) -> list[Edit]:
            return [edit for edit in edits if all(p.is_reproduced_by(edit.texts) for p in probes)]

        replacements = self._list_edits(list_replacements)
        if not is_failing(self.probes[0]):  # only a comparison can be wrong at a boundary alone
            return select_matching(edit for edit in replacements if {"<", ">"} & {*edit.form})
        return select_matching(replacements) or select_matching(self._list_edits(list_extensions))

    def _list_edits(self, list_texts: ListEdits) -> Iterator[Edit]:
        for symbol, formula in self._formulas.items():
            for form, text in formula.list_variants(list_texts):
                is_routing = symbol in ROUTINGS  # then the others use the same threshold
                texts = self._texts | dict.fromkeys(ROUTINGS if is_routing else (), form)
                texts |= dict.fromkeys([symbol, *formula.shared_with], text)
                yield Edit(symbol, form, texts)
                if symbol == "has_gap":  # between equal values, < and <= are no longer equivalent
                    yield Edit(symbol, form, texts | dict.fromkeys(ROUTINGS, "x < above"))

    def _create_cause(self, edit: Edit) -> Cause:
        offer = self.first_fit.runner.offer
        formula = self._formulas[edit.symbol]
        notation = Notation(offer.parameter_names or {})
        texts = map(normalize_formula, (edit.form, edit.texts[edit.symbol]))
        expected, actual = map(notation.format_formula, texts)
        step = f"{offer.algorithm}.{formula.step}"
        return Cause(step, formula.quantity, expected, actual, formula.legend)


def _scale_weights(case: Case, offer: Offer) -> Case:
    """Return `case` with weights whose sums are not within rounding of a round limit."""
    if not case.sample_weight:
        return case
    w = np.multiply(case.sample_weight, pi / 3).astype(offer.precision or float)
    return replace(case, sample_weight=w.tolist())


def _count_leaves_to_failure(fit: Fit) -> float:
    """Return a bound on the leaves up to the first wrong round of `fit`, or infinity."""
    return max(fit.failure.round, 1) * 2.0**fit.case.max_depth if is_failing(fit) else inf
