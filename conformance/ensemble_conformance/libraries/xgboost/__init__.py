"""XGBoost."""

from ensemble_conformance.libraries.registry import Library, ModelFormat

LIBRARY = Library(
    __name__,
    "xgboost",
    adapters={"xgboost.XGBModel": ".adapter:Wrapper"},
    exporters={"xgboost.XGBModel": ".model:XGBoost", "xgboost.Booster": ".model:XGBoost"},
    model_format=ModelFormat(
        "XGBoost's .json or .ubj",
        lambda content: content.lstrip().startswith(b"{") and b"learner" in content,
        ".model_file:load_model",
        needs_parameters=True,
    ),
)
