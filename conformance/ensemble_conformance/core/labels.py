"""Matching of column names, class labels and category names, which tables spell in many ways."""

import unicodedata
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ensemble_conformance.core.errors import UsageError

MISSING_TOKENS = ("", "na", "n/a", "#n/a", "<na>", "nan", "none", "null", "?")
BOOLEAN_TOKENS = {"true": "1", "false": "0"}


@dataclass(frozen=True)
class LabelColumn:
    """A column as its distinct `labels`, and the index into `labels` of each row."""

    labels: list[Any]
    indices: NDArray[np.intp]

    def encode(self, codes: Sequence[float | None]) -> NDArray[np.float64]:
        """Return each row's entry of `codes`, which has one per label. None becomes NaN."""
        return np.array(codes, np.float64).take(self.indices)


def _fold_text(value: Any) -> str:
    return unicodedata.normalize("NFC", str(value)).casefold()


def normalize_name(name: Any) -> str:
    """Return a column's lookup key. LightGBM writes spaces as _, and np.savetxt prepends #."""
    return "_".join(_fold_text(name).removeprefix("# ").split())


def normalize_label(label: Any) -> float | str:
    """Return a label's lookup key, which is the same for 1, "1,0" and "TRUE"."""
    text = " ".join(_fold_text(label).split())
    try:
        number = float(BOOLEAN_TOKENS.get(text, text).replace(",", ".").replace("−", "-"))
    except ValueError:
        return text
    return number if np.isfinite(number) else text


def is_missing(label: Any) -> bool:
    return normalize_label(label) in MISSING_TOKENS


def find_indices(
    values: Sequence[Any], candidates: Sequence[Any], normalize: Callable[[Any], Hashable]
) -> list[int | None]:
    """Return each value's index in `candidates`: the only exact match, or the only normalized one.

    The index is None if there is no match, or more than one.
    """
    exact: dict[Hashable, int | None] = {}
    normalized: dict[Hashable, int | None] = {}
    for index, candidate in enumerate(candidates):
        for lookup, key in ((exact, str(candidate)), (normalized, normalize(candidate))):
            lookup[key] = None if key in lookup else index
    return [exact.get(str(value), normalized.get(normalize(value))) for value in values]


def sort_classes(labels: Sequence[Any], class_count: int | None = None) -> list[Any]:
    """Return the classes in the libraries' order: as numbers if all are numbers, else as text.

    Labels with the same key, such as 250.1 and 250.10, need `class_count` to resolve them.
    """
    by_key = {normalize_label(label): label for label in labels}
    if len(by_key) < len(labels) and class_count != len(by_key):
        if class_count == len(labels):
            return sorted(labels, key=str)
        label = next(label for label in labels if by_key[normalize_label(label)] != label)
        raise UsageError(
            f"the labels {label!r} and {by_key[normalize_label(label)]!r} may be one class or two;"
            " spell each class one way, or list the classes with --classes"
        )
    is_numeric = all(isinstance(key, float) for key in by_key)
    return sorted(by_key.values(), key=normalize_label if is_numeric else str)


def encode_classes(column: LabelColumn, classes: Sequence[Any]) -> NDArray[np.float64]:
    """Return each row's index in `classes`."""
    indices = find_indices(column.labels, classes, normalize_label)
    if None in indices:
        raise UsageError(
            f"y has the label {column.labels[indices.index(None)]!r}, but the classes are"
            f" {format_names(classes)}. For a table, list its labels in class order with --classes"
        )
    return column.encode(indices)


def format_names(names: Sequence[Any]) -> str:
    """Return a comma-separated list of bounded length."""
    quoted = [repr(str(name)[:40]) for name in names[:30]]
    return ", ".join(quoted + ["..."] * (len(names) > len(quoted)))
