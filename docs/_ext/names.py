"""The stable names that the harness uses: its checks and conventions."""

import tomllib
from functools import cache
from itertools import product
from pathlib import Path

from sphinx.util import logging

from ensemble_conformance.cases.suites import SUITES
from ensemble_conformance.core.protocol import BOOSTING, FEATURES, Offer
from ensemble_conformance.execution.checks import get_refusal, plan_checks
from ensemble_conformance.verification.families import FAMILIES
from ensemble_reference.variants.conventions import CATALOGUE

FORMULAS = Path(__file__).parents[1] / "conventions.toml"
# The checks of estimator_api differ by library.
ALGORITHMS = [name for name in SUITES if name != "estimator_api"]
HEADINGS = {
    "start": "The initial score",
    "gradient": "The gradient",
    "response": "The working response",
    "reweight": "The weights",
    "split": "Splits",
    "leaf": "Leaves",
    "update": "The update",
    "stop": "Stopping",
    "probability": "Probabilities",
}


@cache
def build_offers() -> dict[str, Offer]:
    """Return an offer with every capability for each algorithm, loss and learner, by name."""
    offers = {}
    for algorithm, learner, multiclass in product(ALGORITHMS, ("tree", "linear"), (False, True)):
        capabilities = ["sample_weight", "labels", "refit"]
        capabilities += ["learning_rate"] * (algorithm in (*BOOSTING, "adaboost_r2"))
        capabilities += FEATURES * (algorithm == "gradient_boosting" and learner == "tree")
        settings = dict.fromkeys(capabilities, True) | {"precision": "float64"}
        for loss in FAMILIES[algorithm].losses:
            offer = Offer(algorithm, loss, learner, 6, multiclass=multiclass, **settings)
            if not get_refusal(offer):
                offers[offer.name] = offer
    return offers


@cache
def list_targets(offer_name: str) -> dict[str, str]:
    """Return what each check of the offer looks for, by the check's label."""
    checks = plan_checks([build_offers()[offer_name]], issues=[], seed=0, examples=0)
    return {check.label: check.target for check in checks}


def is_check(name: str) -> bool:
    offer_name, _, label = name.partition("/")
    return offer_name in build_offers() and label in list_targets(offer_name)


def list_checks() -> dict[str, str]:
    """Return the same as `list_targets` over all offers, sorted. The first offer's text is kept."""
    offer_names = reversed(build_offers())
    targets = {label: text for name in offer_names for label, text in list_targets(name).items()}
    return dict(sorted(targets.items()))


def get_formula(convention: str, choice: str | None = None) -> str:
    formulas = tomllib.loads(FORMULAS.read_text(encoding="utf-8")).get(convention, {})
    text = formulas.get(choice) if choice else formulas
    if not text:
        name = f"{convention}.{choice}" if choice else convention
        logging.getLogger(__name__).warning("%s has no formula for %s", FORMULAS.name, name)
    return text or ""


def group_conventions() -> dict[str, dict[str, dict[str, object]]]:
    by_step: dict[str, dict[str, dict[str, object]]] = {step: {} for step in HEADINGS}
    for name, entry in CATALOGUE.items():
        by_step.setdefault(entry["step"], {})[name] = dict(entry)
    return by_step
