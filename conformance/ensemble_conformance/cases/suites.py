"""Each algorithm's fixed and random cases, with their validation and shrink passes."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from random import Random
from typing import Any

from ensemble_conformance.cases import ensembles, features, fixed
from ensemble_conformance.cases.generated import generate_template
from ensemble_conformance.cases.shrink import select_rows
from ensemble_conformance.cases.template import Entry
from ensemble_conformance.core.errors import UsageError
from ensemble_conformance.core.protocol import BOOSTING, Case, Offer
from ensemble_conformance.verification.ensembles.options import (
    BaggingOptions,
    ScenarioOptions,
    parse_case_options,
)

MAX_FILTERING_LEVELS = 6
MAX_STACKING_ROWS = 2000


class CaseSuite:
    """The cases of a boosting algorithm. Each `offer` must have its `precision` set."""

    search_case_count = 16

    def list_fixed_cases(self, offer: Offer) -> Iterator[tuple[str, str, Case]]:
        """Yield each case's name, the fault that it targets, and the case."""
        return fixed.list_fixed_cases(offer)

    def draw_case(self, offer: Offer, rng: Random) -> Case | None:
        """Return a random case, or None if the draw is not valid for `offer`."""
        return generate_template(offer, rng).create_case(offer)

    def list_feature_cases(self, offer: Offer) -> Iterator[tuple[str, str, Case]]:
        """Yield the same as `list_fixed_cases`, for the optional features that `offer` has."""
        return features.list_feature_cases(offer)

    def draw_feature_case(self, offer: Offer, rng: Random) -> Case | None:
        """Return the same as `draw_case`, with some of the optional features that `offer` has."""
        return features.draw_feature_case(offer, rng)

    def generate_case(self, offer: Offer, rng: Random) -> Case:
        """Return the first valid case that is drawn from `rng`."""
        while not (case := self.draw_case(offer, rng)):
            pass
        return case

    def validate_case(self, case: Case) -> None:
        """Raise UsageError if `case`, which is valid in general, is not for this algorithm."""

    def is_valid(self, case: Case) -> bool:
        try:
            self.validate_case(case)
        except UsageError:
            return False
        return True

    def simplify_options(self, case: Case) -> Iterable[Case]:
        """Return the candidates of the shrink pass that is specific to the algorithm."""
        return ()


@dataclass
class EnsembleSuite(CaseSuite):
    """The cases of an algorithm that takes a seed in the case's `options`."""

    list_entries: Callable[[], Iterator[Entry]]
    search_case_count = 8

    def list_fixed_cases(self, offer: Offer) -> Iterator[tuple[str, str, Case]]:
        cases = []
        for name, target, template in self._select_entries(offer):
            case = template.replace(depth=min(template.depth, offer.max_depth)).create_case(offer)
            if case and self.is_valid(case := self._adapt(offer, _set_options(case, seed=0))):
                cases.append(case)
                yield name, target, case
        first, second, *_ = cases
        if offer.labels and first.classifies:
            names: list[int | str] = [f"class {9 - k}" for k in range(first.classes or 2)]
            yield "labels", "class names taken for indices", replace(first, labels=names)
        if offer.refit:
            yield "refit", "members left from an earlier fit", replace(first, previous=second)

    def draw_case(self, offer: Offer, rng: Random) -> Case | None:
        return self._seed_case(offer, super().draw_case(offer, rng), rng)

    def list_feature_cases(self, offer: Offer) -> Iterator[tuple[str, str, Case]]:
        for name, target, case in super().list_feature_cases(offer):
            if self.is_valid(case := self._adapt(offer, _set_options(case, seed=0))):
                yield name, target, case

    def draw_feature_case(self, offer: Offer, rng: Random) -> Case | None:
        return self._seed_case(offer, super().draw_feature_case(offer, rng), rng)

    def _seed_case(self, offer: Offer, case: Case | None, rng: Random) -> Case | None:
        case = case and self._adapt(offer, _set_options(case, seed=rng.randrange(2**31)))
        return case if case and self.is_valid(case) else None

    def validate_case(self, case: Case) -> None:
        parse_case_options(case)
        if case.compare:
            raise UsageError(f"{case.algorithm} has no properties to compare")

    def simplify_options(self, case: Case) -> Iterable[Case]:
        # Removing a row changes every draw, so a fault may need another seed to recur.
        yield _set_options(case, seed=0)
        if 1 < len(case.X) <= 12:
            smaller = select_rows(case, range(len(case.X) - 1))
            yield from (_set_options(smaller, seed=seed) for seed in range(4))

    def _select_entries(self, offer: Offer) -> Iterator[Entry]:
        return self.list_entries()

    def _adapt(self, offer: Offer, case: Case) -> Case:
        """Return the generic `case` with the data and options that the algorithm needs."""
        return case


class FilteringSuite(EnsembleSuite):
    def validate_case(self, case: Case) -> None:
        super().validate_case(case)
        if case.rounds > MAX_FILTERING_LEVELS:
            limit = f"at most {MAX_FILTERING_LEVELS} levels"
            raise UsageError(f"filtering takes {limit}, not {case.rounds}")

    def _adapt(self, offer: Offer, case: Case) -> Case:
        return replace(case, rounds=(case.rounds - 1) % 3 + 1)


class BaggingSuite(EnsembleSuite):
    def _select_entries(self, offer: Offer) -> Iterator[Entry]:
        yield from self.list_entries()
        options = BaggingOptions.from_offer(offer)
        # The fewest features of which a subset omits at least a quarter.
        if p := next((p for p in range(4, 33) if options.get_subset_size(p) <= 0.75 * p), None):
            yield ensembles.create_subset_entry(offer.algorithm, p)
        if options.thresholds == "random":
            yield ensembles.create_thresholds_entry()

    def _adapt(self, offer: Offer, case: Case) -> Case:
        if offer.conventions.get("split") == "poisson":  # it needs y ≥ 0, with a positive sum
            case = replace(case, y=[abs(y) if any(case.y) else 1.0 for y in case.y])
        # Only some cases request out-of-bag values, so that a fault there does not fail them all.
        if (
            parse_case_options(case).seed % 2 == 0
            and 1 < case.rounds < ensembles.OUT_OF_BAG_MEMBERS
        ):
            case = _set_options(case, out_of_bag=False)
        # A sample could contain only rows of zero weight, unless it is drawn by weight.
        w = case.sample_weight
        options = BaggingOptions.from_offer(offer)
        draw_count = min(options.sample_rows or options.sample_share * len(case.y), len(case.y))
        if w and options.case_weights == "fit" and (w.count(0) > 1 or draw_count < 12):
            return replace(case, sample_weight=[w_i or 1.0 for w_i in w])
        return case


class StackingSuite(EnsembleSuite):
    def validate_case(self, case: Case) -> None:
        super().validate_case(case)
        if len(set(map(tuple, case.X))) < len(case.X) or len(case.X) > MAX_STACKING_ROWS:
            raise UsageError(
                f"a stack's rows must all differ, and be at most {MAX_STACKING_ROWS:,}"
            )
        if 0 in (case.sample_weight or ()):
            raise UsageError("a stack's weights must be positive")
        if parse_case_options(case).folds > _get_max_folds(case):
            raise UsageError("there are more folds than rows, or than rows of the largest class")

    def simplify_options(self, case: Case) -> Iterable[Case]:
        yield _set_options(case, folds=2)

    def _adapt(self, offer: Offer, case: Case) -> Case:
        # The first column is the row's index, so that a learner can record which rows it is given.
        rows = [[float(i), *x] for i, x in enumerate(case.rows)]
        n = len(case.X)
        w = case.sample_weight and [w_i or 1.0 for w_i in case.sample_weight]
        case = replace(case, X=rows[:n], X_query=rows[n:], sample_weight=w)
        return _set_options(case, folds=max(min(2 + (n + 1) % 4, _get_max_folds(case)), 2))


class VotingSuite(StackingSuite):
    def _adapt(self, offer: Offer, case: Case) -> Case:
        return replace(super()._adapt(offer, case), options=case.options)


class ScenarioSuite(CaseSuite):
    """A scenario generates its own data from the seed, so its case has only a placeholder row."""

    search_case_count = 1

    def list_fixed_cases(self, offer: Offer) -> Iterator[tuple[str, str, Case]]:
        for name, target in ScenarioOptions.from_offer(offer).scenarios.items():
            case = Case(
                offer.algorithm, [[0]], [0], 1, learner=offer.learner, variant=offer.variant
            )
            yield name, target, _set_options(case, scenario=name, seed=0)

    def draw_case(self, offer: Offer, rng: Random) -> Case | None:
        *_, case = rng.choice([*self.list_fixed_cases(offer)])
        return _set_options(case, seed=rng.randrange(2**31))

    def validate_case(self, case: Case) -> None:
        parse_case_options(case)


def _set_options(case: Case, **options: Any) -> Case:
    return replace(case, options=(case.options or {}) | options)


def _get_max_folds(case: Case) -> int:
    """Return the most folds for `case`. Stratified folds need a class with a row for each."""
    return max(map(case.y.count, set(case.y))) if case.classifies else len(case.y)


SUITES: dict[str, CaseSuite] = {
    **dict.fromkeys(BOOSTING, CaseSuite()),
    "adaboost_r2": EnsembleSuite(ensembles.list_r2_entries),
    "filtering": FilteringSuite(ensembles.list_filtering_entries),
    **dict.fromkeys(["bagging", "random_forest"], BaggingSuite(ensembles.list_bagging_entries)),
    **dict.fromkeys(["stacking", "stacking_c"], StackingSuite(ensembles.list_stacking_entries)),
    "voting": VotingSuite(ensembles.list_voting_entries),
    "estimator_api": ScenarioSuite(),
}
