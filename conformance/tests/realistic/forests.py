"""scikit-learn's random forests and extra trees."""

from copy import deepcopy

import numpy as np
import skops.io
from scipy.sparse import csr_matrix
from sklearn import ensemble

from realistic.data import draw_choice, draw_log_uniform, generate_table
from realistic.trial import Trained


def train_model(rng, size):
    criterion = draw_choice(
        rng,
        *("squared_error", "squared_error", "friedman_mse", "absolute_error", "poisson"),
        *("gini", "gini", "entropy", "log_loss"),
    )
    classifies = criterion in ("gini", "entropy", "log_loss")
    target = draw_choice(rng, "count", "positive") if criterion == "poisson" else "real"
    target = draw_choice(rng, 2, 2, 3, 5) if classifies else target
    layout = draw_choice(rng, "dense", "dense", "missing", "sparse")
    table = generate_table(
        rng,
        size,
        target,
        missing=layout == "missing",
        categorical=rng.random() < 0.3,
        sparse=layout == "sparse",
        weights=rng.random() < 0.4,
    )
    X = csr_matrix(table.X) if layout == "sparse" else table.X
    y = np.array([*"edcba"])[table.y] if classifies and rng.random() < 0.3 else table.y
    settings = _draw_settings(rng, table, y, criterion, target if classifies else 0)
    settings["max_depth"] = size.limit_depth(settings.get("max_depth"))
    family = draw_choice(rng, "RandomForest", "RandomForest", "ExtraTrees")
    model_class = getattr(ensemble, family + ("Classifier" if classifies else "Regressor"))
    tree_count = int(rng.integers(5, 9 if criterion == "absolute_error" else 16))
    seed = int(rng.integers(2**31))
    model = model_class(tree_count, criterion=criterion, random_state=seed, **settings)
    if settings.get("warm_start"):
        model.set_params(n_estimators=3, max_depth=4).fit(X, y, table.w)
        model.set_params(n_estimators=tree_count, max_depth=settings["max_depth"])
    model.fit(X, y, table.w)
    options = [family, criterion, layout, *settings, *["weights"] * (table.w is not None)]
    return Trained(model, X, y, table.w, None, options, _save if rng.random() < 1 / 3 else None)


def scale_leaf(model, round_index, class_index, node, factor):
    model = deepcopy(model)
    model.estimators_[round_index].tree_.value[node] *= factor
    return model


def move_threshold(model, round_index, class_index, node, threshold):
    model = deepcopy(model)
    model.estimators_[round_index].tree_.threshold[node] = threshold
    return model


def _draw_settings(rng, table, y, criterion, class_count):
    impurity = {"absolute_error": np.std, "poisson": lambda _: 1.0}.get(criterion, np.var)
    scale = 0.5 if class_count else impurity(table.y)
    # Each option's probability, and its value.
    options = {
        "max_depth": (0.5, int(rng.integers(2, 12))),
        "max_features": (0.6, draw_choice(rng, "sqrt", "log2", None, 2, rng.uniform(0.2, 1))),
        "max_leaf_nodes": (0.2, int(rng.integers(4, 60))),
        "min_samples_leaf": (0.4, draw_choice(rng, int(rng.integers(2, 20)), rng.uniform(0, 0.05))),
        "min_samples_split": (0.3, draw_choice(rng, int(rng.integers(3, 30)), rng.uniform(0, 0.1))),
        "min_weight_fraction_leaf": (0.15, rng.uniform(0, 0.05)),
        "min_impurity_decrease": (0.2, scale * draw_log_uniform(rng, 1e-5, 3e-3)),
        "ccp_alpha": (0.15, scale * draw_log_uniform(rng, 1e-5, 3e-3)),
        "warm_start": (0.1, True),
        "bootstrap": (1, bool(rng.random() < 0.7)),
    }
    if options["bootstrap"][1]:
        options["oob_score"] = 0.4, True
        options["max_samples"] = 0.4, draw_choice(rng, rng.uniform(0.3, 1), 150)
    if class_count:
        weights = {label: draw_log_uniform(rng, 0.3, 5) for label in np.unique(y).tolist()}
        options["class_weight"] = 0.5, draw_choice(rng, "balanced", "balanced_subsample", weights)
    if class_count <= 2:
        options["monotonic_cst"] = 0.15, rng.choice([-1, 0, 0, 1], table.X.shape[1]).tolist()
    return {name: value for name, (share, value) in options.items() if rng.random() < share}


def _save(model, directory):
    path = directory / "model.skops"
    skops.io.dump(model, path)
    return path, None
