"""The scenarios of scikit-learn's ensembles."""

from __future__ import annotations

from ensemble_conformance.libraries.adapter import Adapter
from ensemble_conformance.libraries.scenarios import ScenarioAdapter
from ensemble_conformance.libraries.sklearn.scenarios import (
    adaboost,
    bagging,
    forests,
    gradient,
    histogram,
    stacking,
)


def create_scenario_adapters() -> list[Adapter]:
    return [
        ScenarioAdapter("adaboost", "AdaBoost*", adaboost.SCENARIOS),
        ScenarioAdapter("gradient", "GradientBoosting*", gradient.SCENARIOS),
        ScenarioAdapter("histogram", "HistGradientBoosting*", histogram.SCENARIOS),
        ScenarioAdapter("forests", "RandomForest*, ExtraTrees*", forests.SCENARIOS),
        ScenarioAdapter("bagging", "Bagging*", bagging.SCENARIOS),
        ScenarioAdapter("stacking", "Stacking*, Voting*", stacking.SCENARIOS),
    ]
