"""Mutants of the candidate splits and their thresholds."""

import numpy as np

from mutants.base.booster import Booster
from mutants.base.scalar_arithmetic import round_to_float32
from mutants.base.scalar_booster import ScalarBooster
from mutants.protocol import ADABOOST_OFFERS, TREE_OFFERS, list_gradient_offers
from mutants.registry import register_mutant


@register_mutant("adaboost.split")
class LastSplitSkipped(Booster):
    """The split before a column's last row is never tried."""

    def find_valid_splits(self, x):
        allowed = super().find_valid_splits(x)
        allowed[-1] = False
        return allowed


@register_mutant("adaboost.split")
class CloseValuesMerged(Booster):
    """Feature values within 1e-7 count as equal."""

    def find_valid_splits(self, x):
        return x[:-1] + 1e-7 < x[1:]


@register_mutant("gradient_boosting.split", loss="squared")
class MidpointRoundsUp(Booster):
    """The midpoint of adjacent doubles may round onto the upper one."""

    def compute_threshold(self, low, high):
        return (low + high) / 2

    def compute_leaf_value(self, u, w):
        return super().compute_leaf_value(u, w) if len(u) else 0


@register_mutant("gradient_boosting.split", loss="squared")
class BinnedSplits(Booster):
    """Of more than 255 splits in a column, only every other one is tried."""

    def find_valid_splits(self, x):
        allowed = super().find_valid_splits(x)
        rank = allowed.cumsum(axis=0)
        return allowed & ((rank[-1] <= 255) | (rank % 2 == 0))


@register_mutant("gradient_boosting.split", loss="absolute")
class FirstColumnsOnly(Booster):
    """Only the first 32 columns are searched."""

    def find_split(self, X, u, w, compute_gains):
        return super().find_split(X[:, :32], u, w, compute_gains)


@register_mutant("gradient_boosting.split", loss="binomial")
class SubsampledSearch(Booster):
    """The split search sees only the first 512 rows of a node."""

    def find_split(self, X, u, w, compute_gains):
        return super().find_split(X[:512], u[:512], w[:512], compute_gains)


@register_mutant("logitboost.split")
class SinglePrecisionSplits(Booster):
    """Feature values that are equal in single precision are never separated."""

    def find_valid_splits(self, x):
        return super().find_valid_splits(x.astype(np.float32))


@register_mutant(is_blind=True)
class TrimsLightRows(ScalarBooster):
    """Fits the stump without rows under 1e-4 of the heaviest; shows when they decide the split."""

    offers = ADABOOST_OFFERS

    def grow_stump(self, rows, t, w):
        min_weight = 1e-4 * max(w)
        kept = [case for case in zip(rows, t, w, strict=True) if case[2] >= min_weight]
        return super().grow_stump(*map(list, zip(*kept, strict=True)))


@register_mutant(is_blind=True)
class ScalarLastSplitSkipped(ScalarBooster):
    """Never splits off the last row alone."""

    offers = ADABOOST_OFFERS + TREE_OFFERS

    def find_valid_splits(self, values):
        return super().find_valid_splits(values[:-1])


@register_mutant(is_blind=True)
class GainCountedInsideTies(ScalarBooster):
    """Evaluates a split between equal values, then sends them all left; shows on ties."""

    offers = ADABOOST_OFFERS + TREE_OFFERS

    def find_valid_splits(self, values):
        return [k for k in range(len(values) - 1) if values[k] < values[-1]]


@register_mutant(is_blind=True)
class RelativelyCloseValuesMerged(ScalarBooster):
    """Never splits between values within 1e-9 of their size; shows on a large offset."""

    offers = ADABOOST_OFFERS + TREE_OFFERS

    def find_valid_splits(self, values):
        gaps = super().find_valid_splits(values)
        return [k for k in gaps if values[k + 1] - values[k] > 1e-9 * abs(values[k])]


@register_mutant(is_blind=True)
class ThresholdStoredInSingle(ScalarBooster):
    """Stores thresholds as float32; shows on values closer than that can tell apart."""

    offers = ADABOOST_OFFERS + TREE_OFFERS

    def compute_threshold(self, low, high):
        return round_to_float32(super().compute_threshold(low, high))


@register_mutant(is_blind=True)
class AtMost255Splits(ScalarBooster):
    """Thins the splits to 255 per column; shows with more distinct values."""

    offers = ADABOOST_OFFERS + TREE_OFFERS

    def find_valid_splits(self, values):
        gaps = super().find_valid_splits(values)
        return gaps if len(gaps) <= 255 else [gaps[k * len(gaps) // 255] for k in range(255)]


@register_mutant(is_blind=True)
class ColumnMaskOf64Bits(ScalarBooster):
    """Never sees a column after the 64th."""

    offers = ADABOOST_OFFERS + list_gradient_offers("squared")

    def select_columns(self, rows):
        return range(min(len(rows[0]), 64))


@register_mutant(is_blind=True)
class SplitsFromFirstThousandRows(ScalarBooster):
    """Chooses splits from a node's first 1000 rows; the leaves use all."""

    offers = ADABOOST_OFFERS + list_gradient_offers("squared", learners=("tree",))

    def list_splits(self, rows, u, w, compute_gains):
        return super().list_splits(rows[:1000], u[:1000], w[:1000], compute_gains)


@register_mutant("gradient_boosting.split", loss="huber", is_blind=True)
class ColumnUsedOncePerPath(ScalarBooster):
    """A node never splits on a column that an ancestor used."""

    used = ()

    def select_columns(self, rows):
        return [j for j in super().select_columns(rows) if j not in self.used]

    def build_split_node(self, split, rows, u, w, grow_subtree):
        before = self.used
        self.used = (*before, split[1])
        try:
            return super().build_split_node(split, rows, u, w, grow_subtree)
        finally:
            self.used = before


@register_mutant("adaboost.split", is_blind=True)
class StumpThresholdRounded(ScalarBooster):
    """Keeps six decimals of the threshold."""

    def compute_threshold(self, low, high):
        return round(super().compute_threshold(low, high), 6)
