"""LightGBM's objectives and parameters, for `check` and `audit`."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from math import ceil, exp
from typing import Any

from ensemble_conformance.libraries.parameters import (
    AuditOnly,
    Irrelevant,
    Modelled,
    ParameterTable,
    Unsupported,
    Values,
    drop_default_conventions,
)

NEWTON = {"split": "newton", "leaf": "newton"}
BALANCED = {"class_balance": "mean"}
QUANTILE = {
    "start": "linear",
    "sign_of_zero": -1,
    "leaf": "median",
    "median": "linear",
    "weighted_median": "any",
}
LOSS_PARAMETERS = {
    "huber_delta": "alpha",
    "quantile": "alpha",
    "tweedie_power": "tweedie_variance_power",
}
# Each loss: its conventions, and the objective's name followed by its aliases.
OBJECTIVES: dict[str, tuple[dict[str, Any], str]] = {
    "squared": ({}, "regression regression_l2 l2 mse mean_squared_error l2_root rmse"),
    "absolute": ({"leaf": "median"}, "regression_l1 l1 mae mean_absolute_error"),
    "huber": ({"start": "mean"}, "huber"),
    "binomial": (NEWTON, "binary cross_entropy xentropy"),
    "multinomial": ({**NEWTON, "class_curvature": "friedman"}, "multiclass softmax"),
    "poisson": (NEWTON, "poisson"),
    "gamma": (NEWTON, "gamma"),
    "tweedie": (NEWTON, "tweedie"),
    "quantile": (QUANTILE, "quantile"),
}
LOSSES = {name: loss for loss, (_, names) in OBJECTIVES.items() for name in names.split()}


def get_conventions(loss: str, values: Values, features: Collection[str] = ()) -> dict[str, Any]:
    """Return the conventions of `loss` under `values`, for the protocol's `features`."""
    conventions = OBJECTIVES[loss][0] | TABLE.get_conventions(values)
    if not values["boost_from_average"]:
        conventions["start"] = "zero"
    if loss == "poisson":
        conventions["hessian_scale"] = exp(values["poisson_max_delta_step"])
    if values["max_delta_step"] > 0:
        conventions |= {"leaf_clip": values["max_delta_step"], "gain": "clipped"}
    if "missing_values" in features:
        conventions["unseen_missing"] = "zero"
    if "monotone_constraints" in features:
        conventions["parent_gain"] = "unconstrained"
        conventions["l1_gain"] = values["lambda_l1"] and "thresholded"
    if "categorical_features" in features:
        conventions |= {
            "max_one_hot": values["max_cat_to_onehot"] - 1,  # one bin holds the missing values
            "category_smoothing": values["cat_smooth"],
            "min_category_rows": max(ceil(values["cat_smooth"]) - 0.5, 0),  # of rounded estimates
            "min_category_group": values["min_data_per_group"],
            "max_category_set": values["max_cat_threshold"],
            "category_sets": "half",
            "missing_category": "apart",
            "category_l2": values["cat_l2"],
        }
    return drop_default_conventions(**conventions, unsplit_tree="skipped")


def get_offer_conventions(loss: str, values: Values, features: Collection[str]) -> dict[str, Any]:
    """Return the same for `check`, which also declares class weights and feature samples."""
    conventions = get_conventions(loss, values, features)
    if min(values["feature_fraction"], values["feature_fraction_bynode"]) < 1:
        conventions["column_sampling"] = "any"
    if loss == "binomial" and _has_binary_weights(values):
        is_balanced = values["is_unbalance"]
        weights = {"class_weights": [1, values["scale_pos_weight"]]}
        conventions |= {"class_balance": "largest"} if is_balanced else weights
        conventions["start_weights"] = "case"
    if loss in ("binomial", "multinomial") and values["class_weight"]:
        weights_by_index = _list_class_weights(values["class_weight"])
        conventions |= {"class_weights": weights_by_index} if weights_by_index else BALANCED
    return conventions


def list_used_features(values: Values) -> list[str]:
    """Return the protocol's features that an estimator with `values` uses."""
    features = {
        "missing_values": values["use_missing"],
        "categorical_features": values["categorical_feature"] not in (None, "auto"),
        "monotone_constraints": has_monotone_constraints(values),
        "interaction_constraints": values["interaction_constraints"],
        "max_leaves": values["num_leaves"] != TABLE.parameters["num_leaves"].default,
        "subsample": values["bagging_fraction"] < 1 and values["bagging_freq"] > 0,
    }
    return [*filter(features.get, features)]


def _has_binary_weights(values: Values) -> bool:
    is_weighted = values["is_unbalance"] or values["scale_pos_weight"] != 1
    return bool(is_weighted and values["objective"] in (None, "binary"))


def _list_class_weights(class_weight: Any) -> list[float]:
    """Return the positive weights of a dictionary whose keys are 0 to K - 1, and else none."""
    if not isinstance(class_weight, dict):
        return []
    weights = [float(class_weight.get(index, 0)) for index in range(len(class_weight))]
    return weights if all(weight > 0 for weight in weights) else []


def _has_other_class_weights(values: Values) -> bool:
    """Return whether no convention describes `class_weight`."""
    is_described = values["class_weight"] == "balanced" or _list_class_weights(
        values["class_weight"]
    )
    return not is_described or _has_binary_weights(values)


def has_monotone_constraints(values: Values) -> bool:
    return "1" in str(values["monotone_constraints"])


class _Table(ParameterTable):
    def resolve(self, given: Values, defaults: Values | None = None) -> dict[str, Any]:
        """Of two aliases, LightGBM takes the shorter, and then the first in alphabetical order."""
        names = sorted(given, key=lambda name: (len(name), name), reverse=True)
        values = super().resolve({name: given[name] for name in names}, defaults)
        if values["boosting"] == "goss":  # the spelling before 4.0
            values |= {"boosting": "gbdt", "data_sample_strategy": "goss"}
        return values


_CLASS_BAGGING = AuditOnly(1, when=lambda values: values["bagging_freq"] > 0)
_WEIGHTED_GAINS = Unsupported(reason="the gains were weighted by feature", part="splits")
# Each key is a parameter's name followed by its aliases.
_PARAMETERS = {
    "objective app application loss objective_type": AuditOnly(supported=[None, *LOSSES]),
    "alpha": Modelled(0.9),
    "poisson_max_delta_step": Modelled(0.7),
    "tweedie_variance_power": Modelled(1.5),
    "num_class num_classes": Modelled(1),
    "boost_from_average": Modelled(True),
    "num_iterations max_iter n_estimators n_iter nrounds num_boost_round num_iteration num_round"
    " num_rounds num_tree num_trees": Modelled(100),
    "learning_rate eta shrinkage_rate": Modelled(0.1),
    "max_depth": Modelled(-1),
    "num_leaves max_leaf max_leaf_nodes max_leaves num_leaf": Modelled(31),
    "lambda_l1 l1_regularization reg_alpha": Modelled(0, convention="l1"),
    "lambda_l2 l2_regularization lambda reg_lambda": Modelled(0, convention="l2"),
    "min_gain_to_split min_split_gain": Modelled(0, convention="min_gain"),
    "min_data_in_leaf min_child_samples min_data min_data_per_leaf min_samples_leaf": Modelled(
        20, convention="min_leaf_rows"
    ),
    "min_sum_hessian_in_leaf min_child_weight min_hessian min_sum_hessian"
    " min_sum_hessian_per_leaf": Modelled(1e-3, convention="min_leaf_weight"),
    "max_bin max_bins": Modelled(255),
    "min_data_in_bin": Modelled(3),
    "bin_construct_sample_cnt subsample_for_bin": Modelled(200_000),
    "data_random_seed data_seed": Modelled(1),
    "feature_pre_filter": Modelled(True),
    "use_missing": Modelled(True),
    "bagging_freq subsample_freq": Modelled(0),
    "cat_l2": Modelled(10),
    "max_cat_to_onehot": Modelled(4),
    "max_cat_threshold": Modelled(32),
    "min_data_per_group": Modelled(100),
    "cat_smooth": Modelled(10),
    "categorical_feature cat_column cat_feature categorical_column"
    " categorical_features": Modelled(),
    "enable_bundle bundle is_enable_bundle": Modelled(True),
    "max_delta_step max_leaf_output max_tree_output": Modelled(0),
    "monotone_constraints mc monotone_constraint monotonic_cst": Modelled(),
    "interaction_constraints": Modelled(),
    "bagging_fraction bagging sub_row subsample": Modelled(1),
    "bagging_seed bagging_fraction_seed": Modelled(3),
    "feature_fraction_seed": Modelled(2),
    "num_threads n_jobs nthread nthreads num_thread": Modelled(0),
    "refit_decay_rate": Modelled(0.9),
    "top_rate": Modelled(0.2),
    "other_rate": Modelled(0.1),
    "feature_fraction colsample_bytree sub_feature": Modelled(1),
    "data_sample_strategy": AuditOnly("bagging"),
    "zero_as_missing": AuditOnly(False),
    "max_bin_by_feature": AuditOnly(),
    "forcedbins_filename": AuditOnly(),
    "class_weight": AuditOnly(when=_has_other_class_weights),
    "scale_pos_weight": Modelled(1),
    "is_unbalance unbalance unbalanced_sets": Modelled(False),
    "early_stopping_round early_stopping early_stopping_rounds n_iter_no_change": AuditOnly(0),
    "boosting boost boosting_type": Unsupported("gbdt", supported=["gbdt", "gbrt"]),
    "cegb_penalty_split": Unsupported(0),
    "linear_tree linear_trees": Unsupported(False),
    "path_smooth": Unsupported(0),
    "reg_sqrt": Unsupported(False),
    "sigmoid": Unsupported(1),
    "use_quantized_grad": Unsupported(False),
    "pos_bagging_fraction pos_bagging pos_sub_row pos_subsample": _CLASS_BAGGING,
    "neg_bagging_fraction neg_bagging neg_sub_row neg_subsample": _CLASS_BAGGING,
    "bagging_by_query": Unsupported(False, when=lambda values: values["bagging_freq"] > 0),
    "monotone_constraints_method mc_method monotone_constraining_method": Unsupported(
        "basic", when=has_monotone_constraints, part="leaves"
    ),
    "monotone_penalty mc_penalty monotone_splits_penalty ms_penalty": Unsupported(
        0, when=has_monotone_constraints, part="splits"
    ),
    "device_type device": Unsupported("cpu", part="leaves"),
    "extra_trees extra_tree": Unsupported(
        False, reason="the thresholds were drawn at random", part="splits"
    ),
    "forcedsplits_filename forced_splits forced_splits_file forced_splits_filename fs": Unsupported(
        reason="some splits were forced", part="splits"
    ),
    "feature_contri fc feature_contrib feature_penalty fp": _WEIGHTED_GAINS,
    "cegb_penalty_feature_lazy": _WEIGHTED_GAINS,
    "cegb_penalty_feature_coupled": _WEIGHTED_GAINS,
    "ignore_column blacklist ignore_feature": Unsupported(part="splits"),
    "num_machines num_machine": Unsupported(1, part="splits"),
    "feature_fraction_bynode colsample_bynode sub_feature_bynode": Modelled(1),
}
# The wrappers pass these to predict().
_PREDICTION = """
    contrib is_predict_contrib is_predict_leaf_index is_predict_raw_score leaf_index
    num_iteration_predict pred_early_stop predict_contrib predict_leaf_index predict_raw_score
    predict_rawscore raw_score start_iteration_predict
"""
# Some have an effect only together with an unsupported parameter or objective.
_IRRELEVANT = """
    auc_mu_weights cegb_tradeoff config config_file convert_model convert_model_file
    convert_model_language data data_filename deterministic drop_rate drop_seed
    early_stopping_min_delta enable_sparse eval_at extra_seed fair_c first_metric_only
    force_col_wise force_row_wise gpu_device_id gpu_device_id_list gpu_platform_id gpu_use_dp group
    group_column group_id has_header header hist_pool_size histogram_pool_size importance_type
    input_model is_enable_sparse is_pre_partition is_provide_training_metric is_save_binary
    is_save_binary_file is_sparse is_training_metric label label_column label_gain lambdarank_norm
    lambdarank_position_bias_regularization lambdarank_truncation_level linear_lambda
    local_listen_port local_port machine_list machine_list_file machine_list_filename machines
    map_at map_eval_at max_drop metric metric_freq metric_types metrics mlist model_in model_input
    model_out model_output multi_error_top_k name_pred ndcg_at ndcg_eval_at nodes num_gpu
    num_grad_quant_bins objective_seed output_freq output_model output_result parser_config_file
    port pre_partition precise_float_parser pred_early_stop_freq pred_early_stop_margin pred_name
    predict_disable_shape_check predict_name predict_result prediction_name prediction_result
    quant_train_renew_leaf query query_column query_id random_seed random_state rate_drop
    save_binary save_period saved_feature_importance_type seed silent skip_drop
    snapshot_freq sparse stochastic_rounding task task_type test test_data test_data_file time_out
    top_k topk train train_data train_data_file train_metric training_metric tree tree_learner
    tree_learner_type tree_type two_round two_round_loading uniform_drop use_two_round_loading valid
    valid_data valid_data_file valid_filenames verbose verbosity weight weight_column workers
    xgboost_dart_mode
"""
TABLE = _Table(
    {
        **{
            names.split()[0]: replace(parameter, aliases=names.split()[1:])
            for names, parameter in _PARAMETERS.items()
        },
        **dict.fromkeys(_PREDICTION.split(), AuditOnly(0)),
        **dict.fromkeys(_IRRELEVANT.split(), Irrelevant()),
    },
    none_is_default=True,
    parses_text=True,
)
