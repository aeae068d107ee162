"""Printing a command's result, and writing its --json file."""

import shlex
from argparse import Namespace
from typing import Any, Protocol

from ensemble_conformance.core.outputs import write_json
from ensemble_conformance.reporting.redaction import COMMAND_PLACEHOLDER, redact_report


class Outcome(Protocol):
    @property
    def exit_code(self) -> int: ...

    def as_json(self) -> dict[str, Any]: ...


def write_outcome(outcome: Outcome, arguments: Namespace, text: str = "") -> int:
    """Write `outcome` to the --json file, then print it or `text`, and return its exit code."""
    argv = getattr(arguments, "command", None) or ()
    try:
        if arguments.json:
            write_json(arguments.json, redact_report(outcome.as_json(), argv))
    finally:  # a failed write does not discard the result of a long run
        command = shlex.quote(shlex.join(argv))
        text = text or str(outcome)
        print(text.replace(COMMAND_PLACEHOLDER, command) if argv else text)
    return outcome.exit_code
