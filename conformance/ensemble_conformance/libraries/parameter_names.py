"""The usual names of a booster's parameters, and what they mean. It needs only Python 3.9."""

from __future__ import annotations

import re
from collections.abc import Mapping
from inspect import Parameter
from typing import Any

from ensemble_conformance.libraries.parameters import is_equal

WEIGHT_NAMES = ("sample_weight", "sample_weights", "weights", "weight", "w")
_COUNT = "(n|num|number|nb|max|no)_?(of_)?"
_ROUND = (
    "(weak_?|base_?|boost(ing)?_?)?(estimator|it|iter|iteration|round|tree|clf|classifier|learner"
    "|stump|model|regressor|epoch|boost|stage|hypothesis|hypothese)"
)
# The pattern for each field of a case.
FIELDS = {
    "rounds": (
        f"{_COUNT}{_ROUND}s?|{_ROUND}(s|s?_?(count|num|limit))|(forest|ensemble)_size|m_?stop|m|t|b"
    ),
    "learning_rate": "learn(ing)?_?rate|nu|eta|lr|shrinkage(_rate)?|step_?size|rate",
    "max_depth": "(max(imum)?_?)?(tree_?|interaction_?)?(max_?)?depth",
    "huber_delta": "(huber_)?delta|huber_slope",
    "tweedie_power": "(tweedie_)?(variance_)?power",
    "quantile": "quantile(_alpha)?|tau|alpha",
}
# These name the learning rate in some texts, and other things in most.
OTHER_RATES = "alpha|gamma|lambda_?|lam|lambd|lmbda|v|epsilon|eps|step"
# The pattern for each convention whose value is usually that of a parameter.
CONVENTIONS = {
    "l2": "(reg_?)?(lambda|lam|lambd|lmbda)_?(l2|reg)?|l2(_reg|_regularization|_leaf_reg)?",
    "l1": "reg_alpha|lambda_l1|l1(_reg|_regularization)?",
    "min_leaf_rows": "min_(samples?_leaf|child_samples|data_in_leaf|leaf(_size)?|examples)",
    "min_split_rows": "min_(samples?_split|split_samples|split)",
    "min_leaf_weight": "min_(child_weight|leaf_weight|weight_leaf|sum_hessian_in_leaf)",
    "min_gain": "gamma|min_(split_gain|split_loss|gain_to_split|gain)",
    "leaf_clip": "max_delta_step",
    "start_value": "base_(score|pred(iction)?)|init(ial)?_(score|pred(iction)?)",
    "max_bins": "max_bins?|n_?bins|num_bins|hist_nbins",
}
# For a training method that requires them: the values at which they do nothing.
_NEUTRAL_VALUES = {"min_leaf_rows": 1, "min_split_rows": 2, "max_bins": 256}
BASE_LEARNER = "base(_[a-z]+)?|(weak_)?(estimator|learner)"
LEAF_LIMIT = "(max|num)_leaves|max_leaf_nodes"
SEED = "(random_)?(seed|state)|rng"
LOSS = "loss(_?(function|fn|type))?|objective(_type)?"
LOSSES = {
    "squared": "(reg)?(mean)?(squared?(error)?|ls|l2|r?mse|leastsquares|regression|gaussian)",
    "absolute": "(reg)?(mean)?(absolute(error)?|lad|l1|mae|laplace)",
    "binomial": "(binary)?(log(istic)?|(binomial)?deviance|binomial|bernoulli|crossentropy)|binary",
    "exponential": "exp(onential)?",
    "huber": "huber",
    "huber_adaptive": "huberadaptive",
    "pseudo_huber": "pseudohuber(error)?",
    "quantile": "quantile|pinball",
    **{name: name for name in ("poisson", "gamma", "tweedie")},
}
# These sample rows or columns unless they are 1.
_SHARES = (
    ".*sub_?sample|colsample.*|col_sample|max_features"
    "|(?!validation_|.*warmup_).*_(frac|fraction|sampling)"
)
# These do not change the model, or say what probing finds anyway.
_IRRELEVANT = (
    "verbos.*|silent|debug|n_?jobs|n(um)?_?threads?|parallel|log_.*|eval_metric|importance_type"
    "|validation_fraction|copy.*|check_input.*|classifier|regression|task|subsample_for_bin"
)
# These are understood at the values whose text matches the second pattern.
_USUAL_VALUES = {
    "criterion": "gini|entropy|log_loss|squared_error|(friedman_)?mse|deprecated",
    "splitter": "best",
    "grow(th)?_?(strategy|policy)": "(?i).*depth_?wise",
    "algorithm": "SAMME",
    "boost(er|ing(_type)?)": "gbdt|gbtree",
    BASE_LEARNER: r"(?s)DecisionTree\w+\(.*",
}


def find_names(pattern: str, values: Mapping[str, Any]) -> list[str]:
    """Return the parameters that match `pattern`, those of the estimator itself first."""
    names = [name for name in values if re.fullmatch(pattern, name.split("__")[-1].lower())]
    return sorted(names, key=lambda name: ("__" in name, len(name) == 1))


def find_numbers(pattern: str, values: Mapping[str, Any]) -> list[str]:
    """Return those of `find_names` that hold a number, or None."""
    names = find_names(pattern, values)
    return [name for name in names if type(values[name]) in (int, float, type(None))]


def get_neutral_value(name: str) -> Any:
    """Return a value for the required parameter `name`, or Parameter.empty if it is not usual."""
    values = {CONVENTIONS[key]: _NEUTRAL_VALUES.get(key, 0) for key in CONVENTIONS}
    values |= {_SHARES: 1, **dict.fromkeys(FIELDS.values(), 3)}  # a case sets each field
    return next((v for key, v in values.items() if find_names(key, {name: 0})), Parameter.empty)


def find_loss(values: Mapping[str, Any]) -> tuple[str, str] | None:
    """Return the parameter that names a loss that the reference has, and that loss."""
    for name in find_names(LOSS, values):
        value = values[name]
        text = value if isinstance(value, str) else getattr(value, "__name__", type(value).__name__)
        text = re.sub("[^a-z0-9]|loss$", "", text.lower())
        for loss, pattern in LOSSES.items():
            if re.fullmatch(pattern, text):
                return name, loss
    return None


def list_unmodelled(values: Mapping[str, Any], modelled: set[str]) -> list[str]:
    """Return the parameters that may make it another algorithm: not known, and not switched off."""
    patterns = [*CONVENTIONS.values(), LEAF_LIMIT, SEED, _IRRELEVANT]
    known = modelled | {name for pattern in patterns for name in find_names(pattern, values)}
    known |= {name for name in find_numbers(_SHARES, values) if values[name] == 1}
    known |= {name for name, value in values.items() if _has_listed_items(name, value, values)}
    for pattern, usual in _USUAL_VALUES.items():
        known |= {n for n in find_names(pattern, values) if re.fullmatch(usual, str(values[n]))}
    return [name for name, value in values.items() if name not in known and not _is_off(value)]


def list_unverifiable(values: Mapping[str, Any]) -> list[str]:
    """Return the parameters that sample, reweight or stop early, which no declaration covers."""
    shares = [name for name in find_names(_SHARES, values) if not is_equal(values[name], 1)]
    others = find_names("class_weight|n_iter_no_change|warm_start", values)
    return [name for name in (*shares, *others) if not _is_off(values[name])]


def _has_listed_items(name: str, value: Any, values: Mapping[str, Any]) -> bool:
    return isinstance(value, dict) and all(f"{name}__{key}" in values for key in value)


def _is_off(value: Any) -> bool:
    return value is None or (isinstance(value, (int, float, list, tuple, set, dict)) and not value)
