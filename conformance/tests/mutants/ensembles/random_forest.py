"""Mutants of random forests."""

import numpy as np

from mutants.base.bagging import Forest
from mutants.base.ensemble import K_CLASSES, TWO_CLASSES
from mutants.registry import register_mutant


@register_mutant("random_forest.out_of_bag", task=K_CLASSES)
class InBagVotes(Forest):
    """Trees that saw a row vote in its out-of-bag value."""

    def compute_out_of_bag_value(self, values, is_out_of_bag):
        return super().compute_out_of_bag_value(values, is_out_of_bag | is_out_of_bag.any())


@register_mutant("random_forest.draws")
class AllFeatures(Forest):
    """Each node looks at all features."""

    def get_subset_size(self):
        return self.all_rows.shape[1]


@register_mutant("random_forest.draws", task=TWO_CLASSES)
class SubsetOneTooLarge(Forest):
    """Each node looks at one feature too many."""

    def get_subset_size(self):
        return super().get_subset_size() + 1


@register_mutant("random_forest.subset")
class SubsetOneTooSmall(Forest):
    """Each node looks at one feature too few."""

    def get_subset_size(self):
        return max(super().get_subset_size() - 1, 1)


@register_mutant("random_forest.subset")
class FeaturesWithReplacement(Forest):
    """A node's features are drawn with replacement."""

    def select_columns(self, rows):
        return self.rng.integers(self.all_rows.shape[1], size=self.get_subset_size())


@register_mutant("random_forest.draws")
class OneSubsetForEachTree(Forest):
    """The subset is drawn once for the whole tree."""

    def draw_sample(self):
        self.features = super().select_columns(None)
        return super().draw_sample()

    def select_columns(self, rows):
        return self.features


@register_mutant("random_forest.draws")
class FirstFeatureNeverDrawn(Forest):
    """The first feature is never drawn."""

    def select_columns(self, rows):
        order = self.rng.permutation(self.all_rows.shape[1])
        return order[(order == 0).argsort(kind="stable")][: self.get_subset_size()]


@register_mutant("random_forest.split")
class RandomThresholds(Forest):
    """A node takes any split from the better half."""

    def select_best(self, gain):
        return self.rng.choice(np.flatnonzero(gain >= np.median(gain)))


@register_mutant("random_forest.split")
class UndeclaredMinSplitRows(Forest):
    """A node of fewer than five rows is not split."""

    def can_split(self, rows, level):
        return len(rows) >= 5 and super().can_split(rows, level)
