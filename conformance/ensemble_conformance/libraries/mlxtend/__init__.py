"""mlxtend."""

from ensemble_conformance.libraries.registry import Library

LIBRARY = Library(
    __name__,
    "mlxtend",
    adapters={
        f"mlxtend.Stacking{kind}": ".adapter:Stacker"
        for kind in ("Classifier", "CVClassifier", "Regressor", "CVRegressor")
    },
)
