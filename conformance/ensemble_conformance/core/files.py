"""Input files: bounded reads, and JSON with its validation."""

import json
from collections.abc import Iterator
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import msgspec

from ensemble_conformance.core.errors import UsageError
from ensemble_conformance.core.protocol import Case

MAX_FILE_BYTES = 256 << 20


def read_json[T](path: Path, kind: type[T]) -> T:
    return parse_json(read_bytes(path), kind, str(path))


def read_case(path: Path) -> Case:
    """Return the case in `path`. An unknown field is refused, since it would be ignored."""
    text = read_bytes(path)
    names = [*(entry.name for entry in fields(Case)), "op", "id"]
    case = parse_json(text, Case, str(path))
    for name in json.loads(text).keys() - names:
        suggestion = " or ".join(get_close_matches(name, names, 1) or names)
        raise UsageError(f"{path} has an unknown field {name!r}; did you mean {suggestion}?")
    return case


def read_bytes(path: Path) -> bytes:
    """Return the content of `path`, which may be a pipe or a device, up to MAX_FILE_BYTES."""
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > MAX_FILE_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    return content


def parse_json[T](text: bytes, kind: type[T], source: str) -> T:
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{source} is not valid JSON: {error}") from None
    return convert(content, kind, source)


def convert[T](content: Any, kind: type[T], source: str, **options: Any) -> T:
    try:
        converted: T = msgspec.convert(content, kind, **options)
        return converted
    except (msgspec.ValidationError, OverflowError, UnicodeError, RecursionError) as error:
        raise UsageError(f"{source} is not a valid {kind.__name__.lower()}: {error}") from None


def read_json_lines(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the location and value of each object in a JSON Lines file, or in a JSON list."""
    data = read_bytes(path)
    text = data.decode(json.detect_encoding(data), errors="replace")
    if text.lstrip().startswith("["):
        for i, entry in enumerate(parse_json(data, list, str(path)), 1):
            yield f"{path}, entry {i}", convert(entry, dict, f"{path}, entry {i}")
        return
    for i, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield f"{path}, line {i}", parse_json(line.encode(), dict, f"{path}, line {i}")
