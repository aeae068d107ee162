"""The rows that a node has in one bin, in the order of the bin's feature."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.verification.features import BinnedFeatures
from ensemble_conformance.verification.trees.partition import Partition

# A batch has about this many rows, and at most MAX_CANDIDATE_RATIO times as many candidates.
BATCH_ROWS = 8192
MAX_CANDIDATE_RATIO = 32


class SortedBins:
    """Each feature's rows in ascending order, so that a bin is a range of positions."""

    def __init__(self, features: BinnedFeatures) -> None:
        self.rows = np.empty(features.X.shape[::-1], np.int32)  # by feature and rank
        for feature, rows in enumerate(self.rows):
            rows[:] = features.get_column(feature).argsort()
        # These are by feature and bin. A position is a flat index into `rows`.
        width = features.missing_bin + 1
        self.sizes = np.array([np.bincount(bins, minlength=width) for bins in features.bins])
        self.ends = self.sizes.cumsum().reshape(self.sizes.shape)
        # Bins are read in windows of this many positions. Most need only one.
        self.window_size = len(features.X) // features.missing_bin + 1

    def list_rows(
        self, partition: Partition, nodes: Array, features: Array, bins: Array
    ) -> Iterator[tuple[Array, Array]]:
        """Yield batches of the rows in the cells that the arguments give, with each one's cell.

        The rows of a cell are consecutive and sorted, and include those outside the tree's sample.
        """
        leaf_of_row = partition.compact_leaf_of_row
        leaves = np.empty(self.rows.size + self.window_size, leaf_of_row.dtype)  # by position
        by_feature = leaves[: self.rows.size].reshape(self.rows.shape)
        for feature in np.flatnonzero(np.bincount(features)).tolist():
            leaf_of_row.take(self.rows[feature], out=by_feature[feature], mode="clip")
        windows = sliding_window_view(leaves, self.window_size)
        sizes = self.sizes[features, bins]
        ends = self.ends[features, bins]
        first_leaves = partition.first_leaf[nodes].astype(leaves.dtype)[:, None]
        spans = (partition.end_leaf[nodes] - 1).astype(leaves.dtype)[:, None] - first_leaves
        shares = partition.node_row_counts[nodes] / partition.node_row_counts[0]
        batch_numbers = (sizes * shares.clip(min=1 / MAX_CANDIDATE_RATIO)).cumsum() // BATCH_ROWS
        for cells in np.split(np.arange(len(nodes)), np.flatnonzero(np.diff(batch_numbers)) + 1):
            counts = -(-sizes[cells] // self.window_size)
            cells = cells.repeat(counts)  # from here on, by window
            indices = np.arange(len(cells))
            numbers = indices - (counts.cumsum() - counts).repeat(counts)
            starts = ends[cells] - sizes[cells] + numbers * self.window_size
            # The difference is unsigned, so a leaf before the first one wraps around.
            hits = np.flatnonzero(windows[starts] - first_leaves[cells] <= spans[cells])
            hit_windows = hits // self.window_size
            positions = hits + (starts - indices * self.window_size).take(hit_windows)
            hit_cells = cells.take(hit_windows)
            is_inside = positions < ends.take(hit_cells)
            rows = self.rows.take(positions.compress(is_inside)).astype(np.intp)
            yield rows, hit_cells.compress(is_inside)
