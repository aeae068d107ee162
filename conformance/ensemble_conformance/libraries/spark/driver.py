"""Spark's GBTRegressor and GBTClassifier as a subject. It needs only pyspark, NumPy and Java."""

import json
import math
import os
import sys
from typing import Any

SETTINGS = {
    "spark.master": "local[1]",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "OFF",
    # Each round deepens the lineage, which overflows the usual stack. The rest only saves time.
    "spark.driver.extraJavaOptions": "-Xss64m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.shuffle.compress": "false",
    "spark.broadcast.compress": "false",
}
CONVENTIONS: dict[str, dict[str, float]] = {
    "squared": {"gradient_scale": 2},
    "absolute": {"sign_of_zero": 1},
    "binomial": {"gradient_scale": 2 * math.log(2)},  # 4y/(1 + exp(2yf))
}


def build_hello(spark: Any) -> dict[str, Any]:
    offers = [
        {
            "algorithm": "gradient_boosting",
            "loss": loss,
            "max_depth": 3,
            "sample_weight": True,
            "refit": True,
            "estimator": "GBTClassifier" if loss == "binomial" else "GBTRegressor",
            "conventions": {"start": "zero", "first_round": "targets", **gradient},
        }
        for loss, gradient in CONVENTIONS.items()
    ]
    return {"protocol": 1, "name": "spark", "version": spark.version, "algorithms": offers}


def fit_case(spark: Any, case: dict[str, Any]) -> dict[str, Any]:
    from pyspark.ml.classification import GBTClassifier
    from pyspark.ml.regression import GBTRegressor

    classifies = case["loss"] == "binomial"
    estimator = GBTClassifier() if classifies else GBTRegressor(lossType=case["loss"])
    estimator.setParams(
        maxIter=case["rounds"],
        maxDepth=case.get("max_depth", 1),
        stepSize=case.get("learning_rate", 1.0),
        maxBins=max(2, len(case["X"])),
        weightCol="weight",
    )
    for data in filter(None, (case.get("previous"), case)):
        model = estimator.fit(create_frame(spark, data["X"], data["y"], data.get("sample_weight")))

    rows = case["X"] + case.get("X_query", [])
    scores = [[0.0] * len(rows)]
    for weight, tree in zip(model.treeWeights, model._java_obj.trees()):
        values = predict_tree(tree.rootNode(), dict(enumerate(rows)))
        scores.append([score + weight * values[i] for i, score in enumerate(scores[-1])])
    outputs = model.transform(create_frame(spark, rows)).collect()
    return {
        "scores": scores,
        "predictions": [row.prediction for row in outputs],
        "probabilities": [float(row.probability[1]) for row in outputs] if classifies else None,
    }


def create_frame(spark: Any, X: Any, y: Any = None, weights: Any = None) -> Any:
    """The rows go to the JVM as JSON, which keeps every bit and needs no Python workers."""
    from pyspark.ml.functions import array_to_vector

    columns = zip(X, y or [0] * len(X), weights or [1] * len(X))
    rows = json.dumps([{"x": x, "label": label, "weight": w} for x, label, w in columns])
    schema = "array<struct<x: array<double>, label: double, weight: double>>"
    table = spark.sql(f"select inline(from_json('{rows}', '{schema}'))")
    return table.withColumn("features", array_to_vector("x"))


def predict_tree(node: Any, rows: dict[int, list[float]]) -> dict[int, float]:
    if node.numDescendants() == 0:
        return dict.fromkeys(rows, node.prediction())
    split = node.split()
    feature = split.featureIndex()
    threshold = split.threshold()
    left = {i: x for i, x in rows.items() if x[feature] <= threshold}
    right = {i: x for i, x in rows.items() if i not in left}
    return predict_tree(node.leftChild(), left) | predict_tree(node.rightChild(), right)


def start_session() -> Any:
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    # Spark cannot clean up if it is killed, so the caller may name a directory to remove.
    directory = {"spark.local.dir": sys.argv[1]} if sys.argv[1:] else {}
    return SparkSession.builder.config(map=SETTINGS | directory).getOrCreate()


def main() -> None:
    # The JVM inherits standard output, so the replies get a descriptor of their own.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    spark = None
    for request in map(json.loads, sys.stdin):
        try:
            spark = spark or start_session()
            reply = build_hello(spark) if request["op"] == "hello" else fit_case(spark, request)
        except ModuleNotFoundError as error:
            advice = f"Install it with: {sys.executable} -m pip install pyspark numpy"
            reply = {"error": f"{error}. {advice}"}
        except ConnectionError:
            raise  # The JVM is gone, and the harness starts another.
        except Exception as error:
            reply = {"error": f"{type(error).__name__}: {error}"}
        # Python writes the non-finite numbers bare, and the protocol has them as strings.
        message = json.loads(json.dumps({"id": request.get("id"), **reply}), parse_constant=str)
        print(json.dumps(message), file=replies, flush=True)


if __name__ == "__main__":
    main()
