"""Mutants of the stopping rule."""

import math

import numpy as np

from mutants.base.booster import Booster
from mutants.base.scalar_arithmetic import dot
from mutants.base.scalar_booster import ScalarBooster
from mutants.protocol import ADABOOST_OFFERS, list_gradient_offers
from mutants.registry import register_mutant


@register_mutant("adaboost.stop")
class StopsBelowHalfError(Booster):
    """The run stops at an error of 0.49."""

    def should_stop(self, error):
        return error >= 0.49


@register_mutant("adaboost.stop")
class StopsWhenSeparated(Booster):
    """The run stops once the ensemble has no training error."""

    def run_adaboost(self):
        for f in super().run_adaboost():
            yield f
            if np.all(self.t * f[self.train_indices] > 0):
                return


@register_mutant("gradient_boosting.stop", loss="huber", learner="linear")
class OneRoundShort(Booster):
    """The initial score counts as a round."""

    def load_request(self, request):
        super().load_request(request)
        self.round_count -= 1


@register_mutant("gradient_boosting.stop", loss="exponential", learner="linear")
class RoundsInOneByte(Booster):
    """At most 255 rounds are run."""

    def load_request(self, request):
        super().load_request(request)
        self.round_count = min(self.round_count, 255)


@register_mutant("gradient_boosting.stop", loss="squared")
class HiddenTolerance(Booster):
    """The run stops once every residual is below 1e-6."""

    def run_gradient_boosting(self):
        for f in super().run_gradient_boosting():
            yield f
            if 0 < np.abs(self.y - f[self.train_indices]).max() < 1e-6:
                return


@register_mutant("logitboost.stop")
class StopsWhenSaturated(Booster):
    """The run stops once every margin is above 10."""

    def run_logitboost(self):
        for f in super().run_logitboost():
            yield f
            if np.all(self.t * f[self.train_indices] > 10):
                return


@register_mutant("logitboost.stop", learner="linear")
class OneRoundOver(Booster):
    """One round too many is run."""

    def load_request(self, request):
        super().load_request(request)
        self.round_count += 1


@register_mutant(is_blind=True)
class StopsNearHalfError(ScalarBooster):
    """Stops at an error of 0.495, not one half."""

    offers = ADABOOST_OFFERS

    def should_stop(self, error):
        return error >= 0.495


@register_mutant(is_blind=True)
class ScalarStopsWhenSeparated(ScalarBooster):
    """Stops once the ensemble, not the learner, has no training error."""

    offers = ADABOOST_OFFERS

    def should_stop_early(self):
        return all(t * f > 0 for t, f in zip(self.t, self.f, strict=True))


@register_mutant(is_blind=True)
class StopsWhenNearlyExact(ScalarBooster):
    """Stops once the residuals are under 1e-6 of the targets' range; shows late."""

    offers = list_gradient_offers("squared", "huber")

    def should_stop_early(self):
        return max(map(abs, self.compute_residuals())) < 1e-6 * (max(self.y) - min(self.y))


@register_mutant("adaboost.stop", is_blind=True)
class UndeclaredEarlyStopping(ScalarBooster):
    """Stops after ten rounds with no new low in the ensemble's training error."""

    def should_stop_early(self):
        wrong = dot([t * f <= 0 for t, f in zip(self.t, self.f, strict=True)], self.w)
        if wrong < self.fit_state.get("low", math.inf):
            self.fit_state.update(low=wrong, round=self.round_number)
        return self.round_number - self.fit_state["round"] >= 10


@register_mutant("adaboost.stop", is_blind=True)
class StopsByUnweightedError(ScalarBooster):
    """Also stops when the learner misses over half the rows, whatever they weigh."""

    def compute_error(self, missed, w):
        self.miss_fraction = sum(missed) / len(missed)
        return super().compute_error(missed, w)

    def should_stop(self, error):
        return super().should_stop(error) or self.miss_fraction > 0.5


@register_mutant("adaboost.stop", is_blind=True)
class StopsWhenErrorSettles(ScalarBooster):
    """Stops once the learner's error is within 1e-4 of the one before."""

    def should_stop(self, error):
        settled = (
            abs(error - self.swap_previous(error)) < 1e-4 and self.round_number > 1 and error > 0
        )
        return settled or super().should_stop(error)


@register_mutant("adaboost.stop", is_blind=True)
class StopsAtConstantLearner(ScalarBooster):
    """After round 1, takes a stump whose leaves agree as a sign that nothing is left to learn."""

    def grow_stump(self, rows, t, w):
        model = super().grow_stump(rows, t, w)
        self.is_constant = len({model(row) for row in rows}) == 1
        return model

    def should_stop(self, error):
        return super().should_stop(error) or (self.is_constant and self.round_number > 1)
