"""Runs suites on mutants, and keeps each result in a directory so that a run can resume."""

import json
import pickle
from collections import Counter
from functools import cache

from source_mutants.runner import record_baselines, run_mutant
from source_mutants.suites import SUITES

KINDS = {"fail": "change a value", "error": "only raise"}


class Benchmark:
    def __init__(self, directory):
        self.directory = directory
        directory.mkdir(parents=True, exist_ok=True)
        self.load_suite = cache(self._load_suite)

    def _load_suite(self, name, library):
        """Return the suite and its baselines."""
        suite = SUITES[name](library)
        suite.preload()
        path = self.directory / f"{name}-{library}.pickle"
        if not path.exists():
            path.write_bytes(pickle.dumps(record_baselines(suite)))
        return suite, pickle.loads(path.read_bytes())

    def read_outcomes(self, name):
        """Return the stored outcomes of the suite `name`, by the name of the mutant."""
        path = self.directory / f"{name}.jsonl"
        lines = path.read_text().splitlines() if path.exists() else []
        return {entry["mutant"]: entry["outcome"] for entry in map(json.loads, lines)}

    def get_outcome(self, name, mutant):
        """Return the outcome of the suite `name` on `mutant`, and run it unless it is stored."""
        if outcome := self.read_outcomes(name).get(mutant.name):
            return outcome
        only_raises = name != "workload" and self.get_outcome("workload", mutant) == "error"
        outcome, test = run_mutant(*self.load_suite(name, mutant.library), mutant, only_raises)
        with (self.directory / f"{name}.jsonl").open("a") as file:
            print(json.dumps({"mutant": mutant.name, "outcome": outcome, "test": test}), file=file)
        return outcome

    def select_counting(self, mutants):
        return (mutant for mutant in mutants if self.get_outcome("workload", mutant) != "pass")

    def count_outcomes(self, name, mutants):
        """Return, for each of KINDS, how many counting `mutants` have each outcome."""
        counts = {kind: Counter() for kind in KINDS.values()}
        for mutant in mutants:
            counts[KINDS[self.get_outcome("workload", mutant)]][self.get_outcome(name, mutant)] += 1
        return counts
