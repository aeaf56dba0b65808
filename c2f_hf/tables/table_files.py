"""The tables of a CSV, Excel, JSON or Parquet file, as rows of text."""

import io
import zipfile
from collections.abc import Callable, Iterable
from decimal import Decimal
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import MAX_NAMES, MAX_TABLE_BYTES, InputError, check_limit, first_line
from ..files.delimited import Row, read_delimited
from ..files.json_rows import json_records
from ..files.sheets import read_sheets
from ..files.spelled_json import JsonNumber, dump_json
from ..files.text_encodings import decode, without_fence
from .table_layout import find_table, unique_names

SUFFIXES = ".csv .tsv .tab .txt .xlsx .xlsm .xls .json .jsonl .ndjson .parquet .pq".split()

_MOST_UNPACKED = 8 * MAX_TABLE_BYTES  # of a compressed file
_MOST_CELLS = MAX_TABLE_BYTES // 2  # as many as the largest CSV file can hold


class TextTable(NamedTuple):
    """A cell that the file itself types as a number is a `JsonNumber`."""

    name: str
    columns: list[str]
    rows: list[Row]
    separator: str = ""


def read_tables(path: Path, note: Callable[[str], None]) -> list[TextTable]:
    """A table is named after the file, or after its sheet if a workbook has several."""
    check_limit(path.stat().st_size, MAX_TABLE_BYTES, "it", "bytes")
    content, name = path.read_bytes(), path.stem.encode(errors="replace").decode()
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("it is an old or password-protected Excel file: save it as .xlsx or CSV")
    if content.startswith(b"PK\x03\x04"):
        return _from_workbook(content, name, note)
    if content.startswith(b"PAR1"):
        return [_from_records(name, _parquet_records(content))]
    text = without_fence(decode(content, None, lambda message: note(message.split(";")[0])))
    if "json" in path.suffix.lower():
        return [_from_records(name, (record for _, record in json_records(text)))]
    rows, separator = read_delimited(text, _is_sparse_table)
    return [TextTable(name, *find_table(rows, note), separator)]


def _is_sparse_table(rows: list[Row]) -> bool:
    """Whether all rows have the header's separators, though most fill only one cell."""
    is_regular = rows and {len(row.cells) for row in rows[:-1]} == {rows[0].filled} != {1}
    return bool(is_regular) and 2 * sum(row.filled < 2 for row in rows) > len(rows)


def _from_workbook(content: bytes, name: str, note: Callable[[str], None]) -> list[TextTable]:
    _require("openpyxl")
    if zipfile.is_zipfile(file := io.BytesIO(content)):
        unpacked = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
        check_limit(unpacked, _MOST_UNPACKED, "unpacked, it", "bytes")
    sheets = {title: rows for title, rows in read_sheets(content).items() if rows}
    wide = {t: rows for t, rows in sheets.items() if sum(row.filled > 1 for row in rows) > 1}
    if len(sheets := wide or sheets) < 2:
        return [TextTable(name, *find_table(next(iter(sheets.values()), []), note))]
    tables, faults = [], []
    for title, rows in sheets.items():
        try:
            tables.append(TextTable(title, *find_table(rows, note)))
        except InputError as error:
            faults.append(f"the sheet {title!r} can't be used: {error}")
    if not tables:
        raise InputError(faults[0])
    for fault in faults:
        note(fault)
    return tables


def _parquet_records(content: bytes) -> list[dict[str, Any]]:
    _require("pyarrow")
    try:
        file = import_module("pyarrow.parquet").ParquetFile(io.BytesIO(content))
        cells = file.metadata.num_rows * file.metadata.num_columns
        # pandas keeps its index in a column such as __index_level_0__.
        names = [name for name in file.schema_arrow.names if not name.startswith("__")]
        records = file.read(names).to_pylist() if cells <= _MOST_CELLS else []
    except (import_module("pyarrow").ArrowException, OSError, ValueError) as error:
        raise InputError(f"it is not a readable Parquet file ({first_line(error)})") from None
    check_limit(cells, _MOST_CELLS, "it", "cells")
    return records


def _from_records(name: str, records: Iterable[Any]) -> TextTable:
    flat = []
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(f"row {number} is not an object that names its columns")
        flat.append(_flat(record))
    if not (keys := list({key: None for record in flat for key in record})):
        raise InputError("it has no rows")
    check_limit(len(keys), MAX_NAMES - 1, "it", "columns")
    check_limit(len(keys) * len(flat), _MOST_CELLS, "it", "cells")
    rows = [Row(k, [_text(record.get(key)) for key in keys]) for k, record in enumerate(flat, 1)]
    return TextTable(name, unique_names(keys), rows)


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """`{"address": {"city": …}}` makes the column `address city`."""
    flat: dict[str, Any] = {}
    for key, value in record.items():
        flat |= (
            _flat(value, f"{prefix}{key} ") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or value != value:  # NaN
        return ""
    if isinstance(value, bool | int | float | Decimal):
        return JsonNumber(value + 0)
    if isinstance(value, list):
        return dump_json(value)
    return str(value).removesuffix(" 00:00:00")


def _require(library: str) -> None:
    if not find_spec(library):  # an exported parser does without them
        raise InputError(f"reading it needs {library}: pip install {library}")
