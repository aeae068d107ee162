"""CatBoost."""

from ensemble_conformance.libraries.registry import Library, ModelFormat


def _is_model_file(content: bytes) -> bool:
    is_json = content.lstrip().startswith(b"{")
    return content.startswith(b"CBM1") or (is_json and b'"features_info"' in content)


LIBRARY = Library(
    __name__,
    "catboost",
    adapters={"catboost.CatBoost": ".adapter:CatBoost"},
    exporters={"catboost.CatBoost": ".model:CatBoost"},
    model_format=ModelFormat("CatBoost's .cbm or .json", _is_model_file, ".model:load_model"),
)
