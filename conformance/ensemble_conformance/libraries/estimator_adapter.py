"""What all adapters of scikit-learn-style estimators share."""

from __future__ import annotations

import pickle
import re
from abc import abstractmethod
from copy import deepcopy
from dataclasses import replace
from inspect import signature
from keyword import iskeyword
from typing import Any

import numpy as np

from ensemble_conformance.core.protocol import Case, ExportedTree, Offer, Reply
from ensemble_conformance.core.trees import Tree
from ensemble_conformance.libraries.adapter import Adapter
from ensemble_conformance.libraries.own_names import map_parameter_names
from ensemble_conformance.libraries.parameters import ParameterTable

# The deepest tree that a case asks for, when the estimator sets no limit.
UNLIMITED_DEPTH = 6
# One round at this learning rate gives the initial score of a library that does not expose it.
NEGLIGIBLE_RATE = 1e-300


class EstimatorAdapter(Adapter):
    """Each case sets the rounds, the learning rate and the depth. All else stays as it was given.

    `params` has the value of every parameter in `table`, by its name there.
    """

    table: ParameterTable
    logistic_scale = 1.0  # what turns the library's binary scores into the protocol's

    def __init__(self, estimator: Any, **declared: Any) -> None:
        self.estimator = estimator
        self.given_params = estimator.get_params(deep=False)  # a slow call in XGBoost
        self.params = self.read_parameters()
        conventions = declared.pop("conventions", {})
        common = {
            "estimator": type(estimator).__name__,
            "refit": True,
            "parameter_names": map_parameter_names(estimator.get_params(), self.table),
            "log_odds": self.logistic_scale == 0.5,
            **declared,
        }
        self.algorithms = [
            replace(
                offer,
                conventions={**offer.conventions, **conventions},
                unsupported=offer.unsupported or self.find_refusal(),
                **common,
            )
            for offer in self.list_offers()
        ]

    def read_parameters(self) -> dict[str, Any]:
        defaults = get_constructor_defaults(self.estimator)
        return self.table.resolve(self.estimator.get_params(), defaults)

    @abstractmethod
    def list_offers(self) -> list[Offer]: ...

    def get_case_parameters(self, case: Case) -> dict[str, Any]:
        """Return the parameters that the case sets."""
        return {
            "n_estimators": case.rounds,
            "learning_rate": case.learning_rate,
            "max_depth": case.max_depth,
        }

    @abstractmethod
    def compute_stages(self, model: Any, case: Case) -> Any:
        """Return the library's raw scores of `case.rows`, by stage from the start."""

    def export_trees(self, model: Any, case: Case) -> list[list[Tree]] | None:
        """Return the trees by round, on the library's scale and in its class order, or None."""
        return None

    def find_refusal(self) -> str | None:
        return self.table.find_refusal(self.params)

    def clone_estimator(self) -> Any:
        return type(self.estimator)(**deepcopy(self.given_params))

    def fit_estimator(self, case: Case) -> Any:
        model = self.fit_estimator(case.previous) if case.previous else self.clone_estimator()
        model.set_params(**self.get_case_parameters(case))
        X = convert_features(case.X, case)
        y = np.array(get_targets(case))
        options = self.get_fit_options(case)
        if case.resume_after:
            first = self.get_case_parameters(replace(case, rounds=case.resume_after))
            model.set_params(**first)
            model.fit(X, y, **options)
            options |= self.prepare_continuation(model, case)
        model.fit(X, y, **options)
        return model

    def get_fit_options(self, case: Case) -> dict[str, Any]:
        """Return the keyword arguments of `fit`. Each is an array or a plain value."""
        return get_fit_options(case)

    def prepare_continuation(self, model: Any, case: Case) -> dict[str, Any]:
        """Set the fitted `model` up to reach `case.rounds`, and return further options of `fit`."""
        model.set_params(**self.get_case_parameters(case), warm_start=True)
        return {}

    def reload_model(self, model: Any) -> Any:
        """Return `model` after it is saved and loaded in the library's usual way."""
        return pickle.loads(pickle.dumps(model))

    def fit(self, case: Case) -> Reply:
        model = self.fit_estimator(case)
        return self.read_reply(self.reload_model(model) if case.reload else model, case)

    def read_reply(self, model: Any, case: Case) -> Reply:
        scores = self.convert_scores(self.compute_stages(model, case), model, case)
        rounds = self.export_trees(model, case)
        trees = self._convert_trees(rounds, model, case) if rounds else None
        return replace(read_predictions(model, case), scores=scores, trees=trees)

    def _convert_trees(
        self, rounds: list[list[Tree]], model: Any, case: Case
    ) -> list[list[ExportedTree]]:
        """Return the trees of `rounds` on the protocol's scale, in the case's class order."""
        if case.algorithm == "adaboost":
            indices = np.argsort(get_class_order(model, case))
            return [[tree.to_message(indices[tree.value]) for tree in trees] for trees in rounds]
        if case.classes:
            order = get_class_order(model, case)
            return [[trees[k].to_message() for k in order] for trees in rounds]
        scale = self.convert_scores([1], model, case)
        return [[tree.to_message(scale * tree.value) for tree in trees] for trees in rounds]

    def convert_scores(self, raw: Any, model: Any, case: Case) -> Any:
        """Return `raw` scores on the protocol's scale, and in the order of the case's classes."""
        scores = np.array(raw, dtype=float)
        if not case.classifies or not scores.size:
            return scores
        order = get_class_order(model, case)
        if case.classes:
            return scores[..., order]
        return scores * (self.logistic_scale if order[1] else -self.logistic_scale)

    def snippet(self, case: Case) -> str | None:
        """Return code that fits `case`, or None if no code can rebuild the estimator."""
        if case.sparse or case.reload or case.resume_after:
            return None
        model = self.clone_estimator()
        model.set_params(**self.get_case_parameters(case.previous or case))
        imports: set[str] = set()
        constructor = format_source(model, imports)
        fits = [self._format_fit_call(case.previous or case)]
        if not can_rebuild(constructor, imports):
            return None
        if case.previous:
            fits += [
                f"model.set_params(**{self.get_case_parameters(case)})",
                self._format_fit_call(case),
            ]
        output = "decision_function" if hasattr(model, "decision_function") else "predict"
        if case.classifies and output == "predict":
            output = "predict_proba"
        prints = [
            f"print(model.{call}(np.array({case.rows})))"
            for call in dict.fromkeys([output, "predict"])
        ]
        imports |= {"from math import nan"} if case.missing_values else set()
        return "\n".join(
            ["import numpy as np", *sorted(imports), f"model = {constructor}", *fits, *prints]
        )

    def _format_fit_call(self, case: Case) -> str:
        options = "".join(
            f", {name}=np.array({value.tolist()})"
            if isinstance(value, np.ndarray)
            else f", {name}={value!r}"
            for name, value in self.get_fit_options(case).items()
        )
        return f"model.fit(np.array({case.X}), np.array({get_targets(case)}){options})"


def convert_features(rows: list[list[float]], case: Case, absent: float = 0) -> Any:
    """Return `rows` as an array, or if `case` is sparse as a CSR matrix that omits `absent`."""
    X = np.array(rows, dtype=float)
    if not case.sparse:
        return X
    from scipy.sparse import csr_matrix

    # SciPy allows a row's columns in any order, so they are stored in reverse.
    is_stored = ~np.isclose(X, absent, 0, 0, equal_nan=True)[:, ::-1]
    columns = X.shape[1] - 1 - is_stored.nonzero()[1]
    offsets = np.r_[0, is_stored.sum(axis=1).cumsum()]
    return csr_matrix((X[:, ::-1][is_stored], columns, offsets), X.shape)


def read_predictions(model: Any, case: Case) -> Reply:
    """Return a reply with the predictions of `model`, and any probabilities, for `case.rows`."""
    rows = convert_features(case.rows, case)
    predictions = model.predict(rows)
    if not case.classifies:
        return Reply(predictions=predictions)
    labels = get_class_labels(case)
    reply = Reply(predictions=[labels.index(label) for label in np.ravel(predictions).tolist()])
    if not hasattr(model, "predict_proba"):
        return reply
    probabilities = model.predict_proba(rows)[:, get_class_order(model, case)]
    return replace(reply, probabilities=probabilities if case.classes else probabilities[:, 1])


def get_fit_options(case: Case) -> dict[str, Any]:
    return {} if case.sample_weight is None else {"sample_weight": np.array(case.sample_weight)}


def get_score_shape(case: Case) -> tuple[int, ...]:
    return (len(case.rows), case.classes) if case.classes else (len(case.rows),)


def get_constructor_defaults(estimator: Any) -> dict[str, Any]:
    """Return the defaults of the parameters of `estimator`, named as `get_params` names them."""
    parameters = signature(type(estimator)).parameters
    defaults = {name: parameter.default for name, parameter in parameters.items()}
    for name, value in estimator.get_params(deep=False).items():
        if hasattr(value, "get_params") and not isinstance(value, type):
            nested = get_constructor_defaults(value)
            defaults.update({f"{name}__{key}": nested[key] for key in nested})
    return defaults


def get_targets(case: Case) -> list[Any]:
    return (
        [get_class_labels(case)[int(k)] for k in case.y]
        if case.classifies
        else [*map(float, case.y)]
    )


def get_max_depth(depth: int | None, leaves: int | None = None) -> int:
    """Return the depth of the largest full tree that `depth` and `leaves` allow."""
    by_leaves = leaves.bit_length() - 1 if leaves and leaves > 0 else UNLIMITED_DEPTH
    return min(depth if depth and depth > 0 else UNLIMITED_DEPTH, by_leaves)


def format_source(value: Any, imports: set[str]) -> str:
    """Return an expression that rebuilds `value`, and add its `imports`."""
    if isinstance(value, (list, tuple)):
        items = "".join(f"{format_source(item, imports)}, " for item in value)
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    if isinstance(value, np.ndarray):
        return f"np.array({value.tolist()})"
    if isinstance(value, type) or not hasattr(value, "get_params"):
        return repr(value)
    defaults = {name: p.default for name, p in signature(type(value)).parameters.items()}
    given = {
        name: setting
        for name, setting in value.get_params(deep=False).items()
        if repr(setting) != repr(defaults.get(name)) and repr(setting) != "nan"
    }
    return format_call(type(value), given, imports)


def format_call(estimator_class: type, arguments: dict[str, Any], imports: set[str]) -> str:
    """Return the call of `estimator_class` with `arguments`, and add its `imports`."""
    public_module = re.sub(r"[.]_.*", "", estimator_class.__module__)
    imports.add(f"from {public_module} import {estimator_class.__name__}")
    texts = [_format_argument(name, format_source(v, imports)) for name, v in arguments.items()]
    return f"{estimator_class.__name__}({', '.join(texts)})"


def _format_argument(name: str, value: str) -> str:
    is_identifier = name.isidentifier() and not iskeyword(name)
    return f"{name}={value}" if is_identifier else f"**{{{name!r}: {value}}}"


def can_rebuild(constructor: str, imports: set[str]) -> bool:
    """Return whether the expression `constructor` evaluates in a script with only `imports`."""
    if any(line.startswith("from __main__ ") for line in imports):
        return False
    try:
        exec("\n".join([*imports, constructor]), {"np": np})
    except Exception:  # such as a local class, or a parameter whose repr is not code
        return False
    return True


def get_class_labels(case: Case) -> list[Any]:
    return case.labels or list(range(case.classes or 2))


def get_class_order(model: Any, case: Case) -> list[int]:
    """Return the model's index for each of the case's classes."""
    model_labels = np.asarray(getattr(model, "classes_", sorted(get_class_labels(case)))).tolist()
    return [model_labels.index(name) for name in get_class_labels(case)]
