"""Output files: validated before a run, and written atomically after it."""

import json
import os
import secrets
import shutil
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from errno import EACCES, EISDIR
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from typing import Any

from ensemble_conformance.core.errors import UsageError
from ensemble_conformance.core.protocol import to_json_value


def validate_outputs(outputs: Iterable[Path], inputs: Iterable[Path] = ()) -> None:
    """Raise UsageError if an output is not writable, or is an input or another output."""
    in_use = {_get_file_id(path): f"the input {path}" for path in inputs if os.path.isfile(path)}
    for path in outputs:
        with _translate_os_error(path):
            if (file_id := _get_file_id(path)) in in_use:
                raise UsageError(f"writing {path} would overwrite {in_use[file_id]}")
            if not _is_stream(path):
                in_use[file_id] = f"the output {path}"
                with _reserve_temporary_file(path):
                    pass
            if path.exists() and not os.access(path, os.W_OK):
                raise OSError(EACCES, os.strerror(EACCES))


def write_json(path: Path, content: Any) -> None:
    """Write `content`, which may hold dataclasses and arrays, to `path` as JSON."""
    write_text(path, json.dumps(to_json_value(content), indent=1) + "\n")


def write_text(path: Path, text: str) -> None:
    """Write `text` to `path` as UTF-8."""
    write_bytes(path, text.encode())


def write_bytes(path: Path, content: bytes) -> None:
    """Replace the file that `path` resolves to atomically, or append to it if it is a stream."""
    with _translate_os_error(path):
        if _is_stream(path):
            # The descriptor shares its offset with what is printed next; reopening would not.
            descriptor = _find_standard_descriptor(path)
            with open(os.dup(descriptor), "wb") if descriptor else path.open("ab") as stream:
                stream.write(content)
            return
        with _reserve_temporary_file(path) as temporary:
            with temporary.open("wb") as stream:
                with suppress(FileNotFoundError):
                    shutil.copymode(path, temporary)
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
            temporary.replace(path.resolve())


def _get_file_id(path: Path) -> Hashable:
    """Return a key that is equal for all paths and links to one file, which need not exist."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return path.resolve()
    if S_ISDIR(status.st_mode):
        raise OSError(EISDIR, os.strerror(EISDIR))
    return status.st_dev, status.st_ino


def _is_stream(path: Path) -> bool:
    """Return whether `path` is a device, a pipe or an open descriptor, which cannot be replaced."""
    return path.exists() and bool(
        not S_ISREG(path.stat().st_mode)
        or path.parent.resolve() == Path("/dev/fd").resolve()
        or _find_standard_descriptor(path)
    )


def _find_standard_descriptor(path: Path) -> int | None:
    """Return 1 or 2 if `path` is the file behind standard output or standard error."""
    for descriptor in (1, 2):
        with suppress(OSError):
            status = os.fstat(descriptor)
            if status.st_ino and os.path.samestat(status, path.stat()):
                return descriptor
    return None


@contextmanager
def _reserve_temporary_file(path: Path) -> Iterator[Path]:
    """Yield a new empty file beside the one that `path` resolves to, and remove it afterwards."""
    temporary = path.resolve().with_name(f".ensemble-oracle-{secrets.token_hex(8)}.tmp")
    temporary.touch(exist_ok=False)
    try:
        yield temporary
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def _translate_os_error(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
