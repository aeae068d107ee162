"""What is proved of Algorithm 2.1, with t = 2y - 1 and F half the score."""

from dataclasses import dataclass
from math import prod

from hypothesis import assume, given
from hypothesis import strategies as st

from ensemble_reference import adaboost
from spec_helpers import assert_close, draw_samples, hp, seeded, weighted_mean

ROUNDING = hp.mpf(10) ** -50


@dataclass
class Run:
    w: list  # the case weights, with total 1
    rounds: list
    margins: list  # t F, by stage and row

    def __post_init__(self):
        self.errors = [hp.mpf(done.err) for done in self.rounds]
        self.Z = hp.fprod(2 * hp.sqrt(err * (1 - err)) for err in self.errors)
        self.weights_before = [self.w] + [done.w for done in self.rounds]


@st.composite
def draw_runs(draw):
    X, y, w = draw(draw_samples(classes=2))
    model = adaboost(X, y, draw(st.sampled_from([6, 3, 1])), weights=w)
    assume(model.rounds and model.rounds[-1].err > 0)
    margins = [[(2 * y_i - 1) * f / 2 for y_i, f in zip(y, stage)] for stage in model.stages(X)]
    return Run([w_i / hp.fsum(w) for w_i in w], model.rounds, margins)


@seeded
@given(draw_runs())
def test_the_exponential_loss_is_the_product_of_the_normalisers(run):
    assert_close(weighted_mean([hp.exp(-margin) for margin in run.margins[-1]], run.w), run.Z)


@seeded
@given(draw_runs())
def test_the_training_error_falls_exponentially(run):
    error = weighted_mean([margin <= 0 for margin in run.margins[-1]], run.w)
    assert error <= run.Z <= hp.exp(-2 * sum((0.5 - err) ** 2 for err in run.errors))


@seeded
@given(draw_runs())
def test_reweighting_leaves_the_last_learner_at_chance(run):
    for done in run.rounds:
        assert_close(weighted_mean(done.missed, done.w), "1/2")


@seeded
@given(draw_runs())
def test_the_weights_are_the_normalised_exponential_losses(run):
    expected = [w_i * hp.exp(-margin) / run.Z for w_i, margin in zip(run.w, run.margins[-1])]
    assert_close(run.rounds[-1].w, expected)


@seeded
@given(draw_runs())
def test_the_normaliser_of_step_3_is_twice_the_accuracy(run):
    for w, done in zip(run.weights_before, run.rounds):
        raised = [w_i * hp.exp(done.alpha * miss) for w_i, miss in zip(w, done.missed)]
        assert_close(done.w, [w_i / (2 * (1 - done.err)) for w_i in raised])


@seeded
@given(draw_runs())
def test_half_of_alpha_minimises_the_exponential_loss_along_the_learner(run):
    """The loss is convex in the step, so it is least where its slope is zero."""
    for done, margins in zip(run.rounds, run.margins):
        direction = [-1 if miss else 1 for miss in done.missed]
        slopes = [
            -d * hp.exp(-margin - d * done.alpha / 2) for d, margin in zip(direction, margins)
        ]
        assert_close(weighted_mean(slopes, run.w), 0)


@seeded
@given(draw_runs(), st.sampled_from([0.125, 0.25, 0.5, 0]))
def test_the_margin_bound(run, s):
    whole = sum(done.alpha for done in run.rounds) / 2
    share = weighted_mean([margin / whole <= s for margin in run.margins[-1]], run.w)
    bound = prod(2 * hp.sqrt(err ** (1 - s) * (1 - err) ** (1 + s)) for err in run.errors)
    assert share <= bound + ROUNDING
