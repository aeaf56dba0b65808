"""The rows of JSON or JSON Lines, in any of the layouts that programs write."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from ..errors import InputError
from .delimited import lines_of
from .spelled_json import load_json


def json_records(
    text: str,
    is_header: Callable[[list[str]], bool] = lambda names: False,
    is_one_row: Callable[[dict[str, Any]], bool] = lambda document: False,
) -> Iterator[tuple[int, Any]]:
    """Each row, with its number or its line.

    Args:
        is_header: Whether these are known to be the names of columns.
        is_one_row: Whether a document is known to be a single row.
    """
    try:
        document = load_json(text)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise InputError(f"line {error.lineno} is not valid JSON: {error.msg}") from None
        return _json_lines(text)
    if isinstance(document, dict) and not is_one_row(document):
        document = _records_in(document, is_header)
    return enumerate(document if isinstance(document, list) else [document], 1)


def _json_lines(text: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines_of(text), 1):
        if line.strip():
            try:
                yield number, load_json(line.strip().removesuffix(","))
            except ValueError as error:
                reason = getattr(error, "msg", error)
                raise InputError(f"line {number} is not valid JSON: {reason}") from None


def _records_in(document: dict[str, Any], is_header: Callable[[list[str]], bool]) -> list[Any]:
    """The rows in a wrapper such as `{"data": [...]}`, or as pandas writes them."""
    if document and all(isinstance(value, dict) for value in document.values()):
        return _keyed_records(document, is_header)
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
    if len(lists) > 1 and is_header(list(lists)):
        raise InputError(f"has columns of different lengths ({', '.join(lists)})")
    return lists[tables[0]] if tables else [document]


def _keyed_records(document: dict[str, dict], is_header: Callable[[list[str]], bool]) -> list[dict]:
    """The rows of `{row: {column: cell}}` or of `{column: {row: cell}}`."""
    outer, inner = list(document), list({key: 0 for cells in document.values() for key in cells})

    def rank(names: list[str]) -> tuple[bool, bool]:
        return is_header(names), not all(map(str.isdecimal, names))

    if rank(outer) == rank(inner):
        one, other = (", ".join(names[:3]) for names in (outer, inner))
        raise InputError(f"its columns could be ({one}) or ({other}): save it as a list of rows")
    if rank(inner) > rank(outer):
        return list(document.values())
    return [{column: cells.get(row) for column, cells in document.items()} for row in inner]
