"""Mutants that carry state between fits. An instance's first fit is correct."""

from mutants.base.booster import Booster
from mutants.base.scalar_booster import ScalarBooster
from mutants.protocol import list_gradient_offers
from mutants.registry import register_mutant


class RefitDetectingBooster(Booster):
    """Knows whether the previous fit had the same data."""

    data = None

    def load_request(self, request):
        super().load_request(request)
        previous = self.data
        self.data = (request["X"], request["y"])
        self.is_refit = previous == self.data


@register_mutant("property.second_fit", algorithm="adaboost")
class WeightsCarriedOver(RefitDetectingBooster):
    """A second fit to the same data begins with the weights that the first ended with."""

    last = ()

    def compute_initial_weights(self):
        carried = self.is_refit and len(self.last) == len(self.y)
        return self.last if carried else super().compute_initial_weights()

    def fit_classifier(self, t, w):
        self.last = w
        return super().fit_classifier(t, w)


@register_mutant("property.second_fit", algorithm="gradient_boosting", loss="huber_adaptive")
class DeltaCarriedOver(Booster):
    """The first round uses the last delta of the fit before."""

    last = None

    def compute_huber_delta(self, r):
        if self.round_number > 1 or self.last is None:
            self.last = super().compute_huber_delta(r)
        return self.last


@register_mutant(
    "property.second_fit", algorithm="gradient_boosting", loss="squared", learner="linear"
)
class RateCompounds(RefitDetectingBooster):
    """A second fit to the same data applies the learning rate twice."""

    def update_scores(self, f, step):
        return f + (self.learning_rate * step if self.is_refit else step)


@register_mutant("property.second_fit", algorithm="logitboost")
class WarmStart(RefitDetectingBooster):
    """A second fit to the same data continues from the scores of the first."""

    last = ()

    def compute_initial_score(self):
        return self.last if self.is_refit and len(self.last) == len(self.all_rows) else 0

    def report_stages(self, stages):
        self.last = stages[-1]
        return stages


@register_mutant(is_blind=True)
class DeltaCachedFromFirstFit(ScalarBooster):
    """Keeps the first delta that it was given; shows on a second fit with another."""

    offers = list_gradient_offers("huber")
    first_delta = None

    def compute_huber_delta(self, residuals):
        self.first_delta = self.first_delta or super().compute_huber_delta(residuals)
        return self.first_delta


@register_mutant(is_blind=True)
class InitialScoreCachedByTargets(ScalarBooster):
    """Reuses the last initial score if y is the same; shows on a second fit with other weights."""

    offers = list_gradient_offers("squared", "binomial")
    cached = (None, None)

    def compute_initial_score(self):
        key = (self.loss, self.y)
        if self.cached[0] != key:
            self.cached = (key, super().compute_initial_score())
        return self.cached[1]
