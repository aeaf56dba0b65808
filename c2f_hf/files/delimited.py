"""CSV and TSV: working out the separator and the quoting, and cutting the text into rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from ..errors import InputError, check_limit

MAX_LINE = 1_000_000  # characters

_SEPARATORS = "\t,;|"
_SAMPLE = 200_000  # characters from which the separator is told
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)


class Unusable(str):
    """A cell that is refused if it is read as an utterance or a target."""

    cause: str

    def __new__(cls, text: str, cause: str) -> "Unusable":
        cell = super().__new__(cls, text)
        cell.cause = cause
        return cell


class Row(NamedTuple):
    number: int  # as the user's editor shows it
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def lines_of(text: str) -> list[str]:
    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        check_limit(len(line), MAX_LINE, f"line {number}", "characters")
    return lines


def read_delimited(text: str, has_header: Callable[[list[Row]], bool]) -> tuple[list[Row], str]:
    """The non-empty rows, each numbered by the line on which it starts, and their separator.

    `has_header` says whether rows show a header that is known by its names.
    """
    lines_of(text)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    if declared := _DECLARED.match(text):
        separator, text = declared[1], "\n" + text[declared.end() :]
    else:
        separator = _find_separator(text[:_SAMPLE], has_header)
    rows = _split_tabs(text) if separator == "\t" else _split(text, separator, strict=True)
    return rows, separator


def _find_separator(sample: str, has_header: Callable[[list[Row]], bool]) -> str:
    """The one that reveals a header, or else cuts the most rows into the same number of cells."""
    regularity = {}
    for separator in _SEPARATORS:
        rows = _split_tabs(sample) if separator == "\t" else _split(sample, separator, strict=False)
        if has_header(rows):
            return separator
        widths = Counter(len(row.cells) for row in rows if row.filled > 1)
        # Cutting at the wrong character leaves the ends of quoted cells as stray quotes.
        tidy = separator == "\t" or _can_split(sample.rpartition('"\n')[0] + '"', separator)
        regularity[separator] = (
            round(max(widths.values(), default=0) / max(len(rows), 1), 2),
            tidy,
        )
    best, second = sorted(regularity, key=regularity.__getitem__, reverse=True)[:2]
    if regularity[best][0] < 0.5:
        return "\t"  # a few commas don't make a second column
    if best != "\t" and regularity[best] == regularity[second]:
        raise InputError(
            f"could be separated by {best!r} or by {second!r}: "
            f"add a header row, or a first line such as sep={best}"
        )
    return best


def _can_split(text: str, separator: str) -> bool:
    try:
        _split(text, separator, strict=True)
    except InputError:
        return text == '"'
    return True


def _split(text: str, separator: str, *, strict: bool) -> list[Row]:
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, strict=strict, skipinitialspace=separator != " "
    )
    rows, number = [], 1
    try:
        for cells in reader:
            rows.append(Row(number, cells))
            number = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise InputError(
                f"row {number} has a stray or unclosed quote ({error}): "
                "quote the whole cell, and double the quotes inside it"
            ) from None
    return [row for row in rows if row.filled]


def _split_tabs(text: str) -> list[Row]:
    """Quotes in TSV are text, unless the file shows that a spreadsheet put them there."""
    plain = [Row(number, line.split("\t")) for number, line in enumerate(text.split("\n"), 1)]
    plain = [row for row in plain if row.filled]
    if '"' not in text:
        return plain
    cell = r'(?:"(?:[^"]|"")*+"|[^"\t\n]*+)'
    if not re.fullmatch(rf"{cell}(?:[\t\n]{cell})*+", text):
        return plain
    quoted = _split(text, "\t", strict=False)
    if len(quoted) < len(plain):  # cells of several lines, unless every line was a whole row
        return plain if len({len(row.cells) for row in plain}) == 1 else quoted
    needed_quotes = any('"' in cell or "\t" in cell for row in quoted for cell in row.cells)
    in_quotes = [cell.startswith('"') for row in plain for cell in row.cells if cell]
    always_quoted = sum(in_quotes) > 0.6 * len(in_quotes)
    return quoted if needed_quotes or always_quoted else plain
