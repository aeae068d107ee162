"""imbalanced-learn's bagging."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import imblearn
from imblearn.ensemble import BalancedBaggingClassifier

from ensemble_conformance.core.protocol import Case, Offer, Reply
from ensemble_conformance.libraries.adapter import Adapter
from ensemble_conformance.libraries.imbalanced_learn.parameters import BALANCED_BAGGING, BASE
from ensemble_conformance.libraries.sklearn.ensembles import Bagging


class BalancedBagging(Bagging):
    name = "imbalanced-learn"
    version = imblearn.__version__
    table = BALANCED_BAGGING
    base = BASE
    draws_by_weight = False

    def get_options(self) -> dict[str, Any]:
        return super().get_options() | {"undersample": True}

    def list_offers(self) -> list[Offer]:
        return [replace(offer, sample_weight=False) for offer in super().list_offers()]

    def fit(self, case: Case) -> Reply:
        try:
            return super().fit(case)
        except ValueError as error:
            if "needs to have more than 1 class" not in str(error):
                raise
            return Reply(unsupported="it refuses to balance a sample of one class")

    def list_members(self, model: Any, case: Case) -> list[dict[str, Any]]:
        return [
            {**member, "kept": member["sample"][pipeline["sampler"].sample_indices_]}
            for member, pipeline in zip(super().list_members(model, case), model.estimators_)
        ]


def create_adapter() -> Adapter:
    return BalancedBagging(BalancedBaggingClassifier(oob_score=True))
