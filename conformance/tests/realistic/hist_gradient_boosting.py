"""scikit-learn's HistGradientBoosting."""

from copy import deepcopy

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from realistic.data import draw_choice, draw_log_uniform, generate_table
from realistic.sklearn_models import draw_options, draw_saver, fit_rounds
from realistic.trial import Trained


def train_model(rng, size):
    losses = ["squared_error", "absolute_error", "quantile", "poisson", "gamma"]
    loss = draw_choice(rng, *losses, *["log_loss"] * 3)
    targets = {"poisson": "count", "gamma": "positive", "log_loss": draw_choice(rng, 2, 2, 3, 4)}
    target = targets.get(loss, "real")
    missing, categorical, weights = rng.random(3) < 0.4
    table = generate_table(rng, size, target, missing, categorical, weights=weights)
    class_count = target if loss == "log_loss" else 0
    column_count = table.X.shape[1]
    signs = [0 if j in table.categorical else int(rng.integers(-1, 2)) for j in range(column_count)]
    groups = [rng.choice(column_count, rng.integers(1, 4), False).tolist() for _ in range(2)]
    class_weights = {k: draw_log_uniform(rng, 0.2, 5) for k in range(class_count)}
    options = draw_options(
        rng,
        max_leaf_nodes=(0.6, draw_choice(rng, None, *rng.integers(2, 32, 4).tolist())),
        max_depth=(0.5, int(rng.integers(1, 8))),
        min_samples_leaf=(0.6, int(rng.integers(3, 40))),
        l2_regularization=(0.5, draw_log_uniform(rng, 1e-3, 30)),
        max_bins=(0.4, int(rng.integers(41 if categorical else 4, 256))),
        max_features=(0.2, rng.uniform(0.3, 1)),
        monotonic_cst=(0.3 * (class_count <= 2), signs),
        interaction_cst=(0.25, draw_choice(rng, "pairwise", "no_interactions", groups, groups)),
        class_weight=(0.4 * (class_count > 0), draw_choice(rng, "balanced", class_weights)),
        early_stopping=(0.3, True),
        n_iter_no_change=(0.7, int(rng.integers(1, 5))),
        validation_fraction=(0.5, draw_choice(rng, None, 40, rng.uniform(0.1, 0.3))),
        scoring=(0.2, "accuracy" if class_count else "r2"),
        tol=(0.3, draw_log_uniform(rng, 1e-5, 1e-2)),
        warm_start=(0.15, True),
    )
    options["max_depth"] = size.limit_depth(options.get("max_depth"))
    options |= {"quantile": rng.uniform(0.05, 0.95)} if loss == "quantile" else {}
    options |= {"categorical_features": table.categorical} if categorical else {}
    seed = int(rng.integers(2**31))
    np.random.seed(seed)
    model = (HistGradientBoostingClassifier if class_count else HistGradientBoostingRegressor)(
        loss=loss,
        learning_rate=draw_log_uniform(rng, 0.02, 0.5),
        random_state=draw_choice(rng, seed, None),
        **options,
    )
    rows = slice(None)
    validation = {}
    if "early_stopping" in options and rng.random() < 0.4:
        rows = slice(50, None)
        validation = {"X_val": table.X[:50], "y_val": table.y[:50]}
    X = table.X[rows]
    y = table.y[rows]
    w = table.w[rows] if weights else None
    fit_rounds(rng, size, model, "max_iter", X, y, sample_weight=w, **validation)
    names = [loss, *options, *validation, *["missing"] * int(missing), *["weights"] * int(weights)]
    # A file with categorical features is refused, and skops cannot save a model that has scored.
    can_save = not categorical and not {"scoring", "early_stopping"} <= options.keys()
    return Trained(model, X, y, w, options=names, save=draw_saver(rng, 0.6 * can_save))


def scale_leaf(model, round_index, class_index, node, factor):
    model = deepcopy(model)
    model._predictors[round_index][class_index].nodes["value"][node] *= factor
    return model


def move_threshold(model, round_index, class_index, node, threshold):
    model = deepcopy(model)
    model._predictors[round_index][class_index].nodes["num_threshold"][node] = threshold
    return model
