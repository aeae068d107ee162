"""The command that starts gbm's driver, and R code that fits a case with gbm alone."""

import sys

from ensemble_conformance.core.program import Program
from ensemble_conformance.core.protocol import Case
from ensemble_conformance.libraries import r

DISTRIBUTIONS = {
    "squared": "gaussian",
    "absolute": "laplace",
    "binomial": "bernoulli",
    "exponential": "adaboost",
}
# One fault of gbm reads uninitialised memory. Where that is zero, the fault shows in every run.
ZEROED_MEMORY = "glibc.malloc.tcache_count=0:glibc.malloc.perturb=255"


def create_program(name: str, *_: object) -> Program:
    prefix = ["env", f"GLIBC_TUNABLES={ZEROED_MEMORY}"] if sys.platform == "linux" else []
    return r.create_program(name, format_snippet, prefix)


def format_snippet(case: Case) -> str:
    distribution = DISTRIBUTIONS[case.loss or ""]
    return f"""\
library(gbm)
{r.SHOW_FUNCTION}
{r.format_data(case)}
model <- gbm.fit(data.frame(X), y, w = w, distribution = "{distribution}", n.trees = {case.rounds},
  shrinkage = {case.learning_rate}, n.minobsinnode = 1, bag.fraction = 1, verbose = FALSE)
show("response", predict(model, data.frame(rows), {case.rounds}, type = "response"))"""
