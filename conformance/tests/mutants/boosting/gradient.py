"""Mutants of the negative gradient."""

import math

import numpy as np

from mutants.base.arithmetic import compute_median_interval, median
from mutants.base.booster import Booster
from mutants.base.scalar_arithmetic import clip, find_median_interval, round_to_float32
from mutants.base.scalar_booster import ScalarBooster
from mutants.protocol import GRADIENT_OFFERS, list_gradient_offers
from mutants.registry import register_mutant


@register_mutant("gradient_boosting.gradient", loss="absolute")
class SignOfZero(Booster):
    """sign(0) is 1."""

    def compute_negative_gradient(self, f):
        return np.where(self.y >= f, 1.0, -1.0)


@register_mutant("gradient_boosting.gradient", loss="absolute", learner="linear")
class DeadZone(Booster):
    """A residual below 1e-12 has no sign."""

    def compute_negative_gradient(self, f):
        return super().compute_negative_gradient(f) * (np.abs(self.y - f) > 1e-12)


@register_mutant("gradient_boosting.gradient", loss="squared")
class ClippedResidual(Booster):
    """Residuals are clipped at a million."""

    def compute_negative_gradient(self, f):
        return np.clip(super().compute_negative_gradient(f), -1e6, 1e6)


@register_mutant("gradient_boosting.gradient", loss="huber")
class OneSidedHuber(Booster):
    """Only positive residuals are clipped."""

    def compute_negative_gradient(self, f):
        return np.minimum(self.y - f, self.huber_delta)


@register_mutant("gradient_boosting.gradient", loss="huber", learner="linear")
class HuberTailIsSign(Booster):
    """Beyond delta the gradient is the sign, without the factor delta."""

    def compute_negative_gradient(self, f):
        r = self.y - f
        return np.where(np.abs(r) <= self.huber_delta, r, np.sign(r))


@register_mutant("gradient_boosting.gradient", loss="huber_adaptive")
class DeltaLags(Booster):
    """Delta is that of the round before."""

    def compute_huber_delta(self, r):
        self.deltas = [] if self.round_number == 1 else self.deltas[-1:]
        self.deltas.append(super().compute_huber_delta(r))
        return self.deltas[0]


@register_mutant("gradient_boosting.gradient", loss="huber_adaptive")
class UnweightedDelta(Booster):
    """Delta's median ignores the weights."""

    def compute_huber_delta(self, r):
        return median(np.abs(r), np.ones_like(r))


@register_mutant("gradient_boosting.gradient", loss="huber_adaptive", learner="linear")
class LowerMedianDelta(Booster):
    """Delta is the lower median, and not the midpoint."""

    def compute_huber_delta(self, r):
        return compute_median_interval(np.abs(r), self.weights)[0]


@register_mutant("gradient_boosting.gradient", loss="binomial")
class NaturalLogLoss(Booster):
    """The loss has the natural logarithm."""

    def compute_negative_gradient(self, f):
        return super().compute_negative_gradient(f) * math.log(2)


@register_mutant("gradient_boosting.gradient", loss="binomial", learner="linear")
class MarginNotDoubled(Booster):
    """The gradient reads the score as the full log-odds."""

    def compute_negative_gradient(self, f):
        return super().compute_negative_gradient(f / 2)


@register_mutant("gradient_boosting.gradient", loss="exponential")
class ClippedExponent(Booster):
    """The exponent is clipped to [-5, 5]."""

    def compute_negative_gradient(self, f):
        return super().compute_negative_gradient(np.clip(f, -5, 5))


@register_mutant(is_blind=True)
class SignOfZeroIsNegative(ScalarBooster):
    """A residual of exactly 0 has gradient -1."""

    offers = list_gradient_offers("absolute")

    def compute_sign(self, residual):
        return 1.0 if residual > 0 else -1.0


@register_mutant(is_blind=True)
class HuberTailLacksDelta(ScalarBooster):
    """Beyond delta the gradient is the bare sign."""

    offers = list_gradient_offers("huber", "huber_adaptive")

    def compute_huber_gradient(self, residual, delta):
        return residual if abs(residual) <= delta else self.compute_sign(residual)


@register_mutant(is_blind=True)
class HuberClipsOneSide(ScalarBooster):
    """Large negative residuals are not clipped."""

    offers = list_gradient_offers("huber", "huber_adaptive")

    def compute_huber_gradient(self, residual, delta):
        return min(residual, delta)


@register_mutant(is_blind=True)
class DeltaIsCentered(ScalarBooster):
    """Adaptive delta is the residuals' median absolute deviation; shows from round 2."""

    offers = list_gradient_offers("huber_adaptive")

    def compute_huber_delta(self, residuals):
        center = self.compute_median(residuals, self.w)
        return super().compute_huber_delta([r - center for r in residuals])


@register_mutant(is_blind=True)
class DeltaIsUpperMedian(ScalarBooster):
    """Adaptive delta is sorted[n // 2]; shows with an even number of rows."""

    offers = list_gradient_offers("huber_adaptive")

    def compute_huber_delta(self, residuals):
        return find_median_interval([abs(r) for r in residuals], self.w)[1]


@register_mutant(is_blind=True)
class BinomialMarginNotDoubled(ScalarBooster):
    """The gradient has exp(tf) for exp(2tf); round 1 is right on balanced classes."""

    offers = list_gradient_offers("binomial")

    def compute_binomial_gradient(self, margin):
        return super().compute_binomial_gradient(margin / 2)


@register_mutant(is_blind=True)
class GradientsNormalized(ScalarBooster):
    """Scales the exponential gradients to a mean size of 1, as if they were AdaBoost's weights."""

    offers = list_gradient_offers("exponential")

    def compute_negative_gradients(self):
        u = super().compute_negative_gradients()
        mean_size = self.compute_mean([abs(value) for value in u], self.w)
        return [value / mean_size for value in u]


@register_mutant(is_blind=True)
class SignHasDeadZone(ScalarBooster):
    """Residuals under 1e-8 count as 0; shows on tiny targets."""

    offers = list_gradient_offers("absolute")

    def compute_sign(self, residual):
        return 0.0 if abs(residual) < 1e-8 else super().compute_sign(residual)


@register_mutant(is_blind=True)
class DeltaFloor(ScalarBooster):
    """Adaptive delta is at least 1e-7; shows on tiny targets, or where it should be 0."""

    offers = list_gradient_offers("huber_adaptive")

    def compute_huber_delta(self, residuals):
        return max(super().compute_huber_delta(residuals), 1e-7)


@register_mutant(is_blind=True)
class ExponentCapped(ScalarBooster):
    """Caps the exponent at 5; shows on a light row that is badly wrong."""

    offers = list_gradient_offers("exponential")

    def compute_exponential_gradient(self, margin):
        return math.exp(min(-margin, 5))


@register_mutant(is_blind=True)
class RoundedLogOfTwo(ScalarBooster):
    """Has ln 2 typed in as 0.693147: each step is off by 3e-7 of itself."""

    offers = list_gradient_offers("binomial")

    def compute_binomial_gradient(self, margin):
        return super().compute_binomial_gradient(margin) * math.log(2) / 0.693147


@register_mutant(is_blind=True)
class GradientClipped(ScalarBooster):
    """Clips gradients at 1e6; shows on huge targets."""

    offers = list_gradient_offers("squared")

    def compute_negative_gradients(self):
        return [clip(u, 1e6) for u in super().compute_negative_gradients()]


@register_mutant(is_blind=True)
class BlockOfRoundsUsesStaleScores(ScalarBooster):
    """Every hundredth round reuses the gradients of the round before."""

    offers = GRADIENT_OFFERS

    def compute_negative_gradients(self):
        if self.round_number % 100:
            self.cached_gradients = super().compute_negative_gradients()
        return self.cached_gradients


@register_mutant("gradient_boosting.gradient", loss="huber_adaptive", is_blind=True)
class DeltaIgnoresWeights(ScalarBooster):
    """Adaptive delta is the unweighted median."""

    def compute_huber_delta(self, residuals):
        return self.compute_median([abs(r) for r in residuals], [1.0] * len(residuals))


@register_mutant("gradient_boosting.gradient", loss="binomial", learner="linear", is_blind=True)
class SigmoidTableEnds(ScalarBooster):
    """Takes the sigmoid as exactly 0 or 1 beyond a logit of 6."""

    def compute_binomial_gradient(self, margin):
        if abs(margin) > 3:
            return 2 * (margin < 0) / math.log(2)
        return super().compute_binomial_gradient(margin)


@register_mutant("gradient_boosting.gradient", loss="absolute", is_blind=True)
class SmoothedSign(ScalarBooster):
    """The sign is r / (|r| + 1e-8)."""

    def compute_sign(self, residual):
        return residual / (abs(residual) + 1e-8)


@register_mutant("gradient_boosting.gradient", loss="huber", learner="linear", is_blind=True)
class HuberTestsSquare(ScalarBooster):
    """Compares the squared residual with delta, not with its square."""

    def compute_huber_gradient(self, residual, delta):
        return residual if residual * residual <= delta else delta * self.compute_sign(residual)


@register_mutant("gradient_boosting.gradient", loss="squared", is_blind=True)
class TargetsReadAsSingle(ScalarBooster):
    """The residuals read the targets from a float32 copy."""

    def compute_residuals(self):
        return [round_to_float32(y) - f for y, f in zip(self.y, self.f, strict=True)]


@register_mutant("gradient_boosting.gradient", loss="exponential", is_blind=True)
class GradientCarriesWeight(ScalarBooster):
    """Multiplies the gradient by the relative case weight, which the learner applies again."""

    def compute_negative_gradients(self):
        mean = self.compute_sum(self.w) / len(self.w)
        return [
            u * w / mean for u, w in zip(super().compute_negative_gradients(), self.w, strict=True)
        ]
