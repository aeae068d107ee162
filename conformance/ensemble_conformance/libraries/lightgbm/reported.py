"""LightGBM's `evals_result_`, `best_iteration_` and feature importances."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.core.versions import parse_version
from ensemble_conformance.libraries.lightgbm.label_issues import apply_unencoded_labels
from ensemble_conformance.libraries.lightgbm.model import LightGBM
from ensemble_conformance.libraries.lightgbm.parameters import TABLE
from ensemble_conformance.libraries.lightgbm.saved_gains import (
    GAIN_PARAMETERS,
    RESET_PENALTY,
    SAVED_GAIN_ERROR,
    find_gain_cause,
)
from ensemble_conformance.libraries.reported import (
    NO_CURVE,
    UNKNOWN_DIRECTION,
    CurveReader,
    ValidationSet,
    sum_leaf_values,
)
from ensemble_conformance.verification.models import metrics
from ensemble_conformance.verification.models.data import TrainingData
from ensemble_conformance.verification.models.model import TrainedModel
from ensemble_conformance.verification.models.reported import (
    BestIteration,
    Importance,
    Reported,
    TreeTotals,
    sum_trees,
)

METRICS = {
    "l2": metrics.SQUARED_ERROR,
    "rmse": metrics.compute_root_mean_square,
    "l1": metrics.ABSOLUTE_ERROR,
    "mape": metrics.create_mean_metric(lambda y, p: [abs(y - p) / abs(y).clip(min=1)]),
    "poisson": metrics.POISSON_LOSS,
    "gamma": metrics.GAMMA_LOSS,
    "binary_logloss": metrics.LOG_LOSS,
    "cross_entropy": metrics.LOG_LOSS,
    "multi_logloss": metrics.LOG_LOSS,
    "binary_error": metrics.ERROR_RATE,
    "multi_error": metrics.ERROR_RATE,
}
MAXIMIZED = "auc", "auc_mu", "average_precision", "r2", "map", "ndcg"
CONTINUED = "training was continued, and the model does not record in which round its curves begin"


def read_reported(
    exporter: LightGBM,
    data: TrainingData,
    model: TrainedModel,
    validation_sets: Sequence[ValidationSet],
) -> Reported:
    reported = Reported(importances=_list_importances(exporter, model))
    if exporter.is_wrapper and _has_reset_penalty(exporter.fitted):
        reported = Reported(unverified={"importances": RESET_PENALTY})
    history = exporter.fitted.evals_result_ if exporter.is_wrapper else {}
    reader = CurveReader(reported, model, partial(_list_scores, exporter, model))
    sets = _match_sets(exporter, reader, history, validation_sets)
    if history and exporter._booster._Booster__init_predictor is not None:
        reader.skip(CONTINUED)
        if exporter.best_iteration > 0:
            reported.unverified["best_iteration"] = CONTINUED
        return reported
    for set_name, curves in history.items():
        for name, values in curves.items():
            label = f"evals_result_[{set_name!r}][{name!r}]"
            metric = _get_metric(exporter, model, name)
            metric = None if _is_interleaved(exporter, set_name, name) else metric
            if set_name == exporter._booster._train_data_name:
                reader.add_training_curve(label, values, metric)
            else:
                rows = sets.get(set_name)
                reader.add_validation_curve(label, values, metric, rows)
    if exporter.best_iteration > 0:
        _read_best_iteration(exporter, history, reported)
    if exporter.schema.labels and parse_version(exporter.version) >= parse_version("4.7"):
        missing_sets = history.keys() - {exporter._booster._train_data_name, *sets}
        apply_unencoded_labels(reported, exporter.schema.labels, len(missing_sets))
    return reported


def _match_sets(
    exporter: LightGBM, reader: CurveReader, history: Any, validation_sets: Sequence[ValidationSet]
) -> dict[str, ValidationSet]:
    """The training set's curves come first, wherever it was in the list that `fit` was given."""
    names = [name for name in history if name != exporter._booster._train_data_name]
    if len(validation_sets) == len(history) > len(names):
        y = reader.model.data.y
        training = (
            index
            for index, (_, data) in enumerate(validation_sets)
            if np.array_equal(data.y.astype(np.float32), y)
        )
        index = next(training, 0)
        validation_sets = [*validation_sets[:index], *validation_sets[index + 1 :]]
    return reader.match_sets(names, validation_sets)


def _is_built_in(exporter: LightGBM, name: str) -> bool:
    return name.partition("@")[0] in exporter.saved.parameters["metric"].split(",")


def _is_interleaved(exporter: LightGBM, set_name: str, name: str) -> bool:
    """Return whether a custom metric has the name of a built-in one, and so shares its curve."""
    values = exporter.fitted.evals_result_[set_name][name]
    best = exporter.best_iteration
    best_scores = [exporter.fitted.best_score_[set_name].get(name)]
    is_shifted = values[best - 1 : best] != best_scores == values[2 * best - 1 : 2 * best]
    return bool(is_shifted or len(values) > int(exporter.saved.parameters["num_iterations"]))


def _get_metric(exporter: LightGBM, model: TrainedModel, name: str) -> metrics.Metric | None:
    saved = exporter.saved.parameters
    has_usual_link = saved["sigmoid"] == "1" and saved["reg_sqrt"] == "0"
    is_applicable = name.startswith("multi_") == (model.loss == "multinomial")
    if not (has_usual_link and is_applicable and _is_built_in(exporter, name)):
        return None
    values = exporter.values
    others = {
        "auc": metrics.compute_auc if model.data.class_count else None,
        "quantile": metrics.create_pinball_loss(values["alpha"]),
        "huber": metrics.create_huber_loss(values["alpha"]),
        "tweedie": metrics.create_tweedie_loss(values["tweedie_variance_power"]),
    }
    return METRICS.get(name, others.get(name))


def _list_scores(exporter: LightGBM, model: TrainedModel, X: Any) -> Iterable[Array]:
    return sum_leaf_values(model, exporter._booster.predict(X, num_iteration=-1, pred_leaf=True))


def _read_best_iteration(exporter: LightGBM, history: Any, reported: Reported) -> None:
    """Any metric of any validation set may have stopped training."""
    keys = [(set_name, name) for set_name, curves in history.items() for name in curves]
    keys = [key for key in keys if key[0] != exporter._booster._train_data_name]
    is_known = (
        _is_built_in(exporter, key[1]) and not _is_interleaved(exporter, *key) for key in keys
    )
    if not (keys and all(is_known)):
        reported.unverified["best_iteration"] = UNKNOWN_DIRECTION if keys else NO_CURVE
        return
    signs = {key: -1 if key[1].partition("@")[0] in MAXIMIZED else 1 for key in keys}
    best_scores = exporter.fitted.best_score_
    reported.best_iteration = BestIteration(
        exporter.best_iteration - 1,
        [sign * np.array(history[set_name][name]) for (set_name, name), sign in signs.items()],
        min_improvement=None,
        best_losses=[
            sign * best_scores[set_name][name] for (set_name, name), sign in signs.items()
        ],
    )


def _has_reset_penalty(wrapper: Any) -> bool:
    """Return whether the booster has a term of the gains that `wrapper` did not give it."""
    given = wrapper.get_params()
    return any(
        TABLE.names.get(name) in GAIN_PARAMETERS and value != given.get(name)
        for name, value in wrapper.booster_.params.items()
    )


def _list_importances(exporter: LightGBM, model: TrainedModel) -> list[Importance]:
    def create_importance(name: str, get_values: Any, kind: str, round_count: int) -> Importance:
        def compute(totals: TreeTotals) -> Interval:
            tree_count = round_count * len(model.rounds[0])
            is_counted = np.arange(len(totals.root_weights)) < tree_count
            return sum_trees(totals.split_count if kind == "split" else totals.gain, is_counted)

        if kind == "split":
            return Importance(name, get_values, compute)
        error = SAVED_GAIN_ERROR + model.parameter_error
        return Importance(name, get_values, compute, error, True, find_cause)

    def find_cause(totals: TreeTotals) -> str | None:
        history = exporter.read_history(model)
        if history.resettable.isdisjoint(GAIN_PARAMETERS):
            return None
        return find_gain_cause(model, history.statistics, history.has_last_round, totals)

    def get_values(kind: str) -> Any:
        return exporter._booster.feature_importance(kind, -1)

    importances = [
        create_importance(
            f"feature_importance({kind!r})", partial(get_values, kind), kind, len(model.rounds)
        )
        for kind in ("split", "gain")
    ]
    fitted = exporter.fitted
    if exporter.is_wrapper and fitted.importance_type in ("split", "gain"):
        name = "feature_importances_"
        round_count = max(exporter.best_iteration, 0) or len(model.rounds)
        get_own = partial(getattr, fitted, name)
        importances.append(create_importance(name, get_own, fitted.importance_type, round_count))
    return importances
