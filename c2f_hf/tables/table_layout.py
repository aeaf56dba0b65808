"""Finding a table among the rows of a file: its header, and what stands above and below it."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from ..errors import MAX_NAMES, InputError, check_limit, shortened
from ..files.delimited import Row
from .cell_dates import read_dates
from .cell_numbers import NumberColumn, is_placeholder
from .totals import is_total

_SAMPLE = 200  # rows
_MOST_TITLES = 8  # rows as wide as the table that may stand above its header
_is_year = re.compile(r"(?:19|20)\d\d").fullmatch
_is_unit = re.compile(r"\W*|\W*[^\W\d]{1,5}(?:/\w{1,3}|[²³23])?\W*").fullmatch


def find_table(rows: list[Row], note: Callable[[str], None]) -> tuple[list[str], list[Row]]:
    """The columns' names, and the rows of data. None of `rows` is empty."""
    if not rows:
        raise InputError("it is empty")
    typed = _typed_columns(rows[-_SAMPLE:])
    start = _header_place(rows, typed)
    header = rows[start]
    body = [row for row in rows[start + 1 :] if row.cells != header.cells]
    if not body:
        raise InputError("it has no rows below its header")
    _check_names(header, body, typed)
    if start:
        note(f"rows above row {header.number} were skipped as a title")
    if body[1:] and _holds_units(body[0], typed):
        note(f"row {body.pop(0).number} was skipped, as it holds units")
    while body[1:] and _is_footnote(body[-1], header, body, typed):
        note(f"row {body.pop().number} was skipped as a footnote")
    if second := next((row for row in body if _is_another_header(row, typed)), None):
        raise InputError(
            f"row {second.number} seems to start a second table: give each its own file"
        )
    check_limit(width := len(header.cells), MAX_NAMES - 1, "it", "columns")
    if long := next((row for row in body if "".join(row.cells[width:]).strip()), None):
        raise InputError(
            f"row {long.number} has {len(long.cells)} cells where {width} are expected: "
            "put quotes around a cell that contains the separator"
        )
    while not header.cell(width - 1).strip() and not any(r.cell(width - 1).strip() for r in body):
        width -= 1
    return unique_names(header.cells[:width]), body


def unique_names(cells: Sequence[str]) -> list[str]:
    names: dict[str, str] = {}
    for number, cell in enumerate(cells, 1):
        name = " ".join(cell.split()) or f"column {number}"
        while name.lower() in names:
            name += f" {number}"
        names[name.lower()] = name
    return list(names.values())


def _kind(cell: str) -> str:
    if not any(map(str.isdigit, cell)):
        return "" if is_placeholder(cell.strip()) else "text"
    if any(read_dates([cell.strip()])):
        return "date"
    return "number" if NumberColumn([cell]).marks else "text"


def _typed_columns(rows: Sequence[Row]) -> dict[int, str]:
    """The kind of each column that holds numbers or dates. A header is not counted against that."""
    kinds = {}
    for column in range(min(max(len(row.cells) for row in rows), MAX_NAMES)):
        counts = Counter(_kind(row.cell(column)) for row in rows)
        kind = max(("number", "date"), key=counts.__getitem__)
        if counts[kind] >= max(counts["text"] - 1, 1):
            kinds[column] = kind
    return kinds


def _header_place(rows: list[Row], typed: dict[int, str]) -> int:
    """That of the first row of names that spans the table, unless a fuller one follows it."""
    usual = sorted(row.filled for row in rows[:_SAMPLE])[len(rows[:_SAMPLE]) * 2 // 3]
    width = Counter(len(row.cells) for row in rows[:_SAMPLE]).most_common(1)[0][0]
    wide = [k for k, row in enumerate(rows[:_SAMPLE]) if row.filled > usual / 2]
    wide = [k for k in wide if len(rows[k].cells) >= min(width, usual)] or wide
    if not typed or _is_series(rows[wide[0]], rows[wide[0] + 1 :], typed):
        return wide[0]
    named = [k for k in wide[:_MOST_TITLES] if _holds_names(rows[k], typed)]
    start = named[0] if named else wide[0]
    while start + 1 in named and len({*rows[start + 1].cells} - {""}) > len(
        {*rows[start].cells} - {""}
    ):
        start += 1
    return start


def _holds_names(row: Row, typed: dict[int, str]) -> bool:
    kinds = {column: _kind(row.cell(column)) for column in typed}
    return "text" in kinds.values() and not any(kinds[k] == kind for k, kind in typed.items())


def _like_data(row: Row, typed: dict[int, str]) -> dict[int, str]:
    """The cells of a row that are numbers or dates, as those of their columns are."""
    return {k: row.cell(k).strip() for k, kind in typed.items() if _kind(row.cell(k)) == kind}


def _is_series(row: Row, body: Sequence[Row], typed: dict[int, str]) -> bool:
    """Whether numbers name its columns: years above other numbers, or 1, 2, 3 and so on."""
    cells = _like_data(row, typed)
    if not cells or not all(map(str.isdecimal, cells.values())):
        return False
    if all(map(_is_year, cells.values())):
        is_above_years = any(_is_year(below.cell(k).strip()) for below in body[:3] for k in cells)
        return not is_above_years and not any(_holds_names(below, typed) for below in body[:3])
    numbers = [int(cell[:9]) for cell in cells.values()]
    return len(numbers) > 3 and numbers in ([*range(len(numbers))], [*range(1, len(numbers) + 1)])


def _check_names(header: Row, body: Sequence[Row], typed: dict[int, str]) -> None:
    """The first row of a file with no header is like those below it."""
    alike = [] if _is_series(header, body, typed) else [*_like_data(header, typed).values()]
    for k, cell in enumerate(header.cells if not typed else ()):
        if cell.strip() and any(row.cell(k) == cell for row in body[:_SAMPLE]):
            alike.append(cell)
    if alike:
        raise InputError(
            f"it has no header: row {header.number} holds {shortened(alike[0])}, like the rows "
            "below. Add a first row that names the columns"
        )


def _holds_units(row: Row, typed: dict[int, str]) -> bool:
    """Such as `-, kg, $`: no data at all, and no more than a mark above the columns of text."""
    others = [cell for k, cell in enumerate(row.cells) if k not in typed]
    is_bare = all(not _kind(cell) or cell.strip().lower() in ("unit", "units") for cell in others)
    units = [row.cell(k).strip() for k in typed]
    return is_bare and all(map(_is_unit, units)) and not all(map(is_placeholder, units))


def _is_footnote(row: Row, header: Row, body: Sequence[Row], typed: dict[int, str]) -> bool:
    """A lone first cell that is unlike its column's: no number among numbers, or a remark."""
    text = row.cell(0).strip()
    if row.filled > 1 or not text or header.filled < 2:
        return False
    if 0 in typed:
        return _kind(text) != typed[0]
    longest = max(len(other.cell(0).split()) for other in body[:_SAMPLE] if other is not row)
    is_remark = re.search(r"^[#*(]|:\s|^\d+ (?:rows|records)", text) or is_total(text)
    return bool(is_remark) or len(text.split()) > longest + 1


def _is_another_header(row: Row, typed: dict[int, str]) -> bool:
    cells = [row.cell(k) for k in typed]
    has_digits = any(map(str.isdigit, "".join(cells)))
    return len(set(cells)) > 1 and not has_digits and all(_kind(cell) == "text" for cell in cells)
