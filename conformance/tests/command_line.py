"""Helpers for tests that run the command in a subprocess."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).parent
COMMAND = [sys.executable, "-m", "ensemble_conformance"]
CASE = {"algorithm": "adaboost", "X": [[0], [1], [2], [3]], "y": [0, 1, 0, 0], "rounds": 3}


def make_environment(**variables):
    """Return an environment in which the test subjects and the command can be found."""
    python_path = os.pathsep.join([str(TESTS), *sys.path])
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return os.environ | {"PYTHONPATH": python_path, "PATH": path} | variables


def run_command(*arguments, variables=None, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    environment = make_environment(**(variables or {}))
    return subprocess.run([*COMMAND, *map(str, arguments)], env=environment, **options)


def is_running(pid):
    try:
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def make_command_option(*arguments):
    return ["--command", shlex.join([sys.executable, *map(str, arguments)])]


def save_json(name, *messages):
    Path(name).write_text("".join(json.dumps(message) + "\n" for message in messages))
    return name


def save_report(name, outcomes, subject="subject", **fields):
    """Save a report that has a result for each check and outcome in the dict `outcomes`."""
    offer = {"offer": "adaboost-tree", "algorithm": "adaboost", "loss": None}
    results = [offer | {"check": check, "outcome": outcome} for check, outcome in outcomes.items()]
    return save_json(name, {"subject": subject, "version": "1", "results": results} | fields)
