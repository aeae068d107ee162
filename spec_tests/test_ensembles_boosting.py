"""Boosting by filtering and AdaBoost.R2, against their theorems and examples in fractions."""

from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ensemble_reference import BadInput, real
from ensemble_reference.ensembles import adaboost_r2, boost_by_filtering
from ensemble_reference.ensembles.filtering import Hypothesis, compute_majority_error_bound
from ensemble_reference.examples import LI_HANG_8_1
from spec_helpers import (
    assert_close,
    draw_samples,
    hp,
    seeded,
    to_fraction,
    weighted_mean,
)

ROUNDING = Fraction(1, 10**50)


def iterate_majorities(h):
    """Yield each hypothesis that is made of others, at any level."""
    if isinstance(h.parts[0], Hypothesis):
        yield h
        for part in h.parts:
            yield from iterate_majorities(part)


def make_scripted_procedure(*outputs):
    """Return a base procedure whose learners give these outputs on the rows [0], [1], ..."""
    remaining = iter(outputs)
    return lambda X, y, w: (lambda row: lambda x: real(row[int(x[0])]))(next(remaining))


@settings(seeded, max_examples=60)
@given(draw_samples(classes=2), st.integers(1, 2))
def test_schapires_bound_holds_at_every_level(sample, levels):
    X, y, w = sample
    for h in iterate_majorities(boost_by_filtering(X, y, levels, weights=w)):
        a = max(to_fraction(part.err) for part in h.parts)
        assert a <= Fraction(1, 2) + ROUNDING
        assert to_fraction(h.err) <= 3 * a**2 - 2 * a**3 + ROUNDING


def test_schapires_bound_is_reached_by_independent_errors():
    a = Fraction(1, 5)
    misses = [[(i >> j) & 1 for i in range(8)] for j in range(3)]
    w = [a ** sum(row) * (1 - a) ** (3 - sum(row)) for row in zip(*misses)]
    y = [i % 2 for i in range(8)]
    learners = make_scripted_procedure(
        *([y_i ^ miss for y_i, miss in zip(y, row)] for row in misses)
    )
    h = boost_by_filtering([[i] for i in range(8)], y, 1, learners, w)
    assert_close([part.err for part in h.parts], [a] * 3)
    assert_close([h.err, compute_majority_error_bound(real(a))], [Fraction(13, 125)] * 2)


def test_the_three_distributions_on_li_hangs_data():
    X = LI_HANG_8_1.X
    y = LI_HANG_8_1.y
    h = boost_by_filtering(X, y, 1)
    _, h2, h3 = h.parts
    assert_close(h2.D, [Fraction(1, 6 if i in (6, 7, 8) else 14) for i in range(10)])
    assert_close(h3.D, [Fraction(3 <= i <= 8, 6) for i in range(10)])
    assert h.predict(X) == y


def test_filtering_stops_where_a_distribution_is_undefined():
    X = [[0], [1], [2]]
    assert len(boost_by_filtering(X, [0, 1, 1], 1).parts) == 1
    alike = boost_by_filtering(X, [0, 1, 1], 1, make_scripted_procedure([0, 0, 1], [0, 0, 1]))
    assert (len(alike.parts), alike.predict(X)) == (2, [0, 0, 1])


@pytest.mark.parametrize(
    ("loss", "losses"),
    [
        ("linear", [0, 0, 0.25, 1]),
        ("square", [0, 0, 0.0625, 1]),
        ("exponential", [0, 0, 1 - hp.exp(-0.25), 1 - hp.exp(-1)]),
    ],
)
def test_one_round_of_r2(loss, losses):
    model = adaboost_r2(
        [[0], [1], [2], [3]], [0, 0, 1, -4], 1, make_scripted_procedure([0] * 4), loss, nu=0.5
    )
    (done,) = model.rounds
    err = hp.fsum(losses) / 4
    beta = err / (1 - err)
    w = [beta ** ((1 - hp.mpf(l_i)) / 2) for l_i in losses]
    assert_close([done.losses, done.err, done.alpha], [losses, err, hp.ln(1 / beta) / 2])
    assert_close(done.w, [w_i / hp.fsum(w) for w_i in w])


@seeded
@given(draw_samples(weights=(0, 1, 2)))
def test_r2_takes_weights_as_repeated_rows_and_predicts_a_weighted_median(sample):
    X, y, w = sample
    model = adaboost_r2(X, y, 4, loss="square", weights=w)
    rows = [i for i, times in enumerate(w) for _ in range(times)]
    repeated = adaboost_r2([X[i] for i in rows], [y[i] for i in rows], 4, loss="square")
    assert_close([done.err for done in model.rounds], [done.err for done in repeated.rounds])
    if model.rounds and model.rounds[-1].err:
        alphas = [done.alpha for done in model.rounds]
        for x, predicted in zip(X, model.predict(X)):
            values = [done.g(x) for done in model.rounds]
            cost = [weighted_mean([abs(v - c) for v in values], alphas) for c in values]
            assert_close(cost[values.index(predicted)], min(cost))


def test_r2_fits_the_rows_that_are_drawn():
    model = adaboost_r2([[0]] * 5, [0, 0, 0, 3, 30], 1, resample=lambda m, w: [0, 3, 3])
    assert model.predict([[0]]) == [2]


def test_r2_ends_at_a_perfect_learner_or_a_useless_one():
    X = [[0], [1], [2]]
    y = [1, 2, 3]
    perfect = adaboost_r2(X, y, 5, make_scripted_procedure([1, 2, 9], [1, 8, 3], y))
    assert (len(perfect.rounds), perfect.predict(X)) == (3, y)
    with pytest.raises(BadInput, match="no learner"):
        adaboost_r2(X, y, 5, make_scripted_procedure([2, 3, 4])).predict(X)
