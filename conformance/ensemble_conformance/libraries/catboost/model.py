"""A trained CatBoost model."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from math import inf, isclose
from pathlib import Path
from typing import Any

import catboost
import numpy as np

from ensemble_conformance.core.errors import UsageError
from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.core.labels import LabelColumn
from ensemble_conformance.libraries.catboost import model_issues
from ensemble_conformance.libraries.catboost.categories import ObservedCategories
from ensemble_conformance.libraries.catboost.export import (
    create_pool,
    export_rounds,
    read_first_leaf_weights,
)
from ensemble_conformance.libraries.catboost.growth import (
    find_borders,
    has_small_siblings,
    read_growth,
)
from ensemble_conformance.libraries.catboost.history import (
    EARLIER,
    Fit,
    approximate_scores,
    undo_decays,
)
from ensemble_conformance.libraries.catboost.known_issues import UNWEIGHTED_LEAVES
from ensemble_conformance.libraries.catboost.parameters import (
    LOSS_OPTIONS,
    OBJECTIVES,
    TABLE,
    is_sampled,
    parse_loss,
)
from ensemble_conformance.libraries.exporter import (
    Exporter,
    create_loss_error,
    create_unfitted_error,
    find_last_fit_round,
    find_unverified_parts,
    select_reasons,
)
from ensemble_conformance.libraries.parameters import EARLY_STOPPING
from ensemble_conformance.libraries.training_data import DataSchema, read_data
from ensemble_conformance.verification.known_issue import Issue
from ensemble_conformance.verification.models.data import TrainingData
from ensemble_conformance.verification.models.limits import CONTINUED
from ensemble_conformance.verification.models.model import (
    Limits,
    MissingRule,
    Prediction,
    TrainedModel,
    UnsupportedModelError,
)
from ensemble_conformance.verification.models.predictions import compute_probabilities
from ensemble_conformance.verification.models.verdict import Part
from ensemble_conformance.verification.rules.losses import LOSSES, LogLink
from ensemble_conformance.verification.trees.failure import TreeFailure
from ensemble_conformance.verification.trees.partition import Partition
from ensemble_reference.variants.conventions import Conventions

STATISTICS = "its features include target statistics, which depend on a random order of the rows"
# These keep e^score, and take its logarithm by an approximation in order to shrink the score.
EXPONENTIATED = ("Logloss", "CrossEntropy", "Poisson")
STALE_HISTOGRAMS = (
    "after two sibling nodes below min_data_in_leaf, depth-wise growth has a known fault:"
    " it scores later nodes with the histogram of another parent"
)
LOST_DECAYS = "training was continued, and the model does not keep the earlier fit's shrinkage"


class CatBoost(Exporter):
    library = "catboost"
    version = catboost.__version__

    def __init__(self, fitted: Any) -> None:
        if not fitted.is_fitted():
            raise create_unfitted_error(fitted)
        self.metadata = dict(fitted.get_metadata())
        if "params" not in self.metadata:
            raise UsageError("the model lacks its training settings; save it again in full")
        self.fitted = fitted
        self.last_fit = Fit.from_metadata(self.metadata)
        self.estimator = type(fitted).__name__
        saved = fitted.get_all_params()
        defaults = {name: saved[name] for name in saved.keys() - fitted.get_params().keys()}
        self.values = TABLE.resolve(saved, defaults)
        self.objective, self.loss_options = parse_loss(saved["loss_function"])
        self.biases = np.array(fitted.get_scale_and_bias()[1], float, ndmin=1)
        # The targets of CrossEntropy are probabilities.
        labels = np.asarray(fitted.classes_).tolist() * (self.objective != "CrossEntropy")
        self.class_indices = [*range(len(labels))]  # of the classes that training saw
        if self.objective == "MultiClass":
            seen = json.loads(self.metadata["class_params"])["class_to_label"]
            self.class_indices = [*map(int, seen)]
            labels = [labels[k] for k in self.class_indices]
        columns = fitted.get_cat_feature_indices()
        categories = ObservedCategories(columns=columns, encodes_arrays=True)
        self.category_names = categories.observed
        names = fitted.feature_names_
        self.schema = DataSchema(
            len(names),
            names,
            len(labels),
            labels or None,
            categories if columns else None,
            offset_name="baseline",
        )

    def require_auditable(self) -> None:
        if self.objective not in OBJECTIVES or self.objective == "MultiQuantile":
            raise create_loss_error(self.objective)
        if self.fitted.get_text_feature_indices() or self.fitted.get_embedding_feature_indices():
            raise UnsupportedModelError(STATISTICS)

    def read_data(self, X: Any, y: Any, sample_weight: Any, offset: Any = None) -> TrainingData:
        self.require_auditable()
        if (border := self.values["target_border"]) is not None:
            y = y.encode(y.labels) if isinstance(y, LabelColumn) else y
            y = np.asarray(y, np.float32) > border
            return read_data(
                replace(self.schema, classes=2, labels=[0, 1]), X, y, sample_weight, offset
            )
        return super().read_data(X, y, sample_weight, offset)

    def create_trained_model(self, data: TrainingData) -> TrainedModel:
        values = self.values
        unverified = find_unverified_parts(TABLE, values)
        loss = LOSSES[OBJECTIVES[self.objective].loss]
        data = data.round_to_float32()
        if data.offset is not None:
            data = replace(data, offset=data.offset.astype(np.float32).astype(float))
        data, data_issues = self._apply_class_weights(data)
        conventions = self._read_conventions(data)
        has_median_leaves = conventions.leaf == "median"
        couples_classes = loss.is_multiclass and conventions.leaf == "newton"
        try:
            rounds = export_rounds(self.fitted, self.category_names)
        except catboost.CatBoostError as error:
            raise UnsupportedModelError(f"CatBoost cannot export its trees: {error}") from None
        if rounds is None:
            raise UnsupportedModelError(STATISTICS)
        unverified = self._find_unverified(couples_classes) | unverified
        growth = read_growth(values, self.schema.columns, self.category_names)
        if not unverified.keys() & {"leaves", "splits"}:
            borders = find_borders(values, data.X, self.category_names, rounds)
            growth = replace(growth, bin_edges=borders)
        option = self.loss_options.get(LOSS_OPTIONS.get(loss.parameter or "", ""), 0.5)
        model = TrainedModel(
            data,
            loss.name,
            conventions,
            values["learning_rate"],
            rounds,
            growth,
            self.biases,
            missing_rule=MissingRule("left"),
            predictions=self._list_predictions(),
            precision="float32",
            median_error=2 * conventions.dead_zone,  # it is found by bisection, then moved by that
            loss_parameter=float(np.float32(option)) if loss.parameter else None,
            newton_iterations=1 if has_median_leaves else values["leaf_estimation_iterations"],
            backtracks=values["leaf_estimation_backtracking"] != "No",
            couples_classes=couples_classes,
            has_isotonic_leaves=bool(growth.monotone),
            scores_levels=True,
            approximate_scores=approximate_scores if self.objective in EXPONENTIATED else None,
            unverified=unverified,
            data_issues=data_issues,
        )
        model = self._apply_history(model)
        model = replace(model, leaf_issues=[*self._list_issues(model)])
        may_be_stale = values["grow_policy"] == "Depthwise" and not loss.is_multiclass
        if may_be_stale and "splits" not in unverified and has_small_siblings(model):
            return replace(model, unverified={**model.unverified, "splits": STALE_HISTOGRAMS})
        return model

    def _apply_class_weights(
        self, data: TrainingData
    ) -> tuple[TrainingData, list[tuple[Issue, TreeFailure]]]:
        """Return `data` with the class weights that training used, and any known issue in those."""
        if not (data.class_count and self.values["class_weights"]):
            return data, []
        saved = np.array(self.values["class_weights"])
        classes = data.y.astype(int)
        factors = expected = saved[: data.class_count]
        if (method := self.values["auto_class_weights"]) != "None":
            issue = model_issues.TRUNCATED_CLASS_SUMS
            truncated = model_issues.compute_balanced_weights(data, method, truncates=True)
            if not model_issues.compare_class_weights(factors, truncated):
                expected = model_issues.compute_balanced_weights(data, method)
        else:
            issue = model_issues.SHIFTED_CLASS_WEIGHTS
            expected = saved[self.class_indices or slice(None)]
            if not (np.array_equal(factors, expected) or self._has_total(data, factors[classes])):
                factors = expected
        effect = model_issues.compare_class_weights(factors, expected)
        weighted = data.multiply_weights(factors[classes]).round_to_float32()
        return weighted, [(issue, effect)] if effect else []

    def _has_total(self, data: TrainingData, factors: Array) -> bool:
        """Return whether the first tree weighs as much as `data` does under these row `factors`."""
        total = sum(read_first_leaf_weights(self.fitted))
        return isclose(total, data.weights @ factors, rel_tol=model_issues.WEIGHT_ERROR)

    def _read_conventions(self, data: TrainingData) -> Conventions:
        declared = OBJECTIVES[self.objective].get_conventions(self.values)
        conventions = Conventions(**declared, input_precision="float32")
        dead_zone = conventions.dead_zone and self.loss_options.get("delta", conventions.dead_zone)
        return replace(
            conventions,
            dead_zone=float(np.float32(dead_zone)),
            l2=self.values["l2_leaf_reg"] * float(data.weights.mean()),
        )

    def _find_unverified(self, couples_classes: bool) -> dict[Part, str]:
        values = self.values
        policy = values["grow_policy"]
        sizes = map(len, self.category_names.values())
        return select_reasons(
            leaves={
                "without a penalty, the step for K classes is not unique": couples_classes
                and values["l2_leaf_reg"] < 1e-6,
            },
            splits={
                "random_strength adds noise to their scores": values["random_strength"],
                "the bootstrap samples or reweights the rows for them": is_sampled(values),
                STATISTICS: max(sizes, default=0) > (values["one_hot_max_size"] or 0),
                "training was continued, and each fit has its own borders": self._is_continued(),
                "they are scored after isotonic regression": values["monotone_constraints"],
            },
            stops={
                "for K classes, CatBoost orders leaves by their scores and not by their gains": (
                    policy == "Lossguide" and self.objective == "MultiClass"
                )
            },
        )

    def _apply_history(self, model: TrainedModel) -> TrainedModel:
        """Return `model` with what its fits imply: their rounds, rates and decays."""
        values = self.values
        count = len(model.rounds)
        last = self.last_fit
        stops_early = values["use_best_model"] or values["od_type"]
        planned = values["iterations"]
        unverified = select_reasons(rounds={EARLY_STOPPING: stops_early})
        decays = last.compute_decays(count)
        if earlier := self._confirm_earlier_fit(last, model):
            planned += earlier.round_count
            decays = earlier.compute_decays(earlier.round_count)
            conventions = model.conventions
            if earlier.boosting["boost_from_average"]:
                conventions = replace(conventions, start=None)
            rates = dict.fromkeys(range(1, earlier.round_count + 1), Interval(earlier.rate, 0))
            model = replace(model, conventions=conventions, round_rates=rates)
        elif self._is_continued():
            first = max(find_last_fit_round(count, last.round_count or planned), 2)
            unverified |= {"start": CONTINUED, "rounds": CONTINUED}
            model = replace(model, last_fit_round=first, round_rates=dict.fromkeys(range(1, first)))
            planned = inf
            # Unless it is set, constraints give the earlier fit a model_shrink_rate.
            if model.growth.monotone and "model_shrink_rate" not in last.params["flat_params"]:
                unverified["leaves"] = LOST_DECAYS
        rounds, biases = undo_decays(model.rounds, self.biases, decays)
        if model.conventions.dead_zone:  # a residual may lie at its very edge
            biases = biases.astype(np.float32).astype(float)
        growth = model.growth
        limits = Limits(
            range(model.last_fit_round, count + 1),
            growth.max_depth,
            growth.max_leaves,
            split_rows=growth.min_split_rows,
        )
        return replace(
            model,
            rounds=rounds,
            initial_scores=biases,
            score_decays=decays,
            planned_rounds=None if "rounds" in unverified else planned,
            max_rounds=planned,
            limits=[limits],
            unverified={**model.unverified, **unverified},
        )

    def _confirm_earlier_fit(self, last: Fit, model: TrainedModel) -> Fit | None:
        """Return the fit of `init_model`, if it was the first and grew such trees on this data."""
        earlier = Fit.from_metadata(self.metadata, EARLIER)
        is_first = earlier.round_count + last.round_count == self.fitted.tree_count_
        if not (earlier.round_count and is_first and earlier.grows_trees_like(last)):
            return None
        partition = Partition(model.rounds[0][0], model.bins, len(model.data.y))
        weights = np.sort(partition.sum_by_leaf(model.data.weights))
        is_same = np.allclose(weights, sorted(read_first_leaf_weights(self.fitted)), 1e-6, 0)
        return earlier if is_same else None

    def _is_continued(self) -> bool:
        """Return whether some trees are older than the last fit."""
        last = self.last_fit
        planned = self.values["iterations"]
        may_continue = not self.values["boost_from_average"] and last.round_count <= planned
        has_more_trees = self.fitted.tree_count_ > (last.round_count or planned)
        return f"{EARLIER}params" in self.metadata or bool(may_continue and has_more_trees)

    def _list_issues(self, model: TrainedModel) -> Iterator[Issue]:
        """Yield the known issues that the settings of `model` can cause."""
        values = self.values
        step_count = values["leaf_estimation_iterations"]
        has_median_leaves = model.conventions.leaf == "median"
        if has_median_leaves and model.data.w is not None:
            yield UNWEIGHTED_LEAVES
        if has_median_leaves and step_count > 1:
            yield model_issues.create_repeated_leaf_issue(step_count)
        if self.objective == "Huber" and step_count > 1 and model.backtracks:
            yield model_issues.STALLED_HUBER
        if values["model_shrink_rate"] and values["use_best_model"]:
            decays = self.last_fit.compute_decays(self.last_fit.trained_round_count)
            yield model_issues.create_decayed_bias_issue(decays, len(model.rounds))

    def _list_predictions(self) -> list[Prediction]:
        fitted = self.fitted
        loss = LOSSES[OBJECTIVES[self.objective].loss]

        def create_prediction(
            name: str,
            predict: Callable[[Any], Array],
            link: Callable[[Array], Array] = np.asarray,
            returns_labels: bool = False,
        ) -> Prediction:
            def predict_rows(X: Array, offset: Array | None = None) -> Array:
                return predict(create_pool(X, self.category_names, baseline=offset))

            return Prediction(name, predict_rows, link, returns_labels, takes_offset=True)

        if not loss.classifies:
            is_mean = isinstance(loss, LogLink) and isinstance(fitted, catboost.CatBoostRegressor)
            return [create_prediction("predict", fitted.predict, np.exp if is_mean else np.asarray)]

        def predict_scores(prediction_type: str, pool: Any) -> Array:
            scores = np.asarray(catboost.CatBoost.predict(fitted, pool, prediction_type))
            return scores[:, self.class_indices] if loss.is_multiclass else scores

        def predict_class_indices(pool: Any) -> Array:
            classes = np.asarray(fitted.classes_)[self.class_indices or slice(None)].tolist()
            indices = {label: k for k, label in enumerate(classes)}
            labels = np.ravel(catboost.CatBoost.predict(fitted, pool, "Class")).tolist()
            return np.array([indices.get(label, -1) for label in labels])

        calls = [
            create_prediction("predict (RawFormulaVal)", partial(predict_scores, "RawFormulaVal")),
            create_prediction(
                "predict_proba", partial(predict_scores, "Probability"), compute_probabilities
            ),
            create_prediction("predict", predict_class_indices, compute_probabilities, True),
        ]
        # set_probability_threshold() changes the labels by design.
        return calls[:2] if "binclass_probability_threshold" in self.metadata else calls


def load_model(path: Path, content: bytes, parameters: None) -> CatBoost:
    return CatBoost(catboost.CatBoost().load_model(path, "cbm" if content[:1] == b"C" else "json"))
