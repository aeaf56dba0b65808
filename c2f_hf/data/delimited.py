"""CSV and TSV: working out the separator and the quoting, and cutting the text into rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable
from itertools import accumulate

from ..errors import InputError, check_limit
from ..text.language import share
from .columns import Row, Wanted, find_header

MAX_LINE = 1_000_000  # characters

_SEPARATORS = "\t,;|"
_SAMPLE = 200_000  # characters from which the separator is told
_QUOTED = re.compile(r'"[^"]*(?:"|$)')
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)


def lines_of(text: str) -> list[str]:
    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        check_limit(len(line), MAX_LINE, f"line {number}", "characters")
    return lines


def read_delimited(text: str, wanted: Wanted, note: Callable[[str], None]) -> list[Row]:
    """The non-empty rows, each numbered by the line on which it starts."""
    lines_of(text)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    if declared := _DECLARED.match(text):
        separator, text = declared[1], "\n" + text[declared.end() :]
    else:
        separator = _find_separator(text[:_SAMPLE], wanted)
    rows = _split_tabs(text) if separator == "\t" else _split(text, separator, strict=True)
    _check_for_cuts(rows, text, separator, wanted, note)
    return rows


def _check_for_cuts(
    rows: list[Row], text: str, separator: str, wanted: Wanted, note: Callable[[str], None]
) -> None:
    """A separator inside an unquoted cell cuts a program short, which a spare column hides."""
    header = find_header(rows, wanted)
    body = rows if header is None else rows[header + 1 :]
    widths = Counter(len(row.cells) for row in body)
    if (
        not body
        or (width := widths.most_common(1)[0][0] if header is None else len(rows[header].cells)) < 2
    ):
        return
    is_padded = min(widths) == width  # every row has all its separators, so one more is a cut
    lines = text.split("\n")
    spaced = {
        row.number for row in body if f"{separator} " in _QUOTED.sub("", lines[row.number - 1])
    }
    if separator == "\t" or len(spaced) > len(body) / 2:
        spaced = set()  # it is this file's style
    doubtful = []
    for row in body:
        extra = row.cells[width:]
        has_spare = width > 2 and len(row.cells) > min(widths) >= 2
        if "".join(extra).strip() or (extra and is_padded and any(row.cells[2:])):
            problem = f"has {len(row.cells)} cells where {width} are expected"
        elif width > 2 and (_splits_brackets(row) or (has_spare and row.number in spaced)):
            problem = "has a cell that seems to run on into the next"
        else:
            doubtful += [row.number] * (has_spare and not extra and bool(row.cells[-1].strip()))
            continue
        raise InputError(
            f"row {row.number} {problem}: put quotes around a cell that contains {separator!r}"
        )
    if doubtful:
        note(
            f"row {doubtful[0]} has more cells than some others, which were read as columns: "
            f"if a cell there contains {separator!r}, put quotes around it"
        )


def _splits_brackets(row: Row) -> bool:
    """Whether a cell leaves a bracket open that the next cells close."""
    depths = list(
        accumulate(sum(map(c.count, "([{")) - sum(map(c.count, ")]}")) for c in row.cells)
    )
    return max(depths) > 0 == depths[-1]


def _find_separator(sample: str, wanted: Wanted) -> str:
    """The one that reveals a header, or else cuts the most rows into the same number of cells."""
    regularity = {}
    for separator in _SEPARATORS:
        rows = _split_tabs(sample) if separator == "\t" else _split(sample, separator, strict=False)
        if find_header(rows, wanted) is not None:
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
    always_quoted = share(c.startswith('"') for row in plain for c in row.cells if c) > 0.6
    return quoted if needed_quotes or always_quoted else plain
