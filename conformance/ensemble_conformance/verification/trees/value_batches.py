"""The gains of all splits of discrete features, from sums by value, for the sorted screen."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.verification.trees.node_batches import NodeBatch


class ValueBatch(NodeBatch):
    """It adds up the rows of each node by value, without sorting."""

    size = 48_000

    def list_better_splits(self, features: Array) -> Iterator[tuple[int, int]]:
        node_features = features.take(self.segments.starts, axis=1, mode="clip")
        # By split and code, whether those rows are on the left. Missing values have code 0.
        codes = np.arange(self.columns.tables.value_counts[node_features].max() + 1)
        is_left = codes <= codes[1:, None]
        if self.columns.features.has_missing[node_features].any():
            is_left = np.vstack([is_left, is_left & (codes > 0)])
        else:
            is_left = is_left[:-1]
        sides = np.array([is_left, ~is_left], float)
        row_codes = self.columns.get_codes(features, self.rows)

        def sum_sides(terms: Array) -> Array:
            """Return the sums of `terms` by term, side, split, column and node."""
            sums = self._sum_codes(terms, row_codes, len(codes))
            sums = sides @ sums.reshape(len(terms), 1, len(codes), -1)
            return np.asarray(sums.reshape(len(terms), 2, -1, *node_features.shape))

        sums = sum_sides(self._terms)
        sums[0] += self._paddings[0]
        is_better = self._compute_gains(sums[:, 0], sums[:, 1]) > self.gain_limits
        if is_better.any():
            is_better &= self._meets_limits(sum_sides(np.ones((1, len(self.rows))))[0], sums[0])
            columns, entries = is_better.any(axis=0).nonzero()
            yield from zip(self.nodes[entries].tolist(), node_features[columns, entries].tolist())

    def _sum_codes(self, terms: Array, row_codes: Array, code_count: int) -> Array:
        """Return the sums by term, code, column and node. The arguments are by position."""
        return _sum_groups(terms, row_codes, code_count, self.entries, len(self.nodes))

    @cached_property
    def _terms(self) -> Array:
        return np.array([terms[self.rows] for terms in self.criterion.terms])


class NestedValueBatch(ValueBatch):
    """For nodes that all try the same features. It adds up each row once, whatever its depth.

    The ends of the nodes divide the root's rows into groups, and a node has consecutive groups.
    """

    @cached_property
    def rows(self) -> Array:
        return self.gains.partition.get_rows(0)

    def _sum_codes(self, terms: Array, row_codes: Array, code_count: int) -> Array:
        groups, (first, last) = self._groups
        sums = _sum_groups(terms, row_codes, code_count, groups, groups[-1] + 1)
        sums.cumsum(axis=-1, out=sums)
        return np.asarray(sums.take(last, axis=-1) - sums.take(first - 1, axis=-1))

    @cached_property
    def _groups(self) -> tuple[Array, Array]:
        """Each position's group, counted from 1, and the first and the last group of each node."""
        ranges = self.gains.partition.get_row_ranges(self.nodes)
        starts_group = np.zeros(len(self.rows) + 1, bool)
        starts_group[ranges] = starts_group[0] = True
        groups = starts_group[:-1].cumsum()
        return groups, groups[[ranges[0], ranges[1] - 1]]


def _sum_groups(
    terms: Array, codes: Array, code_count: int, groups: Array, group_count: int
) -> Array:
    """Return the sums of `terms` by term, code, column and group. `codes` are by column."""
    cells = codes * np.intp(len(codes) * group_count)
    cells += groups + group_count * np.arange(len(codes))[:, None]
    size = code_count * len(codes) * group_count
    sums = [np.bincount(cells.ravel(), np.tile(values, len(codes)), size) for values in terms]
    return np.reshape(sums, (len(terms), code_count, len(codes), group_count))
