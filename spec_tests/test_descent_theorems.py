"""What is proved of Algorithm 2.2."""

from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

import ensemble_reference as ref
from spec_helpers import assert_close, draw_samples, hp, seeded, weighted_mean

rates = st.sampled_from([0.125, 0.75, 1])
learners = st.sampled_from([ref.RegressionTree(1), ref.RegressionTree(3), ref.componentwise_linear])


def compute_kernel_weights(X, x):
    closeness = [1 / (1 + hp.fsum(abs(a - b) for a, b in zip(x_i, x))) for x_i in X]
    return [c / hp.fsum(closeness) for c in closeness]


def fit_smoother(X, u, w):
    return lambda x: hp.fdot(compute_kernel_weights(X, x), u)


@seeded
@given(draw_samples(), rates)
def test_a_linear_smoother_has_a_closed_form(sample, nu):
    """f_m = y - (I - νH)^m (y - f_0)."""
    X, y, _ = sample
    model = ref.gradient_boosting(X, y, 3, base_procedure=fit_smoother, nu=nu)
    shrink = hp.eye(len(y)) - nu * hp.matrix([compute_kernel_weights(X, x) for x in X])
    r = hp.matrix(y) - hp.fsum(y) / len(y)
    for done in model.rounds:
        r = shrink * r
        assert_close(done.f, list(hp.matrix(y) - r))


@seeded
@given(draw_samples(), learners, rates)
def test_the_rss_falls_by_a_known_amount_and_residuals_sum_to_zero(sample, learner, nu):
    X, y, w = sample
    model = ref.gradient_boosting(X, y, 4, base_procedure=learner, nu=nu, weights=w)
    residuals = [[y_i - f_i for y_i, f_i in zip(y, f)] for f in model.stages(X)]
    rss = [hp.fdot(w, [r_i**2 for r_i in r]) for r in residuals]
    for done, (before, after) in zip(model.rounds, pairwise(rss), strict=True):
        assert_close(before - after, nu * (2 - nu) * hp.fdot(w, [done.g(x) ** 2 for x in X]))
    assert_close([weighted_mean(r, w) for r in residuals], [0] * 5)


class LongerSteps(ref.Binomial):
    """ν is at most 1, so the rest of a step of 2 ln 2 goes into the gradient."""

    def negative_gradient(self, y, f):
        return super().negative_gradient(y, f) * 2 * hp.ln2


@seeded
@given(draw_samples(classes=2), learners, rates)
def test_the_binomial_loss_never_rises_for_steps_up_to_2_ln_2(sample, learner, nu):
    X, y, w = sample
    model = ref.gradient_boosting(X, y, 5, LongerSteps(), learner, nu, start=2, weights=w)
    risks = [ref.empirical_risk(ref.Binomial(), y, f, w) for f in model.stages(X)]
    assert all(after <= before + 1e-50 for before, after in pairwise(risks))
