"""Identification of a subject's conventions, whatever it declares."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from textwrap import indent
from typing import Any, Literal

from ensemble_conformance.cases.fixed import list_fixed_cases
from ensemble_conformance.core.files import convert
from ensemble_conformance.core.protocol import BOOSTING, FEATURES, Case, Offer, to_json_value
from ensemble_conformance.core.text import escape_line, escape_text
from ensemble_conformance.diagnosis.boundaries import add_boundary_cases
from ensemble_conformance.diagnosis.candidates import Declaration, select_unsearched
from ensemble_conformance.diagnosis.fits import FitCache
from ensemble_conformance.diagnosis.hessian_floor import add_hessian_floor
from ensemble_conformance.diagnosis.search import ConventionSearch
from ensemble_conformance.execution.check_runner import CheckRunner
from ensemble_conformance.execution.checks import Check, get_refusal, plan_checks, select_offers
from ensemble_conformance.execution.evidence import find_missing_steps
from ensemble_conformance.reporting.pages import render_notebook
from ensemble_conformance.reporting.results import Result, describe_missing_evidence
from ensemble_conformance.reporting.terminal import format_failure
from ensemble_conformance.verification.families import FAMILIES
from ensemble_reference.variants.conventions import Conventions

FORMAT = 1
MAX_SEARCH_WORK = 30_000  # for each offer; about 30 seconds
MAX_ATTEMPTS = 3


@dataclass(frozen=True)
class Finding:
    """For one offer: the conventions that explain it, or the nearest and what breaks them."""

    offer: str
    algorithm: str
    loss: str | None
    outcome: Literal["explained", "unexplained", "not judged"]
    summary: str
    conventions: Declaration = field(default_factory=dict)
    alternatives: list[Declaration] = field(default_factory=list)
    known: list[str] = field(default_factory=list)  # the reasons of the known issues that matched
    broken_by: Result | None = None
    missing_evidence: list[str] = field(default_factory=list)  # the steps that were never decided

    def __str__(self) -> str:
        label = {"explained": "Declare", "unexplained": "Nearest"}.get(self.outcome)
        summary = escape_line(self.summary)
        lines = [summary, label and f'{label}: "conventions": {json.dumps(self.conventions)}']
        lines += [f"The evidence also fits: {json.dumps(other)}" for other in self.alternatives]
        lines += [f"Known issue: {reason}" for reason in self.known]
        lines.append(format_failure(self.broken_by) if self.broken_by else None)
        return f"{escape_line(self.offer)}\n" + indent("\n".join(filter(None, lines)), "    ")


@dataclass(frozen=True, repr=False)
class Identification:
    subject: str
    version: str
    results: list[Finding]
    format: int = FORMAT

    @property
    def exit_code(self) -> int:
        outcomes = {finding.outcome for finding in self.results}
        if "unexplained" in outcomes:
            return 1
        is_incomplete = any(f.missing_evidence or f.broken_by for f in self.results)
        return 0 if "explained" in outcomes and not is_incomplete else 3

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    def as_json(self) -> dict[str, Any]:
        return {**to_json_value(self), "ok": self.ok}

    def __repr__(self) -> str:
        findings = [*map(str, self.results)] or ["It implements no such boosting algorithm."]
        heading = escape_line(f"{self.subject} {self.version}".strip())
        return escape_text("\n\n".join([heading, *findings]))

    def _repr_html_(self) -> str:
        return render_notebook("identification.html", identification=self)


def identify_conventions(
    runner: CheckRunner,
    algorithm: str | None,
    loss: str | None,
    progress: Callable[[int, int], object],
) -> Identification:
    """Return a finding for each boosting offer that has `algorithm` and `loss`, where given."""
    hello = runner.subject.hello
    no_features: dict[str, Any] = dict.fromkeys(FEATURES, False)
    offers = [
        replace(offer, conventions=select_unsearched(offer.conventions), **no_features)
        for offer in select_offers(hello, algorithm)
        if offer.algorithm in BOOSTING and loss in (None, offer.loss)
    ]
    findings = list[Finding]()
    for offer in offers:
        progress(len(findings), len(offers))
        findings.append(_identify_offer(runner, offer))
    return Identification(hello.name, hello.version, findings)


def _identify_offer(runner: CheckRunner, offer: Offer) -> Finding:
    identity = offer.name, offer.algorithm, offer.loss
    if refusal := get_refusal(offer):
        return Finding(*identity, "not judged", refusal[1])
    fits = FitCache(runner.create_case_runner(offer))
    leaf_rows = add_boundary_cases(fits)
    for _, _, case in list_fixed_cases(replace(offer, conventions={"min_leaf_rows": leaf_rows})):
        fits.add_case(case)
    declaration: Declaration = offer.conventions
    broken_by = None
    max_work = fits.work + MAX_SEARCH_WORK
    for _ in range(MAX_ATTEMPTS):
        search = ConventionSearch(fits, max_work)
        found = Conventions(
            **add_hessian_floor(fits, search.find_declaration(declaration), leaf_rows)
        )
        if broken_by and found.declaration() == declaration:
            break
        declaration = found.declaration()
        checks = plan_checks([replace(offer, conventions=declaration)], [], seed=0, examples=0)
        results = _run_until_failure(runner, checks)
        broken_by = results[-1] if results[-1].outcome in ("fail", "error") else None
        if not (broken_by and broken_by.case):
            break
        fits.add_case(convert(broken_by.case | {"compare": None}, Case, "the case"))

    title = FAMILIES[offer.algorithm].get_title(offer)
    if broken_by and broken_by.outcome == "fail":
        summary = f"No conventions explain it as {title}."
        return Finding(*identity, "unexplained", summary, declaration, broken_by=broken_by)
    if broken_by:
        return Finding(
            *identity, "not judged", "It could not be verified in full.", broken_by=broken_by
        )
    if missing_steps := find_missing_steps(offer, checks, results):
        summary = describe_missing_evidence(offer.name, missing_steps)
        return Finding(*identity, "not judged", summary, missing_evidence=missing_steps)
    summary = f"{title}, with {'; '.join(found.in_words()) or 'no conventions'}."
    known = list(dict.fromkeys(result.reason for result in results if result.reason))
    alternatives = search.find_alternatives(declaration)
    return Finding(*identity, "explained", summary, declaration, alternatives, known)


def _run_until_failure(runner: CheckRunner, checks: list[Check]) -> list[Result]:
    """Return the results up to the first failure or error, which alone is shrunk."""
    results = []
    for check in checks:
        results.append(replace(runner, shrinks=False).run(check))
        if results[-1].outcome in ("fail", "error"):
            return [*results[:-1], replace(runner.run(check), hint=None)]
    return results
