"""A resumable search for disagreements: python -m realistic.search LOG ROUNDS [FIRST_SEED]

It audits fits on small tables until the file LOG, which has a JSON line for each model, counts
ROUNDS verified rounds. Each kind starts at FIRST_SEED, 0 by default, or after its last seed in LOG.
Each run first repeats the seeds that LOG lists as failed.
"""

import json
import sys
import traceback
import warnings
from collections import Counter, defaultdict
from dataclasses import replace
from importlib import import_module
from itertools import cycle
from pathlib import Path
from time import process_time

import numpy as np

from ensemble_conformance.execution.auditing import audit_data
from realistic import KINDS
from realistic.data import Size

# A seed selects one of these by its remainder. Shallow trees give the most rounds for the time.
SIZES = Size((120, 600), (5, 60)), Size((80, 300), (100, 500), 2), Size((80, 300), (100, 500), 1)
OUTCOMES = {0: "passed", 1: "failed", 3: "no verdict"}


def train_seed(kind, seed):
    rng = np.random.default_rng([seed, *kind.encode()])
    size = SIZES[seed % len(SIZES)]
    trained = import_module(f"realistic.{kind}").train_model(rng, size)
    # For hundreds of trees, skops takes longer than the audit.
    return replace(trained, save=None) if size.max_depth and KINDS[kind] == "sklearn" else trained


def audit_seed(kind, seed):
    """Return the log entry of one model."""
    start = process_time()
    entry = {"kind": kind, "seed": seed, "rounds": 0}
    try:
        trained = train_seed(kind, seed)
        entry["options"] = trained.options
        exporter, data = trained.load(trained.model)
        report = audit_data(exporter, data, lambda *_: None)
    except Exception as error:
        entry |= {"outcome": "failed", "report": traceback.format_exc()}
        if isinstance(error, ZeroDivisionError) and "sample_weight_oob" in entry["report"]:
            entry |= {"outcome": "no model", "known": ["weightless-out-of-bag"]}
    else:
        entry["outcome"] = OUTCOMES[report.exit_code]
        entry["known"] = [known.name for known in report.known]
        entry["has_verified_splits"] = bool(report.verified["splits"])
        if report.ok:
            entry["rounds"] = count_verified_rounds(report, data.class_count)
        else:
            entry["report"] = str(report)
    return entry | {"seconds": round(process_time() - start, 3)}


def count_verified_rounds(report, class_count):
    """Return the number of rounds with more verified leaves than trees, and so with a split."""
    if any(known.name == "stalled-huber" for known in report.known):  # each leaf is then 0
        return 0
    tree_count = class_count if class_count > 2 and not report.is_forest else 1
    return sum(counts.verified.get("leaves", 0) > tree_count for counts in report.models[0].rounds)


def read_entries(log_path):
    """Return the last entry of each kind and seed."""
    lines = log_path.read_text().splitlines() if log_path.exists() else []
    return {(entry["kind"], entry["seed"]): entry for entry in map(json.loads, lines)}


def run_search(log_path, round_count, first_seed=0):
    entries = read_entries(log_path)
    failed = [key for key, entry in entries.items() if entry["outcome"] == "failed"]
    next_seeds = dict.fromkeys(KINDS, first_seed)
    for kind, seed in entries:
        next_seeds[kind] = max(next_seeds[kind], seed + 1)
    kinds = cycle(KINDS)
    total = sum(entry["rounds"] for entry in entries.values())
    with log_path.open("a") as log:
        while failed or total < round_count:
            if failed:
                key = failed.pop()
            else:
                kind = next(kinds)
                key = kind, next_seeds[kind]
                next_seeds[kind] += 1
            entry = audit_seed(*key)
            total += entry["rounds"]
            print(json.dumps(entry), file=log, flush=True)


def summarize_entries(entries):
    """Return the totals of each kind."""
    totals = defaultdict(Counter)
    for entry in entries:
        counts = totals[entry["kind"]]
        counts.update([entry["outcome"], *entry.get("known", ())])
        counts["rounds"] += entry["rounds"]
        counts["rounds with splits"] += entry["rounds"] * entry.get("has_verified_splits", False)
        counts["seconds"] += entry["seconds"]
    return totals


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    path = Path(sys.argv[1])
    run_search(path, *map(int, sys.argv[2:]))
    summary = summarize_entries(read_entries(path).values())
    for name, kind_totals in summary.items():
        print(name, {key: round(value) for key, value in kind_totals.items()})
    sys.exit(any(kind_totals["failed"] for kind_totals in summary.values()))
