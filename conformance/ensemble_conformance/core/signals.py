"""The signals that terminate a run. A subject has its own session, so it does not receive them."""

import signal
from collections.abc import Callable
from typing import Any

SIGNALS = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")]


class Terminated(BaseException):
    """The process received the signal `signal_number`."""

    def __init__(self, signal_number: int) -> None:
        self.signal_number = signal_number


def handle_termination(callback: Callable[[int], None]) -> dict[int, Any]:
    """Call `callback` with the number of the first such signal, and return the previous handlers.

    A signal that is ignored, as SIGHUP is under nohup, stays ignored.
    """

    def handle_signal(signal_number: int, _: object) -> None:
        for number in SIGNALS:  # a second signal must not interrupt the cleanup
            signal.signal(number, signal.SIG_IGN)
        callback(signal_number)

    handled = (s for s in SIGNALS if s == signal.SIGTERM or signal.getsignal(s) != signal.SIG_IGN)
    return {number: signal.signal(number, handle_signal) for number in handled}
