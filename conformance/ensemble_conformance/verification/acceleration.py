"""The optional kernels of Numba, which are loaded once an audit is large enough to repay that."""

from contextlib import suppress
from importlib import import_module
from types import ModuleType

# Loading takes about 0.6 s. The kernels save about 1 ns for each tree, row and column, and as much
# in routing as for this many further columns.
ROUTING_COLUMNS = 8
MIN_WORK = 10**9

kernels: ModuleType | None = None  # once loaded, they serve every audit of the process


def load_kernels(tree_count: int, row_count: int, column_count: int) -> None:
    """Set `kernels`, if Numba is installed and an audit of this size gains from it."""
    global kernels
    if tree_count * row_count * (column_count + ROUTING_COLUMNS) >= MIN_WORK:
        # Numba also refuses a NumPy that is too new, and a file system with no place for its cache.
        with suppress(ImportError, RuntimeError):
            kernels = import_module("ensemble_conformance.verification.kernels")
