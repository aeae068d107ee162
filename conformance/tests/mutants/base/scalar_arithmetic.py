"""Arithmetic on Python floats."""

import ctypes
import math
from fractions import Fraction


def round_to_float32(value):
    return ctypes.c_float(value).value


def clip(value, limit):
    return max(-limit, min(limit, value))


def sigmoid(value):
    small = math.exp(-abs(value))
    return (1 if value >= 0 else small) / (1 + small)


def find_median_interval(values, w):
    """Return the ends of the interval of weighted medians, comparing weights exactly."""
    pairs = sorted(zip(values, map(Fraction, w), strict=True))
    excess = -sum(weight for _, weight in pairs)
    for k, (value, weight) in enumerate(pairs):
        excess += 2 * weight
        if excess >= 0:
            return value, value if excess else pairs[k + 1][0]
    raise ValueError("no rows")


def dot(*vectors):
    return math.fsum(map(math.prod, zip(*vectors, strict=True)))
