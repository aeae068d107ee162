"""The files that a command reads and writes, from its parsed arguments."""

import os
import shutil
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from ensemble_conformance.core.outputs import validate_outputs
from ensemble_conformance.reporting.redaction import split_argument

# Every other option of type Path is an input.
OUTPUT_OPTIONS = ("json", "html", "markdown", "plot", "table", "row_table")
LOOKUP_TIMEOUT = 30
_PRINT_MODULE_FILES = """\
import importlib.util, sys
parts = [*sys.argv[1].split("."), "__main__"]
for count in range(1, len(parts) + 1):
    spec = importlib.util.find_spec(".".join(parts[:count]))
    sys.stdout.buffer.write((spec.origin or "").encode() + b"\\0")
    if spec.submodule_search_locations is None:
        break
"""


def validate_paths(arguments: Namespace) -> None:
    """Raise UsageError if an output in `arguments` is not writable or would overwrite a file."""
    options = vars(arguments)
    output_names = (*OUTPUT_OPTIONS, "known") if options.get("record") else OUTPUT_OPTIONS
    outputs = [options[name] for name in output_names if options.get(name)]
    inputs = [
        path
        for name, value in options.items()
        for path in (value if isinstance(value, list) else [value])
        if isinstance(path, Path) and name not in output_names
    ]
    if "command" in options and any(map(os.path.exists, outputs)):
        inputs += map(Path, _find_subject_files(arguments))
    validate_outputs(outputs, inputs)


def _find_subject_files(arguments: Namespace) -> Iterator[str]:
    """Yield each string that may be the path of the subject's program, module or data."""
    argv = arguments.command or [arguments.python or sys.executable]
    yield shutil.which(argv[0]) or argv[0]
    for argument in argv:
        yield from (argument, argument.partition("=")[2], *split_argument(argument))
    if ":" in (arguments.target or ""):
        yield from _find_module_files(argv[0], arguments.target.partition(":")[0])
    elif Path(argv[0]).name.startswith("python"):
        for option, value in pairwise(argv):
            if option == "-m":
                yield from _find_module_files(argv[0], value)


def _find_module_files(python: str, module: str) -> list[str]:
    """Return the files of `module` and its packages, as the interpreter `python` resolves them."""
    argv = [python, "-c", _PRINT_MODULE_FILES, module]
    # The run itself reports an interpreter or a module that cannot be loaded.
    with suppress(OSError, subprocess.TimeoutExpired):
        lookup = subprocess.run(argv, input=b"", capture_output=True, timeout=LOOKUP_TIMEOUT)
        return lookup.stdout.decode(errors="replace").split("\0")
    return []
