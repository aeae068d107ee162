"""scikit-learn, from release 1.0."""

from ensemble_conformance.libraries.registry import Library, ModelFormat

LIBRARY = Library(
    __name__,
    "sklearn",
    hello_name="scikit-learn",
    requirement="scikit-learn",
    adapters={
        "sklearn.AdaBoostClassifier": ".adapter:AdaBoost",
        "sklearn.BaseGradientBoosting": ".adapter:GradientBoosting",
        "sklearn.BaseHistGradientBoosting": ".adapter:HistGradientBoosting",
        "sklearn.AdaBoostRegressor": ".ensembles:AdaBoostR2",
        "sklearn.BaggingClassifier": ".ensembles:Bagging",
        "sklearn.BaggingRegressor": ".ensembles:Bagging",
        "sklearn.ForestClassifier": ".ensembles:RandomForest",
        "sklearn.ForestRegressor": ".ensembles:RandomForest",
        "sklearn._BaseStacking": ".stacking:Stacking",
        "sklearn._BaseVoting": ".voting:Voting",
    },
    exporters={
        "sklearn.BaseSearchCV": ".wrappers:Wrapper",
        "sklearn.CalibratedClassifierCV": ".wrappers:Wrapper",
        "sklearn.FrozenEstimator": ".wrappers:Wrapper",
        "sklearn.Pipeline": ".wrappers:Wrapper",
        "sklearn.TransformedTargetRegressor": ".wrappers:Wrapper",
        "sklearn.ForestClassifier": ".forest_model:Forest",
        "sklearn.ForestRegressor": ".forest_model:Forest",
        "sklearn.AdaBoostClassifier": ".adaboost_model:AdaBoost",
        "sklearn.AdaBoostRegressor": ".adaboost_model:AdaBoost",
        "sklearn.BaseGradientBoosting": ".gradient_model:GradientBoosting",
        "sklearn.BaseHistGradientBoosting": ".hist_model:HistGradientBoosting",
    },
    model_format=ModelFormat(
        "skops",
        lambda content: content.startswith(b"PK"),
        ".model_file:load_model",
        package="skops",
    ),
)
