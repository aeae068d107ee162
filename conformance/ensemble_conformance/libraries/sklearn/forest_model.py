"""scikit-learn's random forests and extra trees, as `audit` reads them."""

from functools import partial
from math import log
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight

from ensemble_conformance.core.intervals import Array
from ensemble_conformance.core.trees import Tree
from ensemble_conformance.libraries.exporter import (
    create_damage_error,
    describe_ignored_weights,
    find_unverified_parts,
    list_classifier_predictions,
    read_limit,
    select_reasons,
)
from ensemble_conformance.libraries.parameters import CATEGORICAL, Values
from ensemble_conformance.libraries.sklearn.base import read_parameters
from ensemble_conformance.libraries.sklearn.forest_issues import UNIFORM_FOREST_DRAWS
from ensemble_conformance.libraries.sklearn.known_issues import FOREST_OUT_OF_BAG_ZERO
from ensemble_conformance.libraries.sklearn.model import ScikitLearnExporter
from ensemble_conformance.libraries.sklearn.parameters import (
    FOREST_DRAWS_BY_WEIGHT,
    RANDOM_FOREST,
    get_member_conventions,
)
from ensemble_conformance.libraries.sklearn.tree_limits import count_rows
from ensemble_conformance.verification.context import TreeGrowth
from ensemble_conformance.verification.models.data import TrainingData
from ensemble_conformance.verification.models.forest import OutOfBag, TrainedForest
from ensemble_conformance.verification.models.forest_member import Member
from ensemble_conformance.verification.models.model import Prediction, UnsupportedModelError
from ensemble_reference.variants.conventions import Conventions


class Forest(ScikitLearnExporter):
    def __init__(self, fitted: Any) -> None:
        if getattr(fitted, "n_outputs_", 1) == 1:
            super().__init__(fitted)
        self.fitted = fitted
        self.estimator = type(fitted).__name__

    def require_auditable(self) -> None:
        if self.fitted.n_outputs_ > 1:
            raise UnsupportedModelError("the forest has several outputs")
        if getattr(self.fitted, "is_categorical_", None) is not None:
            raise UnsupportedModelError(CATEGORICAL)
        if not self.fitted.estimators_:
            raise create_damage_error("the forest has no trees")

    def read_data(self, X: Any, y: Any, sample_weight: Any, offset: Any = None) -> TrainingData:
        self.require_auditable()
        return super().read_data(X, y, sample_weight, offset)

    def create_trained_model(self, data: TrainingData) -> TrainedForest:
        fitted = self.fitted
        values = read_parameters(fitted, RANDOM_FOREST) | {"categorical_features": None}
        unverified = find_unverified_parts(RANDOM_FOREST, values)
        get_member = partial(self._get_member, data, values, self._compute_weights(data))
        last = get_member(len(fitted.estimators_) - 1)
        conventions = last.conventions
        may_reject_threshold = (
            conventions.min_leaf_rows > 1
            or last.min_leaf_share
            or values["min_impurity_decrease"]
            or values["max_leaf_nodes"]
            or conventions.split == "poisson"
            or np.isnan(data.X).any()
        )
        unverified |= select_reasons(
            splits={
                "monotone constraints rule splits out, so only the order of each split's two"
                " values was verified": last.growth.monotone
            },
            stops={
                "the trees were pruned after they grew": last.pruning_gain,
                "a node stops if the thresholds that it draws break a limit": (
                    last.has_random_thresholds and may_reject_threshold
                ),
            },
        )
        return TrainedForest(
            data,
            "squared",
            conventions,
            1,
            [[_export_tree(one.tree_, data.class_count)] for one in fitted.estimators_],
            last.growth,
            planned_rounds=fitted.n_estimators,
            max_rounds=fitted.n_estimators,
            predictions=self._list_predictions(),
            unverified=unverified,
            get_member=get_member,
            is_bootstrapped=fitted.bootstrap,
            data_issues=describe_ignored_weights(
                UNIFORM_FOREST_DRAWS, data, fitted.bootstrap and not FOREST_DRAWS_BY_WEIGHT
            ),
            may_be_continued=fitted.warm_start,
            out_of_bag=self._read_out_of_bag(),
        )

    def _get_member(
        self, data: TrainingData, values: Values, w: Array | None, index: int
    ) -> Member:
        """`values` are the forest's parameters, and `w` the weights before sampling."""
        learner = self.fitted.estimators_[index]
        if self.fitted.warm_start:  # each tree keeps the parameters of its own fit
            own = {name: getattr(learner, name) for name in self.fitted.estimator_params}
            values = {**values, **own}
        leaf_rows = count_rows(values["min_samples_leaf"], len(data.y))
        conventions = Conventions(
            **get_member_conventions(
                {**values, "min_samples_leaf": leaf_rows}, "", bool(data.class_count)
            )
        )
        signs = () if values["monotonic_cst"] is None else values["monotonic_cst"]
        is_random = learner.splitter == "random"
        growth = TreeGrowth(
            max_depth=read_limit(values["max_depth"]),
            max_leaves=read_limit(values["max_leaf_nodes"]),
            min_split_rows=max(count_rows(values["min_samples_split"], len(data.y)), 2 * leaf_rows),
            samples_features=learner.max_features_ < data.X.shape[1] and not is_random,
            monotone={feature: int(sign) for feature, sign in enumerate(signs) if sign},
        )
        return Member(
            self._replay_sample(data, w, learner.random_state),
            conventions,
            growth,
            min(learner.max_features_, data.X.shape[1]),
            is_random,
            values["min_weight_fraction_leaf"],
            values["ccp_alpha"] * (log(2) if conventions.split == "entropy" else 1),
        )

    def _compute_weights(self, data: TrainingData) -> Array | None:
        """Return the weights with the class weights that all trees share, or None if all are 1."""
        fitted = self.fitted
        class_weight = getattr(fitted, "class_weight", None)
        if class_weight is None or (class_weight == "balanced_subsample" and fitted.bootstrap):
            return data.w
        classes = data.y.astype(int)
        if not isinstance(class_weight, str):
            factors = np.array([class_weight.get(label, 1) for label in fitted.classes_.tolist()])
            weights: Array = data.weights * factors[classes]
            return weights
        sizes = np.bincount(classes, data.w if FOREST_DRAWS_BY_WEIGHT else None)
        return np.asarray(data.weights * (sizes.sum() / (len(sizes) * sizes[classes])))

    def _replay_sample(self, data: TrainingData, w: Array | None, seed: int) -> Array:
        """Return each row's weight in the tree that has `seed`."""
        fitted = self.fitted
        row_count = len(data.y)
        weights = np.ones(row_count) if w is None else w
        if not fitted.bootstrap:
            return weights
        size = fitted.max_samples or row_count
        if not isinstance(size, Integral):
            size = int(size * weights.sum()) if FOREST_DRAWS_BY_WEIGHT else round(size * row_count)
        random = np.random.RandomState(seed)
        if FOREST_DRAWS_BY_WEIGHT and w is not None:
            rows = random.choice(row_count, max(size, 1), p=w / w.sum())
            weights = np.ones(row_count)
        else:
            rows = random.randint(0, row_count, max(size, 1))
        weights = weights * np.bincount(rows, minlength=row_count)
        if getattr(fitted, "class_weight", None) == "balanced_subsample":
            weights *= compute_sample_weight("balanced", data.y, indices=rows)
        return np.asarray(weights)

    def _list_predictions(self) -> list[Prediction]:
        fitted = self.fitted

        def compute_means(sums: Array) -> Array:
            return sums / len(fitted.estimators_)

        if self.schema.classes:
            return list_classifier_predictions(fitted, compute_means)
        return [Prediction("predict", fitted.predict, compute_means)]

    def _read_out_of_bag(self) -> OutOfBag | None:
        name = "oob_decision_function_" if self.schema.classes else "oob_prediction_"
        if not (self.fitted.oob_score and hasattr(self.fitted, name)):
            return None
        values = np.asarray(getattr(self.fitted, name), float)
        score = None if callable(self.fitted.oob_score) else float(self.fitted.oob_score_)
        return OutOfBag(name, values.reshape(len(values), -1), score, FOREST_OUT_OF_BAG_ZERO)


def _export_tree(tree: Any, class_count: int) -> Tree:
    splits = tree.children_left, tree.children_right, tree.feature, tree.threshold
    if tree.value.shape[1:] != (1, class_count or 1):
        raise create_damage_error("a tree does not have one value for each output")
    values = tree.value[:, 0] if class_count else tree.value[:, 0, 0]
    return Tree(*splits, tree.missing_go_to_left, values, tree.n_node_samples)
