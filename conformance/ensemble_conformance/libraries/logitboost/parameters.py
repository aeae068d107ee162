"""The parameters of the logitboost package."""

from ensemble_conformance.libraries.parameters import Modelled, ParameterTable, Unsupported
from ensemble_conformance.libraries.sklearn.parameters import create_learner_parameters

LOGITBOOST = ParameterTable(
    {
        **create_learner_parameters(
            "base_estimator", max_depth=Modelled(1), min_samples_leaf=Unsupported(1)
        ),
        "bootstrap": Unsupported(False),
        "learning_rate": Modelled(),
        "max_response": Modelled(4, convention="response_clip"),
        "weight_trim_quantile": Unsupported(0.05, supported=[0]),
    }
)
