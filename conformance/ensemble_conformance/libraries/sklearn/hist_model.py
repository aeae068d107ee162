"""scikit-learn's HistGradientBoosting, as `audit` reads it."""

from copy import copy
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.core.trees import Tree
from ensemble_conformance.libraries.exporter import (
    create_damage_error,
    describe_ignored_weights,
    find_unverified_parts,
    format_known_issue_hint,
    read_limit,
    select_reasons,
)
from ensemble_conformance.libraries.feature_matching import Categories
from ensemble_conformance.libraries.parameters import DRAWN_FEATURES
from ensemble_conformance.libraries.sklearn import export, hist_issues, parameters
from ensemble_conformance.libraries.sklearn.base import read_parameters
from ensemble_conformance.libraries.sklearn.bin_edges import (
    HAS_WEIGHTED_QUANTILES,
    compute_bin_edges,
)
from ensemble_conformance.libraries.sklearn.early_stopping import list_hist_stops
from ensemble_conformance.libraries.sklearn.model import (
    ScikitLearnExporter,
    list_predictions,
    split_rows,
)
from ensemble_conformance.verification.context import CategoryColumn, TreeGrowth
from ensemble_conformance.verification.models.data import TrainingData
from ensemble_conformance.verification.models.model import (
    Limits,
    MissingRule,
    Prediction,
    TrainedModel,
)
from ensemble_reference.variants.conventions import Conventions

OTHER_SAMPLE = "the stored edges were used, as the sample of rows in this order gives others"
INFINITE_QUANTILES = "the stored edges were used, as quantiles beside infinite values are undefined"
UNBOUNDED_QUANTILES = "monotonic_cst restricts the splits, but no bound applies to quantile leaves"


class HistGradientBoosting(ScikitLearnExporter):
    def __init__(self, fitted: Any) -> None:
        super().__init__(fitted)
        self.category_names = names = export.get_category_names(fitted)
        if names:
            categories = Categories([*names.values()], [*names], encodes_arrays=True)
            self.schema = replace(self.schema, categories=categories)

    def create_trained_model(self, data: TrainingData) -> TrainedModel:
        fitted = self.fitted
        loss = self.read_loss(parameters.HIST_LOSSES)
        values = read_parameters(fitted, parameters.HIST_GRADIENT_BOOSTING)
        trees = self._export_trees()
        data = self._apply_class_weights(data)
        has_all_rows = fitted._predictors[0][0].nodes["count"][0] == len(data.y)
        if fitted.do_early_stopping_ and fitted.validation_fraction and not has_all_rows:
            data = data.select_rows(split_rows(fitted, data, fitted._random_seed))
        edges, stored_edges, edge_reason = self._read_edges(data)
        X, moves = hist_issues.move_to_last_bins(data.X, self._list_stored_edges())
        data = replace(data, X=X)
        growth = self._read_growth(edges)
        features = ["categorical_features"] * bool(growth.categorical)
        features += ["monotone_constraints"] * bool(growth.monotone)
        conventions = Conventions(**parameters.get_hist_conventions(values, features))
        unverified = find_unverified_parts(parameters.HIST_GRADIENT_BOOSTING, values)
        unverified |= select_reasons(
            stops={DRAWN_FEATURES: growth.samples_features},
            edges={edge_reason: edge_reason},
            monotonicity={UNBOUNDED_QUANTILES: growth.monotone and conventions.leaf == "median"},
        )
        # A warm start does not record where it began.
        last_fit_round = len(trees) if fitted.warm_start else 1
        rounds = range(last_fit_round, len(trees) + 1)
        round_count = self._find_round_count()
        return TrainedModel(
            data,
            loss,
            conventions,
            fitted.learning_rate,
            trees,
            growth,
            initial_scores=np.ravel(fitted._baseline_prediction),
            planned_rounds=round_count,
            limits=[Limits(rounds, growth.max_depth, growth.max_leaves, fitted.min_samples_leaf)],
            max_rounds=round_count,
            max_bins=fitted.max_bins,
            last_fit_round=last_fit_round,
            round_rates=dict.fromkeys(range(1, last_fit_round)),
            missing_rule=MissingRule("larger", ties_go_right=True),
            predictions=self._list_predictions(),
            stored_bin_edges=stored_edges,
            precision="float32",
            subtracts_sums=True,
            keeps_weight_scale=True,
            hessian_epsilon=1e-15,
            loss_parameter=fitted.quantile if loss == "quantile" else None,
            unverified=unverified,
            known_issues=[hist_issues.SHIFTED_INTERACTIONS] * bool(growth.categorical),
            data_issues=[(hist_issues.NAN_EDGES, move) for move in moves]
            + describe_ignored_weights(
                hist_issues.UNWEIGHTED_BINS,
                data,
                not HAS_WEIGHTED_QUANTILES and max(map(len, edges)) >= fitted.max_bins - 1,
            ),
            hint=self._format_hint(),
        )

    def _apply_class_weights(self, data: TrainingData) -> TrainingData:
        class_weight = getattr(self.fitted, "class_weight", None)
        if class_weight is None:
            return data
        y = data.y.astype(int)
        if class_weight == "balanced":
            return data.multiply_weights(len(y) / (data.class_count * np.bincount(y)[y]))
        weights = parameters.read_class_weights(class_weight, self.fitted.classes_.tolist())
        return data.multiply_weights(np.take(weights, y))

    def _read_growth(self, bin_edges: list[Array]) -> TreeGrowth:
        fitted = self.fitted
        signs = fitted.monotonic_cst
        if isinstance(signs, dict):
            signs = [signs.get(name, 0) for name in self.schema.names or ()]
        return TreeGrowth(
            is_exhaustive=False,
            bin_edges=bin_edges,
            max_depth=read_limit(fitted.max_depth),
            max_leaves=read_limit(fitted.max_leaf_nodes),
            samples_features=fitted.max_features < 1,
            categorical={
                feature: CategoryColumn(np.arange(len(names), dtype=float), False)
                for feature, names in self.category_names.items()
            },
            monotone={j: int(s) for j, s in enumerate(() if signs is None else signs) if s},
            interaction_groups=self._read_interaction_groups(),
        )

    def _read_interaction_groups(self) -> list[set[int]]:
        groups = self.fitted.interaction_cst or ()
        features = range(self.schema.columns)
        if isinstance(groups, str):
            groups = [*combinations(features, 2 if groups == "pairwise" else 1)]
        unlisted = {*features}.difference(*groups)
        return [*map(set, groups), unlisted] if groups else []

    def _read_edges(self, data: TrainingData) -> tuple[list[Array], list[Array], str]:
        """Return the expected and the stored edges, and any reason to take those as given."""
        mapper = self.fitted._bin_mapper
        stored = [edges[~np.isnan(edges)] for edges in self._list_stored_edges()]
        expected = self._complete_edges(compute_bin_edges(mapper, data, stored), data)
        stored = self._complete_edges(stored, data)
        differing = [j for j, edges in enumerate(stored) if not np.array_equal(edges, expected[j])]
        if differing and len(data.y) > mapper.subsample:
            return stored, stored, OTHER_SAMPLE
        if differing and np.isinf(data.X[:, differing]).any(axis=0).all():
            return stored, stored, INFINITE_QUANTILES
        return expected, stored, ""

    def _list_stored_edges(self) -> list[Array]:
        order = np.argsort(export.get_column_order(self.fitted))
        return [self.fitted._bin_mapper.bin_thresholds_[j] for j in order]

    def _complete_edges(self, edges: list[Array], data: TrainingData) -> list[Array]:
        """A categorical feature has no edges, and one at infinity isolates missing values."""
        return [
            np.empty(0) if j in self.category_names else np.append(e, [np.inf] * int(is_missing))
            for j, (e, is_missing) in enumerate(zip(edges, np.isnan(data.X).any(axis=0)))
        ]

    def _find_round_count(self) -> int:
        fitted = self.fitted
        stops = [*list_hist_stops(fitted)] if fitted.do_early_stopping_ else []
        if fitted.warm_start:  # only the last stop is final, and earlier fits may have no scores
            stops = [fitted.n_iter_] * (len(fitted.train_score_) - 1 in stops)
        return int(min([*stops, fitted.max_iter]))

    def _list_predictions(self) -> list[Prediction]:
        predictor = copy(self.fitted)
        predictor._preprocessor = None  # the data has the codes already
        vars(predictor).pop("_raw_predict", None)  # a scorer leaves it bound to the original
        order = export.get_column_order(self.fitted)
        return [
            call._replace(predict=lambda X, f=call.predict: f(X[:, order]))
            for call in list_predictions(predictor)
        ]

    def _export_trees(self) -> list[list[Tree]]:
        try:
            rounds = export.export_hist_gradient_boosting(self.fitted)
        except IndexError:
            raise create_damage_error("a split lacks its feature or its categories") from None
        features = {
            tree.feature[node] for trees in rounds for tree in trees for node in tree.categories
        }
        if features - self.category_names.keys():
            raise create_damage_error("a categorical split has a numeric feature")
        return rounds

    def _format_hint(self) -> str:
        is_by_label = isinstance(getattr(self.fitted, "class_weight", None), dict)
        has_other_labels = self.schema.labels != [*range(self.schema.classes)]
        has_one_category = 1 in map(len, self.category_names.values())
        nodes = (tree.nodes for trees in self.fitted._predictors for tree in trees)
        faults = {
            hist_issues.CLASS_WEIGHT_KEYS.reason: is_by_label and has_other_labels,
            hist_issues.SINGLE_CATEGORY.reason: has_one_category,
            hist_issues.NAN_EDGES.reason: any(np.isnan(n["num_threshold"]).any() for n in nodes),
        }
        return next(filter(None, map(format_known_issue_hint, faults, faults.values())), "")
