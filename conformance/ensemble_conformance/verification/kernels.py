"""Numba's versions of two loops over rows. Their results equal those of NumPy, bit for bit.

Only `acceleration.py` imports this module, since Numba is optional.
"""

import numba

from ensemble_conformance.core.intervals import Array

# All splits are applied to this many rows at a time, which stay in the first-level cache.
CHUNK_ROWS = 4096


@numba.njit(nogil=True, cache=True)
def route_binned_rows(bins: Array, features: Array, splits: Array, start: int, out: Array) -> None:
    """Move each row from leaf 0 to its leaf in `out`, whose first entry is row `start` of `bins`.

    `features` and `splits` are by split in preorder. A split has the last bin that goes left, one
    further bin that goes left, and the first leaf of each child.
    """
    for offset in range(0, len(out), CHUNK_ROWS):
        leaves = out[offset : offset + CHUNK_ROWS]
        for index in range(len(features)):
            column = bins[features[index], start + offset :]
            last_bin, other_bin, left_leaf, right_leaf = splits[index]
            for row in range(len(leaves)):
                goes_right = (column[row] > last_bin) & (column[row] != other_bin)
                leaves[row] = right_leaf if goes_right & (leaves[row] == left_leaf) else leaves[row]


@numba.njit(nogil=True, cache=True)
def accumulate_two_columns(
    segments: Array, values: Array, bins: tuple[Array, Array], out: tuple[Array, Array]
) -> None:
    """Add each row's value to its segment and bin. Two columns overlap their waits for memory."""
    first_bins, second_bins = bins
    first, second = out
    for row in range(len(values)):
        segment = numba.uint32(segments[row])
        value = values[row]
        first[segment, first_bins[row]] += value
        second[segment, second_bins[row]] += value
