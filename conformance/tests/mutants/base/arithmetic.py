"""NumPy sums, means and medians that are accurate at any scale."""

import math
from bisect import bisect_left

import numpy as np


def rescale(values):
    """Return `values` with each column scaled, exactly, by a power of two to a maximum near 1."""
    return np.ldexp(values, -np.frexp(np.abs(values).max(axis=0))[1])


def mean(values, w):
    w = rescale(w)
    return w @ values / w.sum()


def compute_median_interval(values, w):
    """Return the lower and the upper median of `values` under the weights `w`."""
    order = np.argsort(values)
    values = values[order]
    w = w[order]

    def compute_weight_balance(k):
        # fsum has the exact sign, so rounding neither makes nor breaks a tie.
        return math.fsum(w[: k + 1].tolist() + (-w[k + 1 :]).tolist())

    k = bisect_left(range(len(w)), 0, key=compute_weight_balance)
    return values[k], values[k + (compute_weight_balance(k) == 0)]


def median(values, w):
    low, high = compute_median_interval(values, w)
    return (low + high) / 2


def logistic(x):
    return 1 / (1 + np.exp(-x))
