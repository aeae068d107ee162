"""Bagging, forests and stacks, against examples in fractions and enumeration."""

from fractions import Fraction
from itertools import combinations, product

import pytest
from hypothesis import given

from ensemble_reference import BadInput, ClassificationTree, RegressionTree, real
from ensemble_reference.averages import mean
from ensemble_reference.data import read_regression_data
from ensemble_reference.ensembles import (
    bagging,
    linear_regression,
    random_forest,
    stacking,
    stacking_c,
)
from ensemble_reference.ensembles.bagging import compute_out_of_bag_probability
from ensemble_reference.ensembles.forest import compute_rank_probability
from ensemble_reference.ensembles.stacking_c import convert_to_probabilities
from spec_helpers import assert_close, draw_samples, hp, seeded

STUMP = RegressionTree(1)
FOUR = [[0], [1], [2], [3]]


def fit_constant(X, y, w):
    return lambda x: mean(y, w)


def test_bagging_averages_and_a_row_in_every_sample_has_no_out_of_bag_value():
    bag = bagging(FOUR, [0, 4, 8, 20], [[0, 0, 1, 1], [0, 2, 2, 2]], fit_constant)
    assert bag.predict([[9]]) == [4]
    assert bag.out_of_bag() == [None, [6], [2], [4]]


def test_bagging_takes_the_plurality():
    bag = bagging(FOUR, [0, 1, 2, 2], [[0], [2], [1], [3]], ClassificationTree(1), classes=3)
    assert (bag.values([[0]]), bag.predict([[0]])) == ([[0.25, 0.25, 0.5]], [2])


def test_over_all_samples_the_bagged_mean_is_the_mean_and_rows_are_left_out_as_stated():
    every = list(product(range(3), repeat=3))
    assert_close(
        bagging(FOUR[:3], [1, 2, 7], every, fit_constant).predict([[0]]), [Fraction(10, 3)]
    )
    left_out = Fraction(sum(0 not in sample for sample in every), len(every))
    assert_close(compute_out_of_bag_probability(real(Fraction(1, 3)), 3), left_out)


@seeded
@given(draw_samples())
def test_a_forest_that_draws_every_feature_is_bagging(sample):
    X, y, w = sample
    draws = [[(i * i + b) % len(y) for i in range(len(y))] for b in range(3)]
    forest = random_forest(X, y, draws, lambda b, path: range(len(X[0])), max_depth=3, weights=w)
    assert forest.predict(X) == bagging(X, y, draws, RegressionTree(3), weights=w).predict(X)


def test_each_node_of_a_forest_keeps_to_its_own_subset():
    X = list(product((0, 1), repeat=3))
    y = [100 * a + 10 * b + c for a, b, c in X]
    subsets = {"": [1, 2], "L": [2], "R": [0, 2]}
    (tree,) = random_forest(X, y, [range(8)], lambda b, path: subsets[path], max_depth=2).members
    assert [node.feature for node in (tree.g, tree.g.left, tree.g.right)] == [1, 2, 0]


@pytest.mark.parametrize("size", [1, 2, 5])
def test_the_chance_of_a_rank_by_enumeration(size):
    best = [min(subset) for subset in combinations(range(1, 6), size)]
    for rank in range(1, 6):
        assert compute_rank_probability(rank, 5, size) == best.count(rank) / len(best)


@seeded
@given(draw_samples())
def test_the_residuals_of_least_squares_are_orthogonal_to_every_column(sample):
    X, y, w = sample
    X, y, w = read_regression_data([[*x, 2 * x[0] + 1] for x in X], y, w, 50)
    plane = linear_regression(X, y, w)
    weighted = [w_i * (y_i - plane(x)) for x, y_i, w_i in zip(X, y, w)]
    assert plane.slopes[-1] == 0
    for column in ([1] * len(y), *zip(*X)):
        assert_close(hp.fdot(weighted, column), 0)


def test_a_stack_learns_from_other_folds_and_predicts_from_all_rows():
    stack = stacking(FOUR, [0, 4, 8, 20], [0, 1, 0, 1], [fit_constant], weights=[3, 1, 1, 1])
    assert [list(z) for z in stack.Z] == [[12], [2], [12], [2]]
    # The combiner is the line through (12, 2) and (2, 12), and the refitted mean is 16/3.
    assert_close(stack.predict([[0]]), [Fraction(26, 3)])


@seeded
@given(draw_samples())
def test_no_target_leaks_into_its_own_fold(sample):
    X, y, w = sample
    folds = [i % 2 for i in range(len(y))]
    moved = [y_i + 50 * (fold == 0) for y_i, fold in zip(y, folds)]
    before, after = (stacking(X, t, folds, [STUMP, fit_constant], weights=w).Z for t in (y, moved))
    assert [a == b for a, b in zip(before, after)] == [fold == 0 for fold in folds]


def test_stacking_c_regresses_each_class_on_its_own_probabilities():
    def fit_class_frequencies(X, y, w):
        return lambda x: [mean([y_i == k for y_i in y], w) for k in range(3)]

    stack = stacking_c(
        [[0]] * 6, [0, 0, 1, 1, 2, 0], 3, [0, 0, 0, 1, 1, 1], [fit_class_frequencies]
    )
    thirds = [[1, 1, 1, 2, 2, 2], [1] * 6, [1, 1, 1, 0, 0, 0]]
    assert_close(stack.Z, [[[Fraction(z, 3)] for z in Z_k] for Z_k in thirds])
    assert_close(stack.probabilities([[0]]), [[Fraction(1, 2), Fraction(1, 3), Fraction(1, 6)]])
    assert stack.predict([[0]]) == [0]


def test_stacking_c_clips_before_it_normalises():
    assert_close(
        convert_to_probabilities([real(v) for v in (-1, 0.25, 3)]), [0, real("0.2"), real("0.8")]
    )
    assert convert_to_probabilities([real(-1), real(0)]) == [0, 0]


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (lambda y: bagging(FOUR, y, [[4]], STUMP), "sample 1 must list whole numbers from 0 to 3"),
        (lambda y: bagging(FOUR, y, [], STUMP), "no samples"),
        (lambda y: bagging(FOUR, y, [[0]], STUMP, weights=y), "only rows of zero weight"),
        (lambda y: random_forest(FOUR, y, [y], lambda b, path: [1]), "the subset at '' in tree 1"),
        (lambda y: stacking(FOUR, y, [0] * 4, [STUMP]), "two folds or more"),
        (lambda y: stacking(FOUR, y, y, []), "at least one base procedure"),
    ],
)
def test_draws_that_cannot_be_used_are_refused(fit, message):
    with pytest.raises(BadInput, match=message):
        fit([0, 1, 2, 3])
