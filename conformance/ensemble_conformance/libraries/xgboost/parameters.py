"""XGBoost's objectives and parameters, for `check` and `audit`."""

from __future__ import annotations

from collections.abc import Mapping
from math import exp, isnan, nan
from typing import Any, NamedTuple

import xgboost

from ensemble_conformance.core.versions import parse_version
from ensemble_conformance.libraries.parameters import (
    AuditOnly,
    Irrelevant,
    Modelled,
    ParameterTable,
    Unsupported,
    Values,
    drop_default_conventions,
)

RELEASE = parse_version(xgboost.__version__)
NEWTON = {"split": "newton", "leaf": "newton"}
# The parameter for each such field of a case.
LOSS_PARAMETERS = {
    "huber_delta": "huber_slope",
    "tweedie_power": "tweedie_variance_power",
    "quantile": "quantile_alpha",
}
LOG_LINK_LOSSES = "poisson", "gamma", "tweedie"


class Objective(NamedTuple):
    loss: str
    # The conventions that each release changes, oldest first. None restores the default.
    changes: Mapping[str, Mapping[str, Any]]
    since: tuple[int, ...] = ()  # the first release in which it is verified

    def get_conventions(self, release: tuple[int, ...]) -> dict[str, Any]:
        versions = [version for version in self.changes if parse_version(version) <= release]
        return {k: value for version in versions for k, value in self.changes[version].items()}


_LOG_LINK_CHANGES = {"0": NEWTON, "3.5": {"hessian": "blended"}}
OBJECTIVES = {
    "reg:squarederror": Objective("squared", {}),
    "reg:absoluteerror": Objective(
        "absolute",
        {
            "0": {"leaf": "median"},
            "3.4": {**NEWTON, "absolute_gradient": "smoothed", "start": "mean_then_step"},
            "3.5": {"start": None},
        },
        since=(1, 7),
    ),
    "reg:pseudohubererror": Objective(
        "pseudo_huber",
        {"0": {**NEWTON, "start": "zero_then_step"}, "3.5": {"hessian": "secant"}},
        since=(1, 6),
    ),
    "reg:quantileerror": Objective(
        "quantile",
        {
            "3.4": {**NEWTON, "absolute_gradient": "smoothed", "start": "rank"},
            "3.5": {"start": None},
        },
        since=(3, 4),
    ),
    "count:poisson": Objective("poisson", _LOG_LINK_CHANGES),
    "reg:gamma": Objective("gamma", _LOG_LINK_CHANGES),
    "reg:tweedie": Objective("tweedie", _LOG_LINK_CHANGES),
    "binary:logistic": Objective(
        "binomial",
        {
            "0": {**NEWTON, "weight_floor": 1e-16, "start": "zero"},
            "2.0": {"start": "zero_then_step"},
            "3.0": {"start": None},
        },
    ),
    "multi:softprob": Objective(
        "multinomial",
        {
            "0": {**NEWTON, "class_curvature": "doubled", "start": "zero"},
            "3.1": {"start": None},
            "3.5": {"class_curvature": "residual"},
        },
    ),
}
# These train as an objective above does, but predict() differs, which only `audit` verifies.
OUTPUT_VARIANTS = {
    "reg:logistic": "binary:logistic",
    "binary:logitraw": "binary:logistic",
    "multi:softmax": "multi:softprob",
}


def get_tree_method(values: Values) -> str:
    """Return "exact", "approx" or "hist"."""
    if updater := values["updater"]:
        methods = {"grow_colmaker": "exact", "grow_histmaker": "approx"}
        return next((method for name, method in methods.items() if name in updater), "hist")
    default = "exact" if RELEASE < (2,) else "hist"
    return default if values["tree_method"] == "auto" else str(values["tree_method"])


def is_exact(values: Values) -> bool:
    """Return whether the tree method tries every threshold, and not only bin edges."""
    return get_tree_method(values) == "exact"


def samples_nodes(values: Values) -> bool:
    """Return whether features are drawn for each level or node."""
    return bool(min(values["colsample_bylevel"], values["colsample_bynode"]) < 1)


def samples_features(values: Values) -> bool:
    return samples_nodes(values) or values["colsample_bytree"] < 1


def get_positive_weight(loss: str, values: Values, release: tuple[int, ...]) -> float:
    """Return the factor on the weight of each row with y = 1."""
    applies = loss == "binomial" or (loss in ("squared", "gamma") and release < (3, 5))
    return float(values["scale_pos_weight"]) if applies else 1


def get_conventions(loss: str, values: Values, release: tuple[int, ...]) -> dict[str, Any]:
    """Return the conventions of `loss` under the parameter `values`, in XGBoost `release`."""
    objective = next(objective for objective in OBJECTIVES.values() if objective.loss == loss)
    conventions = objective.get_conventions(release) | TABLE.get_conventions(values)
    if conventions.get("leaf") == "median":  # exact trees keep the mean of the gradients
        conventions |= {"leaf": None} if is_exact(values) else {"weighted_median": "lower"}
    if loss == "poisson" and release < (3, 5):
        step = 0.7 if values["max_delta_step"] is None else values["max_delta_step"]
        conventions |= {"leaf_clip": step, "hessian_scale": exp(step)}
    if conventions.get("leaf_clip"):
        conventions["gain"] = "clipped"
    if get_positive_weight(loss, values, release) != 1 and (2,) <= release < (3, 5):
        conventions["start"] = "zero_then_step"  # later releases start at the reweighted mean
    if values["base_score"] is not None:
        conventions["start"] = "zero"
    return drop_default_conventions(**conventions)


def get_category_conventions(values: Values, release: tuple[int, ...]) -> dict[str, Any]:
    """Return the further conventions of a fit with categorical features."""
    one_hot_limit = values["max_cat_to_onehot"] or (4 if release < (3, 5) else 2**32 - 1)
    return {"max_category_set": values["max_cat_threshold"] - 1} | drop_default_conventions(
        max_one_hot=one_hot_limit - 1,
        category_sets="padded",
        missing_category="either",
        category_smoothing=values["reg_lambda"] if release < (3, 5) else 0,
    )


def find_unmodelled_gain(
    conventions: Values, release: tuple[int, ...], has_monotone: bool, has_sets: bool
) -> str | None:
    """Return why the splits of an earlier `release` cannot be verified, if they cannot."""
    is_clipped = "leaf_clip" in conventions
    if release < (3, 4) and "l1" in conventions and (is_clipped or has_monotone):
        return "before 3.4, the gain of a bounded leaf leaves out the L1 penalty"
    has_tied_values = is_clipped or "l1" in conventions
    has_tied_values |= release < (3, 4) and "min_leaf_weight" in conventions
    if release < (3, 5) and has_sets and has_tied_values:
        return "before 3.5, categories are sorted by values that a penalty or a limit has tied"
    return None


NOT_GBTREE = "the booster is not plain gbtree"
# Some have an effect only together with an unsupported parameter.
_IRRELEVANT = """
    cache_opt debug_synchronize disable_default_eval_metric dsplit eval_metric extmem_single_page
    fail_on_invalid_gpu_id feature_weights gpu_id importance_type max_cached_hist_node
    multi_projection_ratio n_jobs normalize_type nthread num_feature num_trees opt_dense_col
    predictor refresh_leaf rng_state sample_type size_leaf_vector sketch_ratio skip_drop
    sparse_threshold updater_seq use_label_encoder validate_parameters verbosity
"""
TABLE = ParameterTable(
    {
        "objective": AuditOnly(
            "reg:squarederror",
            supported=[name for name, entry in OBJECTIVES.items() if entry.since <= RELEASE],
        ),
        "base_score": Modelled(),
        "huber_slope": Modelled(1),
        "tweedie_variance_power": Modelled(1.5),
        "quantile_alpha": Modelled(),
        "num_class": Modelled(0),
        "n_estimators": Modelled(aliases=["num_boost_round"]),
        "learning_rate": Modelled(0.3, ["eta"]),
        "max_depth": Modelled(6),
        "max_leaves": Modelled(0),
        "grow_policy": Modelled("depthwise"),
        "max_bin": Modelled(256),
        "default_direction": Modelled("learn"),
        "min_child_weight": Modelled(1, convention="min_leaf_weight"),
        "reg_alpha": Modelled(0, ["alpha"], "l1"),
        "reg_lambda": Modelled(1, ["lambda"], "l2"),
        "max_delta_step": Modelled(convention="leaf_clip"),  # its default depends on the release
        "subsample": Modelled(1),
        "colsample_bytree": Modelled(1),
        "colsample_bylevel": Modelled(1),
        "colsample_bynode": Modelled(1),
        "seed": Modelled(0, ["random_state"]),
        "seed_per_iteration": Modelled(0),
        "monotone_constraints": Modelled(),
        "interaction_constraints": Modelled(),
        "enable_categorical": Modelled(),
        "feature_types": Modelled(),
        "max_cat_to_onehot": Modelled(),  # its default depends on the release
        "max_cat_threshold": Modelled(64),
        # Exact trees are grown first, and pruned afterwards.
        "min_split_loss": AuditOnly(0, ["gamma"], "min_gain", when=is_exact),
        "scale_pos_weight": AuditOnly(
            1, when=lambda values: values["objective"] in ("reg:squarederror", "reg:gamma")
        ),
        "missing": AuditOnly(nan, when=lambda values: not isnan(float(values["missing"]))),
        "callbacks": AuditOnly(),
        "early_stopping_rounds": AuditOnly(),
        "booster": Unsupported("gbtree", reason=NOT_GBTREE),
        "rate_drop": Unsupported(0, reason=NOT_GBTREE),
        "one_drop": Unsupported(0, reason=NOT_GBTREE),
        "process_type": Unsupported("default"),
        "multi_strategy": Unsupported("one_output_per_tree"),
        "num_target": Unsupported(1),
        "num_parallel_tree": Unsupported(1, reason="each round is a random forest"),
        "boost_from_average": Unsupported(
            1, reason="base_score was set, and not estimated", part="start"
        ),
        "sampling_method": Unsupported(
            "uniform",
            when=lambda values: values["subsample"] < 1,
            reason="gradient-based subsampling is not replayed",
            part="leaves",
        ),
        "tree_method": Unsupported("auto", supported=["hist", "exact", "auto"], part="splits"),
        "updater": Unsupported(
            supported=[None, "grow_quantile_histmaker", "grow_colmaker,prune"], part="splits"
        ),
        "device": Unsupported("cpu", part="splits"),
        **dict.fromkeys(_IRRELEVANT.split(), Irrelevant()),
    },
    none_is_default=True,
    parses_text=True,
)
