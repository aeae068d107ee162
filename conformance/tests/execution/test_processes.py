"""A run terminates its own processes, and no others."""

import multiprocessing
import signal
import subprocess
import sys
import time

import pytest

from command_line import (
    COMMAND,
    TESTS,
    is_running,
    make_command_option,
    make_environment,
    run_command,
)
from ensemble_conformance import Program, check

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it uses signals and /proc")


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("signal_name", "options"),
    [("SIGTERM", []), ("SIGHUP", []), ("SIGHUP", ["--jobs", "2", "--examples", "200"])],
)
@pytest.mark.slow
def test_a_signal_terminates_the_subject(signal_name, options, tmp_path):
    marker = tmp_path / "marker"
    signal_number = signal.Signals[signal_name]
    command = make_command_option(TESTS / "bad_subject.py", "hang", marker)
    with subprocess.Popen(
        [*COMMAND, "check", *command, *options],
        env=make_environment(),
        preexec_fn=lambda: signal.signal(signal_number, signal.SIG_DFL),
    ) as process:
        wait_until(lambda: marker.exists() and marker.read_text())
        process.send_signal(signal_number)
    assert process.returncode == 128 + signal_number
    wait_until(lambda: not any(map(is_running, marker.read_text().split())))


def test_other_children_of_the_host_process_survive(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", make_environment()["PYTHONPATH"])
    child = multiprocessing.get_context("spawn").Process(target=time.sleep, args=(600,))
    child.start()
    try:
        program = Program([sys.executable, "-m", "mutants", "last_tie"])
        assert check(program, jobs=2, examples=200, budget=0.001).not_run
        child.join(0.2)
        assert child.is_alive()
    finally:
        child.kill()
        child.join()


@pytest.mark.slow
def test_a_worker_that_dies_exits_with_3():
    script = """
import json, os, sys
from subjects import make_adapter
for line in sys.stdin:
    if json.loads(line)["op"] == "fit":
        os.kill(os.getppid(), 9)
        break
    print(json.dumps(make_adapter("adaboost").implementation.hello()), flush=True)
"""
    process = run_command(
        "check", *make_command_option("-c", script), "--jobs", 2, "--examples", 200
    )
    assert process.returncode == 3
    assert b"internal error: BrokenProcessPool" in process.stderr
    assert b"Traceback" not in process.stderr
