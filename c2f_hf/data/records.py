"""Formats whose rows carry their column names: JSON, JSON Lines and Arrow tables."""

import json
import math
from collections.abc import Iterable, Mapping
from typing import Any

from datasets import ClassLabel, Dataset

from ..errors import InputError
from ..files.delimited import Row, lines_of
from ..languages.spelled_json import dump_json, load_json
from .chats import is_chat
from .columns import Wanted, find_header

Rows = tuple[list[Row], bool]  # with whether the first is a header


def read_json(text: str, wanted: Wanted) -> Rows:
    """The rows of JSON or JSON Lines."""
    try:
        document = load_json(text)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise InputError(f"line {error.lineno} is not valid JSON: {error.msg}") from None
        return _tabulate(_json_lines(text))
    return _tabulate(enumerate(_records_in(document, wanted), 1))


def read_dataset(dataset: Dataset) -> Rows:
    rows = (_plain(row, dataset.features) for row in dataset.with_format(None))
    return _tabulate(enumerate(rows, 1))


def _json_lines(text: str) -> Iterable[tuple[int, Any]]:
    for number, line in enumerate(lines_of(text), 1):
        if line.strip():
            try:
                yield number, load_json(line.strip().removesuffix(","))
            except ValueError as error:
                reason = getattr(error, "msg", error)
                raise InputError(f"line {number} is not valid JSON: {reason}") from None


def _records_in(document: Any, wanted: Wanted) -> list[Any]:
    """The rows in an array, in a wrapper such as `{"data": [...]}`, or as pandas writes them."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if any(map(is_chat, document.values())):
        return [document]
    if document and all(isinstance(value, dict) for value in document.values()):
        return _keyed_records(document, wanted)
    lists = {key: value for key, value in document.items() if isinstance(value, list) and value}
    grids = [value for value in lists.values() if all(isinstance(item, list) for item in value)]
    if len(grids) == 1 and "columns" in lists:
        if any(len(row) != len(lists["columns"]) for row in grids[0]):
            raise InputError("has rows that are not as long as its list of columns")
        return [dict(zip(map(str, lists["columns"]), row, strict=True)) for row in grids[0]]
    tables = [key for key, value in lists.items() if all(isinstance(item, dict) for item in value)]
    is_columns = len(lists) == len(document) > max(1, len(tables))
    if is_columns and len(set(map(len, lists.values()))) == 1:
        return [dict(zip(lists, cells, strict=True)) for cells in zip(*lists.values(), strict=True)]
    if len(tables) > 1:
        raise InputError(f"holds several lists of rows ({', '.join(tables)}): save one to a file")
    if len(lists) > 1 and find_header([Row(0, list(lists))], wanted) is not None:
        raise InputError(f"has columns of different lengths ({', '.join(lists)})")
    return lists[tables[0]] if tables else [document]


def _keyed_records(document: dict[str, dict], wanted: Wanted) -> list[dict]:
    """The rows of `{row: {column: cell}}` or of `{column: {row: cell}}`."""
    outer, inner = list(document), list({key: 0 for cells in document.values() for key in cells})

    def rank(names: list[str]) -> tuple[bool, bool]:
        is_header = find_header([Row(0, names)], wanted) is not None
        return is_header, not all(map(str.isdecimal, names))

    if rank(outer) == rank(inner):
        one, other = (", ".join(names[:3]) for names in (outer, inner))
        raise InputError(
            f"its columns could be ({one}) or ({other}): "
            "choose two with --utterance-column and --target-column"
        )
    if rank(inner) > rank(outer):
        return list(document.values())
    return [{column: cells.get(row) for column, cells in document.items()} for row in inner]


def _tabulate(records: Iterable[tuple[int, Any]]) -> Rows:
    """Numbered objects as a header and rows, or numbered arrays as rows."""
    columns: dict[str, None] = {}
    numbered = [
        (number, {"messages": record} if is_chat(record) else record)
        for number, record in records
        if record is not None
    ]
    for number, record in numbered:
        if not isinstance(record, (dict, list)) or type(record) is not type(numbered[0][1]):
            raise InputError(f"row {number} is not an object with an utterance and a target")
        if isinstance(record, dict):
            columns.update(dict.fromkeys(record))
    rows = [
        Row(number, [_text(value) for value in (map(record.get, columns) if columns else record)])
        for number, record in numbered
    ]
    header = [Row(0, list(columns))] if columns else []
    return header + [row for row in rows if row.filled], bool(columns)


def _plain(value: Any, feature: Any) -> Any:
    """With class labels by name, and without the nulls with which Arrow pads a column's objects."""
    if isinstance(value, Mapping):
        features = feature if isinstance(feature, Mapping) else {}
        return {k: _plain(v, features.get(k)) for k, v in value.items() if v is not None}
    if isinstance(value, list):
        return [_plain(item, getattr(feature, "feature", None)) for item in value]
    if isinstance(feature, ClassLabel) and value is not None:
        return feature.int2str(value) if value >= 0 else None  # -1 marks a row with no label
    return value


def _text(value: Any) -> str:
    if isinstance(value, (dict, list, bool)):
        return dump_json(value)
    if isinstance(value, bytes):
        return value.decode("utf-8", "surrogateescape")
    is_missing = value is None or (isinstance(value, float) and math.isnan(value))
    return "" if is_missing else str(value).replace("\r\n", "\n")
