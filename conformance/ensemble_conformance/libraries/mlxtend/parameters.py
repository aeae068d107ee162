"""The parameters of mlxtend's stackers."""

from ensemble_conformance.libraries.parameters import (
    Irrelevant,
    Modelled,
    ParameterTable,
    Unsupported,
)

STACKING = ParameterTable(
    {
        "average_probas": Unsupported(False),
        "classifiers": Modelled(),
        "cv": Modelled(),
        "drop_proba_col": Modelled(),
        "fit_base_estimators": Unsupported(True),
        "meta_classifier": Modelled(),
        "meta_regressor": Modelled(),
        "multi_output": Unsupported(False),
        "n_jobs": Irrelevant(),
        "pre_dispatch": Irrelevant(),
        "random_state": Modelled(),
        "refit": Irrelevant(),
        "regressors": Modelled(),
        "shuffle": Irrelevant(),  # any division into folds is allowed
        "store_train_meta_features": Irrelevant(),
        "stratify": Irrelevant(),
        "use_clones": Irrelevant(),
        "use_features_in_secondary": Modelled(),
        "use_probas": Modelled(),
        "verbose": Irrelevant(),
    }
)
