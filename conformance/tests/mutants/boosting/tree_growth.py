"""Mutants of the limits on depth, gain and node size."""

import numpy as np

from mutants.base.booster import Booster
from mutants.base.scalar_booster import ScalarBooster
from mutants.protocol import TREE_OFFERS
from mutants.registry import register_mutant


@register_mutant("adaboost.split")
class AlwaysStumps(Booster):
    """The depth is ignored."""

    def can_split(self, rows, depth):
        return depth < 1 and super().can_split(rows, depth)


@register_mutant("gradient_boosting.split", loss="squared")
class GainFloor(Booster):
    """A split must lower the squared error by 1e-16."""

    def accepts_gain(self, gain, parent_gain):
        return gain > 1e-8


@register_mutant("gradient_boosting.split", loss="squared")
class OneLevelTooDeep(Booster):
    """Trees are one level too deep."""

    def can_split(self, rows, depth):
        return super().can_split(rows, depth - 1)


@register_mutant("gradient_boosting.split", loss="exponential")
class MinimumLeafShare(Booster):
    """Each child of a split must hold a thousandth of the node's weight."""

    def compute_squared_error_gains(self, u, w):
        gain, parent_gain = super().compute_squared_error_gains(u, w)
        return gain * (np.minimum(*self.sum_children(w)) >= w[:, 0].sum() / 1000), parent_gain


@register_mutant("gradient_boosting.split", loss="huber_adaptive")
class SmallNodesUnsplit(Booster):
    """Below the root, a node of two rows is not split."""

    def can_split(self, rows, depth):
        return super().can_split(rows, depth) and (depth == 0 or len(rows) > 2)


@register_mutant(is_blind=True)
class DepthCountsLeaves(ScalarBooster):
    """Has 2 * depth for 2 ** depth leaves, so the last branch of depth 3 is truncated."""

    offers = TREE_OFFERS

    def fit_regressor(self, u, w):
        self.splits_left = 2 * self.request["max_depth"] - 1
        return super().fit_regressor(u, w)

    def accepts_gain(self, gain):
        self.splits_left -= gain > 0
        return gain > 0 and self.splits_left >= 0


@register_mutant(is_blind=True)
class MinimumChildShare(ScalarBooster):
    """Refuses a child with under 1e-6 of the node's weight."""

    offers = TREE_OFFERS

    def compute_gain(self, left_weight, right_weight, left_sum, right_sum):
        if min(left_weight, right_weight) < 1e-6 * (left_weight + right_weight):
            return 0.0
        return super().compute_gain(left_weight, right_weight, left_sum, right_sum)


@register_mutant("gradient_boosting.split", loss="squared", is_blind=True)
class MinimumGain(ScalarBooster):
    """Takes no split that gains under 1e-7."""

    def accepts_gain(self, gain):
        return gain > 1e-7


@register_mutant("logitboost.split", is_blind=True)
class MinimumChildHessian(ScalarBooster):
    """Refuses a child whose working weights sum to under 1e-3."""

    def compute_gain(self, left_weight, right_weight, left_sum, right_sum):
        if min(left_weight, right_weight) < 1e-3:
            return 0.0
        return super().compute_gain(left_weight, right_weight, left_sum, right_sum)


@register_mutant("adaboost.split", is_blind=True)
class StumpNeedsTwoRowsPerLeaf(ScalarBooster):
    """Never splits off one row alone, at either end."""

    def find_valid_splits(self, values):
        return [k for k in super().find_valid_splits(values) if 0 < k < len(values) - 2]


@register_mutant("gradient_boosting.split", loss="huber_adaptive", is_blind=True)
class SmallNodesNotSplit(ScalarBooster):
    """A node needs more than two rows to split, not at least two."""

    def find_valid_splits(self, values):
        return super().find_valid_splits(values) if len(values) > 2 else []


@register_mutant("logitboost.split", is_blind=True)
class RightChildLosesLevel(ScalarBooster):
    """The depth is decremented again between the two children, so the right one stops early."""

    def grow_tree(self, rows, u, w, depth):
        splits = self.list_splits(rows, u, w, self.compute_squared_error_gains) if depth > 0 else []
        if splits and self.accepts_gain((split := self.select_best(splits))[0]):
            depths = iter((depth - 1, depth - 2))
            return self.build_split_node(
                split, rows, u, w, lambda *part: self.grow_tree(*part, next(depths))
            )
        return super().grow_tree(rows, u, w, 0)
