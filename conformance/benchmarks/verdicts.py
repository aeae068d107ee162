"""The time of a default verdict through each interface, and of --help."""

import os
import resource
import subprocess
import sys
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from runpy import run_path
from shutil import unpack_archive
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from measure import Row, measure_cpu_seconds
from sklearn import ensemble
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator
from xgboost import XGBClassifier, XGBRegressor

from ensemble_conformance import adapt, check

ROOT = Path(__file__).parents[2]
RELEASE = "0.2.0"
RELEASE_COMMIT = "4c724b9"
ESTIMATORS = [
    ensemble.AdaBoostRegressor(),
    ensemble.AdaBoostClassifier(),
    ensemble.GradientBoostingRegressor(),
    ensemble.GradientBoostingClassifier(),
    ensemble.HistGradientBoostingRegressor(),
    ensemble.HistGradientBoostingClassifier(),
    ensemble.RandomForestRegressor(),
    ensemble.RandomForestClassifier(),
    ensemble.BaggingRegressor(),
    ensemble.BaggingClassifier(),
    ensemble.StackingRegressor([("line", Ridge()), ("tree", DecisionTreeRegressor())]),
    ensemble.StackingClassifier(
        [("line", LogisticRegression()), ("tree", DecisionTreeClassifier())]
    ),
    XGBRegressor(),
    XGBClassifier(),
    # LightGBM's estimators log to standard output. By default they take every core, whatever
    # OMP_NUM_THREADS says, and `check_estimator` is then charged for threads that only spin.
    LGBMRegressor(verbose=-1),
    LGBMRegressor(n_jobs=1, verbose=-1),
    LGBMClassifier(n_jobs=1, verbose=-1),
]
# Where both sides together take less, they run twice, and the lowest time of each counts.
SHORT_SECONDS = 3
TEST_FILE = """\
from sklearn.ensemble import GradientBoostingRegressor
from {module} import parametrize_with_checks

@parametrize_with_checks([GradientBoostingRegressor()])
def test_it({names}):
    check({estimator})
"""
CHECK_COMMAND = "-m", "ensemble_conformance", "check", "--jobs", "1"


class PlainRegressor:
    """Least-squares boosting with no base class. Its staged output spares refits."""

    def __init__(self, n_trees: int = 50, rate: float = 0.1, depth: int = 2) -> None:
        self.n_trees = n_trees
        self.rate = rate
        self.depth = depth

    def fit(self, X: Any, y: Any) -> Self:
        self.mean = y.mean()
        self.trees = []
        scores = np.full(len(y), self.mean)
        for _ in range(self.n_trees):
            self.trees.append(DecisionTreeRegressor(max_depth=self.depth).fit(X, y - scores))
            scores += self.rate * self.trees[-1].predict(X)
        return self

    def staged_predict(self, X: Any) -> Any:
        return self.mean + np.cumsum([self.rate * tree.predict(X) for tree in self.trees], axis=0)

    def predict(self, X: Any) -> Any:
        return self.staged_predict(X)[-1] if self.trees else np.full(len(X), self.mean)


def measure_rows() -> Iterator[Row]:
    warnings.simplefilter("ignore")
    yield from _measure_estimators()
    yield from _measure_interfaces()
    yield _measure_inference(run_path(f"{ROOT}/docs/examples/plain_booster.py")["PlainBooster"]())
    yield _measure_inference(PlainRegressor())
    yield _measure_release()
    seconds = min(_measure_python("-m", "ensemble_conformance", "--help") for _ in range(3))
    yield Row("`ensemble-oracle --help`, in seconds", "", seconds, 0.3)


def _measure_estimators() -> Iterator[Row]:
    for estimator in ESTIMATORS:
        runs = (
            partial(check, estimator),
            partial(check_estimator, estimator, on_fail=None, on_skip=None),
        )
        seconds = [*map(measure_cpu_seconds, runs)]
        if sum(seconds) < SHORT_SECONDS:
            seconds = [*map(min, seconds, map(measure_cpu_seconds, runs))]
        name = type(estimator).__name__ + "(n_jobs=1)" * (getattr(estimator, "n_jobs", None) == 1)
        yield _create_row(f"`check` of `{name}`", "`check_estimator`", *seconds)


def _measure_interfaces() -> Iterator[Row]:
    ours = _measure_pytest(module="ensemble_conformance", names="check", estimator="")
    theirs = _measure_pytest(
        module="sklearn.utils.estimator_checks", names="estimator, check", estimator="estimator"
    )
    yield _create_row(
        "pytest, `GradientBoostingRegressor`", "scikit-learn's pytest helper", ours, theirs
    )

    ours = _measure_python(*CHECK_COMMAND, "sklearn.ensemble:GradientBoostingRegressor")
    theirs = _measure_python(
        "-c",
        "from sklearn import ensemble; from sklearn.utils import estimator_checks as checks\n"
        "checks.check_estimator(ensemble.GradientBoostingRegressor(), on_fail=None)",
    )
    yield _create_row(
        "The command, `GradientBoostingRegressor`", "`check_estimator` in a script", ours, theirs
    )


def _measure_inference(estimator: Any) -> Row:
    """Return the row of an undeclared `estimator`, against it with what was inferred declared."""
    reports = []
    ours = measure_cpu_seconds(lambda: reports.append(check(estimator)))
    result = reports[0].results[0]
    conventions = reports[0].entries[0].conventions
    declared = {"algorithm": result.algorithm, "loss": result.loss, "conventions": conventions}
    theirs = measure_cpu_seconds(lambda: check(adapt(estimator, **declared)))
    what = f"`check` of the undeclared `{type(estimator).__name__}`"
    return _create_row(what, "the same class, declared", ours, theirs, 3, 1.5)


def _measure_release() -> Row:
    ours = _measure_python(*CHECK_COMMAND, "sklearn")
    with TemporaryDirectory() as directory:
        archive = Path(directory, "release.tar")
        subprocess.run(["git", "-C", ROOT, "archive", "-o", archive, RELEASE_COMMIT], check=True)
        unpack_archive(archive, directory)
        path = os.pathsep.join(str(Path(directory, name)) for name in ("conformance", "reference"))
        _measure_python("-m", "compileall", *path.split(os.pathsep))
        theirs = _measure_python(*CHECK_COMMAND, "sklearn", PYTHONPATH=path)
    return _create_row("`check sklearn`", f"release {RELEASE}", ours, theirs, 1.5, 0.75)


def _create_row(
    what: str, against: str, ours: float, theirs: float, limit: float = 0.5, goal: float = 0.25
) -> Row:
    return Row(what, against, ours / theirs, limit, goal, f"{ours:.2f} s to {theirs:.2f} s")


def _measure_pytest(**fields: str) -> float:
    with TemporaryDirectory() as directory:
        Path(directory, "test_it.py").write_text(TEST_FILE.format(**fields))
        return _measure_python("-m", "pytest", "--tb=no", directory)


def _measure_python(*arguments: str, **environment: str) -> float:
    """Return the processor time of a new interpreter, and of the processes that it starts."""

    def get_child_seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = get_child_seconds()
    command = [sys.executable, *arguments]
    run = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    if run.returncode > 1:  # 1 is a verdict: some of scikit-learn's own checks fail
        raise RuntimeError(f"{command} exited with {run.returncode}: {run.stderr[-500:]}")
    return get_child_seconds() - before
