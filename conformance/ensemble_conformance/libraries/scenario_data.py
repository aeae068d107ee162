"""The seeded data of the scenarios."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ensemble_conformance.libraries.scenarios import import_optional

ROW_COUNT = 60
QUERY_ROW_COUNT = 24
FEATURE_NAMES = ["a", "b", "c", "d", "e"]
CATEGORY_COLUMN = 3


@dataclass(frozen=True)
class Dataset:
    """Training rows, and query rows that also serve as a validation set."""

    X: Any
    y: Any
    w: Any
    X_query: Any
    y_query: Any
    w_query: Any

    def fit(self, model: Any, **options: Any) -> Any:
        weights = {} if self.w is None else {"sample_weight": self.w}
        return model.fit(self.X, self.y, **weights, **options)

    def map_features(self, convert: Any) -> Dataset:
        return replace(self, X=convert(self.X), X_query=convert(self.X_query))

    def map_targets(self, convert: Any) -> Dataset:
        return replace(self, y=convert(self.y), y_query=convert(self.y_query))

    def name_classes(self) -> Dataset:
        """Return the data with text labels, which sort in the reverse order of the classes."""
        return self.map_targets(np.array(["z", "y", "x", "w"]).take)

    def drop_weights(self) -> Dataset:
        return replace(self, w=None, w_query=None)

    def add_missing_values(self) -> Dataset:
        return self.map_features(lambda X: np.where(X * 64 % 1 > 0.88, np.nan, X))

    def convert_to_frame(self, has_categories: bool = False) -> Dataset:
        pandas = import_optional("pandas")
        dtypes = {FEATURE_NAMES[CATEGORY_COLUMN]: pandas.CategoricalDtype(range(4))}
        frames = self.map_features(lambda X: pandas.DataFrame(X, columns=FEATURE_NAMES))
        return frames.map_features(lambda X: X.astype(dtypes)) if has_categories else frames


def generate_dataset(seed: int, class_count: int = 0, row_count: int = ROW_COUNT) -> Dataset:
    """Return a regression, or unbalanced classes. Continuous weights keep gains from tying."""
    rng = np.random.RandomState(seed)
    parts = []
    for size in row_count, QUERY_ROW_COUNT:
        X = rng.normal(size=(size, len(FEATURE_NAMES))).astype(np.float32).astype(float)
        X[:, CATEGORY_COLUMN] = rng.permutation(size) % 4
        y = X[:, 0] - X[:, 1] * X[:, 2] + X[:, CATEGORY_COLUMN] % 2 + rng.normal(size=size) / 2
        if class_count:
            shares = (np.arange(1, class_count) / class_count) ** 0.7
            y = np.searchsorted(np.quantile(y, shares), y)
        parts += [X, y, rng.uniform(0.5, 2, size)]
    return Dataset(*parts)


def list_task_datasets(seed: int) -> list[Dataset]:
    """Return a regression, two classes and three classes."""
    return [generate_dataset(seed, class_count) for class_count in (0, 2, 3)]
