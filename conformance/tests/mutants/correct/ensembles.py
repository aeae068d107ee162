"""Ensembles that differ only in unspecified choices, declared options and rounding."""

from types import MappingProxyType

import numpy as np

from mutants.base.adaboost_r2 import R2
from mutants.base.bagging import Bagging, Forest
from mutants.base.filtering import Filtering
from mutants.base.multiclass import MulticlassLogitBoost, Multinomial, Samme
from mutants.base.stacking import Stacking, StackingC
from mutants.base.voting import SoftVoting, Voting
from mutants.registry import register_correct


class SinglePrecisionMixin:
    precision = "float32"


class LastTieMixin:
    """Ties go to the last split and class, and a threshold lies at the lower end of its gap."""

    def select_best(self, gain):
        return len(gain) - 1 - gain[::-1].argmax()

    def select_class(self, probabilities):
        return self.class_count - 1 - probabilities[..., ::-1].argmax(axis=-1)

    def compute_threshold(self, low, high):
        return low


MULTICLASS_BOOSTERS = (Samme, Multinomial, MulticlassLogitBoost)
for base in (
    R2,
    Filtering,
    Bagging,
    Forest,
    Stacking,
    StackingC,
    Voting,
    SoftVoting,
    *MULTICLASS_BOOSTERS,
):
    register_correct()(base)
    for prefix, mixin in (("Float32", SinglePrecisionMixin), ("LastTie", LastTieMixin)):
        register_correct()(type(prefix + base.__name__, (mixin, base), {}))


@register_correct()
class ReweightingR2(R2):
    """Fits each learner to the weights, which it does not report, and takes the upper median."""

    resamples = False
    reports_weights = False

    def combine_outputs(self, outputs, alphas):
        return -super().combine_outputs(-outputs, alphas)


@register_correct()
class UnreportedWeightsFiltering(Filtering):
    reports_weights = False


@register_correct()
class Pasting(Bagging):
    """Half of the rows, rounded up, without replacement; a soft vote."""

    declared_options = MappingProxyType({"replacement": False, "sample_share": 0.5})
    uses_soft_voting = True

    def draw_sample(self):
        return self.rng.permutation(self.row_count)[: (self.row_count + 1) // 2]


@register_correct()
class DrawsByWeight(Bagging):
    declared_options = MappingProxyType({"case_weights": "draw"})

    def draw_sample(self):
        return self.rng.choice(self.row_count, self.row_count, p=self.weights / self.weights.sum())

    def compute_fit_weights(self, counts):
        return counts


@register_correct()
class Subspaces(Bagging):
    """Each member sees two features."""

    declared_options = MappingProxyType({"features": 2})

    def draw_sample(self):
        self.features = self.rng.permutation(self.all_rows.shape[1])[:2]
        return super().draw_sample()

    def select_columns(self, rows):
        return self.features

    def describe_member(self):
        return {"features": self.features}


@register_correct()
class RedrawsConstants(Forest):
    """A feature that is constant in the node does not count towards the subset."""

    def select_columns(self, rows):
        order = self.rng.permutation(self.all_rows.shape[1])
        constant = np.ptp(self.all_rows[rows][:, order], axis=0) == 0
        return order[constant.argsort(kind="stable")][: self.get_subset_size()]


@register_correct()
class RowsInFoldOrder(Stacking):
    """The combiner's rows stay in the order of the folds, with their own targets and weights."""

    def record_combiner(self, X, y, query_features, outputs):
        super().record_combiner(X, y, query_features, outputs)
        record = self.combiners[-1]
        order = np.concatenate(self.folds)
        record |= {key: record[key][order] for key in ("X", "y", "weights")}
        return outputs


@register_correct()
class NormalizedFoldWeights(Stacking):
    def get_base_weights(self, rows):
        return self.weights[rows] / self.weights[rows].sum()
