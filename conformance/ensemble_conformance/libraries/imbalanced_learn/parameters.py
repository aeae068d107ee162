"""The parameters of imbalanced-learn's bagging."""

import imblearn

from ensemble_conformance.core.versions import parse_version
from ensemble_conformance.libraries.parameters import ParameterTable, Unsupported
from ensemble_conformance.libraries.sklearn.parameters import BOOTSTRAP, create_learner_parameters

BASE = "estimator" if parse_version(imblearn.__version__) >= (0, 10) else "base_estimator"

BALANCED_BAGGING = ParameterTable(
    {
        **create_learner_parameters(BASE, min_samples_leaf=Unsupported(1)),
        **BOOTSTRAP,
        "replacement": Unsupported(False),
        "sampler": Unsupported(None),
        "sampling_strategy": Unsupported("auto", supported=["auto", "not minority", "all"]),
    }
)
