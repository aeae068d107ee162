"""A progress bar on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

# A log gets a line after this long, and then whenever the elapsed time has grown by the factor.
FIRST_LOG_SECONDS = 10
LOG_TIME_FACTOR = 4


@contextmanager
def show_progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a callback that takes the completed and total counts. In a log, it prints lines."""
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    is_terminal = sys.stderr.isatty()
    bar = Progress(*columns, console=Console(stderr=True), transient=True, disable=not is_terminal)
    task = bar.add_task(label, total=None)
    start_time = bar.get_time()
    next_log_seconds = FIRST_LOG_SECONDS

    def update_progress(completed: int, total: int) -> None:
        nonlocal next_log_seconds
        bar.update(task, completed=completed, total=total)
        if not is_terminal and bar.get_time() - start_time > next_log_seconds:
            next_log_seconds *= LOG_TIME_FACTOR
            print(f"{label}: {completed} of {total}", file=sys.stderr, flush=True)

    with bar:
        yield update_progress
