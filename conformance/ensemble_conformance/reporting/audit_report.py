"""The outcome of an audit."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from ensemble_conformance.core.protocol import to_json_value
from ensemble_conformance.core.steps import STEPS, get_step_title
from ensemble_conformance.core.text import escape_line
from ensemble_conformance.reporting.audit_records import AuditedModel, Explanation
from ensemble_conformance.reporting.bug_report import Bug, describe_values, select_deviation
from ensemble_conformance.reporting.pages import render_notebook
from ensemble_conformance.reporting.results import group_by
from ensemble_conformance.verification.models.verdict import KnownOccurrences, ModelVerdict, Part
from ensemble_conformance.verification.trees.failure import TreeFailure

FORMAT = 1
FAILURE = "failure"
ADVICE = (
    "Check that these are the settings of training, and that the model was not edited. If so,"
    " the fault is the library's: see --bug-report, an option of the report command."
)
DEFAULT_LOADER = """\
# Define `model`, `X`, `y` and `w` (the sample weights, or None)."""
# For the steps of a failure that are in no printed algorithm.
QUANTITIES = {
    "rows": "row count",
    "rounds": "number of rounds",
    "edges": "bin edge",
    "missing": "direction for missing values",
    "reported": "reported value",
    "validation": "validation loss",
}
PARTS: dict[Part, str] = {
    "start": "initial scores",
    "leaves": "leaves",
    "votes": "vote weights",
    "splits": "splits",
    "stops": "decisions not to split",
    "pruning": "pruned subtrees",
    "monotonicity": "monotonic predictions",
    "edges": "splits against all bin edges",
    "rates": "learning rates",
    "rounds": "the number of rounds",
    "predictions": "predictions",
    "out_of_bag": "out-of-bag predictions",
    "losses": "reported losses",
    "best_iteration": "the best iteration",
    "importances": "feature importances",
    "wrapper": "the wrapper's own steps",
}


@dataclass(repr=False)
class AuditReport(ModelVerdict):
    library: str = ""
    version: str = ""
    estimator: str = ""
    rows: int = 0
    rounds: int = 0
    loss: str | None = None
    conventions: list[str] = field(default_factory=list)
    failure: TreeFailure | None = None
    hint: str | None = None
    assumptions: list[str] = field(default_factory=list)
    is_forest: bool = False  # each round is then one tree
    audited_parts: list[str] = field(default_factory=list)  # of a wrapper, as attribute paths
    format: int = FORMAT
    environment: dict[str, str] = field(default_factory=dict)  # versions by name
    models: list[AuditedModel] = field(default_factory=list)
    explanations: dict[str, Explanation] = field(default_factory=dict)  # by known issue, or FAILURE
    files: dict[str, str] = field(default_factory=dict)  # the SHA-256 of each, by its name
    loader: str | None = None  # code that reads them

    @property
    def exit_code(self) -> int:
        if self.failure:
            return 1
        return 0 if self.verified["leaves"] and "leaves" not in self.unverified else 3

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    def __bool__(self) -> bool:
        return self.ok

    @property
    def name(self) -> str:
        return f"{self.estimator} ({self.library} {self.version})"

    @property
    def outcome(self) -> str:
        return {0: "known" if self.known else "pass", 1: "fail"}.get(self.exit_code, "undecided")

    @property
    def versions(self) -> dict[str, str]:
        return {self.library: self.version} | self.environment

    @property
    def advice(self) -> str:
        return self.hint or ADVICE

    def get_explanation(self, name: str = FAILURE) -> Explanation:
        """Return that of the known issue `name`, or by default of the failure."""
        return self.explanations.get(name, Explanation())

    def describe_verdict(self) -> str:
        if self.failure:
            title = self._get_step_title(self.failure)
            return f"The model is not what the algorithm gives on this data: wrong {title}."
        if not self.ok:
            return "No verdict: the leaves could not be verified."
        caveat = ", apart from its known issues" if self.known else ""
        return f"What was verified is what the algorithm gives on this data{caveat}."

    @staticmethod
    def describe_known_issue(known: KnownOccurrences) -> str:
        loss = f", gain lost in all {known.gain_lost:.6g}" if known.gain_lost else ""
        return f"{known.reason} Occurrences {known.count:,}{loss}. The first is in {known.first}."

    def list_scope(self, assumptions: bool) -> list[tuple[str, str]]:
        """Return a heading and a text for what was audited, verified and left out."""
        loss = f" of {self.loss} loss" if self.loss else ""
        rounds = "trees" if self.is_forest else "rounds"
        size = f": {self.rounds:,} {rounds}{loss}, {self.rows:,} rows" if self.rows else ""
        unverified = [
            f"{', '.join(PARTS[part] for part in parts)}: {reason}"
            for reason, parts in group_by(self.unverified, self.unverified.get).items()
        ]
        entries = [
            ("Model", self.name + size),
            ("Audited", ", ".join(self.audited_parts)),
            ("Conventions", "; ".join(self.conventions)),
            ("Verified", _format_counts(self.verified) or "nothing"),
            ("Undecided, as rounding could hide a fault", _format_counts(self.undecided)),
            *(("Not verified", text) for text in unverified),
            *(("Note", note) for note in self.notes),
            *(("Assumed", text) for text in self.assumptions if assumptions),
        ]
        return [(heading, text) for heading, text in entries if text]

    @staticmethod
    def list_round_parts(model: AuditedModel) -> dict[Part, str]:
        """Return the title of each part that some round of `model` has verified."""
        found = {part for counts in model.rounds for part in counts.verified}
        return {part: title for part, title in PARTS.items() if part in found}

    def as_json(self) -> dict[str, Any]:
        fields = {name: v for name, v in to_json_value(self).items() if name != "round_totals"}
        return {"format": self.format, "ok": self.ok, "failure": None, **fields}

    def as_bug_report(self, name: str | None = None) -> str:
        """Return Markdown on the known issue `name`, or by default on the first deviation."""
        candidates = {FAILURE: (FAILURE, self.failure, self.hint)} if self.failure else {}
        candidates |= {known.name: (known.name, known.first, known.reason) for known in self.known}
        name, failure, reason = select_deviation(candidates, name, candidates)
        explanation = self.get_explanation(name)
        parts = self.loader or DEFAULT_LOADER, explanation.snippet, explanation.recomputation
        summary = f"Wrong {self._get_step_title(failure).partition(' (')[0]}"
        location = f"In {replace(failure, got=None, bound=None)}"
        parameters = {name: v for model in self.models[-1:] for name, v in model.parameters.items()}
        settings = ", ".join(f"{name}={value}" for name, value in parameters.items())
        return Bug(
            f"{self.estimator}: {summary}",
            reason
            if name != FAILURE and reason
            else f"{summary} in {self.list_scope(False)[0][1]}.",
            self.versions,
            "This needs the trained model and its training data. Rounds are counted from 1.",
            "\n".join(["import numpy as np", *filter(None, parts)]),
            *describe_values(
                failure.step, (failure.got, failure.expected, failure.bound), location
            ),
            explanation.arithmetic,
            settings,
        ).render()

    def __repr__(self) -> str:
        lines = [self.describe_verdict()]
        if self.failure:
            arithmetic = (f"    {line}" for line in self.get_explanation().arithmetic)
            lines += [f"FAIL: {self.failure}", *arithmetic, f"Next: {self.advice}"]
        lines += [f"{heading}: {text}" for heading, text in self.list_scope(not self.ok)]
        lines += [f"KNOWN {one.name}: {self.describe_known_issue(one)}" for one in self.known]
        return "\n".join(map(escape_line, lines))

    def _repr_html_(self) -> str:
        return render_notebook("audit.html", audit=self)

    def _get_step_title(self, failure: TreeFailure) -> str:
        algorithm = "gradient_boosting" if self.loss else "adaboost"
        algorithm = "random_forest" if self.is_forest else algorithm
        aliases = {"stop": "split", "prediction": "predict", "vote": "alpha"}
        aliases |= {"leaf": "vote"} if algorithm == "adaboost" else {}
        step = f"{algorithm}.{aliases.get(failure.step, failure.step)}"
        return get_step_title(step) if step in STEPS else QUANTITIES.get(failure.step, "value")


def _format_counts(counts: Counter[Part]) -> str:
    return ", ".join(
        name if part in ("rounds", "best_iteration") else f"{name} {counts[part]:,}"
        for part, name in PARTS.items()
        if counts[part]
    )
