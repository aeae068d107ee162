"""scikit-learn's GradientBoosting."""

from copy import deepcopy

import numpy as np
from scipy.sparse import csc_matrix, csr_matrix
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import DecisionTreeRegressor

from realistic.data import draw_choice, draw_log_uniform, generate_table
from realistic.sklearn_models import draw_options, draw_saver, fit_rounds
from realistic.trial import Trained


def train_model(rng, size):
    losses = ["squared_error", "absolute_error", "huber", "quantile", "exponential"]
    loss = draw_choice(rng, *losses, "log_loss", "log_loss")
    target = {"exponential": 2, "log_loss": draw_choice(rng, 2, 2, 3, 4)}.get(loss, "real")
    is_sparse = rng.random() < 0.2
    table = generate_table(rng, size, target, sparse=is_sparse, weights=rng.random() < 0.4)
    is_regression = target == "real"
    alpha = rng.uniform(0.05, 0.95)
    # About that of the gradients, which is the scale of the limits on a gain.
    variances = {"squared_error": table.y.var(), "huber": table.y.var() * alpha**2}
    variance = variances.get(loss, alpha * (1 - alpha))
    learners = [Ridge(), DecisionTreeRegressor(max_depth=2, random_state=0)]
    options = draw_options(
        rng,
        subsample=(0.5, rng.uniform(0.3, 1)),
        max_features=(0.25, draw_choice(rng, "sqrt", "log2", 2, rng.uniform(0.3, 1))),
        max_leaf_nodes=(0.25, int(rng.integers(3, 20))),
        min_samples_leaf=(0.4, draw_choice(rng, int(rng.integers(2, 30)), rng.uniform(0.01, 0.08))),
        min_samples_split=(
            0.25,
            draw_choice(rng, int(rng.integers(3, 60)), rng.uniform(0.01, 0.2)),
        ),
        min_weight_fraction_leaf=(0.15, rng.uniform(0.005, 0.1)),
        min_impurity_decrease=(0.15, variance * draw_log_uniform(rng, 1e-5, 3e-3)),
        ccp_alpha=(0.15, variance * draw_log_uniform(rng, 1e-5, 3e-3)),
        init=(
            0.2,
            draw_choice(rng, "zero", *learners if is_regression else [LogisticRegression()] * 2),
        ),
        n_iter_no_change=(0.2, int(rng.integers(1, 5))),
        validation_fraction=(0.5, rng.uniform(0.1, 0.3)),
        tol=(0.3, draw_log_uniform(rng, 1e-5, 1e-2)),
        warm_start=(0.15, True),
    )
    seed = int(rng.integers(2**31))
    np.random.seed(seed)
    options["random_state"] = draw_choice(rng, seed, seed, None, np.random.RandomState(seed))
    options |= {"alpha": alpha} if loss in ("huber", "quantile") else {}
    model = (GradientBoostingRegressor if is_regression else GradientBoostingClassifier)(
        loss=loss,
        learning_rate=draw_log_uniform(rng, 0.02, 0.5),
        max_depth=size.limit_depth(int(rng.integers(1, 6))),
        **options,
    )
    X = draw_choice(rng, csr_matrix, csc_matrix)(table.X) if is_sparse else table.X
    fit_rounds(rng, size, model, "n_estimators", X, table.y, sample_weight=table.w)
    names = [loss, *options, *["sparse"] * is_sparse]
    # The copy has its own generator, which later fits cannot advance.
    return Trained(deepcopy(model), X, table.y, table.w, options=names, save=draw_saver(rng))


def scale_leaf(model, round_index, class_index, node, factor):
    model = deepcopy(model)
    model.estimators_[round_index, class_index].tree_.value[node] *= factor
    return model


def move_threshold(model, round_index, class_index, node, threshold):
    model = deepcopy(model)
    model.estimators_[round_index, class_index].tree_.threshold[node] = threshold
    return model
