"""XGBoost's model files, which lack the training parameters."""

import json
import re
from collections.abc import Callable, Mapping
from math import inf
from pathlib import Path
from typing import Any

import xgboost

from ensemble_conformance.core.errors import UsageError
from ensemble_conformance.libraries.xgboost.model import XGBoost
from ensemble_conformance.libraries.xgboost.parameters import RELEASE, TABLE

ASK_FOR_PARAMETERS = (
    "XGBoost's files lack the training settings. Give each that was not at its default, as in"
    " --set learning_rate=0.1 --set max_depth=4, or all of them with --settings FILE."
    " If all were at their defaults, say --defaults"
)
# The file has these, and its values take precedence.
STORED = (
    "objective",
    "base_score",
    "num_class",
    "feature_types",
    "quantile_alpha",
    "tweedie_variance_power",
)
SEED_NAMES = "seed", "random_state", "seed_per_iteration"
# Their defaults changed in 3.5, so the installed release's may not be those of training.
RELEASE_DEPENDENT = "max_delta_step", "max_cat_to_onehot"
# For the settings that the booster does not validate.
PARSERS: dict[str, Callable[[Any], Any]] = {
    "missing": float,
    "seed": int,
    "scale_pos_weight": float,
    "huber_slope": float,
    "interaction_constraints": lambda groups: [[*map(int, group)] for group in groups or ()],
}


def load_model(path: Path, content: bytes, parameters: Mapping[str, Any] | None) -> XGBoost:
    """Return the model in `content`. `parameters` are by name, or the output of `save_config()`."""
    booster = xgboost.Booster(model_file=bytearray(content))
    if parameters is None:
        raise UsageError(ASK_FOR_PARAMETERS)
    config = json.loads(booster.save_config())
    if "learner" in parameters:
        config["learner"]["gradient_booster"] = parameters["learner"]["gradient_booster"]
        generic = parameters["learner"]["generic_param"]
        config["learner"]["generic_param"] |= {name: generic[name] for name in SEED_NAMES}
        booster.load_config(json.dumps(config))
    given = {k: value for k, value in parameters.items() if k not in config and value is not None}
    for name in given.keys() - TABLE.names.keys():
        raise UsageError(f"XGBoost has no setting {name!r}")
    # The booster validates the parameters of its trees. The others only select what is verified.
    tree_names = {*re.findall(r'"(\w+)":', json.dumps(config["learner"]["gradient_booster"]))}
    tree_names -= {"rate_drop", "one_drop", "num_parallel_tree"}
    other_names = {TABLE.names[name] for name in given.keys() - tree_names - {*STORED}}
    values = TABLE.resolve(given)
    try:
        # Unlike set_param, the constructor also takes constraints by feature name.
        booster = xgboost.Booster(
            {name: given[name] for name in given.keys() & tree_names}, model_file=booster
        )
        model = XGBoost(booster, {name: values[name] for name in other_names})
        parsed = {name: parse(model.values[name]) for name, parse in PARSERS.items()}
        model.values = {**model.values, **parsed}
        model.max_rounds = inf if values["n_estimators"] is None else int(values["n_estimators"])
    except ValueError as error:
        cause = str(error).partition("\n")[0]
        raise UsageError(f"the settings are not valid: {cause}") from None
    # JSON spells the version as [3,4,1], and UBJSON with a byte for each number.
    for numbers in re.findall(rb'"version":\s*\[\s*(\d+),\s*(\d+)', content[-200:]):
        model.release = tuple(map(int, numbers))
    for numbers in re.findall(rb"version\[#L.{8}i(.)i(.)", content[-200:], re.DOTALL):
        model.release = tuple(map(ord, numbers))
    if (model.release < (3, 5)) != (RELEASE < (3, 5)) and "learner" not in parameters:
        model.values |= {name: values[name] for name in RELEASE_DEPENDENT}
    model.version = ".".join(map(str, model.release))
    return model
