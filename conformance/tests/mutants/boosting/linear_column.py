"""Mutants of the linear learner's selection of a column."""

import math

import numpy as np

from mutants.base.booster import Booster
from mutants.base.scalar_arithmetic import dot, round_to_float32
from mutants.base.scalar_booster import ScalarBooster
from mutants.base.scalar_linear import ScalarLinearBooster
from mutants.protocol import LINEAR_OFFERS
from mutants.registry import register_mutant


@register_mutant("gradient_boosting.column", loss="squared", learner="linear")
class UnnormalizedColumns(Booster):
    """The column is chosen by its product with the gradient, whatever its length."""

    def compute_column_gains(self, columns, u, w):
        return np.abs((w * u) @ columns)


@register_mutant("gradient_boosting.column", loss="absolute", learner="linear")
class NoIntercept(Booster):
    """The intercept is chosen only when every column is constant."""

    def select_best(self, gain):
        return super().select_best(np.append(-1, gain[1:]))


@register_mutant("gradient_boosting.column", loss="binomial", learner="linear")
class FlatColumnsDropped(Booster):
    """A column that varies by less than 1e-8 counts as constant."""

    def center_columns(self, w):
        return super().center_columns(w) * (np.ptp(self.X, axis=0) > 1e-8)


@register_mutant("gradient_boosting.column", loss="huber_adaptive", learner="linear")
class LateColumnsIgnored(Booster):
    """Only the first 16 columns can be chosen."""

    def build_design_matrix(self, w):
        return super().build_design_matrix(w)[:, :17]


@register_mutant("logitboost.column", learner="linear")
class SignedGain(Booster):
    """Columns with a negative slope are skipped."""

    def compute_column_gains(self, columns, u, w):
        return super().compute_column_gains(columns, u, w) * np.where((w * u) @ columns < 0, -1, 1)


@register_mutant("logitboost.column", learner="linear")
class UnweightedChoice(Booster):
    """The choice of column ignores the weights."""

    def compute_column_gains(self, columns, u, w):
        return super().compute_column_gains(columns, u, np.ones_like(w))


@register_mutant(is_blind=True)
class NoInterceptColumn(ScalarBooster):
    """Offers the intercept only where all the rows are the same."""

    offers = LINEAR_OFFERS

    def build_basis_functions(self, rows, w):
        bases = super().build_basis_functions(rows, w)
        return bases if all(row == rows[0] for row in rows) else bases[1:]


@register_mutant(is_blind=True)
class PicksLargestProduct(ScalarBooster):
    """Chooses the column as if all had been scaled to one length."""

    offers = LINEAR_OFFERS

    def compute_linear_gain(self, product, sum_of_squares):
        return abs(product)


@register_mutant(is_blind=True)
class NearConstantColumnDropped(ScalarBooster):
    """Drops a column whose range is under 1e-6 of its size; shows on a large offset."""

    offers = LINEAR_OFFERS

    def select_columns(self, rows):
        columns = enumerate(zip(*rows, strict=True))
        return [j for j, x in columns if max(x) - min(x) > 1e-6 * abs(x[0])]


@register_mutant("gradient_boosting.column", loss="squared", learner="linear", is_blind=True)
class GainKeepsSign(ScalarLinearBooster):
    """Takes the largest correlation, not the largest in size."""

    def compute_linear_gain(self, product, sum_of_squares):
        return product / math.sqrt(sum_of_squares)


@register_mutant("gradient_boosting.column", loss="huber", learner="linear", is_blind=True)
class GainIgnoresWeights(ScalarLinearBooster):
    """Evaluates columns without the case weights; the slope uses them."""

    def compute_column_gain(self, j, x, u, w):
        return super().compute_column_gain(j, x, u, [1.0] * len(w))


@register_mutant("gradient_boosting.column", loss="binomial", learner="linear", is_blind=True)
class NearTieKeepsEarlierColumn(ScalarLinearBooster):
    """Takes the first column within a thousandth of the best gain."""

    def select_column(self, candidates):
        top = self.select_best(candidates)
        return next((j for gain, j in candidates if gain >= 0.999 * top[0]), top[1])


@register_mutant("logitboost.column", learner="linear", is_blind=True)
class ColumnNormsCached(ScalarLinearBooster):
    """Evaluates columns with their sums of squares from round 1; the slope is fresh."""

    def compute_column_gain(self, j, x, u, w):
        return self.compute_linear_gain(
            dot(w, u, x), self.fit_state.setdefault(j, self.compute_sum_of_squares(x, w))
        )


@register_mutant("logitboost.column", learner="linear", is_blind=True)
class ActiveSetFrozen(ScalarLinearBooster):
    """After round 8, chooses only among the columns already used."""

    def select_column(self, candidates):
        if self.round_number > 8:
            candidates = [c for c in candidates if c[1] in self.fit_state] or candidates
        j = super().select_column(candidates)
        self.fit_state[j] = True
        return j


@register_mutant("gradient_boosting.column", loss="huber_adaptive", learner="linear", is_blind=True)
class PicksLargestSlope(ScalarLinearBooster):
    """Chooses the column with the largest coefficient."""

    def compute_linear_gain(self, product, sum_of_squares):
        return abs(product) / sum_of_squares


@register_mutant("gradient_boosting.column", loss="exponential", learner="linear", is_blind=True)
class LastColumnNeverEvaluated(ScalarLinearBooster):
    """The search over several columns forgets that the intercept made the list one longer."""

    def select_column(self, candidates):
        last = len(self.rows[0])
        return super().select_column(
            [c for c in candidates if c[1] != last or last == 1] or candidates
        )


@register_mutant("gradient_boosting.column", loss="squared", learner="linear", is_blind=True)
class ColumnsComparedBySingleRss(ScalarLinearBooster):
    """Compares the columns' residual sums of squares as float32; small gains tie."""

    def compute_column_gain(self, j, x, u, w):
        return -round_to_float32(dot(w, u, u) - super().compute_column_gain(j, x, u, w) ** 2)


@register_mutant("logitboost.column", learner="linear", is_blind=True)
class ColumnNeverRepeats(ScalarLinearBooster):
    """The column of the round before is left out of the search."""

    def select_column(self, candidates):
        others = [c for c in candidates if c[1] != self.fit_state.get("last")]
        self.fit_state["last"] = super().select_column(others or candidates)
        return self.fit_state["last"]


@register_mutant("logitboost.column", learner="linear", is_blind=True)
class GainHasEpsilon(ScalarLinearBooster):
    """Adds 1e-6 to the sum of squares when evaluating a column; the slope has none."""

    def compute_linear_gain(self, product, sum_of_squares):
        return super().compute_linear_gain(product, sum_of_squares + 1e-6)
