"""Runs each code block of the README and the docs, in a directory outside the checkout."""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from command_line import TESTS
from ensemble_conformance.cli.arguments import parse_arguments
from optional_dependencies import get_interpreter, import_package, require, require_package
from runtimes import create_program, get_jar

ROOT = TESTS.parents[1]
FENCE = re.compile(r"^```(python|console|sh)\n(.*?)^```\n(?:```text\n(.*?)^```\n)?", re.M | re.S)
# These install, or run the project's own tests and benchmarks.
NOT_RUN = re.compile(
    r"\b(pip|apt|micromamba) install|sphinx-build|conformance/|pytest -m|snippet\.R|bin/activate"
)
LIBRARY = r"(sklearn|xgboost|lightgbm|catboost|logitboost|mlxtend|mboost|gbm|ada|weka|spark)\b"
EXHAUSTIVE = re.compile(
    rf"check {LIBRARY}|check\(|identify|verify|--known|--command|refresh|pytest|GridSearch"
)
SLOW = re.compile(r"check|audit|--plot|sklearn")
# By a pattern in the code, the optional package that it needs.
PACKAGES = {
    r"xgboost|\.ubj": "xgboost",
    r"lightgbm|model\.txt": "lightgbm",
    "catboost": "catboost",
    "check mlxtend": "mlxtend",
    "--plot": "matplotlib",
}


@dataclass(frozen=True)
class Command:
    code: str
    output: str = ""  # in which ... matches any text; if it is empty, any output is accepted

    @property
    def exit_code(self):
        match = re.search(r"# exits with (\d+)", self.code)
        return int(match[1]) if match else 0

    def parse_arguments(self):
        """Return the arguments of an ensemble-oracle command, or None for another."""
        words = shlex.split(re.split(r" [>|] ", self.code)[0], comments=True)
        return parse_arguments(words[1:]) if words[0] == "ensemble-oracle" else None


def list_blocks():
    """Yield the name, the language and the commands of each block that has one to run."""
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]:
        for index, (language, code, output) in enumerate(FENCE.findall(path.read_text("utf-8"))):
            if language == "python":
                commands = [Command(code, output)]
            else:
                commands = [c for c in split_commands(code, language) if not NOT_RUN.search(c.code)]
            if commands:
                yield f"{path.relative_to(ROOT)}-{index + 1}", language, commands


def split_commands(code, language):
    if language == "sh":
        return [Command(line) for line in code.splitlines()]
    entries = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", code, re.M)
    return [Command(*entry) for entry in entries]


def create_parameter(name, language, commands):
    code = "\n".join(command.code for command in commands)
    marks = [pytest.mark.slow, pytest.mark.exhaustive] * bool(EXHAUSTIVE.search(code))
    marks += [pytest.mark.slow] * bool(SLOW.search(code))
    return pytest.param(language, commands, id=name, marks=marks)


def prepare_directory(code, directory):
    """Skip the test if `code` needs what is not installed. Otherwise create the files it names."""
    for pattern, package in PACKAGES.items():
        if re.search(pattern, code):
            require_package(package)
    require("node " not in code or shutil.which("node"), "Node.js")
    for subject in re.findall(r"check (mboost|gbm|ada|spark|weka)\b", code):
        create_program(subject.replace("weka", "weka-3.6"))
    shutil.copytree(ROOT / "docs", directory / "docs", ignore=shutil.ignore_patterns("_build"))
    shutil.copytree(ROOT / "docs" / "examples", directory, dirs_exist_ok=True)
    if "weka-3-9-7" in code:
        (directory / "weka-3-9-7").symlink_to(get_jar("weka-3.9").parent)
    # Only logitboost needs an old environment. For the others, this one stands in.
    is_old = "logitboost --python" in code
    python = get_interpreter("LOGITBOOST") if is_old else sys.executable
    (directory / "old").symlink_to(Path(python).parents[1])


def train_model(arguments, directory):
    """Write the table and the model that the audit command with `arguments` reads."""
    rng = np.random.default_rng(0)
    X = rng.integers(0, 50, (200, 2))
    y = X[:, 0] // 3 + rng.integers(0, 9, 200)
    header = f"a,b,{arguments.target}"
    np.savetxt(directory / arguments.data, np.c_[X, y], "%d", ",", header=header, comments="")
    settings = dict(setting.split("=") for setting in arguments.set or ())
    if arguments.model.suffix == ".txt":
        lightgbm = import_package("lightgbm")
        model = lightgbm.train({"verbose": -1}, lightgbm.Dataset(X, y), 5)
    else:
        xgboost = import_package("xgboost")
        model = xgboost.train(settings, xgboost.DMatrix(X, y), 5)
    model.save_model(directory / arguments.model)


BLOCKS = list(list_blocks())


@pytest.mark.parametrize(("language", "commands"), [create_parameter(*block) for block in BLOCKS])
def test_example(language, commands, tmp_path):
    prepare_directory("\n".join(command.code for command in commands), tmp_path)
    for command in commands:
        is_python = language == "python"
        arguments = None if is_python else command.parse_arguments()
        if arguments and arguments.name == "audit" and not (tmp_path / arguments.model).exists():
            train_model(arguments, tmp_path)
        process = subprocess.run(
            [sys.executable if is_python else "bash", "-c", command.code],
            cwd=tmp_path,
            env=os.environ
            | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"},
            capture_output=True,
            text=True,
        )
        transcript = f"$ {command.code}\n{process.stdout}{process.stderr}"
        assert process.returncode == command.exit_code, transcript
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        checker = doctest.OutputChecker()
        assert checker.check_output(command.output or "...", process.stdout, flags), transcript


def test_every_command_has_valid_options():
    commands = [c for _, language, block in BLOCKS if language != "python" for c in block]
    names = {arguments.name for c in commands if (arguments := c.parse_arguments())}
    assert names >= {"check", "identify", "trace", "cases", "verify", "audit", "compare", "report"}
