"""Formats whose rows carry their column names: JSON, JSON Lines and Arrow tables."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from ..errors import InputError
from .columns import Row
from .delimited import lines_of


class _Spelled(float):
    """A JSON number that remembers how it was written."""

    def __init__(self, spelling: str) -> None:
        self.spelling = spelling

    def __str__(self) -> str:
        return self.spelling


def read_json(text: str) -> tuple[list[Row], bool]:
    """The rows of JSON or JSON Lines, and whether the first is a header."""
    try:
        document = json.loads(text, parse_float=_Spelled, strict=False)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise InputError(f"line {error.lineno} is not valid JSON: {error.msg}") from None
        return tabulate(_json_lines(text))
    return tabulate(enumerate(_records_in(document), 1))


def _json_lines(text: str) -> Iterable[tuple[int, Any]]:
    for number, line in enumerate(lines_of(text), 1):
        if line.strip():
            try:
                yield (
                    number,
                    json.loads(line.strip().removesuffix(","), parse_float=_Spelled, strict=False),
                )
            except json.JSONDecodeError as error:
                raise InputError(f"line {number} is not valid JSON: {error.msg}") from None


def _records_in(document: Any) -> list[Any]:
    """The list of rows in an array, in a wrapper such as `{"data": [...]}`, or in columns."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    lists = {key: value for key, value in document.items() if isinstance(value, list) and value}
    tables = [key for key, value in lists.items() if all(isinstance(item, dict) for item in value)]
    is_columns = len(lists) == len(document) > max(1, len(tables))
    if is_columns and len(set(map(len, lists.values()))) == 1:
        return [dict(zip(lists, cells, strict=True)) for cells in zip(*lists.values(), strict=True)]
    if len(tables) > 1:
        raise InputError(f"holds several lists of rows ({', '.join(tables)}): save one to a file")
    return lists[tables[0]] if tables else [document]


def tabulate(records: Iterable[tuple[int, Any]]) -> tuple[list[Row], bool]:
    """Numbered objects as a header and rows, or numbered arrays as rows."""
    columns: dict[str, None] = {}
    numbered = [(number, record) for number, record in records if record is not None]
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


def read_arrow(records: Iterable[Mapping[str, Any]]) -> tuple[list[Row], bool]:
    return tabulate(enumerate(map(_without_nulls, records), 1))


def _without_nulls(value: Any) -> Any:
    # Arrow gives every object of a column all the keys that any of them has, padded with nulls.
    if isinstance(value, Mapping):
        return {key: _without_nulls(member) for key, member in value.items() if member is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def _text(value: Any) -> str:
    if isinstance(value, (dict, list, bool)):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, bytes):
        return value.decode("utf-8", "surrogateescape")
    return "" if value is None else str(value).replace("\r\n", "\n")
