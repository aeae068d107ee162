"""The protocol's messages and offers, which all implementations share."""

import json
import math
import re
from typing import NamedTuple

import numpy as np

from mutants.trees import export_tree


class Entry(NamedTuple):
    """The key of an offer of regression or two-class boosting."""

    algorithm: str
    loss: str | None = None
    learner: str = "tree"

    @classmethod
    def from_request(cls, request):
        return cls(request["algorithm"], request.get("loss"), request.get("learner", "tree"))


REGRESSION_LOSSES = ("squared", "absolute", "huber", "huber_adaptive")
CLASSIFICATION_LOSSES = ("binomial", "exponential")
LEARNERS = ("tree", "linear")


def list_gradient_offers(*losses, learners=LEARNERS):
    """Return an `Entry` of gradient boosting for each of `losses` and `learners`."""
    return tuple(
        Entry("gradient_boosting", loss, learner) for loss in losses for learner in learners
    )


ADABOOST_OFFERS = (Entry("adaboost"),)
GRADIENT_OFFERS = list_gradient_offers(*REGRESSION_LOSSES, *CLASSIFICATION_LOSSES)
LOGITBOOST_OFFERS = tuple(Entry("logitboost", None, learner) for learner in LEARNERS)
REGRESSOR_OFFERS = GRADIENT_OFFERS + LOGITBOOST_OFFERS
TREE_OFFERS = tuple(entry for entry in REGRESSOR_OFFERS if entry.learner == "tree")
LINEAR_OFFERS = tuple(entry for entry in REGRESSOR_OFFERS if entry.learner == "linear")
ENTRIES = ADABOOST_OFFERS + REGRESSOR_OFFERS


class Implementation:
    """Answers `hello` and `fit`. A subclass defines `describe_offers` and `build_reply`."""

    precision = "float64"
    step = None
    is_blind = False
    exports_trees = False

    @classmethod
    def get_name(cls):
        """Return the class's name in snake case."""
        return re.sub(r"(?<!^)(?=[A-Z])", "_", cls.__name__).lower()

    def hello(self):
        return {
            "protocol": 1,
            "name": self.get_name(),
            "version": "1",
            "precision": self.precision,
            "algorithms": self.describe_offers(),
        }

    def fit(self, request):
        has_trees = self.exports_trees and request.get("learner", "tree") == "tree"
        self.trees = [] if has_trees else None
        with np.errstate(all="ignore"):
            reply = {"id": request.get("id")} | self.build_reply(request)
        if has_trees and "scores" in reply:
            reply["trees"] = self.trees
        return to_json_value(reply)

    def record_trees(self, roots, convert_value):
        """Add one round's trees to the export. `convert_value` maps each leaf's value."""
        if self.trees is not None:
            self.trees.append([export_tree(root, convert_value, self.goes_left) for root in roots])


class BoostingImplementation(Implementation):
    """Regression and two-class boosting, with one offer for each `Entry` in `offers`."""

    offers = ENTRIES
    max_adaboost_depth = 3
    offers_shrinkage = True  # Whether AdaBoost and LogitBoost take a learning rate.

    @classmethod
    def restrict_offers(cls, algorithm=None, loss=None, learner="tree"):
        """Offer only one `Entry`. `algorithm` defaults to the prefix of `step`."""
        cls.offers = (Entry(algorithm or cls.step.partition(".")[0], loss, learner),)

    def describe_offers(self):
        return [self.describe_offer(*entry) for entry in self.offers]

    def describe_offer(self, algorithm, loss, learner):
        offer = {"algorithm": algorithm, "learner": learner, "sample_weight": True}
        if loss:
            offer["loss"] = loss
        elif self.offers_shrinkage:
            offer["learning_rate"] = True
        if learner == "tree":
            offer["max_depth"] = self.max_adaboost_depth if algorithm == "adaboost" else 3
        return offer


def enable_tree_export(cls):
    """Return a subclass of `cls`, of the same name, whose replies have the field `trees`."""
    return type(cls.__name__, (cls,), {"exports_trees": True, "__doc__": cls.__doc__})


def to_json_value(value):
    """Return `value` in JSON's types, with non-finite numbers as the protocol's strings."""
    match value:
        case float() if not math.isfinite(value):
            return json.dumps(value)
        case np.ndarray() | np.generic():
            return value.tolist() if np.isfinite(value).all() else to_json_value(value.tolist())
        case list() | tuple():
            return [to_json_value(item) for item in value]
        case dict():
            return {key: to_json_value(item) for key, item in value.items()}
    return value
