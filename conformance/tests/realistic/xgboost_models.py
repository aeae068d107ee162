"""XGBoost's wrappers and boosters, with every option that `audit` verifies."""

import json
from copy import copy, deepcopy

import numpy as np
import pandas as pd
import xgboost
from scipy.sparse import csr_matrix
from scipy.special import expit
from xgboost.callback import LearningRateScheduler

from realistic.data import draw_choice, draw_log_uniform, generate_table
from realistic.trial import Trained

MIN_RATE = 1e-36  # XGBoost refuses a denormal float32
# Each objective, with its kind of target.
OBJECTIVES = [
    *[("reg:squarederror", "real"), ("binary:logistic", 2)] * 3,
    ("reg:absoluteerror", "real"),
    ("reg:pseudohubererror", "real"),
    ("reg:quantileerror", "real"),
    ("count:poisson", "count"),
    ("reg:gamma", "positive"),
    ("reg:tweedie", "count"),
    ("reg:logistic", "real"),
    ("multi:softprob", 3),
    ("multi:softmax", 4),
    ("custom", "real"),
]


def compute_asymmetric_terms(y, scores, sample_weight=1):
    """A custom objective: squared error, which costs three times as much above the target."""
    hessians = np.where(scores > y, 3, 1) * sample_weight
    return hessians * (scores - y), hessians


def train_model(rng, size):
    objective, target = draw_choice(rng, *OBJECTIVES)
    method = draw_choice(rng, *["hist"] * 5, "exact", "exact", "approx")
    layout = draw_choice(
        rng, "array", "array", "sparse", "marker", *["frame"] * 2 * (method != "exact")
    )
    table = generate_table(
        rng,
        size,
        target,
        missing=layout != "sparse" and rng.random() < 0.5,
        categorical=layout == "frame",
        sparse=layout == "sparse",
        weights=rng.random() < 0.3,
    )
    X = _convert_features(table, layout)
    y = (
        expit((table.y - table.y.mean()) / table.y.std())
        if objective == "reg:logistic"
        else table.y
    )
    parameters = _draw_loss_parameters(rng, objective, y) | _draw_tree_parameters(
        rng, method, table
    )
    parameters["max_depth"] = size.limit_depth(parameters.get("max_depth"))
    parameters |= {"missing": -999} if layout == "marker" else {}
    offset = None
    if rng.random() < 0.15:
        shape = (len(y), target) if objective.startswith("multi") else len(y)
        offset = rng.normal(size=shape) / 3
        offset += np.log(y.mean()) if target in ("count", "positive") else 0
    history = draw_choice(rng, *["one fit"] * 5, "early stopping", "continued", "schedule")
    is_custom = objective == "custom"
    form = (
        "wrapper"
        if is_custom
        else draw_choice(rng, "wrapper", "wrapper", "wrapper", "booster", "file", "file")
    )
    estimator_class = xgboost.XGBClassifier if isinstance(target, int) else xgboost.XGBRegressor
    estimator = estimator_class(
        n_estimators=size.draw_round_count(rng), enable_categorical=True, n_jobs=1, **parameters
    )
    _fit_estimator(rng, estimator, history, X, y, sample_weight=table.w, base_margin=offset)
    if history == "continued":  # without a rate of its own, it keeps that of the earlier booster
        config = json.loads(estimator.get_booster().save_config())["learner"]["gradient_booster"]
        parameters["learning_rate"] = float(config["tree_train_param"]["eta"])

    def save(model, directory):
        model.save_model(path := directory / f"model.{suffix}")
        return path, {name: value for name, value in parameters.items() if name != "objective"}

    suffix = draw_choice(rng, "json", "ubj")
    if form == "booster" and layout == "marker":  # a booster does not keep `missing`
        X = table.X
    options = [objective, method, layout, history, form, *parameters]
    options += ["weights"] * (table.w is not None) + ["base_margin"] * (offset is not None)
    model = estimator.get_booster() if form == "booster" else estimator
    return Trained(model, X, y, table.w, offset, options, save if form == "file" else None)


def scale_leaf(model, round_index, class_index, node, factor):
    return _change_condition(model, round_index, class_index, node, lambda value: value * factor)


def move_threshold(model, round_index, class_index, node, threshold):
    return _change_condition(model, round_index, class_index, node, lambda _: threshold)


def _convert_features(table, layout):
    if layout == "frame":
        frame = pd.DataFrame(table.X).add_prefix("x")
        for name in frame.columns[table.categorical]:
            frame[name] = frame[name].map("level {:.0f}".format, "ignore").astype("category")
        return frame
    if layout == "marker":
        return np.nan_to_num(table.X, nan=-999)
    return csr_matrix(table.X) if layout == "sparse" else table.X


def _draw_loss_parameters(rng, objective, y):
    parameters = {
        "reg:pseudohubererror": {"huber_slope": y.std() * draw_log_uniform(rng, 0.5, 5)},
        "reg:quantileerror": {"quantile_alpha": rng.uniform(0.05, 0.95)},
        "reg:tweedie": {"tweedie_variance_power": rng.uniform(1.05, 1.95)},
    }.get(objective, {})
    if objective == "binary:logistic" and rng.random() < 0.4:
        parameters["scale_pos_weight"] = draw_log_uniform(rng, 0.3, 10)
    if not objective.startswith("multi") and rng.random() < 0.15:
        parameters["base_score"] = float(y.mean() * rng.uniform(0.7, 1))
    return parameters | {
        "objective": compute_asymmetric_terms if objective == "custom" else objective
    }


def _draw_tree_parameters(rng, method, table):
    column_count = table.X.shape[1]
    signs = rng.integers(-1, 2, column_count)
    signs[table.categorical] = 0
    groups = [rng.permutation(column_count)[:size].tolist() for size in (2, 3, 3)]
    is_binned = method != "exact"
    has_categories = bool(table.categorical)
    # Each option, with its probability.
    options = [
        (0.8, {"learning_rate": draw_log_uniform(rng, 0.01, 0.5)}),
        (0.8, {"max_depth": int(rng.integers(1, 8))}),
        (0.4, {"min_child_weight": draw_log_uniform(rng, 0.1, 15)}),
        (0.4, {"reg_lambda": draw_log_uniform(rng, 1e-3, 30)}),
        (0.3, {"reg_alpha": draw_log_uniform(rng, 1e-3, 3)}),
        (0.3, {"gamma": draw_log_uniform(rng, 1e-3, 3)}),
        (0.15, {"max_delta_step": draw_log_uniform(rng, 0.2, 5)}),
        (0.4, {"subsample": rng.uniform(0.4, 1)}),
        (0.3, {"colsample_bytree": rng.uniform(0.4, 1)}),
        (0.15, {"colsample_bylevel": rng.uniform(0.4, 1)}),
        (0.15 * is_binned, {"colsample_bynode": rng.uniform(0.4, 1)}),
        (0.7, {"random_state": int(rng.integers(2**31))}),
        (0.05 * is_binned, {"max_cached_hist_node": int(rng.integers(1, 8))}),
        (0.05, {"seed_per_iteration": True}),
        (0.2, {"monotone_constraints": tuple(signs.tolist())}),
        (0.15, {"interaction_constraints": json.dumps(groups)}),
        (0.3 * is_binned, {"max_bin": int(draw_log_uniform(rng, 8, 512))}),
        (0.2 * is_binned, {"grow_policy": "lossguide", "max_leaves": int(rng.integers(3, 32))}),
        (0.05 * is_binned, {"max_leaves": int(rng.integers(3, 32))}),
        (0.6 * has_categories, {"max_cat_to_onehot": int(rng.integers(1, 8))}),
        (0.3 * has_categories, {"max_cat_threshold": int(rng.integers(2, 20))}),
    ]
    drawn = [entries for probability, entries in options if rng.random() < probability]
    return {"tree_method": method} | {k: v for entries in drawn for k, v in entries.items()}


def _fit_estimator(rng, estimator, history, X, y, **options):
    rate = estimator.learning_rate or 0.3
    if history == "early stopping":
        rows = rng.permutation(len(y))[:60]
        # Other targets than the training rows have, so that the validation loss turns soon.
        targets = np.where(rng.random(60) < 0.5, y[rows], rng.permutation(y[rows]))
        estimator.set_params(early_stopping_rounds=int(rng.integers(1, 5)))
        options |= {"eval_set": [(getattr(X, "iloc", X)[rows], targets)], "verbose": False}
    elif history == "schedule":
        rates = rate * rng.uniform(0.8, 0.99) ** np.arange(estimator.n_estimators)
        estimator.set_params(callbacks=[LearningRateScheduler(rates.clip(MIN_RATE).tolist())])
    elif history == "continued":
        first = deepcopy(estimator).set_params(
            n_estimators=int(rng.integers(2, 8)),
            learning_rate=rate * draw_choice(rng, 1, rng.uniform(1, 2)),
        )
        booster = first.fit(X, y, **options).get_booster()
        options["xgb_model"] = draw_choice(
            rng, booster, xgboost.Booster(model_file=booster.save_raw())
        )
    estimator.fit(X, y, **options)


def _change_condition(model, round_index, class_index, node, change):
    """Return a copy of `model`, with its settings, in which one leaf or threshold is changed."""
    is_booster = isinstance(model, xgboost.Booster)
    booster = (model if is_booster else model.get_booster()).copy()
    config = booster.save_config()
    saved = json.loads(booster.save_raw("json"))
    forest = saved["learner"]["gradient_booster"]["model"]
    conditions = forest["trees"][forest["iteration_indptr"][round_index] + class_index][
        "split_conditions"
    ]
    conditions[node] = change(conditions[node])
    booster.load_model(bytearray(json.dumps(saved).encode()))
    booster.load_config(config)
    if is_booster:
        return booster
    changed = copy(model)
    changed._Booster = booster
    return changed
