"""Mutants of AdaBoost's error and alpha, including those of a perfect learner."""

import math

import numpy as np

from mutants.base.booster import Booster
from mutants.base.scalar_arithmetic import round_to_float32
from mutants.base.scalar_booster import ScalarBooster
from mutants.protocol import ADABOOST_OFFERS
from mutants.registry import register_mutant


@register_mutant("adaboost.alpha")
class HalfAlpha(Booster):
    """Alpha has a factor of one half, in the vote and on the misses alike."""

    def compute_alpha(self, error):
        return super().compute_alpha(error) / 2


@register_mutant("adaboost.alpha")
class AlphaEpsilon(Booster):
    """1e-10 is added to the error under the fraction."""

    def compute_alpha(self, error):
        return self.learning_rate * np.log((1 - error) / (error + 1e-10))


@register_mutant("adaboost.alpha")
class ErrorFloor(Booster):
    """An error below 1e-4 is raised to it."""

    def compute_alpha(self, error):
        return super().compute_alpha(max(error, 1e-4))


@register_mutant("adaboost.alpha")
class AlphaIgnoresRate(Booster):
    """The learning rate is ignored."""

    def compute_alpha(self, error):
        return super().compute_alpha(error) / self.learning_rate


@register_mutant("adaboost.perfect")
class PerfectOutvoted(Booster):
    """A perfect learner gets alpha = 1, so earlier ones can outvote it."""

    def compute_perfect_alpha(self, f, g):
        return 1


@register_mutant("adaboost.perfect")
class PerfectDropped(Booster):
    """The run stops without the perfect learner."""

    def should_stop(self, error):
        return error == 0 or super().should_stop(error)


@register_mutant("adaboost.perfect")
class PerfectIsNan(Booster):
    """A perfect learner makes the scores NaN."""

    def compute_perfect_alpha(self, f, g):
        return np.nan


@register_mutant(is_blind=True)
class CaseWeightsCountTwice(ScalarBooster):
    """Multiplies by the case weights again when it measures the error."""

    offers = ADABOOST_OFFERS

    def compute_error(self, missed, w):
        return self.compute_mean(missed, [a * b for a, b in zip(w, self.w, strict=True)])


@register_mutant(is_blind=True)
class PerfectLearnerDropped(ScalarBooster):
    """Stops at an error of 0 before it has added that learner."""

    offers = ADABOOST_OFFERS

    def should_stop(self, error):
        return not 0 < error < 0.5


@register_mutant(is_blind=True)
class EpsilonInAlpha(ScalarBooster):
    """Adds 1e-10 to a positive error; shows when the only miss weighs 1e-9."""

    offers = ADABOOST_OFFERS

    def compute_alpha(self, error):
        return math.log((1 - error) / (error + 1e-10)) if error else math.inf


@register_mutant("adaboost.alpha", is_blind=True)
class AlphaCapped(ScalarBooster):
    """A finite alpha is at most 10."""

    def compute_alpha(self, error):
        return min(super().compute_alpha(error), 10.0) if error else math.inf


@register_mutant("adaboost.alpha", is_blind=True)
class AlphaFromLogf(ScalarBooster):
    """Takes the logarithm in float32."""

    def compute_alpha(self, error):
        return round_to_float32(super().compute_alpha(error))


@register_mutant("adaboost.alpha", is_blind=True)
class AlphaSmoothed(ScalarBooster):
    """Adds 1 / 2n to both terms of the odds."""

    def compute_alpha(self, error):
        extra = 0.5 / len(self.rows)
        return math.log((1 - error + extra) / (error + extra)) if error else math.inf


@register_mutant("adaboost.alpha", is_blind=True)
class ErrorFromAccuracy(ScalarBooster):
    """Alpha takes its error as 1 less a float32 accuracy, where that is positive."""

    def compute_alpha(self, error):
        return super().compute_alpha(1 - round_to_float32(1 - error) or error)
