"""Each step of LogitBoost, as it is printed."""

from hypothesis import given

import brute_force
import ensemble_reference as ref
from spec_helpers import assert_close, draw_samples, hp, seeded, to_fraction


def test_logitboost_starts_from_even_odds():
    model = ref.logitboost([[0], [0], [1]], [0, 1, 1], 0)
    assert (model.scores([[0]]), model.probabilities([[0]])) == ([0], [0.5])


@seeded
@given(draw_samples(2))
def test_each_round_of_logitboost_follows_the_printed_formulas(sample):
    X, y, case_weights = sample
    model = ref.logitboost(X, y, 2, weights=case_weights)
    F = [hp.zero] * len(y)
    p = [hp.mpf("0.5")] * len(y)
    for done in model.rounds:
        z = [(y_i - p_i) / (p_i * (1 - p_i)) for y_i, p_i in zip(y, p)]
        w = [c_i * p_i * (1 - p_i) for c_i, p_i in zip(case_weights, p)]
        assert_close([done.z, done.w], [z, w])

        # Two splits may tie, so compare the squared errors.
        rows = brute_force.make_rows(X, [*map(to_fraction, z)], [*map(to_fraction, w)])
        best = brute_force.grow_tree(rows, 1, brute_force.squared_error, brute_force.mean)
        f = [done.f(x) for x in X]
        assert_close(
            hp.fsum(w_i * (z_i - f_i) ** 2 for w_i, z_i, f_i in zip(w, z, f)),
            sum(w_i * (z_i - brute_force.predict_row(best, x)) ** 2 for x, z_i, w_i in rows),
        )

        F = [F_i + f_i / 2 for F_i, f_i in zip(F, f)]
        p = [hp.exp(F_i) / (hp.exp(F_i) + hp.exp(-F_i)) for F_i in F]
        assert_close([done.F, done.p], [F, p])


def test_logitboost_predicts_class_1_only_above_a_score_of_0():
    model = ref.logitboost([[0], [0], [1]], [0, 1, 1], 1)
    assert_close(model.scores([[0], [1]]), [0, 1])
    assert model.predict([[0], [1]]) == [0, 1]
    assert ref.logitboost([[0], [1]], [1, 0], 1).predict([[0], [1]]) == [1, 0]
