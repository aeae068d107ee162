"""What a subject calls the quantities in a report. It needs only Python 3.9."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ensemble_conformance.libraries.parameter_names import CONVENTIONS, FIELDS, find_names
from ensemble_conformance.libraries.parameters import ParameterTable


def map_parameter_names(
    given: Mapping[str, Any], table: ParameterTable | None = None
) -> dict[str, str]:
    """Return the parameter in `given` that sets each field of a case, and each convention.

    What the library's `table` states takes precedence over the usual meaning of a name.
    """
    patterns = {**FIELDS, **CONVENTIONS}
    names = {key: name for key in patterns for name in find_names(patterns[key], given)[:1]}
    if table:
        aliases = table.names
        conventions = {
            name: table.parameters[aliases[name]].convention for name in given.keys() & aliases
        }
        names |= {key: name for name, key in sorted(conventions.items()) if key}
    return names
