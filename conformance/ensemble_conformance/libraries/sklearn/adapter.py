"""scikit-learn's boosting."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from functools import cache, cached_property
from itertools import chain, repeat
from typing import Any, ClassVar

import numpy as np
from sklearn import ensemble
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import ThreadpoolController

from ensemble_conformance.core.protocol import FEATURES, Case, Offer, Reply
from ensemble_conformance.core.trees import Tree
from ensemble_conformance.libraries.adapter import Adapter, CompositeAdapter
from ensemble_conformance.libraries.estimator_adapter import (
    get_class_labels,
    get_constructor_defaults,
    get_max_depth,
    get_score_shape,
)
from ensemble_conformance.libraries.native_adapter import add_multiclass_offer, refuse_binned_case
from ensemble_conformance.libraries.parameters import is_equal
from ensemble_conformance.libraries.sklearn import export, parameters
from ensemble_conformance.libraries.sklearn.base import TreeEnsembleAdapter
from ensemble_conformance.libraries.sklearn.ensembles import create_ensemble_adapters
from ensemble_conformance.libraries.sklearn.offsets import FixedInit
from ensemble_conformance.libraries.sklearn.parameters import BASE, RELEASE
from ensemble_conformance.libraries.sklearn.samples import list_sample_masks
from ensemble_conformance.libraries.sklearn.scenarios import create_scenario_adapters
from ensemble_conformance.libraries.sklearn.stacking import create_stacking_adapters


class AdaBoost(TreeEnsembleAdapter):
    table = parameters.ADABOOST
    base = BASE
    tree_classes = (DecisionTreeClassifier,)

    def list_offers(self) -> list[Offer]:
        conventions = parameters.get_adaboost_conventions(self.params)
        offer = Offer("adaboost", None, "tree", self.max_depth, True, True, conventions)
        return [replace(offer, labels=True), replace(offer, labels=True, multiclass=True)]

    def fit(self, case: Case) -> Reply:
        try:
            return super().fit(case)
        except ValueError as error:
            if "worse than random" not in str(error):
                raise
            # This is how it stops in round 1. The verifier decides whether stopping is right.
            return Reply(np.zeros((1, *get_score_shape(case))).tolist())

    def compute_stages(self, model: Any, case: Case) -> Any:
        """Its staged output is divided by the total vote, which is undone here."""
        K = case.classes or 2
        totals = np.cumsum(model.estimator_weights_)
        outputs = model.staged_decision_function(np.array(case.rows))
        votes = [stage * total for stage, total in zip(outputs, totals)]
        if parameters.HAS_SIGNED_VOTES:
            votes = [(vote * (K - 1) + total * (K > 2)) / K for vote, total in zip(votes, totals)]
        return [np.zeros(get_score_shape(case)), *votes]

    def export_trees(self, model: Any, case: Case) -> list[list[Tree]] | None:
        methods = [model.staged_decision_function, *(tree.predict for tree in model.estimators_)]
        return export.export_adaboost(model) if all(map(_is_built_in, methods)) else None


class BoostingAdapter(TreeEnsembleAdapter):
    """What the two kinds of gradient boosting share.

    An option that the estimator sets is offered as a feature, and only the cases give it a value.
    """

    losses: Mapping[str, tuple[str, Any]]
    # By field of a case: the parameter that takes it, and the value that switches that off.
    options: ClassVar[dict[str, tuple[str, Any]]]

    def __init__(self, estimator: Any, **declared: Any) -> None:
        self.logistic_scale = 1 if estimator.loss == "exponential" else 0.5
        super().__init__(estimator, **declared)

    @cached_property
    def features(self) -> list[str]:
        """The fields of `options` that the estimator uses."""
        defaults = get_constructor_defaults(self.estimator)
        return [
            field
            for field, (name, off) in self.options.items()
            if not any(is_equal(self.params[name], v) for v in (off, defaults.get(name, off)))
        ]

    @property
    def max_depth(self) -> int:
        leaves = None if "max_leaves" in self.features else self.params["max_leaf_nodes"]
        return get_max_depth(self.params["max_depth"], leaves)

    def list_offers(self) -> list[Offer]:
        if self.params["loss"] not in self.losses:
            return [Offer("gradient_boosting", str(self.params["loss"]))]  # the table refuses it
        loss, _ = self.losses[self.params["loss"]]
        flags: dict[str, Any] = dict.fromkeys(self.features, True)
        offer = Offer("gradient_boosting", loss, "tree", self.max_depth, True, **flags)
        offers = add_multiclass_offer(replace(offer, labels=offer.classifies))
        return [self.complete_offer(offer) for offer in offers]

    @abstractmethod
    def complete_offer(self, offer: Offer) -> Offer:
        """Return `offer` with its conventions."""

    def clone_estimator(self) -> Any:
        switched_off = dict(self.options[field] for field in self.features)
        return type(self.estimator)(**deepcopy(self.given_params | switched_off))

    def get_case_parameters(self, case: Case) -> dict[str, Any]:
        fields = (field for field in self.features if field != "resume_after")
        values = {self.options[field][0]: getattr(case, field) for field in fields}
        return super().get_case_parameters(case) | {k: v for k, v in values.items() if v}

    @abstractmethod
    def compute_initial_scores(self, model: Any, case: Case) -> Any:
        """Return the initial scores by row and class."""

    def compute_stages(self, model: Any, case: Case) -> Any:
        outputs = _get_staged_method(model, case)(np.array(case.rows))
        # It yields one array again and again, so each stage is copied.
        stages = [self.compute_initial_scores(model, case), *map(np.array, outputs)]
        return [np.reshape(stage, get_score_shape(case)) for stage in stages]


class GradientBoosting(BoostingAdapter):
    table = parameters.GRADIENT_BOOSTING
    losses = parameters.GRADIENT_LOSSES
    options: ClassVar = {
        "offset": ("init", None),
        "max_leaves": ("max_leaf_nodes", None),
        "subsample": ("subsample", 1.0),
        "resume_after": ("warm_start", False),
    }

    @cached_property
    def features(self) -> list[str]:
        has_init = self.params["init"] != "zero"
        return [field for field in super().features if has_init or field != "offset"]

    def complete_offer(self, offer: Offer) -> Offer:
        conventions = parameters.get_gradient_conventions(self.params, offer.multiclass)
        if self.params["max_features"] is not None:
            conventions["column_sampling"] = "any"
        return replace(offer, conventions=conventions)

    def get_case_parameters(self, case: Case) -> dict[str, Any]:
        values = super().get_case_parameters(case)
        values |= {"init": FixedInit(case.offset)} if case.offset else {}
        return values | ({"alpha": case.quantile} if case.quantile else {})

    def fit(self, case: Case) -> Reply:
        try:
            return super().fit(case)
        except ValueError as error:
            if not (case.subsample and "at least one non-zero" in str(error)):
                raise
            return Reply(unsupported="it refuses a sample whose rows all have zero weight")

    def compute_initial_scores(self, model: Any, case: Case) -> Any:
        return model._raw_predict_init(np.array(case.rows, dtype=np.float32))

    def compute_stages(self, model: Any, case: Case) -> Any:
        stages = np.array(super().compute_stages(model, case))
        if case.offset and case.classes:
            # `init` gives probabilities, which lose the shift that a row's K offsets share.
            differences: Any = case.offset - stages[0]
            stages += np.mean(differences, axis=1, keepdims=True)
        return stages

    def export_trees(self, model: Any, case: Case) -> list[list[Tree]] | None:
        is_built_in = _is_built_in(_get_staged_method(model, case))
        return export.export_gradient_boosting(model) if is_built_in else None

    def read_reply(self, model: Any, case: Case) -> Reply:
        reply = super().read_reply(model, case)
        if model.subsample == 1:
            return reply
        masks = list_sample_masks(model, len(case.X))
        sampled_rows: list[Any] = [np.flatnonzero(mask).tolist() for mask in masks]
        return replace(reply, sampled_rows=sampled_rows)

    def snippet(self, case: Case) -> str | None:
        return None if case.offset else super().snippet(case)  # it would need FixedInit


class HistGradientBoosting(BoostingAdapter):
    precision = "float32"  # that of its gradients
    table = parameters.HIST_GRADIENT_BOOSTING
    losses = parameters.HIST_LOSSES
    options: ClassVar = {
        "categorical_features": ("categorical_features", None),
        "monotone_constraints": ("monotonic_cst", None),
        "interaction_constraints": ("interaction_cst", None),
        "max_leaves": ("max_leaf_nodes", None),
        "resume_after": ("warm_start", False),
    }

    def complete_offer(self, offer: Offer) -> Offer:
        offer = replace(offer, variant="hist", missing_values=True)
        offer = replace(offer, monotone_constraints=False) if offer.multiclass else offer
        features = [name for name in FEATURES if getattr(offer, name)]
        conventions = parameters.get_hist_conventions(self.params, features)
        if self.params["max_features"] < 1:
            conventions["column_sampling"] = "any"
        if self.params["class_weight"] == "balanced":
            conventions["class_balance"] = "mean"
        elif self.params["class_weight"]:
            conventions["class_weights"] = self._class_weights
        return replace(offer, conventions=conventions)

    @property
    def _class_weights(self) -> list[float]:
        """The estimator's weights, which go to the classes of a case in the order of their keys."""
        by_label = self.params["class_weight"]
        return parameters.read_class_weights(by_label, sorted(by_label))

    def get_case_parameters(self, case: Case) -> dict[str, Any]:
        values = super().get_case_parameters(case)
        values |= {"quantile": case.quantile} if case.quantile else {}
        if isinstance(self.params["class_weight"], dict):
            weights = chain(self._class_weights, repeat(1.0))
            values["class_weight"] = dict(zip(get_class_labels(case), weights))
        return {"max_iter": values.pop("n_estimators"), **values}

    def fit(self, case: Case) -> Reply:
        # It has no parameter for its threads, and more than one slows a small fit.
        with _get_openmp_pools().limit(limits=1):
            return refuse_binned_case(case, self.params["max_bins"]) or super().fit(case)

    def compute_initial_scores(self, model: Any, case: Case) -> Any:
        return np.tile(np.ravel(model._baseline_prediction), (len(case.rows), 1))

    def compute_stages(self, model: Any, case: Case) -> Any:
        stages = super().compute_stages(model, case)
        has_log_link = case.loss in parameters.LOG_LINK_LOSSES
        return [stages[0], *np.log(stages[1:])] if has_log_link else stages

    def export_trees(self, model: Any, case: Case) -> list[list[Tree]] | None:
        if not _is_built_in(_get_staged_method(model, case)):
            return None
        rounds = export.export_hist_gradient_boosting(model)
        if not case.categorical_features:
            return rounds
        names = export.get_category_names(model)
        return [[_decode_categories(tree, names, case) for tree in trees] for trees in rounds]


@cache
def _get_openmp_pools() -> Any:
    return ThreadpoolController().select(user_api="openmp")


def _decode_categories(tree: Tree, names: Mapping[int, Any], case: Case) -> Tree:
    """Return `tree` with the categories of `case`. An unseen one goes where missing values do."""
    categories = {}
    for node, codes in tree.categories.items():
        feature = tree.feature[node]
        x: Any = np.array(case.rows)[:, feature]
        left = [names[feature][c] for c in codes if c < len(names[feature])] if names else codes
        unseen: Any = (
            np.setdiff1d(x[~np.isnan(x)], x[: len(case.X)]) if tree.missing_left[node] else []
        )
        categories[node] = np.union1d(left, unseen).astype(int)
    return replace(tree, categories=categories)


def _get_staged_method(model: Any, case: Case) -> Any:
    return model.staged_decision_function if case.classifies else model.staged_predict


def _is_built_in(method: Any) -> bool:
    """Return whether `method` is scikit-learn's. An override may read the trees in its own way."""
    return str(method.__module__).startswith("sklearn.")


def _create_gradient_adapters() -> list[Adapter]:
    regressor = ensemble.GradientBoostingRegressor
    classifier = ensemble.GradientBoostingClassifier
    sampled = {"init": FixedInit(None), "subsample": 0.5, "random_state": 0}
    complete = {**sampled, "max_leaf_nodes": 8, "warm_start": True}
    robust_losses = ["absolute_error", "huber", "quantile"]
    return [
        GradientBoosting(regressor(**complete), sparse=True, reload=True),
        *(GradientBoosting(regressor(loss=loss, **sampled)) for loss in robust_losses),
        GradientBoosting(classifier(**complete), sparse=True, reload=True),
        GradientBoosting(classifier(loss="exponential", **sampled)),
        GradientBoosting(regressor(max_features="sqrt", random_state=0), variant="max-features"),
    ]


def _create_hist_adapters() -> list[Adapter]:
    regressor = ensemble.HistGradientBoostingRegressor
    classifier = ensemble.HistGradientBoostingClassifier
    plain = {"max_depth": 3, "min_samples_leaf": 1, "early_stopping": False}
    constrained = {**plain, "monotonic_cst": [1]}
    complete = {**constrained, "categorical_features": [1], "max_leaf_nodes": 8, "warm_start": True}
    complete |= {"interaction_cst": "pairwise"} if RELEASE >= (1, 2) else {}
    losses = ["absolute_error", "poisson"]
    losses += ["quantile"] * (RELEASE >= (1, 1)) + ["gamma"] * (RELEASE >= (1, 3))
    adapters: list[Adapter] = [
        HistGradientBoosting(regressor(**complete), reload=True),
        *(HistGradientBoosting(regressor(loss=loss, **plain)) for loss in losses),
        HistGradientBoosting(classifier(**complete), reload=True),
    ]
    if RELEASE >= (1, 2):
        weighted = classifier(class_weight={0: 0.5, 1: 3}, l2_regularization=0.5, **constrained)
        adapters.append(HistGradientBoosting(weighted, variant="hist-weighted"))
    return adapters


def create_adapter() -> Adapter:
    discrete = {"algorithm": "SAMME"} if RELEASE < (1, 6) else {}
    tree = {BASE: DecisionTreeClassifier(max_depth=3)}
    return CompositeAdapter(
        [
            AdaBoost(ensemble.AdaBoostClassifier(**tree, **discrete, random_state=0)),
            *_create_gradient_adapters(),
            *_create_hist_adapters(),
            *create_ensemble_adapters(),
            *create_stacking_adapters(),
            *create_scenario_adapters(),
        ]
    )
