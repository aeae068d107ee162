"""scikit-learn's GradientBoosting, as `audit` reads it."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble._gb import _init_raw_predictions

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.libraries.exporter import find_unverified_parts, select_known_issues
from ensemble_conformance.libraries.parameters import DRAWN_FEATURES
from ensemble_conformance.libraries.sklearn import export, parameters
from ensemble_conformance.libraries.sklearn.early_stopping import find_gradient_stop
from ensemble_conformance.libraries.sklearn.known_issues import UNSCALED_DECREASE
from ensemble_conformance.libraries.sklearn.model import ScikitLearnExporter, list_predictions
from ensemble_conformance.libraries.sklearn.row_replay import UNCONFIRMED, find_training_rows
from ensemble_conformance.libraries.sklearn.samples import list_sample_masks
from ensemble_conformance.libraries.sklearn.tree_limits import add_tree_limits, read_tree_values
from ensemble_conformance.verification.models.data import TrainingData
from ensemble_conformance.verification.models.model import TrainedModel
from ensemble_conformance.verification.models.sampling import Sample, Sampler, SampleRequest
from ensemble_reference.variants.conventions import Conventions

INIT_ESTIMATOR = "they are the predictions of the init estimator, which are taken as given"
OTHER_STOP = "a monitor or an earlier fit may have decided it"
WARM_START_STOP = (
    "scikit-learn has a known fault here: after a warm start, early stopping reads the validation"
    " losses of the first rounds, and the model does not record where that start was"
)
PRUNED_LEAF_LIMIT = "the trees may have reached max_leaf_nodes before they were pruned"


class GradientBoosting(ScikitLearnExporter):
    def create_trained_model(self, data: TrainingData) -> TrainedModel:
        fitted = self.fitted
        loss = self.read_loss(parameters.GRADIENT_LOSSES)
        learners = [*fitted.estimators_[:, 0]]
        values = read_tree_values(fitted, parameters.GRADIENT_BOOSTING, "", learners[-1])
        unverified = find_unverified_parts(parameters.GRADIENT_BOOSTING, values)
        if values["max_features"] is not None:
            unverified["stops"] = DRAWN_FEATURES
        trees = export.export_gradient_boosting(fitted)
        rows, is_confirmed = find_training_rows(fitted, data, [first for first, *_ in trees])
        model = TrainedModel(
            data if fitted.n_iter_no_change is None else data.select_rows(rows),
            loss,
            Conventions(**parameters.get_gradient_conventions(values, data.class_count > 2)),
            fitted.learning_rate,
            trees,
            planned_rounds=fitted.n_estimators_,
            max_rounds=fitted.n_estimators,
            predictions=list_predictions(fitted),
            recovers_probability=True,
            keeps_weight_scale=True,
            hessian_epsilon=1e-150,
            loss_parameter=fitted.alpha if loss == "quantile" else None,
            unverified=unverified,
            leaf_issues=select_known_issues([UNSCALED_DECREASE], loss, self.version),
            unconfirmed_rows="" if is_confirmed else UNCONFIRMED,
        )
        model = self._add_initial_scores(self._add_round_limit(model, data, rows))
        weights = model.data.weights
        if fitted.subsample < 1:
            model = replace(model, create_sampler=partial(_create_sampler, fitted, weights))
            weights = np.sort(weights)[: max(1, int(fitted.subsample * len(weights)))]
        model = add_tree_limits(fitted, learners, model, weights.sum())
        # A warm start does not record where it began.
        model = replace(model, last_fit_round=len(trees)) if fitted.warm_start else model
        return _add_pruning(model, fitted.ccp_alpha) if fitted.ccp_alpha else model

    def _add_round_limit(
        self, model: TrainedModel, data: TrainingData, rows: Array
    ) -> TrainedModel:
        """`data` has all rows, of which `rows` were not held out."""
        fitted = self.fitted
        if fitted.warm_start and fitted.n_iter_no_change is not None:
            return replace(model, unverified={**model.unverified, "rounds": WARM_START_STOP})
        stop = None
        trees = (tree for trees in model.rounds for tree in trees)
        is_replayable = len(rows) < len(data.y)
        if is_replayable and all(tree.is_valid(self.schema.columns) for tree in trees):
            stop = find_gradient_stop(fitted, data, rows)
        if stop is None and fitted.n_estimators_ < fitted.n_estimators:
            return replace(model, unverified={**model.unverified, "rounds": OTHER_STOP})
        return replace(model, max_rounds=min(stop or np.inf, model.max_rounds))

    def _add_initial_scores(self, model: TrainedModel) -> TrainedModel:
        """The predictions of an `init` estimator become the offset of the data."""
        fitted = self.fitted
        if fitted.init in (None, "zero"):
            any_row = np.zeros((1, self.schema.columns), np.float32)
            return replace(model, initial_scores=fitted._raw_predict_init(any_row)[0])
        # The estimator may compute in float32, and in an order that depends on the memory layout.
        X = np.ascontiguousarray(model.data.X, np.float32)
        offset, *others = (
            _init_raw_predictions(variant, fitted.init_, fitted._loss, bool(self.schema.classes))
            for variant in (X, np.asfortranarray(X), X.astype(float))
        )
        error = 4 * float(np.abs(offset - np.array(others)).max())
        return replace(
            model,
            data=replace(model.data, offset=offset, offset_error=error),
            initial_scores=np.zeros(offset.shape[1]),
            predictions=[
                call._replace(predict=lambda X, _, f=call.predict: f(X), takes_offset=True)
                for call in model.predictions
            ],
            unverified={**model.unverified, "start": INIT_ESTIMATOR},
        )


def _create_sampler(fitted: Any, weights: Array) -> Sampler:
    """Return the sampler of the rows with positive `weights`, which are the ones that trees see."""
    masks = list_sample_masks(fitted, len(weights))
    sample = Sample()

    def draw_sample(request: SampleRequest) -> Sample:
        nonlocal sample
        if not request.class_index:
            mask = next(masks)
            min_leaf_weight = fitted.min_weight_fraction_leaf * weights[mask].sum()
            sample = Sample(mask[weights > 0].astype(float), min_leaf_weight=min_leaf_weight)
        return sample

    return draw_sample


def _add_pruning(model: TrainedModel, ccp_alpha: float) -> TrainedModel:
    min_gain = max(model.conventions.min_gain_per_weight, ccp_alpha)
    unverified = dict(model.unverified)
    if model.growth.max_leaves < np.inf:
        unverified["stops"] = PRUNED_LEAF_LIMIT
    return replace(
        model,
        conventions=replace(model.conventions, min_gain_per_weight=min_gain),
        growth=replace(model.growth, allows_weak_splits=True, is_pruned=True),
        unverified=unverified,
    )
