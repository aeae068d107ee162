"""The logitboost package, which runs beside scikit-learn 1.1."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import logitboost
import numpy as np
from sklearn.tree import DecisionTreeRegressor

from ensemble_conformance.core.protocol import Case, Offer, Reply
from ensemble_conformance.libraries.adapter import Adapter
from ensemble_conformance.libraries.logitboost.parameters import LOGITBOOST
from ensemble_conformance.libraries.sklearn.base import TreeEnsembleAdapter
from ensemble_conformance.libraries.sklearn.parameters import TREE_CONVENTIONS


class LogitBoost(TreeEnsembleAdapter):
    name = "logitboost"
    version = logitboost.__version__
    table = LOGITBOOST
    base = "base_estimator"
    tree_classes = (DecisionTreeRegressor,)
    logistic_scale = 0.5

    def list_offers(self) -> list[Offer]:
        # Its floors on a weight and on the variance of z lie within the rounding of 1 - p and of z.
        conventions = TREE_CONVENTIONS | self.table.get_conventions(self.params)
        offer = Offer("logitboost", None, "tree", self.max_depth, False, True, conventions)
        return [replace(offer, labels=True), replace(offer, labels=True, multiclass=True)]

    def compute_stages(self, model: Any, case: Case) -> Any:
        """Return the scores that it trained with, which differ from its staged output."""
        steps = case.learning_rate * _predict_learners(model, case)
        if K := case.classes:
            steps = (steps - steps.mean(axis=-1, keepdims=True)) * (K - 1) / K
        return np.cumsum([0 * steps[0], *steps], axis=0)

    def read_reply(self, model: Any, case: Case) -> Reply:
        staged = list(model.staged_decision_function(np.array(case.rows)))
        return replace(
            super().read_reply(model, case),
            staged=self.convert_scores(staged, model, case),
            learners=self.convert_scores(_predict_learners(model, case), model, case),
        )

    def snippet(self, case: Case) -> str | None:
        staged = f"print(list(model.staged_decision_function(np.array({case.rows}))))"
        snippet = super().snippet(case)
        return snippet and f"{snippet}\n{staged}"


def _predict_learners(model: Any, case: Case) -> Any:
    rows = np.array(case.rows)
    if case.classes:
        return np.array(
            [np.transpose([tree.predict(rows) for tree in trees]) for trees in model.estimators_]
        )
    return np.array([tree.predict(rows) for tree in model.estimators_])


def create_adapter() -> Adapter:
    tree = DecisionTreeRegressor(max_depth=3)
    return LogitBoost(logitboost.LogitBoost(tree, weight_trim_quantile=0, random_state=0))
