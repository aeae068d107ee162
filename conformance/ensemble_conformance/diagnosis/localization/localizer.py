"""The entry point of fault localization."""

from dataclasses import dataclass, field, replace

import numpy as np

from ensemble_conformance.core.protocol import BOOSTING
from ensemble_conformance.core.steps import AMBIGUOUS_STEPS, NAN_STEP, OUTPUT_STEPS, SECOND_FIT_STEP
from ensemble_conformance.diagnosis.fits import FitCache, estimate_cost
from ensemble_conformance.diagnosis.hints import MAX_HINT_COST, Hint, find_hint
from ensemble_conformance.diagnosis.localization.additive import localize_additive_round
from ensemble_conformance.diagnosis.localization.causes import CauseFinder
from ensemble_conformance.diagnosis.localization.conditions import describe_conditions
from ensemble_conformance.diagnosis.localization.fit import Fit, Location, is_failing, is_passing
from ensemble_conformance.diagnosis.localization.formulas import can_build_formulas
from ensemble_conformance.diagnosis.localization.voting import localize_voting_round
from ensemble_conformance.execution.case_runner import CaseResult, CaseRunner
from ensemble_conformance.reporting.results import Diagnosis
from ensemble_conformance.verification.replies.exported import WRONG_UPDATE
from ensemble_reference.variants.conventions import CATALOGUE

MAX_REFIT_COST = 20_000


@dataclass
class FaultLocalizer:
    _hints: dict[str, Hint | None] = field(default_factory=dict)  # by offer name
    _plain_fits: dict[str, Fit | None] = field(default_factory=dict)
    _finders: dict[str, CauseFinder] = field(default_factory=dict)
    _conditions: dict[str, str | None] = field(default_factory=dict)

    def diagnose(self, runner: CaseRunner, result: CaseResult) -> Diagnosis:
        """Return the failure under the faulty step, with the evidence, a hint and the causes."""
        if runner.offer.unverified and result.failure:
            return Diagnosis(result.failure)
        fit = Fit(runner, result, self._plain_fits)
        failure = fit.failure
        algorithm = fit.case.algorithm
        # A shrunk case keeps an optional field only if the fault needs it.
        if fit.case.used_features and not fit.case.compare:
            return Diagnosis(failure, f"It needs the case's {', '.join(fit.case.used_features)}.")
        if algorithm not in BOOSTING or fit.case.compare or failure.step == NAN_STEP:
            return Diagnosis(failure)
        if _needs_previous_fit(fit):
            evidence = "It is right on its own, and wrong after the fit in `previous`."
            return Diagnosis(replace(failure, step=SECOND_FIT_STEP), evidence)
        # Inference has already rejected each convention, so declaring one would hide the fault.
        hint = None if fit.undeclared else self._get_hint(fit)
        with np.errstate(all="ignore"):  # a subject's scores need not be finite
            location = _localize_step(fit, hint)
        if location:
            failure = replace(failure, step=f"{algorithm}.{location.step}")
        diagnosis = Diagnosis(
            failure, location.evidence if location else None, str(hint) if hint else None
        )
        has_scores = fit.result.reply.scores and estimate_cost(fit.case) <= MAX_REFIT_COST
        if has_scores and can_build_formulas(runner.offer) and fit.symptom not in OUTPUT_STEPS:
            return self._add_causes(fit, diagnosis)
        return diagnosis

    def _add_causes(self, fit: Fit, diagnosis: Diagnosis) -> Diagnosis:
        """Return `diagnosis` with the causes, or else with the settings that the fault needs."""
        finder = self._finders.setdefault(key := repr(fit.runner.offer), CauseFinder(fit))
        if causes := finder.find_causes(fit):
            evidence = _describe_reproduction(len(causes), len(finder.probes))
            failure = diagnosis.failure
            if all(cause.step != failure.step for cause in causes):
                failure = replace(failure, step=causes[0].step)
            return Diagnosis(failure, evidence, diagnosis.hint, causes)
        if key not in self._conditions:
            failing = [probe for probe in finder.probes if is_failing(probe)]
            self._conditions[key] = describe_conditions(failing[-1]) if failing else None
        texts = diagnosis.evidence, self._conditions[key]
        return diagnosis._replace(evidence=" ".join(filter(None, texts)) or None)

    def _get_hint(self, fit: Fit) -> Hint | None:
        """Return the offer's hint, which is searched for once, if it fixes `fit`."""
        offer = fit.runner.offer
        fits = FitCache(fit.runner)
        fits.add_case(fit.case, fit.result.reply)
        if offer.name not in self._hints and estimate_cost(fit.case) <= MAX_HINT_COST:
            self._hints[offer.name] = find_hint(fits)
        hint = self._hints.get(offer.name)
        return hint if hint and not fits.list_failures(0, offer.conventions | hint.change) else None


def _describe_reproduction(cause_count: int, probe_count: int) -> str:
    changes = "this one change" if cause_count == 1 else "any one of these changes"
    return (
        f"With {changes}, the algorithm gives the same scores as the subject in every round,"
        f" on the training rows of this case and of {probe_count} others."
    )


def _needs_previous_fit(fit: Fit) -> bool:
    if not fit.case.previous:
        return False
    fit.refit(X=-1 - np.array(fit.case.X), y=fit.case.y[::-1], previous=None)  # evicts any cache
    return is_passing(fit.refit(previous=None))


def _localize_step(fit: Fit, hint: Hint | None) -> Location | None:
    if estimate_cost(fit.case) > MAX_REFIT_COST:
        return None
    if fit.case.algorithm == "adaboost":
        return localize_voting_round(fit)
    # An exported tree shows the splits and the update, but not the gradients behind its leaves.
    if fit.has_trees and (fit.symptom == "split" or fit.failure.detail.startswith(WRONG_UPDATE)):
        return None
    return _localize_convention(fit, hint) or localize_additive_round(fit)


def _localize_convention(fit: Fit, hint: Hint | None) -> Location | None:
    """Return the step that the convention in a conclusive `hint` changes."""
    if not hint or not hint.is_conclusive or fit.symptom not in AMBIGUOUS_STEPS:
        return None
    name = [*hint.change][-1]
    step = CATALOGUE[name]["step"]
    # Without median leaves, the only median is that in δ.
    if name == "weight_floor" or (name.endswith("median") and "leaf" not in fit.conventions):
        step = fit.gradient_step
    if step not in AMBIGUOUS_STEPS or (fit.case.learner != "tree" and step in ("split", "leaf")):
        return None
    return Location(step, "A variant of this step gives these scores.")
