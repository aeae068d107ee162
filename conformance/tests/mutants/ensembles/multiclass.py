"""Mutants of K-class boosting."""

import numpy as np

from mutants.base.multiclass import MulticlassBooster, MulticlassLogitBoost, Multinomial, Samme
from mutants.registry import register_mutant


@register_mutant("adaboost.alpha")
class NoClassTerm(Samme):
    """SAMME's α lacks ln(K - 1)."""

    def compute_alpha(self, error):
        return np.log((1 - error) / error)

    def should_stop(self, error):
        return error >= 0.5


@register_mutant("adaboost.alpha")
class ClassTermOfThree(Samme):
    """ln(K - 1) is written as ln 2, which is right for three classes."""

    def compute_alpha(self, error):
        return np.log((1 - error) / error) + np.log(2)


@register_mutant("adaboost.stop")
class StopsAtOneHalf(Samme):
    """SAMME stops at an error of ½."""

    def should_stop(self, error):
        return error >= 0.5


@register_mutant("adaboost.predict")
class LastClassNeverPredicted(Samme):
    """SAMME never predicts the last class."""

    def predict(self, F):
        return super().predict(F[:, :-1])


@register_mutant("gradient_boosting.start")
class EqualInitialScores(Multinomial):
    """The K initial scores are equal, whatever the classes' shares."""

    def compute_initial_score(self):
        return MulticlassBooster.compute_initial_score(self)


@register_mutant("gradient_boosting.gradient")
class OneAgainstTheRest(Multinomial):
    """Each class has a logistic function of its own in place of the softmax."""

    def compute_negative_gradient(self, F):
        return self.is_class - 1 / (1 + np.exp(-F))


@register_mutant("gradient_boosting.gradient")
class ClassesUpdatedInTurn(Multinomial):
    """A class's gradient already sees this round's steps of the classes before it."""

    def run_round(self, F):
        roots = []
        for k in range(self.class_count):
            F = np.where(np.arange(self.class_count) == k, super().run_round(F), F)
            roots.append(self.roots[k])
        self.roots = roots
        return F


@register_mutant("gradient_boosting.probability")
class NormalizedSigmoids(Multinomial):
    """The probabilities are normalized sigmoids, not the softmax."""

    def predict_probabilities(self, F):
        return self.softmax(-np.logaddexp(0, -F))[0]


@register_mutant("logitboost.update")
class Uncentered(MulticlassLogitBoost):
    """LogitBoost's K fits are not centered."""

    def combine_fits(self, f):
        return f * (self.class_count - 1) / self.class_count


@register_mutant("logitboost.update")
class HalfStep(MulticlassLogitBoost):
    """(K - 1)/K is written as ½, which is right for two classes."""

    def combine_fits(self, f):
        return (f - f.mean(axis=1, keepdims=True)) / 2


@register_mutant("logitboost.leaf")
class UnweightedFits(MulticlassLogitBoost):
    """LogitBoost's K fits ignore the working weights."""

    def compute_working_weights(self, p, q):
        return np.ones_like(p)
