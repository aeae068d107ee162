"""The time and memory of an audit of forests, and of exact trees of other depths than the default.

The data is Friedman's first regression problem. Classes are quantiles of its target.
"""

import pickle
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from measure import Row, measure_cpu_seconds, measure_peak_bytes
from sklearn.base import clone, is_classifier
from sklearn.datasets import make_friedman1
from sklearn.ensemble import (
    AdaBoostClassifier,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.tree import DecisionTreeClassifier

from ensemble_conformance import audit

FIT = "its one-thread fit"
# Each has fewer trees than the default, which only raises the ratio.
FOREST = RandomForestClassifier(12)
DEEP_MODELS = {
    "RandomForestRegressor": RandomForestRegressor(6),
    "ExtraTreesClassifier": ExtraTreesClassifier(50),
    "ExtraTreesRegressor": ExtraTreesRegressor(10),
    "GradientBoosting of unlimited depth": GradientBoostingRegressor(
        n_estimators=4, max_depth=None
    ),
    "AdaBoost of depth 12": AdaBoostClassifier(
        DecisionTreeClassifier(max_depth=12), n_estimators=3
    ),
}


class Cost(NamedTuple):
    audit_seconds: float
    fit_seconds: float
    memory_ratio: float  # to the data and the model

    @property
    def ratio(self) -> float:
        return self.audit_seconds / self.fit_seconds

    def create_row(self, what: str, limit: float = 1, goal: float = 0.3) -> Row:
        detail = f"{self.audit_seconds:.2f} s to {self.fit_seconds:.2f} s"
        return Row(f"Audit of {what}", FIT, self.ratio, limit, goal, detail)


def measure_rows() -> Iterator[Row]:
    _measure_cost(FOREST, row_count=100)  # it loads the modules
    costs = {}
    for name, model in {"RandomForestClassifier": FOREST, **DEEP_MODELS}.items():
        costs[name] = _measure_cost(model, has_memory=True)
        yield costs[name].create_row(f"{name}, 20,000 rows")
    name = max(costs, key=lambda name: costs[name].memory_ratio)
    what = "The extra memory of those audits, at worst"
    yield Row(what, "the data and the model", costs[name].memory_ratio, 5, 2, name)
    yield from _measure_variants(costs["RandomForestClassifier"].ratio)
    yield from _measure_growth()
    model = RandomForestRegressor(10)
    yield _measure_cost(model, value_count=8).create_row("RandomForestRegressor, 8 values a column")
    model = RandomForestRegressor(2, criterion="absolute_error")
    yield _measure_cost(model, row_count=5000).create_row(
        "a forest with absolute error, 5,000 rows"
    )
    for what, depth, tree_count, column_count in (
        ("stumps", 1, 100, 10),
        ("three columns", 3, 100, 3),
        ("depth 6", 6, 15, 10),
    ):
        model = GradientBoostingRegressor(n_estimators=tree_count, max_depth=depth)
        cost = _measure_cost(model, column_count=column_count)
        yield cost.create_row(f"GradientBoosting with {what}, 20,000 rows", 0.15, 0.05)


def _measure_variants(plain_ratio: float) -> Iterator[Row]:
    unsampled = clone(FOREST).set_params(bootstrap=False)
    for what, cost in {
        "missing values": _measure_cost(FOREST, missing_share=0.1),
        "weights, without bootstrap samples": _measure_cost(unsampled, has_weights=True),
        "ten classes": _measure_cost(FOREST, class_count=10),
    }.items():
        what = f"The ratio of RandomForestClassifier with {what}"
        yield Row(what, "the plain ratio", cost.ratio / plain_ratio, 2, detail=f"{cost.ratio:.2f}")


def _measure_growth() -> Iterator[Row]:
    model = RandomForestRegressor(2)
    small = _measure_cost(model, row_count=4000, repeats=3)
    for what, large in {
        "rows": _measure_cost(model, row_count=40_000),
        "columns": _measure_cost(model, row_count=4000, column_count=100),
        "trees": _measure_cost(RandomForestRegressor(20), row_count=4000),
    }.items():
        fit_growth = large.fit_seconds / small.fit_seconds
        yield Row(
            f"Audit of RandomForestRegressor with ten times the {what}",
            "the smaller audit",
            large.audit_seconds / small.audit_seconds,
            max(12, round(fit_growth, 1)) if what == "rows" else 12,
            detail=f"the fit: {fit_growth:.1f}",
        )


def _measure_cost(
    model: Any,
    *,
    row_count: int = 20_000,
    column_count: int = 10,
    class_count: int = 2,
    value_count: int = 0,
    missing_share: float = 0,
    has_weights: bool = False,
    has_memory: bool = False,
    repeats: int = 1,
) -> Cost:
    random = np.random.default_rng(0)
    X, y = make_friedman1(row_count, max(column_count, 5), noise=1, random_state=0)
    X = np.floor(X * value_count) if value_count else X
    X = np.ascontiguousarray(X[:, :column_count])
    X[random.random(X.shape) < missing_share] = np.nan
    if is_classifier(model):
        y = y.argsort().argsort() * class_count // row_count
    w = random.lognormal(size=row_count) if has_weights else None
    model = clone(model).set_params(random_state=0)
    fit_seconds = measure_cpu_seconds(partial(model.fit, X, y, w), repeats)

    def run_audit() -> None:
        report = audit(model, X, y, sample_weight=w, progress=lambda *_: None)
        if not report.ok:
            raise SystemExit(str(report))

    audit_seconds = measure_cpu_seconds(run_audit, repeats)
    peak_bytes = measure_peak_bytes(run_audit) if has_memory else np.nan
    size = X.nbytes + y.nbytes + len(pickle.dumps(model))
    return Cost(audit_seconds, fit_seconds, peak_bytes / size)
