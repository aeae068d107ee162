"""Checks on several cores. Each worker process runs its own copy of the subject."""

import multiprocessing
import os
from collections.abc import Generator, Sequence
from concurrent.futures import ProcessPoolExecutor, wait
from multiprocessing.queues import SimpleQueue
from multiprocessing.util import Finalize

from ensemble_conformance.core.program import Program
from ensemble_conformance.core.signals import handle_termination
from ensemble_conformance.execution.check_runner import CheckRunner, KnownIssueOptions, Localize
from ensemble_conformance.execution.checks import Check
from ensemble_conformance.execution.subjects.program import SubprocessSubject
from ensemble_conformance.reporting.results import Result

_worker_runners: list[CheckRunner] = []


def run_in_parallel(
    runner: CheckRunner, program: Program, checks: Sequence[Check], jobs: int
) -> Generator[Result]:
    """Yield the results of `checks` in order, from `jobs` workers configured as `runner` is."""
    spawn = multiprocessing.get_context("spawn")
    example_queue = spawn.SimpleQueue()
    worker_arguments = program, runner.known_options, runner.localize, example_queue
    with ProcessPoolExecutor(jobs, spawn, _start_worker, worker_arguments) as pool:
        try:
            for future in [pool.submit(_run_check, check) for check in checks]:
                while not future.done() or not example_queue.empty():
                    if example_queue.empty():
                        wait([future], timeout=0.1)
                    else:
                        example_queue.get()
                        runner.on_example()
                yield future.result()
        except BaseException:
            pool.terminate_workers()
            raise


def _start_worker(
    program: Program,
    known_options: KnownIssueOptions,
    localize: Localize | None,
    example_queue: SimpleQueue[None],
) -> None:
    subject = SubprocessSubject(program)
    _worker_runners.append(
        CheckRunner(subject, known_options, localize, on_example=lambda: example_queue.put(None))
    )
    Finalize(subject, subject.close, exitpriority=0)

    def exit_worker(signal_number: int) -> None:
        subject.close()
        os._exit(128 + signal_number)

    handle_termination(exit_worker)


def _run_check(check: Check) -> Result:
    return _worker_runners[0].run(check)
