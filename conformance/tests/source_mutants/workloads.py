"""Seeded fits of every estimator class, with random documented parameters and fit options."""

from copy import deepcopy
from dataclasses import dataclass, field
from functools import cache, partial
from importlib import import_module
from inspect import signature
from tempfile import TemporaryDirectory
from zlib import crc32

import numpy as np

from source_mutants.data import QUERY_ROW_COUNT, Data, generate_data
from source_mutants.parameters import CLASSIFIERS, LIGHTGBM_METRICS, REGRESSORS, VALUES

_TASKS = "Classifier", "Regressor"
_FAMILIES = (
    "AdaBoost GradientBoosting HistGradientBoosting RandomForest ExtraTrees Bagging Stacking Voting"
)
ESTIMATORS = {
    "sklearn": [
        *(family + task for family in _FAMILIES.split() for task in _TASKS),
        "RandomTreesEmbedding",
    ],
    "xgboost": [*(family + task for family in ("XGB", "XGBRF") for task in _TASKS), "XGBRanker"],
    "lightgbm": [f"LGBM{task}" for task in (*_TASKS, "Ranker")],
}
WORKLOADS_PER_CLASS = 40
# Above 10,000 rows it stops early by default, and above 200,000 it bins a sample.
LARGE_ROW_COUNTS = {1: 12_000, 2: 12_000, 3: 230_000}
LAYOUTS = [*["array"] * 5, "missing", "float32", "csr", "csc", "frame", "categorical frame"]
CLASS_TARGETS = ["binary", "multiclass"] * 3 + ["four classes", "binary names", "multiclass names"]


@dataclass
class Workload:
    library: str
    estimator: str
    data: Data
    parameters: dict
    fit_options: dict = field(default_factory=dict)
    predict_options: list = field(default_factory=list)
    earlier_fits: list = field(default_factory=list)  # the parameters that differ in each
    finish: object = None  # a function of the fitted model, which returns the one to observe
    is_pickled: bool = False


def get_class(library, name):
    return getattr(import_module("sklearn.ensemble" if library == "sklearn" else library), name)


def create_estimator(library, name, parameters):
    required = {"verbose": -1} if library == "lightgbm" else {}
    if name.startswith(("Stacking", "Voting")):
        members = CLASSIFIERS if name.endswith("Classifier") else REGRESSORS
        required = {"estimators": [("first", members[0]), ("second", members[1])]}
    return get_class(library, name)(**deepcopy(required | parameters))


@cache
def list_workloads(library):
    """Return the workloads by name. Some combine options invalidly, and raise without a mutant."""
    return {
        f"{name}/{index}": _draw_workload(library, name, index)
        for name in ESTIMATORS[library]
        for index in range(WORKLOADS_PER_CLASS * (2 if "Hist" in name else 1))
    }


def _draw_workload(library, name, index):
    """Workload 0 has the defaults. Workloads 1 to 3 of histogram boosting have LARGE_ROW_COUNTS."""
    rng = np.random.default_rng([crc32(name.encode()), index])

    def choose(values):
        return values[rng.integers(len(values))]

    accepted = signature(get_class(library, name)).parameters
    values = {key: v for part in VALUES if part in name for key, v in VALUES[part].items()}
    values = {key: values[key] for key in values if key in accepted or library != "sklearn"}
    rate = index and choose([0.15, 0.3, 0.5])
    # These select a code path for most other parameters.
    frequent = "loss", "early_stopping", "estimator", "voting", "weights"
    parameters = {
        key: choose(values[key])
        for key in values
        if rng.random() < (0.7 if index and key in frequent else rate)
    }
    size = "max_iter" if "Hist" in name else "n_estimators"
    if size in accepted or library != "sklearn":
        parameters["random_state"] = choose([index, index, np.random.RandomState(index)])
        parameters |= {size: choose([1, 3, 6, 6, 12])} if index else {}
    if parameters.get("loss") == "quantile" and "Hist" in name:
        parameters["quantile"] = choose([0.3, 0.5])
    is_large = "Hist" in name and index in LARGE_ROW_COUNTS
    if is_large:
        parameters = {size: 3, "random_state": 0, "scoring": None if index == 2 else "loss"}
    row_count = LARGE_ROW_COUNTS[index] if is_large else choose([40, 80, 120]) if index else 120
    target = choose(_list_targets(name, parameters, index))
    layout = choose(LAYOUTS) if index > 3 else "array"
    workload = Workload(library, name, generate_data(rng, target, layout, row_count), parameters)
    weights = [rng.uniform(0.2, 2, row_count), rng.integers(0, 4, row_count).astype(float)]
    if index and rng.random() < 0.4 and name != "XGBRanker":
        workload.fit_options["sample_weight"] = choose(weights)
    if index:
        workload.is_pickled = rng.random() < 0.1
        OPTION_DRAWERS[library](workload, choose, size)
    if name.endswith("Ranker"):
        workload.fit_options["group"] = [10] * (row_count // 10)
    return workload


def _list_targets(name, parameters, index):
    has_outputs = index and any(part in name for part in ("Forest", "Extra", "XGB", "StackingC"))
    if name.endswith("Ranker"):
        return ["multiclass", "four classes"]
    if name.endswith("Classifier"):
        labels = CLASS_TARGETS[:7] if "XGB" in name or not index else CLASS_TARGETS
        return labels + ["multilabel"] * 2 * bool(has_outputs)
    settings = " ".join(value for value in parameters.values() if isinstance(value, str))
    if "poisson" in settings or "gamma" in settings:
        return ["positive", *["counts"] * ("poisson" in settings)]
    return ["real", "real", "positive", "counts", *["outputs"] * bool(has_outputs)]


def _draw_sklearn_options(workload, choose, size):
    parameters = workload.parameters
    data = workload.data
    if parameters.get("warm_start") or (size in parameters and choose([0] * 7 + [1])):
        workload.earlier_fits = [{size: choose([1, max(parameters[size] // 2, 1)])}]
    if parameters.get("early_stopping") and choose([0, 0, 1]):
        weights = choose([None, np.linspace(1, 2, QUERY_ROW_COUNT)])
        options = {"X_val": data.X_query, "y_val": data.y_query, "sample_weight_val": weights}
        workload.fit_options |= options
    if workload.estimator.startswith("Gradient") and choose([0] * 7 + [1]):
        workload.fit_options["monitor"] = lambda index, model, variables: index == 2
    if workload.estimator.startswith(("Stacking", "Voting")):
        pool = CLASSIFIERS if workload.estimator.endswith("Classifier") else REGRESSORS
        members = [deepcopy(choose(pool)) for _ in range(3)]
        if data.y.ndim == 2:
            members = [deepcopy(pool[0]), deepcopy(pool[3]), deepcopy(pool[0])]
            parameters["final_estimator"] = pool[3]
        if parameters.get("cv") == "prefit":
            rows = generate_data(np.random.default_rng(0), "real", "array", len(data.y)).X
            members = [member.fit(rows, data.y) for member in members]
        members[1] = choose([members[1], members[1], "drop"])
        parameters["estimators"] = list(zip("abc", members))


def _draw_xgboost_options(workload, choose, size):
    data = workload.data
    options = workload.fit_options
    workload.parameters |= {"enable_categorical": True} if hasattr(data.X, "columns") else {}
    if "RF" in workload.estimator:
        workload.parameters.pop("early_stopping_rounds", None)
    if "early_stopping_rounds" in workload.parameters or choose([0, 1]):
        sets = [*choose([[], [(data.X, data.y)]]), (data.X_query, data.y_query)]
        options |= {"eval_set": sets, "verbose": False}
        if workload.estimator == "XGBRanker":
            options["eval_group"] = [[10] * (len(y) // 10) for _, y in sets]
        elif choose([0, 1]):
            options["sample_weight_eval_set"] = [np.linspace(1, 3, len(y)) for _, y in sets]
    ranges = [(0, 1), (1, 0), (0, 0)]
    workload.predict_options = [{"output_margin": True}, {"iteration_range": choose(ranges)}]
    if data.y.ndim == 1 and len(set(data.y)) not in (3, 4) and choose([0, 0, 1]):
        options["base_margin"] = np.linspace(-1, 1, len(data.y))
        workload.predict_options.append({"base_margin": np.linspace(0, 1, QUERY_ROW_COUNT)})
    continuation = partial(_continue_training, workload, "xgb_model")
    workload.finish = choose([None, None, None, _reload_xgboost, continuation, _set_parameter])


def _draw_lightgbm_options(workload, choose, size):
    data = workload.data
    options = workload.fit_options
    classifies = workload.estimator == "LGBMClassifier"
    if not classifies:
        workload.parameters.pop("class_weight", None)
    if "early_stopping_round" in workload.parameters or choose([0, 1]):
        sets = [*choose([[], [(data.X, data.y)]]), (data.X_query, data.y_query)]
        X, y = zip(*sets) if len(sets) > 1 else sets[0]
        options |= choose([{"eval_set": sets}, {"eval_X": X, "eval_y": y}])
        weights = [np.linspace(1, 3, len(y)) for _, y in sets]
        options["eval_sample_weight"] = choose([None, weights, weights[:1], {0: weights[0]}])
        built_in = ["logloss", "error", ["binary_error", "multi_logloss"]] if classifies else ["l1"]
        options["eval_metric"] = choose([None, *built_in, choose(LIGHTGBM_METRICS)])
        options["eval_names"] = choose([None, [*"uv"][: len(sets)]])
        if classifies:
            class_weight = choose([None, "balanced", {data.y[0]: 3.0}])
            options["eval_class_weight"] = [class_weight] * len(sets)
        if workload.estimator == "LGBMRanker":
            options["eval_group"] = [[10] * (len(y) // 10) for _, y in sets]
            options |= choose([{}, {"eval_at": [2, 3]}])
    if len(set(data.y)) not in (3, 4) and choose([0, 0, 0, 1]):
        options["init_score"] = np.linspace(-1, 1, len(data.y))
    options |= choose([{}, {}, {"categorical_feature": [3]}, {"feature_name": [*"vwxyz"]}])
    workload.predict_options = [
        {"raw_score": True},
        choose([{"num_iteration": 2}, {"start_iteration": 1}]),
        choose([{"pred_leaf": True}, {"pred_contrib": True}]),
    ]
    workload.finish = choose([None] * 4 + [partial(_continue_training, workload, "init_model")])


def _continue_training(workload, keyword, model):
    successor = create_estimator(workload.library, workload.estimator, workload.parameters)
    data = workload.data
    return successor.fit(data.X, data.y, **workload.fit_options, **{keyword: model})


def _reload_xgboost(model):
    loaded = type(model)()
    with TemporaryDirectory() as directory:
        model.save_model(f"{directory}/model.json")
        loaded.load_model(f"{directory}/model.json")
    return loaded


def _set_parameter(model):
    return model.set_params(n_jobs=1)


OPTION_DRAWERS = {
    "sklearn": _draw_sklearn_options,
    "xgboost": _draw_xgboost_options,
    "lightgbm": _draw_lightgbm_options,
}
