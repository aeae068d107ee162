"""A subject in a process of its own, which may crash, hang or write without limit."""

import json
import os
import shlex
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import IO, Any

from ensemble_conformance.core.errors import SubjectError
from ensemble_conformance.core.program import Program
from ensemble_conformance.core.protocol import VERSION, Case
from ensemble_conformance.execution.subjects.base import Subject, SubjectTimeoutError
from ensemble_conformance.reporting.redaction import COMMAND_PLACEHOLDER

MAX_REPLY_BYTES = 64 << 20
GRACE_SECONDS = 1


class SubprocessSubject(Subject):
    def __init__(self, program: Program) -> None:
        super().__init__(program.timeout)
        self.program = program
        self._child: _ChildProcess | None = None

    def exchange(self, message: dict[str, Any], timeout: float) -> Any:
        if self._child is None:
            self._child = _ChildProcess(self.program.argv)
            if message["op"] != "hello":
                self._child.exchange({"op": "hello", "protocol": VERSION}, self.timeout)
        return self._child.exchange(message, timeout)

    def close(self) -> None:
        if child := self._child:
            self._child = None
            child.terminate()

    def create_snippet(self, case: Case) -> str | None:
        return (self.program.snippet or super().create_snippet)(case)

    def format_rerun(self, case: Case) -> str:
        target = shlex.join(self.program.target) or f"--command {COMMAND_PLACEHOLDER}"
        print_case = shlex.join(["printf", "%s", json.dumps(case.request())])
        return f"{print_case} |\nensemble-oracle check {target} --case /dev/stdin"


class _ChildProcess:
    """Threads own the pipes, so that no read or write can block the harness."""

    def __init__(self, argv: Sequence[str]) -> None:
        pipe = subprocess.PIPE
        try:
            self.process = subprocess.Popen(
                argv, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
            )
        except OSError as error:
            raise SubjectError(f"cannot start {argv[0]}: {error.strerror}") from None
        self.requests: SimpleQueue[bytes] = SimpleQueue()
        self.replies: SimpleQueue[bytes] = SimpleQueue()
        self.log: deque[bytes] = deque(maxlen=6)
        self.is_idle = True
        pipes = self.process.stdin, self.process.stdout
        Thread(target=self._relay_messages, args=pipes, daemon=True).start()
        self.log_thread = Thread(target=self._read_log, args=(self.process.stderr,), daemon=True)
        self.log_thread.start()

    def exchange(self, message: dict[str, Any], timeout: float) -> Any:
        self.is_idle = False
        self.requests.put(json.dumps(message).encode() + b"\n")
        try:
            line = self.replies.get(timeout=timeout)
        except Empty:
            cause = f"no reply within {timeout:.3g} s; flush it, or raise --timeout"
            raise SubjectTimeoutError(cause) from None
        if not line:
            raise SubjectError(self._describe_exit())
        if len(line) > MAX_REPLY_BYTES:
            raise SubjectError(f"its reply is longer than the limit of {MAX_REPLY_BYTES >> 20} MiB")
        try:
            reply = json.loads(line)
        except ValueError, RecursionError:
            text = line[:80].decode(errors="replace")
            raise SubjectError(f"it printed {text!r}, which is not JSON; log to stderr") from None
        self.is_idle = True
        return reply

    def terminate(self) -> None:
        """End of input means exit. Whatever is left of its process group is then killed."""
        self.requests.put(b"")
        try:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(GRACE_SECONDS * self.is_idle)
        finally:
            if sys.platform != "win32":
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(self.process.pid, signal.SIGKILL)
            self.process.kill()
            self.process.wait()

    def _relay_messages(self, stdin: IO[bytes], stdout: IO[bytes]) -> None:
        with stdout:
            with suppress(OSError), stdin:
                while request := self.requests.get():
                    stdin.write(request)
                    stdin.flush()
                    self.replies.put(stdout.readline(MAX_REPLY_BYTES + 1))
            self.replies.put(b"")

    def _read_log(self, stderr: IO[bytes]) -> None:
        with stderr:
            self.log.extend(iter(lambda: stderr.readline(300), b""))

    def _describe_exit(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(GRACE_SECONDS)
        self.log_thread.join(GRACE_SECONDS)
        log = b"".join(self.log.copy()).decode(errors="replace").strip()
        summary = f"it ended without a reply (exit status {self.process.returncode})"
        return f"{summary}; its log ends:\n{log}" if log else summary
