"""Variants of `Booster` that differ only in unspecified choices and in rounding."""

import math

import numpy as np

from mutants.base.arithmetic import compute_median_interval, rescale
from mutants.base.booster import Booster
from mutants.registry import register_correct
from mutants.trees import Node

register_correct()(Booster)


@register_correct()
class LastTie(Booster):
    """Ties go to the last column, the highest threshold and class 1."""

    def select_best(self, gain):
        return len(gain) - 1 - gain[::-1].argmax()

    def compute_vote(self, t, w):
        return -super().compute_vote(-t, w)


@register_correct()
class RandomChoices(Booster):
    """Ties are broken, and thresholds placed in their gap, at random from a fixed seed."""

    def load_request(self, request):
        super().load_request(request)
        self.rng = np.random.default_rng(0)

    def select_best(self, gain):
        order = self.rng.permutation(len(gain))
        return order[gain[order].argmax()]

    def compute_vote(self, t, w):
        side = 1 if self.rng.random() < 0.5 else -1
        return side * super().compute_vote(side * t, w)

    def compute_threshold(self, low, high):
        threshold = low + self.rng.random() * (high - low)
        return threshold if threshold < high else low


@register_correct()
class LowThreshold(Booster):
    """The threshold is the last value on the left."""

    def compute_threshold(self, low, high):
        return low


@register_correct()
class HighThreshold(Booster):
    """The threshold is the first value on the right, and the inequality is strict."""

    def compute_threshold(self, low, high):
        return high

    def goes_left(self, x, threshold):
        return x < threshold


@register_correct()
class StrictMidpoint(HighThreshold):
    """A row on the midpoint goes right."""

    def compute_threshold(self, low, high):
        middle = (low + high) / 2
        return middle if middle > low else high


@register_correct()
class ZeroGainTaken(Booster):
    """A node is split whenever it can be."""

    def accepts_gain(self, gain, parent_gain):
        return gain > -np.inf


@register_correct()
class LowerMedian(Booster):
    """The initial score is the lower median."""

    def compute_initial_median(self):
        return compute_median_interval(self.y, self.weights)[0]


@register_correct()
class UpperMedian(Booster):
    """The initial score is the upper median."""

    def compute_initial_median(self):
        return compute_median_interval(self.y, self.weights)[1]


@register_correct()
class ExactHuberInitialScore(Booster):
    """With a fixed delta, the initial score minimizes Huber's loss."""

    def compute_initial_score(self):
        if self.loss != "huber":
            return super().compute_initial_score()

        def compute_gradient_sum(c):
            return math.fsum(self.weights * self.compute_negative_gradient(c))

        low = self.y.min()
        high = self.y.max()
        while low < (middle := (low + high) / 2) < high and (
            gradient_sum := compute_gradient_sum(middle)
        ):
            if gradient_sum > 0:
                low = middle
            else:
                high = middle
        return min(middle, low, high, key=lambda c: abs(compute_gradient_sum(c)))


@register_correct()
class EmptyChild(Booster):
    """A constant classifier is a stump whose empty right leaf votes for the other class."""

    offers = Booster.offers[:1]

    def fit_classifier(self, t, w):
        g = super().fit_classifier(t, w)
        if np.ptp(g):
            return g
        threshold = self.X[:, 0].max()
        self.root = Node(0, 0, threshold, Node(g[0]), Node(-g[0]))
        return np.where(self.all_rows[:, 0] > threshold, -g, g)


@register_correct()
class FiniteAlpha(Booster):
    """A perfect learner gets a finite alpha that outvotes all before it."""

    def compute_perfect_alpha(self, f, g):
        return 1 + max(0, (-g * f).max())


@register_correct()
class ContinuesWhenPerfect(FiniteAlpha):
    """The run continues after a perfect learner."""

    def should_stop_when_perfect(self):
        return False


@register_correct()
class ZeroAlpha(Booster):
    """The run continues at an error of one half, with alpha = 0."""

    def should_stop(self, error):
        return False

    def compute_alpha(self, error):
        return super().compute_alpha(min(error, self.dtype(0.5)))


@register_correct()
class ZeroIsClassOne(Booster):
    """A score of exactly 0 predicts class 1."""

    def predict(self, stages):
        return (stages[-1] >= 0).astype(int) if self.is_classifier else stages[-1]


@register_correct()
class HalfAlphaForm(Booster):
    """Hits shrink and misses grow by exp(alpha / 2), as in other textbooks."""

    def compute_alpha(self, error):
        return self.learning_rate * (np.log1p(-error) - np.log(error))

    def update_weights(self, w, missed, alpha):
        w = w * np.exp(np.where(missed, alpha, -alpha) / 2)
        return w / w.sum()


@register_correct()
class Resummed(Booster):
    """Each stage is summed afresh, from the newest step back to the initial score."""

    def update_scores(self, f, step):
        self.terms = [step, f] if self.round_number == 1 else [step, *self.terms]
        return np.sum(self.terms, axis=0)


@register_correct()
class SumOfSquares(Booster):
    """Splits minimize sum(w u^2) - sum(w u)^2 / sum(w), unless that cancels to noise."""

    def compute_squared_error_gains(self, u, w):
        scaled = rescale(u)
        weights, sums, squares = map(self.sum_children, (w, w * scaled, w * scaled * scaled))
        left, right = (q - s * (s / n) for n, s, q in zip(weights, sums, squares, strict=True))
        total = w[:, 0] @ scaled[:, 0] ** 2
        parent_gain = total - (w[:, 0] @ scaled[:, 0]) ** 2 / w[:, 0].sum()
        if np.ptp(np.append(left + right, parent_gain)) > total * 1e-6:
            return -(left + right), -parent_gain
        return super().compute_squared_error_gains(u, w)


@register_correct()
class TotalMinusLeft(Booster):
    """The right child's sum is the total less the left's, unless that cancels to noise."""

    def sum_children(self, values):
        left, right = super().sum_children(values)
        size_left, size_right = super().sum_children(np.abs(values))
        return left, np.where(size_right > size_left * 1e-4, values.sum(axis=0) - left, right)


@register_correct()
class NormalizedCaseWeights(Booster):
    """The case weights sum to 1, so rounding decides whether a median's halves tie."""

    def load_request(self, request):
        super().load_request(request)
        self.weights = self.weights / self.weights.sum()


@register_correct()
class ComplementBySubtraction(Booster):
    """1 - p is found by subtraction, for as long as that leaves anything."""

    def compute_class_probabilities(self, f):
        p, q = super().compute_class_probabilities(f)
        return p, np.where(p < 1, 1 - p, q)


@register_correct()
class NormalizedWeights(Booster):
    """The base regressor gets weights that sum to 1."""

    def fit_regressor(self, u, w):
        return super().fit_regressor(u, w / w.sum())


@register_correct()
class ReversedRows(Booster):
    """Every sum runs over the rows in the opposite order."""

    def select_training_rows(self, weights):
        return super().select_training_rows(weights)[::-1]


@register_correct()
class Float32(Booster):
    """All arithmetic is in single precision, and is declared so."""

    precision = "float32"


@register_correct()
class CombinedVariants(
    LastTie, HighThreshold, ZeroGainTaken, UpperMedian, ContinuesWhenPerfect, ZeroAlpha, Float32
):
    """Several correct variants at once, in single precision."""
