"""The command that starts ada's driver, and R code that fits a case with ada alone."""

import re

from ensemble_conformance.core.program import Program
from ensemble_conformance.core.protocol import Case
from ensemble_conformance.libraries import r


def create_program(name: str, *_: object) -> Program:
    return r.create_program(name, format_snippet)


def format_snippet(case: Case) -> str:
    labels = "0:1" if case.labels is None else f"c({', '.join(map(_quote_label, case.labels))})"
    return f"""\
library(ada)
{r.SHOW_FUNCTION}
{r.format_data(case)}
stump <- rpart.control(maxdepth = 1, cp = -1, minsplit = 0, minbucket = 1, xval = 0,
  maxcompete = 0, maxsurrogate = 0)
y <- factor(y, 0:1, {labels})
model <- ada(X, y, iter = {case.rounds}, nu = {case.learning_rate}, bag.frac = 1, control = stump)
show("alpha", 2 * model$model$alpha)
show("scores", 2 * predict(model, data.frame(rows), type = "F"))
show("classes", match(predict(model, data.frame(rows)), levels(y)) - 1)"""


def _quote_label(label: int | str) -> str:
    """Return `label` as an R string, with all but word characters and hyphens escaped."""
    escaped = re.sub(r"[^\w-]", lambda match: f"\\U{{{ord(match[0]):x}}}", str(label))
    return f'"{escaped}"'
