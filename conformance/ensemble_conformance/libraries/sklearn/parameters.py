"""The parameters of scikit-learn's ensembles, and the conventions that follow from them."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from math import log
from typing import Any

import sklearn

from ensemble_conformance.core.versions import parse_version
from ensemble_conformance.libraries.parameters import (
    CATEGORICAL,
    DRAWN_FEATURES,
    MONOTONE,
    AuditOnly,
    Irrelevant,
    Modelled,
    Parameter,
    ParameterTable,
    Unsupported,
    Values,
    drop_default_conventions,
)

RELEASE = parse_version(sklearn.__version__)
EPSILON = 2.0**-52
PRUNED_SUBTREES = "the model does not keep them, so a leaf was compared only with its best split"
# The parameter that holds a meta-estimator's base learner.
BASE = "estimator" if RELEASE >= (1, 2) else "base_estimator"
HAS_SIGNED_VOTES = RELEASE >= (1, 3, 1)
WEIGHT_FLOOR = EPSILON if RELEASE >= (1, 2) else 0
TREE_CONVENTIONS = drop_default_conventions(
    input_precision="float32", min_feature_gap=0 if (1, 6) <= RELEASE < (1, 8) else 1e-7
)

_EXACT_MEDIAN = {
    "leaf": "median",
    "median": "lower",
    "sign_of_zero": 1 if RELEASE >= (1, 4) else -1,
    "min_variance": 0,  # in the variance of signs, the floor is lost in rounding
}
# By the value of `loss`: the protocol's loss, and the conventions that it brings.
GRADIENT_LOSSES: dict[str, tuple[str, dict[str, Any]]] = {
    "squared_error": ("squared", {}),
    "absolute_error": ("absolute", _EXACT_MEDIAN),
    "quantile": ("quantile", {**_EXACT_MEDIAN, "start": "linear"}),
    "huber": ("huber_adaptive", {"leaf": "huber_step", "median": "lower"}),
    "log_loss": ("binomial", {"leaf": "newton"}),
    "deviance": ("binomial", {"leaf": "newton"}),
    "exponential": ("exponential", {"leaf": "newton"}),
}
_NEWTON = {"split": "newton", "leaf": "newton", "unsplit_tree": "skipped"}
LOG_LINK_LOSSES = ("poisson", "gamma")
_HIST_MEDIAN = {"leaf": "median", "weighted_median": "lower", "sign_of_zero": 1}
HIST_LOSSES: dict[str, tuple[str, dict[str, Any]]] = {
    "squared_error": ("squared", {}),
    "absolute_error": ("absolute", _HIST_MEDIAN),
    "quantile": ("quantile", {**_HIST_MEDIAN, "start": "linear", "median": "linear"}),
    "poisson": ("poisson", _NEWTON),
    "gamma": ("gamma", _NEWTON),
    "log_loss": ("binomial", _NEWTON),
    "auto": ("binomial", _NEWTON),
}
# By the protocol's feature: the conventions of HistGradientBoosting that matter only with it.
_HIST_FEATURE_CONVENTIONS: dict[str, dict[str, Any]] = {
    "missing_values": {"unseen_missing": "larger"},
    "categorical_features": {
        "category_smoothing": 10,
        "min_category_rows": 10,
        "category_sets": "complementary",
    },
    "monotone_constraints": {"gain": "linear"},
}


def create_tree_parameters(prefix: str = "", **overrides: Parameter) -> dict[str, Parameter]:
    """Return the parameters of a decision tree, with `overrides`, and `prefix` before each name."""
    parameters = {
        "categorical_features": Unsupported(None, reason=CATEGORICAL),
        "ccp_alpha": Unsupported(0, reason="the trees were pruned after they grew", part="stops"),
        "class_weight": AuditOnly(None),
        "criterion": Unsupported(
            "gini",
            supported=[
                "squared_error",
                "mse",
                "friedman_mse",
                "deprecated",
                "gini",
                "entropy",
                "log_loss",
            ],
            reason="the criterion is not least squares",
            part="splits",
        ),
        "max_depth": Modelled(None),
        "max_features": Unsupported(None, reason=DRAWN_FEATURES, part="stops"),
        "max_leaf_nodes": Modelled(None),
        "min_impurity_decrease": Unsupported(0),
        # A value below 1 is a fraction of the rows.
        "min_samples_leaf": AuditOnly(1, when=lambda v: v[f"{prefix}min_samples_leaf"] < 1),
        "min_samples_split": AuditOnly(2),
        "min_weight_fraction_leaf": AuditOnly(0),
        "monotonic_cst": Unsupported(None, reason=MONOTONE, part="leaves"),
        "random_state": Irrelevant(),
        "splitter": Unsupported(
            "best", reason="the thresholds were drawn at random", part="splits"
        ),
        **overrides,
    }
    return {prefix + name: parameter for name, parameter in parameters.items()}


def create_learner_parameters(base: str, **overrides: Parameter) -> dict[str, Parameter]:
    """Return the parameters of a meta-estimator whose parameter `base` holds a decision tree."""
    return {
        **COMMON,
        "base_estimator": Unsupported(supported=[None, "deprecated"]),  # unless it is `base`
        base: Modelled(),
        **create_tree_parameters(f"{base}__", **overrides),
    }


COMMON: dict[str, Parameter] = {
    "n_estimators": Modelled(),
    "n_jobs": Irrelevant(),
    "random_state": Irrelevant(),
    "sampling_strategy": Unsupported(None),  # of imbalanced-learn's subclasses
    "verbose": Irrelevant(),
    "warm_start": AuditOnly(False),
}
_GRADIENT: dict[str, Parameter] = {
    **COMMON,
    "learning_rate": Modelled(),
    "tol": Modelled(),
    "validation_fraction": Modelled(),
    "warm_start": Modelled(False),
}
BOOTSTRAP: dict[str, Parameter] = {
    "bootstrap": Modelled(),
    "bootstrap_features": Unsupported(False),
    "max_features": Modelled(),
    "max_samples": Modelled(),
    "oob_score": Modelled(),
}

ADABOOST = ParameterTable(
    {
        **create_learner_parameters(BASE, max_depth=Modelled(1), min_impurity_decrease=Modelled(0)),
        "algorithm": Unsupported("SAMME", supported=["SAMME", "deprecated"]),
        "learning_rate": Modelled(),
    }
)
GRADIENT_BOOSTING = ParameterTable(
    {
        **_GRADIENT,
        **create_tree_parameters(
            ccp_alpha=Unsupported(0, reason=PRUNED_SUBTREES, part="pruning"),
            max_features=Modelled(None),
            min_impurity_decrease=Modelled(0),
        ),
        "alpha": Modelled(),
        "init": Modelled(),
        "loss": Unsupported(supported=[*GRADIENT_LOSSES]),
        "n_iter_no_change": AuditOnly(None),
        "subsample": Modelled(1),
    }
)
HIST_GRADIENT_BOOSTING = ParameterTable(
    {
        **_GRADIENT,
        "categorical_features": Modelled(),
        "class_weight": Modelled(),
        "early_stopping": AuditOnly("auto", supported=[False, "auto"]),
        "interaction_cst": Modelled(),
        "l2_regularization": Modelled(0, convention="l2"),
        "loss": Unsupported(supported=[*HIST_LOSSES]),
        "max_bins": Modelled(),
        "max_depth": Modelled(),
        "max_features": Modelled(1),
        "max_iter": Modelled(),
        "max_leaf_nodes": Modelled(),
        "min_samples_leaf": Modelled(20, convention="min_leaf_rows"),
        "monotonic_cst": Modelled(),
        "n_iter_no_change": Modelled(),
        "quantile": Modelled(),
        "scoring": Irrelevant(),
    }
)
ADABOOST_R2 = ParameterTable(
    {
        **create_learner_parameters(BASE, max_depth=Modelled(3), min_samples_leaf=Unsupported(1)),
        "learning_rate": Modelled(),
        "loss": Modelled(),
    }
)
BAGGING = ParameterTable({**create_learner_parameters(BASE), **BOOTSTRAP})
FOREST_DRAWS_BY_WEIGHT = RELEASE >= (1, 9)
# By the value of `criterion`, the conventions beyond those of `get_tree_conventions`.
MEMBER_CRITERIA: dict[str, dict[str, Any]] = {
    **{name: {} for name in ("squared_error", "mse", "friedman_mse")},
    **{name: {} for name in ("gini", "entropy", "log_loss")},
    "absolute_error": {"split": "absolute", "leaf": "median"},
    "poisson": {"split": "poisson"},
}
RANDOM_FOREST = ParameterTable(
    {
        **COMMON,
        **create_tree_parameters(
            ccp_alpha=AuditOnly(0),
            criterion=Unsupported("gini", supported=[*MEMBER_CRITERIA]),
            min_impurity_decrease=Modelled(0),
            monotonic_cst=AuditOnly(None),
        ),
        **BOOTSTRAP,
    }
)
STACKING = ParameterTable(
    {
        **COMMON,
        "cv": Modelled(),
        "estimators": Modelled(),
        "final_estimator": Modelled(),
        "passthrough": Modelled(),
        "stack_method": Unsupported("auto", supported=["auto", "predict_proba", "predict"]),
    }
)


def get_tree_conventions(values: Values, prefix: str, classifies: bool) -> dict[str, Any]:
    """Return the conventions of the tree whose parameters have `prefix` in `values`."""
    criterion = values[f"{prefix}criterion"]
    split = classifies and ("gini" if criterion == "gini" else "entropy")
    # It splits unless decrease + EPSILON < min_impurity_decrease. Its entropy is in bits.
    min_decrease = max(values[f"{prefix}min_impurity_decrease"] - EPSILON, 0)
    min_decrease *= log(2) if split == "entropy" else 1
    # Friedman's criterion, which release 1.9 removed, does not divide by the total weight.
    is_total = criterion == "friedman_mse" and RELEASE < (1, 9)
    return drop_default_conventions(
        **TREE_CONVENTIONS,
        **{"min_gain" if is_total else "min_gain_per_weight": min_decrease},
        split=split,
        min_variance=not classifies and EPSILON,
        min_leaf_rows=max(values[f"{prefix}min_samples_leaf"], 1),
    )


def get_member_conventions(values: Values, prefix: str, classifies: bool) -> dict[str, Any]:
    """Return the same for a tree that is fitted to the targets themselves."""
    criterion = MEMBER_CRITERIA.get(str(values[f"{prefix}criterion"]), {})
    return get_tree_conventions(values, prefix, classifies) | criterion


def get_adaboost_conventions(values: Values) -> dict[str, Any]:
    return drop_default_conventions(
        **get_tree_conventions(values, f"{BASE}__", classifies=True),
        weight_floor=WEIGHT_FLOOR,
        probability="signed_mean_vote",
    )


def get_gradient_conventions(values: Values, is_multiclass: bool) -> dict[str, Any]:
    _, loss_conventions = GRADIENT_LOSSES[values["loss"]]
    # A known issue describes Friedman's criterion, unless pruning also sets a minimum gain.
    criterion = {} if values["ccp_alpha"] else {"criterion": "squared_error"}
    conventions = get_tree_conventions({**values, **criterion}, "", False) | loss_conventions
    return drop_default_conventions(
        **conventions | ({"start": "zero"} if values["init"] == "zero" else {}),
        huber_quantile=values["loss"] == "huber" and values["alpha"],
        class_curvature=is_multiclass and "friedman",
    )


def get_hist_conventions(values: Values, features: Collection[str]) -> dict[str, Any]:
    """Return the conventions of a fit that may use these `features` of the protocol."""
    _, loss_conventions = HIST_LOSSES[values["loss"]]
    conventions = HIST_GRADIENT_BOOSTING.get_conventions(values) | loss_conventions
    for feature in filter(features.__contains__, _HIST_FEATURE_CONVENTIONS):
        conventions |= _HIST_FEATURE_CONVENTIONS[feature]
    conventions |= {"parent_gain": "zero_at_root"} if "l2" in conventions else {}
    # Without a penalty or a bound the residuals sum to 0, so an unsplit tree has no step to skip.
    if {"l2", "gain"} & conventions.keys() and "leaf" not in conventions:
        conventions["unsplit_tree"] = "skipped"
    return conventions | {"min_leaf_weight": 1e-3}


def read_class_weights(class_weight: Mapping[Any, float], labels: Sequence[Any]) -> list[float]:
    """Return the weight that the dictionary `class_weight` gives to each of `labels`."""
    return [float(class_weight.get(label, 1)) for label in labels]
