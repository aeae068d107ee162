"""Random tables, and settings with all their digits."""

from dataclasses import dataclass
from math import exp, log

import numpy as np


@dataclass
class Table:
    X: np.ndarray
    y: np.ndarray
    w: np.ndarray | None
    categorical: list[int]  # the columns that hold category codes


@dataclass(frozen=True)
class Size:
    """The ranges of a model's row count and round count, and a limit on its trees' depth."""

    rows: tuple[int, int] = (200, 1500)
    rounds: tuple[int, int] = (5, 26)
    max_depth: int | None = None

    def draw_round_count(self, rng):
        return int(rng.integers(*self.rounds))

    def limit_depth(self, depth):
        """Return the lower of `depth` and `max_depth`. None is no limit."""
        return min(filter(None, (depth, self.max_depth)), default=None)


def generate_table(
    rng, size, target, missing=False, categorical=False, sparse=False, weights=False
):
    """Return a table whose `target` is "real", "count", "positive", or a number of classes."""
    row_count = int(draw_log_uniform(rng, *size.rows))
    columns = [_generate_column(rng, row_count) for _ in range(rng.integers(4, 9))]
    first, second, third, fourth = ((x - x.mean()) / (x.std() or 1) for x in columns[:4])
    signal = np.tanh(first) + np.tanh(second * third) + np.sin(2 * fourth) / 2
    category_columns = []
    for _ in range(rng.integers(1, 3) if categorical else 0):
        shares = rng.dirichlet(np.full(rng.choice([2, 3, 5, 12, 40]), 2))
        codes = np.unique(rng.choice(len(shares), row_count, p=shares), return_inverse=True)[1]
        signal += rng.normal(size=len(shares))[codes] * 0.7
        category_columns.append(len(columns))
        columns.append(codes.astype(float))
    X = np.column_stack(columns)
    if sparse:
        X[:, :4] *= rng.random((row_count, 4)) < rng.uniform(0.05, 0.7, 4)
    if missing:
        is_missing = rng.random(X.shape) < rng.choice([0, 0.02, 0.3], X.shape[1])
        signal += is_missing[:, 0] - is_missing[:, 1] / 2
        X[is_missing] = np.nan
        if rng.random() < 0.3:  # an indicator: one value, or missing
            X[:, 3] = np.where(fourth > 0, 1, np.nan)
    w = rng.choice([rng.lognormal(size=row_count), rng.integers(1, 5, row_count)])
    w *= draw_choice(rng, *[1] * 6, draw_log_uniform(rng, 0.02, 50), rng.random(row_count) > 0.1)
    return Table(X, _generate_target(rng, signal, target), w if weights else None, category_columns)


def draw_log_uniform(rng, low, high):
    return exp(rng.uniform(log(low), log(high)))


def draw_choice(rng, *choices):
    return choices[rng.integers(len(choices))]


def _generate_column(rng, row_count):
    return draw_choice(
        rng,
        rng.normal(size=row_count),
        rng.lognormal(3, 1.5, row_count).round(2),
        rng.integers(0, rng.integers(2, 30), row_count).astype(float),
        rng.uniform(-1, 3, row_count) * 10.0 ** rng.integers(-3, 5),
    )


def _generate_target(rng, signal, target):
    if target == "real":
        noise = rng.standard_t(4, len(signal)) / 2
        return (signal + noise + rng.choice([0, 5])) * 10.0 ** rng.integers(-1, 4)
    means = np.exp(signal / 2) * draw_log_uniform(rng, 0.3, 30)
    if target == "count":
        return rng.poisson(means).astype(float)
    if target == "positive":
        return rng.gamma(3, means / 3)
    noisy = signal + rng.normal(size=len(signal)) / 2
    shares = rng.dirichlet(np.full(target, 3)) * 0.7 + 0.3 / target
    return np.searchsorted(np.quantile(noisy, shares.cumsum()[:-1]), noisy)
