"""Mutants of AdaBoost's weight update."""

import math

import numpy as np

from mutants.base.booster import Booster
from mutants.base.scalar_booster import ScalarBooster
from mutants.protocol import ADABOOST_OFFERS
from mutants.registry import register_mutant


@register_mutant("adaboost.reweight")
class DoubleReweight(Booster):
    """Hits shrink by the full alpha as well."""

    def update_weights(self, w, missed, alpha):
        return super().update_weights(w, missed, 2 * alpha)


@register_mutant("adaboost.reweight")
class ReweightIgnoresRate(Booster):
    """The weights move by the alpha from before shrinkage."""

    def update_weights(self, w, missed, alpha):
        return super().update_weights(w, missed, alpha / self.learning_rate)


@register_mutant("adaboost.reweight")
class WeightFloor(Booster):
    """No weight falls below 1e-8."""

    def update_weights(self, w, missed, alpha):
        return np.maximum(super().update_weights(w, missed, alpha), 1e-8)


@register_mutant("adaboost.reweight")
class WeightsRestart(Booster):
    """The weights are reset every 50 rounds."""

    def update_weights(self, w, missed, alpha):
        return (
            super().update_weights(w, missed, alpha)
            if self.round_number % 50
            else self.compute_initial_weights()
        )


@register_mutant(is_blind=True)
class HalfAlphaOnMisses(ScalarBooster):
    """Mixes two textbooks: misses grow by exp(alpha / 2), but hits do not shrink."""

    offers = ADABOOST_OFFERS

    def update_weights(self, w, missed, alpha):
        return super().update_weights(w, missed, alpha / 2)


@register_mutant(is_blind=True)
class WeightsDoNotAccumulate(ScalarBooster):
    """Reweights the first weights, not the latest; shows from round 3."""

    offers = ADABOOST_OFFERS

    def update_weights(self, w, missed, alpha):
        return super().update_weights(self.w, missed, alpha)


@register_mutant(is_blind=True)
class RowWeightFloor(ScalarBooster):
    """Keeps each updated weight above 1e-8; shows late, or with very uneven weights."""

    offers = ADABOOST_OFFERS

    def update_weights(self, w, missed, alpha):
        return [
            max(a, 1e-8) for a in self.normalize_weights(super().update_weights(w, missed, alpha))
        ]


@register_mutant("adaboost.reweight", is_blind=True)
class HitsShrinkToo(ScalarBooster):
    """Multiplies by exp(-alpha t g) with the full alpha, so the update counts twice."""

    def update_weights(self, w, missed, alpha):
        return [a * math.exp(alpha if m else -alpha) for a, m in zip(w, missed, strict=True)]


@register_mutant("adaboost.reweight", is_blind=True)
class BetaHasEpsilon(ScalarBooster):
    """Shrinks hits by exp(-alpha) + 1e-8, to keep them from 0."""

    def update_weights(self, w, missed, alpha):
        beta = math.exp(-alpha) + 1e-8
        return [a if m else a * beta for a, m in zip(w, missed, strict=True)]


@register_mutant("adaboost.reweight", is_blind=True)
class ReweightsEnsembleMisses(ScalarBooster):
    """Raises the rows that the ensemble misses, not those that the learner misses."""

    def update_weights(self, w, missed, alpha):
        wrong = [t * f < 0 for t, f in zip(self.t, self.f, strict=True)]
        return super().update_weights(w, wrong, alpha)


@register_mutant("adaboost.reweight", is_blind=True)
class GrowthFactorCapped(ScalarBooster):
    """A miss grows by at most a factor of 100 in a round."""

    def update_weights(self, w, missed, alpha):
        return super().update_weights(w, missed, min(alpha, math.log(100)))
