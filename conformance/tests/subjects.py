"""Adapters around the implementations in `mutants`, and helpers that run them."""

import msgspec
import numpy as np

from ensemble_conformance import Adapter, Offer, Reply, check
from ensemble_conformance.execution.check_runner import CheckRunner, KnownIssueOptions
from ensemble_conformance.execution.checks import plan_checks
from ensemble_conformance.execution.targets import open_subject
from mutants import Booster
from mutants.protocol import Entry


class ProtocolAdapter(Adapter):
    """Wraps an object with the protocol's hello() and fit(request)."""

    def __init__(self, implementation):
        hello = implementation.hello()
        self.implementation = implementation
        self.name = hello["name"]
        self.precision = hello["precision"]
        self.algorithms = msgspec.convert(hello["algorithms"], list[Offer])

    def fit(self, case):
        return msgspec.convert(self.implementation.fit(case.request() | {"id": 0}), Reply)


class EditingAdapter(Adapter):
    """Wraps `adapter`, and passes each reply through `edit(case, reply)`."""

    def __init__(self, adapter, edit):
        self.adapter = adapter
        self.edit = edit
        self.name = adapter.name
        self.version = adapter.version
        self.precision = adapter.precision
        self.algorithms = adapter.algorithms

    def fit(self, case):
        return self.edit(case, self.adapter.fit(case))


def make_adapter(*entry, base=Booster, **overrides):
    """Return an adapter for `base` with `overrides`, offering one algorithm, loss and learner."""
    attributes = {"offers": (Entry(*entry),), **overrides}
    return ProtocolAdapter(type(base.__name__, (base,), attributes)())


def make_clipping_adapter(limit):
    """Return a LogitBoost adapter whose working response is clipped to ±`limit`."""

    def compute_working_response(self, p, q):
        return np.clip(Booster.compute_working_response(self, p, q), -limit, limit)

    return make_adapter("logitboost", compute_working_response=compute_working_response)


def scale_steps(factor, adapter):
    """Return `adapter` with every score update multiplied by `factor`."""

    def edit_reply(case, reply):
        if reply.scores is None:
            return reply
        scores = np.array(reply.scores, dtype=float)
        return Reply(scores[0] + factor * (scores - scores[0]))

    return EditingAdapter(adapter, edit_reply)


def find_first_failure(adapter, known=True):
    """Return the first result of the default checks that fails, not shrunk, or None."""
    runner = CheckRunner(open_subject(adapter), KnownIssueOptions(shipped=known), shrinks=False)
    results = map(runner.run, plan_checks(runner.subject.hello.algorithms, [], seed=0, examples=0))
    return next((result for result in results if result.outcome in ("fail", "error")), None)


def find_leading_failure(adapter):
    """Return the failure that the report of the default run leads with, or None."""
    report = check(adapter)
    failures = [result for result in report.results if result.outcome == "fail"]
    return report.most_telling(failures) if failures else None
