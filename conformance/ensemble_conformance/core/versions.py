"""Release numbers. Adapters import this module in other interpreters."""

from __future__ import annotations

import re


def parse_version(version: str) -> tuple[int, ...]:
    """Return the first three numbers of `version`."""
    return tuple(int(part) for part in re.findall(r"\d+", version)[:3])
