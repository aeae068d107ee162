"""Finds the libraries: each directory of this package declares one, as `LIBRARY` in `__init__.py`.

A declaration names its code as "module:name", relative to its directory, so that reading the
declarations imports no library. This module needs only Python 3.9.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, Literal


@dataclass(frozen=True)
class ModelFormat:
    """A library's model files."""

    description: str
    matches: Callable[[bytes], bool]  # whether a file's content has this format
    loader: str  # a function of (path, content, training parameters) that returns an Exporter
    needs_parameters: bool = False  # the file lacks the training parameters
    package: str | None = None  # that reads the file, if not the library itself


@dataclass(frozen=True)
class AuditSnippet:
    """The code of a bug report on `model`. It is `SNIPPET` in `snippet.py`, beside an exporter.

    Its format fields are a file's `path`, and a tree's `round`, `class_index` and index `tree`.
    """

    imports: str
    load: str  # an expression
    print_tree: str
    route_rows: str = ""  # sets `leaves` and `scores`: for each row of `X`, after that tree
    load_imports: str = ""  # if not `imports`


@dataclass(frozen=True)
class Library:
    """A library's declaration. Its directory also has `KNOWN_ISSUES` in `known_issues.py`.

    The keys of `adapters` and `exporters` are "package.Class", of an estimator or of a base class.
    """

    directory: str  # the `__name__` of the declaring package
    name: str  # on the command line
    hello_name: str | None = None  # if not `name`
    requirement: str | None = None  # the arguments of `pip install`, if not `name`
    subject: str = ".adapter:create_adapter"  # returns the Adapter for all of the library
    program: str | None = None  # replaces `subject`: returns a Program for (name, python, jar)
    takes_jar: bool = False
    adapters: Mapping[str, str] = field(default_factory=dict)
    exporters: Mapping[str, str] = field(default_factory=dict)
    model_format: ModelFormat | None = None

    def load(self, reference: str) -> Any:
        """Import and return the object that `reference`, "module:name", names."""
        module, _, name = reference.partition(":")
        return getattr(import_module(module, self.directory), name)


@cache
def find_libraries() -> dict[str, Library]:
    """Return every library by its name on the command line."""
    paths = sorted(Path(__file__).parent.glob("*/__init__.py"))
    libraries = [import_module(f"{__package__}.{path.parent.name}").LIBRARY for path in paths]
    return {library.name: library for library in libraries}


def find_class(estimator: Any, role: Literal["adapters", "exporters"]) -> Any:
    """Return the class declared in `role` for the nearest base class of `estimator`, or None."""
    for base in type(estimator).__mro__:
        key = f"{base.__module__.partition('.')[0]}.{base.__name__}"
        for library in find_libraries().values():
            if reference := getattr(library, role).get(key):
                return library.load(reference)
    return None


def load_audit_snippet(hello_name: str) -> AuditSnippet:
    """Return the snippet of the library that has `hello_name` in its hello."""
    libraries = find_libraries().values()
    library = next(one for one in libraries if hello_name == (one.hello_name or one.name))
    snippet: AuditSnippet = library.load(".snippet:SNIPPET")
    return snippet


def load_known_issues(hello_name: str) -> list[Any]:
    """Return the known issues of the library that has `hello_name` in its hello, if any has."""
    return [
        issue
        for library in find_libraries().values()
        if hello_name == (library.hello_name or library.name)
        for issue in library.load(".known_issues:KNOWN_ISSUES")
    ]
