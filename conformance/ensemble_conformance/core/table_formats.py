"""The cells of a CSV or Parquet file, as PyArrow reads them."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet
from numpy.typing import NDArray

from ensemble_conformance.core.errors import UsageError
from ensemble_conformance.core.labels import (
    format_names,
    is_missing,
    normalize_label,
    normalize_name,
)

DELIMITERS = ",;\t|"
MAX_TITLE_ROWS = 50
BLOCK_BYTES = 16 << 20
DECOMPRESSORS: dict[str, Callable[[io.BytesIO], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda stream: pa.CompressedInputStream(stream, "zstd"),
    ".zip": lambda stream: _open_single_member(zipfile.ZipFile(stream)),
}
UNSUPPORTED_FORMATS = {
    b"PK\x03\x04": "an Excel workbook (.xlsx) or another ZIP container (.ods, .npz)",
    b"\xd0\xcf\x11\xe0": "an Excel workbook (.xls)",
    b"\x93NUMPY": "a NumPy array (.npy)",
    b"ARROW1": "an Arrow (Feather) file",
    b"\x1f\x8b": "gzip data without the suffix .gz",
    b"\x80": "a pickle",
}
ARCHIVE_ERRORS = zlib.error, lzma.LZMAError, zipfile.BadZipFile, EOFError, OSError, RuntimeError


@dataclass(frozen=True)
class Cells:
    """The `columns` under a `header`. Rows are numbered as a spreadsheet shows them."""

    header: list[str]
    columns: list[pa.ChunkedArray]
    row_numbers: NDArray[np.intp]
    header_location: str = "the schema"
    delimiter: str = ","


def read_cells(content: bytes, suffix: str, target: str, max_bytes: int) -> Cells:
    """Return the cells below the first row that names `target`. `suffix` names a compression."""
    try:
        if decompress := DECOMPRESSORS.get(suffix.lower()):
            content = decompress(io.BytesIO(content)).read(max_bytes + 1)
        _check_size(len(content), max_bytes)
        for signature, name in UNSUPPORTED_FORMATS.items():
            if content.startswith(signature):
                raise UsageError(f"this is {name}; save the table as CSV or Parquet")
        if content.startswith(b"PAR1"):
            return _read_parquet(content, max_bytes)
        return _read_csv(content, target, max_bytes)
    except (UnicodeError, pa.ArrowException, *ARCHIVE_ERRORS) as error:
        if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
            raise UsageError('this is not UTF-8 text; save it as "CSV UTF-8"') from None
        raise UsageError(f"cannot read the table: {str(error)[:200]!r}") from None


def _check_size(byte_count: int, max_bytes: int) -> None:
    if byte_count > max_bytes:
        raise UsageError(f"the table exceeds the limit of {max_bytes >> 20} MiB")


def _open_single_member(archive: zipfile.ZipFile) -> Any:
    names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
    if len(names) != 1:
        raise UsageError(f"the ZIP archive must contain one table, but has {len(names)} files")
    return archive.open(names[0])


def _read_parquet(content: bytes, max_bytes: int) -> Cells:
    metadata = pa.parquet.read_metadata(pa.BufferReader(content))
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    _check_size(sum(group.total_byte_size for group in groups), max_bytes)
    _check_size(2 * metadata.num_rows * metadata.num_columns, max_bytes)  # its minimum size as CSV
    # Text stays dictionary-encoded, since many rows may repeat a long value.
    indices = range(metadata.num_columns)
    table = pa.parquet.ParquetFile(pa.BufferReader(content), read_dictionary=indices).read()
    header = ["" if name.startswith("__index_level_") else name for name in table.column_names]
    return Cells(header, table.columns, 1 + np.arange(len(table)))


def _read_csv(content: bytes, target: str, max_bytes: int) -> Cells:
    delimiter, header_row, title_lines, header, column_count = _find_header(content, target)
    _check_size(max(map(content.count, b"\r\n")) * column_count, max_bytes)  # with rows padded
    names = [str(index) for index in range(column_count + 1)]
    # The header row is parsed too, so that a table without data rows is not an Arrow error.
    table = pa.csv.read_csv(
        pa.BufferReader(content),
        pa.csv.ReadOptions(
            use_threads=False, block_size=BLOCK_BYTES, skip_rows=title_lines, column_names=names
        ),
        pa.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            pad_short_rows=True,
        ),
        pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )[1:]
    width = max(number for number, name in enumerate(header, 1) if name)
    is_data = _has_text(table.columns)
    is_ragged = np.asarray(table[width - 1].is_null()) | _has_text(table.columns[width:])
    row_numbers = header_row + 1 + np.arange(len(table))
    for i in np.flatnonzero(is_data & is_ragged)[:1]:
        cell_count = sum(column[i].is_valid for column in table.columns)
        raise UsageError(f"row {row_numbers[i]} has {cell_count} cells, but the header has {width}")
    columns = table.filter(is_data).columns
    return Cells(header, columns, row_numbers[is_data], f"row {header_row}", delimiter)


def _find_header(content: bytes, target: str) -> tuple[str, int, int, list[str], int]:
    """Return the delimiter, the header's row number, lines above it and names, and the width."""
    candidates = []
    for delimiter in DELIMITERS:
        text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", newline="")
        reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
        rows = (row for row in enumerate(reader, 1) if any(map(str.strip, row[1])))
        # With the wrong delimiter, a wide row exceeds the field size limit.
        with suppress(csv.Error):
            for row, cells in islice(rows, MAX_TITLE_ROWS):
                names = [cell.strip() for cell in cells]
                if (name_count := sum(map(bool, names))) > 1:
                    lacks_target = normalize_name(target) not in map(normalize_name, names)
                    rank = lacks_target, -name_count * lacks_target, row
                    title_lines = reader.line_num - 1 - "".join(cells).count("\n")
                    candidates.append((rank, delimiter, title_lines, names))
    if not candidates:
        raise UsageError("found no columns; separate them by commas, semicolons or tabs")
    (*_, row), delimiter, title_lines, header = min(candidates, key=lambda entry: entry[0])
    first_rows = [names for _, mark, _, names in candidates if mark == delimiter]
    if isinstance(normalize_label(target), float) and _is_data_row(header, first_rows):
        raise UsageError(
            f"found no header row: row {row} is data ({format_names(header)})."
            " Add a row of column names, and give one of them as --target"
        )
    return delimiter, row, title_lines, header, max(map(len, first_rows))


def _is_data_row(cells: list[str], rows: list[list[str]]) -> bool:
    """Return whether `cells`, one of `rows`, is data and not a header with numeric names."""
    rows = [row for row in rows if len(row) >= len(cells)]
    if cells is not rows[0]:
        return True
    keys = [None if is_missing(cell) else normalize_label(cell) for cell in cells]
    keys_below = map(normalize_label, rows[:2][-1])
    if (str, float) in zip(map(type, keys), map(type, keys_below)):
        return False
    # Numeric names are consecutive: pandas' default names, or years.
    numbers = [key for key in keys if isinstance(key, float)]
    return len(numbers) < 2 or 1 < numbers[0] < 1000 or any(np.diff(numbers) != 1)


def _has_text(columns: list[pa.ChunkedArray]) -> Any:
    """Return the mask of the rows in which one of `columns` is not blank."""
    joined = pc.binary_join_element_wise(*columns, " ", " ", null_handling="replace")
    return ~np.asarray(pc.utf8_is_space(joined))
