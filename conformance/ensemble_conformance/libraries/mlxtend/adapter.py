"""mlxtend's create_stacking_adapters."""

from __future__ import annotations

from typing import Any

import mlxtend
from mlxtend import classifier, regressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ensemble_conformance.libraries.adapter import Adapter, CompositeAdapter
from ensemble_conformance.libraries.mlxtend.parameters import STACKING
from ensemble_conformance.libraries.sklearn.stacking import StackingAdapter


class Stacker(StackingAdapter):
    name = "mlxtend"
    version = mlxtend.__version__
    table = STACKING

    def __init__(self, estimator: Any, **declared: Any) -> None:
        self.kind = "classifier" if hasattr(estimator, "classifiers") else "regressor"
        self.combiner = f"meta_{self.kind}"
        variant = "cv" if hasattr(estimator, "cv") else "plain"
        super().__init__(estimator, **{"variant": variant, **declared})

    @property
    def classifies(self) -> bool:
        return self.kind == "classifier"

    def get_options(self, multiclass: bool) -> dict[str, Any]:
        options = {"passthrough": "before" if self.params["use_features_in_secondary"] else None}
        if self.params["use_probas"]:
            return options | {"drop": self.params["drop_proba_col"]}
        return options | ({"inputs": "labels"} if self.classifies else {})

    def get_learner_parameters(self, learners: list[Any]) -> dict[str, Any]:
        return {f"{self.kind}s": learners}


def create_adapter() -> Adapter:
    regressors = [DecisionTreeRegressor()], DecisionTreeRegressor()
    classifiers = [DecisionTreeClassifier()], DecisionTreeClassifier()
    return CompositeAdapter(
        [
            Stacker(regressor.StackingCVRegressor(*regressors, use_features_in_secondary=True)),
            Stacker(classifier.StackingCVClassifier(*classifiers, use_probas=True)),
            Stacker(regressor.StackingRegressor(*regressors)),
            Stacker(classifier.StackingClassifier(*classifiers, use_probas=True)),
        ]
    )
