"""No output overwrites an input, and no failed write damages a file."""

import json
import os
import shlex
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from command_line import CASE, run_command, save_json, save_report
from ensemble_conformance.cli.main import main

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it uses links and /dev")
COMPARE = ["compare", "report.json", "report.json", "--json"]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_report("report.json", {"a": "pass"})


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
@pytest.mark.parametrize(
    "command",
    [
        "audit input.py table.csv --target y --json",
        "audit model.json input.py --target y --json",
        "audit model.json table.csv --target y --settings input.py --json",
        "check sklearn --case input.py --json",
        "check sklearn --known input.py --json",
        "check sklearn --known input.py --record --json",
        "check sklearn --case input.py --record --known",
        "check sklearn --python ./input.py --json",
        "check weka --jar input.py --json",
        "check input:Adapter --json",
        "check --command 'node input.py' --json",
        "check --command 'program --config=input.py' --json",
        """check --command 'sh -c "node input.py; true"' --json""",
        f"identify --command '{sys.executable} -m input' --json",
        "cases --hello input.py --json",
        "verify replies.jsonl input.py --json",
        "compare report.json input.py --json",
        "report input.py --html",
        "report input.py --markdown",
        "trace input.py --plot",
    ],
)
def test_an_output_never_overwrites_an_input(command, link, capsys):
    Path("input.py").write_text("original")
    if link:
        link("input.py", "link")
    assert main([*shlex.split(command), "link" if link else os.path.abspath("input.py")]) == 2
    assert "would overwrite" in capsys.readouterr().err
    assert Path("input.py").read_text() == "original"


def test_an_output_never_overwrites_a_module_in_a_package():
    Path("package").mkdir()
    Path("package/adapter.py").touch()
    assert main(["check", "package.adapter:Adapter", "--json", "package/adapter.py"]) == 2


def test_two_outputs_cannot_be_one_new_file(capsys):
    os.symlink("new.json", "link")
    assert main(["check", "sklearn", "--known", "new.json", "--record", "--json", "link"]) == 2
    assert "would overwrite the output" in capsys.readouterr().err


@pytest.mark.parametrize("output", ["missing/out.json", ".", "report.json/out", "x" * 300, "loop"])
def test_an_unwritable_output_is_refused_before_the_subject_starts(output, capsys):
    os.symlink("loop", "loop")
    assert main(["check", "--command", "touch started", "--json", output]) == 2
    assert "cannot write" in capsys.readouterr().err
    assert sorted(os.listdir()) == ["loop", "report.json"]


def test_a_write_follows_a_symlink_and_keeps_permissions():
    Path("target.json").touch(0o600)
    os.symlink("target.json", "link")
    assert main([*COMPARE, "link"]) == 0
    assert Path("link").is_symlink()
    assert json.loads(Path("target.json").read_text())["compared"] == 1
    assert stat.S_IMODE(os.stat("target.json").st_mode) == 0o600


def test_a_failed_write_leaves_the_old_file_intact():
    resource = pytest.importorskip("resource")
    Path("out.json").write_text("original")
    process = run_command(
        *COMPARE, "out.json", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8, 8))
    )
    assert (process.returncode, b"cannot write out.json" in process.stderr) == (2, True)
    assert Path("out.json").read_text() == "original"
    assert sorted(os.listdir()) == ["out.json", "report.json"]


def test_files_are_written_although_standard_output_is_a_closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    process = run_command(*COMPARE, "out.json", stdout=writer, variables={"PYTHONUNBUFFERED": "1"})
    os.close(writer)
    assert (process.returncode, process.stderr) == (141, b"")
    assert json.loads(Path("out.json").read_text())["compared"] == 1


def test_devices_are_written_in_place():
    assert main(["report", "report.json", "--html", os.devnull, "--json", os.devnull]) == 0
    assert Path(os.devnull).is_char_device()
    assert run_command(*COMPARE, "/dev/stdout").stdout.startswith(b'{\n "before"')


def test_standard_output_that_is_a_file_is_not_replaced():
    with open("log", "w") as log:
        print("earlier", file=log, flush=True)
        run_command(*COMPARE, "/dev/stdout", stdout=log)
    text = Path("log").read_text()
    assert text.startswith('earlier\n{\n "before"')
    assert "}\nFrom subject" in text


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("arguments", [COMPARE[:3], ["--version"], ["--help"], ["check", "-h"]])
def test_a_full_standard_output_exits_with_3(arguments, unbuffered):
    with open("/dev/full", "w") as full:
        process = run_command(*arguments, stdout=full, variables={"PYTHONUNBUFFERED": unbuffered})
    (line,) = process.stderr.splitlines()
    assert (process.returncode, b"No space left" in line) == (3, True)


def test_an_endless_input_is_refused(capsys):
    assert main(["report", "/dev/zero"]) == 2
    assert "larger than the limit" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["check --command 'true' --case", "trace"])
def test_an_integer_of_5000_digits_is_a_usage_error(command, capsys):
    Path("case.json").write_text(json.dumps(CASE).replace(": 3}", f": {'9' * 5000}}}"))
    assert main([*shlex.split(command), "case.json"]) == 2
    assert "5000 digits" in capsys.readouterr().err


@pytest.mark.parametrize("error", [ZeroDivisionError("one\ntwo"), SystemExit(1), MemoryError()])
def test_an_internal_error_exits_with_3_and_one_line(error, monkeypatch, capsys):
    def raise_error(*_):
        raise error

    monkeypatch.setattr(Path, "open", raise_error)
    assert main(COMPARE[:3]) == 3
    (line,) = capsys.readouterr().err.splitlines()
    assert f"internal error: {type(error).__name__}" in line


@pytest.mark.parametrize(
    "arguments", [["report", "report.json"], ["trace", "case.json"], ["verify", "replies.jsonl"]]
)
def test_a_cp1252_standard_output(arguments):
    save_report("report.json", {"a": "pass"}, subject="α")
    save_json("case.json", CASE)
    hello = {"protocol": 1, "name": "α", "algorithms": [{"algorithm": "unknown"}]}
    save_json("replies.jsonl", hello)
    variables = {"PYTHONIOENCODING": "cp1252"}
    process = run_command(*arguments, variables=variables, stderr=subprocess.STDOUT)
    assert process.returncode == (3 if "verify" in arguments else 0)
    assert b"error" not in process.stdout.replace(b"training error", b"")
    assert rb"\u2500" not in process.stdout
