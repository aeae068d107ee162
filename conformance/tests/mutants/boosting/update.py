"""Mutants of the score update."""

import numpy as np

from mutants.base.booster import Booster
from mutants.base.scalar_arithmetic import clip, round_to_float32
from mutants.base.scalar_booster import ScalarBooster
from mutants.protocol import GRADIENT_OFFERS, LOGITBOOST_OFFERS
from mutants.registry import register_mutant


@register_mutant("gradient_boosting.update", loss="squared")
class SinglePrecisionScores(Booster):
    """Each new stage is stored in single precision."""

    def update_scores(self, f, step):
        return (f + step).astype(np.float32).astype(float)


@register_mutant("gradient_boosting.update", loss="huber")
class FirstStepUnshrunk(Booster):
    """The first round ignores the learning rate."""

    def update_scores(self, f, step):
        return f + (step / self.learning_rate if self.round_number == 1 else step)


@register_mutant("gradient_boosting.update", loss="absolute")
class LateDecay(Booster):
    """After 100 rounds the learning rate decays."""

    def update_scores(self, f, step):
        return f + step * min(1, 100 / self.round_number)


@register_mutant("gradient_boosting.update", loss="squared", learner="linear")
class SecondStepRepeatsFirst(Booster):
    """If the first two rounds choose one column, its first step is added twice."""

    def select_best(self, gain):
        self.selected_column = super().select_best(gain)
        return self.selected_column

    def update_scores(self, f, step):
        if self.round_number == 1:
            self.first_round = self.selected_column, step
        column, first_step = self.first_round
        return f + (
            first_step if (self.round_number, self.selected_column) == (2, column) else step
        )


@register_mutant("logitboost.update")
class FullNewtonStep(Booster):
    """The update lacks its factor of one half."""

    def update_scores(self, f, step):
        return f + 2 * step


@register_mutant("logitboost.update")
class ClippedScores(Booster):
    """Scores are clipped to [-30, 30]."""

    def update_scores(self, f, step):
        return np.clip(f + step, -30, 30)


@register_mutant("logitboost.update", learner="linear")
class StagesOverwritten(Booster):
    """Every stage after the initial score is one array, updated in place."""

    def report_stages(self, stages):
        return stages[:1] + stages[-1:] * (len(stages) - 1)


@register_mutant(is_blind=True)
class FirstRoundUnshrunk(ScalarBooster):
    """The learning rate applies only from round 2."""

    offers = GRADIENT_OFFERS

    def get_learning_rate(self):
        return 1.0 if self.round_number == 1 else super().get_learning_rate()


@register_mutant(is_blind=True)
class StepNotHalved(ScalarBooster):
    """Adds the whole fit to F, not half."""

    offers = LOGITBOOST_OFFERS

    def run_logitboost(self):
        return ((1.0, model) for _, model in super().run_logitboost())


@register_mutant(is_blind=True)
class ScoresSaturate(ScalarBooster):
    """Keeps F within 50 of zero; shows after 100 rounds on separable data."""

    offers = LOGITBOOST_OFFERS

    def update_scores(self, scores, step_size, model, rows):
        return [
            clip(score, 50.0) for score in super().update_scores(scores, step_size, model, rows)
        ]


@register_mutant("gradient_boosting.update", loss="huber", is_blind=True)
class ScoresKeptInSingle(ScalarBooster):
    """Each new score is stored as float32."""

    def update_scores(self, scores, step_size, model, rows):
        return list(map(round_to_float32, super().update_scores(scores, step_size, model, rows)))


@register_mutant("gradient_boosting.update", loss="absolute", learner="linear", is_blind=True)
class ScoresClampedToTargets(ScalarBooster):
    """Each new score is clamped to the range of the targets."""

    def update_scores(self, scores, step_size, model, rows):
        low = min(self.y)
        high = max(self.y)
        return [
            min(max(f, low), high) for f in super().update_scores(scores, step_size, model, rows)
        ]


@register_mutant("gradient_boosting.update", loss="exponential", is_blind=True)
class UpdateBlendsOldScore(ScalarBooster):
    """Updates as a moving average: (1 - nu) f + nu g."""

    def update_scores(self, scores, step_size, model, rows):
        return super().update_scores([(1 - step_size) * f for f in scores], step_size, model, rows)


@register_mutant("logitboost.update", is_blind=True)
class ScoresRecentered(ScalarBooster):
    """Subtracts the mean over rows after each update, a misreading of the multiclass centering."""

    def update_scores(self, scores, step_size, model, rows):
        new = super().update_scores(scores, step_size, model, rows)
        if rows is self.rows:
            self.shift = sum(new) / len(new)
        return [f - self.shift for f in new]


@register_mutant("logitboost.update", learner="linear", is_blind=True)
class ConfidentRowsFrozen(ScalarBooster):
    """A score beyond 8 in size is no longer updated."""

    def update_scores(self, scores, step_size, model, rows):
        new = super().update_scores(scores, step_size, model, rows)
        return [a if abs(a) > 8 else b for a, b in zip(scores, new, strict=True)]


@register_mutant("gradient_boosting.update", loss="squared", learner="linear", is_blind=True)
class TinyUpdatesSkipped(ScalarBooster):
    """Leaves a score alone if the new one is within 1e-5 of its size."""

    def update_scores(self, scores, step_size, model, rows):
        pairs = zip(scores, super().update_scores(scores, step_size, model, rows), strict=True)
        return [a if abs(b - a) <= 1e-5 * abs(a) else b for a, b in pairs]


@register_mutant("gradient_boosting.update", loss="binomial", is_blind=True)
class UpdateMissesOddRow(ScalarBooster):
    """The update takes training rows in pairs and forgets an odd one at the end."""

    def update_scores(self, scores, step_size, model, rows):
        n = len(self.sample_weight)
        new = super().update_scores(scores, step_size, model, rows)
        cases = zip(self.get_row_indices(rows), scores, new, strict=True)
        return [a if n % 2 and i == n - 1 else b for i, a, b in cases]


@register_mutant("gradient_boosting.update", loss="huber_adaptive", is_blind=True)
class UpdateScaledByRowWeight(ScalarBooster):
    """A training row's step is multiplied by its weight over the largest."""

    def update_scores(self, scores, step_size, model, rows):
        maximum = max(self.sample_weight)
        shares = {i: weight / maximum for i, weight in enumerate(self.sample_weight) if weight > 0}
        cases = zip(self.get_row_indices(rows), scores, rows, strict=True)
        return [f + shares.get(i, 1.0) * step_size * model(row) for i, f, row in cases]


@register_mutant("logitboost.update", is_blind=True)
class StepBufferNotCleared(ScalarBooster):
    """The buffer of steps is never cleared, so each round adds the earlier fits again."""

    def update_scores(self, scores, step_size, model, rows):
        key = rows is self.rows
        self.fit_state[key] = super().update_scores(
            self.fit_state.get(key, [0.0] * len(rows)), step_size, model, rows
        )
        return [f + step for f, step in zip(scores, self.fit_state[key], strict=True)]


@register_mutant("logitboost.update", learner="linear", is_blind=True)
class ScoresRounded(ScalarBooster):
    """Keeps eight decimals of each new score."""

    def update_scores(self, scores, step_size, model, rows):
        return [round(f, 8) for f in super().update_scores(scores, step_size, model, rows)]
