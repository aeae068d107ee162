"""LightGBM's scikit-learn estimators, compared with `lightgbm.train`, which other offers verify."""

from __future__ import annotations

from importlib.util import find_spec

import lightgbm

from ensemble_conformance.core.versions import parse_version
from ensemble_conformance.libraries.adapter import Adapter
from ensemble_conformance.libraries.lightgbm.scenarios import evaluation, training
from ensemble_conformance.libraries.scenarios import ScenarioAdapter


def create_scenario_adapters() -> list[Adapter]:
    # Earlier estimators lack attributes, or raise errors beside a current scikit-learn.
    if parse_version(lightgbm.__version__) < (4, 6) or not find_spec("sklearn"):
        return []
    return [ScenarioAdapter("wrappers", "LGBM*", [*training.SCENARIOS, *evaluation.SCENARIOS])]
