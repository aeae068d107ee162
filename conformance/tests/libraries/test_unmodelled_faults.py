"""Faults in further options. Each test predicts the wrong value, which no audit passes silently."""

import signal
import subprocess
import sys
from importlib import import_module

import numpy as np
import pytest

from ensemble_conformance import UsageError, audit
from ensemble_conformance.libraries.lightgbm.generator import draw_rows, seed_blocks
from optional_dependencies import require_package

GRID = [[0, 0], [0, 1], [1, 0], [1, 1]]
UNLIMITED = {"min_data_in_leaf": 1, "min_data_in_bin": 1, "learning_rate": 1, "verbose": -1}


def train_lightgbm(X, y, round_count=1, w=None, schedule=None, **parameters):
    """Return the booster, and `X` as an array."""
    require_package("lightgbm")
    lightgbm = import_module("lightgbm")
    X = np.array(X, float).reshape(len(y), -1)
    data = lightgbm.Dataset(X, np.array(y, float), weight=w)
    callbacks = [lightgbm.reset_parameter(**schedule)] if schedule else []
    parameters = UNLIMITED | {"num_threads": 1} | parameters
    return lightgbm.train(parameters, data, round_count, callbacks=callbacks), X


def assert_no_verdict(reason, model, X, y, w=None):
    report = audit(model, X, y, w)
    assert report.exit_code == 3, report
    assert reason in report.unverified["leaves"]


def assert_known(name, report):
    assert report.ok, report
    assert name in [known.name for known in report.known]


def draw_uniform(seed, count):
    """Return the first `count` numbers of LightGBM's generator."""
    return draw_rows(seed_blocks(seed, count), np.ones(count, bool))[0]


def list_trees(booster):
    return booster.dump_model()["tree_info"]


def train_catboost(x, y, **parameters):
    require_package("catboost")
    plain = {"iterations": 1, "learning_rate": 1, "random_strength": 0, "bootstrap_type": "No"}
    quiet = {"silent": True, "allow_writing_files": False, "thread_count": 1}
    model = import_module("catboost").CatBoost(plain | quiet | parameters)
    return model.fit(np.c_[x], y)


def test_lightgbm_gives_every_row_the_first_rows_mape_hessian():
    x, y, w = np.array([[0, 1, 2], [1, 2, 4], [4, 1, 1]])
    booster, X = train_lightgbm(x, y, w=w, objective="mape", num_leaves=2)
    root = list_trees(booster)[0]["tree_structure"]
    right_weight = np.count_nonzero(x > root["threshold"]) * w[0]
    weights = [root[side]["leaf_weight"] for side in ("left_child", "right_child")]
    assert weights == pytest.approx([w.sum() - right_weight, right_weight])
    assert booster.predict(X) == pytest.approx([1, 1, 4])
    reordered, _ = train_lightgbm(x[::-1], y[::-1], w=w[::-1], objective="mape", num_leaves=2)
    assert reordered.predict(X) == pytest.approx([1, 1, 1])
    assert_no_verdict("mape", booster, X, y, w)


def test_a_lightgbm_forest_averages_zero_for_a_tree_without_a_split():
    y = np.array([10, 10, 12, 12])
    booster, X = train_lightgbm(GRID, y, 4, boosting="rf", feature_fraction=0.5)
    assert [tree["num_leaves"] for tree in list_trees(booster)] == [2, 1, 2, 1]
    assert booster.predict(X) == pytest.approx((y + 0 + y + 0) / 4)
    assert_no_verdict("boosting", booster, X, y)


def test_a_lightgbm_forest_compounds_the_weights_of_goss():
    x = np.arange(20)
    booster, X = train_lightgbm(x, x**2, 3, boosting="rf", data_sample_strategy="goss")
    weights = [tree["tree_structure"]["internal_weight"] for tree in list_trees(booster)]
    # A sample has the top 4 rows, and 2 others times 8. Those two then keep their factor.
    assert weights == [20, 4 + 2 * 8, (2 * 8 + 2) + 2 * 8]
    assert_no_verdict("boosting", booster, X, x**2)


def test_lightgbm_keeps_the_last_features_once_their_fraction_is_one():
    y = np.arange(4)
    booster, X = train_lightgbm(GRID, y, 3, schedule={"feature_fraction": [0.5, 1, 1]})
    (feature,) = np.flatnonzero(booster.feature_importance())
    means = [y[X[:, feature] == x].mean() for x in X[:, feature]]
    assert booster.predict(X) == pytest.approx(means)
    assert means == [0.5, 0.5, 2.5, 2.5]
    assert_no_verdict("reset_parameter", booster, X, y)


def test_lightgbm_keeps_the_last_rows_once_their_fraction_is_one():
    y = np.arange(8)
    # With half the rows or fewer, this corrupts the heap.
    settings = {"schedule": {"bagging_fraction": [0.625, 1, 1]}, "bagging_freq": 1}
    booster, X = train_lightgbm(y, y, 3, learning_rate=0.5, **settings)
    bag = y[draw_uniform(3, 8) < 0.625]
    counts = [tree["tree_structure"]["internal_count"] for tree in list_trees(booster)]
    assert counts == [len(bag)] * 3 != [8] * 3
    sources = bag[bag.searchsorted(y, "right") - 1]  # a threshold lies just below a row of the bag
    assert booster.predict(X) == pytest.approx(sources + (y.mean() - sources) / 2**3)
    assert_no_verdict("the last bag stays", booster, X, y)


def test_lightgbm_draws_no_bag_after_one_with_every_row():
    y = np.arange(4)
    booster, X = train_lightgbm(y, y, 6, learning_rate=0.5, bagging_fraction=0.75, bagging_freq=1)
    drawn = (draw_uniform(3, 6 * 4) < 0.75).reshape(6, 4).sum(axis=1)
    expected = np.where(np.maximum.accumulate(drawn) == 4, 4, drawn).tolist()
    counts = [tree["tree_structure"]["internal_count"] for tree in list_trees(booster)]
    assert counts == expected != drawn.tolist()
    assert_known("final-bag", audit(booster, X, y))


def test_a_lightgbm_depth_schedule_lowers_num_leaves_for_good():
    y = np.arange(4)
    booster, X = train_lightgbm(y, y, 2, schedule={"max_depth": [1, 2]}, num_leaves=4)
    assert [tree["num_leaves"] for tree in list_trees(booster)] == [2**1, 2**1]
    assert_known("lowered-leaf-limit", audit(booster, X, y))
    for settings in {"max_depth": 1}, {"max_depth": 2, "max_leaves": 2}:
        assert not audit(*train_lightgbm(y, y, 2, **settings), y).known


def test_lightgbm_saves_a_reset_parameter_of_the_objective_but_does_not_use_it():
    y = [-8, 8]
    settings = {"objective": "huber", "alpha": 1, "schedule": {"alpha": [1, 4]}}
    booster, X = train_lightgbm([0, 1], y, 2, **settings)
    assert booster.predict(X) == pytest.approx([-1 - 1, 1 + 1])  # each step is the first alpha
    assert "[alpha: 4]" in booster.model_to_string()
    assert audit(booster, X, y).failure.step == "leaf"


def test_a_lightgbm_schedule_restarts_the_generator_of_dart():
    y = np.array([-1, 1])
    settings = {"boosting": "dart", "drop_rate": 0.5, "learning_rate": 0.5}
    schedule = {"learning_rate": lambda index: 0.5 - 1e-9 * (index + 1)}
    without_dropout = pytest.approx(y * (1 - 0.5**8))
    constant, X = train_lightgbm([0, 1], y, 8, **settings)
    assert constant.predict(X) != without_dropout
    assert draw_uniform(4, 1) < 0.5  # each round compares this number of drop_seed with skip_drop
    scheduled, _ = train_lightgbm([0, 1], y, 8, schedule=schedule, **settings)
    assert scheduled.predict(X) == without_dropout
    assert_no_verdict("boosting", scheduled, X, y)


def test_lightgbm_refits_a_median_with_the_mean_gradient():
    y = np.array([10, 20])
    booster, X = train_lightgbm([0, 1], y, objective="l1")
    refitted = booster.refit(X, y)
    assert refitted.predict(X) == pytest.approx(0.9 * y + 0.1 * np.sign(y))
    assert_no_verdict("refit", refitted, X, y)


def test_lightgbm_refits_without_monotone_constraints():
    booster, X = train_lightgbm([0, 1], [0, 1], monotone_constraints=[1])
    y = [1, 0]
    refitted = booster.refit(X, y, decay_rate=0)
    assert refitted.predict(X) == pytest.approx(y)  # each leaf's own mean
    assert_no_verdict("refit", refitted, X, y)


def test_lightgbm_renews_quantized_leaves_without_monotone_constraints():
    settings = {"use_quantized_grad": True, "stochastic_rounding": False}
    settings |= {"num_grad_quant_bins": 16, "monotone_constraints": [1, 0]}
    y = [0, 8, 9, 7]  # from (0, 1) to (1, 1) it decreases
    booster, X = train_lightgbm(GRID, y, quant_train_renew_leaf=True, **settings)
    assert booster.predict(X) == pytest.approx(y, abs=1e-6)  # each leaf's own mean
    assert_no_verdict("use_quantized_grad", booster, X, y)


@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_lightgbm_does_not_encode_the_labels_of_eval_y():
    require_package("lightgbm")
    X = np.c_[[0.0, 1]]
    y = np.array([1, 2])
    model = import_module("lightgbm").LGBMClassifier(n_estimators=2, n_jobs=1, **UNLIMITED)

    def get_losses(**evaluation):
        return model.fit(X, y, **evaluation).evals_result_["valid_0"]["binary_logloss"]

    right, wrong = np.logaddexp(0, [-2, 2])  # the losses of scores of ±2
    assert get_losses(eval_set=[(X.copy(), y.copy())])[0] == pytest.approx(right)
    report = audit(model, X, y, eval_set=(X, y))
    assert (report.verified["losses"], report.known) == (2, [])
    losses = get_losses(eval_X=X.copy(), eval_y=y.copy())
    assert losses[0] == pytest.approx((right + wrong) / 2)  # both labels are above 0
    assert_known("unencoded-labels", audit(model, X, y, eval_set=(X, y)))
    assert "eval_y" in audit(model, X, y).unverified["losses"]
    losses[1] *= 1.001
    assert audit(model, X, y, eval_set=(X, y)).failure.step == "validation"


@pytest.mark.slow
def test_lightgbm_crashes_in_a_refit_with_path_smooth():
    require_package("lightgbm")
    program = (
        "import lightgbm, numpy; X = numpy.c_[[0.0, 1, 2, 3]]; y = X[:, 0];"
        f"lightgbm.train({UNLIMITED | {'path_smooth': 2}}, lightgbm.Dataset(X, y), 1).refit(X, y)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == -signal.SIGSEGV


def test_catboost_weights_relative_errors_by_the_residuals_and_not_the_targets():
    x = [0, 0, 1, 1, 1]
    y = np.array([10, 19, 20, 20, 20])
    model = train_catboost(x, y, loss_function="MAPE")
    residuals = y[:2] - model.get_scale_and_bias()[1]
    by_residual, by_target = (
        np.quantile(y[:2], 0.5, method="inverted_cdf", weights=1 / abs(divisors).clip(min=1))
        for divisors in (residuals, y[:2])
    )
    assert model.predict([0]) == by_residual != by_target
    assert_no_verdict("MAPE", model, np.c_[x], y)
    # Round 1 reaches the optimum 12, and leaves the residuals -2 and 8.
    step = (-1 / 2 + 1 / 8) / (1 / 4 + 1 / 64)
    y = [10, 20, 40, 40]
    model = train_catboost(x[:4], y, loss_function="RMSPE", iterations=2)
    assert model.predict([[0], [1]]) == pytest.approx([12 + step, 40])
    assert_no_verdict("RMSPE", model, np.c_[x[:4]], y)


def test_multilabel_stacking_of_sklearn_gives_the_probability_of_absence():
    require_package("sklearn")
    X = np.c_[[0, 1] * 3]
    y = np.c_[X, 1 - X]
    learner = import_module("sklearn.neighbors").KNeighborsClassifier(1)
    model = import_module("sklearn.ensemble").StackingClassifier([("a", learner)], learner, cv=2)
    model.fit(X, y)
    assert model.predict(X).tolist() == y.tolist()
    assert model.predict_proba(X).tolist() == (1 - y).tolist()
    with pytest.raises(UsageError, match="cannot audit"):
        audit(model, X, y)


def test_a_warm_start_of_sklearn_bagging_loses_the_earlier_samples():
    require_package("sklearn")
    X = np.c_[[0, 1] * 3]
    model = import_module("sklearn.ensemble").BaggingRegressor(n_estimators=2, warm_start=True)
    model.fit(X, X[:, 0]).set_params(n_estimators=3).fit(X, X[:, 0])
    assert (len(model.estimators_), len(model.estimators_samples_)) == (3, 3 - 2)
    with pytest.raises(UsageError, match="cannot audit"):
        audit(model, X, X[:, 0])


@pytest.mark.parametrize("max_rounds", [5, 100])
def test_a_warm_start_of_sklearn_counts_validation_losses_from_the_first_round(max_rounds):
    require_package("sklearn")
    X = np.c_[[0, 1] * 10]
    y = X[:, 0]
    settings = {"learning_rate": 0.5, "n_iter_no_change": 1, "tol": 0.01, "random_state": 0}
    model = import_module("sklearn.ensemble").GradientBoostingRegressor(**settings)
    assert model.fit(X, y).n_estimators_ == 4
    model.set_params(n_estimators=2).fit(X, y)
    model.set_params(n_estimators=max_rounds, warm_start=True).fit(X, y)
    assert model.n_estimators_ == min(2 + 4, max_rounds)
    assert "known fault" in audit(model, X, y).unverified["rounds"]
