"""Mutants of bagging."""

import numpy as np

from mutants.base.bagging import Bagging
from mutants.base.ensemble import K_CLASSES, TWO_CLASSES
from mutants.correct.ensembles import DrawsByWeight, Pasting, Subspaces
from mutants.registry import register_mutant


@register_mutant("bagging.members")
class AtMostFiftyMembers(Bagging):
    """There are never more than 50 members."""

    def get_member_count(self):
        return min(self.round_count, 50)


@register_mutant("bagging.sample")
class ShortSample(Bagging):
    """Each sample is one row short."""

    def draw_sample(self):
        return super().draw_sample()[: max(self.row_count - 1, 1)]


@register_mutant("bagging.sample")
class PastingWithReplacement(Pasting):
    """It draws with replacement, though it declares otherwise."""

    def draw_sample(self):
        return self.rng.integers(self.row_count, size=(self.row_count + 1) // 2)


@register_mutant("bagging.draws")
class NoReplacement(Bagging):
    """Each sample is a permutation of the rows."""

    def draw_sample(self):
        return self.rng.permutation(self.row_count)


@register_mutant("bagging.draws")
class LastRowNeverDrawn(Bagging):
    """The last row is never drawn."""

    def draw_sample(self):
        return self.rng.integers(max(self.row_count - 1, 1), size=self.row_count)


@register_mutant("bagging.draws")
class OneSeedForAll(Bagging):
    """All members draw with the same seed."""

    def draw_sample(self):
        return np.random.default_rng(self.options.get("seed", 0)).integers(
            self.row_count, size=self.row_count
        )


@register_mutant("bagging.draws")
class DrawsIgnoreWeights(DrawsByWeight):
    """The draws ignore the weights that they declare."""

    def draw_sample(self):
        return self.rng.choice(np.flatnonzero(self.weights), self.row_count)


@register_mutant("bagging.draws")
class SameSubspace(Subspaces):
    """Every member sees the first features."""

    def draw_sample(self):
        sample = super().draw_sample()
        self.features = np.arange(len(self.features))
        return sample


@register_mutant("bagging.leaf")
class RepeatsCountOnce(Bagging):
    """A row that is drawn twice counts once."""

    def compute_fit_weights(self, counts):
        return super().compute_fit_weights(np.sign(counts))


@register_mutant("bagging.leaf")
class WeightsCountTwice(DrawsByWeight):
    """The weights count in the draws, and again in the fit."""

    def compute_fit_weights(self, counts):
        return counts * self.weights


@register_mutant("bagging.predict")
class MedianOfMembers(Bagging):
    """It predicts the median of the members."""

    def aggregate_members(self, values):
        return np.median(values, axis=0)


@register_mutant("bagging.predict", task=K_CLASSES)
class MeanLabel(Bagging):
    """The labels are averaged and rounded."""

    def aggregate_members(self, values):
        return self.encode_one_hot(self.select_class(values).mean(axis=0).round())


@register_mutant("bagging.probability", task=TWO_CLASSES)
class SmoothedVote(Bagging):
    """Each class gets one vote in addition."""

    def aggregate_members(self, values):
        return (values.sum(axis=0) + 1) / (len(values) + self.class_count)


@register_mutant("bagging.out_of_bag")
class OutOfBagZero(Bagging):
    """A row that is never out of bag gets the value 0."""

    def compute_out_of_bag_value(self, values, is_out_of_bag):
        return values[is_out_of_bag].sum(axis=0) / max(is_out_of_bag.sum(), 1)


@register_mutant("bagging.out_of_bag")
class OutOfBagOverAllMembers(Bagging):
    """The out-of-bag sum is divided by the number of all members."""

    def compute_out_of_bag_value(self, values, is_out_of_bag):
        return (
            values[is_out_of_bag].sum(axis=0) / len(is_out_of_bag) if is_out_of_bag.any() else None
        )
