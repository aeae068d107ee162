"""The feature matrix as a tree sees it: as values, or as bins."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Self

import numpy as np

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.core.trees import Tree
from ensemble_conformance.verification.row_blocks import map_row_blocks

# The cells of the grid that finds the bins of most values without a search.
GRID_CELLS = 2**14


class Features:
    """The rows of X. A column is rounded to `precision` when it is read, so X is never copied."""

    def __init__(self, X: Array, precision: str | None = None) -> None:
        self.X = X
        self.dtype = np.dtype(precision or float)
        self._categories: dict[int, tuple[Array, Array]] = {}
        self._missing_rows: dict[int, Array] = {}

    @cached_property
    def has_missing(self) -> Array:
        """By feature, whether any row lacks it."""
        return np.asarray(np.isnan(self.X).any(axis=0))

    def get_column(self, feature: int) -> Array:
        return self.X[:, feature].astype(self.dtype)

    def get_values(self, rows: Array, features: Array) -> Array:
        """Return the values by row and feature. A split may lie between any two that differ."""
        values = self.X[rows[:, None], features]
        return values.astype(self.dtype, copy=False).astype(float, copy=False)

    def get_missing_rows(self, feature: int) -> Array:
        if feature not in self._missing_rows:
            rows = np.flatnonzero(np.isnan(self.X[:, feature]))
            self._missing_rows[feature] = rows.astype(np.min_scalar_type(len(self.X)))
        return self._missing_rows[feature]

    def get_categories(self, feature: int) -> tuple[Array, Array]:
        """Return the distinct values of `feature` in order, and each row's index into them."""
        if feature not in self._categories:
            x = self.X[:, feature]
            values = np.unique(x)
            indices = values.searchsorted(x).astype(np.min_scalar_type(len(values)))
            self._categories[feature] = values, indices
        return self._categories[feature]

    def route_right(self, tree: Tree, node: int, rows: Array | slice) -> Array:
        """Return, for each of `rows`, whether the split at `node` sends it right."""
        feature = int(tree.feature[node])
        if node in tree.categories:
            values, indices = self.get_categories(feature)
            codes = tree.categories[node]
            positions = values[:-1].searchsorted(codes)
            goes_right = np.ones(len(values), bool)
            goes_right[positions[values[positions] == codes]] = False
            goes_right[-1] &= not (tree.missing_left[node] and np.isnan(values[-1]))
            return goes_right.take(indices[rows], mode="clip")
        x: Array = self.X[rows, feature]
        threshold = tree.threshold[node]
        return np.asarray(x > threshold if tree.missing_left[node] else ~(x <= threshold))


class BinnedFeatures(Features):
    """Bin b holds the values above edge b - 1, up to edge b. The last bin holds missing values.

    Bin indices are small, and are all that routing and histograms need.
    """

    def __init__(self, features: Features, edges: Sequence[Array]) -> None:
        super().__init__(features.X, features.dtype.name)
        self.edges = edges
        self.has_missing = np.zeros(len(edges), bool)
        self.missing_bin = max(map(len, edges)) + 1
        bins = np.empty(self.X.shape[::-1], np.min_scalar_type(self.missing_bin))

        def bin_block(rows: slice) -> None:
            for feature, feature_edges in enumerate(edges):
                x = self.X[rows, feature].astype(self.dtype).astype(float, copy=False)
                bins[feature, rows] = _search_edges(feature_edges, x)
                if (is_missing := np.isnan(x)).any():
                    bins[feature, rows][is_missing] = self.missing_bin
                    self.has_missing[feature] = True

        list(map_row_blocks(bin_block, len(self.X)))
        # 256 bins fit in a byte if no value is missing.
        self.bins = bins.astype(np.min_scalar_type(bins.max(initial=0)), copy=False)

    @classmethod
    def from_trees(
        cls, features: Features, trees: Iterable[Tree], edges: Sequence[Array] | None
    ) -> Self:
        """Return the bins between the thresholds of `trees` and the library's `edges`, if known."""
        splits = [(tree, tree.is_numeric_split) for tree in trees]
        split_features = [tree.feature.compress(is_split) for tree, is_split in splits]
        split_thresholds = [tree.threshold.compress(is_split) for tree, is_split in splits]
        feature: Array = np.concatenate([[], *split_features])
        threshold: Array = np.concatenate([[], *split_thresholds])
        edges = edges or [np.empty(0)] * features.X.shape[1]
        return cls(features, [np.union1d(threshold[feature == j], e) for j, e in enumerate(edges)])

    @classmethod
    def from_quantiles(cls, features: Features, bin_count: int) -> Self:
        """Return about `bin_count` bins of equal size for each feature."""
        edges = []
        for feature in range(features.X.shape[1]):
            x = np.sort(features.get_column(feature))
            positions = np.flatnonzero(x[:-1] < x[1:])
            if len(positions) > bin_count:
                ranks = np.linspace(0, positions[-1], bin_count + 1)[1:-1]
                positions = np.unique(positions[positions.searchsorted(ranks)])
            edges.append(x[positions].astype(float))
        return cls(features, edges)

    def get_values(self, rows: Array, features: Array) -> Array:
        """Return the upper edge of each value's bin, so that splits lie only at edges."""
        values = np.empty((len(rows), len(features)))
        for column, feature in enumerate(features):
            edges = self.edges[feature]
            upper_edges = np.full(self.missing_bin + 1, np.finfo(float).max)
            upper_edges[: len(edges)] = np.nan_to_num(edges)
            upper_edges[-1] = np.nan
            values[:, column] = upper_edges[self.bins[feature][rows]]
        return values

    def route_right(self, tree: Tree, node: int, rows: Array | slice) -> Array:
        if node in tree.categories:
            return super().route_right(tree, node, rows)
        bins = self.bins[tree.feature.item(node), rows]
        last_bin, missing_bin = self.find_left_bins(tree, node)
        goes_right: Array = bins > last_bin
        if missing_bin:
            goes_right &= bins != missing_bin
        return goes_right

    def find_left_bins(self, tree: Tree, node: int) -> tuple[int, int]:
        """Return the last bin that a numeric split sends left, and `missing_bin` too, or else 0."""
        feature = tree.feature.item(node)
        is_missing_left = self.has_missing.item(feature) and tree.missing_left.item(node)
        last_bin = bisect_left(self.edges[feature].data, tree.threshold.item(node))
        return last_bin, self.missing_bin if is_missing_left else 0

    def find_mixed_bins(self) -> Array:
        """Return, by feature and bin, whether the bin holds more than one value."""
        is_mixed = np.zeros((len(self.edges), self.missing_bin), bool)
        for feature, bins in enumerate(self.bins):
            x = self.get_column(feature)
            any_value = np.zeros(self.missing_bin + 1, self.dtype)
            any_value[bins] = x
            is_mixed[feature, bins[(x < any_value[bins]) | (x > any_value[bins])]] = True
        return is_mixed


def _search_edges(edges: Array, x: Array) -> Array:
    """Return `edges.searchsorted(x)` for each `x` but NaN.

    The map to a uniform grid is monotone, so only a value in the cell of an edge needs the search.
    """
    finite = edges[np.abs(edges) < 1e100]
    if len(x) < GRID_CELLS or len(finite) < 2 or finite[-1] - finite[0] < 1e-100:
        return edges.searchsorted(x)

    def find_cells(values: Array) -> Array:
        cells: Array = values.clip(finite[0], finite[-1])
        cells -= finite[0]
        cells *= GRID_CELLS / (finite[-1] - finite[0])
        cells[np.isnan(cells)] = 0
        return cells.astype(np.intp)

    edge_counts = np.bincount(find_cells(edges)).astype(np.int32)
    cell_bins = np.where(edge_counts, -1, edge_counts.cumsum(dtype=np.int32))
    bins: Array = cell_bins.take(find_cells(x))
    rows = np.flatnonzero(bins < 0)
    bins[rows] = edges.searchsorted(x[rows])
    return bins
