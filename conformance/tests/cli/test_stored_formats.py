"""Files of format version 1 still open. Release 0.2.0 wrote the samples: never regenerate them."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from optional_dependencies import require_package

SAMPLE_DIRECTORY = Path(__file__).parents[1] / "stored" / "version_1"
# Prose and error bounds may change between releases, so only their types are compared.
TYPE_ONLY_KEYS = {
    *("cause", "evidence", "hint", "in_words", "message", "notes", "rerun", "summary", "target"),
    *("bound", "title"),
}


@pytest.fixture(autouse=True)
def enter_sample_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SAMPLE_DIRECTORY, tmp_path / "samples"))


def read_json(filename):
    return json.loads(Path(filename).read_bytes())


def run_command(arguments, expected_exit_codes):
    """Return the JSON that the command writes with `--json`."""
    command = [sys.executable, "-m", "ensemble_conformance", *arguments.split()]
    process = subprocess.run([*command, "--json", "output.json"], capture_output=True, timeout=300)
    assert process.returncode in expected_exit_codes, process
    return read_json("output.json")


def assert_compatible(stored, current, type_only_keys=TYPE_ONLY_KEYS, path="$"):
    """Assert that `current` has each key of `stored`, at any depth, with an equal value."""
    if isinstance(stored, dict):
        assert stored.keys() <= current.keys(), path
        for key, value in stored.items():
            if key in type_only_keys:
                assert type(current[key]) is type(value), f"{path}.{key}"
            else:
                assert_compatible(value, current[key], type_only_keys, f"{path}.{key}")
    elif isinstance(stored, list):
        assert len(current) == len(stored), path
        for index, pair in enumerate(zip(stored, current)):
            assert_compatible(*pair, type_only_keys, f"{path}[{index}]")
    elif isinstance(stored, float):
        assert current == pytest.approx(stored, rel=1e-12), path
    else:
        assert current == stored, path


def index_results(report):
    return {result["check"]: result for result in report["results"]}


def test_a_case_reproduces_its_failure():
    report = run_command("check faulty_adapter:Faulty --case case.json", {1})
    [result] = report["results"]
    assert (result["step"], result["round"]) == ("gradient_boosting.update", 5)
    assert_compatible(read_json("case.json"), result["case"])


@pytest.mark.parametrize("requests_file", ["requests.jsonl", "cases.json"])
def test_exported_cases_and_their_replies_keep_their_verdict(requests_file):
    report = run_command(f"verify replies.jsonl {requests_file}", {1})
    assert_compatible(read_json("verify.json"), report)


def test_exported_cases_keep_their_keys():
    stored_hello, stored_case, *_ = read_json("cases.json")
    hello, *cases = run_command("cases --algorithm gradient_boosting", {0})
    assert hello == stored_hello
    assert all(stored_case.keys() <= case.keys() for case in cases)


def test_a_known_file_matches_each_recorded_failure():
    # A check added since version 1 has no record, and may fail.
    report = run_command("check faulty_adapter:Faulty --known known.json --jobs 1", {0, 1})
    results = index_results(report)
    reasons = {
        record["check"]: record["reason"] for record in read_json("known.json")["deviations"]
    }
    for name, stored in index_results(read_json("check_faulty.json")).items():
        expected = ("known", reasons[name]) if stored["outcome"] == "fail" else ("pass", None)
        assert (results[name]["outcome"], results[name].get("reason")) == expected, name


def test_a_passing_report_is_comparable_with_a_current_one():
    stored = read_json("check_correct.json")
    current = run_command("check faulty_adapter:Correct --jobs 1", {0})
    assert_compatible(stored, current, TYPE_ONLY_KEYS | {"results"})
    Path("output.json").rename("current.json")
    comparison = run_command("compare check_correct.json current.json", {0})
    assert comparison["compared"] == len(stored["results"])


def test_stored_reports_keep_their_verdicts_in_report():
    summaries = run_command("report check_correct.json check_faulty.json verify.json", {0})
    assert [summary["exit_code"] for summary in summaries["summaries"]] == [0, 1, 1]


@pytest.mark.parametrize(
    ("filename", "arguments", "exit_code"),
    [
        ("compare.json", "compare check_correct.json check_faulty.json", 1),
        ("report.json", "report check_faulty.json", 0),
        ("identify.json", "identify faulty_adapter:Correct", 0),
        ("trace.json", "trace case.json --digits 20", 0),
    ],
)
def test_an_output_keeps_its_keys_and_values(filename, arguments, exit_code):
    assert_compatible(read_json(filename), run_command(arguments, {exit_code}))


@pytest.mark.parametrize(
    ("filename", "table", "exit_code"),
    [("audit.json", "table.csv", 0), ("audit_failure.json", "other_table.csv", 1)],
)
def test_an_audit_report_keeps_its_keys_and_values(filename, table, exit_code):
    require_package("lightgbm")
    report = run_command(f"audit model.txt {table} --target y", {exit_code})
    assert_compatible(read_json(filename), report, TYPE_ONLY_KEYS | {"conventions", "version"})
