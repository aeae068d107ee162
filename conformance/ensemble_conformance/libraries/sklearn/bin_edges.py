"""The bin edges of HistGradientBoosting, computed from their description."""

from typing import Any

import numpy as np

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.libraries.sklearn.parameters import EPSILON, RELEASE
from ensemble_conformance.verification.models.data import TrainingData

HAS_WEIGHTED_QUANTILES = RELEASE >= (1, 9)
MAX_EDGE = 1e300


def compute_bin_edges(mapper: Any, data: TrainingData, stored: list[Array]) -> list[Array]:
    """Return each feature's edges under the settings of `mapper`.

    Where rounding leaves a choice, an edge of `stored` is preferred.
    """
    rows: Any = slice(None)
    w = data.weights if HAS_WEIGHTED_QUANTILES else np.ones(len(data.y))
    if len(data.y) > mapper.subsample:
        total_weight: float = w.sum()
        shares = w / total_weight if HAS_WEIGHTED_QUANTILES and data.w is not None else None
        generator = np.random.RandomState(mapper.random_state)
        rows = generator.choice(len(w), mapper.subsample, HAS_WEIGHTED_QUANTILES, shares)
        w = np.ones(len(rows))
    with np.errstate(invalid="ignore"):  # infinite values
        return [
            _compute_column_edges(x[rows].astype(float), w, mapper.n_bins - 1, edges)
            for x, edges in zip(data.X.T, stored)
        ]


def _compute_column_edges(x: Array, w: Array, bin_count: int, stored: Array) -> Array:
    is_counted = (w > 0) & ~np.isnan(x)
    x = x.compress(is_counted)
    w = w.compress(is_counted)
    if np.any(w != w[:1]):
        w = w[x.argsort()]
    x.sort()
    values = x[np.append(True, x[1:] != x[:-1])[: len(x)]]
    levels = np.arange(1, bin_count) / bin_count
    if len(values) <= bin_count:
        lower = values[:-1]
        upper = values[1:]
    elif HAS_WEIGHTED_QUANTILES:
        cumulative = np.cumsum(w)
        slack = 4 * len(x) * EPSILON
        lower, upper = (
            x[cumulative.searchsorted((levels + error) * cumulative[-1])]
            for error in (-slack, slack)
        )
    else:
        ranks = np.linspace(0, 100, bin_count + 1)[1:-1] / 100 * (len(x) - 1)
        lower, upper = (x[to_integer(ranks).astype(int)] for to_integer in (np.floor, np.ceil))
    # Rounding decides whether a level falls exactly between two rows.
    choices = [(lower + upper) / 2, *[lower, upper] * (len(values) > bin_count)]
    edges = np.minimum(choices, MAX_EDGE)[..., None]
    magnitudes: Array = np.maximum(abs(lower), abs(upper))
    sizes = np.nan_to_num(magnitudes, posinf=0)[:, None]
    is_match = (edges == stored) | (abs(edges - stored) <= 4 * EPSILON * sizes)
    return np.union1d(stored[is_match.any(axis=(0, 1))], edges[0, ~is_match.any(axis=(0, 2))])
