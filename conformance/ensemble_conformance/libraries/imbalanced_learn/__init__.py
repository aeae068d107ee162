"""imbalanced-learn."""

from ensemble_conformance.libraries.registry import Library

LIBRARY = Library(
    __name__,
    "imbalanced-learn",
    adapters={"imblearn.BalancedBaggingClassifier": ".adapter:BalancedBagging"},
)
