"""The algorithms for K classes: against those for two, a theorem, and plain NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ensemble_reference as ref
from spec_helpers import assert_close, draw_samples, hp, seeded, weighted_mean


@seeded
@given(draw_samples(2))
def test_samme_for_two_classes_is_adaboost(sample):
    X, y, w = sample
    assert_close(
        ref.samme(X, y, 5, 2, weights=w).scores(X), ref.adaboost(X, y, 5, weights=w).votes(X)
    )


@seeded
@given(draw_samples(2))
def test_multiclass_logitboost_for_two_classes_is_logitboost(sample):
    X, y, w = sample
    expected = [[-F, F] for F in ref.logitboost(X, y, 3, weights=w).scores(X)]
    assert_close(ref.multiclass_logitboost(X, y, 3, 2, weights=w).scores(X), expected)


@seeded
@given(draw_samples(2))
def test_multinomial_boosting_for_two_classes_is_binomial_boosting_in_nats(sample):
    X, y, w = sample
    two = ref.gradient_boosting(X, y, 4, ref.Binomial(), nu=hp.ln2 / 4, weights=w)
    many = ref.multinomial_boosting(X, y, 4, 2, nu=0.5, weights=w)
    assert_close(many.probabilities(X), [[1 - p, p] for p in two.probabilities(X)])


@seeded
@given(st.data(), st.integers(3, 5))
def test_samme_leaves_the_last_learner_at_chance(data, K):
    X, y, w = data.draw(draw_samples(K))
    for done in ref.samme(X, y, 4, K, weights=w).rounds:
        assert_close(weighted_mean(done.missed, done.w), f"{K - 1}/{K}")


def fit_stump(X, u, w):
    """Return the fitted values of the least-squares stump."""
    splits = [column <= threshold for column in X.T for threshold in np.unique(column)[:-1]]
    fits = [np.where(s, *(np.average(u[r], weights=w[r]) for r in (s, ~s))) for s in splits]
    return min(fits, key=lambda fit: w @ (u - fit) ** 2)


def softmax(F):
    return np.exp(F) / np.exp(F).sum(axis=1, keepdims=True)


def fit_float_logitboost(X, Y, w, rounds):
    K = Y.shape[1]
    F = np.zeros(Y.shape)
    for _ in range(rounds):
        P = softmax(F)
        f = np.array(
            [fit_stump(X, (y - p) / (p * (1 - p)), w * p * (1 - p)) for y, p in zip(Y.T, P.T)]
        )
        F = F + (K - 1) / K * (f - f.mean(axis=0)).T
    return F


def fit_float_multinomial(X, Y, w, rounds):
    F = np.tile(np.log(w @ Y / w.sum()), (len(X), 1))
    for _ in range(rounds):
        F = F + 0.1 * np.array([fit_stump(X, u, w) for u in (Y - softmax(F)).T]).T
    return F


@pytest.mark.parametrize("K", [3, 4])
@pytest.mark.parametrize(
    ("fit", "in_floats"),
    [
        (ref.multiclass_logitboost, fit_float_logitboost),
        (ref.multinomial_boosting, fit_float_multinomial),
    ],
)
def test_against_an_implementation_in_floats(fit, in_floats, K):
    rng = np.random.default_rng(K)
    X = rng.normal(size=(25, 2))
    y = np.arange(25) % K
    w = rng.uniform(0.5, 2, 25)
    model = fit(X, y, 4, K, weights=w)
    F = in_floats(X, np.eye(K)[y], w, 4)
    assert_close(model.scores(X), F.tolist(), digits=12)
    assert_close(model.probabilities(X), softmax(F).tolist(), digits=12)
    assert model.predict(X) == F.argmax(axis=1).tolist()
