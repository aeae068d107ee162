"""LightGBM."""

from ensemble_conformance.libraries.registry import Library, ModelFormat

LIBRARY = Library(
    __name__,
    "lightgbm",
    adapters={"lightgbm.LGBMModel": ".adapter:Wrapper"},
    exporters={"lightgbm.LGBMModel": ".model:LightGBM", "lightgbm.Booster": ".model:LightGBM"},
    model_format=ModelFormat(
        "LightGBM's text",
        lambda content: content.startswith((b"tree\n", b"tree\r\n")),
        ".model:load_model",
    ),
)
