"""The examples that are worked in print, and one with a closed form."""

from fractions import Fraction
from itertools import product

import pytest

from ensemble_reference import (
    DepthWiseTree,
    Poisson,
    adaboost,
    gradient_boosting,
    gradient_descent,
    newton_boosting,
    real,
    votes,
)
from ensemble_reference.examples import (
    GOLDEN_CYCLE,
    LI_HANG_8_1,
    LI_HANG_8_2,
    POISSON_COUNTS,
    TEXT_VOTE,
    TEXT_VOTE_ALPHAS,
)
from spec_helpers import assert_close, assert_rounds_to, hp


def test_the_vote_of_the_text():
    assert_close(
        votes([real(alpha) for alpha in TEXT_VOTE_ALPHAS], [0, 1, 1, 0, 0]), ["0.52", "0.45"]
    )


@pytest.fixture(scope="module")
def five_voters():
    return adaboost(TEXT_VOTE.X, TEXT_VOTE.y, 5, weights=TEXT_VOTE.sample_weight)


def test_training_recovers_the_vote_of_the_text(five_voters):
    assert [done.g.feature for done in five_voters.rounds] == [2, 3, 0, 1, 4]
    assert_close(
        [done.alpha for done in five_voters.rounds], sorted(TEXT_VOTE_ALPHAS, reverse=True)
    )
    assert_close(five_voters.votes([[0, 1, 1, 0, 0]]), [["0.52", "0.45"]])
    assert five_voters.predict([[0, 1, 1, 0, 0]]) == [0]


def test_the_weighted_vote_overrules_a_plain_majority_at_four_points(five_voters):
    X = list(product((0, 1), repeat=5))
    overruled = [x for x, label in zip(X, five_voters.predict(X)) if label != (sum(x) > 2)]
    assert ["".join(map(str, x)) for x in overruled] == ["00110", "01011", "10100", "11001"]


def test_li_hang_8_1():
    X = LI_HANG_8_1.X
    y = LI_HANG_8_1.y
    model = adaboost(X, y, 3)
    assert_close([done.err for done in model.rounds], ["3/10", "3/14", "2/11"])
    assert [done.g.threshold for done in model.rounds] == [2.5, 8.5, 5.5]
    halves = [done.alpha / 2 for done in model.rounds]
    assert_rounds_to(halves, "0.4236489302 0.6496414921 0.7520386984")
    assert_close(model.rounds[-1].w, ["1/8"] * 3 + ["11/108"] * 3 + ["7/108"] * 3 + ["1/8"])
    assert model.predict(X) == y


def test_li_hang_8_2():
    X = LI_HANG_8_2.X
    y = LI_HANG_8_2.y
    model = gradient_boosting(X, y, 6, nu=1, start=0)
    assert [done.g.threshold for done in model.rounds] == [6.5, 3.5, 6.5, 4.5, 6.5, 2.5]
    rss = [sum((real(y_i) - f_i) ** 2 for y_i, f_i in zip(y, done.f)) for done in model.rounds]
    assert_rounds_to(rss, "1.930008 0.800675 0.478008 0.305559 0.228915 0.172178")
    fit = model.predict([[2], [3], [4], [5], [7]])
    assert_rounds_to(fit, "5.630000 5.818310 6.551644 6.819699 8.950162")


def test_the_golden_ratio_cycle():
    errors = [done.err for done in adaboost(GOLDEN_CYCLE.X, GOLDEN_CYCLE.y, 60).rounds]
    fib = [0, 1]
    while len(fib) < 62:
        fib.append(fib[-2] + fib[-1])
    assert_close(errors, ["1/3"] + [Fraction(fib[m - 1], 2 * fib[m + 1]) for m in range(2, 61)])
    assert_close(errors[-1], (3 - hp.sqrt(5)) / 4, digits=24)


def test_the_first_round_of_the_poisson_counts():
    """The mean is 3, so g = y - 3 and h = 3. G is -5 over two rows, and 5 over the other four."""
    tree = DepthWiseTree(l2=1)
    model = newton_boosting(POISSON_COUNTS.X, POISSON_COUNTS.y, 1, Poisson(), tree, nu="0.5")
    steps = [hp.mpf(-5) / 7] * 2 + [hp.mpf(5) / 13] * 4
    assert_close(model.rounds[0].f, [hp.log(3) + step / 2 for step in steps])


def test_equation_2_1_on_a_quadratic():
    """On x² + 5y², a step a multiplies x by 1 - 2a and y by 1 - 10a."""
    path = gradient_descent(lambda v: [2 * v[0], 10 * v[1]], [1, 2], ["0.05", "0.25", "0.1"])
    assert_close(path, [[1, 2], ["0.9", 1], ["0.45", "-1.5"], ["0.36", 0]])
