"""An adapter as a program that speaks the protocol. It needs only Python 3.9 and the library."""

from __future__ import annotations

import gc
import json
import os
import sys
import warnings
from dataclasses import fields, replace
from importlib import import_module
from typing import Any

from ensemble_conformance.core.protocol import VERSION, Case, Hello, Reply, to_json_value
from ensemble_conformance.libraries.adapter import Adapter


def answer_request(adapter: Adapter, message: dict[str, Any]) -> dict[str, Any]:
    """Return the reply to `message`. Whatever the adapter raises becomes an `error`."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return {"id": message.get("id"), **to_json_value(_dispatch_request(adapter, message))}
    except (Exception, SystemExit) as error:
        return {"id": message.get("id"), "error": f"{type(error).__name__}: {error}"}


def _dispatch_request(adapter: Adapter, message: dict[str, Any]) -> Hello | Reply:
    if message["op"] == "hello":
        offers = [
            replace(offer, max_rounds=offer.max_rounds or adapter.max_rounds)
            for offer in adapter.algorithms
        ]
        name = adapter.name or type(adapter).__name__
        return Hello(VERSION, name, offers, adapter.version, adapter.precision, snippets=True)
    if message["op"] == "snippet":
        return Reply(snippet=adapter.snippet(_parse_case(message)))
    reply = adapter.fit(_parse_case(message))
    if not isinstance(reply, Reply):
        raise TypeError(f"fit() must return a Reply, not a {type(reply).__name__}")
    return reply


def _parse_case(message: dict[str, Any]) -> Case:
    values = {entry.name: message[entry.name] for entry in fields(Case) if entry.name in message}
    if values.get("previous"):
        values["previous"] = _parse_case(values["previous"])
    return Case(**values)


def load_adapter(target: str) -> Adapter:
    """Return the adapter for `target`, the module:name of an adapter, estimator or factory."""
    # It needs NumPy, whose absence must be reported as that of the library is.
    from ensemble_conformance.libraries.estimators import adapt

    module, _, name = target.partition(":")
    attribute = getattr(import_module(module), name)
    is_factory = isinstance(attribute, type) or not any(
        hasattr(attribute, n) for n in ("fit", "train")
    )
    return adapt(attribute() if is_factory else attribute)


def main(target: str, advice: str = "") -> None:
    """Answer requests on standard input. `advice` is added to the error for a missing module."""
    # Libraries print from C as well as from Python, so their output is moved at the descriptor.
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    try:
        adapter = load_adapter(target)
    except Exception as error:
        cause = f"cannot load {target}: {type(error).__name__}: {error}"
        if advice and isinstance(error, ModuleNotFoundError):
            cause = f"{error}. {advice}"
        sys.stdin.readline()
        print(json.dumps({"error": cause}), file=replies)
        return
    gc.freeze()  # so that no collection, even at exit, visits the library's modules again
    for line in sys.stdin:
        print(json.dumps(answer_request(adapter, json.loads(line)), default=repr), file=replies)
