"""The splits of a categorical feature that a node must have tried."""

from collections.abc import Sequence
from functools import cached_property
from itertools import product
from math import inf
from typing import Any, Self

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.verification.rules.constraints import NodeConstraints
from ensemble_conformance.verification.rules.criteria import Criterion
from ensemble_conformance.verification.rules.leaf import divide_sums
from ensemble_conformance.verification.rules.sums import has_exact_float32_sums

# Without a tree to verify, all sets are searched, which takes at most this many categories.
MAX_SEARCHED_CATEGORIES = 10


class CategorySplits:
    """A set is a mask over the feature's categories, with missing values as the last.

    The gain is convex in the sums, so the best set is one end of the categories sorted by G/H.
    Conventions narrow that search. `best_lower` is a gain that it surely reaches.

    `row_counts` is by category, and `sums` by statistic and category. For several nodes at once,
    both have further axes before the last, over which `errors` and `constraints` are broadcast.
    If one runs over features, `feature` is the widest, and `code_counts` has the width of each.
    """

    def __init__(
        self,
        criterion: Criterion,
        feature: int,
        row_counts: Array,
        sums: Array,
        errors: Sequence[Any],
        constraints: NodeConstraints,
        code_counts: Array | None = None,
    ) -> None:
        context = criterion.context
        self.criterion = criterion
        self.conventions = context.conventions
        self.errors = errors
        self.feature = feature
        self.column = context.growth.categorical[feature]
        self.constraints = constraints._replace(
            extra_l2=0 if self.column.is_one_hot else self.conventions.category_l2
        )
        self.size = len(self.column.codes) + 1
        self._code_counts = self.size - 1 if code_counts is None else code_counts
        self.row_counts = row_counts
        self.sums = sums
        # A library that limits the rows of a category estimates them from its share of H.
        self._rows_per_weight = _sum_categories(row_counts) / _sum_categories(sums[0])
        self._table = np.array([*sums, row_counts, sums[0] * self._rows_per_weight])

        is_tried = row_counts > 0
        is_tried[..., -1] &= not self.conventions.missing_category
        self._orders: Array | None = None
        list_sets = self._list_single_sets if self.column.is_one_hot else self._list_prefixes
        left, is_required = list_sets(is_tried)
        sides = self._add_right_sides(left)
        is_required &= self._meets_limits(sides, surely=True)
        self._required_gains = np.where(is_required, self._bound_side_gains(sides)[0], -inf)
        self.best_lower: Any = self._required_gains.max(axis=(0, -1), initial=-inf)

    @classmethod
    def from_rows(
        cls,
        criterion: Criterion,
        rows: Array,
        feature: int,
        errors: Sequence[Any],
        constraints: NodeConstraints,
    ) -> Self:
        """Return the splits of the one node that has these `rows`."""
        context = criterion.context
        column = context.growth.categorical[feature]
        size = len(column.codes) + 1
        indices = column.find_indices(context.X[rows, feature])
        sums = np.array([np.bincount(indices, terms[rows], size) for terms in criterion.terms])
        row_counts = np.bincount(indices, minlength=size)
        splits = cls(criterion, feature, row_counts, sums, errors, constraints)
        splits.best_lower = float(splits.best_lower)
        return splits

    @cached_property
    def best_set(self) -> Array:
        """The set that reaches `best_lower` in a single node."""
        variant, position = np.unravel_index(
            self._required_gains.argmax(), self._required_gains.shape
        )
        if self._orders is None:
            members = [position, self.size - 1] if variant else [position]
        else:
            members = self._orders[variant, : position + 1].tolist()
        return np.isin(np.arange(self.size), np.array(members))

    def bound_gains(self, sets: Array) -> tuple[Array, Array]:
        """Return the least and the greatest gain of splitting each of `sets` from the rest."""
        lower, upper = self._bound_side_gains(self._sum_sides(sets))
        return lower[..., 0], upper[..., 0]

    def find_allowed(self, sets: Array) -> Array:
        """Return whether each of `sets` is a split that the node may take, whatever its gain."""
        is_present = self.row_counts[..., :-1] > 0
        sizes = np.minimum(*((side[..., :-1] & is_present).sum(axis=-1) for side in (sets, ~sets)))
        is_small = sizes <= (1 if self.column.is_one_hot else self.conventions.max_category_set)
        is_large = self._meets_limits(self._sum_sides(sets), surely=False)[..., 0]
        return np.asarray(is_small & is_large)

    def list_all_sets(self) -> Array:
        """Return each way to divide the categories of a single node in two."""
        present = np.flatnonzero(self.row_counts)
        sets = np.zeros((2 ** (len(present) - 1), self.size), bool)
        sets[:, present[1:]] = [*product([False, True], repeat=len(present) - 1)]
        return sets[1:]

    def _sum_sides(self, sets: Array) -> Array:
        """Return the statistics by side, for sets by variant, and by node if there are several."""
        sides = np.array([sets, ~sets])
        return _sum_categories(np.where(sides, self._table[:, None, None], 0))

    def _add_right_sides(self, left: Array) -> Array:
        return np.stack([left, _sum_categories(self._table)[:, None] - left], axis=1)

    def _bound_side_gains(self, sides: Array) -> tuple[Array, Array]:
        lower, upper = self.criterion.bound_gain(sides[:-2], self.errors, self.constraints)
        return lower[0] + lower[1], upper[0] + upper[1]

    def _list_single_sets(self, is_tried: Array) -> tuple[Array, Array]:
        """Return the statistics of each category as a set, and whether that must have been tried.

        A second variant has the missing values too.
        """
        variants = [self._table]
        if self.conventions.missing_category == "either":
            variants.append(self._table + self._table[..., -1:])
        return np.stack(variants, axis=1), np.array([is_tried] * len(variants))

    def _list_prefixes(self, is_sorted: Array) -> tuple[Array, Array]:
        """Return the same for the sets with the largest keys, and for those with the smallest.

        A set is required only if rounding cannot change its members.
        """
        conventions = self.conventions
        context = self.criterion.context
        if minimum := conventions.min_category_rows:
            counts = Interval(self._table[-1], self._estimate_error)
            is_exact = self.criterion.terms[0] is context.w and context.has_exact_weight_sums
            is_open = counts.contains(minimum) & ~(is_exact & (counts.center == minimum))
            # If rounding decides which categories are sorted, no set is certain.
            is_sorted &= (counts.center >= minimum) & ~is_open.any(axis=-1, keepdims=True)
        H, G = (Interval(self.sums[i], self.errors[i]) for i in (0, 1))
        keys = divide_sums(context.arithmetic, G, H, conventions.category_smoothing)
        centers = np.where(is_sorted, [keys.center, -keys.center], -inf)
        tolerances = np.where(is_sorted, keys.tolerance, 0)
        max_sizes = self._get_max_sizes(_sum_categories(is_sorted), centers > tolerances)

        self._orders = (-centers).argsort(axis=-1, kind="stable")
        cells = self._orders + np.arange(0, is_sorted.size, self.size).reshape(max_sizes.shape[1:])
        center = np.sort(centers, axis=-1)[..., ::-1]
        tolerance = tolerances.take(cells)
        lowest_inside = np.minimum.accumulate(center - tolerance, axis=-1)
        highest_outside = np.full(center.shape, -inf)
        later = (center + tolerance)[..., :0:-1]
        highest_outside[..., -2::-1] = np.maximum.accumulate(later, axis=-1)
        is_required = (lowest_inside > highest_outside) & (np.arange(self.size) < max_sizes)

        length = max(int(max_sizes.max()), 1)
        ordered = self._table.reshape(len(self._table), -1).take(cells[..., :length], axis=1)
        left = ordered.cumsum(axis=-1)
        is_required = is_required[..., :length]
        if conventions.min_category_group:
            is_required = self._find_group_ends(is_required, ordered[-1], left[0])
        return left, is_required

    def _get_max_sizes(self, sorted_counts: Array, is_positive: Array) -> Array:
        """Return the most categories in a set from each end. `is_positive` tells that of the keys.

        If absent categories pad the order, each has the key 0, unless rounding has left a remainder
        in its sums.
        """
        rule = self.conventions.category_sets
        limit = self.conventions.max_category_set
        if rule == "padded":
            sizes = np.array([limit - (self._code_counts - sorted_counts)] * 2)
            is_short = sizes < sorted_counts - 1
            if is_short.any() and has_exact_float32_sums(self.criterion.terms[0]):
                sizes = np.maximum(sizes, np.minimum(limit, _sum_categories(is_positive)))
            return np.asarray(np.minimum(sizes, sorted_counts - 1))
        halves = (sorted_counts + 1) // 2 if rule else sorted_counts
        if rule == "complementary":
            return np.asarray(np.minimum([halves, halves - 1], limit) * (sorted_counts > 1))
        return np.asarray(np.minimum([halves, halves], limit))

    def _find_group_ends(self, is_certain: Array, estimates: Array, weights: Array) -> Array:
        """Return where a prefix has grown by `min_category_group` rows since the last such end.

        `estimates` are the rows of each sorted category, and `weights` the H of each prefix. Which
        prefixes are scored depends on all the categories before.
        """
        conventions = self.conventions
        counts = np.floor(estimates + 0.5).cumsum(axis=-1)
        is_last = np.abs(estimates % 1 - 0.5) <= self._estimate_error
        is_last |= np.abs(weights - conventions.min_leaf_weight) <= self.errors[0]
        is_last |= _sum_categories(self.row_counts) - counts < conventions.min_category_group
        is_end = np.logical_and.accumulate(is_certain & ~is_last, axis=-1)
        is_end &= (counts >= conventions.min_leaf_rows) & (weights >= conventions.min_leaf_weight)
        scored_counts = np.zeros(counts.shape[:-1])
        for position in is_end.reshape(scored_counts.size, -1).any(axis=0).nonzero()[0].tolist():
            count = counts[..., position]
            is_end[..., position] &= count - scored_counts >= conventions.min_category_group
            np.copyto(scored_counts, count, where=is_end[..., position])
        return np.asarray(is_end)

    @property
    def _estimate_error(self) -> Any:
        return 2 * self.errors[0] * abs(self._rows_per_weight)

    def _meets_limits(self, sides: Array, surely: bool) -> Array:
        """Return whether both `sides` of each split are large enough: surely, or possibly."""
        conventions = self.conventions
        sign = -1 if surely else 1
        weights, *_, counts, estimates = np.minimum(sides[:, 0], sides[:, 1])
        is_large = counts > 0
        if conventions.min_category_rows:
            estimates = estimates + sign * _sum_categories(self._table[-1] % 1 != 0) / 2
            counts = (np.minimum if surely else np.maximum)(counts, estimates)
        is_large &= counts >= conventions.min_leaf_rows
        is_large &= weights + sign * self.errors[0] >= conventions.min_leaf_weight
        return np.asarray(is_large)


def _sum_categories(values: Array) -> Array:
    return np.asarray(values.sum(axis=-1, keepdims=True))
