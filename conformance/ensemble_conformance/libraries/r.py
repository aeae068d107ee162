"""What the R packages share: the command that starts a driver, and the parts of a snippet."""

from collections.abc import Callable, Sequence
from pathlib import Path

from ensemble_conformance.core.program import Program
from ensemble_conformance.core.protocol import Case
from ensemble_conformance.libraries.runtimes import defer_errors, format_numbers, require_command

PROTOCOL = Path(__file__).with_name("protocol.R")
SHOW_FUNCTION = r'show <- function(name, x) cat(name, sprintf("%.17g", x), "\n")'


@defer_errors
def create_program(
    package: str, snippet: Callable[[Case], str], prefix: Sequence[str] = ()
) -> Program:
    """Return the program that runs the driver of `package`. Its command starts with `prefix`."""
    require_command("Rscript", f"micromamba install -c conda-forge r-base r-jsonlite r-{package}")
    driver = PROTOCOL.parent / package / "driver.R"
    return Program([*prefix, "Rscript", str(driver), str(PROTOCOL)], snippet=snippet)


def format_data(case: Case) -> str:
    """Return R code that defines X, y and w, and `rows`: those of X, then the query rows."""
    values = format_numbers(value for row in case.rows for value in row)
    return f"""\
rows <- matrix(c({values}), ncol = {len(case.X[0])}, byrow = TRUE)
colnames(rows) <- paste0("x", 1:ncol(rows))
X <- rows[1:{len(case.X)}, , drop = FALSE]
y <- c({format_numbers(case.y)})
w <- c({format_numbers(case.sample_weight or [])})"""
