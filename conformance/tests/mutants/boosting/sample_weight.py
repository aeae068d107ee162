"""Mutants of the handling of sample weights."""

from mutants.base.scalar_booster import ScalarBooster
from mutants.protocol import ADABOOST_OFFERS, list_gradient_offers
from mutants.registry import register_mutant


@register_mutant(is_blind=True)
class DuplicateRowsCountOnce(ScalarBooster):
    """Drops a row that repeats an earlier one, without adding its weight."""

    offers = ADABOOST_OFFERS + list_gradient_offers("squared", "binomial")

    def adjust_sample_weight(self, weights):
        keys = [(*x, y) for x, y in zip(self.request["X"], self.request["y"], strict=True)]
        kept = {}
        for i, key in enumerate(keys):
            if weights[i]:
                kept.setdefault(key, i)
        return [w if kept.get(keys[i]) == i else 0.0 for i, w in enumerate(weights)]


@register_mutant(is_blind=True)
class ZeroWeightBecomesTiny(ScalarBooster):
    """Raises a weight of 0 to 1e-12 of the largest; such a row can get its own leaf."""

    offers = list_gradient_offers("squared", "huber", learners=("tree",))

    def adjust_sample_weight(self, weights):
        tiny = 1e-12 * max(weights)
        return [weight or tiny for weight in weights]
