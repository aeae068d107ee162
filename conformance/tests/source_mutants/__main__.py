"""Run the benchmark, in conformance/tests: python -m source_mutants OUTPUT_DIRECTORY"""

import os
from argparse import ArgumentParser
from itertools import islice
from pathlib import Path

# OpenMP reads this at import, and its threads do not survive a fork.
os.environ |= {"OMP_THREAD_LIMIT": "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

from source_mutants.benchmark import Benchmark
from source_mutants.mutations import draw_mutants
from source_mutants.suites import SUITES
from source_mutants.workloads import ESTIMATORS

parser = ArgumentParser(prog="python -m source_mutants")
parser.add_argument("output_directory", type=Path, help="a run resumes from the results in it")
parser.add_argument("--seed", type=int, default=2)
parser.add_argument("--count", type=int, default=400, help="the number of mutants to draw")
parser.add_argument("--suite", choices=SUITES, default="check")
parser.add_argument("--library", choices=ESTIMATORS, help="keep only its mutants")
parser.add_argument("--limit", type=int, help="keep only this many counting mutants")
arguments = parser.parse_args()
if arguments.suite == "library_tests" and arguments.library != "sklearn":
    parser.error("--suite library_tests needs --library sklearn: the other wheels ship no tests")

benchmark = Benchmark(arguments.output_directory)
drawn = draw_mutants(arguments.seed, arguments.count)
drawn = [mutant for mutant in drawn if arguments.library in (None, mutant.library)]
counting = []
for mutant in islice(benchmark.select_counting(drawn), arguments.limit):
    counting.append(mutant)
    if benchmark.get_outcome(arguments.suite, mutant) == "pass":
        print(f"survived: {mutant.name}", flush=True)
for library in sorted({mutant.library for mutant in counting}):
    _, baselines = benchmark.load_suite(arguments.suite, library)
    seconds = sum(baseline.seconds for baseline in baselines.values())
    print(f"{library}: {len(baselines):,} tests, {seconds:.0f} CPU seconds without a mutant")
    own = [mutant for mutant in counting if mutant.library == library]
    for kind, counts in benchmark.count_outcomes(arguments.suite, own).items():
        print(f"  {counts.total()} mutants {kind}: {dict(counts)}")
