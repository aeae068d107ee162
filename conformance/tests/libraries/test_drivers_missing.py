"""A runtime or a package that is missing gives exit 3, and the command that installs it."""

import shutil
import venv

import pytest

import runtimes
from ensemble_conformance import Program, check
from ensemble_conformance.cli.main import main
from ensemble_conformance.libraries.r import PROTOCOL
from optional_dependencies import require


def run_check(capsys, *arguments):
    assert main(["check", *map(str, arguments), "--jobs", "1"]) == 3
    text = "".join(capsys.readouterr())
    assert "Traceback" not in text
    return text


@pytest.mark.parametrize(
    ("library", "command"),
    [
        ("mboost", "micromamba install -c conda-forge r-base r-jsonlite r-mboost"),
        ("gbm", "r-jsonlite r-gbm"),
        ("ada", "r-jsonlite r-ada"),
        ("weka", "apt install default-jdk-headless"),
        ("spark", "apt install default-jdk-headless"),
    ],
)
def test_no_runtime(library, command, monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    assert command in run_check(capsys, library)


def test_no_r_package(tmp_path):
    require(shutil.which("Rscript"), "R")
    driver = tmp_path / "driver.R"
    driver.write_text('source(commandArgs(TRUE)); serve("absent", list(), identity)')
    report = check(Program(["Rscript", str(driver), str(PROTOCOL)]))
    assert report.exit_code == 3
    assert "install.packages(c(" in str(report)
    assert '"absent"' in str(report)


def test_no_pyspark(tmp_path, capsys):
    require(shutil.which("java"), "Java")
    venv.create(tmp_path)
    assert "-m pip install pyspark" in run_check(
        capsys, "spark", "--python", tmp_path / "bin" / "python"
    )


def test_no_jar(tmp_path, capsys):
    require(shutil.which("javac"), "Java's compiler")
    assert "apt install weka" in run_check(capsys, "weka", "--jar", tmp_path / "weka.jar")


@pytest.mark.parametrize("subject", ["weka-3.6", "weka-3.9"])
def test_weka_tests_skip_with_javac_and_no_jar(subject, monkeypatch, tmp_path):
    (tmp_path / "javac").touch(mode=0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(runtimes, "DEBIAN_JAR", tmp_path / "weka.jar")
    monkeypatch.delenv("ENSEMBLE_ORACLE_WEKA_39_JAR", raising=False)
    monkeypatch.delenv("ENSEMBLE_ORACLE_REQUIRE_ALL", raising=False)
    with pytest.raises(pytest.skip.Exception, match=r"(?i)weka"):
        runtimes.create_program.__wrapped__(subject)


def test_a_file_that_is_not_weka(tmp_path, capsys):
    require(shutil.which("javac"), "Java's compiler")
    (tmp_path / "weka.jar").write_text("not a jar")
    assert "needs Java 17 and Weka's jar" in run_check(
        capsys, "weka", "--jar", tmp_path / "weka.jar"
    )
