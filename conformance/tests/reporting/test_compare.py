"""Which changes between two reports are regressions."""

import pytest

from command_line import save_report
from ensemble_conformance.cli.main import main


@pytest.mark.parametrize(
    ("before", "after", "exit_code", "expected_text"),
    [
        ({"b": "pass"}, {"renamed": "fail"}, 1, "BROKE renamed: missing, then fail"),
        ({}, {"b": "error"}, 1, "BROKE b"),
        ({"b": "error"}, {"b": "fail"}, 1, "BROKE b"),
        ({"b": "known"}, {"b": "fail"}, 1, "BROKE b"),
        ({"b": "pass"}, {"b": "known"}, 1, "BROKE b"),
        ({"b": "pass"}, {}, 1, "LOST b: pass, then missing"),
        ({"b": "pass"}, {"b": "unsupported"}, 1, "LOST b"),
        ({"b": "pass"}, {"b": "undecided"}, 1, "LOST b"),
        ({"b": "known"}, {"b": "unsupported"}, 1, "LOST b"),
        ({"b": "pass"}, {"skipped": "pass"}, 1, "LOST b"),
        ({"b": "fail"}, {"b": "fail"}, 0, "0 checks differ"),
        ({"b": "known"}, {"b": "pass"}, 0, "FIXED b"),
        ({"b": "undecided"}, {"b": "known"}, 0, "CHANGED b"),
        ({"b": "unsupported"}, {"added": "pass"}, 0, "0 checks differ"),
    ],
)
def test_regressions(before, after, exit_code, expected_text, tmp_path, capsys):
    old = save_report(tmp_path / "old.json", {"a": "pass"} | before)
    new = save_report(tmp_path / "new.json", {"a": "pass"} | after)
    assert main(["compare", str(old), str(new)]) == exit_code
    assert expected_text in capsys.readouterr().out


def test_checks_that_were_not_run_are_one_group_and_the_verdict_is_lost(tmp_path, capsys):
    old = save_report(tmp_path / "old.json", {"a": "pass", "b": "pass"})
    new = save_report(tmp_path / "new.json", {}, not_run=["a", "b"])
    assert main(["compare", str(old), str(new)]) == 1
    text = capsys.readouterr().out
    assert "LOST a and 1 more: pass, then not run" in text
    assert "LOST the verdict" in text
