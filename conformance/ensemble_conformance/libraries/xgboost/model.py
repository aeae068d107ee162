"""A trained XGBoost booster or scikit-learn wrapper."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from math import inf, nan
from typing import Any

import numpy as np
import xgboost

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.libraries.exporter import (
    CATEGORY_CODES_HINT,
    EXTRA_ROUNDS,
    Exporter,
    create_damage_error,
    create_loss_error,
    create_unfitted_error,
    find_unverified_parts,
    read_limit,
    select_known_issues,
    select_reasons,
)
from ensemble_conformance.libraries.feature_matching import Categories
from ensemble_conformance.libraries.hypotheses import (
    Hypothesis,
    list_class_weight_hypotheses,
    list_marker_hypotheses,
    list_sparse_hypotheses,
)
from ensemble_conformance.libraries.parameters import DRAWN_FEATURES, EARLY_STOPPING
from ensemble_conformance.libraries.training_data import DataSchema
from ensemble_conformance.libraries.xgboost import export
from ensemble_conformance.libraries.xgboost.history import History
from ensemble_conformance.libraries.xgboost.hypotheses import (
    list_history_hypotheses,
    list_objective_hypotheses,
)
from ensemble_conformance.libraries.xgboost.known_issues import KNOWN_ISSUES, RESTATED_ISSUES
from ensemble_conformance.libraries.xgboost.parameters import (
    LOSS_PARAMETERS,
    NEWTON,
    OBJECTIVES,
    OUTPUT_VARIANTS,
    RELEASE,
    TABLE,
    find_unmodelled_gain,
    get_category_conventions,
    get_conventions,
    get_positive_weight,
    is_exact,
    samples_features,
    samples_nodes,
)
from ensemble_conformance.libraries.xgboost.predictions import list_predictions
from ensemble_conformance.libraries.xgboost.sample_replay import TreeSampler, replay_features
from ensemble_conformance.libraries.xgboost.sampling import TreeDraws
from ensemble_conformance.verification.context import CategoryColumn, TreeGrowth
from ensemble_conformance.verification.models.data import TrainingData
from ensemble_conformance.verification.models.model import (
    Limits,
    MissingRule,
    TrainedModel,
    UnsupportedModelError,
)
from ensemble_conformance.verification.models.verdict import Part
from ensemble_conformance.verification.rules.losses import LOSSES, Loss
from ensemble_conformance.verification.trees.failure import TreeFailure
from ensemble_reference.variants.conventions import Conventions

LOADED = (
    "This model was loaded from a file, and XGBoost's files lack the training settings."
    " Give them to the booster's set_param()."
)
CALLBACKS = "A callback may have changed the parameters during training."
MAX_CATEGORY_CODE = 2**24
SAVED_RATES = "the settings do not give them all, so some were read from the model's own leaves"


class XGBoost(Exporter):
    library = "xgboost"
    version = xgboost.__version__
    release = RELEASE
    max_rounds = inf  # a wrapper's n_estimators counts only the rounds of its last fit

    def __init__(self, fitted: Any, given: dict[str, Any] | None = None) -> None:
        """`given` has the user's training parameters for a booster from a file."""
        self.wrapper = None if isinstance(fitted, xgboost.Booster) else fitted
        if self.wrapper is not None and not fitted.__sklearn_is_fitted__():
            raise create_unfitted_error(fitted)
        self.estimator = type(fitted).__name__
        self.booster = fitted if self.wrapper is None else fitted.get_booster()
        self.config = json.loads(self.booster.save_config())["learner"]
        self.values = values = self._read_parameters() | (given or {})
        # Training always sets a metric, unless that is disabled.
        is_trained_here = self.config["metrics"] or values["disable_default_eval_metric"]
        self.has_parameters = given is not None or bool(is_trained_here)
        # The wrapper that ran the last fit, and still has all its settings.
        self.trainer = self.wrapper if is_trained_here else None
        name = str(values["objective"])
        self.objective = OBJECTIVES.get(OUTPUT_VARIANTS.get(name, name))
        loss = self.objective and LOSSES[self.objective.loss]
        is_binary = bool(loss and loss.classifies and not loss.is_multiclass)
        self.schema = DataSchema(
            self.booster.num_features(),
            self.booster.feature_names,
            2 if is_binary else values["num_class"],
            categories=self._read_categories(),
            max_unsampled_rows=0 if float(values["subsample"]) < 1 else inf,
            offset_name="base_margin",
            absent_value=nan,
            takes_soft_labels=is_binary and not isinstance(fitted, xgboost.XGBClassifier),
        )

    def read_data(self, X: Any, y: Any, sample_weight: Any, offset: Any = None) -> TrainingData:
        find_unverified_parts(TABLE, self.values)  # several targets would not fit the schema
        return super().read_data(X, y, sample_weight, offset)

    def create_trained_model(self, data: TrainingData) -> TrainedModel:
        values = self.values
        if self.objective is None:
            raise create_loss_error(values["objective"])
        if (first_release := max(self.objective.since, (2, 0))) > min(RELEASE, self.release):
            version = ".".join(map(str, first_release))
            raise UnsupportedModelError(f"{values['objective']} is verified from release {version}")
        unverified = find_unverified_parts(TABLE, values)
        rounds = self._export_rounds()
        loss = LOSSES[self.objective.loss]
        if not np.isnan(values["missing"]):
            data = data.mark_missing(values["missing"])
        data = data.round_to_float32()
        conventions = self._get_conventions(loss, data)
        growth = self._create_growth(data, conventions)
        history = History(rounds, values, self.trainer)
        last_fit_round = history.last_fit_round
        draws = TreeDraws(values, data.X.shape)
        feature_sets = None
        if growth.samples_features and not samples_nodes(values) and rounds and last_fit_round == 1:
            feature_sets = replay_features(draws, rounds)
            growth = replace(growth, samples_features=feature_sets is None)
        round_rates, are_rates_set = history.list_round_rates()
        planned_rounds = self._get_planned_rounds(history)
        unverified = (
            select_reasons(
                rates={SAVED_RATES: not are_rates_set},
                rounds={
                    EXTRA_ROUNDS: last_fit_round > 1,
                    EARLY_STOPPING: planned_rounds is None and self.booster.attr("best_iteration"),
                    "the model does not say how many it was set to run": planned_rounds is None,
                },
            )
            | self._find_unverified_growth(growth, conventions)
            | unverified
        )
        if not growth.is_exhaustive and not {"leaves", "splits"} & unverified.keys():
            growth = replace(growth, bin_edges=self._compute_bin_edges(data))
        initial_scores = export.export_initial_scores(self.config, RELEASE).astype(float)
        if data.offset is not None:  # it replaces the initial score
            initial_scores = np.zeros(1)
            unverified.pop("start", None)
        elif self._has_custom_objective:
            unverified["start"] = "with a custom objective, it is not estimated"
        elif values["objective"] == "binary:logitraw" and (3,) <= self.release < (3, 5):
            unverified["start"] = "this release starts raw scores at a share, not at its log-odds"
        positive_weight = get_positive_weight(loss.name, values, self.release)
        if positive_weight != 1 and not self._has_custom_objective:
            data = data.multiply_weights(np.where(data.y == 1, positive_weight, 1))
        limits = Limits(
            range(last_fit_round, len(rounds) + 1),
            growth.max_depth,
            growth.max_leaves,
            leaf_weight=values["min_child_weight"],
        )
        # Exact trees break a tie between the two directions either way.
        side: Any = "left" if growth.is_exhaustive else "right"
        missing_rule = MissingRule(side, not growth.is_exhaustive, last_fit_round)
        is_sampled = draws.samples_rows or feature_sets
        known_rates = history.get_known_rates() if self.has_parameters else {}
        has_base_weights = conventions.get("leaf") != "median"
        return TrainedModel(
            data,
            loss.name,
            Conventions(**conventions, input_precision="float32"),
            values["learning_rate"],
            rounds,
            growth,
            initial_scores=np.broadcast_to(initial_scores, values["num_class"] or 1),
            planned_rounds=planned_rounds,
            limits=[limits],
            max_rounds=self.max_rounds,
            max_bins=values["max_bin"] if draws.method == "hist" else inf,
            last_fit_round=last_fit_round,
            missing_rule=missing_rule if values["default_direction"] == "learn" else None,
            predictions=list_predictions(
                self.booster, self.wrapper, values["objective"], loss, self._get_predicted_rounds()
            ),
            precision="float32",
            score_precision="float32",
            subtracts_sums=True,
            loss_parameter=self._get_loss_parameter(loss),
            create_sampler=partial(TreeSampler, draws, feature_sets) if is_sampled else None,
            round_rates=round_rates,
            custom_objective=self._bind_objective(data, loss)
            if self._has_custom_objective
            else None,
            unverified=unverified,
            known_issues=select_known_issues(KNOWN_ISSUES, loss.name, self.version),
            leaf_issues=select_known_issues(
                RESTATED_ISSUES, loss.name, ".".join(map(str, self.release))
            ),
            data_issues=history.issues,
            lacks_settings=self._describe_missing_information(data, history),
            inconsistency=history.saved_rates.find_inconsistency(known_rates)
            if has_base_weights
            else None,
        )

    def list_hypotheses(
        self, data: TrainingData, model: TrainedModel, failure: TreeFailure
    ) -> Iterator[Hypothesis]:
        if failure.round:  # the initial score does not depend on X
            yield from list_sparse_hypotheses(data, self.create_trained_model)
        if self.trainer is None:
            if failure.round:
                yield from list_marker_hypotheses(data, self.create_trained_model)
            yield from list_class_weight_hypotheses(data, self.create_trained_model)
            # A custom objective leaves one trace: base_score keeps its default.
            base_score = np.array(json.loads(self.config["learner_model_param"]["base_score"]))
            has_default_start = bool(
                self.values["boost_from_average"] and np.all(base_score == 0.5)
            )
            if has_default_start or self.values["subsample"] == 1:
                yield from list_objective_hypotheses(model, failure, has_default_start)
        history = History(self._export_rounds(), self.values, self.trainer)
        if not history.is_known:
            has_saved_rates = len(history.saved_rates.by_round) == len(model.rounds)
            yield from list_history_hypotheses(
                model, failure, has_saved_rates, samples_features(self.values)
            )

    def _export_rounds(self) -> list[list[export.SavedTree]]:
        try:
            return export.export_rounds(self.booster)
        except export.UnsupportedTreesError as error:
            raise UnsupportedModelError(str(error)) from None
        except ValueError as error:
            raise create_damage_error(error) from None

    def _read_parameters(self) -> dict[str, Any]:
        saved = dict(_flatten_config(self.config))
        saved |= self.config["learner_model_param"] | {"base_score": None}
        saved["feature_types"] = self.booster.feature_types
        if (wrapper := self.wrapper) is not None:
            saved["n_estimators"] = wrapper.get_num_boosting_rounds()
            saved |= {"missing": wrapper.missing, "callbacks": wrapper.callbacks}
        values = TABLE.resolve(saved, _read_default_parameters())
        return {k: float(np.float32(v)) if type(v) is float else v for k, v in values.items()}

    def _get_loss_parameter(self, loss: Loss) -> float | None:
        if not loss.parameter:
            return None
        text = str(self.values[LOSS_PARAMETERS[loss.parameter]])
        first, *others = text.strip("[(,)]").split(",")
        if others:
            raise UnsupportedModelError("the model has several quantiles")
        return float(np.float32(first))

    def _get_conventions(self, loss: Loss, data: TrainingData) -> dict[str, Any]:
        if self._has_custom_objective:
            # Squared error has only the conventions of the trees themselves.
            conventions = get_conventions("squared", self.values, self.release) | NEWTON
        else:
            conventions = get_conventions(loss.name, self.values, self.release)
        if self._has_categories:
            conventions |= get_category_conventions(self.values, self.release)
        return conventions | ({} if data.offset is None else {"start": "zero"})

    def _create_growth(self, data: TrainingData, conventions: dict[str, Any]) -> TreeGrowth:
        values = self.values
        categorical = {}
        for feature, kind in enumerate(self.booster.feature_types or ()):
            if kind == "c":  # each code up to the largest has a bin
                largest = np.fmax.reduce(data.X[:, feature], initial=0)
                codes = np.arange(min(largest, MAX_CATEGORY_CODE) + 1, dtype=float)
                is_one_hot = len(codes) <= conventions.get("max_one_hot", 0)
                categorical[feature] = CategoryColumn(codes, is_one_hot)
        signs = map(int, re.findall(r"-?\d+", str(values["monotone_constraints"])))
        groups = values["interaction_constraints"] or []
        return TreeGrowth(
            is_exhaustive=is_exact(values),
            max_depth=read_limit(values["max_depth"]),
            max_leaves=inf if is_exact(values) else read_limit(values["max_leaves"]),
            samples_features=samples_features(values),
            allows_weak_splits=is_exact(values) and values["min_split_loss"] > 0,
            categorical=categorical,
            monotone={feature: sign for feature, sign in enumerate(signs) if sign},
            # A feature in no group may still be split on, alone.
            interaction_groups=groups and [*groups, *([j] for j in range(data.X.shape[1]))],
        )

    def _find_unverified_growth(
        self, growth: TreeGrowth, conventions: dict[str, Any]
    ) -> dict[Part, str]:
        has_sets = not all(column.is_one_hot for column in growth.categorical.values())
        other_gain = find_unmodelled_gain(
            conventions, self.release, bool(growth.monotone), has_sets
        )
        is_truncated = growth.max_leaves < inf and self.values["grow_policy"] != "lossguide"
        return select_reasons(
            leaves={
                "a categorical feature has a monotone constraint": growth.monotone.keys()
                & growth.categorical.keys()
            },
            splits={other_gain or "": other_gain},
            stops={
                DRAWN_FEATURES: growth.samples_features,
                "the trees were grown level by level up to a number of leaves": is_truncated,
            },
        )

    @property
    def _has_custom_objective(self) -> bool:
        return self.trainer is not None and callable(self.trainer.objective)

    def _bind_objective(
        self, data: TrainingData, loss: Loss
    ) -> Callable[[Array], tuple[Array, Array]]:
        """Return the wrapper's objective, called with float32 arrays as in training."""

        def compute_terms(scores: Array) -> tuple[Array, Array]:
            margins = (scores if loss.is_multiclass else scores[:, 0]) / loss.score_scale
            weights = {} if data.w is None else {"sample_weight": data.w.astype(np.float32)}
            arguments = data.y.astype(np.float32), margins.astype(np.float32)
            assert self.wrapper is not None
            g, h = self.wrapper.objective(*arguments, **weights)
            return np.asarray(g, np.float32), np.asarray(h, np.float32)

        return compute_terms

    @property
    def _has_categories(self) -> bool:
        return "c" in (self.booster.feature_types or ())

    def _read_categories(self) -> Categories:
        # Releases before 3.1 do not store the category names.
        if not self._has_categories or not hasattr(self.booster, "get_categories"):
            return Categories()
        stored = self.booster.get_categories(export_to_arrow=True)
        arrays = [] if stored.empty() else stored.to_arrow()
        names = {j: array.to_pylist() for j, (_, array) in enumerate(arrays) if array is not None}
        return Categories(list(names.values()), list(names))

    def _describe_missing_information(self, data: TrainingData, history: History) -> str:
        """Return why a mismatch would prove nothing, or "" if it would be a fault."""
        if not self.has_parameters:
            return LOADED
        # Before 3.1, a model does not show whether its categories had names.
        may_have_names = self.release < (3, 1) or self._read_categories().names
        if self._has_categories and may_have_names and not data.has_categories:
            return CATEGORY_CODES_HINT
        return CALLBACKS if history.has_unknown_callbacks else ""

    def _get_planned_rounds(self, history: History) -> int | None:
        rounds = self.values["n_estimators"]
        is_open = history.last_fit_round > 1 or history.has_unknown_callbacks
        if rounds is None or not self.has_parameters or is_open:
            return None
        if best := self.booster.attr("best_iteration"):
            return None if self.wrapper is None else int(best) + 1
        return int(rounds)

    def _get_predicted_rounds(self) -> int | None:
        """Return the number of rounds that a wrapper predicts with, if not all."""
        best = self.booster.attr("best_iteration")
        may_stop = (
            self.trainer is None or self.trainer.early_stopping_rounds or self.trainer.callbacks
        )
        return int(best) + 1 if may_stop and best else None

    def _compute_bin_edges(self, data: TrainingData) -> list[Array] | None:
        """Return the edges of XGBoost's own sketch of `data`, if it accepts them."""
        options = {name: self.values[name] for name in ("max_bin", "nthread")}
        try:
            matrix = xgboost.QuantileDMatrix(data.X, weight=data.w, **options)
        except ValueError:
            return None
        offsets, edges = matrix.get_quantile_cut()
        by_feature = np.split(edges, offsets[1:-1].astype(int))
        return [export.convert_thresholds(feature_edges[1:]) for feature_edges in by_feature]


def _flatten_config(section: Any) -> Iterator[tuple[str, Any]]:
    """Yield each parameter in a section of `save_config()`, with its value as text."""
    for key, value in section.items() if isinstance(section, dict) else enumerate(section):
        if str(key).endswith("_param"):
            yield from value.items()
        elif isinstance(value, dict | list) and key != "metrics":
            yield from _flatten_config(value)


@cache
def _read_default_parameters() -> dict[str, Any]:
    """Return the installed release's defaults, which cover parameters that TABLE does not have."""
    booster = xgboost.train({"nthread": 1}, xgboost.DMatrix(np.zeros((1, 1)), [0], nthread=1), 1)
    return dict(_flatten_config(json.loads(booster.save_config())))
