"""The command that starts Spark's driver, and a script that fits a case with pyspark alone."""

import os
from pathlib import Path

from ensemble_conformance.core.program import Program
from ensemble_conformance.core.protocol import Case
from ensemble_conformance.libraries import runtimes

BUDGET_SECONDS = 140


@runtimes.defer_errors
def create_program(name: str, python: str, jar: Path | None) -> Program:
    if "JAVA_HOME" not in os.environ:
        runtimes.require_command("java", runtimes.INSTALL_JAVA)
    driver = Path(__file__).with_name("driver.py")
    argv = [python, str(driver), runtimes.create_temporary_directory()]
    return Program(argv, timeout=120, budget=BUDGET_SECONDS, jobs=1, snippet=format_snippet)


def format_snippet(case: Case) -> str:
    module = "classification" if case.classifies else "regression"
    name = "GBTClassifier" if case.classifies else "GBTRegressor"
    loss = "logistic" if case.classifies else case.loss
    output = "predictRaw(Vectors.dense(x))[1]" if case.classifies else "predict(Vectors.dense(x))"
    return f"""\
import os
from pyspark.ml.linalg import Vectors
from pyspark.ml.{module} import {name}
from pyspark.sql import SparkSession

os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", False).getOrCreate()
X = {case.X}
y = {case.y}
w = {case.sample_weight or "[1] * len(y)"}
rows = [(Vectors.dense(x), float(y_i), float(w_i)) for x, y_i, w_i in zip(X, y, w)]
model = {name}(
    lossType="{loss}", maxIter={case.rounds}, maxDepth={case.max_depth}, \
stepSize={case.learning_rate}, maxBins={max(2, len(case.X))}, weightCol="w"
).fit(spark.createDataFrame(rows, ["features", "label", "w"]))
print("scores", *(model.{output} for x in X + {case.X_query}))"""
