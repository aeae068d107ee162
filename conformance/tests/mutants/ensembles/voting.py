"""Mutants of voting."""

import numpy as np

from mutants.base.ensemble import K_CLASSES, TWO_CLASSES
from mutants.base.voting import SoftVoting, Voting
from mutants.registry import register_mutant


@register_mutant("voting.predict", task=K_CLASSES)
class UnweightedVotes(Voting):
    def get_member_weights(self):
        return np.ones(self.round_count)


@register_mutant("voting.predict")
class MemberWeightsReversed(Voting):
    def get_member_weights(self):
        return super().get_member_weights()[::-1]


@register_mutant("voting.predict")
class DividedByMemberCount(Voting):
    def average_outputs(self, outputs, v):
        return np.tensordot(v, outputs, 1) / len(v)


@register_mutant("voting.probability", task=TWO_CLASSES)
class SoftVotesHardened(SoftVoting):
    def encode_member(self, probabilities):
        return self.encode_one_hot(self.select_class(probabilities))

    def build_predictions(self, values):
        outputs = [fit["outputs"] for fit in self.base_fits]
        soft = self.average_outputs(outputs, self.get_member_weights())
        return super().build_predictions(values) | {"predictions": self.select_class(soft)}


@register_mutant("voting.predict", task=TWO_CLASSES)
class MinorityWins(Voting):
    def build_predictions(self, values):
        return {"predictions": values.argmin(axis=1)}


@register_mutant("voting.weights")
class MembersIgnoreCaseWeights(Voting):
    def get_base_weights(self, rows):
        return np.ones(len(rows))


@register_mutant("voting.refit")
class MembersMissLastRow(Voting):
    def refit_learner(self, j):
        return self.fit_base_learner(j, self.row_indices[:-1])
