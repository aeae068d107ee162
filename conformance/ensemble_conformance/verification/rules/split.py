"""The splits that a node may take: every one that rounding cannot tell from the best."""

from collections.abc import Iterable
from copy import copy
from math import inf, nan
from typing import NamedTuple, Self

import numpy as np

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.verification.context import VerificationContext
from ensemble_conformance.verification.rules.categories import CategorySplits
from ensemble_conformance.verification.rules.constraints import UNCONSTRAINED, NodeConstraints
from ensemble_conformance.verification.rules.criteria import Criterion
from ensemble_conformance.verification.rules.split_bounds import Candidates, SplitBounds

# From this many rows, a node of a given tree keeps only the positions where a value changes.
MIN_COMPACT_ROWS = 1024

type Ancestor = tuple[Array, NodeConstraints]  # a node's rows, and its constraints


class Split(NamedTuple):
    """The threshold may lie anywhere in the gap between `below` and `above`.

    A categorical split has NaN for both. `left` and `right` have the categories that the node's
    rows send there. None in either stands for missing values.
    """

    feature: int
    below: float
    above: float
    left: frozenset[float | None] = frozenset()
    right: frozenset[float | None] = frozenset()


class SplitCandidates(Candidates):
    """Every gap between a node's sorted values. The arrays are by sorted position and column.

    A feature with missing values has two columns: they go right in the first, and left in the
    second.
    """

    def __init__(
        self,
        context: VerificationContext,
        rows: Array,
        features: Array,
        ancestors: Iterable[Ancestor] | None,
    ) -> None:
        self.rows = rows
        self.row_count = len(rows)
        self.left_counts = np.arange(1, len(rows))[:, None]
        self.ancestors = ancestors  # each node above it, if the tree is known
        self.categories: dict[int, CategorySplits] = {}  # the candidates of categorical features
        self.features = features
        self.missing_left_start = len(self.features)
        values = context.features.get_values(rows, self.features)
        is_missing = np.isnan(values)
        self.has_missing = bool(is_missing.any())
        if self.has_missing:
            columns = is_missing.any(axis=0)
            missing_left = np.where(is_missing, -inf, values)[:, columns]
            values = np.hstack([np.where(is_missing, inf, values), missing_left])
            self.features = np.concatenate([self.features, self.features[columns]])
        order = values.argsort(axis=0)
        values = values[order, np.arange(values.shape[1])]
        self.order = rows[order]
        self.below = values[:-1]
        self.above = values[1:]
        self.allowed = self.required = self.above > self.below
        if self.has_missing and not context.growth.isolates_missing:
            self.required = self.allowed & np.isfinite(self.below) & np.isfinite(self.above)
        if self.has_missing and context.growth.monotone:
            # Missing values that are split off alone count as the highest, and not also the lowest.
            self.required = self.required & (self.below > -inf)

    def drop_ties(self, left_count: int) -> None:
        """Keep only the positions at which a column has a gap, and that after `left_count` rows."""
        positions = (self.allowed.any(axis=1) | (self.left_counts[:, 0] == left_count)).nonzero()[0]
        for name in "left_counts", "below", "above", "allowed", "required":
            setattr(self, name, getattr(self, name)[positions])

    def sum_sides(self, criterion: Criterion) -> Array:
        """Return the statistics by term, side, position and column."""
        if len(self.left_counts) == self.row_count - 1 or not len(self.features):
            return criterion.sum_sides(self.order)[:, :, : len(self.left_counts)]
        positions = self.left_counts[:, 0] - 1
        sums = [criterion.sum_sides(order[:, None]).take(positions, 2) for order in self.order.T]
        return np.concatenate(sums, axis=-1)


class NodeSplits(SplitBounds[SplitCandidates]):
    """What a node with these training `rows` may do, if it tries `features`, or all.

    `left_count` is the size of the node's left child, or 0 for a leaf, if the tree is given.
    """

    def __init__(
        self,
        criterion: Criterion,
        rows: Array,
        features: Array | None = None,
        ancestors: Iterable[Ancestor] | None = None,
        constraints: NodeConstraints = UNCONSTRAINED,
        left_count: int | None = None,
    ) -> None:
        context = criterion.context
        errors = criterion.get_sum_errors(lambda terms: terms[rows].sum())
        features = constraints.list_features(context, features)
        self.categories = {
            feature: CategorySplits.from_rows(criterion, rows, feature, errors, constraints)
            for feature in context.growth.categorical
            if feature in features
        }
        if self.categories:
            features = np.array(sorted({*features.tolist()} - {*self.categories}), int)
        candidates = SplitCandidates(context, rows, features, ancestors)
        candidates.categories = self.categories
        if left_count is not None and len(rows) >= MIN_COMPACT_ROWS:
            candidates.drop_ties(left_count)
        sums = candidates.sum_sides(criterion)
        totals = criterion.sum_rows(rows)
        squares = criterion.sum_squares(rows)
        super().__init__(criterion, candidates, sums, totals, squares, errors, constraints)
        for splits in self.categories.values():
            self.best_lower = max(self.best_lower, splits.best_lower - self._slack)

    def exclude_feature(self, feature: int) -> Self:
        """Return what a node without categorical features may do if it does not try `feature`."""
        node = copy(self)
        node.candidates = copy(self.candidates)
        node.candidates.keep(node.candidates.features != feature)
        node.best_lower = node.lower.max(where=node.candidates.required, initial=-inf)
        return node

    def may_draw_no_gain(self) -> bool:
        """Return whether a random threshold may gain nothing, which rounding turns into a loss."""
        has_no_gain = self.candidates.allowed & (self.lower <= self.unsplit_upper)
        return bool(self.may_stop() or has_no_gain.any())

    def find_admissible_sets(self, feature: int, sets: Array) -> Array:
        """Return whether the node may split each of the category `sets` of `feature` off."""
        splits = self.categories[feature]
        gains = splits.bound_gains(sets)[1] + self._slack
        return np.asarray(splits.find_allowed(sets) & (gains >= self._get_required_gain()))

    def list_splits(self) -> dict[Split, float]:
        """Return the admissible splits with the most that each may gain, the best numeric first."""
        candidates = self.candidates
        is_admissible = self.find_admissible()
        positions, columns = np.nonzero(is_admissible)
        ranks = np.lexsort((positions, columns, -self.lower[is_admissible]))
        index = positions[ranks], columns[ranks]
        fields = candidates.features[index[1]], candidates.below[index], candidates.above[index]
        splits = list(map(Split, *(values.tolist() for values in fields)))
        if candidates.has_missing:
            splits = [*map(self._add_missing_side, splits, index[1].tolist())]
        found = dict(zip(splits, self.upper[index].tolist()))
        for feature, category_splits in self.categories.items():
            sets = category_splits.list_all_sets()
            sets = sets[self.find_admissible_sets(feature, sets)]
            codes = np.array([*category_splits.column.codes.tolist(), None])
            is_present = category_splits.row_counts > 0
            for is_left, gain in zip(sets, category_splits.bound_gains(sets)[1].tolist()):
                sides = (frozenset(codes[side & is_present]) for side in (is_left, ~is_left))
                found[Split(feature, nan, nan, *sides)] = gain + self._slack
        return found

    def is_selective(self) -> bool:
        has_sets = any(np.count_nonzero(s.row_counts) > 2 for s in self.categories.values())
        return has_sets or bool(super().is_selective())

    def _add_missing_side(self, split: Split, column: int) -> Split:
        candidates = self.candidates
        if column >= candidates.missing_left_start:
            return split._replace(left=frozenset([None]))
        has_missing = split.feature in candidates.features[candidates.missing_left_start :]
        return split._replace(right=frozenset([None] * has_missing))
