"""XGBoost's scikit-learn estimators, compared with `xgboost.train`, which other offers verify."""

from __future__ import annotations

from importlib.util import find_spec

from ensemble_conformance.libraries.adapter import Adapter
from ensemble_conformance.libraries.scenarios import ScenarioAdapter
from ensemble_conformance.libraries.xgboost.parameters import RELEASE
from ensemble_conformance.libraries.xgboost.scenarios import evaluation, training


def create_scenario_adapters() -> list[Adapter]:
    # Earlier estimators, such as those of 3.0, raise errors beside a current scikit-learn.
    if RELEASE < (3, 4) or not find_spec("sklearn"):
        return []
    adapter = ScenarioAdapter("wrappers", "XGB*", [*training.SCENARIOS, *evaluation.SCENARIOS])
    adapter.precision = "float32"
    return [adapter]
