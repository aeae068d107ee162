"""Selects the adapter for an estimator. It needs only Python 3.9, NumPy and the library."""

from __future__ import annotations

import re
from typing import Any

from ensemble_conformance.core.protocol import BOOSTING
from ensemble_conformance.libraries.adapter import Adapter
from ensemble_conformance.libraries.estimator_adapter import get_constructor_defaults
from ensemble_conformance.libraries.generic_adapter import GenericAdapter
from ensemble_conformance.libraries.parameters import is_equal
from ensemble_conformance.libraries.registry import find_class, find_libraries

TRAINING_METHOD = re.compile("_?(fit|train|boost)(_.*)?")
GENERIC_ARGUMENTS = {"parameters", "scores", "increments", "fit_arguments"}


def adapt(subject: Any, *, like: str | None = None, **offer: Any) -> Adapter:
    """Return the adapter for an estimator. `offer` sets fields of its `Offer`, such as `loss`.

    Without `conventions`, those of an unknown estimator are inferred. `parameters` names its
    parameter for a field of a case, and `increments` has what to add to a field. `fit_arguments`
    are passed to its `fit`, and `scores` is a function of a fitted model and X. `like` names a
    library whose adapter and known issues also fit this fork or subclass.
    """
    if isinstance(subject, Adapter):
        return subject
    if isinstance(subject, type) or not any(hasattr(subject, name) for name in ("fit", "train")):
        raise TypeError(
            f"{subject!r:.80} is neither an Adapter nor an instance of an estimator, which needs"
            " the methods fit and predict"
        )
    adapter_class = find_class(subject, "adapters")
    if like:
        adapter_class = adapter_class or _load_only_adapter(like)
    if adapter_class is None or GENERIC_ARGUMENTS & offer.keys():
        return GenericAdapter(subject, **offer)
    adapter: Any = adapter_class(subject, **offer)
    is_boosting = all(entry.algorithm in BOOSTING for entry in adapter.algorithms)
    if like or not (is_boosting and _overrides_training(subject)):
        return adapter  # type: ignore[no-any-return]
    # Inference covers the parent's parameters at their defaults, but not at every value.
    known = adapter.table.parameters
    defaults = get_constructor_defaults(subject)
    defaults |= {name: entry.default for name, entry in known.items() if entry.default is not None}
    understood = [name for name in known if is_equal(adapter.params[name], defaults.get(name))]
    return GenericAdapter(subject, understood=understood, **offer)


def _load_only_adapter(name: str) -> Any:
    """Return the adapter of a library that has one for all its estimators."""
    libraries = [
        entry for entry in find_libraries().values() if len({*entry.adapters.values()}) == 1
    ]
    for library in libraries:
        if library.name == name:
            return library.load(next(iter(library.adapters.values())))
    names = ", ".join(library.name for library in libraries)
    raise TypeError(
        f"like={name!r} needs a subclass of that library's estimator, or one of {names}"
    )


def _overrides_training(estimator: Any) -> bool:
    """Return whether a class outside the known libraries defines a method that trains."""
    keys = (key for library in find_libraries().values() for key in library.adapters)
    packages = {key.partition(".")[0] for key in keys}
    own = [
        cls for cls in type(estimator).__mro__ if cls.__module__.partition(".")[0] not in packages
    ]
    return any(TRAINING_METHOD.fullmatch(name) for cls in own for name in vars(cls))
