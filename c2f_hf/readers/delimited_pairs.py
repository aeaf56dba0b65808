"""The rows of pairs in CSV or TSV, where a program can hold the separator."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import accumulate

from ..errors import InputError
from ..files.delimited import Row, read_delimited
from .columns import Wanted, find_header

_QUOTED = re.compile(r'"[^"]*(?:"|$)')


def read_delimited_pairs(text: str, wanted: Wanted, note: Callable[[str], None]) -> list[Row]:
    rows, separator = read_delimited(
        text, lambda first_rows: find_header(first_rows, wanted) is not None
    )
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
