"""Creates copies of any estimator, from its signatures. It needs only Python 3.9."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from inspect import Parameter, signature
from typing import Any

from ensemble_conformance.libraries import parameter_names as usual
from ensemble_conformance.libraries.parameters import is_equal

SCALAR_TYPES = (bool, int, float, str, type(None))
# No default is this number, so it shows under which name a constructor keeps a parameter.
MARKER = 37


class Constructor:
    """`values` has each parameter, and those of a nested estimator or dict as `outer__inner`.

    It includes the settings that the training `method` takes after the data, which are listed in
    `fit_names`. `fit_arguments` has values for those.
    """

    def __init__(self, estimator: Any, fit_arguments: Mapping[str, Any]) -> None:
        self.estimator_class = type(estimator)
        self.method = "fit" if hasattr(estimator, "fit") else "train"
        self._attributes = getattr(estimator, "__dict__", {})
        self.defaults = _read_defaults(self.estimator_class)
        self.arguments = _read_attributes(estimator, self.defaults)
        with suppress(Exception):  # it may lack get_params, or have a broken one
            given = estimator.get_params()
            parameters = signature(self.estimator_class).parameters.values()
            takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters)
            names = [n for n in given if n in self.defaults or (takes_any and "__" not in n)]
            self.arguments |= {name: given[name] for name in names}
        self.fit_names: list[str] = []
        self.unused_fit_names: list[str] = []
        self._read_renamed_attributes(estimator)
        # A default of None may stand for an object that the constructor creates.
        self.implied = [name for name in self.defaults if self._is_implied(name)]
        self.arguments |= {n: None for n in self.implied if not _is_nested(self.arguments[n])}
        self._add_fit_arguments(getattr(estimator, self.method), fit_arguments)
        self.unknown = [name for name, value in self.arguments.items() if value is Parameter.empty]
        self.values = dict(self.arguments)
        for name, value in self.arguments.items():
            if _is_nested(value):
                inner = value if isinstance(value, dict) else value.get_params()
                self.values |= {f"{name}__{key}": setting for key, setting in inner.items()}

    def list_changed(self) -> list[str]:
        """Return the plain parameters that are not at their defaults."""
        names = [name for name in self.defaults if isinstance(self.arguments[name], SCALAR_TYPES)]
        optional = {n: self.defaults[n] for n in names if self.defaults[n] is not Parameter.empty}
        return [name for name in optional if not is_equal(self.arguments[name], optional[name])]

    def list_lost_attributes(self) -> list[str]:
        """Return the attributes in which a copy differs, since a parameter could not be read."""
        copy = getattr(self.create(), "__dict__", {})
        scalars = {n: v for n, v in copy.items() if isinstance(v, SCALAR_TYPES) and v is not None}
        return [n for n, v in scalars.items() if not is_equal(v, self._attributes.get(n, v))]

    def get_arguments(self, changes: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the arguments of the constructor and of `method`, with nested `changes`."""
        arguments = deepcopy(self.arguments)
        for name, value in changes.items():
            outer, _, inner = name.partition("__")
            if not inner:
                arguments[name] = value
            elif isinstance(arguments[outer], dict):
                arguments[outer][inner] = value
            else:
                arguments[outer].set_params(**{inner: value})
        return arguments, {name: arguments.pop(name) for name in self.fit_names}

    def create(self, **changes: Any) -> Any:
        return self.estimator_class(**self.get_arguments(changes)[0])

    def _read_renamed_attributes(self, estimator: Any) -> None:
        """Read the base learner and the numbers that the constructor keeps under other names."""
        missing = {name: 0 for name, value in self.arguments.items() if value is Parameter.empty}
        lists = [value for value in self._attributes.values() if isinstance(value, list)]
        learners = [item for items in lists for item in items[:1] if hasattr(item, "fit")]
        self.arguments |= dict(zip(usual.find_names(usual.BASE_LEARNER, missing), learners))
        lost = [
            name
            for name, default in self.defaults.items()
            if not _find_attribute(estimator, name)
            and (self.arguments[name] is Parameter.empty or type(default) in (int, float))
        ]
        markers = {name: MARKER + index for index, name in enumerate(lost)}
        with suppress(Exception):  # it may reject a marker
            for attribute, value in vars(self.create(**markers)).items() if lost else ():
                for name in (n for n in lost if type(value) is int and value == markers[n]):
                    self.arguments[name] = self._attributes[attribute]

    def _is_implied(self, name: str) -> bool:
        value = self.arguments[name]
        if self.defaults[name] is None and not isinstance(value, SCALAR_TYPES):
            with suppress(Exception):
                return type(getattr(self.create(**{name: None}), name)) is type(value)
        return False

    def _add_fit_arguments(self, method: Any, given: Mapping[str, Any]) -> None:
        """Add the settings of `method`: those that it requires, and the numbers among the rest."""
        settings = [*_read_defaults(method).items()][2:]
        for name, default in settings:
            is_setting = default is Parameter.empty or type(default) in (int, float)
            if is_setting and name not in (*self.arguments, *usual.WEIGHT_NAMES):
                self.defaults[name] = default
                is_required = default is Parameter.empty
                self.arguments[name] = usual.get_neutral_value(name) if is_required else default
                self.fit_names.append(name)
            elif name in given:
                self.defaults[name] = default
            elif name not in (*self.arguments, *usual.WEIGHT_NAMES):
                self.unused_fit_names.append(name)
        self.arguments |= given
        self.fit_names += [name for name in given if name not in self.fit_names]


def _read_defaults(function: Any) -> dict[str, Any]:
    parameters = signature(function).parameters.values()
    return {
        p.name: p.default for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    }


def _is_nested(value: Any) -> bool:
    if isinstance(value, dict):
        return all(isinstance(key, str) for key in value)
    return hasattr(value, "set_params") and not isinstance(value, type)


def _find_attribute(estimator: Any, name: str) -> str | None:
    return next((n for n in (name, f"_{name}", f"{name}_") if hasattr(estimator, n)), None)


def _read_attributes(estimator: Any, defaults: dict[str, Any]) -> dict[str, Any]:
    """Return each parameter's attribute, unless the constructor has made an object of it."""
    values = dict(defaults)
    for name, default in defaults.items():
        attribute = _find_attribute(estimator, name)
        value = getattr(estimator, attribute) if attribute else default
        is_converted = isinstance(default, (str, int)) and not isinstance(value, SCALAR_TYPES)
        values[name] = default if is_converted and not hasattr(value, "dtype") else value
    return values
