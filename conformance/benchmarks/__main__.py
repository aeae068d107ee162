"""Print the speed table as Markdown: `python conformance/benchmarks [GROUP ...]`."""

import argparse
import os
import platform
import re
from importlib import import_module, metadata
from math import inf
from pathlib import Path

from measure import HEADER

# Each is a module of this directory with a function `measure_rows()`, which yields `measure.Row`s.
GROUPS = ["audits", "variants", "growth", "memory", "deep_trees", "verdicts", "stumps"]
PACKAGES = "numpy scipy numba scikit-learn xgboost xgboost-cpu lightgbm catboost mpmath"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python conformance/benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(GROUPS)}")
    groups = parser.parse_args().groups or GROUPS
    if unknown := {*groups} - {*GROUPS}:
        parser.error(f"there is no group {unknown.pop()!r}")
    # Set before NumPy and the libraries are imported.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    # Only `boosters.py` loads Numba's kernels, for the column that has their figures.
    import_module("ensemble_conformance.verification.acceleration").MIN_WORK = inf
    print(HEADER)
    for group in groups:
        for row in import_module(group).measure_rows():
            print(row, flush=True)
    print(f"\n{describe_hardware()}. Python {platform.python_version()}, {describe_versions()}.")


def describe_hardware() -> str:
    info = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", info.read_text()) if info.exists() else []
    processor = names[0] if names else platform.processor()
    return f"{processor}, {os.cpu_count()} logical cores, {platform.system()}"


def describe_versions() -> str:
    installed = {d.name.replace("_", "-"): d.version for d in metadata.distributions()}
    return ", ".join(f"{name} {installed[name]}" for name in PACKAGES.split() if name in installed)


main()
