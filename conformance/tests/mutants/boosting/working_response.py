"""Mutants of LogitBoost's working response and weights."""

import math

import numpy as np

from mutants.base.booster import Booster
from mutants.base.scalar_arithmetic import round_to_float32, sigmoid
from mutants.base.scalar_booster import ScalarBooster
from mutants.protocol import LOGITBOOST_OFFERS
from mutants.registry import register_mutant


@register_mutant("logitboost.response")
class ClippedResponse(Booster):
    """The response is clipped to [-4, 4]."""

    def compute_working_response(self, p, q):
        return np.clip(super().compute_working_response(p, q), -4, 4)


@register_mutant("logitboost.response")
class FaintWeightFloor(Booster):
    """p(1 - p) has a floor of 1e-15, which is nine roundings of 1."""

    floor = 1e-15

    def compute_working_response(self, p, q):
        return np.where(self.t > 0, q, -p) / np.maximum(p * q, self.floor)

    def compute_working_weights(self, p, q):
        return self.weights * np.maximum(p * q, self.floor)


@register_mutant("logitboost.response")
class WorkingWeightFloor(FaintWeightFloor):
    """p(1 - p) has a floor of 1e-10, in the weights and under the response."""

    floor = 1e-10


@register_mutant("logitboost.response")
class SaturatesToNan(Booster):
    """1 - p is found by subtraction, so the response becomes 0/0."""

    def compute_working_response(self, p, q):
        return (self.y - p) / (p * (1 - p))


@register_mutant("logitboost.response", learner="linear")
class ResponseFromHalfScore(Booster):
    """The working probabilities read the score as the full log-odds."""

    def compute_class_probabilities(self, f):
        return super().compute_class_probabilities(f / 2)


@register_mutant("logitboost.response")
class CaseWeightsDropped(Booster):
    """After the first round the working weights leave out the case weights."""

    def compute_working_weights(self, p, q):
        return super().compute_working_weights(p, q) if self.round_number == 1 else p * q


@register_mutant(is_blind=True)
class CaseWeightsOnlyAtFirst(ScalarBooster):
    """From round 2, p(1 - p) overwrites the case weights."""

    offers = LOGITBOOST_OFFERS

    def compute_working_weights(self):
        if self.round_number == 1:
            return super().compute_working_weights()
        return [self.compute_hessian(f) for f in self.f]


@register_mutant(is_blind=True)
class RootOfWorkingWeights(ScalarBooster):
    """Passes the root of p(1 - p) to a learner that expects the weight itself."""

    offers = LOGITBOOST_OFFERS

    def compute_hessian(self, score):
        return super().compute_hessian(score) ** 0.5


@register_mutant(is_blind=True)
class WideResponseClip(ScalarBooster):
    """Clips z at 100; shows on a light row that is badly wrong."""

    offers = LOGITBOOST_OFFERS

    def compute_working_response(self, margin):
        return min(super().compute_working_response(margin), 100.0)


@register_mutant(is_blind=True)
class HessianFloor(ScalarBooster):
    """Floors p(1 - p) at 1e-15; shows late, once margins pass 17."""

    offers = LOGITBOOST_OFFERS

    def compute_hessian(self, score):
        return max(super().compute_hessian(score), 1e-15)


@register_mutant("logitboost.response", is_blind=True)
class ResponseHasEpsilon(ScalarBooster):
    """The denominator of z is p(1 - p) + 1e-8."""

    def compute_working_response(self, margin):
        return sigmoid(-2 * margin) / (self.compute_hessian(margin) + 1e-8)


@register_mutant("logitboost.response", learner="linear", is_blind=True)
class WorkingWeightsLag(ScalarBooster):
    """The working weights are those of the round before; z is fresh."""

    def compute_working_weights(self):
        return self.swap_previous(super().compute_working_weights())


@register_mutant("logitboost.response", is_blind=True)
class ResponseClippedAbove(ScalarBooster):
    """Clips z at 4 for class 1 and not at all for class 0."""

    def fit_regressor(self, u, w):
        return super().fit_regressor([min(z, 4.0) for z in u], w)


@register_mutant("logitboost.response", learner="linear", is_blind=True)
class ProbabilityHeldInSingle(ScalarBooster):
    """The smaller of p and 1 - p passes through float32 before z and the weight are formed."""

    def compute_class_probabilities(self, score):
        small = round_to_float32(sigmoid(-2 * abs(score))) or sigmoid(-2 * abs(score))
        return (1 - small, small) if score >= 0 else (small, 1 - small)

    def compute_working_response(self, margin):
        return 1 / self.compute_class_probabilities(margin)[0]

    def compute_hessian(self, score):
        return math.prod(self.compute_class_probabilities(score))
