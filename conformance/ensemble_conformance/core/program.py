"""A subject that runs as a separate process."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ensemble_conformance.core.protocol import Case


@dataclass(frozen=True)
class Program:
    """A command that speaks the protocol on its standard input and output."""

    argv: Sequence[str]
    target: Sequence[str] = ()  # what names it on our command line, if not --command
    timeout: float | None = None
    budget: float | None = None  # for a slow one: start no check after this many seconds
    jobs: int | None = None  # how many copies may run at once
    snippet: Callable[[Case], str] | None = None  # writes stand-alone code for a case
