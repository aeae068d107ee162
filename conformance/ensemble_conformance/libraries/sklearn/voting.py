"""scikit-learn's voting ensembles, from release 1.0."""

from __future__ import annotations

from dataclasses import replace
from itertools import cycle, islice
from typing import Any

import sklearn
from sklearn import ensemble
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ensemble_conformance.core.protocol import Case, Offer, Reply
from ensemble_conformance.libraries.adapter import Adapter
from ensemble_conformance.libraries.estimator_adapter import read_predictions
from ensemble_conformance.libraries.parameters import Irrelevant, Modelled, ParameterTable
from ensemble_conformance.libraries.sklearn.parameters import COMMON
from ensemble_conformance.libraries.sklearn.recording import (
    DisagreeingClassifier,
    FitLog,
    RecordingRegressor,
)
from ensemble_conformance.libraries.sklearn.stacking import RecordingAdapter, list_task_offers


class Voting(RecordingAdapter):
    """A case with more members than the estimator has repeats its weights and dropped entries."""

    name = "scikit-learn"
    version = sklearn.__version__
    table = ParameterTable(
        {
            **COMMON,
            "estimators": Modelled(),
            "flatten_transform": Irrelevant(),
            "voting": Modelled("hard"),
            "weights": Modelled(None),
        }
    )

    @property
    def entries(self) -> list[tuple[bool, float]]:
        """Whether each of `estimators` is active, and its weight."""
        weights = cycle([1] if self.params["weights"] is None else self.params["weights"])
        members = self.params["estimators"]
        return [(member != "drop", float(v)) for (_, member), v in zip(members, weights)]

    def list_offers(self) -> list[Offer]:
        options: dict[str, Any] = {"member_weights": [v for active, v in self.entries if active]}
        options |= {"aggregate": "probabilities"} if self.params["voting"] == "soft" else {}
        offer = Offer("voting", learner="recording", sample_weight=True, options=options)
        return list_task_offers(offer, self.classifies)

    def gives_labels(self, case: Case) -> bool:
        return bool(self.params["voting"] == "hard")

    def get_case_parameters(self, case: Case) -> dict[str, Any]:
        learner_class = DisagreeingClassifier if case.classifies else RecordingRegressor
        log = FitLog()
        entries = cycle(self.entries)
        members: list[tuple[str, Any]] = []
        for j in range(case.rounds):
            while not next(entries)[0]:
                members.append((f"dropped{len(members)}", "drop"))
            members.append((f"learner{j}", learner_class(j, log)))
        weights = [v for _, v in islice(cycle(self.entries), len(members))]
        return {
            "estimators": members,
            "weights": None if self.params["weights"] is None else weights,
        }

    def get_log(self, model: Any) -> FitLog:
        log: FitLog = model.estimators[-1][1].log
        return log

    def fit(self, case: Case) -> Reply:
        if not any(self.algorithms[0].options["member_weights"][: case.rounds]):
            return Reply(unsupported=f"its first {case.rounds} weights are 0")
        return super().fit(case)

    def read_reply(self, model: Any, case: Case) -> Reply:
        details = {"fits": self.compute_stages(model, case)}
        return replace(read_predictions(model, case), details=details)


def create_voting_adapters() -> list[Adapter]:
    def list_members(tree: Any) -> list[tuple[str, Any]]:
        return [("a", tree), ("b", "drop"), ("c", tree), ("d", tree)]

    weights = [1, 8, 2.5, 0.75]
    classifiers = list_members(DecisionTreeClassifier())
    hard = ensemble.VotingClassifier(classifiers, weights=weights)
    soft = ensemble.VotingClassifier(classifiers, weights=weights, voting="soft")
    return [
        Voting(ensemble.VotingRegressor(list_members(DecisionTreeRegressor()), weights=weights)),
        Voting(hard, variant="hard"),
        Voting(soft, variant="soft"),
    ]
