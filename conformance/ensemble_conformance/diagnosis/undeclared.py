"""Inference of the algorithm and the conventions of an estimator that declares none."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import filterfalse
from typing import Any

from ensemble_conformance.cases.ordinary import list_ordinary_cases
from ensemble_conformance.core.errors import SubjectError
from ensemble_conformance.core.protocol import Case, Offer, Undeclared
from ensemble_conformance.diagnosis.bin_limits import list_bin_limits
from ensemble_conformance.diagnosis.boundaries import add_boundary_cases
from ensemble_conformance.diagnosis.candidates import Declaration
from ensemble_conformance.diagnosis.fits import FitCache, estimate_cost
from ensemble_conformance.diagnosis.localization.causes import CauseFinder
from ensemble_conformance.diagnosis.localization.fit import Fit
from ensemble_conformance.diagnosis.presets import (
    add_sklearn_tree,
    is_deliberate,
    is_natural,
    list_presets,
)
from ensemble_conformance.diagnosis.search import ConventionSearch
from ensemble_conformance.execution.check_runner import CheckRunner
from ensemble_conformance.execution.checks import get_refusal, plan_checks
from ensemble_conformance.reporting.results import is_slight
from ensemble_conformance.verification.applicability import can_apply
from ensemble_conformance.verification.families import FAMILIES
from ensemble_reference.errors import BadInput
from ensemble_reference.variants.conventions import Conventions, describe

ORDINARY_WORK = 3_000  # of the search for each algorithm that it may be; about 3 seconds
SEARCH_WORK = 10_000
LOGITBOOST = {"start": "zero", "split": "newton", "leaf": "newton"}
MAX_RIVAL_PRESETS = 3
MAX_SEARCHES = 3
MAX_VARIED_CASES = 12
NO_SCORES = (
    "it shows only labels, so no step can be verified. Give its scores:"
    " adapt(estimator, scores=lambda model, X: ...)"
)


def resolve_undeclared(
    runner: CheckRunner, offers: Sequence[Offer]
) -> tuple[list[Offer], list[str]]:
    """Return `offers` with the undeclared ones replaced by the best match, and notices on that."""
    candidates = [offer for offer in offers if offer.undeclared and not get_refusal(offer)]
    others = [offer for offer in offers if not offer.undeclared]
    if not candidates or not (undeclared := candidates[0].undeclared):
        return list(offers), []
    if not undeclared.shows_scores:
        return [*others, replace(candidates[0], unverified=NO_SCORES)], []
    match, matches = _select_match(_Match(runner, offer, undeclared) for offer in candidates)
    is_variant = not match.measure_mismatch()[0]
    passes = is_variant and match.refine()
    reason = match.explain_mismatch(is_variant)
    if not (reason or passes):
        match = _select_baseline(matches, match if is_variant else None)
    offer = replace(match.fits.offer, conventions=match.declaration, undeclared=None)
    offer = replace(offer, parameter_names=_scale_names(offer, undeclared))
    if reason:
        return [*others, replace(offer, unverified=reason)], []
    match.prefetch_replies()
    notices = [_describe_inference(offer, undeclared, passes), *undeclared.notices]
    return [*others, offer], [*notices, *match.list_inert_notices()]


class _Match:
    """One algorithm that the estimator may be, with the best `declaration` so far."""

    def __init__(self, runner: CheckRunner, offer: Offer, undeclared: Undeclared) -> None:
        self.runner = runner
        self.undeclared = undeclared
        suggested = {name: value for name, (_, value) in undeclared.suggested.items()}
        base_score = suggested.pop("start_value", None)  # its scale is not known
        valid: dict[str, Any] = {
            name: v for name, v in suggested.items() if _is_valid(offer, name, v)
        }
        self.offer = replace(
            offer, conventions=offer.conventions | Conventions(**valid).declaration()
        )
        self.is_deliberate = partial(is_deliberate, offer, suggested)
        self.fits = FitCache(runner.create_case_runner(self.offer))
        for _, _, case in list_ordinary_cases(self.offer):
            self.fits.add_case(case)
        self.presets = list_presets(self.offer, base_score)
        self.declaration = self._select_best(self.presets)
        self.is_natural = partial(is_natural, self.offer, suggested)
        self.unsearched = self.declaration  # without the numbers that `refine` guesses

    def measure_mismatch(self, declaration: Declaration | None = None) -> tuple[int, int]:
        """Return the stages from each fit's first error that is not slight, and the failing fits.

        They are verified under `declaration`, or the present one. The nearest declaration is the
        one that explains the most rounds, so that the failure which it leaves is the real one.
        """
        declaration = self.declaration if declaration is None else declaration
        fits = self.fits
        stage_count = 0
        for index in fits:
            failures = filterfalse(is_slight, fits.iterate_failures(index, declaration))
            if first := next(failures, None):
                stage_count += fits.cases[index].rounds + 1 - first.round
        return stage_count, len(fits.list_failing(declaration))

    def search(self, max_work: float) -> None:
        """Adopt what the search finds, if it is nearer."""
        binned = [self.declaration | {"max_bins": limit} for limit in self._bin_limits]
        self.declaration = self._select_best([self.declaration, *binned])
        fits = self.fits
        for _ in range(MAX_SEARCHES):
            search = ConventionSearch(fits, fits.work + max_work, self.is_deliberate)
            found = search.find_declaration(self.declaration)
            # A fit that is not cached may still need what the search found unused.
            options = [*filter(self.is_deliberate, [self.declaration | found, found])]
            safe = [option for option in options if not self._list_broken(fits, option)]
            best = self._select_best([self.declaration, *safe])
            broken = [] if best == self.declaration else self._list_broken(self._boundaries, best)
            if not broken:
                self.declaration = best
                return
            fits.add_fits(self._boundaries, broken)

    def refine(self) -> bool:
        """Extend the declaration to all cases that the checks will send. Return if they pass."""
        fits = self.fits
        is_exact = fits.passes_all(self.declaration)
        presets = [preset for preset in self.presets if self._is_near(preset)]
        presets = presets or sorted(self.presets, key=self.measure_mismatch)[:MAX_RIVAL_PRESETS]
        checks = plan_checks([replace(self.offer, conventions=self.declaration)], [], 0, 0)
        for case in (case for check in checks for case in check.cases):
            if not (case.compare or case.previous or case in fits.cases):
                fits.add_case(case)
        with_tree = add_sklearn_tree(self.offer, self.declaration)
        self.declaration = self._select_best([self.declaration, *presets, with_tree])
        self.unsearched = self.declaration
        planned = [*fits]
        if is_exact and not fits.passes_all(self.declaration):
            fits.add_fits(self._boundaries, self._boundaries)
            self.search(SEARCH_WORK)
        return not any(any(fits.iterate_failures(i, self.declaration)) for i in planned)

    def list_natural_presets(self) -> list[Declaration]:
        """Return the presets that its parameters allow, the nearest first, or Newton leaves."""
        presets = [p for p in self.presets if self.is_natural(p) and "input_precision" not in p]
        is_classifier = self.offer.classifies
        return sorted(
            presets or self.presets,
            key=lambda p: (self.measure_mismatch(p)[0], is_classifier and "leaf" not in p),
        )

    @cached_property
    def edited_preset(self) -> Declaration | None:
        """A natural preset that reproduces the estimator if one of its formulas is changed."""
        for preset in self.list_natural_presets()[:MAX_RIVAL_PRESETS]:
            runner = replace(self.fits.runner, offer=replace(self.offer, conventions=preset))
            results = (self.fits.verify_fit(i, preset) for i in self.fits.list_failing(preset))
            fit = next((Fit(runner, r, {}) for r in results if r.outcome == "fail"), None)
            if fit and CauseFinder(fit).find_causes(fit):
                return preset
        return None

    def explain_mismatch(self, is_variant: bool) -> str | None:
        """Return why there is no verdict, if a parameter that we do not model may be at fault."""
        fits = self.fits
        names = [*self.undeclared.unmodelled]
        failing = fits.list_failing(self.declaration)
        if not (names and failing):
            return None
        effects = (self._vary(fits.cases[i], names) for i in failing[:MAX_VARIED_CASES])
        if is_variant and not all(effect.get("live") for effect in effects):
            return None
        if not is_variant and all(effect.get("inert") == names for effect in effects):
            return None
        parameters = ", ".join(f"{n}={text}" for n, text in self.undeclared.unmodelled.items())
        title = FAMILIES[self.offer.algorithm].get_title(self.offer)
        mismatch = fits.list_failures(failing[0], self.declaration)[0]
        return (
            f"it may be another algorithm, since we do not model {parameters}. The nearest is"
            f" {title}. Its first mismatch: {mismatch}"
        )

    def prefetch_replies(self) -> None:
        """Spare the checks the fits that are cached."""
        replies = zip(self.fits.cases, self.fits.replies)
        self.runner.subject.prefetched |= {repr(case): reply for case, reply in replies}

    def list_inert_notices(self) -> list[str]:
        """Return a notice for each parameter that the user set, and that has no effect."""
        inert = self.undeclared.changed
        cases = sorted(self.fits.cases, key=lambda case: (case.rounds > 8, -estimate_cost(case)))
        for case in cases:
            inert = self._vary(case, inert).get("inert", []) if inert else []
        return [f"The parameter {name} was set, but changes nothing on any case." for name in inert]

    @cached_property
    def _bin_limits(self) -> list[int]:
        is_open = can_apply(self.offer, "max_bins") and "max_bins" not in self.offer.conventions
        return list_bin_limits(self.fits) if is_open else []

    def _select_best(self, options: list[Declaration]) -> Declaration:
        passing = next(filter(self.fits.passes_all, options), None)
        return min(options, key=self.measure_mismatch) if passing is None else passing

    @cached_property
    def _boundaries(self) -> FitCache:
        fits = FitCache(self.fits.runner)
        add_boundary_cases(fits)
        return fits

    def _list_broken(self, fits: FitCache, guess: Declaration) -> list[int]:
        """Return the fits that pass now and fail under `guess`, which they refute."""
        return sorted({*fits.list_failing(guess)} - {*fits.list_failing(self.declaration)})

    def _is_near(self, declaration: Declaration) -> bool:
        """Return whether no cached fit fails by more than a slight error."""
        failures = (f for i in self.fits for f in self.fits.iterate_failures(i, declaration))
        return all(map(is_slight, failures))

    def _vary(self, case: Case, names: list[str]) -> dict[str, list[str]]:
        """Return, as "live" and "inert", those of `names` that do and do not change the fit."""
        with suppress(SubjectError):
            return self.runner.subject.fit(replace(case, options={"vary": names})).details or {}
        return {"live": names}


def _select_match(candidates: Iterable[_Match]) -> tuple[_Match, list[_Match]]:
    """Return the first that explains the ordinary cases, or else the nearest; and all it tried."""
    matches = []
    for match in candidates:
        matches.append(match)
        # With no penalty, these conventions make it LogitBoost, which is the next candidate.
        is_renamed = (
            match.declaration.items() >= LOGITBOOST.items() and "l2" not in match.declaration
        )
        if not (match.measure_mismatch()[0] or is_renamed):
            return match, matches
    for match in matches:
        match.search(ORDINARY_WORK)
        # If one changed formula reproduces it, it is no other algorithm.
        if not match.measure_mismatch()[0] or match.edited_preset is not None:
            return match, matches
    return min(matches, key=_Match.measure_mismatch), matches


def _select_baseline(matches: list[_Match], variant: _Match | None) -> _Match:
    """Return the match, with its declaration set, that a failing estimator is held to.

    A guess that explains only some cases would show a right fit as the failure. `variant` is the
    match that explains the ordinary cases, if any.
    """
    if variant:
        variant.declaration = variant.unsearched
        variant = variant if variant.is_natural(variant.declaration) else None
    if variant and variant.declaration in variant.presets:
        return variant
    for match in matches:
        if match.edited_preset is not None:
            match.declaration = match.edited_preset
            return match
    if variant:
        return variant
    for match in matches:
        match.declaration = match.list_natural_presets()[0]
    # A less likely algorithm may be a little nearer by chance.
    return min(matches, key=lambda m: m.measure_mismatch()[0] * (1 if m is matches[0] else 2))


def _scale_names(offer: Offer, undeclared: Undeclared) -> dict[str, str]:
    """Return the names for reports, such as "2*gamma" where a convention is twice its parameter."""
    names = dict(offer.parameter_names or {})
    for name, (parameter, given) in undeclared.suggested.items():
        if given and (factor := offer.conventions.get(name, given) / given) != 1:
            names[name] = f"{factor:g}*{parameter}"
    return names


def _is_valid(offer: Offer, name: str, value: float) -> bool:
    with suppress(BadInput):
        Conventions.declared({name: value})
        is_count = name not in ("min_leaf_rows", "min_split_rows") or value % 1 == 0
        return bool(value) and is_count and can_apply(offer, name, value)
    return False


def _describe_inference(offer: Offer, undeclared: Undeclared, passes: bool) -> str:
    texts = ["float32 arithmetic"] * (offer.precision == "float32")
    for name, value in offer.conventions.items():
        parameter, given = undeclared.suggested.get(name, ("", None))
        tie = f" (its {parameter})" if given == value else f" (but its {parameter} is {given})"
        if name == "min_gain" and given == value / 2:
            tie = f" (twice its {parameter}, as for a gain with a factor of ½)"
        texts.append(describe(name, value) + tie * bool(parameter))
    texts += [
        f"no effect of its {parameter}, which is {given}"
        for name, (parameter, given) in undeclared.suggested.items()
        if name == "min_leaf_weight"
        and _is_valid(offer, name, given)
        and name not in offer.conventions
    ]
    summary = "; ".join(texts) or "none"
    if not passes:
        return f"No variant matches it. It was held to the nearest usual one, with: {summary}."
    loss = f", loss={offer.loss!r}" * bool(offer.loss)
    increments = f", increments={undeclared.increments}" * bool(undeclared.increments)
    return (
        f"The conventions were inferred: {summary}. To pin them: adapt(estimator,"
        f" algorithm={offer.algorithm!r}{loss}{increments}, conventions={offer.conventions})"
    )
