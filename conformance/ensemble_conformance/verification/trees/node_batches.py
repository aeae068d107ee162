"""The gains of all splits of several nodes at once, for the sorted screen."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from math import inf
from typing import NamedTuple

import numpy as np

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.verification.rules.criteria import ClassCriterion, pack_pairs
from ensemble_conformance.verification.trees.gains import NodeGains
from ensemble_conformance.verification.trees.sorted_columns import SortedColumns


class Segments:
    """Consecutive ranges of positions, none of them empty."""

    def __init__(self, sizes: Array) -> None:
        self.sizes = sizes
        self.ends = sizes.cumsum()
        self.starts = self.ends - sizes

    def accumulate(self, values: Array, totals: Array, initial: Array | float = 0) -> Array:
        """Return the cumulative sums within each segment, in place of `values`.

        The last axis of `values` is by position. That of their sums `totals` is by segment.
        """
        first_values = values.take(self.starts, axis=-1)
        # The running sum returns to 0 at each segment, so it rounds as the segment's own sum would.
        values[..., self.starts[1:]] = first_values[..., 1:] - totals[..., :-1]
        values.cumsum(axis=-1, out=values)
        shifts = first_values - values.take(self.starts, axis=-1) + initial
        values += shifts.repeat(self.sizes, axis=-1)
        return values


class NodeBatch(ABC):
    """The rows of `nodes`, concatenated. A split that gains more than `gain_limits` is reported."""

    size = 12_000  # it searches about this many values at a time, which stay in the cache

    def __init__(
        self, columns: SortedColumns, gains: NodeGains, nodes: Array, gain_limits: Array
    ) -> None:
        self.columns = columns
        self.gains = gains
        self.criterion = gains.criterion
        self.nodes = nodes
        self.gain_limits = gain_limits
        self.segments = Segments(gains.row_counts[nodes])

    @cached_property
    def rows(self) -> Array:
        """The row at each position."""
        return self.gains.partition.concatenate_rows(self.nodes)

    @cached_property
    def entries(self) -> Array:
        """The index into `nodes` at each position."""
        return np.arange(len(self.nodes), dtype=np.int32).repeat(self.segments.sizes)

    @abstractmethod
    def list_better_splits(self, features: Array) -> Iterator[tuple[int, int]]:
        """Yield each node and feature with a better split. `features` is by column and position."""

    def _compute_gains(self, left: Array, right: Array) -> Array:
        compute_gain = self.criterion.compute_gain
        return np.asarray(compute_gain(left[0], left[1:]) + compute_gain(right[0], right[1:]))

    def _meets_limits(self, row_counts: Array, weights: Array) -> Array:
        """Return whether splits may be large enough. Both arguments are by side and split."""
        conventions = self.criterion.context.conventions
        is_light = weights.min(axis=0) < conventions.min_leaf_weight
        return np.asarray((row_counts.min(axis=0) >= max(conventions.min_leaf_rows, 1)) & ~is_light)

    @cached_property
    def _paddings(self) -> Array:
        """By term and node, what is added to each side, so that noise in its H has no gain."""
        paddings = np.zeros((len(self.criterion.terms), len(self.nodes)))
        rounding = self.criterion.context.arithmetic.sum_unit * self.gains.sums[0, self.nodes]
        paddings[0] = self.gains.weight_errors[self.nodes] + rounding
        return paddings


class _Splits(NamedTuple):
    """The split after each position. The last axes of the arrays are by column and position."""

    order: Array  # the rows
    gains: Array
    left: Array  # by statistic, of which the weight is the first
    right: Array
    missing_counts: Array | None = None  # by column and node: further rows that are on the left


class _SortedBatch(NodeBatch):
    def list_better_splits(self, features: Array) -> Iterator[tuple[int, int]]:
        columns = self.columns
        order, ranks = columns.sort_rows(features, self.rows, self.entries)
        splits = self._evaluate_splits(order)
        yield from self._select_splits(features, splits)
        if columns.features.has_missing[features].any():
            is_missing = ranks >= columns.tables.present_counts[features]
            counts = np.add.reduceat(is_missing, self.segments.starts, axis=1, dtype=np.intp)
            yield from self._select_splits(features, self._move_missing_left(splits, counts))

    @abstractmethod
    def _evaluate_splits(self, order: Array) -> _Splits:
        """Return the splits of the rows `order`, which is by column and position."""

    def _move_missing_left(self, splits: _Splits, missing_counts: Array) -> _Splits:
        """Return the splits with each node's last `missing_counts` rows on the left."""
        sizes = self.segments.sizes
        sources = np.arange(len(self.rows)) - missing_counts.repeat(sizes, axis=1)
        sources += (sources < self.segments.starts.repeat(sizes)) * sizes.repeat(sizes)
        return self._evaluate_splits(np.take_along_axis(splits.order, sources, axis=1))

    def _select_splits(self, features: Array, splits: _Splits) -> Iterator[tuple[int, int]]:
        """Yield the node and the feature of each better split that is in a gap and large enough."""
        splits.gains[:, self.segments.ends - 1] = -inf  # no split follows a node's last row
        hits = (~(splits.gains <= self._position_limits)).ravel().nonzero()[0]
        if not len(hits):
            return
        columns, positions = np.divmod(hits, len(self.rows))
        hit_features = features[columns, positions % features.shape[1]]
        values = self.columns.features.X[splits.order.take([hits, hits + 1]), hit_features]
        below, above = values.astype(self.columns.features.dtype)
        gaps = ((below != above) & ~np.isnan(below)).nonzero()[0]
        if not len(gaps):
            return
        entries = self.entries[positions[gaps]]
        right_counts = self.segments.ends[entries] - 1 - positions[gaps]
        if splits.missing_counts is not None:
            right_counts -= splits.missing_counts[columns[gaps], entries]
        is_large = self._meets_limits(
            np.array([self.segments.sizes[entries] - right_counts, right_counts]),
            np.array([side[0].take(hits[gaps]) for side in (splits.left, splits.right)]),
        )
        yield from zip(
            self.nodes[entries[is_large]].tolist(), hit_features[gaps[is_large]].tolist()
        )

    @cached_property
    def _position_limits(self) -> Array:
        return self.gain_limits.repeat(self.segments.sizes)


class SumBatch(_SortedBatch):
    """For statistics that are sums over rows. The right side has what the left does not."""

    def _evaluate_splits(self, order: Array) -> _Splits:
        terms, totals, paddings = self._packed
        sums = self.segments.accumulate(terms.take(order, axis=1, mode="clip"), totals, paddings)
        left = np.empty((2 * len(sums), *order.shape))
        left[::2] = sums.real
        left[1::2] = sums.imag
        return self._create_splits(order, left[: len(self.criterion.terms)])

    def _move_missing_left(self, splits: _Splits, missing_counts: Array) -> _Splits:
        last = self.segments.ends - 1
        present = np.take_along_axis(splits.left, (last - missing_counts)[None], axis=2)
        missing = (splits.left.take(last, axis=2) - present).repeat(self.segments.sizes, axis=2)
        return self._create_splits(splits.order, splits.left + missing, missing_counts)

    def _create_splits(self, order: Array, left: Array, counts: Array | None = None) -> _Splits:
        right = self._padded_totals - left
        return _Splits(order, self._compute_gains(left, right), left, right, counts)

    @cached_property
    def _padded_totals(self) -> Array:
        totals = self.gains.sums.take(self.nodes, axis=1) + 2 * self._paddings
        return np.asarray(totals.repeat(self.segments.sizes, axis=1)[:, None])

    @cached_property
    def _packed(self) -> tuple[Array, Array, Array]:
        """The rows' terms, the nodes' totals and their paddings."""
        by_node = self.gains.sums.take(self.nodes, axis=1), self._paddings
        totals, paddings = (pack_pairs(values)[:, None] for values in by_node)
        return self.criterion.packed_terms, totals, paddings


class ClassBatch(_SortedBatch):
    """For many classes. Each row changes only its own class's part of a side's pooled sum."""

    criterion: ClassCriterion

    def _evaluate_splits(self, order: Array) -> _Splits:
        # A right side is a left side of the node's rows in reverse.
        left_weights, left_gains = self._evaluate_left_sides(order)
        right_sides = self._evaluate_left_sides(order.take(self._mirror, axis=1))
        right_weights, right_gains = (side.take(self._mirror - 1, axis=1) for side in right_sides)
        return _Splits(order, left_gains + right_gains, left_weights[None], right_weights[None])

    def _evaluate_left_sides(self, order: Array) -> tuple[Array, Array]:
        """Return the weight and the gain of each node's rows up to each position."""
        criterion = self.criterion
        runs, class_totals, node_totals = self._runs
        by_class = criterion.labels.take(order).argsort(kind="stable")
        by_class += len(self.rows) * np.arange(len(order))[:, None]
        weights = criterion.terms[0].take(order)
        parts = criterion.compute_class_parts(runs.accumulate(weights.take(by_class), class_totals))
        changes = np.diff(parts, prepend=0)
        changes[:, runs.starts] = parts[:, runs.starts]
        sums = weights.astype(complex)
        sums.ravel().imag[by_class] = changes
        sums = self.segments.accumulate(sums, node_totals)
        return sums.real, criterion.compute_pooled_gain(sums.real, sums.imag)

    @cached_property
    def _runs(self) -> tuple[Segments, Array, Array]:
        """The rows by class and node; their weights; and each node's weight and pooled sum."""
        cells = self.criterion.labels.take(self.rows) * np.intp(len(self.nodes)) + self.entries
        counts = np.bincount(cells)
        used = np.flatnonzero(counts)
        labels, entries = np.divmod(used, len(self.nodes))
        weights = self.gains.sums[labels + 1, self.nodes[entries]]
        pooled = np.bincount(entries, self.criterion.compute_class_parts(weights))
        return Segments(counts[used]), weights, self.gains.sums[0, self.nodes] + 1j * pooled

    @cached_property
    def _mirror(self) -> Array:
        segments = self.segments
        middles = (segments.starts + segments.ends - 1).repeat(segments.sizes)
        return np.asarray(middles - np.arange(len(self.rows)))


class MedianBatch(_SortedBatch):
    """For any other statistics. The nodes have one size, so each is a column of `sum_sides`."""

    def _evaluate_splits(self, order: Array) -> _Splits:
        rows = order.reshape(-1, self.segments.sizes[0])
        sums = np.zeros((2, 2, *rows.shape))
        sums[..., :-1] = self.criterion.sum_sides(rows.T).swapaxes(2, 3)
        left, right = sums.reshape(2, 2, *order.shape).swapaxes(0, 1)
        return _Splits(order, self._compute_gains(left, right), left, right)
