"""What subsampling, categories, missing values and many classes add to an audit's ratio."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from boosters import Cost, create_classifiers, generate_data, measure_cost
from measure import Row
from sklearn.base import clone

ROW_COUNT = 20_000
ROUNDS = 60
CLASS_COUNT = 10
SUBSAMPLING = {
    "XGBClassifier": {"subsample": 0.7},
    "LGBMClassifier": {"subsample": 0.7, "subsample_freq": 1},
}


def measure_rows() -> Iterator[Row]:
    X, y = generate_data(ROW_COUNT, 10, 2)
    with_missing = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)
    with_categories = _convert_to_categories(X, {0: 4, 1: 12, 2: 40})
    classes = generate_data(ROW_COUNT, 10, CLASS_COUNT)[1]
    costs: dict[str, list[tuple[str, Cost, Cost]]] = {}
    for model, multiclass in zip(*map(create_classifiers, (ROUNDS, ROUNDS // CLASS_COUNT))):
        name = type(model).__name__
        variants = {
            "three categorical columns": (model, with_categories, y),
            "10% missing values": (model, with_missing, y),
            f"{CLASS_COUNT} classes": (multiclass, X, classes),
        }
        if name in SUBSAMPLING:
            variants["70% subsampling"] = clone(model).set_params(**SUBSAMPLING[name]), X, y
        plain = measure_cost(model, X, y, 2)
        for title, arguments in variants.items():
            costs.setdefault(title, []).append((name, measure_cost(*arguments, 2), plain))
    for title, entries in costs.items():
        ratio, name = max((cost.ratio / plain.ratio, name) for name, cost, plain in entries)
        numba_ratios = [c.numba_ratio / p.numba_ratio for _, c, p in entries if c.numba_ratio]
        what = f"Audit with {title}, at worst"
        yield Row(what, "the plain ratio", ratio, 2, None, name, max(numba_ratios, default=None))


def _convert_to_categories(X: Any, category_counts: dict[int, int]) -> Any:
    frame = pd.DataFrame(X).add_prefix("x")
    for column, count in category_counts.items():
        codes = np.random.default_rng(0).permutation(count)[pd.qcut(X[:, column], count, False)]
        frame[f"x{column}"] = pd.Categorical(codes)
    return frame
