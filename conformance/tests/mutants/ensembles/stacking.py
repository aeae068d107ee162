"""Mutants of stacking and StackingC."""

import numpy as np

from mutants.base.ensemble import K_CLASSES
from mutants.base.stacking import Stacking, StackingC
from mutants.registry import register_mutant


@register_mutant("stacking.in_sample")
class InSample(Stacking):
    """The combiner is trained on in-sample predictions."""

    def compute_meta_features(self, j):
        return self.fit_base_learner(j, self.row_indices)[: self.row_count]


@register_mutant("stacking.in_sample", task=K_CLASSES)
class RefittedBeforePredicting(Stacking):
    """The folds are fitted, but one object is shared, so its last fit makes the predictions."""

    def compute_meta_features(self, j):
        super().compute_meta_features(j)
        return self.fit_base_learner(j, self.row_indices)[: self.row_count]


@register_mutant("stacking.folds")
class FoldLeaksOneRow(Stacking):
    """One row of each fold stays in the training data."""

    def get_training_rows(self, fold):
        return super().get_training_rows(fold[1:] if len(fold) > 1 else fold)


@register_mutant("stacking.folds")
class AlwaysTwoFolds(Stacking):
    """The number of folds is ignored."""

    def draw_folds(self, count):
        return super().draw_folds(2)


@register_mutant("stacking.meta")
class MeanOverFolds(Stacking):
    """The meta-features are the mean over all folds' models."""

    def compute_meta_features(self, j):
        return np.mean(
            [
                self.fit_base_learner(j, self.get_training_rows(f))[: self.row_count]
                for f in self.folds
            ],
            axis=0,
        )


@register_mutant("stacking.order")
class LeftInFoldOrder(Stacking):
    """The meta-features stay in the order of the folds, and the targets do not."""

    def restore_row_order(self, predicted):
        return predicted


@register_mutant("stacking.weights")
class FoldsUnweighted(Stacking):
    """The fits to the folds get no weights."""

    def get_base_weights(self, rows):
        return self.weights[rows] ** (len(rows) == self.row_count)


@register_mutant("stacking.weights")
class WeightsByPosition(Stacking):
    """A fold's rows get the first weights, not their own."""

    def get_base_weights(self, rows):
        return self.weights[: len(rows)]


@register_mutant("stacking.weights")
class CombinerUnweighted(Stacking):
    """The combiner gets no weights."""

    def get_combiner_weights(self):
        return np.ones(self.row_count)


@register_mutant("stacking.refit")
class NoRefit(Stacking):
    """The last fold's learners are kept."""

    def refit_learner(self, j):
        return [fit["outputs"] for fit in self.base_fits if fit["learner"] == j][-1]


@register_mutant("stacking.refit")
class RefitUnused(NoRefit):
    """The learners are refitted, but the last fold's predict."""

    def refit_learner(self, j):
        of_last_fold = super().refit_learner(j)
        self.fit_base_learner(j, self.row_indices)
        return of_last_fold


@register_mutant("stacking_c.meta", task={"multiclass": True})
class EveryClassAsInput(StackingC):
    """Each combiner sees the probabilities of all classes."""

    def select_class_columns(self, probabilities, k):
        return probabilities.reshape(len(probabilities), -1)


@register_mutant("stacking_c.meta", task={"multiclass": True})
class NextClassAsInput(StackingC):
    """Each combiner sees the next class's probabilities."""

    def select_class_columns(self, probabilities, k):
        return super().select_class_columns(probabilities, (k + 1) % self.class_count)


@register_mutant("stacking_c.probability", task={"multiclass": True})
class Unclipped(StackingC):
    """The combiners' outputs are not clipped."""

    def clip_outputs(self, values):
        return values


@register_mutant("stacking_c.probability", task={"multiclass": True})
class Unnormalized(StackingC):
    """The combiners' outputs are not normalized."""

    def normalize_outputs(self, values):
        return values
