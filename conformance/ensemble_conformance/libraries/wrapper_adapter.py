"""What the scikit-learn wrappers of XGBoost, LightGBM and CatBoost share."""

from __future__ import annotations

from typing import Any, ClassVar

from ensemble_conformance.core.protocol import Case
from ensemble_conformance.libraries.estimator_adapter import EstimatorAdapter


class WrapperAdapter(EstimatorAdapter):
    precision = "float32"
    logistic_scale = 0.5
    loss_parameters: ClassVar[
        dict[str, str]
    ] = {}  # the library's name for each such field of a case

    @property
    def is_classifier(self) -> bool:
        return hasattr(self.estimator, "predict_proba")

    def find_refusal(self) -> str | None:
        if refusal := super().find_refusal():
            return refusal
        if any(offer.classifies != self.is_classifier for offer in self.list_offers()):
            return f"cannot verify this objective with {type(self.estimator).__name__}"
        return None

    def get_case_parameters(self, case: Case) -> dict[str, Any]:
        parameters = super().get_case_parameters(case)
        if case.loss_parameter and case.loss_parameter_name in self.loss_parameters:
            parameters[self.loss_parameters[case.loss_parameter_name]] = case.loss_parameter
        return self.rename_parameters(parameters)

    def rename_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """Return `parameters` under each alias that the estimator has, so that none conflicts."""
        names = self.table.names
        given = self.given_params
        return {
            alias: value
            for name, value in parameters.items()
            for alias in [alias for alias in given if names.get(alias) == names[name]] or [name]
        }
