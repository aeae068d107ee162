"""A quick search, by histograms, for the nodes that may have a better split.

It only selects nodes and features. The split rule then decides whether the tree is wrong.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import inf

import numpy as np

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.verification.context import TreeGrowth
from ensemble_conformance.verification.features import BinnedFeatures, Features
from ensemble_conformance.verification.rules.constraints import Bounds, NodeConstraints
from ensemble_conformance.verification.rules.criteria import Criterion
from ensemble_conformance.verification.trees.constraints import stack_constraints
from ensemble_conformance.verification.trees.histograms import NodeHistograms
from ensemble_conformance.verification.trees.partition import Partition
from ensemble_conformance.verification.trees.sorted_bins import SortedBins

# Features are searched in groups whose histograms have about as many cells as X, in this range.
MIN_GROUP_CELLS = 2**15
MAX_GROUP_CELLS = 2**18
# Gains are computed for about this many cells at a time, which stay in the cache.
CHUNK_CELLS = 2**14
# With its default buffer, NumPy copies the operands that have a node's number broadcast over cells.
BUFFER_SIZE = 256
# From this many rows, only those of the nodes that have a better split are counted.
MIN_LAZY_COUNT_ROWS = 2000
MAX_BINS = 1024


class SplitScreen:
    """The bins for all trees of a model, the largest of which has `max_nodes` nodes.

    Histograms give the gain at each bin edge. For a library that tries every threshold they also
    bound the gain inside each bin, and only the few bins with a high bound are scanned by row.
    """

    def __init__(self, features: Features, growth: TreeGrowth, max_nodes: int) -> None:
        self.is_mixed: Array | None = None
        if growth.is_exhaustive:
            # More bins cost each node more cells, and fewer bins cost more rows to scan.
            bin_count = np.clip(8 * (len(features.X) / max(max_nodes, 15)) ** 0.5, 8, MAX_BINS)
            self.features = BinnedFeatures.from_quantiles(features, int(bin_count))
            self.is_mixed = self.features.find_mixed_bins()
            self.sorted_bins = SortedBins(self.features)
        else:
            assert isinstance(features, BinnedFeatures)  # by the library's own edges
            self.features = features
        self.edge_counts = np.array([len(edges) for edges in self.features.edges])


@dataclass(frozen=True)
class TreeScreening:
    """The search in one tree. The arrays are by entry of `nodes`."""

    screen: SplitScreen
    partition: Partition
    criterion: Criterion
    nodes: Array
    gain_limits: Array  # a split that gains more is reported
    weight_errors: Array
    only_features: Array | None  # the one feature to search, if not all

    def find_better_splits(self) -> dict[int, set[int]]:
        """Return, for each node that has a split above its limit, the features that have one."""
        screen = self.screen
        growth = self.criterion.context.growth
        is_searched = (screen.edge_counts > 0) | screen.features.has_missing
        is_searched |= screen.is_mixed is not None
        is_searched[[*growth.categorical]] = False
        if growth.features is not None:
            is_searched &= np.bincount(growth.features, minlength=len(is_searched)) > 0
        features = np.flatnonzero(is_searched)
        if self.only_features is not None:
            features = np.intersect1d(features, self.only_features)
        assert self.criterion.has_row_terms
        found: dict[int, set[int]] = {}
        with np.errstate():  # it restores the buffer size
            np.setbufsize(BUFFER_SIZE)
            for group in self._list_groups(features) if len(self.nodes) else ():
                for entries, columns in self._search_group(group):
                    for node, feature in zip(self.nodes[entries].tolist(), group[columns].tolist()):
                        found.setdefault(node, set()).add(feature)
        return found

    def _list_groups(self, features: Array) -> Iterator[Array]:
        """Yield `features` in groups with similar numbers of bins."""
        screen = self.screen
        features = features[screen.edge_counts[features].argsort(kind="stable")]
        # The scores of K classes take their share of the memory.
        value_count = screen.features.X.size // (2 if self.criterion.context.class_count else 1)
        cell_count = min(max(value_count, MIN_GROUP_CELLS), MAX_GROUP_CELLS)
        feature_cells = self._histograms.slot_count * (screen.features.missing_bin + 1)
        size = max(int(cell_count // feature_cells), 1)
        for start in range(0, len(features), size):
            yield features[start : start + size]

    def _search_group(self, group: Array) -> Iterator[tuple[Array, Array]]:
        """Yield the better splits as entries of `nodes` and indices into `group`."""
        screen = self.screen
        magnitudes = [self.criterion.magnitudes] * (screen.is_mixed is not None)
        table = self._build_histograms(self._histograms, self._terms + magnitudes, group)
        sums = table[: len(self._terms)]
        limits = self.gain_limits[:, None, None]
        if self.only_features is not None:
            limits = np.where((self.only_features[:, None] == group)[..., None], limits, inf)
        for missing_left in (False, True)[: 1 + screen.features.has_missing[group].any()]:
            if missing_left:
                sums[..., :-1] += sums[..., -1:].copy()
            yield self._search_edges(group, sums, limits, missing_left)
            if screen.is_mixed is not None:
                is_suspect = self._find_suspect_bins(table, limits, missing_left)
                is_suspect &= screen.is_mixed[group, : is_suspect.shape[-1]]
                yield from self._scan_bins(group, is_suspect, sums, missing_left)

    def _search_edges(
        self, group: Array, sums: Array, limits: Array, missing_left: bool
    ) -> tuple[Array, Array]:
        """Return the better splits at bin edges. `sums` are those to the left of each edge."""
        is_better = np.ones(sums.shape[1:], bool)
        # A bound may raise a linear gain, so then only the constrained gain decides.
        if not (self.partition.constraints and self.criterion.context.conventions.gain == "linear"):
            totals = self._padded_totals[..., None, None]
            for chunk in _list_chunks(sums, CHUNK_CELLS):
                gains = self._compute_gains(sums[:, chunk], totals[:, chunk])
                np.greater(gains, limits[chunk], out=is_better[chunk])
        else:
            is_better &= limits < inf
        cells = is_better.ravel().nonzero()[0]
        if not len(cells):
            return cells, cells
        entries = cells // is_better[0].size
        cells -= entries * is_better[0].size
        left = np.array([terms.reshape(len(terms), -1)[entries, cells] for terms in sums])
        is_large = self._meets_size_limits(entries, left)
        entries = entries.compress(is_large)
        left = left.compress(is_large, axis=1)
        columns, bins = np.divmod(cells.compress(is_large), sums.shape[-1])
        isolates_missing = not missing_left and sums[0, entries, columns, -1] > 0
        hits = (bins < self.screen.edge_counts[group][columns] + isolates_missing).nonzero()[0]
        if len(hits) and self.partition.constraints:
            hits = hits[self._meets_constraints(entries[hits], group[columns[hits]], left[:, hits])]
        if len(hits) and self._needs_row_counts and len(sums) == len(self.criterion.terms):
            features = group[columns[hits]]
            hits = hits[self._has_enough_rows(entries[hits], features, bins[hits], missing_left)]
        return entries[hits], columns[hits]

    @cached_property
    def _histograms(self) -> NodeHistograms:
        return NodeHistograms(self.partition, self.nodes)

    def _build_histograms(
        self, histograms: NodeHistograms, terms: list[Array], group: Array
    ) -> Array:
        """Return the sums up to each bin, by term, node and feature. The last bin has only NaN."""
        features = self.screen.features
        columns = [features.bins[feature] for feature in group.tolist()]
        bin_count = int(self.screen.edge_counts[group].max()) + 2
        missing_bin = features.missing_bin if features.has_missing[group].any() else None
        return histograms.build(terms, columns, bin_count, missing_bin, is_cumulative=True)

    @cached_property
    def _needs_row_counts(self) -> bool:
        """Whether rows must be counted apart from H."""
        context = self.criterion.context
        counts_rows = self.criterion.terms[0] is context.w and not context.has_weights
        return bool(context.conventions.min_leaf_rows > 1) and not counts_rows

    @cached_property
    def _terms(self) -> list[Array]:
        """The criterion's terms, and then ones if rows are counted in every node."""
        is_small = self.criterion.context.row_count < MIN_LAZY_COUNT_ROWS
        has_counts = self._needs_row_counts and (is_small or self.screen.is_mixed is not None)
        return [*self.criterion.terms, *[self.criterion.context.row_indicators] * has_counts]

    @cached_property
    def _totals(self) -> Array:
        return np.array([self.partition.sum_by_node(terms)[self.nodes] for terms in self._terms])

    @cached_property
    def _paddings(self) -> Array:
        """What is added to H, so that the rounding noise in an empty side has no gain."""
        sum_unit = self.criterion.context.arithmetic.sum_unit
        return np.asarray(self.weight_errors + sum_unit * self._totals[0])

    @cached_property
    def _padded_totals(self) -> Array:
        totals = self._totals[: len(self.criterion.terms)].copy()
        totals[0] += self._paddings
        return totals

    def _compute_gains(self, left: Array, padded_totals: Array) -> Array:
        right = padded_totals - left[: len(padded_totals)]
        gains = self.criterion.compute_gain(left[0], left[1 : len(padded_totals)])
        gains += self.criterion.compute_gain(right[0], right[1:])
        return gains

    def _find_suspect_bins(self, table: Array, limits: Array, missing_left: bool) -> Array:
        """Return whether a split inside each bin may be better. `table` ends with Σ|G|."""
        is_suspect = np.empty(table[0, ..., :-1].shape, bool)
        # The bound keeps twice as many numbers for each cell as a gain.
        for chunk in _list_chunks(table, CHUNK_CELLS // 2):
            after = table[:, chunk, :, :-1]
            first = table[:, chunk, :, -1:] * missing_left
            first[-1] = 0
            before: Array = np.concatenate([first, after[..., :-1]], axis=-1)
            magnitudes = after[-1] - before[-1]
            bounds = self._bound_inner_gains(chunk, before, after, magnitudes)
            is_suspect[chunk] = ~(bounds <= limits[chunk]) & (magnitudes > 0)
        return is_suspect

    def _bound_inner_gains(
        self, entries: slice, before: Array, after: Array, magnitudes: Array
    ) -> Array:
        """Return a bound on the gain of any split inside a bin.

        The sums to the left run from `before` to `after`. The gain is convex in the sums, so it is
        greatest at a corner of the box that holds them.
        """
        if not self.criterion.is_additive:
            return np.full(magnitudes.shape, inf)
        compute_gain = self.criterion.compute_gain
        targets = slice(1, len(self.criterion.terms))
        totals = self._totals[:, entries, None, None]
        paddings = self._paddings[entries, None, None]
        middle = (before[targets] + after[targets]) / 2
        corners = [
            (G, totals[targets] - G) for G in (middle - magnitudes / 2, middle + magnitudes / 2)
        ]
        bounds = []
        for H in before[0], after[0]:
            left_H = np.maximum(H, 0) + paddings
            remaining_H: Array = totals[0] - H
            right_H = np.maximum(remaining_H, 0) + paddings
            gains = (
                compute_gain(left_H, left[None]) + compute_gain(right_H, right[None])
                for left, right in corners
            )
            bounds.append(np.maximum(*gains).sum(axis=0))
        max_gains: Array = np.maximum(bounds[0], bounds[1])
        return max_gains

    def _meets_size_limits(self, entries: Array, left: Array) -> Array:
        conventions = self.criterion.context.conventions
        right: Array = self._totals.take(entries, axis=1) - left
        smaller = np.minimum(left, right)
        is_large = smaller[0] >= conventions.min_leaf_weight + self._paddings[entries]
        if len(smaller) > len(self.criterion.terms):
            is_large &= smaller[-1] >= conventions.min_leaf_rows
        elif conventions.min_leaf_rows > 1 and not self._needs_row_counts:
            is_large &= smaller[0] >= conventions.min_leaf_rows
        return np.asarray(is_large)

    def _has_enough_rows(
        self, entries: Array, features: Array, bins: Array, missing_left: bool
    ) -> Array:
        """Return whether these splits leave `min_leaf_rows` on each side.

        Few nodes have a better split, so only their rows are counted.
        """
        context = self.criterion.context
        used_entries, entry_indices = _compress_indices(entries)
        group, columns = _compress_indices(features)
        histograms = NodeHistograms(self.partition, self.nodes[used_entries])
        (counts,) = self._build_histograms(histograms, [context.row_indicators], group)
        left = counts[entry_indices, columns, bins]
        if missing_left:
            left += counts[entry_indices, columns, -1]
        right = self.partition.node_row_counts[self.nodes[entries]] - left
        return np.asarray(np.minimum(left, right) >= context.conventions.min_leaf_rows)

    def _meets_constraints(self, entries: Array, features: Array, left: Array) -> Array:
        """Return whether splits with the sums `left` stay above their limits when constrained."""
        criterion = self.criterion
        context = criterion.context
        bounds = stack_constraints(self.partition, self.nodes).bounds
        constraints = NodeConstraints(Bounds(*(values[entries] for values in bounds)))
        sums = np.stack([left, self._totals[:, entries] - left], axis=1)
        gains = criterion.bound_gain(sums, (0, 0), constraints)[1].sum(axis=0)
        values = criterion.compute_values(sums, (0, 0), constraints).center
        directions = np.array(
            [context.growth.monotone.get(j, 0) for j in range(context.X.shape[1])]
        )
        is_ordered: Array = directions[features] * (values[1] - values[0]) >= 0
        limits: Array = self.gain_limits[entries]
        is_better: Array = gains > limits
        return np.asarray(is_ordered & is_better)

    def _scan_bins(
        self, group: Array, is_suspect: Array, sums: Array, missing_left: bool
    ) -> Iterator[tuple[Array, Array]]:
        """Yield the better splits inside the suspect bins. `sums` are those up to each bin."""
        entries, columns, bins = np.unravel_index(np.flatnonzero(is_suspect), is_suspect.shape)
        if not len(entries):
            return
        before = sums[:, entries, columns, bins - 1]  # before the first bin come missing values
        if not missing_left:
            before *= bins > 0
        features = self.screen.features
        suspects = self.nodes[entries], group[columns], bins
        for rows, cells in self.screen.sorted_bins.list_rows(self.partition, *suspects):
            starts = np.flatnonzero(np.diff(cells, prepend=-1))
            left = np.array([terms[rows] for terms in self._terms])
            shifts = before.take(cells[starts], axis=1) + left.take(starts, axis=1)
            left.cumsum(axis=1, out=left)
            shifts -= left.take(starts, axis=1)
            left += shifts.repeat(np.diff(starts, append=len(rows)), axis=1)
            row_entries = entries.take(cells)
            gains = self._compute_gains(left, self._padded_totals.take(row_entries, axis=1))
            hits = np.flatnonzero((gains > self.gain_limits.take(row_entries))[:-1])
            if len(hits := hits[cells[hits] == cells[hits + 1]]):
                hit_columns = columns[cells[hits]]
                x = features.X[rows[[hits, hits + 1]], group[hit_columns]].astype(features.dtype)
                is_split = (x[0] < x[1]) & self._meets_size_limits(row_entries[hits], left[:, hits])
                yield row_entries[hits[is_split]], hit_columns[is_split]


def _list_chunks(table: Array, cell_count: int) -> list[slice]:
    """Return the slices of the nodes of a table of histograms with about `cell_count` each."""
    size = max(cell_count // table[0, 0].size, 1)
    return [slice(start, start + size) for start in range(0, table.shape[1], size)]


def _compress_indices(indices: Array) -> tuple[Array, Array]:
    """Return the distinct `indices` in order, and the position of each index among those."""
    is_used = np.bincount(indices) > 0
    return is_used.nonzero()[0], is_used.cumsum().take(indices) - 1
