import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from command_line import CASE, TESTS, make_command_option, make_environment, save_json
from ensemble_conformance.cli.main import main
from ensemble_conformance.core.schema import build_schema
from mutants import MUTANTS
from optional_dependencies import require
from subjects import make_adapter

DOCS = TESTS.parents[1] / "docs"
EXAMPLES = DOCS / "examples"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", f"{TESTS}{os.pathsep}{EXAMPLES}")

    def run(*arguments):
        return main([*map(str, arguments)]), "".join(capsys.readouterr())

    return run


def serve_mutant(name):
    return make_command_option("-m", "mutants", name)


def test_a_failure_is_shrunk_reported_and_reproduced(run):
    options = ["--case", save_json("big.json", CASE), "--json", "report.json"]
    assert run("check", *serve_mutant("half_alpha"), *options)[0] == 1
    (result,) = json.loads(Path("report.json").read_text())["results"]
    assert (result["algorithm"], result["loss"], result["outcome"]) == ("adaboost", None, "fail")
    assert (result["step"], result["round"]) == ("adaboost.alpha", 1)
    assert (len(result["case"]["X"]), result["case"]["rounds"]) == (3, 1)
    environment = make_environment(SUBJECT_COMMAND=serve_mutant("half_alpha")[1])
    rerun = subprocess.run(result["rerun"], shell=True, env=environment, capture_output=True)
    assert (rerun.returncode, b"Does not conform" in rerun.stdout) == (1, True)
    assert sorted(os.listdir()) == ["big.json", "report.json"]


def test_compare_shows_what_broke_and_what_was_fixed(run):
    for name in ("half_alpha", "last_tie"):
        run(
            "check",
            *serve_mutant(name),
            "--case",
            save_json("case.json", CASE),
            "--json",
            f"{name}.json",
        )
    exit_code, text = run("compare", "last_tie.json", "half_alpha.json")
    assert (exit_code, "BROKE adaboost-tree/case" in text) == (1, True)
    exit_code, text = run("compare", "half_alpha.json", "last_tie.json")
    assert (exit_code, "FIXED adaboost-tree/case" in text) == (0, True)


def test_cases_and_verify(run):
    requests = [*map(json.loads, run("cases", "--algorithm", "adaboost")[1].splitlines())]

    def list_replies(booster):
        return [booster.hello(), *map(booster.fit, requests[1:])]

    correct = list_replies(make_adapter("adaboost").implementation)
    assert run("verify", save_json("correct.jsonl", *correct))[0] == 0
    assert run("verify", save_json("no-hello.jsonl", *correct[1:]))[0] == 0
    assert run("verify", save_json("faulty.jsonl", *list_replies(MUTANTS["half_alpha"]())))[0] == 1
    assert run("verify", save_json("truncated.jsonl", *correct[:9]))[0] == 3
    assert run("verify", save_json("hello-only.jsonl", correct[0]))[0] == 3

    validator = jsonschema.Draft202012Validator(build_schema())
    assert all(map(validator.is_valid, requests[:9] + correct[:9]))
    assert not validator.is_valid({"id": 1, "scores": [["inf"]]})


@pytest.mark.slow
def test_verify_needs_replies_for_each_declared_offer_that_was_exported(run):
    booster = make_adapter("adaboost").implementation
    hello = booster.hello()
    hello["algorithms"].append({"algorithm": "logitboost"})

    def verify_adaboost_replies(*options):
        Path("requests.jsonl").write_text(run("cases", "--hello", "hello.json", *options)[1])
        requests = map(json.loads, Path("requests.jsonl").read_text().splitlines())
        replies = (booster.fit(r) for r in requests if r.get("algorithm") == "adaboost")
        save_json("replies.jsonl", hello, *replies)
        return [run("verify", "replies.jsonl", *files)[0] for files in ([], ["requests.jsonl"])]

    save_json("hello.json", hello)
    assert verify_adaboost_replies() == [3, 3]
    assert verify_adaboost_replies("--algorithm", "adaboost") == [0, 0]


@pytest.mark.slow
def test_verify_takes_requests_of_your_own(run):
    request = CASE | {"op": "fit", "id": 1}
    save_json("replies.jsonl", make_adapter("adaboost").implementation.fit(request))
    assert run("verify", "replies.jsonl")[0] == 2
    assert run("verify", "replies.jsonl", save_json("requests.jsonl", request))[0] == 0


def test_the_published_schema_is_current():
    assert json.loads((DOCS / "protocol.schema.json").read_text()) == build_schema()


@pytest.mark.parametrize(
    ("arguments", "exit_code", "message"),
    [
        (["check", "sklern"], 2, "neither module:name nor one of"),
        (["check", "sklearn", "--case", "absent.json"], 2, "cannot read absent.json"),
        (["check", "sklearn", "--case", "misspelt.json"], 2, "sample_weights"),
        (["check", "absent:thing"], 3, "No module named 'absent'"),
        (["identify", "absent:thing"], 3, "No module named 'absent'"),
        (["compare", "misspelt.json", "misspelt.json"], 2, "not a valid report"),
        (["verify", "misspelt.json"], 2, "line 1 has no id"),
    ],
)
def test_wrong_input_gets_a_message(run, arguments, exit_code, message):
    save_json("misspelt.json", CASE | {"sample_weights": [1, 2, 3, 4]})
    actual, text = run(*arguments)
    assert (actual, message in text) == (exit_code, True), text


def test_a_missing_library_gets_its_install_command(run):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "bare"], check=True)
    exit_code, text = run("check", "lightgbm", "--python", "bare/bin/python")
    assert (exit_code, "-m pip install lightgbm" in text) == (3, True)


def test_the_adapter_of_the_tutorial_with_a_longer_search(run):
    assert len((EXAMPLES / "myboost_adapter.py").read_text().splitlines()) <= 25
    assert run("check", "myboost_adapter:MyBoost", "--examples", 20)[0] == 0


@pytest.mark.slow
def test_the_test_file_of_the_tutorial_under_xdist(tmp_path):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)

    def run_pytest(*options):
        command = [sys.executable, "-B", "-m", "pytest", "-v", *options]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    correct = run_pytest("-n", "2")
    assert correct.returncode == 0
    assert "test_conformance[myboost/adaboost-tree/text-vote]" in correct.stdout
    source = tmp_path / "myboost.py"
    source.write_text(source.read_text().replace("exp(alpha * missed)", "exp(alpha * missed / 2)"))
    assert (
        "weight update (Algorithm 2.1, step 3) in round 2" in run_pytest("-k", "text-vote").stdout
    )


def test_the_javascript_program_of_the_tutorial(run):
    require(shutil.which("node"), "Node.js")
    assert run("check", "--command", shlex.join(["node", str(EXAMPLES / "adaboost.js")]))[0] == 0
