"""Stacks in scikit-learn's style, and scikit-learn's own from release 1.0."""

from __future__ import annotations

from abc import abstractmethod
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import sklearn
from joblib import parallel_backend
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.model_selection import KFold, StratifiedKFold

from ensemble_conformance.core.protocol import Case, Offer, Reply
from ensemble_conformance.libraries.adapter import Adapter
from ensemble_conformance.libraries.estimator_adapter import (
    EstimatorAdapter,
    get_constructor_defaults,
    get_fit_options,
    read_predictions,
)
from ensemble_conformance.libraries.sklearn.parameters import STACKING
from ensemble_conformance.libraries.sklearn.recording import (
    FitLog,
    RecordingClassifier,
    RecordingRegressor,
    predict_all_classes,
)


def get_seed(case: Case) -> int:
    return int((case.options or {}).get("seed", 0))


def list_task_offers(offer: Offer, classifies: bool) -> list[Offer]:
    """Return a regressor's one offer, or a classifier's two."""
    two_classes = replace(offer, loss="zero_one")
    return [two_classes, replace(two_classes, multiclass=True)] if classifies else [offer]


class RecordingAdapter(EstimatorAdapter):
    """Each case puts recording learners in place of all others."""

    @property
    def classifies(self) -> bool:
        return bool(is_classifier(self.estimator))

    @abstractmethod
    def get_log(self, model: Any) -> FitLog: ...

    @abstractmethod
    def gives_labels(self, case: Case) -> bool:
        """Return whether the ensemble reads its learners' labels, and not their probabilities."""

    def read_parameters(self) -> dict[str, Any]:
        """The learners are replaced, so their own parameters have no effect."""
        defaults = get_constructor_defaults(self.estimator)
        return self.table.resolve(self.estimator.get_params(deep=False), defaults)

    def fit_estimator(self, case: Case) -> Any:
        model = self.fit_estimator(case.previous) if case.previous else copy(self.estimator)
        values = self.get_case_parameters(case)
        vars(model).update({name: values[name] for name in values if hasattr(model, name)})
        # Other processes could not write to the log.
        with parallel_backend("threading", n_jobs=1):
            model.fit(np.array(case.X, dtype=float), np.array(case.y), **get_fit_options(case))
        return model

    def compute_stages(self, model: Any, case: Case) -> Any:
        """Return every fit of a base learner."""
        row_indices = {tuple(x): i for i, x in enumerate(case.X)}
        labels = self.gives_labels(case)
        return [
            {
                "learner": one.number,
                "rows": [row_indices[tuple(x)] for x in one.X_.tolist()],
                **_describe_fit(one, case.rows, case, labels),
            }
            for one in self.get_log(model).fits
            if one.number >= 0
        ]

    def snippet(self, case: Case) -> str:
        """There is none, since the recording learners are no part of the library."""
        return ""


class StackingAdapter(RecordingAdapter):
    """Each case also sets the number of folds."""

    combiner: str  # the parameter that holds it

    @abstractmethod
    def get_options(self, multiclass: bool) -> dict[str, Any]: ...

    @abstractmethod
    def get_learner_parameters(self, learners: list[Any]) -> dict[str, Any]:
        """Return the parameter that holds the base `learners`."""

    def get_log(self, model: Any) -> FitLog:
        log: FitLog = getattr(model, self.combiner).log
        return log

    def gives_labels(self, case: Case) -> bool:
        return self.get_options(bool(case.classes)).get("inputs") == "labels"

    def list_offers(self) -> list[Offer]:
        offer = Offer("stacking", learner="recording", sample_weight=True)
        offers = list_task_offers(offer, self.classifies)
        return [replace(one, options=self.get_options(one.multiclass)) for one in offers]

    def find_refusal(self) -> str | None:
        cv = self.params["cv"]
        if cv is not None and type(cv) not in (int, KFold, StratifiedKFold):
            return f"cannot verify cv={cv!r:.60} (it needs a number, KFold or StratifiedKFold)"
        return super().find_refusal()

    def get_case_parameters(self, case: Case) -> dict[str, Any]:
        learner_class = RecordingClassifier if case.classifies else RecordingRegressor
        log = FitLog()
        values = self.get_learner_parameters([learner_class(j, log) for j in range(case.rounds)])
        values[self.combiner] = learner_class(-1, log)
        return values | {"cv": self._create_splitter(case), "random_state": get_seed(case)}

    def read_reply(self, model: Any, case: Case) -> Reply:
        reply = read_predictions(model, case)
        combiners = [
            {"X": one.X_, "asked": one.queries_, **_describe_fit(one, one.queries_, case)}
            for one in self.get_log(model).fits
            if one.number < 0
        ]
        return replace(
            reply, details={"fits": self.compute_stages(model, case), "combiners": combiners}
        )

    def _create_splitter(self, case: Case) -> Any:
        cv = self.params["cv"]
        folds = (case.options or {}).get("folds", 2)
        if not isinstance(cv, (KFold, StratifiedKFold)):
            return folds
        return type(cv)(
            folds, shuffle=cv.shuffle, random_state=get_seed(case) if cv.shuffle else None
        )


def _describe_fit(learner: Any, X: Any, case: Case, labels: bool = False) -> dict[str, Any]:
    has_probabilities = case.classifies and not labels
    outputs = (
        predict_all_classes(learner, X, case.classes or 2)
        if has_probabilities
        else learner.predict(X)
    )
    return {"y": learner.y_, "weights": learner.weights_, "outputs": outputs}


class Stacking(StackingAdapter):
    name = "scikit-learn"
    version = sklearn.__version__
    table = STACKING
    combiner = "final_estimator"

    def get_options(self, multiclass: bool) -> dict[str, Any]:
        options = {"passthrough": "after"} if self.params["passthrough"] else {}
        if self.params["stack_method"] == "predict":
            return options | {"inputs": "labels"}
        return options | ({"drop": "first"} if self.classifies and not multiclass else {})

    def get_learner_parameters(self, learners: list[Any]) -> dict[str, Any]:
        return {"estimators": [(f"learner{learner.number}", learner) for learner in learners]}


def create_stacking_adapters() -> list[Adapter]:
    regressors = [("forest", ensemble.RandomForestRegressor())]
    classifiers = [("forest", ensemble.RandomForestClassifier())]
    return [
        Stacking(ensemble.StackingRegressor(regressors, cv=KFold(shuffle=True), passthrough=True)),
        Stacking(ensemble.StackingClassifier(classifiers)),
    ]
