"""Mutants of the vote of an AdaBoost leaf."""

import numpy as np

from mutants.base.booster import Booster
from mutants.base.scalar_arithmetic import dot
from mutants.base.scalar_booster import ScalarBooster
from mutants.protocol import ADABOOST_OFFERS
from mutants.registry import register_mutant
from mutants.trees import Node


@register_mutant("adaboost.vote")
class UnweightedVote(Booster):
    """A leaf votes by row count."""

    def compute_vote(self, t, w):
        return super().compute_vote(t, np.ones_like(w))


@register_mutant("adaboost.vote")
class LightLeafVotesZero(Booster):
    """Class 1 must win a leaf by 1e-6 of all the weight."""

    def compute_vote(self, t, w):
        return 1 if w @ t > 1e-6 else -1


@register_mutant(is_blind=True)
class StumpMustDisagree(ScalarBooster):
    """The two children must vote differently, even where a constant errs less."""

    offers = ADABOOST_OFFERS

    def grow_stump(self, rows, t, w):
        options = [
            Node(0, j, low, Node(vote), Node(-vote))
            for _, j, low, _ in self.list_splits(rows, t, w, self.compute_error_gains)
            for vote in (1.0, -1.0)
        ]
        model = super().grow_stump(rows, t, w)
        if not options or len({model(row) for row in rows}) == 2:
            return model
        return min(
            options,
            key=lambda g: self.compute_mean([g(x) != y for x, y in zip(rows, t, strict=True)], w),
        )


@register_mutant("adaboost.vote", is_blind=True)
class LeafVotesByRowCount(ScalarBooster):
    """Each child votes for its more numerous class; weights only break ties."""

    def compute_vote(self, t, w):
        return self.compute_sign(sum(t)) or super().compute_vote(t, w)


@register_mutant("adaboost.vote", is_blind=True)
class VoteNeedsLead(ScalarBooster):
    """Class 1 wins a child only with a lead of 1e-5 in weight."""

    def compute_vote(self, t, w):
        return 1.0 if dot(t, w) > 1e-5 else -1.0


@register_mutant("adaboost.vote", is_blind=True)
class LeafVotesWithCaseWeights(ScalarBooster):
    """The leaves vote with the case weights, not the boosting weights."""

    def build_split_node(self, split, rows, t, w, grow_subtree):
        return super().build_split_node(split, rows, t, self.w, grow_subtree)


@register_mutant("adaboost.vote", is_blind=True)
class VoteCountsTruncated(ScalarBooster):
    """Each child tallies its classes as whole thousandths of the total weight."""

    def compute_vote(self, t, w):
        return 1.0 if dot(t, [int(1000 * a) for a in w]) > 0 else -1.0
