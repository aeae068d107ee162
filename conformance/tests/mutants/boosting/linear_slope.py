"""Mutants of the linear learner's slope and centering."""

import numpy as np

from mutants.base.booster import Booster
from mutants.base.scalar_arithmetic import clip, dot, round_to_float32
from mutants.base.scalar_booster import ScalarBooster
from mutants.base.scalar_linear import ScalarLinearBooster
from mutants.protocol import LINEAR_OFFERS
from mutants.registry import register_mutant


@register_mutant("gradient_boosting.slope", loss="squared", learner="linear")
class SlopeRidge(Booster):
    """1e-12 is added to the slope's denominator."""

    def compute_slope(self, x, u, w):
        return (w * x) @ u / ((w * x) @ x + 1e-12)


@register_mutant("gradient_boosting.slope", loss="exponential", learner="linear")
class UnweightedSlope(Booster):
    """The slope ignores the weights."""

    def compute_slope(self, x, u, w):
        return super().compute_slope(x, u, np.ones_like(w))


@register_mutant("gradient_boosting.slope", loss="huber", learner="linear")
class SlopeCap(Booster):
    """Slopes are clipped at a million."""

    def compute_slope(self, x, u, w):
        return np.clip(super().compute_slope(x, u, w), -1e6, 1e6)


@register_mutant("logitboost.slope", learner="linear")
class SinglePrecisionSlope(Booster):
    """The slope is stored in single precision."""

    def compute_slope(self, x, u, w):
        return float(np.float32(super().compute_slope(x, u, w)))


@register_mutant(is_blind=True)
class CentersWithoutWeights(ScalarBooster):
    """Centers columns on their unweighted means."""

    offers = LINEAR_OFFERS

    def fit_centering(self, values, w):
        return super().fit_centering(values, [1.0] * len(w))


@register_mutant(is_blind=True)
class HiddenRidge(ScalarBooster):
    """Adds 1e-12 to each sum of squares; shows on tiny features."""

    offers = LINEAR_OFFERS

    def compute_sum_of_squares(self, x, w):
        return super().compute_sum_of_squares(x, w) + 1e-12


@register_mutant("gradient_boosting.slope", loss="absolute", learner="linear", is_blind=True)
class SlopeOverUnweightedSquares(ScalarLinearBooster):
    """The slope divides by the unweighted variance of its column."""

    def compute_slope(self, j, x, u, w):
        return dot(w, u, x) / self.compute_sum(w) / (dot(x, x) / len(x))


@register_mutant("gradient_boosting.slope", loss="squared", learner="linear", is_blind=True)
class CenterStoredInSingle(ScalarLinearBooster):
    """The fitted line keeps its column's mean as float32."""

    def build_linear_model(self, j, basis, slope, u, w):
        if not j:
            return super().build_linear_model(j, basis, slope, u, w)
        center = round_to_float32(self.compute_mean(self.get_raw_column(j), w))
        return lambda row: slope * (row[j - 1] - center)


@register_mutant("gradient_boosting.slope", loss="exponential", learner="linear", is_blind=True)
class CenterNotSubtracted(ScalarLinearBooster):
    """The slope of the centered column is applied to the raw one."""

    def build_linear_model(self, j, basis, slope, u, w):
        return lambda row: slope * (row[j - 1] if j else 1.0)


@register_mutant("logitboost.slope", learner="linear", is_blind=True)
class CentersFromCaseWeights(ScalarLinearBooster):
    """Fits the chosen column about its mean under the case weights, not the working weights."""

    def build_linear_model(self, j, basis, slope, u, w):
        if not j:
            return super().build_linear_model(j, basis, slope, u, w)
        return self.fit_about_center(self.compute_mean(self.get_raw_column(j), self.w), j, u, w)


@register_mutant("logitboost.slope", learner="linear", is_blind=True)
class SlopeRounded(ScalarLinearBooster):
    """Keeps six decimals of the coefficient."""

    def compute_slope(self, j, x, u, w):
        return round(super().compute_slope(j, x, u, w), 6)


@register_mutant("gradient_boosting.slope", loss="binomial", learner="linear", is_blind=True)
class SlopeOverRawSquares(ScalarLinearBooster):
    """The slope divides by the sum of squares of the column before centering."""

    def compute_slope(self, j, x, u, w):
        return dot(w, u, x) / self.compute_sum_of_squares(self.get_raw_column(j), w)


@register_mutant("gradient_boosting.slope", loss="huber", learner="linear", is_blind=True)
class SlopeSoftThresholded(ScalarLinearBooster):
    """A lasso penalty of 1e-6 is left on: it shrinks the mean product of column and gradient."""

    def compute_slope(self, j, x, u, w):
        product = dot(w, u, x)
        if j:
            product -= clip(product, 1e-6 * self.compute_sum(w))
        return product / self.compute_sum_of_squares(x, w)


@register_mutant("gradient_boosting.slope", loss="huber_adaptive", learner="linear", is_blind=True)
class CenterIsMedian(ScalarLinearBooster):
    """Fits the chosen column about its median, not its mean."""

    def build_linear_model(self, j, basis, slope, u, w):
        if not j:
            return super().build_linear_model(j, basis, slope, u, w)
        return self.fit_about_center(self.compute_median(self.get_raw_column(j), w), j, u, w)


@register_mutant("logitboost.slope", learner="linear", is_blind=True)
class SlopeVarianceInOnePass(ScalarLinearBooster):
    """The slope's denominator is sum w x^2 - (sum w x)^2 / sum w; shows on a large offset."""

    def compute_slope(self, j, x, u, w):
        raw = self.get_raw_column(j)
        sum_of_squares = dot(w, raw, raw) - dot(w, raw) ** 2 / self.compute_sum(w)
        return dot(w, u, x) / (
            sum_of_squares if j and sum_of_squares > 0 else self.compute_sum_of_squares(x, w)
        )


@register_mutant("logitboost.slope", learner="linear", is_blind=True)
class SlopeClipped(ScalarLinearBooster):
    """A column's coefficient is at most 10 in size; shows on narrow columns."""

    def compute_slope(self, j, x, u, w):
        slope = super().compute_slope(j, x, u, w)
        return clip(slope, 10.0) if j else slope
