"""The implementations in `mutants` as plain classes, which declare nothing."""

from inspect import Parameter, Signature

import numpy as np

from ensemble_conformance.diagnosis.undeclared import resolve_undeclared
from ensemble_conformance.execution.check_runner import CheckRunner
from ensemble_conformance.execution.checks import plan_checks
from ensemble_conformance.execution.targets import open_subject


def create_plain_estimator(implementation, entry):
    """Return an estimator without get_params, for the offer `entry` of `implementation`."""
    is_classifier = entry.loss in (None, "binomial", "exponential")

    class Model:
        def fit(self, X, y, sample_weight=None):
            w = None if sample_weight is None else sample_weight.tolist()
            self.request = {"X": X.tolist(), "y": y.tolist(), "sample_weight": w}
            self.replies = {}

        def read(self, name, X):
            if X.tobytes() not in self.replies:
                settings = {
                    "rounds": self.n_estimators,
                    "learning_rate": self.learning_rate,
                    "max_depth": self.max_depth,
                    "huber_delta": self.huber_delta,
                }
                request = entry._asdict() | self.request | settings | {"X_query": X.tolist()}
                self.replies[X.tobytes()] = implementation.fit(request)
            values = np.array(self.replies[X.tobytes()][name], dtype=float)
            return values[..., -len(X) :].astype(implementation.precision)

        def predict(self, X):
            return self.read("predictions", X)

        def staged_predict(self, X):
            return self.read("scores", X)[1:]

    class Classifier(Model):
        def decision_function(self, X):
            return self.read("scores", X)[-1]

        def staged_decision_function(self, X):
            return self.read("scores", X)[1:]

        def predict_proba(self, X):
            return self.read("probabilities", X)

    # Its signature has only the parameters that the offer takes.
    offer = implementation.describe_offer(*entry)
    defaults = {"n_estimators": 5, "loss": entry.loss}
    defaults |= {"learning_rate": 0.5} if entry.loss or offer.get("learning_rate") else {}
    defaults |= {"max_depth": 3} if offer.get("max_depth", 1) > 1 else {}
    defaults |= {"huber_delta": 1.0} if entry.loss == "huber" else {}

    class Plain(Classifier if is_classifier else Model):
        __signature__ = Signature(
            [Parameter(name, Parameter.KEYWORD_ONLY, default=v) for name, v in defaults.items()]
        )
        learning_rate = 1.0
        max_depth = 1
        huber_delta = None

        def __init__(self, **parameters):
            vars(self).update(defaults | parameters)

    return Plain()


def infer_and_check(estimator):
    """Return the inferred offer, and the first result of its checks that fails, or None."""
    runner = CheckRunner(open_subject(estimator), shrinks=False)
    offers, _ = resolve_undeclared(runner, runner.subject.hello.algorithms)
    results = map(runner.run, plan_checks(offers, [], seed=0, examples=0))
    return offers[0], next((result for result in results if result.outcome == "fail"), None)
