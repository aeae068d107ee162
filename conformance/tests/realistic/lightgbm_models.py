"""LightGBM's wrappers, with each option that the audit models."""

import re
from copy import deepcopy

import lightgbm
import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import expit, softmax

from realistic.data import draw_choice, draw_log_uniform, generate_table
from realistic.trial import Trained


def compute_pseudo_huber_terms(y, scores):
    roots = np.sqrt(1 + ((scores - y) / y.std()) ** 2)
    return (scores - y) / roots, 1 / roots


def compute_logistic_terms(y, scores, w):
    is_binary = scores.ndim == 1
    p = expit(scores) if is_binary else softmax(scores, axis=1)
    targets = y if is_binary else y[:, None] == np.arange(scores.shape[1])
    w = 1 if w is None else w if is_binary else w[:, None]
    return (p - targets) * w, p * (1 - p) * w


# Each objective, with its kind of target.
OBJECTIVES = [
    *[("regression", "real"), ("binary", 2), ("multiclass", 3)] * 3,
    ("regression_l1", "real"),
    ("huber", "real"),
    ("quantile", "real"),
    ("poisson", "count"),
    ("gamma", "positive"),
    ("tweedie", "count"),
    ("cross_entropy", "positive"),
    (compute_pseudo_huber_terms, "real"),
    (compute_logistic_terms, 2),
    (compute_logistic_terms, 3),
]


def train_model(rng, size):
    objective, target = draw_choice(rng, *OBJECTIVES)
    options = [getattr(objective, "__name__", objective)]

    def is_drawn(name, probability):
        options.extend([name] * (rng.random() < probability))
        return options[-1] == name

    layout = {"missing": 0.4, "categorical": 0.3, "sparse": 0.25, "weights": 0.3}
    layout = {name: is_drawn(name, probability) for name, probability in layout.items()}
    table = generate_table(rng, size, target, **layout)
    classes = target if isinstance(target, int) else 0
    y = table.y / table.y.max() if objective == "cross_entropy" else table.y
    X = csr_matrix(table.X) if layout["sparse"] else table.X
    parameters = _draw_parameters(rng, size, is_drawn, objective, table)
    parameters |= _draw_sampling(rng, is_drawn, objective)
    is_saved = not callable(objective) and is_drawn("saved", 0.38)
    w = table.w
    if classes and is_drawn("class_weight", 0.25):
        weights = dict(enumerate(rng.uniform(0.3, 4, classes).tolist()))
        parameters["class_weight"] = draw_choice(rng, "balanced", weights)
        if is_saved:  # a file does not keep them
            counts = np.bincount(y)
            is_balanced = parameters["class_weight"] == "balanced"
            by_class = counts.mean() / counts if is_balanced else np.array([*weights.values()])
            w = by_class[y] * (1 if w is None else w)
    estimator = lightgbm.LGBMClassifier if classes else lightgbm.LGBMRegressor
    model = estimator(objective=objective, n_jobs=1, verbose=-1, **parameters)
    fit = {"sample_weight": table.w, "categorical_feature": table.categorical or "auto"}
    if is_drawn("init_score", 0.15):
        scale = y.std() if target == "real" else 1
        fit["init_score"] = rng.normal(0, 0.3 * scale, (len(y), classes) if classes > 2 else len(y))
    if is_drawn("continued", 0.12):
        rate = draw_choice(rng, model.learning_rate, draw_log_uniform(rng, 0.03, 0.4))
        first = deepcopy(model).set_params(n_estimators=int(rng.integers(2, 8)), learning_rate=rate)
        fit["init_model"] = first.fit(X, y, **fit)
    fit["callbacks"] = []
    if is_drawn("schedule", 0.12):
        rates = model.learning_rate * rng.uniform(0.7, 0.99) ** np.arange(model.n_estimators)
        fit["callbacks"].append(lightgbm.reset_parameter(learning_rate=rates.tolist()))
    if is_drawn("early_stopping", 0.15):
        rows = rng.choice(len(y), 80)
        noisy = np.where(rng.random(80) < 0.3, rng.choice(y, 80), y[rows])
        fit["eval_set"] = [(X[rows], noisy)]
        fit["callbacks"].append(lightgbm.early_stopping(2, verbose=False))
    model.fit(X, y, **fit)
    save = _save_model if is_saved else None
    return Trained(model, X, y, w, fit.get("init_score"), options, save)


def scale_leaf(model, round_index, class_index, node, factor):
    def change(entries):
        leaf = node - (int(entries["num_leaves"][0]) - 1)
        entries["leaf_value"][leaf] = repr(float(entries["leaf_value"][leaf]) * factor)

    return _edit_tree(model, round_index, class_index, change)


def move_threshold(model, round_index, class_index, node, threshold):
    def change(entries):
        entries["threshold"][node] = repr(threshold)

    return _edit_tree(model, round_index, class_index, change)


def _draw_parameters(rng, size, is_drawn, objective, table):
    column_count = table.X.shape[1]
    parameters = {
        "n_estimators": size.draw_round_count(rng),
        "learning_rate": draw_log_uniform(rng, 0.03, 0.4),
        "num_leaves": int(draw_log_uniform(rng, 3, 40)),
        "max_depth": size.limit_depth(draw_choice(rng, None, None, 3, 6)) or -1,
        "min_child_samples": draw_choice(rng, 20, int(rng.integers(2, 40))),
        "random_state": draw_choice(rng, None, int(rng.integers(10**6))),
    }
    # Each option has its probability, and a value.
    candidates = {
        "reg_lambda": (0.5, draw_log_uniform(rng, 1e-3, 30)),
        "reg_alpha": (0.3, draw_log_uniform(rng, 1e-3, 3)),
        "min_split_gain": (0.2, draw_log_uniform(rng, 1e-3, 1)),
        "min_child_weight": (0.3, draw_log_uniform(rng, 1e-3, 5)),
        "max_delta_step": (0.15, draw_log_uniform(rng, 0.2, 3)),
        "max_bin": (0.3, int(rng.integers(8, 256))),
        "subsample_for_bin": (0.1, 150),
        "zero_as_missing": (0.1, True),
        "use_missing": (0.07, False),
        "boost_from_average": (0.07, False),
        "min_data_in_bin": (0.1, int(rng.integers(1, 12))),
        "feature_pre_filter": (0.1, False),
        "enable_bundle": (0.05, False),
        "histogram_pool_size": (0.05, 0.01),
        "extra_trees": (0.04, True),
        draw_choice(rng, "force_row_wise", "force_col_wise"): (0.5, True),
    }
    if objective not in ("regression_l1", "quantile"):  # these refuse the constraints
        signs = rng.integers(-1, 2, column_count)
        signs[table.categorical] = 0
        candidates["monotone_constraints"] = 0.2, signs.tolist()
    groups = [rng.permutation(column_count)[: rng.integers(2, 5)].tolist() for _ in range(3)]
    candidates["interaction_constraints"] = 0.12, groups
    if table.categorical:
        candidates["cat_l2"] = 0.5, draw_log_uniform(rng, 0.1, 30)
        candidates["cat_smooth"] = 0.5, draw_log_uniform(rng, 1, 30)
        candidates["min_data_per_group"] = 0.6, int(rng.integers(5, 100))
        candidates["max_cat_threshold"] = 0.3, int(rng.integers(2, 16))
        candidates["max_cat_to_onehot"] = 0.3, int(rng.integers(2, 16))
    candidates |= {
        "binary": draw_choice(
            rng, {"is_unbalance": (0.4, True)}, {"scale_pos_weight": (0.6, rng.uniform(0.3, 8))}
        ),
        "huber": {"alpha": (1, table.y.std() * rng.uniform(0.2, 2))},
        "quantile": {"alpha": (1, rng.uniform(0.05, 0.95))},
        "poisson": {"poisson_max_delta_step": (0.5, rng.uniform(0.2, 1.2))},
        "tweedie": {"tweedie_variance_power": (1, rng.uniform(1.05, 1.95))},
    }.get(objective, {})
    return parameters | {
        name: value for name, (chance, value) in candidates.items() if is_drawn(name, chance)
    }


def _draw_sampling(rng, is_drawn, objective):
    parameters = {}
    if is_drawn("goss", 0.12):
        rates = {"top_rate": rng.uniform(0.1, 0.5), "other_rate": rng.uniform(0.1, 0.4)}
        parameters = {"data_sample_strategy": "goss", **rates}
    elif is_drawn("bagging", 0.4):
        by_class = objective == "binary" and is_drawn("class_bagging", 0.4)
        names = ["pos_bagging_fraction", "neg_bagging_fraction"] if by_class else ["subsample"]
        parameters = {name: rng.uniform(0.4, 0.98) for name in names}
        parameters["subsample_freq"] = draw_choice(rng, 1, 1, 2, 5)
    for name, probability in ("colsample_bytree", 0.3), ("feature_fraction_bynode", 0.1):
        if is_drawn(name, probability):
            parameters[name] = rng.uniform(0.4, 0.95)
    return parameters


def _save_model(model, directory):
    model.booster_.save_model(directory / "model.txt")
    return directory / "model.txt", None


def _edit_tree(model, round_index, class_index, change):
    """Return a copy of `model` in which `change` has edited the lines of one tree, as lists."""
    changed = deepcopy(model)
    text = re.sub("tree_sizes=.*\n", "", model.booster_.model_to_string())
    head, *trees = text.split("\nTree=")
    index = round_index * model.booster_.num_model_per_iteration() + class_index
    number, *lines = trees[index].split("\n")
    end = lines.index("")
    entries = {name: rest.split() for name, rest in (line.split("=") for line in lines[:end])}
    change(entries)
    lines[:end] = [f"{name}={' '.join(numbers)}" for name, numbers in entries.items()]
    trees[index] = "\n".join([number, *lines])
    changed.booster_.model_from_string("\nTree=".join([head, *trees]))
    vars(changed.booster_).update(
        {name: value for name, value in vars(model.booster_).items() if name != "_handle"}
    )
    return changed
