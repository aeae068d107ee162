"""The metrics that libraries report, as functions of targets y, predictions p and weights w.

A prediction is a mean, the probability of class 1, or by row and class a probability.
"""

from collections.abc import Callable, Sequence
from math import nan, sqrt

import numpy as np
import scipy  # it loads each submodule on first use, which `check` mostly avoids

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.verification.evaluation import vectorize
from ensemble_conformance.verification.rules.losses import Loss
from ensemble_reference.link import probability

# It returns its value, and the size of the terms whose rounding affects that.
type Metric = Callable[[Array, Array, Array], tuple[float, float]]
# From scores by row and class to predictions.
type Link = Callable[[Array], Array]

# Libraries clip smaller probabilities, each at its own limit.
MIN_PROBABILITY = 1e-14


def get_link(loss: Loss) -> Link:
    if loss.is_multiclass:
        return lambda scores: np.asarray(scipy.special.softmax(scores, axis=1))
    if loss.classifies:
        return lambda scores: vectorize(probability)(scores[:, 0] / 2)
    return lambda scores: scores[:, 0] if loss.has_location_scores else np.exp(scores[:, 0])


def create_mean_metric(compute_terms: Callable[[Array, Array], Sequence[Array]]) -> Metric:
    """Return the weighted mean of a loss that is the sum of `compute_terms(y, p)`."""

    def compute_mean(y: Array, p: Array, w: Array) -> tuple[float, float]:
        terms = np.asarray(compute_terms(y, p))
        total_weight = w.sum()
        return (terms @ w).sum() / total_weight, (np.abs(terms) @ w).sum() / total_weight

    return compute_mean


def scale_metric(metric: Metric, factor: float) -> Metric:
    def compute_scaled(y: Array, p: Array, w: Array) -> tuple[float, float]:
        value, size = metric(y, p, w)
        return factor * value, abs(factor) * size

    return compute_scaled


def create_pinball_loss(level: float) -> Metric:
    def compute_terms(y: Array, p: Array) -> list[Array]:
        residuals: Array = y - p
        losses: Array = np.maximum(level * residuals, (level - 1) * residuals)
        return [losses]

    return create_mean_metric(compute_terms)


def create_huber_loss(delta: float) -> Metric:
    def compute_terms(y: Array, p: Array) -> list[Array]:
        errors: Array = abs(y - p)
        clipped: Array = np.minimum(errors, delta)
        return [clipped * (errors - clipped / 2)]

    return create_mean_metric(compute_terms)


def create_pseudo_huber_loss(delta: float) -> Metric:
    def compute_terms(y: Array, p: Array) -> list[Array]:
        residuals: Array = y - p
        lengths: Array = np.hypot(delta, residuals)
        return [delta * lengths, 0 * y - delta**2]

    return create_mean_metric(compute_terms)


def create_tweedie_loss(power: float) -> Metric:
    """Return the negative log-likelihood, without the terms that do not depend on p."""
    return create_mean_metric(
        lambda y, p: [y * p ** (1 - power) / (power - 1), p ** (2 - power) / (2 - power)]
    )


def compute_root_mean_square(y: Array, p: Array, w: Array) -> tuple[float, float]:
    value = sqrt(SQUARED_ERROR(y, p, w)[0])
    return value, value


def compute_auc(y: Array, p: Array, w: Array) -> tuple[float, float]:
    """Return the area under the ROC curve of two classes. A tie counts half."""
    _, ranks = np.unique(p, return_inverse=True)
    positives = np.bincount(ranks, w * y)
    negatives = np.bincount(ranks, w * (1 - y))
    pairs = positives @ (negatives.cumsum() - negatives / 2)
    return pairs / (positives.sum() * negatives.sum()), 1


def _compute_log_loss(y: Array, p: Array) -> list[Array]:
    def compute_log(probabilities: Array) -> Array:
        logs: Array = np.log(np.where(probabilities < MIN_PROBABILITY, nan, probabilities))
        return logs

    if p.ndim > 1:
        return [-compute_log(p[np.arange(len(y)), y.astype(int)])]
    if not (y * (1 - y)).any():  # one logarithm suffices for labels of 0 and 1
        return [-compute_log((1 - y) + (2 * y - 1) * p)]
    return [-y * compute_log(p) - (1 - y) * compute_log(1 - p)]


def _compute_errors(y: Array, p: Array) -> list[Array]:
    return [1.0 * (y != p.argmax(axis=1)) if p.ndim > 1 else np.where(p > 0.5, 1 - y, y)]


SQUARED_ERROR = create_mean_metric(lambda y, p: [(y - p) ** 2])
ABSOLUTE_ERROR = create_mean_metric(lambda y, p: [np.abs(y - p)])
LOG_LOSS = create_mean_metric(_compute_log_loss)
ERROR_RATE = create_mean_metric(_compute_errors)
# Negative log-likelihoods. The first two lack the terms that do not depend on p.
POISSON_LOSS = create_mean_metric(lambda y, p: [p, -y * np.log(p)])
GAMMA_LOSS = create_mean_metric(lambda y, p: [y / p, np.log(p)])
FULL_POISSON_LOSS = create_mean_metric(
    lambda y, p: [p, -y * np.log(p), scipy.special.gammaln(y + 1)]
)
