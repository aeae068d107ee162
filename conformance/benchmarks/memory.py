"""The peak of the memory that Python and NumPy allocate during an audit."""

import pickle
from collections.abc import Iterator
from functools import partial
from typing import Any

from boosters import CATBOOST_OPTIONS, create_classifiers, generate_data, run_audit
from catboost import CatBoostClassifier
from measure import Row, measure_peak_bytes
from sklearn.ensemble import GradientBoostingClassifier


def measure_rows() -> Iterator[Row]:
    exact = GradientBoostingClassifier(n_estimators=5)
    for model in *create_classifiers(1), exact:  # it loads the modules that an audit needs
        _measure_ratio(model, *generate_data(500, 3, 2))
    yield _measure_worst("20,000 x 10", [*create_classifiers(), exact], 20_000, 10)
    yield _measure_worst("20,000 x 3", [*create_classifiers(), exact], 20_000, 3)
    yield _measure_worst("200,000 x 3", [*create_classifiers(10), exact], 200_000, 3)
    yield _measure_worst("20,000 x 10, 10 classes", create_classifiers(10), 20_000, 10, 10)
    catboost = CatBoostClassifier(iterations=1000, **CATBOOST_OPTIONS)
    yield _measure_worst("20,000 x 10, 1,000 trees", [catboost], 20_000, 10)


def _measure_worst(
    title: str, models: list[Any], row_count: int, column_count: int, class_count: int = 2
) -> Row:
    X, y = generate_data(row_count, column_count, class_count)
    ratio, name = max((_measure_ratio(model, X, y), type(model).__name__) for model in models)
    return Row(f"An audit's extra memory, {title}", "the data and the model", ratio, 5, 2, name)


def _measure_ratio(model: Any, X: Any, y: Any) -> float:
    size = X.nbytes + y.nbytes + len(pickle.dumps(model.fit(X, y)))
    return measure_peak_bytes(partial(run_audit, model, X, y)) / size
