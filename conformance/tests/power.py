"""Prints the table of mutants in docs/power.md: python conformance/tests/power.py"""

from concurrent.futures import ProcessPoolExecutor

from mutants import MUTANTS, enable_tree_export
from subjects import ProtocolAdapter, find_leading_failure

BOOSTING = {name: cls for name, cls in MUTANTS.items() if "mutants.boosting" in cls.__module__}
WITH_STEP = [name for name, cls in BOOSTING.items() if cls.step]
WITH_TREES = [name for name in WITH_STEP if MUTANTS[name].offers[0].learner == "tree"]
# Each row's title, its mutants, and whether they export their trees.
ROWS = [
    ("Boosting, from scores alone", WITH_STEP, False),
    ("Those with trees, from scores alone", WITH_TREES, False),
    ("Those with trees, exported", WITH_TREES, True),
    ("Boosting, with no step stated", BOOSTING.keys() - WITH_STEP, False),
    ("K-class boosting and the other ensembles", MUTANTS.keys() - BOOSTING, False),
]


def find_leading_step(name, exports_trees):
    """Return the step that the default run's report leads with, or None if no check fails."""
    mutant = enable_tree_export(MUTANTS[name]) if exports_trees else MUTANTS[name]
    failure = find_leading_failure(ProtocolAdapter(mutant()))
    return failure and failure.step


def main():
    runs = {(name, exports_trees) for _, names, exports_trees in ROWS for name in names}
    with ProcessPoolExecutor() as pool:
        futures = {run: pool.submit(find_leading_step, *run) for run in runs}
    print("| Mutants | Count | Caught | Right step |\n|---|--:|--:|--:|")
    for title, names, exports_trees in ROWS:
        steps = {name: futures[name, exports_trees].result() for name in names}
        caught = [name for name in names if steps[name]]
        matches = [steps[name] == MUTANTS[name].step for name in caught if MUTANTS[name].step]
        print(f"| {title} | {len(names)} | {len(caught)} | {sum(matches) if matches else 'n/a'} |")


if __name__ == "__main__":
    main()
