"""Mutants of the predictions and probabilities."""

import numpy as np

from mutants.base.arithmetic import logistic
from mutants.base.booster import Booster
from mutants.base.scalar_arithmetic import round_to_float32, sigmoid
from mutants.base.scalar_booster import ScalarBooster
from mutants.protocol import (
    ADABOOST_OFFERS,
    CLASSIFICATION_LOSSES,
    LOGITBOOST_OFFERS,
    REGRESSION_LOSSES,
    list_gradient_offers,
)
from mutants.registry import register_mutant


@register_mutant("adaboost.predict")
class MajorityOfLearners(Booster):
    """The prediction counts the learners, and not their alphas."""

    def predict(self, stages):
        return (np.sign(np.diff(stages, axis=0)).sum(axis=0) > 0).astype(int)


@register_mutant("adaboost.probability")
class ProbabilityAgainstVote(Booster):
    """The probability follows the last learner, and so can contradict the vote."""

    def predict_probabilities(self, stages):
        return logistic(stages[-1] - stages[-2:][0])


@register_mutant("gradient_boosting.predict", loss="squared")
class PredictionDropsInitialScore(Booster):
    """The prediction leaves out the initial score."""

    def predict(self, stages):
        return stages[-1] - stages[0]


@register_mutant("gradient_boosting.predict", loss="huber", learner="linear")
class PredictionClipped(Booster):
    """Predictions are clipped to the range of the targets."""

    def predict(self, stages):
        return stages[-1].clip(self.y.min(), self.y.max())


@register_mutant("gradient_boosting.predict", loss="binomial")
class ScoreThresholdAtHalf(Booster):
    """The score is compared with one half, as if it were a probability."""

    def predict(self, stages):
        return (stages[-1] > 0.5).astype(int)


@register_mutant("gradient_boosting.probability", loss="exponential")
class ProbabilityNotDoubled(Booster):
    """The probability reads the score as the full log-odds."""

    def predict_probabilities(self, stages):
        return logistic(stages[-1])


@register_mutant("gradient_boosting.probability", loss="binomial", learner="linear")
class ProbabilityLags(Booster):
    """The probability leaves out the last round."""

    def predict_probabilities(self, stages):
        return super().predict_probabilities(stages[-2:][:1])


@register_mutant("logitboost.predict")
class PredictionLags(Booster):
    """The prediction leaves out the last round."""

    def predict(self, stages):
        return super().predict(stages[-2:][:1])


@register_mutant("logitboost.probability")
class ClippedProbability(Booster):
    """Probabilities are kept 1e-7 away from 0 and 1."""

    def predict_probabilities(self, stages):
        return np.clip(super().predict_probabilities(stages), 1e-7, 1 - 1e-7)


@register_mutant("logitboost.probability", learner="linear")
class ProbabilityOfClassZero(Booster):
    """The probability is that of the other class."""

    def predict_probabilities(self, stages):
        return 1 - super().predict_probabilities(stages)


@register_mutant(is_blind=True)
class PredictsByUnweightedVote(ScalarBooster):
    """Predictions give each learner one vote; the scores are right."""

    offers = ADABOOST_OFFERS

    def predict(self, stages):
        paths = zip(*stages, strict=True)
        return [
            self.predict_label(
                sum(self.compute_sign(path[m] - path[m - 1]) for m in range(1, len(path)))
            )
            for path in paths
        ]


@register_mutant(is_blind=True)
class PredictsInSingle(ScalarBooster):
    """Predictions pass through float32, though it declares float64."""

    offers = list_gradient_offers(*REGRESSION_LOSSES)

    def predict(self, stages):
        return [round_to_float32(score) for score in stages[-1]]


@register_mutant(is_blind=True)
class ProbabilitiesClipped(ScalarBooster):
    """Probabilities stay within [1e-6, 1 - 1e-6]; shows on scores beyond 7."""

    offers = list_gradient_offers(*CLASSIFICATION_LOSSES)

    def predict_probability(self, score):
        return min(max(super().predict_probability(score), 1e-6), 1 - 1e-6)


@register_mutant(is_blind=True)
class ProbabilityOfHalfScore(ScalarBooster):
    """Probabilities read F as the full log-odds; the scores are right."""

    offers = LOGITBOOST_OFFERS

    def predict_probability(self, score):
        return sigmoid(score)


@register_mutant(is_blind=True)
class LabelThresholdAtHalf(ScalarBooster):
    """Predictions compare the score, not the probability, with one half."""

    offers = LOGITBOOST_OFFERS

    def predict_label(self, score):
        return int(score > 0.5)
