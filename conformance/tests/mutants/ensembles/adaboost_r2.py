"""Mutants of AdaBoost.R2."""

import numpy as np

from mutants.base.adaboost_r2 import R2
from mutants.registry import register_mutant


@register_mutant("adaboost_r2.alpha")
class HalfVote(R2):
    """The vote is halved."""

    def compute_alpha(self, error):
        return super().compute_alpha(error) / 2


@register_mutant("adaboost_r2.alpha")
class RateIgnored(R2):
    """The vote ignores the learning rate."""

    def compute_alpha(self, error):
        return super().compute_alpha(error) / self.learning_rate


@register_mutant("adaboost_r2.alpha")
class PaddedLargestResidual(R2):
    """1e-9 is added to the divisor, to keep it from 0."""

    def compute_max_residual(self, absolute_residuals):
        return super().compute_max_residual(absolute_residuals) + 1e-9


@register_mutant("adaboost_r2.alpha")
class ZeroWeightRowSetsScale(R2):
    """A row of zero weight may hold the largest residual."""

    def compute_max_residual(self, absolute_residuals):
        return absolute_residuals.max()


@register_mutant("adaboost_r2.reweight")
class BetaRaisedToLoss(R2):
    """β is raised to the loss, not to 1 - loss."""

    def update_weights(self, w, losses, alpha):
        return super().update_weights(w, 1 - losses, alpha)


@register_mutant("adaboost_r2.alpha")
class UnreportedBetaRaisedToLoss(BetaRaisedToLoss):
    """β is raised to the loss, and the weights are not reported."""

    reports_weights = False


@register_mutant("adaboost_r2.reweight")
class EqualFirstWeights(R2):
    """The first weights ignore the case weights."""

    def compute_initial_weights(self):
        return np.sign(self.weights)


@register_mutant("adaboost_r2.draws")
class UniformResample(R2):
    """The samples ignore the weights."""

    def draw_sample(self, w):
        return super().draw_sample(np.sign(w))


@register_mutant("adaboost_r2.stop")
class NeverStops(R2):
    """A learner whose mean loss is above ½ gets a vote."""

    def should_stop(self, error):
        return error >= 0.99


@register_mutant("adaboost_r2.stop")
class RetriesAfterWeakLearner(R2):
    """A learner whose mean loss is above ½ is dropped, and the run continues."""

    retries = True


@register_mutant("adaboost_r2.stop")
class StopsBelowHalfLoss(R2):
    """It stops at a mean loss of 0.45."""

    def should_stop(self, error):
        return error >= 0.45


@register_mutant("adaboost_r2.perfect")
class UnitVoteWhenPerfect(R2):
    """A learner without error gets a vote of 1."""

    def compute_perfect_alpha(self):
        return 1


@register_mutant("adaboost_r2.perfect")
class UnitVoteWithoutSamples(UnitVoteWhenPerfect):
    """A learner without error gets a vote of 1, and learners are fitted to the weights."""

    resamples = False


@register_mutant("adaboost_r2.predict")
class MeanOfLearners(R2):
    """It predicts the weighted mean of its learners."""

    def combine_outputs(self, outputs, alphas):
        return alphas @ outputs / alphas.sum()


@register_mutant("adaboost_r2.predict")
class UnweightedMedian(R2):
    """The median ignores the votes."""

    def combine_outputs(self, outputs, alphas):
        return super().combine_outputs(outputs, np.ones_like(alphas))
