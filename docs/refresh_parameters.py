"""Write each library's table in docs/parameters.md, from its parameter table and its adapter."""

import argparse
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from inspect import signature
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ensemble_conformance.libraries.estimators import adapt
from ensemble_conformance.libraries.parameters import (
    WHOLE_MODEL,
    AuditOnly,
    Irrelevant,
    Modelled,
    Parameter,
    Unsupported,
)

PAGE = Path(__file__).with_name("parameters.md")
# A parameter affects a convention if one of these values changes what the adapter declares.
TRIAL_VALUES = (
    0.5,
    7,
    True,
    False,
    "zero",
    "balanced",
    "Max",
    "Depthwise",
    "Gradient",
    {0: 1, 1: 2},
)

type Row = tuple[str, str, str]  # a parameter, its conventions and its support


@dataclass(frozen=True)
class Estimators:
    """The estimators that share a parameter table."""

    table: str  # as module:name in `libraries`
    title: str = ""  # if the library has several tables
    module: str = "sklearn.ensemble"
    classes: Sequence[str] = ()  # to probe
    settings: Sequence[dict[str, Any]] = ({},)  # under each of which the parameters are probed
    objective: str = ""  # the parameter that selects the loss
    objectives: str = ""  # the name of its values, beside the table
    has_audit: bool = True

    def load(self, name: str) -> Any:
        return resolve_name(f"ensemble_conformance.libraries.{self.table.partition(':')[0]}:{name}")


def _describe_sklearn(title: str, table: str, *classes: str, **fields: Any) -> Estimators:
    classes = classes or (f"{title}Regressor", f"{title}Classifier")
    return Estimators(f"sklearn.parameters:{table}", title, classes=classes, **fields)


CATBOOST_PLAIN = {"bootstrap_type": "No", "leaf_estimation_iterations": 1, "random_strength": 0}
LIBRARIES = {
    "scikit-learn": [
        _describe_sklearn(
            "AdaBoostClassifier",
            "ADABOOST",
            "AdaBoostClassifier",
            settings=[{"estimator": DecisionTreeClassifier(max_depth=1)}],
        ),
        _describe_sklearn(
            "GradientBoosting",
            "GRADIENT_BOOSTING",
            settings=[{}, {"loss": "huber"}],
            objective="loss",
            objectives="GRADIENT_LOSSES",
        ),
        _describe_sklearn(
            "HistGradientBoosting",
            "HIST_GRADIENT_BOOSTING",
            objective="loss",
            objectives="HIST_LOSSES",
        ),
        _describe_sklearn("RandomForest", "RANDOM_FOREST"),
        _describe_sklearn("AdaBoostRegressor", "ADABOOST_R2", "AdaBoostRegressor", has_audit=False),
        _describe_sklearn(
            "Bagging", "BAGGING", settings=[{"estimator": DecisionTreeRegressor()}], has_audit=False
        ),
        _describe_sklearn("Stacking", "STACKING", settings=[], has_audit=False),
        Estimators(
            "sklearn.voting:Voting.table",
            "Voting",
            classes=["VotingClassifier"],
            settings=[],
            has_audit=False,
        ),
    ],
    "XGBoost": [
        Estimators(
            "xgboost.parameters:TABLE",
            module="xgboost",
            classes=["XGBRegressor", "XGBClassifier"],
            settings=[{"enable_categorical": False}, {"enable_categorical": True}],
            objective="objective",
            objectives="OBJECTIVES",
        )
    ],
    "LightGBM": [
        Estimators(
            "lightgbm.parameters:TABLE",
            module="lightgbm",
            classes=["LGBMRegressor", "LGBMClassifier"],
            settings=[{}, {"objective": "poisson", "categorical_feature": [0]}],
            objective="objective",
            objectives="LOSSES",
        )
    ],
    "CatBoost": [
        Estimators(
            "catboost.parameters:TABLE",
            module="catboost",
            classes=["CatBoostRegressor", "CatBoostClassifier"],
            settings=[
                CATBOOST_PLAIN,
                CATBOOST_PLAIN | {"cat_features": [0], "l2_leaf_reg": 0, "score_function": "L2"},
            ],
            objective="loss_function",
            objectives="OBJECTIVES",
        )
    ],
    "logitboost": [Estimators("logitboost.parameters:LOGITBOOST", has_audit=False)],
    "mlxtend": [Estimators("mlxtend.parameters:STACKING", has_audit=False)],
    "imbalanced-learn": [
        Estimators("imbalanced_learn.parameters:BALANCED_BAGGING", has_audit=False)
    ],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", nargs="+", choices=LIBRARIES, help="each must be installed")
    page = PAGE.read_text(encoding="utf-8")
    for library in parser.parse_args().libraries:
        old = re.search(rf"^## {library}\n(?:(?!\|).*\n)*((?:\|.*\n)+)", page, re.M)
        page = page[: old.start(1)] + render_table(library) + page[old.end(1) :]
    PAGE.write_text(page, encoding="utf-8")


def render_table(library: str) -> str:
    """Return the Markdown table of `library`. Parameters that agree in all else share a row."""
    lines = [["Estimator", "Parameter", "Conventions", "Support"], ["---"] * 4]
    for estimators in LIBRARIES[library]:
        by_parameter = sorted(_list_parameter_rows(estimators), key=_get_rank)
        for rows in _list_objective_rows(estimators), by_parameter:
            groups: dict[tuple[str, str], list[str]] = {}
            for name, conventions, support in rows:
                groups.setdefault((conventions, support), []).append(name)
            lines += [[estimators.title, ", ".join(names), *key] for key, names in groups.items()]
    first = 0 if len(LIBRARIES[library]) > 1 else 1
    return "".join(f"| {' | '.join(line[first:])} |\n" for line in lines)


def _get_rank(row: Row) -> tuple[bool, int, str]:
    _, conventions, support = row
    return not conventions, ["ver", "con", "aud", "not", "no "].index(support[:3]), support


def _read_conventions(
    estimators: Estimators, class_name: str, settings: dict[str, Any]
) -> dict[str, dict[str, Any]]:
    """Return the conventions of each offer, by its loss. An estimator that is refused has none."""
    estimator_class = resolve_name(f"{estimators.module}:{class_name}")
    # Most trial values have the wrong type for their parameter.
    with suppress(TypeError, ValueError, LookupError, AttributeError):
        estimator = estimator_class(
            **{k: deepcopy(v) for k, v in settings.items() if "__" not in k}
        )
        estimator.set_params(**{k: v for k, v in settings.items() if "__" in k})
        offers = adapt(estimator).algorithms
        return {offer.loss or "": offer.conventions for offer in offers if not offer.unsupported}
    return {}


def _list_objective_rows(estimators: Estimators) -> Iterator[Row]:
    """Yield the conventions at the defaults, and then those that each objective changes."""
    if not (estimators.classes and estimators.settings):
        return
    settings = estimators.settings[0]
    defaults, *_ = _read_conventions(estimators, estimators.classes[0], settings).values()
    yield "Defaults", _format_conventions(defaults), "verified"
    for value in estimators.load(estimators.objectives) if estimators.objective else ():
        name = f"`{estimators.objective}={value}`"
        offers = {}
        for class_name in reversed(estimators.classes):
            offers = (
                _read_conventions(estimators, class_name, settings | {estimators.objective: value})
                or offers
            )
        if not offers:
            yield name, "", "audit only"
        for loss, conventions in offers.items():
            changes = {
                key: conventions.get(key, "default")
                for key in defaults | conventions
                if conventions.get(key) != defaults.get(key)
            }
            prefix = f"loss `{loss}`" * (loss not in ("", "zero_one"))
            yield name, "; ".join(filter(None, [prefix, _format_conventions(changes)])), "verified"


def _format_conventions(conventions: dict[str, Any]) -> str:
    return ", ".join(
        f"`{name}={value:.3g}`" if isinstance(value, float) else f"`{name}={value}`"
        for name, value in conventions.items()
    )


def _list_parameter_rows(estimators: Estimators) -> Iterator[Row]:
    table = estimators.load(estimators.table.partition(":")[2])
    bases = [
        (class_name, settings, _read_conventions(estimators, class_name, settings))
        for class_name in estimators.classes
        for settings in estimators.settings
    ]
    for name, parameter in table.parameters.items():
        if name == estimators.objective or not _has_parameter(estimators, name):
            continue
        conventions = {parameter.convention} - {None}
        values = [] if isinstance(parameter, Irrelevant | Unsupported) else [*TRIAL_VALUES]
        values += getattr(parameter, "supported", ())
        for class_name, settings, before in () if conventions else bases:
            for value in values:
                after = _read_conventions(estimators, class_name, settings | {name: value})
                for loss in before.keys() & after.keys():
                    old, new = before[loss], after[loss]
                    conventions |= {key for key in old | new if old.get(key) != new.get(key)}
        aliases = "".join(f" / `{alias}`" for alias in parameter.aliases if conventions)
        label = f"`{name}`{aliases}{_format_supported_values(parameter)}"
        yield (
            label,
            ", ".join(f"`{key}`" for key in sorted(conventions)),
            _get_support(parameter, estimators.has_audit),
        )


def _has_parameter(estimators: Estimators, name: str) -> bool:
    """Return whether the estimators take `name`: scikit-learn's tables share some entries."""
    if estimators.module != "sklearn.ensemble" or not estimators.classes:
        return True
    classes = (resolve_name(f"{estimators.module}:{name}") for name in estimators.classes)
    return any(name.partition("__")[0] in signature(cls).parameters for cls in classes)


def _format_supported_values(parameter: Parameter) -> str:
    if not isinstance(parameter, AuditOnly):
        return ""
    values = [
        str(value) for value in parameter.supported or [parameter.default] if value is not None
    ]
    return f" ({', '.join(values)})" * bool(values)


def _get_support(parameter: Parameter, has_audit: bool) -> str:
    match parameter:
        case Modelled():
            return "verified"
        case Irrelevant():
            return "no effect"
        case Unsupported(part=part) if has_audit and part != WHOLE_MODEL:
            return f"not modelled: {part}"
        case Unsupported():
            return "not modelled"
        case AuditOnly(when=condition) if condition:
            return "conditional"
    return "audit only" if has_audit else "not modelled"


if __name__ == "__main__":
    main()
