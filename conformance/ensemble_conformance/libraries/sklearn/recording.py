"""Learners that keep a record of what an ensemble gives them."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone


class FitLog:
    """The fitted learners. An ensemble clones its learners, but all clones share the log."""

    def __init__(self) -> None:
        self.fits: list[Any] = []

    def __deepcopy__(self, memo: Any) -> FitLog:
        return self


class SampleRecorder(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Wraps `regressor`, and records its sample. The last column of X holds the row indices."""

    def __init__(self, regressor: Any, log: FitLog) -> None:
        self.regressor = regressor
        self.log = log

    def fit(self, X: Any, y: Any) -> SampleRecorder:
        self.sample_ = X[:, -1].astype(int)
        self.fitted_ = clone(self.regressor).fit(X[:, :-1], y)
        self.log.fits.append(self)
        return self

    def predict(self, X: Any) -> Any:
        return self.fitted_.predict(X[:, :-1])


class RecordingLearner(BaseEstimator):  # type: ignore[misc]
    """A smoother in which every training row counts, so no two fits predict alike."""

    def __init__(self, number: int, log: FitLog) -> None:
        self.number = number
        self.log = log

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> RecordingLearner:
        self.X_ = np.array(X, dtype=float)
        self.y_ = np.array(y)
        self.classes_ = np.unique(y)
        self.weights_ = None if sample_weight is None else np.array(sample_weight)
        self.log.fits.append(self)
        return self

    def smooth_targets(self, X: Any, targets: Any) -> Any:
        self.queries_ = np.array(X, dtype=float)
        distances = np.abs(self.queries_[:, None] - self.X_).sum(axis=2)
        width = (np.ptp(self.X_, axis=0).sum() or 1) / (100 + 50 * self.number)
        kernel = 1 / (width + distances)
        kernel *= 1 if self.weights_ is None else self.weights_
        return kernel / kernel.sum(axis=1, keepdims=True) @ targets


class RecordingRegressor(RegressorMixin, RecordingLearner):  # type: ignore[misc]
    def predict(self, X: Any) -> Any:
        return self.smooth_targets(X, self.y_)


class RecordingClassifier(ClassifierMixin, RecordingLearner):  # type: ignore[misc]
    def predict_proba(self, X: Any) -> Any:
        return self.smooth_targets(X, self.y_[:, None] == self.classes_)

    def predict(self, X: Any) -> Any:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class DisagreeingClassifier(RecordingClassifier):
    """Rotates each row's probabilities by bits of its first feature, so that members disagree."""

    def predict_proba(self, X: Any) -> Any:
        p = super().predict_proba(X)
        shifts = np.asarray(X)[:, :1].astype(int) >> self.number % 4
        return np.take_along_axis(p, (np.arange(p.shape[1]) + shifts) % p.shape[1], axis=1)


def predict_all_classes(model: Any, X: Any, classes: int, **options: Any) -> Any:
    """Return a probability for each of `classes`, even one that the training rows lacked."""
    return (
        model.predict_proba(X, **options) @ np.eye(classes)[np.asarray(model.classes_, dtype=int)]
    )
