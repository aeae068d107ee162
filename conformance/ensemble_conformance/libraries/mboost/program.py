"""The command that starts mboost's driver, and R code that fits a case with mboost alone."""

from ensemble_conformance.core.program import Program
from ensemble_conformance.core.protocol import Case
from ensemble_conformance.libraries import r

FAMILIES = {
    "squared": "Gaussian",
    "absolute": "Laplace",
    "huber": "Huber",
    "huber_adaptive": "Huber",
    "binomial": "Binomial",
    "exponential": "AdaExp",
}


def create_program(name: str, *_: object) -> Program:
    return r.create_program(name, format_snippet)


def format_snippet(case: Case) -> str:
    fit = f"""
data <- data.frame(X, y = {"factor(y)" if case.classifies else "y"})
model <- glmboost(y ~ ., data, weights = w, family = family,
  control = boost_control(mstop = {case.rounds}, nu = {case.learning_rate}))"""
    return f"""\
library(mboost)
{r.SHOW_FUNCTION}
family <- {FAMILIES[case.loss or ""]}({case.huber_delta or ""})
{"\n".join(r.format_data(data) + fit for data in (case.previous, case) if data)}
show("start", model$offset)
show("scores", predict(model, data.frame(rows)))
show("staged", predict(model, data.frame(rows), aggregate = "cumsum")[, {case.rounds}])"""
