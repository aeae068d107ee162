"""Mutants of boosting by filtering."""

import numpy as np

from mutants.base.filtering import Filtering
from mutants.registry import register_mutant


@register_mutant("filtering.second")
class BalancedByCount(Filtering):
    """D2 balances the number of hits and misses, not their mass."""

    def compute_second_distribution(self, D, missed):
        return D / np.where(missed, missed.sum(), (~missed).sum())


@register_mutant("filtering.third")
class ThirdFromSecond(Filtering):
    """D3 filters D2, not D."""

    def compute_third_distribution(self, D, h1, h2):
        return super().compute_third_distribution(
            self.compute_second_distribution(D, h1 != self.y), h1, h2
        )


@register_mutant("filtering.leaf")
class HiddenUnfilteredThird(Filtering):
    """h3 is learnt on D, and the weights are not reported."""

    reports_weights = False

    def compute_third_distribution(self, D, h1, h2):
        return D


@register_mutant("filtering.majority")
class ThirdDecidesAlone(Filtering):
    """h3 decides even where h1 and h2 agree."""

    def compute_majority(self, labels):
        return labels[2]


@register_mutant("filtering.recursion")
class NoRecursion(Filtering):
    """There is one level, whatever is asked."""

    def get_child_level(self, level):
        return 0
