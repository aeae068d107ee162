"""ensemble-oracle audit"""

import hashlib
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from ensemble_conformance.cli.output import write_outcome
from ensemble_conformance.core.errors import UsageError
from ensemble_conformance.core.files import read_json
from ensemble_conformance.core.labels import format_names
from ensemble_conformance.core.tables import TableFile
from ensemble_conformance.execution.auditing import create_unverified_report
from ensemble_conformance.execution.lost_digits import audit_table
from ensemble_conformance.execution.wrapper_auditing import audit_wrapper
from ensemble_conformance.libraries.exporter import Exporter
from ensemble_conformance.libraries.feature_matching import (
    Categories,
    describe_positional_match,
    insert_categories,
    match_columns,
)
from ensemble_conformance.libraries.model_files import read_model
from ensemble_conformance.libraries.registry import load_audit_snippet
from ensemble_conformance.libraries.training_data import DataSchema
from ensemble_conformance.libraries.wrappers import WrapperExporter
from ensemble_conformance.verification.models.data import TrainingData
from ensemble_conformance.verification.models.model import UnsupportedModelError


def run(arguments: Namespace) -> int:
    exporter = read_model(arguments.model, _read_settings(arguments))
    feature_names: list[str] = []
    try:
        data, feature_names = _read_data(arguments, exporter)
        if isinstance(exporter, WrapperExporter):
            fits = exporter.list_fits(*exporter.restore_input(data), data.w, data.offset)
            report = audit_wrapper(exporter, fits, audit_table)
        else:
            report = audit_table(exporter, data)
    except UnsupportedModelError as reason:
        report = create_unverified_report(exporter, reason)
    for path in filter(Path.is_file, (arguments.model, arguments.data)):  # a pipe is used up
        with path.open("rb") as stream:
            report.files[str(path)] = hashlib.file_digest(stream, "sha256").hexdigest()
    if report.explanations:
        report.loader = _write_loader(arguments, report.library, feature_names)
    return write_outcome(report, arguments)


def _write_loader(arguments: Namespace, library: str, feature_names: list[str]) -> str:
    """Return code that defines `model`, `X`, `y` and `w` from the files."""
    snippet = load_audit_snippet(library)
    read = "read_parquet" if arguments.data.suffix == ".parquet" else "read_csv"
    indices = {label: index for index, label in enumerate(arguments.classes or ())}
    return "\n".join(
        [
            f"import pandas as pd\n{snippet.load_imports or snippet.imports}",
            f"model = {snippet.load.format(path=str(arguments.model))}",
            f"table = pd.{read}({str(arguments.data)!r})",
            f"X = table[{feature_names!r}]",
            f"y = table[{arguments.target!r}]" + f".astype(str).map({indices!r})" * bool(indices),
            f"w = {f'table[{arguments.weight!r}]' if arguments.weight else None}",
        ]
    )


def _read_settings(arguments: Namespace) -> dict[str, Any] | None:
    if not (arguments.settings or arguments.set or arguments.defaults):
        return None
    settings = read_json(arguments.settings, dict) if arguments.settings else {}
    for entry in arguments.set or ():
        name, equals, value = entry.partition("=")
        if not equals:
            raise UsageError(f"--set takes NAME=VALUE, not {entry!r}")
        settings[name.strip()] = value.strip()
    return settings


def _read_data(arguments: Namespace, exporter: Exporter) -> tuple[TrainingData, list[str]]:
    """Return the data, and the names of its feature columns."""
    exporter.require_auditable()
    if arguments.classes:
        if len(arguments.classes) != exporter.schema.classes:
            raise UsageError(
                f"--classes lists {len(arguments.classes)} labels, but the model has"
                f" {exporter.schema.classes} classes"
            )
        exporter.schema = replace(exporter.schema, labels=arguments.classes)
    schema = exporter.schema
    file = TableFile(arguments.data, arguments.target)
    weight = file.find_column(arguments.weight) if arguments.weight else None
    offsets = [file.find_column(name) for name in arguments.offset or ()]
    columns, is_by_name = _select_features(file, schema, arguments.features, weight, *offsets)
    categories = schema.categories or Categories()
    names = categories.assign_names(
        len(columns), lambda: [file.read_labels(column).labels for column in columns]
    )
    numeric = [column for index, column in enumerate(columns) if index not in names]
    others = [file.target] * (not schema.classes) + offsets + ([] if weight is None else [weight])
    numbers = file.read_numbers(numeric + others, set(columns), arguments.decimal)
    labels = {j: (file.header[columns[j]], file.read_labels(columns[j])) for j in names}
    features = insert_categories(numbers[:, : len(numeric)], labels, names)
    if not is_by_name:
        features.assumptions.insert(0, describe_positional_match([file.header[j] for j in columns]))
    y = file.read_classes() if schema.classes else numbers[:, len(numeric)]
    offset = numbers[:, len(numeric) + (not schema.classes) :][:, : len(offsets)]
    w = None if weight is None else numbers[:, -1]
    data = exporter.read_data(features, y, w, offset if offsets else None)
    return data, [file.header[column] for column in columns]


def _select_features(
    file: TableFile, schema: DataSchema, names: list[str] | None, *reserved: int | None
) -> tuple[list[int], bool]:
    """Return the features' column indices, and whether they were matched by the model's names."""
    if names is None and (order := match_columns(schema.names, file.header)):
        names = [file.header[index] for index in order]
        return file.select_features(names, *reserved), True
    columns = file.select_features(names, *reserved)
    if len(columns) != schema.columns:
        model_names = f" ({format_names(schema.names)})" if schema.names else ""
        raise UsageError(
            f"the model has {schema.columns} features{model_names}, but {file.path} has"
            f" {len(columns)} ({format_names([file.header[index] for index in columns])});"
            " name them in the model's order with --features, and any weights with --weight"
        )
    return columns, False
