"""What to trace: a case from a file, a table or a worked example, and the names to show it with."""

from argparse import Namespace
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ensemble_conformance.core.errors import UsageError
from ensemble_conformance.core.files import read_case
from ensemble_conformance.core.labels import encode_classes, sort_classes
from ensemble_conformance.core.protocol import BOOSTING, LOSS_PARAMETERS, Case
from ensemble_conformance.core.tables import TableFile
from ensemble_conformance.verification.rules.losses import LOSSES, get_loss
from ensemble_reference.examples import EXAMPLES, Example
from ensemble_reference.newton_trees.growth import PENALTIES

SETTINGS = (
    "algorithm",
    "rounds",
    "loss",
    *LOSS_PARAMETERS,
    "learner",
    "max_depth",
    "learning_rate",
    "initial_score",
    *PENALTIES,
)
NEWTON = "newton_boosting"
# The optional features of a case that Newton boosting takes.
NEWTON_FEATURES = ("missing_values", "categorical_features", "monotone_constraints", "max_leaves")
# Each parameter of a loss, with its option and its default for a table.
LOSS_OPTIONS = {
    "huber_delta": ("--delta", 1.0),
    "tweedie_power": ("--tweedie-power", 1.5),
    "quantile": ("--quantile", 0.5),
}
TABLE_OPTIONS = ("target", "weight", "features", "decimal", "classes")

MAX_BYTES = 16 << 20
MAX_ROWS = 20_000
MAX_ROUNDS = 10_000
MAX_CLASSES = 30
MAX_SCORES = 250_000
MAX_CANDIDATES = 10_000_000


@dataclass(frozen=True)
class Variant:
    """The settings that a case has no field for."""

    penalties: dict[str, float] | None  # set for Newton boosting, whose case is gradient boosting
    initial_score: float | None
    half_alpha: bool


@dataclass(frozen=True)
class Problem:
    case: Case
    variant: Variant
    features: list[str]
    target: str
    classes: list[str] | None
    example: Example | None = None  # it has the exact values of the doubles in `case`

    @property
    def class_codes(self) -> Sequence[int]:
        """The value of y for each class."""
        return (-1, 1) if self.variant.half_alpha else range(len(self.classes or ()))

    @property
    def has_class_names(self) -> bool:
        """Whether a class's label differs from its value of y."""
        return (self.classes or []) != [str(code) for code in self.class_codes]

    def list_targets(self) -> Sequence[float | str]:
        """Return the target of each training row, with each class as its label."""
        return [self.classes[int(k)] for k in self.case.y] if self.classes else self.case.y


def read_problem(arguments: Namespace) -> Problem:
    settings = {name: value for name in SETTINGS if (value := getattr(arguments, name)) is not None}
    read = _read_file if arguments.example is None else _load_example
    problem = read(settings, arguments)
    _validate_settings(problem.case, problem.variant)
    _validate_size(problem.case, arguments.digits)
    return problem


def _apply_settings(case: Case, settings: dict[str, Any], half_alpha: bool) -> tuple[Case, Variant]:
    """Return `case` with those of `settings` that are its fields, and the others as a variant."""
    settings = dict(settings)
    penalties = {name: settings.pop(name) for name in PENALTIES if name in settings}
    is_newton = settings.get("algorithm", case.algorithm) == NEWTON
    if is_newton:
        settings["algorithm"] = "gradient_boosting"
    elif penalties:
        raise UsageError(f"only {NEWTON} takes {' and '.join(penalties)}")
    initial_score = settings.pop("initial_score", None)
    case = replace(case, **settings)
    if case.algorithm == "gradient_boosting" and case.loss is None:
        case = replace(case, loss="multinomial" if case.classes else "squared")
    return case, Variant(penalties if is_newton else None, initial_score, half_alpha)


def _load_example(settings: dict[str, Any], arguments: Namespace) -> Problem:
    _validate_choice("example", arguments.example, EXAMPLES)
    _reject_table_options(arguments, f"{arguments.example} is an example")
    example = EXAMPLES[arguments.example]
    case = Case(
        example.settings["algorithm"],
        [[*map(float, row)] for row in example.X],
        [*map(float, example.y)],
        rounds=0,
        sample_weight=[*map(float, example.sample_weight or ())] or None,
        X_query=[[*map(float, row)] for row in example.X_query],
    )
    problem = _name_columns(case, {**example.settings, **settings}, arguments.half_alpha)
    return replace(problem, example=example)


def _read_file(settings: dict[str, Any], arguments: Namespace) -> Problem:
    path = arguments.file
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise UsageError(f"{path} is larger than trace's limit of {MAX_BYTES >> 20} MiB")
    suffix = path.suffix.lower()
    has_target = arguments.target is not None
    if suffix in (".csv", ".tsv", ".parquet") or (suffix != ".json" and has_target):
        return _read_table(path, settings, arguments)
    _reject_table_options(arguments, f"{path} is read as a case")
    return _name_columns(read_case(path), settings, arguments.half_alpha)


def _reject_table_options(arguments: Namespace, reason: str) -> None:
    for option in TABLE_OPTIONS:
        if getattr(arguments, option) is not None:
            raise UsageError(f"--{option} is for a table, but {reason}")


def _name_columns(case: Case, settings: dict[str, Any], half_alpha: bool) -> Problem:
    """Return the problem of `case` under `settings`, with default names."""
    case, variant = _apply_settings(case, settings, half_alpha)
    features = [f"x{j}" for j in range(len(case.X[0]) if case.X else 0)]
    labels = case.labels or ((-1, 1) if half_alpha else range(min(case.classes or 2, MAX_CLASSES)))
    if case.labels and len(labels) != (case.classes or 2):
        raise UsageError(f"there are {len(labels)} labels for {case.classes or 2} classes")
    return Problem(case, variant, features, "y", [*map(str, labels)] if case.classifies else None)


def _read_table(path: Path, settings: dict[str, Any], arguments: Namespace) -> Problem:
    if arguments.target is None or arguments.algorithm is None:
        raise UsageError("a table needs --target COLUMN and --algorithm NAME")
    case = Case(arguments.algorithm, [], [], rounds=5)
    if arguments.algorithm in ("gradient_boosting", NEWTON):
        settings = {"learning_rate": 0.1} | settings
        if arguments.loss in LOSSES and (name := LOSSES[arguments.loss].parameter):
            settings = {name: LOSS_OPTIONS[name][1]} | settings
    case, variant = _apply_settings(case, settings, arguments.half_alpha)
    _validate_settings(case, variant)
    if arguments.classes and not case.classifies:
        raise UsageError(f"--classes is for classification, but the loss is {case.loss}")
    file = TableFile(path, arguments.target, MAX_BYTES)
    weight = file.find_column(arguments.weight) if arguments.weight else None
    features = file.select_features(arguments.features, weight)
    if file.row_count > MAX_ROWS:
        raise UsageError(f"{path}: there are more than the limit of {MAX_ROWS:,} rows")
    columns = features + [file.target] * (not case.classifies)
    columns += [] if weight is None else [weight]
    nullable = () if variant.penalties is None else features
    numbers = file.read_numbers(columns, nullable, arguments.decimal)
    classes = None
    if case.classifies:
        labels = file.read_classes()
        classes = arguments.classes or [str(label) for label in sort_classes(labels.labels)]
        y = encode_classes(labels, classes)
    else:
        y = numbers[:, len(features)]
    case = replace(
        case,
        X=numbers[:, : len(features)].tolist(),
        y=y.tolist(),
        sample_weight=None if weight is None else numbers[:, -1].tolist(),
        classes=len(classes) if classes and len(classes) > 2 else None,
    )
    names = [file.header[j] for j in features]
    return Problem(case, variant, names, file.header[file.target], classes)


def _validate_settings(case: Case, variant: Variant) -> None:
    _validate_choice("algorithm", case.algorithm, (*BOOSTING, NEWTON))
    for name in case.used_features:
        if name not in NEWTON_FEATURES:
            raise UsageError(f"trace takes no `{name}`")
        if variant.penalties is None:
            raise UsageError(f"{case.algorithm} takes no `{name}`; only --algorithm {NEWTON} does")
    _validate_choice("learner", case.learner, ("tree", "linear"))
    if case.algorithm == "gradient_boosting":
        _validate_choice("loss", case.loss or "", LOSSES)
    elif case.loss is not None:
        raise UsageError(f"{case.algorithm} takes no loss; only gradient_boosting and {NEWTON} do")
    elif case.learning_rate != 1:
        raise UsageError(
            f"{case.algorithm} as printed has no learning rate: leave it out or make it 1,"
            f" not {case.learning_rate:g}"
        )
    if case.algorithm == "adaboost" and case.learner == "linear":
        raise UsageError("adaboost needs a classifier, but the linear learner is a regression")
    loss = get_loss(case)
    for name, (option, _) in LOSS_OPTIONS.items():
        if loss.parameter == name and getattr(case, name) is None:
            raise UsageError(f"the loss {case.loss} needs {name} ({option})")
        if loss.parameter != name and getattr(case, name) is not None:
            raise UsageError(f"{case.loss or case.algorithm} takes no {name} ({option})")
    is_binary = loss.classifies and case.classes == 2
    if case.loss and case.classes is not None and not (loss.is_multiclass or is_binary):
        raise UsageError(f"{case.classes} classes need the loss multinomial, not {case.loss}")
    if variant.half_alpha and (case.algorithm != "adaboost" or case.classes not in (None, 2)):
        raise UsageError("--half-alpha is for adaboost with two classes")
    if variant.initial_score is not None and (case.loss is None or loss.is_multiclass):
        raise UsageError(f"{case.loss or case.algorithm} takes no initial_score")
    if variant.penalties is not None and (case.learner != "tree" or loss.is_multiclass):
        raise UsageError(f"{NEWTON} takes only trees, and no multinomial loss")


def _validate_choice(kind: str, name: str, choices: Collection[str]) -> None:
    if name not in choices:
        matches = get_close_matches(name, choices, n=1)
        advice = f"did you mean {matches[0]}?" if matches else f"it knows {', '.join(choices)}"
        raise UsageError(f"trace knows no {kind} {name!r}; {advice}")


def _validate_size(case: Case, digits: int) -> None:
    rows = len(case.rows)
    stages = min(case.rounds, MAX_ROUNDS) + 1
    classes = min(case.classes or 1, MAX_CLASSES)
    scores = round(rows * stages * classes * max(1, min(digits, 10_000) / 100) ** 1.5)
    candidates = scores * max(map(len, case.X), default=0) * min(case.max_depth, rows)
    for kind, size, limit in (
        ("rows", rows, MAX_ROWS),
        ("rounds", case.rounds, MAX_ROUNDS),
        ("classes", case.classes or 2, MAX_CLASSES),
        ("scores (rows x stages x classes; more above 100 digits)", scores, MAX_SCORES),
        ("split candidates (scores x features x depth)", candidates, MAX_CANDIDATES),
    ):
        if size > limit:
            raise UsageError(f"this run has {size:,} {kind}, but the limit of trace is {limit:,}")
