"""Variants of `ScalarBooster` that differ only in unspecified choices and in rounding."""

import math
import random
from fractions import Fraction

from mutants.base.scalar_arithmetic import clip, find_median_interval, round_to_float32
from mutants.base.scalar_booster import ScalarBooster
from mutants.protocol import ADABOOST_OFFERS, TREE_OFFERS, list_gradient_offers
from mutants.registry import register_correct

register_correct(is_blind=True)(ScalarBooster)


@register_correct(is_blind=True)
class LastOfTies(ScalarBooster):
    """Takes the last of tied splits or columns; tied votes and scores of 0 give class 1."""

    def select_best(self, candidates):
        return super().select_best(candidates[::-1])

    def compute_vote(self, t, w):
        return 1.0 if self.compute_mean(t, w) >= 0 else -1.0

    def predict_label(self, score):
        return int(score >= 0)


@register_correct(is_blind=True)
class ShuffledTies(ScalarBooster):
    """Breaks ties by a shuffle that is seeded afresh for each fit."""

    def load_request(self, request):
        super().load_request(request)
        self.rng = random.Random(7)

    def select_best(self, candidates):
        return super().select_best(self.rng.sample(candidates, len(candidates)))


@register_correct(is_blind=True)
class ThresholdOnLowerValue(ScalarBooster):
    """Splits at the value below the gap."""

    offers = ADABOOST_OFFERS + TREE_OFFERS

    def compute_threshold(self, low, high):
        return low


@register_correct(is_blind=True)
class StrictThresholdOnUpperValue(ScalarBooster):
    """Splits at the value above the gap, with a strict inequality."""

    offers = ADABOOST_OFFERS + TREE_OFFERS

    def compute_threshold(self, low, high):
        return high

    def goes_left(self, value, threshold):
        return value < threshold


@register_correct(is_blind=True)
class SumsBackwards(ScalarBooster):
    """Adds from the last row to the first, with no compensation."""

    def compute_sum(self, values):
        total = 0.0
        for value in reversed(list(values)):
            total += value
        return total


@register_correct(is_blind=True)
class WeightsAverageOne(ScalarBooster):
    """Scales the learner's weights to sum to n, and reweights in the half-alpha form."""

    def normalize_weights(self, w):
        return [weight * len(w) for weight in super().normalize_weights(w)]

    def update_weights(self, w, missed, alpha):
        return [a * math.exp(alpha * (miss - 0.5)) for a, miss in zip(w, missed, strict=True)]

    def fit_regressor(self, u, w):
        return super().fit_regressor(u, self.normalize_weights(w))


@register_correct(is_blind=True)
class SinglePrecision(ScalarBooster):
    """Holds scores, targets, weights and steps in float32, and says so; sums are doubles."""

    precision = "float32"

    def compute_initial_score(self):
        return round_to_float32(super().compute_initial_score())

    def get_learning_rate(self):
        return round_to_float32(super().get_learning_rate())

    def normalize_weights(self, w):
        return [round_to_float32(weight) for weight in super().normalize_weights(w)]

    def fit_regressor(self, u, w):
        return super().fit_regressor(
            [round_to_float32(a) for a in u], [round_to_float32(a) for a in w]
        )

    def update_scores(self, scores, step_size, model, rows):
        pairs = zip(scores, rows, strict=True)
        return [
            round_to_float32(score + round_to_float32(step_size * model(row)))
            for score, row in pairs
        ]

    def predict_probability(self, score):
        return round_to_float32(super().predict_probability(score))


@register_correct(is_blind=True)
class TakesZeroGain(ScalarBooster):
    """Splits even where nothing is gained."""

    offers = TREE_OFFERS

    def accepts_gain(self, gain):
        return True


@register_correct(is_blind=True)
class InitialScoreIsUpperMedian(ScalarBooster):
    """The initial score is the upper median; adaptive delta keeps the midpoint."""

    offers = list_gradient_offers("absolute", "huber", "huber_adaptive")

    def compute_initial_score(self):
        return find_median_interval(self.y, self.w)[1]


@register_correct(is_blind=True)
class InitialScoreIsHuberMinimizer(ScalarBooster):
    """The initial score is the exact minimizer of Huber's loss, found in rational arithmetic."""

    offers = list_gradient_offers("huber")

    def compute_initial_score(self):
        delta = Fraction(self.request["huber_delta"])
        pairs = [(Fraction(y), Fraction(w)) for y, w in zip(self.y, self.w, strict=True)]

        def compute_gradient_sum(c):
            return sum(w * clip(y - c, delta) for y, w in pairs)

        knots = sorted({y + sign * delta for y, _ in pairs for sign in (-1, 1)})
        while len(knots) > 2:
            middle = len(knots) // 2
            knots = (
                knots[middle:] if compute_gradient_sum(knots[middle]) > 0 else knots[: middle + 1]
            )
        low, high = knots
        return float(
            low
            + (high - low)
            * compute_gradient_sum(low)
            / (compute_gradient_sum(low) - compute_gradient_sum(high))
        )


@register_correct(is_blind=True)
class FiniteAlphaAndIdleRounds(ScalarBooster):
    """Gives a perfect learner just enough to decide alone, and alpha 0 at an error of one half."""

    offers = ADABOOST_OFFERS

    def should_stop(self, error):
        return False

    def compute_alpha(self, error):
        return max(super().compute_alpha(error), 0.0) if error else 1 + max(map(abs, self.f))
