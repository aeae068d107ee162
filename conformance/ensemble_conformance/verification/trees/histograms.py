"""Sums over the rows of a tree's nodes, by feature and bin."""

from collections.abc import Sequence
from copy import copy
from functools import lru_cache, partial, reduce
from itertools import batched
from operator import iadd

import numpy as np
import scipy  # it loads each submodule on first use, which `check` mostly avoids

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.verification import acceleration
from ensemble_conformance.verification.row_blocks import map_row_blocks
from ensemble_conformance.verification.trees.partition import Partition

# With fewer rows, one call for all columns is quicker than a call for each.
MIN_COLUMN_ROWS = 1000


class NodeHistograms:
    """The histograms of `nodes`, which are in ascending order.

    The ends of those nodes divide the leaves into segments. Each row is added once, to its segment,
    and the segments are then added upwards. A slot holds one node, or a segment that is not a node.
    """

    def __init__(self, partition: Partition, nodes: Array) -> None:
        self.partition = partition
        self.node_count = len(nodes)
        leaf_count = len(partition.leaves)
        bounds = np.array([partition.first_leaf[nodes], partition.end_leaf[nodes]])
        starts_segment = np.zeros(leaf_count + 1, bool)
        starts_segment[bounds] = starts_segment[0] = starts_segment[-1] = True
        segments = starts_segment.cumsum(dtype=np.int32) - 1
        self._segment_of_leaf = segments[:-1]
        starts, ends = segments[bounds]
        is_segment = ends - starts == 1
        self._slots = np.full(segments[-1], -1)  # by segment
        self._slots[starts[is_segment]] = is_segment.nonzero()[0]
        is_extra = self._slots < 0
        self.slot_count = len(nodes) + np.count_nonzero(is_extra)
        self._slots[is_extra] = np.arange(len(nodes), self.slot_count)
        self._additions = _list_additions(self._slots.tolist(), starts.tolist(), ends.tolist())

        self._rows: Array | None = None  # those of the nodes, if they are few
        if nodes[0]:
            opened, closed = (np.bincount(leaves, minlength=leaf_count + 1) for leaves in bounds)
            is_covered = (opened - closed).cumsum()[:-1] > 0
            if partition.leaf_row_counts @ is_covered < partition.node_row_counts[0] / 2:
                self._rows = is_covered.take(partition.leaf_of_row).nonzero()[0]

    def build(
        self,
        terms: Sequence[Array],
        columns: Sequence[Array],
        bin_count: int,
        missing_bin: int | None = None,
        is_cumulative: bool = False,
    ) -> Array:
        """Return the sums by term, node, column and bin. Each column has the bin of each row.

        The last bin takes the rows in `missing_bin`, and is never part of cumulative sums.
        """
        width = missing_bin + 1 if missing_bin else bin_count
        row_count = len(terms[0] if self._rows is None else self._rows)
        table = np.empty((self.slot_count, len(terms), len(columns), bin_count))
        # Two terms in one complex number are added up in the time of one.
        for pair in batched(range(len(terms)), 2, strict=False):
            accumulate = partial(self._accumulate, [terms[i] for i in pair], columns, width)
            histograms = reduce(iadd, map_row_blocks(accumulate, row_count))
            used = histograms[..., :bin_count]
            if width > bin_count:
                used[..., -1] = histograms[..., -1]
            if is_cumulative:
                np.cumsum(used[..., :-1], axis=-1, out=used[..., :-1])
            for index, get_part in zip(pair, (np.real, np.imag)):
                table[self._slots, index] = get_part(used).swapaxes(0, 1)
        slots = [*table]
        for total, first, second in self._additions:
            np.add(slots[first], slots[second], slots[total])
        return table[: self.node_count].swapaxes(0, 1)

    def _accumulate(
        self, terms: Sequence[Array], columns: Sequence[Array], width: int, block: slice
    ) -> Array:
        """Return the sums of one or two `terms` over a `block` of rows, by column, segment, bin."""
        rows = block if self._rows is None else self._rows[block]
        segments = self._segment_of_leaf.take(self.partition.leaf_of_row[rows], mode="clip")
        values = np.empty(len(segments), complex if terms[1:] else float)
        values.real = terms[0][rows]
        if terms[1:]:
            values.imag = terms[1][rows]
        histograms = np.empty((len(columns), len(self._slots), width), values.dtype)
        if len(values) < MIN_COLUMN_ROWS:
            starts = np.arange(0, histograms.size, histograms[0].size)[:, None]
            cells = np.array([column[rows] for column in columns]) + (starts + segments * width)
            histograms[:] = 0
            np.add.at(histograms.ravel(), cells.ravel(), np.tile(values, len(columns)))
            return histograms
        paired_count = 0
        if kernels := acceleration.kernels:
            paired_count = len(columns) // 2 * 2
            histograms[:paired_count] = 0
            for pair in batched(range(paired_count), 2, strict=True):
                bins = tuple(columns[i][rows] for i in pair)
                out = tuple(histograms[i] for i in pair)
                kernels.accumulate_two_columns(segments, values, bins, out)
        # Making a sparse matrix dense adds up its repeated entries, and releases the GIL.
        entries = copy(_create_empty_matrix(histograms.shape[1:]))
        entries.data = values
        for histogram, column in zip(histograms[paired_count:], columns[paired_count:]):
            entries.coords = segments, column[rows].astype(np.int32)
            entries.toarray(out=histogram)
        return histograms


@lru_cache
def _create_empty_matrix(shape: tuple[int, ...]) -> scipy.sparse.coo_array:
    """Its constructor takes longer than a histogram of 20,000 rows."""
    return scipy.sparse.coo_array(shape)


def _list_additions(slots: list[int], starts: list[int], ends: list[int]) -> list[tuple[int, ...]]:
    """Return the slots of each sum and of its two operands, from the lowest nodes upwards.

    `slots` is by segment, and node i covers the segments from `starts[i]` to `ends[i]`.
    """
    # By segment: the slot and the end of the largest finished range that starts there.
    ranges = [(slot, end) for end, slot in enumerate(slots, 1)]
    additions: list[tuple[int, ...]] = []
    for node in reversed(range(len(starts))):
        first, end = ranges[starts[node]]
        while end < ends[node]:
            second, end = ranges[end]
            additions.append((node, first, second))
            first = node
        ranges[starts[node]] = node, end
    return additions
