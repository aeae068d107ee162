"""The software that made a report."""

import platform
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version

import numpy as np


@cache
def get_environment() -> dict[str, str]:
    """Return the versions by name. A subject in another process may have others."""
    versions = {}
    with suppress(PackageNotFoundError):  # as in a checkout that is not installed
        versions["ensemble-oracle"] = version("ensemble-oracle")
    system = {platform.system(): platform.machine()}
    return versions | {"Python": platform.python_version(), "NumPy": np.__version__} | system
