"""A recorded deviation of a real library, with the rule that predicts its wrong value."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from fnmatch import fnmatchcase
from typing import Any

from ensemble_conformance.core.protocol import Case, Offer, Reply
from ensemble_conformance.core.versions import parse_version
from ensemble_conformance.verification.context import NO_OVERRIDES, RuleOverrides
from ensemble_conformance.verification.verdict import Failure
from ensemble_reference.variants.conventions import Conventions


@dataclass(frozen=True)
class Issue:
    """A fault as an audit knows it: the rules and settings that training followed instead."""

    name: str
    reason: str
    _: KW_ONLY
    overrides: RuleOverrides = NO_OVERRIDES
    restate_model: Callable[[Any], Any] | None = None  # takes and returns a TrainedModel

    def apply(self, model: Any) -> Any:
        """Return the `TrainedModel` that passes if `model` has this fault."""
        if self.overrides != NO_OVERRIDES:
            model = replace(model, overrides=self.overrides)
        return self.restate_model(model) if self.restate_model else model


@dataclass(frozen=True)
class KnownIssue(Issue):
    """It matches a failure that its `overrides` or a restatement remove, or that it `predicts`.

    A crash is a failure of the step "error".
    """

    offers: Sequence[str]  # patterns of offer names
    steps: Sequence[str]  # without the algorithm's name
    case: Case  # the smallest that shows it
    seen_in: str  # the releases that were run and show it
    fixed_in: str | None = None
    predicts: Callable[[Case, Reply, Failure], bool] | None = None
    since: str = ""  # the first release that has it, if earlier ones do not
    # For an issue that alters the data: the fit as training saw it, if that differs.
    restate: Callable[[Case, Reply], tuple[Case, Reply] | None] | None = None
    # For an issue that another declaration describes: the offer that training followed.
    restate_offer: Callable[[Offer], Offer] | None = None

    def applies_to(self, offer: Offer) -> bool:
        return any(fnmatchcase(offer.name, pattern) for pattern in self.offers)

    def is_fixed_in(self, version: str) -> bool:
        return self.fixed_in is not None and parse_version(version) >= parse_version(self.fixed_in)

    def is_expected_in(self, version: str) -> bool:
        return parse_version(version) >= parse_version(self.since) and not self.is_fixed_in(version)


def change_conventions(get_changes: Callable[[Conventions], dict[str, Any]]) -> dict[str, Any]:
    """Return the fields of a `KnownIssue` that is a change to the declared conventions."""

    def restate_offer(offer: Offer) -> Offer:
        changes = get_changes(Conventions(**offer.conventions))
        return replace(offer, conventions=offer.conventions | changes)

    def restate_model(model: Any) -> Any:
        changes = get_changes(model.conventions)
        return replace(model, conventions=replace(model.conventions, **changes))

    return {"restate_offer": restate_offer, "restate_model": restate_model}


def list_override_groups(
    issues: Sequence[KnownIssue],
) -> Iterator[tuple[list[KnownIssue], RuleOverrides]]:
    """Yield each issue that has overrides alone, and then all together, with those overrides.

    One issue is the better explanation, but a round may show several at once.
    """
    issues = [issue for issue in issues if issue.overrides != NO_OVERRIDES]
    for issue in issues:
        yield [issue], issue.overrides
    if len(issues) > 1:
        rules = (vars(issue.overrides).items() for issue in issues)
        yield (
            issues,
            RuleOverrides(**{name: rule for items in rules for name, rule in items if rule}),
        )
