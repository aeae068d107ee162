"""Runs a suite in a forked process: once to record its coverage, then on each mutant."""

import gc
import os
import resource
import signal
import sys
import time
import warnings
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context

from joblib import parallel_config

from source_mutants.mutations import (
    MODULES,
    MutantImporter,
    find_path,
    is_installed,
    unload_modules,
)

# The packages that hold a reference to a mutated module.
DEPENDENTS = {
    "sklearn": ("sklearn.ensemble", "sklearn._loss", "ensemble_conformance.libraries.sklearn"),
    "xgboost": ("xgboost", "ensemble_conformance.libraries.xgboost"),
    "lightgbm": ("lightgbm", "ensemble_conformance.libraries.lightgbm"),
}
MAX_MEMORY = 8 << 30
MAX_CPU_SECONDS = 1800
MAX_TIMEOUTS = 2


class CpuTimeout(BaseException):
    """Not an Exception, so that the handlers of the library let it through."""


@dataclass
class Baseline:
    """One test on the unmutated library."""

    result: object
    seconds: float
    lines_by_module: dict


def record_baselines(suite):
    """Return the baseline of each test of `suite` by name, in the order in which to run them."""
    baselines = _call_in_fork(partial(suite.run, None, _record_tests))
    if baselines is None:
        raise RuntimeError(f"{type(suite).__name__} crashed on the unmutated {suite.library}")
    return dict(sorted(baselines.items(), key=lambda item: suite.get_rank(*item)))


def run_mutant(suite, baselines, mutant, stops_at_error):
    """Return the outcome ("fail", "error" or "pass") and the name of the test that decided it."""
    covering = {
        name: baseline
        for name, baseline in baselines.items()
        if suite.is_usable(baseline.result) and mutant.is_covered_by(baseline.lines_by_module)
    }
    if not covering:
        return "pass", None

    def run_suite():
        unload_modules(DEPENDENTS[mutant.library])
        sys.meta_path.insert(0, MutantImporter(mutant.module, mutant.create_source()))
        return suite.run(covering, partial(_compare_tests, suite, covering, stops_at_error))

    return _call_in_fork(run_suite) or ("error", "import or process")


def _record_tests(tests):
    modules = {str(find_path(name)): name for name in MODULES if is_installed(name)}
    monitoring = sys.monitoring
    tool = monitoring.COVERAGE_ID
    executed = set()

    def monitor_code(code, offset):
        if code.co_filename in modules:
            monitoring.set_local_events(tool, code, monitoring.events.LINE)
        return monitoring.DISABLE

    def record_line(code, line):
        executed.add((code.co_filename, line))

    monitoring.use_tool_id(tool, "source_mutants")
    monitoring.register_callback(tool, monitoring.events.PY_START, monitor_code)
    monitoring.register_callback(tool, monitoring.events.LINE, record_line)
    monitoring.set_events(tool, monitoring.events.PY_START)
    baselines = {}
    for name, test in tests.items():
        executed.clear()
        start_time = time.process_time()
        result = _run_test(test, MAX_CPU_SECONDS)
        baselines[name] = Baseline(result, time.process_time() - start_time, defaultdict(set))
        for path, line in executed:
            baselines[name].lines_by_module[modules[path]].add(line)
    return baselines


def _compare_tests(suite, baselines, stops_at_error, tests):
    verdict = "pass", None
    timeout_count = 0
    for name, baseline in baselines.items():
        if name not in tests:
            continue
        result = _run_test(tests[name], 3 + 10 * baseline.seconds)
        outcome = suite.compare(baseline.result, result)
        if outcome == "fail":
            return outcome, name
        if outcome == "error":
            verdict = outcome, verdict[1] or name
            timeout_count += result == "timeout"
            if stops_at_error or timeout_count == MAX_TIMEOUTS:
                break
    return verdict


def _run_test(test, cpu_seconds):
    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
    try:
        return test()
    except CpuTimeout:
        return "timeout"
    except Exception:
        return "error"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _raise_timeout(*_):
    raise CpuTimeout


def _call_in_fork(function):
    """Return the result of `function` in a child process, or None if that raises or crashes."""
    context = get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def run_child():
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (MAX_CPU_SECONDS, MAX_CPU_SECONDS))
        signal.signal(signal.SIGPROF, _raise_timeout)
        warnings.simplefilter("ignore")
        for descriptor in 1, 2:
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        # A worker process would import the unmutated library.
        with parallel_config(backend="threading"):
            sender.send(function())

    gc.freeze()  # a collection in the child would copy every page
    process = context.Process(target=run_child)
    process.start()
    sender.close()
    result = None
    with receiver, suppress(EOFError):
        result = receiver.recv()
    process.join()
    return result
