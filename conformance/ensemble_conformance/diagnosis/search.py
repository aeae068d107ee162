"""The greedy search for a declaration under which the verifier accepts every cached fit."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from math import inf

from ensemble_conformance.diagnosis.candidates import (
    GRIDS,
    Declaration,
    count_digits,
    list_discrete_changes,
    remove_convention,
)
from ensemble_conformance.diagnosis.estimates import estimate_changes
from ensemble_conformance.diagnosis.fits import FitCache, estimate_cost

# Changes are ranked on a sample of the failing fits, and the best few are tried on all active fits.
SAMPLE_SIZE = 6
SHORTLIST_SIZE = 3
MAX_INITIAL_COST = 70


class ConventionSearch:
    """Applies the change that fixes most failures, until none helps or `max_work` is reached.

    That limits `fits.work`, not the time, so the result does not depend on the machine.
    """

    def __init__(
        self,
        fits: FitCache,
        max_work: float,
        is_allowed: Callable[[Declaration], bool] = lambda declaration: True,
    ) -> None:
        self.fits = fits
        self.max_work = max_work
        self.is_allowed = is_allowed
        self.changes = list_discrete_changes(fits.offer)
        self.active = [i for i in fits if estimate_cost(fits.cases[i]) <= MAX_INITIAL_COST]

    def find_declaration(self, initial: Declaration) -> Declaration:
        """Return the simplest declaration that passes, or else the nearest."""
        best = self._descend(initial)
        # One floor can mimic another on a few fits, so each number is excluded in turn.
        for name in reversed([key for key, value in best.items() if not isinstance(value, str)]):
            rest = remove_convention(best, name)
            if name in best and self.is_allowed(rest) and not self.fits.passes_all(best):
                other = self._descend(rest, name)
                best = min(best, other, key=lambda option: self._score(self.active, option))
        return self._add_probability_rule(self._reduce_known_issues(self._remove_unused(best)))

    def find_alternatives(self, found: Declaration) -> list[Declaration]:
        """Return the passing declarations that exchange one convention of `found` for another."""
        fits = self.fits
        others: list[Declaration] = []
        for name in found:
            rest = remove_convention(found, name)
            failing = list(islice((i for i in fits if fits.list_failures(i, rest)), 3))
            numbers = (c for c in estimate_changes(fits, failing[:1], rest) if name not in c)
            for other in (rest | change for change in (*self.changes, *numbers)):
                is_new = other != found and other.keys() not in [o.keys() for o in others]
                if failing and is_new and len(other) == len(found):
                    others += [other] if fits.passes_all(other, failing) else []
        return others

    def _descend(self, current: Declaration, excluded_name: str | None = None) -> Declaration:
        fits = self.fits
        while fits.work < self.max_work:
            if not self._score(self.active, current, 1):
                if fits.passes_all(current):
                    break
                self.active.append(next(i for i in fits if fits.list_failures(i, current)))
            elif (better := self._find_better(current, excluded_name)) is not None:
                current = better
            else:
                # An unexplained small fit must not hide a floor that only a larger one shows.
                failing = [i for i in fits if fits.list_failures(i, current)]
                inactive = [i for i in failing if i not in self.active]
                if len(failing) > SAMPLE_SIZE or not inactive:
                    break
                self.active += inactive
        return current

    def _find_better(self, current: Declaration, excluded_name: str | None) -> Declaration | None:
        for options, sample in self._generate_neighbors(current):
            if self.fits.work > self.max_work:
                break
            allowed = (o for o in options if excluded_name not in o and self.is_allowed(o))
            if (best := self._select_best(allowed, sample, current)) is not None:
                return best
        return None

    def _generate_neighbors(
        self, current: Declaration
    ) -> Iterator[tuple[Iterable[Declaration], Sequence[int]]]:
        """Yield batches of options, each with its sample: discrete changes, numbers, then pairs."""
        fits = self.fits
        failing = [i for i in self.active if fits.list_failures(i, current)]
        smallest_by_step = {fits.list_failures(i, current)[0].step: i for i in reversed(failing)}
        strided = failing[:: max(len(failing) // SAMPLE_SIZE, 1)]
        sample = list(dict.fromkeys([*smallest_by_step.values(), *strided]))[:SAMPLE_SIZE]

        changed = [current | change for change in self.changes]
        yield [*(remove_convention(current, name) for name in current), *changed], sample
        yield (current | change for change in estimate_changes(fits, sample, current)), sample
        two = sample[:2]
        for base in changed:
            has_effect = any(
                fits.list_failures(i, base) != fits.list_failures(i, current) for i in two
            )
            if has_effect or base.keys() - current.keys() == {"clipped_weight"}:
                yield (base | c for c in (*self.changes, *estimate_changes(fits, two, base))), two

    def _select_best(
        self, options: Iterable[Declaration], sample: Sequence[int], current: Declaration
    ) -> Declaration | None:
        baseline = self._score(sample, current)
        ranked = [option for option in options if self._score(sample, option, baseline) < baseline]
        ranked.sort(key=lambda option: self._score(sample, option))
        best = None
        best_score = self._score(self.active, current)
        for rank, option in enumerate(ranked):
            if (best is not None and rank >= SHORTLIST_SIZE) or self.fits.work > self.max_work:
                break
            if (score := self._score(self.active, option, best_score)) < best_score:
                best = option
                best_score = score
        return best

    def _score(self, indices: Sequence[int], declaration: Declaration, limit: float = inf) -> int:
        """Return the failure count up to `limit`, with wrong splits weighted below wrong values."""
        total = 0
        for failure in (f for i in indices for f in self.fits.iterate_failures(i, declaration)):
            total += 2 if failure.step.endswith(("split", "column")) else 3
            if total >= limit:
                break
        return total

    def _remove_unused(self, current: Declaration) -> Declaration:
        list_failures = self.fits.list_failures
        for name in list(current):
            rest = remove_convention(current, name)
            if all(
                len(list_failures(i, rest)) <= len(list_failures(i, current)) for i in self.fits
            ):
                current = rest
        return current

    def _reduce_known_issues(self, current: Declaration) -> Declaration:
        """A known issue can mask a missing convention or an inexact number, so prefer fewer."""
        verify_fit = self.fits.verify_fit
        known = [i for i in self.active if verify_fit(i, current).outcome == "known"]
        nearby = [
            {name: x}
            for name, grid in GRIDS
            for x in grid
            if x / 2 <= current.get(name, 0) <= x * 2 and count_digits(x) <= 1
        ]
        # Known issues are edge cases, so only one that matches most fits masks a convention.
        discrete = self.changes if 2 * len(known) > len(self.active) else []
        for change in (*nearby, *discrete):
            other = current | change
            if not self._score(known, other, 1):
                remaining = [i for i in known if verify_fit(i, other).outcome == "known"]
                if len(remaining) < len(known) and self.fits.passes_all(other):
                    current = other
                    known = remaining
        return current

    def _add_probability_rule(self, current: Declaration) -> Declaration:
        """Undeclared AdaBoost probabilities pass if they follow the vote, but may match a rule."""
        if not any(reply.probabilities for reply in self.fits.replies):
            return current
        options = (current | change for change in self.changes if "probability" in change)
        return next(filter(self.fits.passes_all, options), current)
