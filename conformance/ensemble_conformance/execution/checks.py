"""The plan of a run: which checks a subject gets, and in which order."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice, zip_longest
from random import Random

from ensemble_conformance.cases.features import list_offered_features
from ensemble_conformance.cases.ordinary import list_basic_cases
from ensemble_conformance.cases.properties import PROPERTIES, list_property_cases
from ensemble_conformance.cases.suites import SUITES
from ensemble_conformance.cases.validity import (
    MAX_DEPTH,
    can_send,
    get_unsupported_reason,
    validate_case,
)
from ensemble_conformance.core.errors import UsageError
from ensemble_conformance.core.protocol import Case, Hello, Offer
from ensemble_conformance.reporting.results import Outcome
from ensemble_conformance.verification.applicability import validate_conventions
from ensemble_conformance.verification.families import FAMILIES, Boosting
from ensemble_conformance.verification.known_issue import KnownIssue
from ensemble_reference.errors import BadInput

type Refusal = tuple[Outcome, str]


@dataclass(frozen=True)
class Check:
    offer: Offer
    label: str
    target: str = ""
    cases: Sequence[Case] = ()
    seed: int | None = None  # set for a search
    examples: int = 0  # how many more cases Hypothesis generates
    refusal: Refusal | None = None  # its outcome, if it cannot be run

    @property
    def name(self) -> str:
        return f"{self.offer.name}/{self.label}"


def select_offers(hello: Hello, algorithm: str | None) -> list[Offer]:
    if algorithm is not None and algorithm not in FAMILIES:
        raise UsageError(_describe_unknown("algorithm", algorithm, FAMILIES))
    return [offer for offer in hello.algorithms if algorithm in (None, offer.algorithm)]


def plan_checks(
    offers: Sequence[Offer], issues: Sequence[KnownIssue], seed: int, examples: int
) -> list[Check]:
    """Return the checks of `offers`, interleaved, so that an incomplete run covers each offer."""
    checks_by_offer = (_list_checks(offer, issues, seed, examples) for offer in offers)
    return list(filter(None, chain.from_iterable(zip_longest(*checks_by_offer))))


def get_case_offer(case: Case) -> Offer:
    """Return the offer that a user's case is for. Raise UsageError if it cannot be verified."""
    validate_case(case)
    case_offer = Offer(case.algorithm, case.loss, case.learner, multiclass=(case.classes or 2) > 2)
    if refusal := get_refusal(case_offer):
        raise UsageError(f"the case cannot be verified: {refusal[1]}")
    if case.compare not in (None, *PROPERTIES):
        raise UsageError(_describe_unknown("property", case.compare, PROPERTIES))
    SUITES[case.algorithm].validate_case(case)
    return case_offer


def plan_case_checks(offers: Sequence[Offer], case: Case) -> list[Check]:
    """Return a check for each offer of `case`. It fits twice, to expose state left by a fit."""
    case_offer = get_case_offer(case)
    checks = []
    for offer in offers:
        offer_case = replace(case, variant=case.variant or offer.variant)
        if offer_case.offer_name == offer.name:
            checks.append(create_case_check(offer, "case", "the case given", [offer_case] * 2))
    refusal: Refusal = "unsupported", "the subject does not implement it"
    return checks or [Check(case_offer, "case", refusal=refusal)]


def create_case_check(offer: Offer, label: str, target: str, cases: Sequence[Case]) -> Check:
    """Return a check of a user's `cases`, which is refused unless `offer` supports them."""
    reason = get_unsupported_reason(offer, cases[0])
    refusal = get_refusal(offer) or (("unsupported", reason) if reason else None)
    return Check(offer, label, target, cases, refusal=refusal)


def get_refusal(offer: Offer) -> Refusal | None:
    """Return why `offer` cannot be run. Raise UsageError for an inapplicable convention."""
    if offer.unsupported:
        return "unsupported", offer.unsupported
    if offer.algorithm not in FAMILIES:
        return "unsupported", _describe_unknown("algorithm", offer.algorithm, FAMILIES)
    if reason := FAMILIES[offer.algorithm].get_refusal(offer):
        return "unsupported", reason
    try:
        validate_conventions(offer)
        FAMILIES[offer.algorithm].describe_conventions(offer)
    except BadInput as error:
        return "error", str(error)
    if offer.learner == "tree" and offer.max_depth < 1:
        return "error", f"max_depth must be at least 1; give {MAX_DEPTH} if there is no limit"
    return None


def _describe_unknown(kind: str, name: str | None, choices: Iterable[str]) -> str:
    return f"there is no {kind} {name!r}; there are {', '.join(choices)}"


def _list_checks(
    offer: Offer, issues: Sequence[KnownIssue], seed: int, examples: int
) -> Iterator[Check]:
    if refusal := get_refusal(offer):
        yield Check(offer, "settings", refusal=refusal)
        return
    if offer.unverified:
        yield Check(offer, "settings", refusal=("unsupported", offer.unverified))
        yield from (
            Check(offer, name, text, [case]) for name, text, case in list_basic_cases(offer)
        )
        return
    suite = SUITES[offer.algorithm]
    for name, target, case in suite.list_fixed_cases(offer):
        yield Check(offer, name, target, [case])
    for name, target, case in suite.list_feature_cases(offer):
        yield Check(offer, name, target, [case])
    for issue in issues:
        if issue.case.offer_name == offer.name and can_send(offer, issue.case):
            yield Check(offer, f"known-{issue.name}", issue.reason, [issue.case])
    if isinstance(FAMILIES[offer.algorithm], Boosting):
        for name, cases in list_property_cases(offer):
            yield Check(offer, name.replace("_", "-"), PROPERTIES[name].statement, cases)
    random = Random(f"{seed} {offer.name}")
    cases = [suite.generate_case(offer, random) for _ in range(suite.search_case_count)]
    yield Check(offer, "search", "whatever the fixed cases miss", cases, seed, examples)
    if list_offered_features(offer):
        draws = iter(partial(suite.draw_feature_case, offer, random), False)
        cases = [*islice(filter(None, draws), suite.search_case_count // 2)]
        yield Check(offer, "search-features", "features that interact", cases, seed)
