"""Mutants of the gain of a split, and the selection of the best."""

import math

import numpy as np

from mutants.base.booster import Booster
from mutants.base.scalar_booster import ScalarBooster
from mutants.protocol import TREE_OFFERS
from mutants.registry import register_mutant


@register_mutant("adaboost.split")
class UndeclaredGini(Booster):
    """Splits minimize Gini impurity."""

    def compute_error_gains(self, t, w):
        return self.compute_squared_error_gains(t, w)


@register_mutant("gradient_boosting.split", loss="huber")
class UnweightedSplit(Booster):
    """The split search ignores the weights."""

    def compute_squared_error_gains(self, u, w):
        return super().compute_squared_error_gains(u, np.ones_like(w))


@register_mutant("logitboost.split")
class SplitByMeans(Booster):
    """The split maximizes the gap between the means, whatever the children weigh."""

    def compute_squared_error_gains(self, u, w):
        left, right = map(np.divide, self.sum_children(w * u), self.sum_children(w))
        return np.abs(left - right), 0


@register_mutant(is_blind=True)
class SplitsIgnoreWeights(ScalarBooster):
    """Chooses splits without the weights; the leaves use them."""

    offers = TREE_OFFERS

    def compute_squared_error_gains(self, u, w):
        return super().compute_squared_error_gains(u, [1.0] * len(w))


@register_mutant(is_blind=True)
class GainIsGapOfMeans(ScalarBooster):
    """The gain leaves out the sizes of the two children."""

    offers = TREE_OFFERS

    def compute_gain(self, left_weight, right_weight, left_sum, right_sum):
        return abs(left_sum / left_weight - right_sum / right_weight)


@register_mutant("adaboost.split", is_blind=True)
class SplitChosenWithStaleWeights(ScalarBooster):
    """Evaluates splits with the weights of the round before; votes and error use the latest."""

    def list_splits(self, rows, t, w, compute_gains):
        return super().list_splits(rows, t, self.swap_previous(w), compute_gains)


@register_mutant("adaboost.split", is_blind=True)
class SplitMustWinByEpsilon(ScalarBooster):
    """A later split replaces the best so far only if it errs 1e-6 less."""

    def select_best(self, candidates):
        best = candidates[0]
        for candidate in candidates:
            if candidate[0] > best[0] + 1e-6:
                best = candidate
        return best


@register_mutant("gradient_boosting.split", loss="exponential", is_blind=True)
class GainDividesByCounts(ScalarBooster):
    """The gain divides squared weighted sums by row counts, not by weights."""

    def compute_squared_error_gains(self, u, w):
        return super().compute_squared_error_gains(
            [a * b for a, b in zip(u, w, strict=True)], [1.0] * len(w)
        )


@register_mutant("logitboost.split", is_blind=True)
class SplitsIgnoreHessian(ScalarBooster):
    """Evaluates splits with the case weights alone; the leaves use the working weights."""

    def list_splits(self, rows, u, w, compute_gains):
        case = {id(row): weight for row, weight in zip(self.rows, self.w, strict=True)}
        return super().list_splits(rows, u, [case[id(row)] for row in rows], compute_gains)


@register_mutant("gradient_boosting.split", loss="binomial", is_blind=True)
class GainHasRidge(ScalarBooster):
    """Evaluates a split by G^2 / (H + 0.1) on each child; the leaves have no such term."""

    def compute_gain(self, left_weight, right_weight, left_sum, right_sum):
        left = left_sum * left_sum / (left_weight + 0.1)
        return left + right_sum * right_sum / (right_weight + 0.1)


@register_mutant("gradient_boosting.split", loss="absolute", is_blind=True)
class BestGainResetEachColumn(ScalarBooster):
    """Compares a column's best split with the column before, not with the best so far."""

    def select_best(self, candidates):
        tops = {}
        for candidate in candidates:
            if candidate[1] not in tops or candidate[0] > tops[candidate[1]][0]:
                tops[candidate[1]] = candidate
        best = None
        last = -math.inf
        for candidate in tops.values():
            if best is None or candidate[0] > last:
                best = candidate
            last = candidate[0]
        return best


@register_mutant("logitboost.split", is_blind=True)
class ValuesSortedAsText(ScalarBooster):
    """Evaluates splits on rows sorted as text; shows on negative values and those above 10."""

    def list_splits(self, rows, u, w, compute_gains):
        splits = []
        for j in self.select_columns(rows):
            order = sorted(range(len(rows)), key=[repr(float(row[j])) for row in rows].__getitem__)
            values = sorted(row[j] for row in rows)
            gain = compute_gains([u[i] for i in order], [w[i] for i in order])
            splits += [
                (gain[k], j, values[k], values[k + 1]) for k in self.find_valid_splits(values)
            ]
        return splits
