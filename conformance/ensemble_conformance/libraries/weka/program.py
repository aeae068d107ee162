"""The command that starts Weka's driver, and a Java program that fits a case with Weka alone."""

import os
import subprocess
from pathlib import Path
from textwrap import indent

from ensemble_conformance.core.errors import SubjectError
from ensemble_conformance.core.program import Program
from ensemble_conformance.core.protocol import Case
from ensemble_conformance.libraries import runtimes

DEBIAN_JAR = Path("/usr/share/java/weka.jar")
CLASSES = {
    "adaboost": "AdaBoostM1",
    "gradient_boosting": "AdditiveRegression",
    "logitboost": "LogitBoost",
}


@runtimes.defer_errors
def create_program(name: str, python: str, jar: Path | None) -> Program:
    """Return the driver, compiled for `jar`, since the binary interface differs by release."""
    runtimes.require_command("javac", runtimes.INSTALL_JAVA)
    jar = jar or DEBIAN_JAR
    if not jar.is_file():
        advice = "Name Weka's jar with --jar, or install it with: apt install weka"
        raise SubjectError(f"there is no file {jar}. {advice}")
    directory = runtimes.create_temporary_directory()
    classpath = f"{directory}{os.pathsep}{jar.resolve()}"
    compiler = ["javac", "-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", classpath]
    sources = Path(__file__).parent.glob("*.java")
    process = subprocess.run([*compiler, "-d", directory, *sources], capture_output=True, text=True)
    if process.returncode:
        error = process.stderr.partition("\n")[0]
        raise SubjectError(f"the driver needs Java 17 and Weka's jar, but with {jar}: {error}")
    # Weka gets no access to the user's packages or to the network.
    options = [f"-DWEKA_HOME={directory}", "-Dweka.packageManager.offline=true"]
    options += ["-Djava.awt.headless=true", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    return Program(["java", *options, "-cp", classpath, "Driver"], snippet=format_snippet)


def format_snippet(case: Case) -> str:
    if case.algorithm not in CLASSES:
        return ""
    settings = [f"setNumIterations({case.rounds})"]
    if case.algorithm != "adaboost":
        settings.append(f"setShrinkage({case.learning_rate})")
    if case.learner == "linear":
        settings.append("setClassifier(new weka.classifiers.functions.SimpleLinearRegression())")
    if case.variant == "unclipped":
        settings.append("setZMax(1e300)")
    lines = [*(f"model.{setting};" for setting in settings), "Instances data;"]
    for data in filter(None, (case.previous, case)):
        lines += _list_training_lines(data)
    call = "distributionForInstance({})[1]" if case.classifies else "classifyInstance({})"
    return f"""\
// java -cp weka.jar Snippet.java
import weka.core.Instances;
class Snippet {{
  public static void main(String[] arguments) throws Exception {{
    var model = new weka.classifiers.meta.{CLASSES[case.algorithm]}();
{indent("\n".join(lines), "    ")}
    System.out.print("{"probabilities" if case.classifies else "predictions"}");
    for (int i = 0; i < data.numInstances(); i++)
      System.out.print(" " + model.{call.format("data.instance(i)")});
  }}
}}"""


def _list_training_lines(case: Case) -> list[str]:
    column_count = len(case.X[0])
    classes = runtimes.format_numbers(range(case.classes or 2))
    targets = [*(map(int, case.y) if case.classifies else case.y), *"?" * len(case.X_query)]
    weights = enumerate(case.sample_weight or [])
    return [
        'data = new Instances(new java.io.StringReader("""',
        "  @relation case",
        *(f"  @attribute x{j} numeric" for j in range(column_count)),
        f"  @attribute y {{{classes}}}" if case.classifies else "  @attribute y numeric",
        "  @data",
        *(f"  {runtimes.format_numbers(x)}, {y}" for x, y in zip(case.rows, targets)),
        '  """));',
        f"data.setClassIndex({column_count});",
        *(f"data.instance({i}).setWeight({float(w)});" for i, w in weights if w != 1),
        f"model.buildClassifier(new Instances(data, 0, {len(case.X)}));",
    ]
