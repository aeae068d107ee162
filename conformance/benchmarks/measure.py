"""One row of the table, and the clocks."""

import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass

HEADER = """\
| What | Against | Measured | With Numba | Must reach | Aim | Reached |
|---|---|---|---|---|---|---|"""


@dataclass(frozen=True)
class Row:
    """Smaller is better. `detail` gives the two figures whose ratio is `measured`."""

    what: str
    against: str
    measured: float
    limit: float
    goal: float | None = None
    detail: str = ""
    with_numba: float | None = None

    def __str__(self) -> str:
        measured = f"{self.measured:.3g}" + (f" ({self.detail})" if self.detail else "")
        with_numba = "" if self.with_numba is None else f"{self.with_numba:.3g}"
        cells = self.what, self.against, measured, with_numba, self.limit, self.goal or ""
        return f"| {' | '.join(map(str, cells))} | {self._describe_outcome()} |"

    def _describe_outcome(self) -> str:
        if self.measured <= self.limit:
            return "yes, and the aim" if self.goal and self.measured <= self.goal else "yes"
        is_rescued = self.with_numba is not None and self.with_numba <= self.limit
        return "**only with Numba**" if is_rescued else "**no**"


def measure_cpu_seconds(function: Callable[[], object], repeats: int = 1) -> float:
    """Return the lowest processor time of `repeats` calls of `function`."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        function()
        times.append(time.process_time() - start)
    return min(times)


def measure_peak_bytes(function: Callable[[], object]) -> int:
    """Return the peak memory that Python and NumPy allocate during a call of `function`."""
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
