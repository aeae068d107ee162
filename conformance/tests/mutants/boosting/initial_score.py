"""Mutants of the initial score."""

import math

import numpy as np

from mutants.base.arithmetic import mean
from mutants.base.booster import Booster
from mutants.base.scalar_arithmetic import clip
from mutants.base.scalar_booster import ScalarBooster
from mutants.protocol import CLASSIFICATION_LOSSES, list_gradient_offers
from mutants.registry import register_mutant


@register_mutant("adaboost.start")
class InitialScoreFromPrior(Booster):
    """The initial score is the weighted mean of the signed labels."""

    def compute_initial_score(self):
        return self.compute_initial_weights() @ self.t


@register_mutant("gradient_boosting.start", loss="squared")
class UnweightedInitialScore(Booster):
    """The initial score ignores the weights."""

    def compute_initial_score(self):
        return self.y.mean()


@register_mutant("gradient_boosting.start", loss="squared", learner="linear")
class SinglePrecisionInitialScore(Booster):
    """The initial score is stored in single precision."""

    def compute_initial_score(self):
        return np.float32(super().compute_initial_score())


@register_mutant("gradient_boosting.start", loss="absolute")
class InterpolatedMedian(Booster):
    """The weighted median is interpolated between ranks."""

    def compute_initial_median(self):
        order = np.argsort(self.y)
        w = self.weights[order]
        return np.interp(w.sum() / 2, w.cumsum() - w / 2, self.y[order])


@register_mutant("gradient_boosting.start", loss="absolute", learner="linear")
class MedianCountsWeights(Booster):
    """The median's rank takes weights for counts, and is too low when they are below 1."""

    def compute_initial_median(self):
        order = np.argsort(self.y)
        ranks = self.sample_weight[order].cumsum()
        return self.y[order][np.searchsorted(ranks, (ranks[-1] - 1) / 2, side="right") % len(ranks)]


@register_mutant("gradient_boosting.start", loss="huber")
class HuberInitialScoreIsMean(Booster):
    """The initial score of Huber's loss is the mean."""

    def compute_initial_score(self):
        return mean(self.y, self.weights)


@register_mutant("gradient_boosting.start", loss="exponential")
class FullLogOddsInitialScore(Booster):
    """The initial score lacks its factor of one half."""

    def compute_initial_score(self):
        return 2 * super().compute_initial_score()


@register_mutant("gradient_boosting.start", loss="binomial")
class ClippedPrior(Booster):
    """The initial log-odds are clipped to those of 1 in 1,000."""

    def compute_initial_score(self):
        return np.clip(super().compute_initial_score(), -math.log(999) / 2, math.log(999) / 2)


@register_mutant("logitboost.start")
class InitialScoreIsLogOdds(Booster):
    """The initial score is the prior log-odds, not 0."""

    def compute_initial_score(self):
        return np.arctanh(mean(self.t, self.weights))


@register_mutant(is_blind=True)
class InitialScoreIgnoresWeights(ScalarBooster):
    """The initial score is the unweighted mean."""

    offers = list_gradient_offers("squared")

    def compute_initial_score(self):
        return self.compute_sum(self.y) / len(self.y)


@register_mutant(is_blind=True)
class InitialScoreIsFullLogOdds(ScalarBooster):
    """The initial score lacks its half; shows on unbalanced classes."""

    offers = list_gradient_offers(*CLASSIFICATION_LOSSES)

    def compute_initial_score(self):
        return 2 * super().compute_initial_score()


@register_mutant(is_blind=True)
class PriorClipped(ScalarBooster):
    """Clips the share of class 1 to [1e-5, 1 - 1e-5]; shows when one class has little weight."""

    offers = list_gradient_offers(*CLASSIFICATION_LOSSES)

    def compute_initial_score(self):
        return clip(super().compute_initial_score(), math.log(1e5 - 1) / 2)


@register_mutant(is_blind=True)
class MedianTieByTolerance(ScalarBooster):
    """Takes weight within 1e-5 of one half as a tie; y = 0, 10 with w = 1, 1.000001 gives 5."""

    offers = list_gradient_offers("absolute", "huber", "huber_adaptive")

    def compute_median(self, values, w):
        pairs = sorted(zip(values, self.normalize_weights(w), strict=True))
        below = 0.0
        for k, (value, weight) in enumerate(pairs[:-1]):
            below += weight
            if abs(below - 0.5) < 1e-5:
                return value / 2 + pairs[k + 1][0] / 2
        return super().compute_median(values, w)
