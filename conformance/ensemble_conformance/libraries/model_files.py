"""Reads a model from a file. No file is ever unpickled."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ensemble_conformance.core.errors import SubjectError, UsageError
from ensemble_conformance.core.files import read_bytes
from ensemble_conformance.libraries.exporter import Exporter
from ensemble_conformance.libraries.registry import Library, ModelFormat, find_libraries


def read_model(path: Path, parameters: Mapping[str, Any] | None) -> Exporter:
    """Return the exporter of the model at `path`, given any training `parameters` of the user."""
    content = read_bytes(path)
    library, model_format = _detect_format(path, content)
    if parameters is not None and not model_format.needs_parameters:
        raise UsageError(f"{path} holds its own training settings, so it takes no others")
    package = model_format.package or library.name
    try:
        exporter: Exporter = library.load(model_format.loader)(path, content, parameters)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    except ImportError as error:
        raise SubjectError(f"reading {path} needs {package}: {error}") from None
    except Exception as error:  # each library has errors of its own for a damaged file
        cause = str(error).strip().partition("\n")[0][:200]
        raise UsageError(f"{package} cannot read {path}: {type(error).__name__} {cause}") from None
    return exporter


def _detect_format(path: Path, content: bytes) -> tuple[Library, ModelFormat]:
    descriptions = []
    for library in find_libraries().values():
        if model_format := library.model_format:
            if model_format.matches(content):
                return library, model_format
            descriptions.append(model_format.description)
    formats = ", or ".join(descriptions)
    if content.startswith(b"\x80") or path.suffix in (".pkl", ".pickle", ".joblib"):
        raise UsageError(
            f"{path} is a pickle, which can run any code and is never loaded here;"
            f" save the model as {formats}"
        )
    raise UsageError(f"{path} is not a model in a format that can be read: {formats}")
