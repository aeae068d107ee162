"""Implementations that measure the harness: it must fail `MUTANTS` and pass `CORRECT`.

Both map a unique name to a class. A class's `step` is the step that it mutates, or None, and
`is_blind` is true if it was written without sight of the harness.
"""

from importlib import import_module
from pkgutil import walk_packages

from mutants.base.booster import Booster
from mutants.protocol import enable_tree_export
from mutants.registry import CORRECT, MUTANTS

__all__ = ["CORRECT", "MUTANTS", "Booster", "enable_tree_export"]

# Importing a module registers its classes.
for module in walk_packages(__path__, f"{__name__}."):
    if not module.name.endswith("__main__"):
        import_module(module.name)
