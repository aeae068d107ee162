"""Errors in the source text, and claims that are tempting but false. Each test shows one."""

from itertools import pairwise

import ensemble_reference as ref
from ensemble_reference import real
from ensemble_reference.examples import LI_HANG_8_1
from ensemble_reference.logitboost import working_response
from spec_helpers import assert_close, assert_rounds_to, hp

X = LI_HANG_8_1.X
y = LI_HANG_8_1.y
ENDS = [[0], [9]]


def test_exponential_loss_in_algorithm_2_2_is_not_adaboost():
    descent = ref.gradient_boosting(X, y, 1, ref.Exponential(), nu=1, start=0)
    assert_rounds_to(descent.scores(ENDS), "1.000 -0.143")
    assert_rounds_to([f / 2 for f in ref.adaboost(X, y, 1).scores(ENDS)], "0.4236 -0.4236")


def test_it_is_adaboost_with_signed_learners_a_zero_start_and_line_search():
    def fit_line_search_stump(X, U, w):
        g = ref.ClassificationTree()(X, [int(u > 0) for u in U], [abs(u) for u in U])
        agreement = [u * (2 * g(x) - 1) for u, x in zip(U, X)]
        step = hp.findroot(lambda c: sum(a * hp.exp(-c * hp.sign(a)) for a in agreement), 0.5)
        return lambda x: step * (2 * g(x) - 1)

    model = ref.gradient_boosting(X, y, 3, ref.Exponential(), fit_line_search_stump, 1, 0)
    assert_close([2 * f for f in model.scores(X)], ref.adaboost(X, y, 3).scores(X))


def test_binomial_loss_in_algorithm_2_2_is_not_logitboost():
    descent = ref.gradient_boosting(X, y, 1, ref.Binomial(), nu=1, start=0)
    assert_rounds_to(descent.scores(ENDS), "1.443 -0.206")
    assert_rounds_to(ref.logitboost(X, y, 1).scores(ENDS), "1.000 -0.143")


def test_a_margin_is_any_real_number():
    margins = [(2 * y_i - 1) * f / 2 for y_i, f in zip(y, ref.adaboost(X, y, 2).scores(X))]
    assert_rounds_to(sorted(set(margins)), "-0.226 0.226 1.073")


def test_the_surrogates_need_signed_labels():
    """With the label 0 in place of t = -1, the loss would be 1 whatever the score."""
    for loss in (ref.Binomial(), ref.Exponential()):
        assert loss(real(0), real(-1)) < 1 < loss(real(0), real(1))


def test_the_binomial_loss_bounds_the_zero_one_loss_only_in_base_2():
    bits = ref.Binomial()(real(1), real(-0.125))
    assert bits * hp.ln2 < ref.zero_one(real(1), real(-0.125)) < bits


def test_the_logit_of_equation_2_9_is_twice_logitboosts_score():
    model = ref.logitboost(X, y, 3)
    assert_close([ref.logit(p) for p in model.probabilities(X)], [2 * F for F in model.scores(X)])


def test_err_is_a_weighted_training_error():
    second = ref.adaboost(X, y, 2).rounds[1]
    assert sum(second.missed) == 3
    assert_close(second.err, "3/14")


def test_the_regression_losses_are_not_all_squared_error():
    """Twice the residual would then give four times the loss."""
    losses = ref.Squared(), ref.Absolute(), ref.Huber(1)
    assert_close([L(real(4), real(0)) / L(real(2), real(0)) for L in losses], [4, 2, "7/3"])


def test_adaptive_huber_has_no_one_objective():
    model = ref.gradient_boosting(X[:5], [0, 1, 3, 6, 20], 3, ref.AdaptiveHuber())
    assert len({done.loss(real(10), real(0)) for done in model.rounds}) == 3


def test_adaptive_huber_stalls_when_most_residuals_are_zero():
    model = ref.gradient_boosting(X[:5], [1, 1, 1, 6, 20], 3, ref.AdaptiveHuber())
    assert model.scores(X[:5]) == [1] * 5


def test_adaboosts_training_error_can_rise():
    X = [[0], [1], [2], [3], [4]]
    y = [0, 0, 1, 0, 0]
    stages = ref.adaboost(X, y, 6).stages(X)[1:]
    errors = [sum((f > 0) != y_i for f, y_i in zip(stage, y)) for stage in stages]
    assert any(after > before for before, after in pairwise(errors))


def test_the_binomial_loss_is_not_always_below_the_exponential():
    assert ref.Binomial()(real(1), real(-0.25)) > ref.Exponential()(real(1), real(-0.25))


def test_a_logitboost_step_can_make_things_worse():
    """A leaf with one row of each class, at F = 3."""
    p = ref.probability(real(3))
    q = ref.probability(real(-3))
    mean_z = sum(working_response(real(label), p, q) for label in (0, 1)) / 2
    assert_rounds_to([3 + mean_z / 2], "-97.86")
