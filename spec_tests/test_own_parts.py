"""Base procedures and losses that a user supplies. They may work in plain floats."""

import pytest

import ensemble_reference as ref
from ensemble_reference.examples import LI_HANG_8_1
from every_algorithm import X, fit_fixed_data
from spec_helpers import assert_close


class Quantile(ref.Loss):
    """The pinball loss at the level ¾."""

    def __call__(self, y, f):
        return max(0.75 * (y - f), 0.25 * (f - y))

    def negative_gradient(self, y, f):
        return 0.75 if y > f else -0.25

    def start(self, y, w):
        return 0


@pytest.mark.parametrize("procedure", [ref.RegressionTree(), ref.componentwise_linear])
def test_a_loss_of_ones_own_finds_its_quantile(procedure):
    model = ref.gradient_boosting([[0]] * 5, [1, 2, 3, 4, 5], 200, Quantile(), procedure, "0.3")
    assert_close(model.stages([[0]])[1], ["0.225"])
    assert abs(model.predict([[0]])[0] - 4) < 0.05


def test_a_classifier_of_ones_own():
    def fit_remainder_rule(X, y, w):
        rules = [lambda x, k=k: int(x[0] % 3 == k) for k in range(3)]
        return min(rules, key=lambda g: sum(w_i for x, y_i, w_i in zip(X, y, w) if g(x) != y_i))

    model = ref.adaboost(LI_HANG_8_1.X, LI_HANG_8_1.y, 1, fit_remainder_rule)
    assert model.rounds == []  # its least error is ½
    model = ref.adaboost(LI_HANG_8_1.X, [0, 1, 0, 0, 1, 0, 0, 1, 0, 1], 1, fit_remainder_rule)
    assert_close(model.rounds[0].err, "1/10")
    assert model.predict([[10], [11]]) == [1, 0]


@pytest.mark.parametrize("name", ["squared", "logitboost", "multiclass_logitboost", "multinomial"])
def test_a_learner_in_floats_does_not_lower_the_precision_of_the_sums(name):
    def fit_rounded(kind):
        def procedure(X, u, w):
            g = ref.RegressionTree()(X, u, w)
            return lambda x: kind(float(g(x)))

        return fit_fixed_data(name, base_procedure=procedure).stages(X)

    assert fit_rounded(float) == fit_rounded(ref.real)


def test_a_node_uses_only_the_features_that_it_is_given():
    tree = ref.RegressionTree(2, features=lambda path: [0] if path else [1])
    g = fit_fixed_data("squared", base_procedure=tree).rounds[0].g
    assert (g.feature, g.left.feature) == (1, 0)
