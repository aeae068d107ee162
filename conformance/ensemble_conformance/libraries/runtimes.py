"""What the libraries that run in R or Java share to start their drivers."""

import atexit
import json
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable
from functools import wraps

from ensemble_conformance.core.errors import SubjectError
from ensemble_conformance.core.program import Program

INSTALL_JAVA = "apt install default-jdk-headless"


def defer_errors[**P](create_program: Callable[P, Program]) -> Callable[P, Program]:
    """Turn a SubjectError into a program that answers hello with it, so a run reports it."""

    @wraps(create_program)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> Program:
        try:
            return create_program(*args, **kwargs)
        except SubjectError as error:
            reply = json.dumps({"error": str(error)})
            return Program([sys.executable, "-c", "import sys; input(); print(sys.argv[1])", reply])

    return wrapper


def require_command(command: str, install_command: str) -> None:
    if not shutil.which(command):
        raise SubjectError(f"there is no {command} on the PATH. Install it with: {install_command}")


def create_temporary_directory() -> str:
    """Return the path of a new directory, which is removed at exit."""
    directory = tempfile.mkdtemp(prefix="ensemble-oracle-")
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    return directory


def format_numbers(values: Iterable[float]) -> str:
    """Return `values` separated by commas, with every bit kept."""
    return ", ".join(map(repr, values))
