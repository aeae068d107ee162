"""The entry point. It imports a command only to run it, so that --help is quick."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from ensemble_conformance.cli.arguments import parse_arguments
from ensemble_conformance.cli.paths import validate_paths
from ensemble_conformance.core.errors import SubjectError, UsageError
from ensemble_conformance.core.signals import Terminated, handle_termination
from ensemble_conformance.core.text import escape_line, quote_continuation


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv`, and return its exit code. Only a verdict returns 1."""
    atexit.register(gc.freeze)  # collecting the libraries' objects at exit takes 0.3 s
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = None
    # Exit by an exception, so that the subject's processes are terminated on the way.
    previous_handlers = handle_termination(_raise_terminated)
    try:
        arguments = parse_arguments(argv)
        validate_paths(arguments)
        command = import_module(f"ensemble_conformance.cli.{arguments.name}")
        exit_code = int(command.run(arguments))
        print(end="", flush=True)
        return exit_code
    except (UsageError, SubjectError) as error:
        _print_error(quote_continuation(str(error)))
        return 2 if isinstance(error, UsageError) else 3
    except Terminated as error:
        return 128 + error.signal_number
    except BrokenPipeError:
        return 128 + 13
    except BaseException as error:  # also a library's sys.exit(1), or a panic in an extension
        if isinstance(error, SystemExit) and arguments is None:  # from argparse
            raise
        kind = "system" if isinstance(error, OSError) else "internal"
        _print_error(escape_line(f"{kind} error: {type(error).__name__}: {error}"))
        return 3
    finally:
        for signal_number, handler in previous_handlers.items():
            signal.signal(signal_number, handler)
        _flush_or_discard_output()


def _raise_terminated(signal_number: int) -> None:
    raise Terminated(signal_number)


def _print_error(message: str) -> None:
    with suppress(OSError):
        print(f"ensemble-oracle: {message}", file=sys.stderr)


def _flush_or_discard_output() -> None:
    """If a flush fails at interpreter shutdown, Python replaces the exit code with 120."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
