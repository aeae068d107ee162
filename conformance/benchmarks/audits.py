"""The time of an audit against that of the fit."""

from collections.abc import Iterator
from typing import Any

from boosters import (
    CATBOOST_OPTIONS,
    FIT,
    create_classifiers,
    create_regressors,
    generate_data_for,
    measure_cost,
)
from catboost import CatBoostClassifier, CatBoostRegressor
from measure import Row
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

SMALL_ROW_COUNT = 20_000


def measure_rows() -> Iterator[Row]:
    for model in *create_regressors(), *create_classifiers():
        yield _measure_row(model, 200_000, 10, 0.5, 0.25)
    for model in create_classifiers(50):
        yield _measure_row(model, 100_000, 30, 0.5, 0.25)
    for model in *create_regressors(), *create_classifiers():
        yield _measure_row(model, SMALL_ROW_COUNT, 10, 1, 0.5)
    for model_class in CatBoostRegressor, CatBoostClassifier:
        model = model_class(iterations=100, **CATBOOST_OPTIONS)
        yield _measure_row(model, SMALL_ROW_COUNT, 10, 1, 0.5)
    # Fewer rounds than the default shorten these fits, and only raise the ratio.
    for model_class in GradientBoostingRegressor, GradientBoostingClassifier:
        yield _measure_row(model_class(n_estimators=20), SMALL_ROW_COUNT, 10, 0.15, 0.05)
    yield _measure_row(GradientBoostingClassifier(n_estimators=10), 100_000, 10, 0.15, 0.05)


def _measure_row(model: Any, row_count: int, column_count: int, limit: float, goal: float) -> Row:
    X, y = generate_data_for(model, row_count, column_count)
    cost = measure_cost(model, X, y, 2 if row_count == SMALL_ROW_COUNT else 1)
    what = f"Audit of {type(model).__name__}, {row_count:,} x {column_count}"
    detail = f"{cost.audit:.2f} s to {cost.fit:.2f} s"
    return Row(what, FIT, cost.ratio, limit, goal, detail, cost.numba_ratio)
