"""What a LightGBM model saves with six digits: learning rates, and the statistics of its splits."""

from itertools import chain, starmap

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.libraries.lightgbm.export import IS_CATEGORICAL, ModelText, parse_entries

# The relative error of a number with six significant digits.
SAVED_ERROR = 5e-6
# A root value with a larger relative error could match a wrong sample by chance.
MAX_ROOT_ERROR = 2e-3


class SavedStatistics:
    """Each list is by round. A tree that includes the initial score does not show its rate."""

    def __init__(self, saved: ModelText) -> None:
        trees = [*map(parse_entries, saved.trees)]
        count = saved.score_count
        self.rounds = [trees[i : i + count] for i in range(0, len(trees), count)]
        first_rates = {float(tree["shrinkage"]) for tree in trees[:count] if _is_split(tree)}
        self.hides_first_rate = first_rates == {1}
        self.lacks_initial_score = bool(first_rates - {1})

    def list_rates(self) -> list[float | None]:
        """Return each round's learning rate, or None if no tree shows it."""
        rates = [[*filter(None, map(self._get_rate, trees))] for trees in self.rounds]
        return [shown[0] if shown else None for shown in rates]

    def list_root_values(
        self, limit: float, initial_scores: Interval, first_rate: float
    ) -> list[list[Interval | None]]:
        """Return each root's G/(H + λ), or None if it is not precise, or is clipped at `limit`."""

        def get_value(class_index: int, tree: dict[str, str]) -> Interval | None:
            if not _is_split(tree):
                return None
            rate = self._get_rate(tree)
            start = Interval(0, 0) if rate else initial_scores.select(class_index)
            saved = _read_array(tree, "internal_value")[0]
            step = Interval(saved - start.center, 2 * SAVED_ERROR * abs(saved) + start.tolerance)
            value = step.scale(1 / (rate or first_rate))
            is_precise = value.tolerance < MAX_ROOT_ERROR * abs(value.center)
            is_free = abs(value.center) + 2 * value.tolerance < limit
            return value if is_precise and is_free else None

        return [[*starmap(get_value, enumerate(trees))] for trees in self.rounds]

    def find_min_gain(self, round_number: int) -> float:
        """Return the least gain of a split in that round, or 0 if it has none."""
        trees = filter(_is_split, self.rounds[round_number - 1])
        return float(min((_read_array(tree, "split_gain").min() for tree in trees), default=0))

    def sum_gains(self, rounds: slice, feature_count: int) -> Array:
        """Return the gains of those `rounds`, by tree and feature."""
        trees = [*chain(*self.rounds[rounds])]
        sums = np.zeros((len(trees), feature_count))
        for row, tree in zip(sums, trees):
            features = _read_array(tree, "split_feature").astype(int)
            np.add.at(row, features, _read_array(tree, "split_gain"))
        return sums

    def has_replaced_leaves(self, l2: float, is_clipped: bool, is_monotone: bool) -> bool:
        """Return whether the leaves of most trees, and of several, contradict the saved gains.

        They must do so under `l2`, and under the penalty that fits them best.
        """
        terms = [
            self._list_gain_terms(tree, is_clipped, is_monotone) for tree in chain(*self.rounds)
        ]
        terms = [tree_terms for tree_terms in terms if tree_terms.size]
        if len(terms) < 2:
            return False
        shortfalls, slopes, _, _ = np.hstack(terms)
        for penalty in l2, abs(np.nanmedian(shortfalls / slopes)):
            wrong_count = sum(
                np.any(abs(shortfall - penalty * slope) > error + penalty * slope_error)
                for shortfall, slope, error, slope_error in terms
            )
            if wrong_count <= len(terms) / 2:
                return False
        return True

    def _list_gain_terms(self, tree: dict[str, str], is_clipped: bool, is_monotone: bool) -> Array:
        """Return what λ must add to each gain, what λ = 1 adds, and the errors of both.

        Only numeric splits into two leaves count. With `is_clipped`, the largest leaf does not.
        With `is_monotone`, nor does a node at a bound, which is the midpoint of two siblings.
        """
        if not (rate := self._get_rate(tree)):
            return np.empty((4, 0))
        children = np.array([_read_array(tree, f"{side}_child") for side in ("left", "right")], int)
        is_numeric = _read_array(tree, "decision_type").astype(int) & IS_CATEGORICAL == 0
        # The value of a node below a categorical split has an extra penalty.
        is_numeric &= ~np.isin(np.arange(len(is_numeric)), children[:, ~is_numeric])
        if is_monotone:  # a leaf's index is the complement of its number
            inner = _read_array(tree, "internal_value")
            siblings = np.r_[inner, _read_array(tree, "leaf_value")[::-1]][children]
            distances = abs(np.vstack([siblings, inner])[..., None] - siblings.mean(axis=0))
            is_bounded = distances <= 2 * SAVED_ERROR * abs(siblings).max(axis=0)
            is_numeric &= ~is_bounded.any(axis=(0, 2))
        splits = np.flatnonzero((children < 0).all(axis=0) & is_numeric)
        leaves = ~children[:, splits]
        all_squares = (_read_array(tree, "leaf_value") / rate) ** 2
        squares = all_squares[leaves]
        parents = (_read_array(tree, "internal_value")[splits] / rate) ** 2
        weights = _read_array(tree, "leaf_weight")[leaves]
        gains = ((squares - parents) * weights).sum(axis=0)
        terms = [
            _read_array(tree, "split_gain")[splits] - gains,
            squares.sum(axis=0) - parents,
            *(20 * SAVED_ERROR * (w * squares).sum(axis=0) for w in (weights, 1)),
        ]
        is_free = squares.max(axis=0) < all_squares.max() if is_clipped else slice(None)
        return np.array(terms)[:, is_free]

    def _get_rate(self, tree: dict[str, str]) -> float | None:
        rate = float(tree["shrinkage"])
        is_first = any(tree is first for first in self.rounds[0])
        return rate if _is_split(tree) and not (is_first and rate == 1) else None


def _is_split(tree: dict[str, str]) -> bool:
    return int(tree["num_leaves"]) > 1


def _read_array(tree: dict[str, str], name: str) -> Array:
    return np.array(tree[name].split(), float)
