"""The models, the data and the clock that the benchmarks of boosting audits share."""

import time
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from measure import measure_cpu_seconds
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from xgboost import XGBClassifier, XGBRegressor

from ensemble_conformance import audit
from ensemble_conformance.verification import acceleration

FIT = "its one-thread fit"
CATBOOST_OPTIONS = {"thread_count": 1, "silent": True, "allow_writing_files": False}


class Cost(NamedTuple):
    """Processor seconds, but for `wall`, which is the elapsed time of the audit."""

    fit: float
    audit: float
    wall: float
    numba_audit: float | None

    @property
    def ratio(self) -> float:
        return self.audit / self.fit

    @property
    def numba_ratio(self) -> float | None:
        return self.numba_audit and self.numba_audit / self.fit


def create_regressors(rounds: int = 100) -> list[Any]:
    return [
        XGBRegressor(n_estimators=rounds, n_jobs=1),
        LGBMRegressor(n_estimators=rounds, n_jobs=1, verbose=-1),
        HistGradientBoostingRegressor(max_iter=rounds, random_state=0),
    ]


def create_classifiers(rounds: int = 100) -> list[Any]:
    return [
        XGBClassifier(n_estimators=rounds, n_jobs=1),
        LGBMClassifier(n_estimators=rounds, n_jobs=1, verbose=-1),
        HistGradientBoostingClassifier(max_iter=rounds, random_state=0),
    ]


def generate_data(row_count: int, column_count: int, class_count: int = 0) -> tuple[Any, Any]:
    """Return uniform and log-normal columns, and a noisy target with interactions."""
    random = np.random.default_rng(2027)
    X = random.random((row_count, column_count))
    X[:, 2::3] = random.lognormal(size=X[:, 2::3].shape)
    y = 4 * np.sin(np.pi * X[:, 0] * X[:, 1]) + np.log(X[:, 2]) ** 2 / 2
    y += np.sqrt(X) @ random.normal(size=column_count) + random.normal(size=row_count)
    if class_count:
        y = np.digitize(y, np.quantile(y, np.arange(1, class_count) / class_count))
    return X, y


def generate_data_for(model: Any, row_count: int, column_count: int = 10) -> tuple[Any, Any]:
    return generate_data(row_count, column_count, 2 * type(model).__name__.endswith("Classifier"))


def measure_cost(model: Any, X: Any, y: Any, repeats: int = 1) -> Cost:
    """Return the lowest times of `repeats` fits and audits, which take turns."""
    run = partial(run_audit, model, X, y)
    costs = []
    for _ in range(repeats):
        fit_seconds = measure_cpu_seconds(partial(model.fit, X, y))
        start = time.perf_counter()
        audit_seconds = measure_cpu_seconds(run)
        wall_seconds = time.perf_counter() - start
        costs.append((fit_seconds, audit_seconds, wall_seconds, _measure_with_numba(run)))
    return Cost(*(None if None in times else min(times) for times in zip(*costs)))


def run_audit(model: Any, X: Any, y: Any) -> None:
    report = audit(model, X, y, progress=lambda *_: None)
    # CatBoost's default splits are random, and so cannot be verified.
    is_partial = report.library != "catboost" and {"splits", "edges"} & report.unverified.keys()
    if not report.ok or is_partial:
        raise SystemExit(str(report))


def _measure_with_numba(run: Callable[[], None]) -> float | None:
    if not find_spec("numba"):
        return None
    with patch.object(acceleration, "kernels", _load_kernels()):
        return measure_cpu_seconds(run)


@cache
def _load_kernels() -> Any:
    """Return the kernels, after audits that have made Numba load each of their signatures."""
    kernels = import_module("ensemble_conformance.verification.kernels")
    X, y = generate_data(2000, 4, 2)
    with patch.object(acceleration, "kernels", kernels):
        for features in X, np.where(X < 0.1, np.nan, X):
            for model in create_classifiers(20):
                run_audit(model.fit(features, y), features, y)
    return kernels
