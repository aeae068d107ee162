"""The logitboost package."""

from ensemble_conformance.libraries.registry import Library

LIBRARY = Library(
    __name__,
    "logitboost",
    requirement="logitboost 'scikit-learn<1.2' 'numpy<1.24'",
    adapters={"logitboost.LogitBoost": ".adapter:LogitBoost"},
)
