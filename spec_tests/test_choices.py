"""The reference's choices where the algorithms leave one open, and the number of rounds."""

import pytest

import ensemble_reference as ref
from ensemble_reference.learners import Leaf
from ensemble_reference.newton_trees import Threshold
from every_algorithm import FITS, X
from spec_helpers import assert_close, hp


@pytest.mark.parametrize("name", FITS)
def test_a_fit_has_m_stop_rounds_and_extends_a_shorter_fit(name):
    classes, fit = FITS[name]
    y = [value % (classes or 10) for value in (2, 7, 1, 8, 3, 9, 4, 5)]
    stages = fit(X, y, 2).stages(X)
    assert len(stages) == 3
    assert [fit(X, y, m_stop).stages(X) for m_stop in (0, 1)] == [stages[:1], stages[:2]]


def test_a_tied_split_takes_the_first_feature_and_the_lowest_threshold():
    (done,) = ref.gradient_boosting([[0, 0], [1, 1], [2, 2]], [0, 1, 0], 1).rounds
    assert (done.g.feature, done.g.threshold) == (0, 0.5)


def test_a_split_of_zero_gain_is_not_taken():
    xor = [[0, 0], [0, 1], [1, 0], [1, 1]]
    (done,) = ref.gradient_boosting(
        xor, [0, 1, 1, 0], 1, ref.Squared(), ref.RegressionTree(2)
    ).rounds
    assert done.g == Leaf(0)


@pytest.mark.parametrize("loss", [ref.Huber(100), ref.AdaptiveHuber()])
def test_huber_loss_starts_at_the_median(loss):
    assert ref.gradient_boosting([[0]] * 4, [0, 1, 2, 9], 0, loss).start == 1.5


def test_the_adaptive_delta_is_the_midpoint_median_of_the_absolute_residuals():
    (done,) = ref.gradient_boosting([[0]] * 4, [0, 1, 2, 9], 1, ref.AdaptiveHuber()).rounds
    assert (done.loss.delta, done.U) == (1, [-1, -0.5, 0.5, 1])


def test_a_perfect_learner_decides_alone_and_ends_the_fit():
    rows = [[x] for x in range(6)]
    y = [1, 0, 0, 0, 1, 0]
    model = ref.adaboost(rows, y, 9, ref.ClassificationTree(2, ref.gini))
    assert [done.alpha == hp.inf for done in model.rounds] == [False, True]
    assert model.predict(rows) == y


def test_a_learner_at_chance_ends_the_fit_without_a_vote():
    assert len(ref.adaboost([[0]] * 3, [0, 1, 1], 9).rounds) == 1


def test_the_quantile_loss_has_no_hessian_and_the_middle_subgradient_at_0():
    loss = ref.Quantile(0.25)
    residuals = [ref.real(r) for r in (1, 0, -1)]
    assert [loss.negative_gradient(r, ref.real(0)) for r in residuals] == [0.25, -0.25, -0.75]
    assert [loss.hessian(r, ref.real(0)) for r in residuals] == [0, 0, 0]


def test_a_tied_newton_split_takes_the_first_feature_then_missing_values_on_the_right():
    (done,) = ref.newton_boosting([[0, 0], [1, 1], [2, 2]], [0, 1, 0], 1).rounds
    assert done.tree.condition == Threshold(0, 0.5, missing_left=False)
    (done,) = ref.newton_boosting([[0], [1], [None]], [-1, 1, 0], 1).rounds
    assert done.tree.condition == Threshold(0, 0.5, missing_left=False)


def test_of_tied_leaves_the_oldest_is_split_and_of_siblings_the_left():
    def fit(y, max_leaves):
        learner = ref.LeafWiseTree(max_leaves=max_leaves)
        rows = [[x] for x in range(len(y))]
        return ref.newton_boosting(rows, y, 1, base_procedure=learner, nu=1).scores(rows)

    assert_close(fit([0, 2, 10, 12], 3), [0, 2, 11, 11])
    assert_close(fit([0, 2, 10, 12, 100, 102], 4), [1, 1, 11, 11, 100, 102])


def test_a_row_that_is_sampled_twice_counts_twice_and_weights_are_not_rescaled():
    learner = ref.DepthWiseTree(l2=1)
    model = ref.newton_boosting(
        [[0]] * 3, [1, 6, 99], 1, ref.Squared(), learner, 1, 0, samples=[[0, 0, 1]]
    )
    assert model.scores([[0]]) == [(2 * 1 + 6) / (3 + 1)]


def test_an_offset_replaces_the_best_constant_and_adds_to_a_given_one():
    for start, expected in (None, [1, 2]), (5, [6, 7]):
        model = ref.newton_boosting([[0], [1]], [8, 9], 0, start=start, offset=[1, 2])
        assert model.scores([[0], [1]], [1, 2]) == expected


def test_a_leaf_without_a_hessian_needs_an_l2_penalty():
    with pytest.raises(ref.BadInput, match="l2"):
        ref.newton_boosting([[0], [1]], [0, 1], 1, ref.Absolute())


@pytest.mark.parametrize(("min_gain", "is_split"), [("1.49", True), ("1.51", False)])
def test_the_penalties_of_binomial_loss_convert_to_those_of_libraries(min_gain, is_split):
    """At p = ½, with l1 = ½ and l2 = 2, each side has G = ±2 and H = 1: it gains 1.5²/3."""
    l1 = 2 * hp.mpf("0.5") / hp.ln2
    learner = ref.DepthWiseTree(l1=l1, l2=4 * 2 / hp.ln2, min_gain=hp.mpf(min_gain) / hp.ln2)
    model = ref.newton_boosting([[0], [1]], [0, 1], 1, ref.Binomial(), learner, 1, weights=[4, 4])
    assert_close([2 * f for f in model.scores([[0], [1]])], [-0.5 * is_split, 0.5 * is_split])
