"""A trained LightGBM booster or scikit-learn wrapper, or the text that it saves."""

import json
import re
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import cache, cached_property, partial
from math import inf
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
from scipy.special import expit
from sklearn.utils.class_weight import compute_sample_weight

from ensemble_conformance.core.errors import UsageError
from ensemble_conformance.core.intervals import Array, Interval
from ensemble_conformance.libraries.exporter import (
    CATEGORY_CODES_HINT,
    EXTRA_ROUNDS,
    Exporter,
    create_damage_error,
    create_loss_error,
    create_unfitted_error,
    find_last_fit_round,
    find_unverified_parts,
    list_classifier_predictions,
    select_known_issues,
    select_reasons,
)
from ensemble_conformance.libraries.feature_matching import Categories
from ensemble_conformance.libraries.hypotheses import Hypothesis, list_class_weight_hypotheses
from ensemble_conformance.libraries.lightgbm import hypotheses, parameters
from ensemble_conformance.libraries.lightgbm.bin_edges import ZERO_THRESHOLD
from ensemble_conformance.libraries.lightgbm.custom_objective import bind_objective
from ensemble_conformance.libraries.lightgbm.export import ModelText
from ensemble_conformance.libraries.lightgbm.growth import TrainingFeatures, parse_integers
from ensemble_conformance.libraries.lightgbm.known_issues import (
    KNOWN_ISSUES,
    MEDIAN_ISSUES,
    bind_unwanted_average,
)
from ensemble_conformance.libraries.lightgbm.model_file import load_booster, validate_model
from ensemble_conformance.libraries.lightgbm.model_issues import (
    describe_lost_rows,
    describe_lowered_leaf_limit,
    describe_unweighted_goss,
)
from ensemble_conformance.libraries.lightgbm.parameters import TABLE
from ensemble_conformance.libraries.lightgbm.row_sampling import samples_rows
from ensemble_conformance.libraries.lightgbm.sampling import add_sampler
from ensemble_conformance.libraries.lightgbm.saved_statistics import SAVED_ERROR, SavedStatistics
from ensemble_conformance.libraries.lightgbm.schedule_hypotheses import list_schedule_hypotheses
from ensemble_conformance.libraries.parameters import DRAWN_FEATURES, Values
from ensemble_conformance.libraries.training_data import DataSchema
from ensemble_conformance.verification.context import TreeGrowth
from ensemble_conformance.verification.known_issue import KnownIssue
from ensemble_conformance.verification.models.data import TrainingData
from ensemble_conformance.verification.models.initial_scores import compute_initial_scores
from ensemble_conformance.verification.models.model import (
    Limits,
    MissingRule,
    Prediction,
    TrainedModel,
)
from ensemble_conformance.verification.models.predictions import compute_probabilities
from ensemble_conformance.verification.models.verdict import ModelVerdict
from ensemble_conformance.verification.models.verifier import verify_model
from ensemble_conformance.verification.rules.losses import LOSSES, Loss
from ensemble_conformance.verification.trees.failure import TreeFailure
from ensemble_reference.variants.conventions import Conventions

SCHEDULE = "they are not all the model's own, so each tree was held to the rate that it records"
UNSMOOTHED_CATEGORIES = "with cat_smooth=0, the order of the categories is not defined"
DROPPED_OFFSET = (
    "The model matches if the offset ends after round {}, so training was probably continued there."
    " LightGBM then replaces init_score by the scores of the earlier trees."
)
LOST_OFFSET = (
    "The first tree has no initial score, so the model was probably trained with init_score, which"
    " it does not keep. Give that as the offset."
)


class LightGBM(Exporter):
    library = "lightgbm"
    version = lightgbm.__version__

    def __init__(self, fitted: Any) -> None:
        """`fitted` may also be the text of a model file."""
        self.is_wrapper = isinstance(fitted, lightgbm.LGBMModel)
        if self.is_wrapper and not fitted.__sklearn_is_fitted__():
            raise create_unfitted_error(fitted)
        self.fitted = fitted
        is_text = isinstance(fitted, str)
        self.estimator = "Booster" if is_text else type(fitted).__name__
        # It is 0 after training without early stopping, and -1 after loading.
        best = getattr(fitted, "best_iteration_", getattr(fitted, "best_iteration", -1))
        self.best_iteration = best or 0
        text = fitted if is_text else self._booster.model_to_string(num_iteration=-1)
        self.saved = saved = ModelText(text)
        if "end of parameters" not in saved.footer:
            raise UsageError("the model lacks its training settings; save it again in full")
        # Training follows the parameters. The header only tells predict() how to convert scores.
        self.values = TABLE.resolve(saved.parameters, _read_default_parameters())
        self.is_loaded = self.best_iteration < 0
        if not self.is_loaded:
            self.values |= _find_unrounded_parameters(self._booster, self.values)
        changed = _find_changed_parameters(fitted) if self.is_wrapper else {}
        # The booster's values of the parameters that the wrapper has changed.
        self._replaced_values = {k: self.values[k] for k in changed if k != "num_iterations"}
        self.values |= changed
        loss_name = parameters.LOSSES.get(self.values["objective"], "")
        objective = getattr(fitted, "objective_", None)
        self.objective = objective if callable(objective) else None
        if self.objective:  # the loss then gives only the kind of target
            loss_name = "binomial" if hasattr(fitted, "classes_") else "squared"
            loss_name = "multinomial" if saved.score_count > 1 else loss_name
        self.loss = LOSSES.get(loss_name)
        names = saved.header["feature_names"].split(" ")
        labels = fitted.classes_.tolist() if hasattr(fitted, "classes_") else None
        class_count = len(labels or ())
        if self.loss and self.loss.classifies:
            class_count = saved.score_count if self.loss.is_multiclass else 2
        stored = re.search(r"^pandas_categorical:(\[.*\])$", saved.footer, re.MULTILINE)
        columns = parse_integers(self.values["categorical_feature"])
        categories = Categories(json.loads(stored[1]) if stored else (), columns, False)
        self.has_category_names = bool(categories.names)
        sample_size = self.values["bin_construct_sample_cnt"]
        self.schema = DataSchema(
            len(names),
            names,
            class_count,
            labels,
            categories,
            0 if samples_rows(self.values) else sample_size,
            offset_name="init_score",
            takes_soft_labels=self.values["objective"] == "cross_entropy",
        )

    def create_trained_model(self, data: TrainingData) -> TrainedModel:
        values = self.values
        if (loss := self.loss) is None:
            raise create_loss_error(values["objective"])
        unverified = find_unverified_parts(TABLE, values)
        try:
            validate_model(self.saved)
            rounds = self.saved.export_rounds()
            round_rates = self._find_round_rates()
        except (LookupError, ValueError) as error:
            raise create_damage_error(error) from None
        features = TrainingFeatures(data.X, self.saved, values, rounds)
        data = self._convert_data(replace(data, X=features.X))
        growth = features.create_growth()
        conventions = self._create_conventions(loss, data, growth)
        iterations = values["num_iterations"]
        last_fit_round = find_last_fit_round(len(rounds), iterations * self._may_be_continued)
        few_rounds = (
            f"it has {len(rounds)} of the {iterations} that it was set to run, and a saved model"
            " does not say whether it stopped early"
        )
        unverified |= select_reasons(
            splits={UNSMOOTHED_CATEGORIES: growth.categorical and values["cat_smooth"] <= 0},
            stops={DRAWN_FEATURES: growth.samples_features},
            rates={SCHEDULE: any(round_rates.values())},
            rounds={
                EXTRA_ROUNDS: last_fit_round > 1,
                few_rounds: self.is_loaded and len(rounds) < iterations,
            },
        )
        limits = Limits(range(last_fit_round, len(rounds) + 1), growth.max_depth, growth.max_leaves)
        if not values["forcedsplits_filename"]:
            # It estimates row counts from hessians, which is exact only if they are all equal.
            counts_rows = data.w is None and conventions.leaf != "newton"
            counts_rows &= values["data_sample_strategy"] != "goss" and "leaves" not in unverified
            limits = limits._replace(
                leaf_rows=values["min_data_in_leaf"] * counts_rows,
                leaf_weight=values["min_sum_hessian_in_leaf"],
            )
        planned_rounds = self.best_iteration if self.best_iteration > 0 else iterations
        lacks_categories = self.has_category_names and not data.has_categories
        objective = self.objective and bind_objective(
            self.objective, data, self.saved.score_count, loss.score_scale
        )
        model = TrainedModel(
            data,
            loss.name,
            conventions,
            values["learning_rate"],
            rounds,
            growth,
            planned_rounds=None if "rounds" in unverified else planned_rounds,
            limits=[limits],
            max_rounds=inf if self._may_be_continued else iterations,
            max_bins=max(parse_integers(values["max_bin_by_feature"] or values["max_bin"])),
            last_fit_round=last_fit_round,
            offset_rounds=last_fit_round - 1 or inf,
            missing_rule=None if features.is_zero_missing else MissingRule("zero"),
            predictions=self._list_predictions(loss, len(rounds)),
            ends_without_split=True,
            precision="float32",
            subtracts_sums=True,
            hessian_epsilon=4e-15,
            min_leaf_value=ZERO_THRESHOLD,
            parameter_error=SAVED_ERROR * self.is_loaded,
            loss_parameter=(
                values[parameters.LOSS_PARAMETERS[loss.parameter]] if loss.parameter else None
            ),
            round_rates=round_rates,
            custom_objective=objective,
            known_issues=select_known_issues(KNOWN_ISSUES, loss.name, self.version),
            data_issues=[
                *describe_lowered_leaf_limit(
                    {} if self.is_loaded else self._booster.params, values
                ),
                *describe_lost_rows(features.lost_rows),
                *describe_unweighted_goss(rounds, values, conventions, len(data.y)),
            ],
            tree_weights=self._compute_tree_weights(data),
            unverified=unverified,
            lacks_settings=CATEGORY_CODES_HINT if lacks_categories else "",
        )
        model = replace(model, leaf_issues=[*self._list_leaf_issues(model)])
        return add_sampler(model, values, self._statistics, features.usable)

    def list_hypotheses(
        self, data: TrainingData, model: TrainedModel, failure: TreeFailure
    ) -> Iterator[Hypothesis]:
        conventions = model.conventions
        without_leaves = replace(model, limits=(), unverified={**model.unverified, "leaves": ""})
        if self._statistics.lacks_initial_score and conventions.start != "zero":
            initial_scores = compute_initial_scores(model)
            if failure.round == 1 and not initial_scores.contains(0).all():
                yield Hypothesis(LOST_OFFSET, without_leaves)
        if data.offset is not None and self._may_be_continued and failure.round > 1:
            # Early stopping, or an iteration without a split, hides where the last fit began.
            # The first round that does not fit the offset shows it.
            kept = verify_model(replace(model, offset_rounds=inf), ModelVerdict(), lambda *_: None)
            count = kept.round - 1 if kept else len(model.rounds)
            yield Hypothesis(DROPPED_OFFSET.format(count), replace(model, offset_rounds=count))
        if not self.is_wrapper:
            is_marked = self.values["refit_decay_rate"] != hypotheses.DEFAULT_REFIT_DECAY
            # A loaded booster has every parameter, but no training data.
            is_marked |= (
                hasattr(self.fitted, "train_set") and "refit_decay_rate" in self.fitted.params
            )
            yield from hypotheses.list_refit_hypotheses(model, failure, self._statistics, is_marked)
            yield from list_class_weight_hypotheses(data, self.create_trained_model)
        if self._replaced_values:
            trained = copy(self)
            trained.values = {**self.values, **self._replaced_values}
            model = trained.create_trained_model(data)
            cause = hypotheses.RESET_BOOSTER.format(" and ".join(self._replaced_values))
            yield Hypothesis(cause, model)
            failure = hypotheses.find_failure(model) or failure
        yield from list_schedule_hypotheses(model, failure, self.read_history(model))

    def read_history(self, model: TrainedModel) -> hypotheses.History:
        is_complete = self.best_iteration <= 0 and len(model.rounds) == model.planned_rounds
        resettable = {TABLE.names.get(name, name) for name in self._booster.params}
        return hypotheses.History(self.values, resettable, self._statistics, is_complete)

    @cached_property
    def _statistics(self) -> SavedStatistics:
        return SavedStatistics(self.saved)

    @property
    def _may_be_continued(self) -> bool:
        """A wrapper's booster has a predictor only after continued training."""
        return not self.is_wrapper or (
            getattr(self._booster, "_Booster__init_predictor", True) is not None
        )

    def _find_round_rates(self) -> dict[int, Interval | None]:
        """Return the rates that the trees record, where a schedule or an earlier fit set them."""
        rates = self._statistics.list_rates()
        last_rate = float(self.saved.parameters["learning_rate"])
        own_rate = float(f"{self.values['learning_rate']:g}")
        # Unless it stopped early, a schedule whose rates are all the same is none.
        is_scheduled = self.best_iteration > 0 or not {*rates} <= {None, last_rate}
        round_rates: dict[int, Interval | None] = {
            number: Interval(rate, SAVED_ERROR * rate)
            for number, rate in enumerate(rates, 1)
            if is_scheduled and rate and rate != own_rate
        }
        if self._statistics.hides_first_rate and max(len(rates), self.values["num_iterations"]) > 1:
            round_rates[1] = None
        return round_rates

    def _create_conventions(
        self, loss: Loss, data: TrainingData, growth: TreeGrowth
    ) -> Conventions:
        features = {
            "monotone_constraints": growth.monotone,
            "categorical_features": growth.categorical,
        }
        declared = parameters.get_conventions(
            loss.name, self.values, [*filter(features.get, features)]
        )
        if self.objective:
            declared |= parameters.NEWTON
            declared.pop("class_curvature", None)
        if self.objective or data.offset is not None:
            declared["start"] = "zero"
        if loss.name == "absolute" and data.w is None:
            declared["median"] = "linear"  # the same as the midpoint, but GOSS does not weight it
        return Conventions(**declared, input_precision=None if data.X.dtype == float else "float32")

    @cached_property
    def _booster(self) -> Any:
        if isinstance(self.fitted, str):
            return load_booster(self.fitted)
        return self.fitted.booster_ if self.is_wrapper else self.fitted

    def _list_predictions(self, loss: Loss, round_count: int) -> list[Prediction]:
        fitted = self.fitted

        def predict(X: Array, **options: Any) -> Array:
            return np.asarray(self._booster.predict(X, **options))

        # Training may run out of splits before the best iteration.
        rounds = self.best_iteration if 0 < self.best_iteration <= round_count else None
        raw = Prediction("predict (raw_score)", partial(predict, raw_score=True), rounds=rounds)
        if self.objective:
            return [raw]
        if isinstance(fitted, lightgbm.LGBMClassifier) and loss.classifies:
            return [raw, *list_classifier_predictions(fitted, rounds=rounds)]
        link: Any = np.asarray if loss.has_location_scores else np.exp
        if loss.classifies:
            link = compute_probabilities if loss.is_multiclass else expit
        call = fitted.predict if isinstance(fitted, lightgbm.LGBMRegressor) else predict
        return [raw, Prediction("predict", call, link, rounds=rounds)]

    def _convert_data(self, data: TrainingData) -> TrainingData:
        """Return `data` as training read them."""
        class_weight = getattr(self.fitted, "class_weight", None)
        if class_weight is not None and data.class_count:
            labels = self.fitted.classes_[data.y.astype(int)]
            data = data.multiply_weights(compute_sample_weight(class_weight, labels))
        if self.is_loaded and self.values["scale_pos_weight"] != 1:
            data = replace(data, w_error=data.w_error + SAVED_ERROR)
        data = data.round_to_float32()
        if self.schema.takes_soft_labels and np.any(data.y % 1):
            # Its gradient has 1 - y in float32, which moves it no more than this error of a score.
            data = replace(data, y_error=data.y_error + 2.0**-24)
        # It drops weights that are all 1.
        return replace(data, w=None) if data.w is not None and np.all(data.w == 1) else data

    def _compute_tree_weights(self, data: TrainingData) -> Array | None:
        """Return the class-balanced weights, which affect the trees but not the initial score."""
        if self.values["objective"] != "binary":
            return None
        classes = data.y.astype(int)
        factors = np.array([1, self.values["scale_pos_weight"]], float)
        if self.values["is_unbalance"] and (counts := np.bincount(classes, minlength=2)).all():
            factors *= counts.max() / counts
        return None if np.all(factors == 1) else data.weights * factors[classes]

    def _list_leaf_issues(self, model: TrainedModel) -> Iterator[KnownIssue]:
        """Yield the issues of all releases, since a file does not say which one trained it."""
        if model.conventions.leaf == "median":
            yield from MEDIAN_ISSUES
        is_unsplit = any(len(tree.left) == 1 for trees in model.rounds[:1] for tree in trees)
        if is_unsplit and not self.values["boost_from_average"] and model.data.offset is None:
            start = parameters.OBJECTIVES[model.loss or ""][0].get("start")
            averaged = replace(model, conventions=replace(model.conventions, start=start))
            yield bind_unwanted_average(compute_initial_scores(averaged))


def load_model(path: Path, content: bytes, parameters: None) -> LightGBM:
    return LightGBM(content.decode().replace("\r\n", "\n"))


def _find_unrounded_parameters(booster: Any, saved: Values) -> dict[str, float]:
    """Return, with all their digits, the parameters of `booster` that round to the `saved` ones."""
    names = TABLE.names
    return {
        names[name]: float(value)
        for name, value in booster.params.items()
        if isinstance(value, float | np.floating)
        and float(f"{value:g}") == saved.get(names.get(name, ""))
    }


def _find_changed_parameters(wrapper: Any) -> dict[str, float]:
    """Return the numeric parameters of `wrapper` that differ from those of its last fit."""
    current = wrapper.get_params()
    passed = wrapper.booster_.params
    names = TABLE.names
    changed = {
        names[name]: value
        for name, value in current.items()
        if name in names and isinstance(value, int | float) and value != passed.get(name, value)
    }
    return changed | {"num_iterations": TABLE.resolve(current)["num_iterations"]}


@cache
def _read_default_parameters() -> dict[str, str]:
    """Return the installed release's defaults, which cover parameters that TABLE does not have."""
    booster = lightgbm.train({"verbose": -1}, lightgbm.Dataset(np.zeros((1, 1)), np.zeros(1)), 1)
    return ModelText(booster.model_to_string()).parameters
