"""Mutants of a regression leaf's value."""

import numpy as np

from mutants.base.booster import Booster
from mutants.base.scalar_arithmetic import dot, round_to_float32
from mutants.base.scalar_booster import ScalarBooster
from mutants.protocol import TREE_OFFERS
from mutants.registry import register_mutant


@register_mutant("gradient_boosting.leaf", loss="absolute")
class UnweightedLeaf(Booster):
    """Leaves ignore the weights."""

    def compute_leaf_value(self, u, w):
        return u.mean()


@register_mutant("gradient_boosting.leaf", loss="squared")
class LeafRidge(Booster):
    """1e-9 is added to a leaf's weight."""

    def compute_leaf_value(self, u, w):
        return w @ u / (w.sum() + 1e-9)


@register_mutant("gradient_boosting.leaf", loss="huber")
class TinyLeafZeroed(Booster):
    """A leaf value below 1e-15 becomes 0."""

    def compute_leaf_value(self, u, w):
        value = super().compute_leaf_value(u, w)
        return value * (abs(value) > 1e-15)


@register_mutant("gradient_boosting.leaf", loss="exponential")
class UndeclaredNewtonLeaf(Booster):
    """Leaves take a Newton step."""

    def compute_leaf_value(self, u, w):
        return w @ u / (w @ np.abs(u))


@register_mutant("gradient_boosting.leaf", loss="squared")
class LeafCountInOneByte(Booster):
    """A leaf's count of rows saturates at 255."""

    def compute_leaf_value(self, u, w):
        return super().compute_leaf_value(u, w) * max(1, len(u) / 255)


@register_mutant("logitboost.leaf")
class CappedLeaf(Booster):
    """Leaves are clipped to [-8, 8]."""

    def compute_leaf_value(self, u, w):
        return np.clip(super().compute_leaf_value(u, w), -8, 8)


@register_mutant("logitboost.leaf")
class PlainMeanLeaf(Booster):
    """A leaf is the unweighted mean of the responses."""

    def compute_leaf_value(self, u, w):
        return u.mean()


@register_mutant(is_blind=True)
class LeafHasEpsilon(ScalarBooster):
    """Adds 1e-12 to a leaf's weight; shows on very light leaves."""

    offers = TREE_OFFERS

    def compute_leaf_value(self, u, w):
        return (
            super().compute_leaf_value(u, w) * self.compute_sum(w) / (self.compute_sum(w) + 1e-12)
        )


@register_mutant("gradient_boosting.leaf", loss="binomial", is_blind=True)
class LeafIgnoresWeights(ScalarBooster):
    """A leaf is the plain mean of its gradients."""

    def compute_leaf_value(self, u, w):
        return self.compute_sum(u) / len(u)


@register_mutant("gradient_boosting.leaf", loss="absolute", is_blind=True)
class LeafSumInSingle(ScalarBooster):
    """A leaf adds up its weights in a float32 accumulator."""

    def compute_leaf_value(self, u, w):
        weight = 0.0
        for value in w:
            weight = round_to_float32(weight + value)
        return dot(u, w) / weight


@register_mutant("gradient_boosting.leaf", loss="huber_adaptive", is_blind=True)
class LeafDropsLastRow(ScalarBooster):
    """The mean of a leaf with several rows leaves out the last."""

    def compute_leaf_value(self, u, w):
        return super().compute_leaf_value(u[:-1] or u, w[:-1] or w)


@register_mutant("logitboost.leaf", is_blind=True)
class LeafHasRidge(ScalarBooster):
    """A leaf is G / (H + 1); the gain has no such term."""

    def compute_leaf_value(self, u, w):
        return dot(u, w) / (self.compute_sum(w) + 1)


@register_mutant("logitboost.leaf", is_blind=True)
class LightLeafIsZero(ScalarBooster):
    """A leaf whose working weights sum to under 1e-6 gives 0."""

    def compute_leaf_value(self, u, w):
        return super().compute_leaf_value(u, w) if self.compute_sum(w) >= 1e-6 else 0.0


@register_mutant("gradient_boosting.leaf", loss="huber", is_blind=True)
class LeafIsMedian(ScalarBooster):
    """A leaf is the median of its gradients, not their mean."""

    def compute_leaf_value(self, u, w):
        return self.compute_median(u, w)


@register_mutant("gradient_boosting.leaf", loss="squared", is_blind=True)
class LeafWeightAtLeastOne(ScalarBooster):
    """A leaf divides by max(weight, 1), a guard written for row counts."""

    def compute_leaf_value(self, u, w):
        scale = max(self.sample_weight) / max(self.w)
        return super().compute_leaf_value(u, w) * min(self.compute_sum(w) * scale, 1.0)


@register_mutant("gradient_boosting.leaf", loss="exponential", is_blind=True)
class LeafSmoothedToParent(ScalarBooster):
    """A leaf borrows 1e-5 of a row from its parent's mean."""

    def grow_tree(self, rows, u, w, depth):
        path = self.fit_state.setdefault("path", [])
        path.append(self.compute_mean(u, w))
        model = super().grow_tree(rows, u, w, depth)
        path.pop()
        return model

    def compute_leaf_value(self, u, w):
        parent = self.fit_state["path"][-2:][0]
        return (len(u) * super().compute_leaf_value(u, w) + 1e-5 * parent) / (len(u) + 1e-5)


@register_mutant("logitboost.leaf", is_blind=True)
class LeafSquaresWeights(ScalarBooster):
    """A leaf solves least squares on rows scaled by the weight, not by its root."""

    def compute_leaf_value(self, u, w):
        maximum = max(w)
        return super().compute_leaf_value(u, [(a / maximum) ** 2 for a in w])


@register_mutant("logitboost.leaf", is_blind=True)
class LeafFloorsEachHessian(ScalarBooster):
    """A leaf's denominator counts each row's working weight as at least 1e-5."""

    def compute_leaf_value(self, u, w):
        return dot(u, w) / self.compute_sum(max(a, 1e-5) for a in w)
