"""From what the user names to a subject that can be run."""

import shlex
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from ensemble_conformance.core.errors import UsageError
from ensemble_conformance.core.program import Program
from ensemble_conformance.execution.subjects.base import Subject
from ensemble_conformance.execution.subjects.in_process import InProcessSubject
from ensemble_conformance.execution.subjects.program import SubprocessSubject
from ensemble_conformance.libraries.estimators import adapt
from ensemble_conformance.libraries.registry import find_libraries

# Imports this one package by its path, so that none of our other packages can shadow theirs.
_SERVE = """\
import importlib.util, sys
spec = importlib.util.spec_from_file_location("ensemble_conformance", sys.argv[1])
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules[spec.name])
from ensemble_conformance.execution.serve import main
main(*sys.argv[2:])
"""


def open_subject(subject: Any, timeout: float | None = None) -> Subject:
    """An adapter or estimator runs in this process; a program, or a name, in its own."""
    if isinstance(subject, str):
        subject = resolve_target(subject)
    if isinstance(subject, Program):
        return SubprocessSubject(replace(subject, timeout=timeout or subject.timeout))
    try:
        return InProcessSubject(adapt(subject), timeout)
    except TypeError as error:
        raise UsageError(str(error)) from None


def resolve_arguments(arguments: Any) -> Program:
    if arguments.command is None:
        return resolve_target(arguments.target, arguments.python, arguments.jar)
    if arguments.python or arguments.jar:
        raise UsageError("--python and --jar do not go with --command")
    return Program(arguments.command)


def resolve_target(target: str, python: str | None = None, jar: Path | None = None) -> Program:
    """Return the program for `target`, which is a library's name or module:name."""
    libraries = find_libraries()
    library = libraries.get(target)
    if jar and not (library and library.takes_jar):
        names = [name for name in libraries if libraries[name].takes_jar]
        raise UsageError(f"--jar goes only with {', '.join(names)}")
    arguments = [
        target,
        *(["--python", python] if python else []),
        *(["--jar", str(jar)] if jar else []),
    ]
    python = python or sys.executable
    if library is None:
        if ":" not in target:
            raise UsageError(f"{target!r} is neither module:name nor one of {', '.join(libraries)}")
        return Program(_create_serve_command(python, target), arguments)
    if library.program:
        program: Program = library.load(library.program)(target, python, jar)
        return replace(program, target=arguments)
    requirement = library.requirement or library.name
    advice = f"Install it with: {shlex.quote(python)} -m pip install {requirement}"
    command = _create_serve_command(python, library.directory + library.subject, advice)
    return Program(command, arguments)


def _create_serve_command(python: str, adapter: str, advice: str = "") -> list[str]:
    """Return the command that serves `adapter`, and prints `advice` if a package is missing."""
    package = Path(__file__).parents[1] / "__init__.py"
    return [python, "-c", _SERVE, str(package), adapter, advice]
