"""A user's own file of known deviations. The tool writes it, and the user commits it.

A record has no rule to predict wrong values. It holds a fingerprint of how each case failed,
and matches only a failure with that fingerprint.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np

from ensemble_conformance.core.errors import UsageError
from ensemble_conformance.core.files import read_json
from ensemble_conformance.core.outputs import write_json
from ensemble_conformance.core.protocol import Case, Reply
from ensemble_conformance.reporting.redaction import redact_text
from ensemble_conformance.reporting.report import Report
from ensemble_conformance.reporting.results import Outcome
from ensemble_conformance.verification.verdict import Failure

FORMAT = 1
VERIFIED_OUTCOMES: tuple[Outcome, ...] = ("pass", "fail", "known")
# Allows for another machine's exp() and order of summation.
TOLERANCE_ULPS = 64


@dataclass(frozen=True)
class Record:
    check: str
    step: str
    round: int
    case: dict[str, Any]
    reason: str
    releases: list[str]
    fingerprints: dict[str, list[float]]
    symptoms: list[str] = field(default_factory=list)

    @property
    def steps(self) -> set[str]:
        """The localized step, and those that the verifier names from one fit alone."""
        return {self.step, *self.symptoms}

    def matches(self, case: Case, fingerprint: list[float], precision: str) -> bool:
        recorded = self.fingerprints.get(compute_digest(case), [])
        if len(recorded) != len(fingerprint) or recorded[0] != fingerprint[0]:
            return False
        tolerance = TOLERANCE_ULPS * float(np.finfo(precision).eps) * recorded[2]
        return abs(fingerprint[1] - recorded[1]) <= tolerance


@dataclass(frozen=True)
class KnownFile:
    format: int
    seed: int = 0
    deviations: list[Record] = field(default_factory=list)
    retired: list[Record] = field(default_factory=list)  # kept for their reasons; match nothing

    def get_record(self, check: str) -> Record | None:
        return next((record for record in self.deviations if record.check == check), None)

    def get_steps(self, offer_name: str) -> frozenset[str]:
        """Return the steps that have a record in any check of that offer."""
        records = (
            record for record in self.deviations if record.check.startswith(f"{offer_name}/")
        )
        return frozenset(step for record in records for step in record.steps)


NO_RECORDS = KnownFile(FORMAT)


def read_known_file(path: Path) -> KnownFile:
    known = read_json(path, KnownFile)
    if known.format != FORMAT:
        raise UsageError(f"{path} has format {known.format}; this release reads format {FORMAT}")
    return known


def record_failures(path: Path, report: Report, previous: KnownFile, argv: Sequence[str]) -> str:
    """Update the known file at `path`, read as `previous`, and return a notice for the report.

    The file is left as it is unless the run was complete. An error can be recorded only in a
    new file, from a subject that passes other checks. Arguments in `argv` are redacted.
    """
    counts = report.counts()
    if report.not_run:
        return f"Nothing was written to {path}: the run was incomplete."
    if counts["error"] and (path.exists() or not counts["pass"]):
        return f"Nothing was written to {path}: {counts['error']} checks ended in an error."
    if not any(counts[outcome] for outcome in VERIFIED_OUTCOMES):
        return f"Nothing was written to {path}: no check was verified."
    known = _merge_records(report, previous, argv)
    write_json(path, known)
    return f"Wrote {len(known.deviations)} records to {path}. Runs that name it accept them."


def _merge_records(report: Report, previous: KnownFile, argv: Sequence[str]) -> KnownFile:
    """Return `previous` with the failures of `report`. Stale records are retired."""
    verified = {
        result.check
        for result in report.results
        if result.outcome in VERIFIED_OUTCOMES or result.fingerprints
    }
    records = [record for record in previous.deviations if record.check not in verified]
    retired = [
        record for record in previous.deviations if record.check in verified
    ] + previous.retired
    for result in report.results:
        if result.fingerprints and result.case and result.step:
            location = result.check, result.step, result.round or 0, result.case
            symptoms = result.symptoms or []
            reason = redact_text(result.message, argv)
            record = Record(*location, reason, [report.version], result.fingerprints, symptoms)
            matches = (r for r in retired if r.check == record.check and r.steps & record.steps)
            if old := next(matches, None):
                retired.remove(old)
                releases = sorted({*old.releases, report.version})
                record = replace(record, reason=old.reason, releases=releases)
            records.append(record)
    return KnownFile(FORMAT, report.seed, sorted(records, key=lambda r: r.check), retired)


def compute_digest(case: Case) -> str:
    """Return a hash of `case`, of 12 digits of each number, so that the last bit does not count."""
    rounded = json.loads(json.dumps(case.request()), parse_float=lambda text: f"{float(text):.12g}")
    return hashlib.sha256(json.dumps(rounded, sort_keys=True).encode()).hexdigest()[:16]


def compute_fingerprint(reply: Reply, failures: Sequence[Failure]) -> list[float]:
    """Return a checksum of the failures' locations, a weighted sum of values, and its scale."""
    locations = [(failure.step, failure.round, failure.row) for failure in failures]
    parts: list[Any] = [failure.got or 0 for failure in failures]
    for failure in failures:
        output = {"predict": reply.predictions, "probability": reply.probabilities}
        stages = (reply.scores or [])[failure.round : failure.round + 1]
        parts.append(output.get(failure.step.partition(".")[2]) or stages)
    values = np.concatenate([np.array(part, dtype=float).ravel() for part in parts])
    finite = np.abs(values) < 1e300  # and safe to sum
    terms = values[finite] * (1 + np.flatnonzero(finite) * 0.618 % 1) / len(values)
    text = repr((locations, str(values[~finite].tolist()), reply.error and reply.error[:40]))
    return [float(crc32(text.encode())), float(terms.sum()), float(np.abs(terms).sum())]
