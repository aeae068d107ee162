"""scikit-learn's AdaBoost.R2, bagging and random forests, from release 1.0."""

from __future__ import annotations

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.base import clone, is_classifier
from sklearn.ensemble import _forest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ensemble_conformance.core.protocol import Case, Offer, Reply
from ensemble_conformance.libraries.adapter import Adapter
from ensemble_conformance.libraries.estimator_adapter import get_class_order, read_predictions
from ensemble_conformance.libraries.parameters import drop_default_conventions
from ensemble_conformance.libraries.sklearn import parameters
from ensemble_conformance.libraries.sklearn.base import TreeEnsembleAdapter
from ensemble_conformance.libraries.sklearn.parameters import BASE, RELEASE
from ensemble_conformance.libraries.sklearn.recording import (
    FitLog,
    SampleRecorder,
    predict_all_classes,
)
from ensemble_conformance.libraries.sklearn.stacking import get_seed, list_task_offers
from ensemble_conformance.libraries.sklearn.voting import create_voting_adapters


class SampledEnsembleAdapter(TreeEnsembleAdapter):
    """Each case sets the number of members, their depth and the seed."""

    base: str | None = BASE

    def create_offer(self, algorithm: str) -> Offer:
        classifies = is_classifier(self.estimator)
        conventions = parameters.get_member_conventions(self.params, self.prefix, classifies)
        return Offer(algorithm, None, "tree", self.max_depth, True, False, conventions)

    def create_learner(self, case: Case) -> Any:
        """Return the base learner, with the depth of `case`."""
        default = DecisionTreeClassifier if is_classifier(self.estimator) else DecisionTreeRegressor
        return clone(self.params[str(self.base)] or default()).set_params(max_depth=case.max_depth)

    def get_case_parameters(self, case: Case) -> dict[str, Any]:
        tree = (
            {self.base: self.create_learner(case)} if self.base else {"max_depth": case.max_depth}
        )
        return {"n_estimators": case.rounds, "random_state": get_seed(case), **tree}


class AdaBoostR2(SampledEnsembleAdapter):
    table = parameters.ADABOOST_R2

    def list_offers(self) -> list[Offer]:
        offer = self.create_offer("adaboost_r2")
        floor = drop_default_conventions(weight_floor=parameters.WEIGHT_FLOOR)
        offer = replace(offer, conventions=offer.conventions | floor)
        loss = self.params["loss"]
        return [replace(offer, learning_rate=True, options={"loss": loss}, variant=loss)]

    def get_case_parameters(self, case: Case) -> dict[str, Any]:
        return {**super().get_case_parameters(case), "learning_rate": case.learning_rate}

    def fit_estimator(self, case: Case) -> Any:
        """It discards its samples, and a learner that ends the run, so they are recorded."""
        model = self.fit_estimator(case.previous) if case.previous else self.clone_estimator()
        recorder = SampleRecorder(self.create_learner(case), FitLog())
        model.set_params(**{**self.get_case_parameters(case), BASE: recorder})
        return model.fit(_append_row_indices(case.X), case.y, sample_weight=case.sample_weight)

    def compute_stages(self, model: Any, case: Case) -> Any:
        rows = _append_row_indices(case.rows)
        votes = dict(zip(map(id, model.estimators_), model.estimator_weights_))
        return [
            {"sample": one.sample_, "outputs": one.predict(rows), "alpha": votes.get(id(one))}
            for one in getattr(model, BASE).log.fits
        ]

    def read_reply(self, model: Any, case: Case) -> Reply:
        rows = _append_row_indices(case.rows)
        details = {"members": self.compute_stages(model, case)}
        staged = list(model.staged_predict(rows))
        return Reply(predictions=model.predict(rows), staged=staged, details=details)


class Bagging(SampledEnsembleAdapter):
    table = parameters.BAGGING
    algorithm = "bagging"
    draws_by_weight = True

    def get_options(self) -> dict[str, Any]:
        size = self.estimator.max_samples
        features = self.estimator.max_features
        by_weight = self.draws_by_weight and self.estimator.bootstrap
        options: dict[str, Any] = {"replacement": bool(self.estimator.bootstrap)}
        options |= {"case_weights": "draw"} if by_weight else {}
        if isinstance(size, Integral):
            options |= {"sample_rows": size}
        elif size is not None:
            options |= {"sample_share": size, "share_of": "weight" if by_weight else "rows"}
        if features == "auto":
            features = "sqrt" if is_classifier(self.estimator) else None
        return options | {"feature_share" if isinstance(features, float) else "features": features}

    def list_offers(self) -> list[Offer]:
        soft = {"aggregate": "probabilities"} if is_classifier(self.estimator) else {}
        # Draws by weight without replacement have no probabilities that are simple to state.
        takes_weights = self.estimator.bootstrap or not (
            self.draws_by_weight and self.algorithm == "bagging"
        )
        offer = replace(self.create_offer(self.algorithm), options=self.get_options() | soft)
        return list_task_offers(
            replace(offer, sample_weight=takes_weights, labels=bool(soft)), bool(soft)
        )

    def fit(self, case: Case) -> Reply:
        if (case.options or {}).get("out_of_bag") and not self.estimator.oob_score:
            return Reply(unsupported="it keeps no out-of-bag values without oob_score")
        for name, size in (("max_samples", len(case.X)), ("max_features", len(case.X[0]))):
            if isinstance(count := getattr(self.estimator, name), Integral) and size < int(count):
                return Reply(unsupported=f"the case is too small for {name}={count}")
        if RELEASE < (1, 8) and 0 < (self.estimator.max_samples or 1) * len(case.X) < 1:
            return Reply(unsupported="the case is too small for max_samples")
        return super().fit(case)

    def get_case_parameters(self, case: Case) -> dict[str, Any]:
        is_requested = (case.options or {}).get("out_of_bag", True)
        return {
            **super().get_case_parameters(case),
            "oob_score": is_requested and self.estimator.oob_score,
        }

    def list_members(self, model: Any, case: Case) -> list[dict[str, Any]]:
        drawn = zip(model.estimators_samples_, model.estimators_features_)
        return [{"sample": sample, "features": features} for sample, features in drawn]

    def compute_stages(self, model: Any, case: Case) -> Any:
        rows = np.array(case.rows, dtype=float)
        members = self.list_members(model, case)
        for member, tree in zip(members, model.estimators_):
            X = rows[:, member.get("features", slice(None))]
            options = {}
            if type(tree).__module__.startswith("sklearn.tree."):
                X = X.astype(np.float32)  # all that its slow validation would change
                options["check_input"] = False
            if case.classifies:
                probabilities = predict_all_classes(tree, X, case.classes or 2, **options)
                member["outputs"] = probabilities[:, get_class_order(model, case)]
            else:
                member["outputs"] = tree.predict(X, **options)
        return members

    def read_reply(self, model: Any, case: Case) -> Reply:
        details = {"members": self.compute_stages(model, case)}
        if model.oob_score and case.classifies:
            details["out_of_bag"] = model.oob_decision_function_[:, get_class_order(model, case)]
        elif model.oob_score:
            details["out_of_bag"] = model.oob_prediction_
        return replace(read_predictions(model, case), details=details)

    def snippet(self, case: Case) -> str | None:
        name = "oob_decision_function_" if case.classifies else "oob_prediction_"
        line = f"\nprint(model.{name})" if self.get_case_parameters(case)["oob_score"] else ""
        snippet = super().snippet(case)
        return snippet and snippet + line


class RandomForest(Bagging):
    table = parameters.RANDOM_FOREST
    base = None
    algorithm = "random_forest"

    @property
    def has_random_thresholds(self) -> bool:
        return bool(getattr(self.estimator, BASE).splitter == "random")

    def get_options(self) -> dict[str, Any]:
        thresholds = {"thresholds": "random"} if self.has_random_thresholds else {}
        return super().get_options() | thresholds

    def list_offers(self) -> list[Offer]:
        first_release = (1, 6) if self.has_random_thresholds else (1, 4)
        if self.params["criterion"] == "absolute_error":
            first_release = (1, 9)
        missing_values = first_release <= RELEASE
        return [replace(offer, missing_values=missing_values) for offer in super().list_offers()]

    def fit(self, case: Case) -> Reply:
        if self.params["criterion"] == "poisson" and not 0 <= min(case.y) <= max(case.y) > 0:
            return Reply(unsupported="the criterion poisson needs y >= 0, with a positive sum")
        return super().fit(case)

    def list_members(self, model: Any, case: Case) -> list[dict[str, Any]]:
        samples = (
            model.estimators_samples_
            if RELEASE >= (1, 4)
            else _regenerate_samples(model, len(case.X))
        )
        members = []
        for sample, learner in zip(samples, model.estimators_):
            tree = learner.tree_
            nodes = _list_split_nodes(tree)
            splits = {path: (tree.feature[i], tree.threshold[i]) for path, i in nodes.items()}
            member = {"sample": sample, "splits": splits}
            if case.missing_values:
                member["missing_left"] = [p for p, i in nodes.items() if tree.missing_go_to_left[i]]
            members.append(member)
        return members


def _append_row_indices(rows: list[list[float]]) -> Any:
    return np.c_[np.array(rows, dtype=float), np.arange(len(rows))]


def _regenerate_samples(forest: Any, row_count: int) -> list[Any]:
    """Return the samples, as releases before 1.4 regenerate them for out-of-bag values."""
    size = _forest._get_n_samples_bootstrap(row_count, forest.max_samples)
    return [
        _forest._generate_sample_indices(tree.random_state, row_count, size)
        if forest.bootstrap
        else [*range(row_count)]
        for tree in forest.estimators_
    ]


def _list_split_nodes(tree: Any, node: int = 0, path: str = "") -> dict[str, int]:
    """Return the index of each split at or below `node`, by its path from the root."""
    if tree.children_left[node] < 0:
        return {}
    return {
        path: node,
        **_list_split_nodes(tree, tree.children_left[node], path + "L"),
        **_list_split_nodes(tree, tree.children_right[node], path + "R"),
    }


def create_ensemble_adapters() -> list[Adapter]:
    losses = ("linear", "square", "exponential")
    forests = {
        "entropy": ensemble.RandomForestClassifier(criterion="entropy", max_features=None),
        "extra": ensemble.ExtraTreesRegressor(),
    }
    if RELEASE >= (1, 1):  # earlier releases compare Poisson splits by another formula
        forests["poisson"] = ensemble.RandomForestRegressor(criterion="poisson", bootstrap=False)
    if RELEASE >= (1, 8):  # earlier releases lose track of a weighted median
        forests["absolute"] = ensemble.RandomForestRegressor(criterion="absolute_error")
    return [
        *(AdaBoostR2(ensemble.AdaBoostRegressor(loss=loss)) for loss in losses),
        Bagging(ensemble.BaggingRegressor(oob_score=True)),
        Bagging(ensemble.BaggingClassifier(oob_score=True, max_features=0.75)),
        RandomForest(ensemble.RandomForestRegressor(oob_score=True, max_features=0.5)),
        RandomForest(ensemble.RandomForestClassifier(oob_score=True)),
        *(RandomForest(forest, variant=name) for name, forest in forests.items()),
        *create_voting_adapters(),
    ]
