"""The verifier of `audit`, for a scenario's model. Only the harness's interpreter can import it."""

from dataclasses import replace
from typing import Any

from ensemble_conformance.libraries.exporter import create_exporter
from ensemble_conformance.libraries.reported import read_reported
from ensemble_conformance.libraries.scenario_data import Dataset
from ensemble_conformance.libraries.scenarios import ScenarioUnsupportedError
from ensemble_conformance.verification.models.model import UnsupportedModelError
from ensemble_conformance.verification.models.reported import Recorder
from ensemble_conformance.verification.models.verdict import ModelVerdict
from ensemble_conformance.verification.models.verifier import verify_model


def find_audit_failure(fitted: Any, dataset: Dataset, eval_set: Any) -> str | None:
    """Return the first failure of `fitted`, if any.

    The whole history of the fit is known, so an unexplained row sample or stop is a failure too.
    """
    exporter = create_exporter(fitted)
    try:
        data = exporter.read_data(dataset.X, dataset.y, dataset.w)
        model = exporter.create_trained_model(data)
    except UnsupportedModelError as reason:
        raise ScenarioUnsupportedError(str(reason)) from None
    verdict = ModelVerdict()
    reported = read_reported(exporter, data, model, eval_set)
    recorder = Recorder(reported, model.data, model.arithmetic)
    failure = verify_model(replace(model, recorder=recorder), verdict, lambda *_: None)
    unexplained = verdict.unverified.get("leaves") or verdict.unverified.get("rounds")
    cause = model.inconsistency or failure or unexplained or recorder.verify(verdict, model.rounds)
    return str(cause) if cause else None
