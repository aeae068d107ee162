"""The libraries in other languages, as the tests name them, and what each needs."""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

from ensemble_conformance.execution.targets import resolve_target
from ensemble_conformance.libraries.registry import load_known_issues
from ensemble_conformance.libraries.weka.program import DEBIAN_JAR
from optional_dependencies import require, require_package

RELEASES = {
    "mboost": "2.9-11",
    "gbm": "2.2.3",
    "ada": "2.0-5.1",
    "weka-3.6": "3.6.14",
    "weka-3.9": "3.9.7",
    "spark": "4.3.0",
}


def get_library_name(subject):
    return subject.partition("-")[0]


def get_known_issues(subject):
    """Return the known issues that the release `subject` has, by name."""
    return {
        issue.name: issue
        for issue in load_known_issues(get_library_name(subject))
        if issue.is_expected_in(RELEASES[subject])
        if subject != "weka-3.6" or issue.case.variant != "unclipped"
    }


def get_jar(subject):
    if subject == "weka-3.6":
        require(DEBIAN_JAR.is_file(), "Debian's weka")
        return DEBIAN_JAR
    path = os.environ.get("ENSEMBLE_ORACLE_WEKA_39_JAR")
    require(path, "Weka 3.9 (ENSEMBLE_ORACLE_WEKA_39_JAR names its jar)")
    return Path(path)


@cache
def create_program(subject):
    """Return the program of `subject`, or skip the test if its runtime is missing."""
    if get_library_name(subject) == "weka":
        require(shutil.which("javac"), "Java's compiler")
        jar_path = get_jar(subject)
        return resolve_target("weka", jar=None if jar_path == DEBIAN_JAR else jar_path)
    if subject == "spark":
        require(shutil.which("java"), "Java")
        require_package("pyspark")
    else:
        require(shutil.which("Rscript"), "R")
        script = f'for (name in c("jsonlite", "{subject}")) find.package(name)'
        process = subprocess.run(["Rscript", "-e", script], timeout=60)
        require(not process.returncode, f"R's {subject} or jsonlite")
    return resolve_target(subject)
