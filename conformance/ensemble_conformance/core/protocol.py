"""The messages of the protocol, as plain data.

Adapters import this module in other interpreters, so it needs only Python 3.9 and no package.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, Union

VERSION = 1

Precision = Literal["float64", "float32"]
Value = Union[float, Literal["Infinity", "-Infinity", "NaN"]]
Score = Union[Value, list[Value]]
if TYPE_CHECKING:
    Feature = float
else:  # a message spells a missing value as "NaN", and `Case` converts that
    Feature = Union[float, Literal["NaN"]]

BOOSTING = ("adaboost", "gradient_boosting", "logitboost")
CLASSIFICATION_LOSSES = ("binomial", "exponential", "multinomial")
LOSS_PARAMETERS = ("huber_delta", "tweedie_power", "quantile")
# The fields of a case that are sent only to an offer that sets the field of the same name.
OPTIONAL_FIELDS = (
    "categorical_features",
    "offset",
    "monotone_constraints",
    "interaction_constraints",
    "max_leaves",
    "subsample",
    "sparse",
    "reload",
    "resume_after",
)
FEATURES = ("missing_values", *OPTIONAL_FIELDS)
_NUMBER_TYPES = (float, int, bool)


@dataclass(frozen=True)
class Undeclared:
    """What probing found out about an estimator whose conventions are to be inferred."""

    suggested: dict[str, tuple[str, float]]  # by convention, the parameter that may set it
    unmodelled: dict[str, str]  # the parameters that may make it another algorithm, as text
    changed: list[str]  # the parameters that the user set
    shows_scores: bool
    increments: dict[str, int] = field(default_factory=dict)  # see `adapt`
    notices: list[str] = field(default_factory=list)  # on how it is called and read


@dataclass(frozen=True)
class Offer:
    """One algorithm, loss and learner that a subject implements."""

    algorithm: str
    loss: str | None = None
    learner: str = "tree"
    max_depth: int = 1
    sample_weight: bool = False
    learning_rate: bool = False
    conventions: dict[str, Any] = field(default_factory=dict)
    max_rounds: int | None = None  # longer fixed cases are truncated
    multiclass: bool = False  # the K-class form: it is sent three classes or more
    labels: bool = False  # it takes a case's `labels`
    refit: bool = False  # it takes a case's `previous`
    variant: str | None = None  # distinguishes offers that are otherwise equal
    estimator: str | None = None  # what the library calls it
    precision: Precision | None = None  # if not that of the whole subject
    options: dict[str, Any] = field(default_factory=dict)  # for ensembles that are not boosted
    unsupported: str | None = None  # why it cannot be verified as it is configured
    fixed_depth: bool = False  # every tree may reach `max_depth`, whatever a case asks for
    unit_rate: bool = False  # even its gradient boosting takes only a learning rate of 1
    undeclared: Undeclared | None = None  # of all offers that set it, the best match is verified
    unverified: str | None = None  # why only the properties of any booster are checked
    # For reports: what it calls each field of a case and each convention, such as {"l2": "lambda"}.
    parameter_names: dict[str, str] | None = None
    log_odds: bool | None = None  # for reports: its own two-class scores are twice the protocol's
    missing_values: bool = False  # it takes NaN in X and X_query
    categorical_features: bool = False  # each of the rest: it takes that field of a case
    offset: bool = False
    monotone_constraints: bool = False
    interaction_constraints: bool = False
    max_leaves: bool = False
    subsample: bool = False
    sparse: bool = False
    reload: bool = False
    resume_after: bool = False

    @property
    def name(self) -> str:
        return _build_offer_name(self, self.multiclass)

    @property
    def classifies(self) -> bool:
        return _is_classification(self) or self.multiclass


@dataclass(frozen=True)
class Hello:
    """A subject's description of itself."""

    protocol: int
    name: str
    algorithms: list[Offer]
    version: str = ""
    precision: Precision = "float64"
    snippets: bool = False  # it answers {"op": "snippet"} with stand-alone code for a case


@dataclass(frozen=True)
class Case:
    """A request to fit."""

    algorithm: str
    X: list[list[Feature]]
    y: list[float]
    rounds: int
    loss: str | None = None
    huber_delta: float | None = None
    learner: str = "tree"
    max_depth: int = 1
    learning_rate: float = 1.0
    sample_weight: list[float] | None = None
    X_query: list[list[Feature]] = field(default_factory=list)
    classes: int | None = None  # K, if more than two
    labels: list[Union[int, str]] | None = None  # noqa: UP007 - the library's name for each class
    previous: Case | None = None  # fit the same object to this first
    variant: str | None = None
    options: dict[str, Any] | None = None  # for ensembles that are not boosted
    compare: str | None = None  # the property to test on it; for the harness, and never sent
    tweedie_power: float | None = None
    quantile: float | None = None
    categorical_features: list[int] | None = None  # the columns that hold codes from 0
    offset: list[Union[float, list[float]]] | None = None  # noqa: UP007 - shaped like a stage
    monotone_constraints: list[int] | None = None  # -1, 0 or 1 for each column
    interaction_constraints: list[list[int]] | None = None  # each column is in one group
    max_leaves: int | None = None  # grow leaf-wise, up to this many leaves
    subsample: float | None = None  # the share of the rows in each round
    sparse: bool | None = None  # pass X as a CSR matrix, with each row's columns in reverse
    reload: bool | None = None  # save the model, load it, and answer from the loaded one
    resume_after: int | None = None  # train this many rounds, then continue with the rest

    def __post_init__(self) -> None:
        for name in "X", "X_query":
            rows = getattr(self, name)
            if any("NaN" in row for row in rows if isinstance(row, list)):
                rows = [[math.nan if x == "NaN" else x for x in row] for row in rows]
                object.__setattr__(self, name, rows)

    @property
    def loss_parameter(self) -> float | None:
        """The parameter of its loss, whichever field holds it."""
        value: float | None = getattr(self, self.loss_parameter_name)
        return value

    @property
    def loss_parameter_name(self) -> str:
        return {"tweedie": "tweedie_power", "quantile": "quantile"}.get(
            self.loss or "", "huber_delta"
        )

    @property
    def missing_values(self) -> bool:
        return any(x != x for row in self.rows for x in row)

    @property
    def used_features(self) -> list[str]:
        """Those of FEATURES that an offer must declare, to be sent this case."""
        return [name for name in FEATURES if getattr(self, name)]

    @property
    def offer_name(self) -> str:
        return _build_offer_name(self, (self.classes or 2) > 2)

    @property
    def rows(self) -> list[list[float]]:
        """The rows to score: those of X, then those of X_query."""
        return self.X + self.X_query

    @property
    def classifies(self) -> bool:
        return _is_classification(self) or self.classes is not None

    def request(self) -> dict[str, Any]:
        """Return the case as it is sent and stored."""
        message = {
            "op": "fit",
            **to_json_value(replace(self, X=[])),
            "sample_weight": self.sample_weight,
        }
        message["X"] = [[x if x == x else "NaN" for x in row] for row in self.X]
        if self.classifies:
            message["y"] = [int(label) for label in self.y]
        if self.previous:
            message["previous"] = self.previous.request()
        return message


@dataclass(frozen=True)
class ExportedTree:
    """A tree as lists by node. The root is node 0, and a leaf has -1 for its children."""

    left: list[int]
    right: list[int]
    feature: list[int]
    threshold: list[Value]  # x <= threshold goes left
    value: list[Value]  # what a leaf adds to the score, or the class that it votes for
    missing_left: list[bool] | None = None  # by default, missing values go right
    categories: list[list[int] | None] | None = None  # for a categorical split, those that go left


@dataclass(frozen=True)
class Reply:
    """A subject's answer to a case. For K classes, each row has a list of K numbers."""

    scores: list[list[Score]] | None = None  # by stage from the start, then by row
    predictions: list[Value] | None = None
    probabilities: list[Score] | None = None
    staged: list[list[Score]] | None = None  # from stage 1, if `scores` was read another way
    learners: list[list[Score]] | None = None  # each round's fits, before they are combined
    details: dict[str, Any] | None = None  # for ensembles that are not boosted
    snippet: str | None = None
    unsupported: str | None = None
    error: str | None = None
    trees: list[list[ExportedTree]] | None = None  # by round, then one for each score
    # By round, the indices of its rows; or a list of those for each class, if classes draw apart.
    sampled_rows: list[list[Union[int, list[int]]]] | None = None  # noqa: UP007


def _build_offer_name(entry: Offer | Case, multiclass: bool) -> str:
    parts = (entry.algorithm, entry.loss, "multiclass" * multiclass, entry.learner, entry.variant)
    return "-".join(filter(None, parts))


def _is_classification(entry: Offer | Case) -> bool:
    always = entry.algorithm in ("adaboost", "logitboost", "filtering", "stacking_c")
    return always or entry.loss in (*CLASSIFICATION_LOSSES, "zero_one")


@cache
def _list_field_names(kind: Any) -> list[str]:
    return [entry.name for entry in fields(kind) if entry.compare]


def to_json_value(value: Any) -> Any:
    """Return `value` for JSON: arrays become lists, and non-finite numbers strings."""
    if value is None or type(value) in (int, str, bool):
        return value
    if hasattr(value, "tolist"):
        if value.dtype.kind in "iu" or (value.dtype.kind == "f" and (abs(value) < math.inf).all()):
            return value.tolist()
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if isinstance(value, (list, tuple)):
        return [
            # v - v is NaN unless v is finite.
            v if type(v) in _NUMBER_TYPES and v - v == 0 else to_json_value(v)
            for v in value
        ]
    if isinstance(value, dict):
        return {key: to_json_value(v) for key, v in value.items()}
    if is_dataclass(value):
        kind: Any = type(value)
        return {
            name: to_json_value(v)
            for name in _list_field_names(kind)
            if (v := getattr(value, name)) is not None
        }
    return value
