"""The order of the rows in each feature, which all trees of a model share."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.verification.features import Features

# A feature with at most this many distinct values is discrete.
MAX_DISCRETE_VALUES = 32


class _Tables(NamedTuple):
    ranks: Array  # by feature and row. Missing values are last
    rows: Array  # by feature and rank
    codes: Array  # by feature and row, for a discrete one: 0 if missing, else its value's number
    present_counts: Array  # by feature, of the values that are not missing
    value_counts: Array  # by feature, of the distinct ones among those


class SortedColumns:
    """An argument `features` is by column, or has one column and is by entry of `rows`."""

    def __init__(self, features: Features) -> None:
        self.features = features
        self.row_count = len(features.X)

    @cached_property
    def tables(self) -> _Tables:
        shape = self.features.X.shape[::-1]
        ranks, rows = np.empty((2, *shape), np.int32)
        codes = np.zeros(shape, np.uint8)
        present_counts, value_counts = np.empty((2, len(rows)), np.int32)
        for feature in range(len(rows)):
            x = self.features.get_column(feature)
            is_missing = np.isnan(x)
            present = np.flatnonzero(~is_missing)  # NumPy sorts NaN several times more slowly
            present = present[x[present].argsort()]
            rows[feature] = np.concatenate([present, np.flatnonzero(is_missing)])
            ranks[feature, rows[feature]] = np.arange(len(x))
            is_new = np.ones(len(present), bool)
            is_new[1:] = x[present[1:]] > x[present[:-1]]
            present_counts[feature] = len(present)
            value_counts[feature] = np.count_nonzero(is_new)
            if value_counts[feature] <= MAX_DISCRETE_VALUES:
                codes[feature, present] = is_new.cumsum()
        return _Tables(ranks, rows, codes, present_counts, value_counts)

    @property
    def is_discrete(self) -> Array:
        return self.tables.value_counts <= MAX_DISCRETE_VALUES

    def get_codes(self, features: Array, rows: Array) -> Array:
        return np.asarray(self.tables.codes.take(features * self.row_count + rows))

    def sort_rows(self, features: Array, rows: Array, groups: Array) -> tuple[Array, Array]:
        """Return `rows` sorted by feature within the ascending `groups`, and their ranks."""
        offsets = features * self.row_count
        # One sort orders every group, because the group is the high part of the key.
        key_type = np.int32 if (int(groups[-1]) + 1) * self.row_count < 2**31 else np.int64
        group_keys = groups.astype(key_type, copy=False) * self.row_count
        keys = self.tables.ranks.take(offsets + rows, mode="clip") + group_keys
        keys.sort()
        keys -= group_keys
        return self.tables.rows.take(offsets + keys, mode="clip"), keys
