"""CatBoost's estimators."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import catboost
import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

from realistic.data import draw_choice, draw_log_uniform, generate_table
from realistic.trial import Trained

TARGETS = {
    **dict.fromkeys(["RMSE", "MAE", "Quantile", "Huber"], "real"),
    **dict.fromkeys(["Poisson", "Tweedie"], "count"),
    "Logloss": 2,
    "CrossEntropy": "positive",
    "MultiClass": 3,
}
SHARES = {
    "weights": 0.3,
    "missing": 0.35,
    "categorical": 0.25,
    "sparse": 0.15,
    "baseline": 0.15,
    "class_weights": 0.5,
    "deterministic": 0.55,
    "iterations": 0.4,
    "gradient": 0.25,
    "borders": 0.4,
    "ignored": 0.1,
    "rsm": 0.15,
    "ordered": 0.08,
    "monotone": 0.15,
    "shrink": 0.1,
    "early_stopping": 0.25,
    "continued": 0.15,
}


def train_model(rng, size):
    loss = draw_choice(rng, *TARGETS, "RMSE", "RMSE", "Logloss", "Logloss")
    policy = draw_choice(rng, *["SymmetricTree"] * 3, "Depthwise", "Lossguide")
    options = _remove_conflicts(
        {name for name in SHARES if rng.random() < SHARES[name]}, loss, policy
    )
    target = int(rng.integers(3, 6)) if loss == "MultiClass" else TARGETS[loss]
    flags = (name in options for name in ("missing", "categorical", "sparse", "weights"))
    table = generate_table(rng, size, target, *flags)
    if loss == "CrossEntropy":
        table.y = table.y / (table.y + table.y.mean())
    if loss in ("Poisson", "Tweedie") and "gradient" in options:
        table.y = table.y / table.y.max()  # on larger counts, a gradient step diverges
    params = _draw_tree_parameters(rng, size, options, policy, table)
    params |= _draw_loss_parameters(rng, options, loss, table)
    X = _convert_features(rng, table, options)
    offset = None
    if "baseline" in options:
        shape = (len(table.y), target) if loss == "MultiClass" else len(table.y)
        offset = rng.normal(size=shape) * (table.y.std() if target == "real" else 1) / 3
    pool = catboost.Pool(X, table.y, table.categorical, weight=table.w, baseline=offset)
    is_classifier = loss in ("Logloss", "CrossEntropy", "MultiClass")
    estimator = catboost.CatBoostClassifier if is_classifier else catboost.CatBoostRegressor
    fit_options = {}
    if "continued" in options:
        rate = params["learning_rate"] * draw_choice(rng, 1, rng.uniform(0.5, 1))
        earlier = params | {"iterations": int(rng.integers(2, 8)), "learning_rate": rate}
        fit_options["init_model"] = estimator(**earlier).fit(pool)
    if "early_stopping" in options:
        # A third of the targets are shuffled, so that the validation loss soon rises.
        y = np.where(rng.random(len(table.y)) < 0.3, rng.permutation(table.y), table.y)
        fit_options["eval_set"] = catboost.Pool(X, y, table.categorical, baseline=offset)
        fit_options["early_stopping_rounds"] = draw_choice(rng, None, 2, 5)
        fit_options["use_best_model"] = rng.random() < 0.8
    model = estimator(**params).fit(pool, **fit_options)
    save = draw_choice(rng, *[None] * 4, _create_saver("cbm"), _create_saver("json"))
    return Trained(model, X, table.y, table.w, offset, [loss, policy, *sorted(options)], save)


def scale_leaf(model, round_index, class_index, node, factor):
    def edit(saved):
        class_count = len(saved["scale_and_bias"][1])
        if "trees" in saved:
            leaf = _list_nodes(saved["trees"][round_index])[node]
            factors = np.where(np.arange(class_count) == class_index, factor, 1)
            leaf["value"] = (leaf["value"] * factors.reshape(np.shape(leaf["value"]))).tolist()
            return
        tree = saved["oblivious_trees"][round_index]
        # Below its leading 1, node + 1 spells the path from the root, which is the lowest bit.
        leaf = int("0" + f"{node + 1:b}"[:0:-1], 2)
        tree["leaf_values"][leaf * class_count + class_index] *= factor

    return edit_model(model, edit)


def move_threshold(model, round_index, class_index, node, threshold):
    def edit(saved):
        if "trees" in saved:
            split = _list_nodes(saved["trees"][round_index])[node]["split"]
        else:
            split = saved["oblivious_trees"][round_index]["splits"][(node + 1).bit_length() - 1]
        split["border"] = float(np.float32(threshold))
        feature = saved["features_info"]["float_features"][split["float_feature_index"]]
        feature["borders"] = sorted({*feature["borders"], split["border"]})
        _renumber_splits(saved)

    return edit_model(model, edit)


def edit_model(model, edit):
    """Return a copy of `model` after `edit` has changed its JSON form."""
    with TemporaryDirectory() as directory:
        path = Path(directory, "model.json")
        model.save_model(str(path), format="json")
        saved = json.loads(path.read_bytes())
        edit(saved)
        path.write_text(json.dumps(saved))
        return type(model)().load_model(str(path), "json")


def _remove_conflicts(options, loss, policy):
    """Return `options` without those that CatBoost refuses beside the others."""
    if policy != "SymmetricTree":
        options -= {"ordered", "monotone"}
    if loss == "MultiClass":
        options -= {"monotone"}
    if loss not in ("Logloss", "MultiClass"):
        options -= {"class_weights"}
    if options & {"baseline", "continued"}:
        options -= {"shrink"}
    if "baseline" in options:
        options -= {"continued"}
    if "categorical" in options:
        options -= {"sparse"}
    if loss in ("MAE", "Quantile") and "monotone" in options:
        options |= {"gradient"}
    return options


def _draw_tree_parameters(rng, size, options, policy, table):
    params = {
        "iterations": size.draw_round_count(rng),
        "learning_rate": draw_log_uniform(rng, 0.02, 0.4),
        "depth": size.limit_depth(int(rng.integers(1, 7))),
        "l2_leaf_reg": draw_choice(rng, 3, draw_log_uniform(rng, 0.1, 30)),
        "grow_policy": policy,
        "score_function": draw_choice(rng, "Cosine", "L2"),
        "nan_mode": draw_choice(rng, "Min", "Max"),
        "random_seed": int(rng.integers(1000)),
        "thread_count": 1,
        "silent": True,
        "allow_writing_files": False,
    }
    params |= (
        draw_choice(
            rng,
            {},
            {"bootstrap_type": "No", "random_strength": draw_log_uniform(rng, 0.1, 10)},
            {"bootstrap_type": "Bayesian", "bagging_temperature": rng.uniform(0, 2)},
            {"bootstrap_type": "Bernoulli", "subsample": rng.uniform(0.5, 1), "random_strength": 0},
            {"bootstrap_type": "MVS", "subsample": rng.uniform(0.5, 1)},
        )
        if "deterministic" not in options
        else {"random_strength": 0}
        | draw_choice(
            rng,
            {"bootstrap_type": "No"},
            {"bootstrap_type": "Bayesian", "bagging_temperature": 0},
            {"bootstrap_type": draw_choice(rng, "Bernoulli", "MVS"), "subsample": 1},
        )
    )
    if policy != "SymmetricTree":
        params["min_data_in_leaf"] = draw_choice(rng, 1, int(rng.integers(2, 60)))
    if policy == "Lossguide":
        params["max_leaves"] = int(rng.integers(3, 24))
    if "borders" in options:
        params["border_count"] = int(draw_log_uniform(rng, 8, 400))
        params["feature_border_type"] = draw_choice(
            rng, "GreedyLogSum", "Median", "Uniform", "UniformAndQuantiles"
        )
    signs = {j: int(draw_choice(rng, -1, 1)) for j in rng.choice(4, 2).tolist()}
    optional = {
        "categorical": {"one_hot_max_size": 64},
        "ignored": {"ignored_features": [int(rng.integers(4))]},
        "rsm": {"rsm": rng.uniform(0.4, 1)},
        "ordered": {"boosting_type": "Ordered"},
        "monotone": {"monotone_constraints": signs},
        "shrink": {
            "model_shrink_rate": draw_log_uniform(rng, 0.001, 0.3),
            "model_shrink_mode": draw_choice(rng, "Constant", "Decreasing"),
        },
    }
    return params | {
        k: v for name in optional if name in options for k, v in optional[name].items()
    }


def _draw_loss_parameters(rng, options, loss, table):
    suffixes = {
        "Quantile": f":alpha={rng.uniform(0.05, 0.95)}",
        "Huber": f":delta={table.y.std() * rng.uniform(0.5, 3)}",
        "Tweedie": f":variance_power={rng.uniform(1.05, 1.95)}",
    }
    params = {"loss_function": loss + suffixes.get(loss, "")}
    if "gradient" in options:
        params |= {"leaf_estimation_method": "Gradient", "leaf_estimation_iterations": 1}
    if "iterations" in options:
        params["leaf_estimation_iterations"] = int(rng.integers(2, 11))
        params["leaf_estimation_backtracking"] = draw_choice(rng, "No", *["AnyImprovement"] * 2)
    if loss in ("RMSE", "Logloss") and not options & {"baseline", "continued"}:
        params["boost_from_average"] = draw_choice(rng, None, True, False)
    if "class_weights" in options:
        params |= draw_choice(
            rng,
            {"class_weights": rng.uniform(0.3, 5, table.y.max() + 1).tolist()},
            {"auto_class_weights": draw_choice(rng, "Balanced", "SqrtBalanced")},
            *[{"scale_pos_weight": rng.uniform(0.5, 8)}] * (loss == "Logloss"),
        )
    return params


def _convert_features(rng, table, options):
    if "sparse" in options:
        return csr_matrix(table.X)
    if not table.categorical:
        return table.X
    frame = pd.DataFrame(table.X).add_prefix("x")
    for name in frame.columns[table.categorical]:
        codes = frame[name].fillna(-1).astype(int)
        labels = codes.map("level {}".format)
        frame[name] = draw_choice(rng, codes, labels, labels.astype("category"))
    return frame


def _create_saver(file_format):
    def save(model, directory):
        path = directory / f"model.{file_format}"
        model.save_model(str(path), format=file_format)
        return path, None

    return save


def _list_nodes(root):
    nodes = [root]
    for node in nodes:
        nodes += (node["left"], node["right"]) if "split" in node else ()
    return nodes


def _renumber_splits(saved):
    """Set each `split_index`, which counts the borders of all features and then the categories."""
    info = saved["features_info"]
    keys = [(f["feature_index"], border) for f in info["float_features"] for border in f["borders"]]
    keys += [
        (-1 - feature["feature_index"], value)
        for feature in info.get("categorical_features", ())
        for value in feature.get("values", ())
    ]
    splits = [split for tree in saved.get("oblivious_trees", ()) for split in tree["splits"] or ()]
    splits += [
        n["split"] for tree in saved.get("trees", ()) for n in _list_nodes(tree) if "split" in n
    ]
    for split in splits:
        is_numeric = "border" in split
        feature = split["float_feature_index"] if is_numeric else -1 - split["cat_feature_index"]
        split["split_index"] = keys.index((feature, split["border" if is_numeric else "value"]))
