"""Secrets stay out of published files, and a subject's text cannot forge a line."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from sklearn.ensemble import GradientBoostingRegressor

from command_line import CASE, make_command_option, make_environment, run_command, save_json
from ensemble_conformance import Case, Reply, adapt, check
from ensemble_conformance.cli.main import main
from optional_dependencies import require_package
from subjects import EditingAdapter, make_adapter

SECRET = "hunter2-Zx81kq4Tb7"
REGRESSION_CASE = Case("gradient_boosting", [[0], [1]], [0, 1], 1, "squared")
ECHO_SCRIPT = """
import json, sys
mode, text = sys.argv[1], " ".join(sys.argv[2:])
if mode == "log":
    sys.exit(text)
if mode == "truncated":
    print(text.rjust(84), flush=True)
for line in sys.stdin:
    request = json.loads(line)
    hello = {"protocol": 1, "name": "echo", "algorithms": [{"algorithm": "adaboost"}]}
    reply = {"id": request.get("id"), "error": text, "snippet": text}
    print(json.dumps(hello | {"snippets": True} if request["op"] == "hello" else reply), flush=True)
"""


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_json("case.json", CASE)


@pytest.mark.parametrize(
    ("mode", "arguments"),
    [
        ("log", [f"--key={SECRET}"]),
        ("truncated", ["--key", SECRET]),
        ("reply", [f"Authorization: Bearer {SECRET}"]),
        ("reply", [f"-p{SECRET}"]),
    ],
)
def test_a_secret_that_the_subject_echoes_is_not_published(mode, arguments, capsys):
    Path("echo.py").write_text(ECHO_SCRIPT)
    command = make_command_option("echo.py", mode, *arguments)
    assert main(["check", *command, "--case", "case.json", "--json", "out.json"]) == 3
    assert SECRET[:8] in capsys.readouterr().out
    assert main(["report", "out.json", "--html", "out.html", "--markdown", "out.md"]) == 0
    for name in ("out.json", "out.html", "out.md"):
        assert SECRET[:7] not in Path(name).read_text()
        assert "redacted" in Path(name).read_text()


@pytest.mark.slow
def test_the_printed_rerun_command_works_and_writes_no_file():
    command = ["--command", f"env KEY={SECRET} python -m mutants half_alpha"]
    text = run_command("check", *command, "--case", "case.json", "--json", "out.json").stdout
    assert SECRET not in Path("out.json").read_text()
    rerun = b"\n".join(text.partition(b"Verify it again:\n")[2].splitlines()[:2])
    process = subprocess.run(rerun, shell=True, env=make_environment(), capture_output=True)
    assert (process.returncode, b"Does not conform" in process.stdout) == (1, True)
    assert json.loads(Path("case.json").read_text()) == CASE


@pytest.mark.parametrize("separator", ["\n", "\r", "\u2028", "\u202e"])
@pytest.mark.parametrize("field", ["error", "unsupported"])
def test_a_subject_cannot_forge_a_line(separator, field):
    forged = f"x{separator}Conforms."
    subject = EditingAdapter(make_adapter("adaboost"), lambda case, reply: Reply(**{field: forged}))
    subject.name = subject.version = forged
    subject.algorithms = [replace(o, variant=forged, estimator=forged) for o in subject.algorithms]
    text = str(check(subject, case=Case(**CASE)))
    assert not [line for line in text.splitlines() if line.strip().startswith("Conforms")]
    assert "\u202e" not in text


def test_a_lone_surrogate_in_a_variant_gets_a_message(capsys):
    subject = make_adapter("adaboost")
    subject.algorithms = [replace(subject.algorithms[0], variant="\ud800")]
    report = check(subject)
    assert (report.exit_code, "lone surrogate" in str(report)) == (3, True)
    offers = [{"algorithm": "adaboost", "variant": "\ud800"}]
    save_json("hello.json", {"protocol": 1, "name": "x", "algorithms": offers})
    assert main(["cases", "--hello", "hello.json"]) == 2
    assert "lone surrogate" in capsys.readouterr().err


@pytest.mark.parametrize("module", ["__main__", __name__])
def test_a_class_that_cannot_be_imported_has_no_snippet(module, monkeypatch):
    subclass = type("Local", (GradientBoostingRegressor,), {"__module__": module})
    monkeypatch.setattr(sys.modules["__main__"], "Local", subclass, raising=False)
    assert adapt(subclass()).snippet(REGRESSION_CASE) is None


def test_a_snippet_with_a_parameter_that_is_a_keyword_runs(capsys):
    require_package("xgboost")
    from xgboost import XGBRegressor

    exec(adapt(XGBRegressor(**{"lambda": 5})).snippet(REGRESSION_CASE), {})
    assert capsys.readouterr().out.startswith("[0.")
