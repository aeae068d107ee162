"""The benchmark of source mutants, on one function of scikit-learn."""

import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from optional_dependencies import import_package, require_package

MODULE = "sklearn.ensemble._base"


@pytest.fixture
def mutations():
    require_package("cosmic_ray")
    return import_module("source_mutants.mutations")


def test_a_larger_sample_extends_the_same_seed(mutations):
    sample = mutations.draw_mutants(1, 10, [MODULE])
    assert mutations.draw_mutants(1, 20, [MODULE])[:10] == sample
    assert mutations.draw_mutants(2, 10, [MODULE]) != sample


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_each_outcome_is_told_apart_and_nothing_installed_changes(mutations):
    require_package("pandas")
    runner = import_package("source_mutants.runner")

    def partition_members():
        return {"sizes": import_module(MODULE)._partition_estimators(5, 2)[1]}

    class Partitions(import_package("source_mutants.suites").Suite):
        def list_tests(self):
            return {"partition": partition_members}

        def is_usable(self, baseline):
            return True

        def compare(self, baseline, result):
            return "error" if result == "error" else "pass" if result == baseline else "fail"

    suite = Partitions("sklearn")
    import_module(MODULE)
    source = mutations.find_path(MODULE).read_text()
    baselines = runner.record_baselines(suite)
    mutants = [mutant for site in mutations.list_sites(MODULE) for mutant in site]

    def run_mutant(text, operator):
        lines = source.splitlines()
        mutant = next(m for m in mutants if text in lines[m.line - 1] and m.operator == operator)
        return runner.run_mutant(suite, baselines, mutant, stops_at_error=False)

    assert run_mutant("// n_jobs", "ReplaceBinaryOperator_FloorDiv_Mul") == ("fail", "partition")
    assert run_mutant("[0] +", "ReplaceBinaryOperator_Add_Sub") == ("error", "partition")
    assert run_mutant("// n_jobs", "ReplaceBinaryOperator_FloorDiv_Div") == ("pass", None)
    assert run_mutant("if append", "AddNot") == ("pass", None)
    assert mutations.find_path(MODULE).read_text() == source
    assert partition_members() == {"sizes": [3, 2]}


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.usefixtures("mutations")
def test_the_checks_kill_the_first_mutants_of_lightgbm(tmp_path):
    require_package("lightgbm")
    command = [sys.executable, "-m", "source_mutants", tmp_path, "--seed=1", "--library=lightgbm"]
    output = subprocess.check_output([*command, "--limit=3"], cwd=Path(__file__).parent, text=True)
    assert "'fail'" in output
    assert "survived" not in output
