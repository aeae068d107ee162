"""The data of the workloads."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

CATEGORY_COLUMN = 3
COLUMN_COUNT = 5
QUERY_ROW_COUNT = 30


@dataclass
class Data:
    X: object
    y: np.ndarray
    X_query: object
    y_query: np.ndarray


def generate_data(rng, target, layout, row_count):
    """Return data whose y has the kind `target`, and whose X has the container `layout`."""
    size = row_count + QUERY_ROW_COUNT
    X = rng.normal(size=(size, COLUMN_COUNT))
    X[:, 2] = X[:, 2].round()
    X[:, CATEGORY_COLUMN] = rng.integers(0, 5, size)
    signal = X[:, 0] - X[:, 1] * X[:, 2] + X[:, CATEGORY_COLUMN] % 2 + rng.normal(size=size) / 2
    if layout == "missing":
        X[rng.random(X.shape) < 0.1] = np.nan
    parts = X[:row_count], X[row_count:]
    y = _create_target(signal, target)
    X, X_query = (_convert_layout(part, layout) for part in parts)
    return Data(X, y[:row_count], X_query, y[row_count:])


def _create_target(signal, target):
    def bin_signal(*quantiles):
        return np.searchsorted(np.quantile(signal, quantiles), signal)

    return {
        "real": signal,
        "positive": np.exp(signal / 3),
        "counts": np.floor(np.exp(signal / 3)),
        "outputs": np.c_[signal, np.cos(signal)],
        "binary": bin_signal(0.6),
        "multiclass": bin_signal(0.3, 0.8),
        "four classes": bin_signal(0.3, 0.6, 0.93),
        "binary names": np.array(["yes", "no"])[bin_signal(0.4)],
        "multiclass names": np.array(["c", "a", "b"])[bin_signal(0.3, 0.7)],
        "multilabel": np.c_[bin_signal(0.6), bin_signal(0.2, 0.5) % 2, bin_signal(0.3)],
    }[target]


def _convert_layout(X, layout):
    if layout in ("frame", "categorical frame"):
        frame = pd.DataFrame(X, columns=[*"abcde"])
        codes = {"d": pd.Categorical(frame["d"].astype(int))}
        return frame if layout == "frame" else frame.assign(**codes)
    converters = {"csr": sparse.csr_matrix, "csc": sparse.csc_matrix, "float32": np.float32}
    return converters.get(layout, np.asarray)(X)
