"""The harness's side of the protocol, for any transport."""

import re
import time
from abc import ABC, abstractmethod
from collections import Counter, defaultdict, deque
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from statistics import median
from typing import Any, Self

import msgspec

from ensemble_conformance.core.errors import SubjectError
from ensemble_conformance.core.protocol import VERSION, Case, Hello, Reply

DEFAULT_TIMEOUT = 30.0
MAX_OFFERS = 200
# An offer that has never answered gets no more cases after this many errors.
MAX_INITIAL_FAILURES = 4


class SubjectTimeoutError(SubjectError):
    """No reply came in time."""


class Subject(ABC):
    def __init__(self, timeout: float | None) -> None:
        self.timeout = timeout or DEFAULT_TIMEOUT
        self.prefetched: dict[str, Reply] = {}  # by the repr of a case; each is used once
        self._request_id = 0
        self._seconds_per_unit = deque([0.0], maxlen=15)
        self._has_timed_out = False
        self._answered_offers: set[str] = set()
        self._errors_by_offer: defaultdict[str, list[str]] = defaultdict(list)

    @abstractmethod
    def exchange(self, message: dict[str, Any], timeout: float) -> Any:
        """Return the reply to `message`, as JSON data. Raise SubjectError if there is none."""

    def close(self) -> None:  # noqa: B027
        """Terminate whatever `exchange` started. The next message starts it again."""

    def format_rerun(self, case: Case) -> str:
        """Return code that verifies only `case`."""
        return ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def hello(self) -> Hello:
        return read_hello(self.exchange({"op": "hello", "protocol": VERSION}, self.timeout))

    def fit(self, case: Case) -> Reply:
        if self.prefetched and (reply := self.prefetched.pop(repr(case), None)):
            return reply
        name = case.offer_name
        errors = self._errors_by_offer[name]
        if name not in self._answered_offers and len(errors) >= MAX_INITIAL_FAILURES:
            raise SubjectError(f"{errors[0]}\nAfter {len(errors)} such cases, no more were sent.")
        work_units = len(case.X) * len(case.X[0]) * case.rounds + 50
        timeout = self.timeout
        if self._has_timed_out:  # the run cannot pass, so wait only as long as fits have needed
            timeout = min(timeout, 0.5 + 20 * median(self._seconds_per_unit) * work_units)
        start_time = time.monotonic()
        try:
            reply = self._request("fit", case, timeout)
        except SubjectError as error:
            self._has_timed_out |= isinstance(error, SubjectTimeoutError)
            errors.append(str(error))
            self.close()
            raise
        self._answered_offers.add(name)
        self._seconds_per_unit.append((time.monotonic() - start_time) / work_units)
        return reply

    def create_snippet(self, case: Case) -> str | None:
        """Return code that fits `case` with the library alone, if the subject can write it."""
        with suppress(SubjectError):
            if self.hello.snippets:
                return self._request("snippet", case, self.timeout).snippet
        return None

    def _request(self, op: str, case: Case, timeout: float) -> Reply:
        self._request_id += 1
        request = case.request() | {"op": op, "id": self._request_id}
        request.pop("compare", None)
        message = self.exchange(request, timeout)
        reply = read_message(message, Reply)
        if (reply_id := message.get("id")) != self._request_id:
            raise SubjectError(f"the reply has the id {reply_id!r:.40}, not {self._request_id}")
        return reply


def read_message[T](message: Any, kind: type[T]) -> T:
    try:
        return msgspec.convert(message, kind)
    except (msgspec.ValidationError, OverflowError, UnicodeError) as error:
        hint = '; spell "Infinity", "-Infinity" and "NaN" as strings' * ("got `null`" in str(error))
        cause = f"its {kind.__name__.lower()} breaks the protocol: {error}{hint}"
        raise SubjectError(cause) from None


def _remove_nulls(message: Any) -> Any:
    """Many JSON writers give null for a field that is not set."""
    if isinstance(message, dict):
        return {name: _remove_nulls(item) for name, item in message.items() if item is not None}
    return [*map(_remove_nulls, message)] if isinstance(message, list) else message


def read_hello(message: Any) -> Hello:
    """Return the hello, with each offer's precision filled in."""
    if isinstance(message, dict) and "error" in message:
        raise SubjectError(str(message["error"]))
    hello = read_message(_remove_nulls(message), Hello)
    if hello.protocol != VERSION:
        raise SubjectError(f"it speaks protocol {hello.protocol}, and the harness {VERSION}")
    if not 0 < len(hello.algorithms) <= MAX_OFFERS:
        raise SubjectError(f"its hello must list from 1 to {MAX_OFFERS} algorithms")
    for name, count in Counter(offer.name for offer in hello.algorithms).items():
        if re.search(r"[\ud800-\udfff]", name):
            raise SubjectError(f"its hello has a lone surrogate in the algorithm {name!a}")
        if count > 1:
            raise SubjectError(f"its hello lists {name} twice; tell them apart by `variant`")
    offers = [replace(o, precision=o.precision or hello.precision) for o in hello.algorithms]
    return replace(hello, algorithms=offers)
