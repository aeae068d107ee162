"""The reference's quick searches, and its rounded arithmetic, against exact brute force."""

from fractions import Fraction
from itertools import product
from math import prod

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import brute_force
import ensemble_reference as ref
from ensemble_reference.data import read_regression_data
from ensemble_reference.learners import Split
from spec_helpers import assert_close, draw_samples, seeded, to_fraction

WEIGHTS = {
    "equal": (1,),
    "some zero": (0, 1, 2, 3),
    "nearly equal": (1, 1 + 2.0**-52, 1 - 2.0**-53),
    "widely spread": (1, 3, 2.0**-40, 2.0**-70, 2.0**60),
}
CRITERIA = {
    ref.least_error: brute_force.misclassification_error,
    ref.gini: brute_force.gini,
    ref.entropy: brute_force.entropy,
}


def fit(procedure, X, y, w):
    return procedure(*read_regression_data(X, y, w, 50))


def to_nested_tuple(g):
    return (
        (g.feature, g.threshold, to_nested_tuple(g.left), to_nested_tuple(g.right))
        if type(g) is Split
        else g.value
    )


@pytest.mark.parametrize("weights", WEIGHTS)
@seeded
@given(st.data(), st.sampled_from([3, 2, 1]))
def test_regression_trees(weights, data, depth):
    sample = data.draw(draw_samples(weights=WEIGHTS[weights]))
    rows = brute_force.make_rows(*sample)
    expected = brute_force.grow_tree(rows, depth, brute_force.squared_error, brute_force.mean)
    assert_close(to_nested_tuple(fit(ref.RegressionTree(depth), *sample)), expected)


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("criterion", CRITERIA)
@seeded
@given(st.data(), st.sampled_from([3, 2, 1]), st.sampled_from([2, 3]))
def test_classification_trees(criterion, weights, data, depth, classes):
    sample = data.draw(draw_samples(classes, WEIGHTS[weights]))
    rows = brute_force.make_rows(*sample)
    expected = brute_force.grow_tree(rows, depth, CRITERIA[criterion], brute_force.majority)
    assert to_nested_tuple(
        fit(ref.ClassificationTree(depth, criterion), *sample)
    ) == to_nested_reals(expected)


def to_nested_reals(tree):
    return tuple(map(to_nested_reals, tree)) if isinstance(tree, tuple) else ref.real(tree)


@pytest.mark.parametrize("weights", WEIGHTS)
@seeded
@given(st.data())
def test_the_componentwise_linear_fit(weights, data):
    sample = data.draw(draw_samples(weights=WEIGHTS[weights]))
    rows = brute_force.make_rows(*sample)
    g = fit(ref.componentwise_linear, *sample)
    assert_close([g(x) for x, _, _ in rows], brute_force.fit_linear(rows))


@pytest.mark.parametrize("procedure", [ref.RegressionTree(), ref.componentwise_linear])
def test_a_huge_target_of_tiny_weight_hides_no_gain(procedure):
    """LogitBoost gives such a pair to a row that it gets badly wrong."""
    g = fit(procedure, [[0], [0], [1]], [2**600, 1, -2], [Fraction(1, 2**600), 1, 1])
    assert_close([g([0]), g([1])], [2, -2])


def test_values_that_one_double_cannot_tell_apart_are_split():
    X = [["1.00000000000000000002"], ["1.00000000000000000001"]]
    assert ref.adaboost(X, [0, 1], 1).predict(X) == [0, 1]


@pytest.mark.parametrize("y", [[0, 0, 1], [1, 1, 0]])
def test_a_tied_leaf_votes_for_class_0_however_its_weights_round(y):
    for k in range(1, 10):
        w = [Fraction(k, 10), Fraction(1, 7), Fraction(k, 10) + Fraction(1, 7)]
        assert fit(ref.ClassificationTree(), [[0]] * 3, y, w).value == 0


def test_weights_spread_beyond_the_range_of_doubles():
    g = fit(ref.RegressionTree(2), [[0], [1], [2]], [0, 5, 7], [1, "1e-500", "1e-500"])
    assert_close([g([0]), g([1]), g([2])], [0, 5, 7])


def test_a_value_on_the_threshold_goes_left():
    assert ref.adaboost([[0], [2]], [0, 1], 1).predict([[1], [1.0000001]]) == [0, 1]


@settings(seeded, max_examples=60)
@given(draw_samples(2, WEIGHTS["some zero"]), st.sampled_from([1, 2]))
@example(([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0], [1] * 4), 1)  # err = ½ at once
@example(([[0], [0], [0]], [0, 1, 1], [1] * 3), 1)  # err = ½ in round 2
@example(([[0], [1], [2]], [0, 1, 0], [1, 1, 0]), 1)  # err = 0
def test_adaboost_in_exact_fractions(sample, depth):
    X, y, w = sample
    model = ref.adaboost(X, y, 6, ref.ClassificationTree(depth), w)
    expected = list(brute_force.samme(X, y, w, 6, 2, depth))
    assert_close([(to_nested_tuple(done.g), done.err, done.w) for done in model.rounds], expected)
    assert model.predict(X) == [predict_exactly(expected, x, 2) for x in X]


@settings(seeded, max_examples=40)
@given(st.data(), st.sampled_from([3, 4]), st.sampled_from([1, 2]))
def test_samme_in_exact_fractions(data, K, depth):
    X, y, w = data.draw(draw_samples(K, WEIGHTS["some zero"]))
    model = ref.samme(X, y, 5, K, ref.ClassificationTree(depth), w)
    expected = list(brute_force.samme(X, y, w, 5, K, depth))
    assert_close([(to_nested_tuple(done.g), done.err, done.w) for done in model.rounds], expected)
    assert model.predict(X) == [predict_exactly(expected, x, K) for x in X]


def test_a_tied_vote_goes_to_the_lowest_class_however_it_rounds():
    X = [[1, 2], [0, 2], [3, 3], [0, 3], [0, 3], [1, 2]]
    y = [1, 1, 1, 1, 0, 0]
    w = [3, 3, 2, 2, 1, 3]
    grid = list(product(range(4), repeat=2))
    rounds = list(brute_force.samme(X, y, w, 3, 2, 1))
    expected = [predict_exactly(rounds, x, 2) for x in grid]
    for digits in range(45, 55):
        assert ref.adaboost(X, y, 3, weights=w, digits=digits).predict(grid) == expected
        assert ref.samme(X, y, 3, 2, weights=w, digits=digits).predict(grid) == expected


def predict_exactly(rounds, x, K):
    """Return the class of x. A sum of α is the logarithm of a product of fractions."""
    if rounds and rounds[-1][1] == 0:
        return brute_force.predict_row(rounds[-1][0], x)
    odds = [
        prod(
            (K - 1) * (1 - err) / err for g, err, _ in rounds if brute_force.predict_row(g, x) == k
        )
        for k in range(K)
    ]
    return odds.index(max(odds))


@settings(seeded, max_examples=40)
@given(draw_samples(), st.sampled_from(["0.1", "0.6", "1"]))
@example(([[0], [1], [2]], [0, "0.3", "0.7"], [1, 1, 1]), "0.1")
def test_absolute_loss_in_exact_fractions(sample, nu):
    """A residual that is exactly 0 must have the sign 0, though decimals round in binary."""
    X, y, w = sample
    model = ref.gradient_boosting(X, y, 8, ref.Absolute(), ref.RegressionTree(2), nu, weights=w)
    f = [to_fraction(model.start).limit_denominator(100)] * len(y)
    for done in model.rounds:
        U = [(to_fraction(y_i) > f_i) - (to_fraction(y_i) < f_i) for y_i, f_i in zip(y, f)]
        assert done.U == U
        rows = brute_force.make_rows(X, U, w)
        g = brute_force.grow_tree(rows, 2, brute_force.squared_error, brute_force.mean)
        f = [f_i + Fraction(nu) * brute_force.predict_row(g, x) for f_i, x in zip(f, X)]
    assert_close(model.scores(X), f)
