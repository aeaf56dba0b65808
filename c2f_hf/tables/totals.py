"""Finding the rows of a table that add up the others."""

import math
import re
from collections import Counter
from collections.abc import Sequence

Cell = str | float | None

_TOTAL = "totals?|totale|totaal|sums?|summe|somme|suma|gesamt(?:summe)?|итого|всего|合计|合計|总计"
is_total = re.compile(rf"(?i)(?:.*\W)?(?:sub)?(?:{_TOTAL})\b.*|(?:over)?all\b.*").fullmatch
_is_bare_total = re.compile(rf"(?i)\W*(?:{_TOTAL})\W*").fullmatch
# These are nobody's name, as `Total` may be.
_is_surely_total = re.compile(r"(?i)\W*(?:(?:grand |sub-? ?)totals?|totals|total:)\W*").fullmatch
_is_average = re.compile(r"(?i)\W*(?:average|avg|mean)\W*").fullmatch
_LONGEST_LABEL = 40
_ROUNDING = 0.005  # by which a sum may be off under a bare label
_FEWEST_UNLABELLED = 3  # rows above one that is known for a total by its sums alone


def total_rows(rows: Sequence[Sequence[Cell]], *, trusts_labels: bool) -> list[int]:
    """The places of the totals, subtotals and averages.

    Half of such a row's numbers add up all the rows, or those since the last subtotal. With
    `trusts_labels`, `Grand total` needs no such proof. `Total` does, since it is also a company.
    """
    texts = {c for row in rows for c in row if isinstance(c, str) and len(c) <= _LONGEST_LABEL}
    labels = {text for text in texts if is_total(text) or _is_average(text)}
    whole, part, found = _Sums(), _Sums(), []
    for row in rows if labels else ():
        if labels.isdisjoint(row):
            whole.add(row)
    for k, row in enumerate(rows):
        label = next((str(cell) for cell in row if cell in labels), None) if labels else None
        if label is None:
            is_last = k == len(rows) - 1 and k >= _FEWEST_UNLABELLED
            is_found = is_last and _is_unlabelled_total(row, part)
        else:
            is_evident = trusts_labels and _is_evident(row, label, whole)
            is_found = is_evident or part.fit(row, label) or whole.fit(row, label)
        if is_found:
            found.append(k)
            part = _Sums()
        else:
            part.add(row)
    return found


class _Sums:
    """Those of the columns of some rows."""

    def __init__(self) -> None:
        self._rows: list[Sequence[Cell]] = []  # that are yet to be added up
        self._sums, self._numbers, self._gaps = dict[int, float](), Counter[int](), set[int]()

    def add(self, row: Sequence[Cell]) -> None:
        self._rows.append(row)

    def _catch_up(self) -> None:
        for k, cells in enumerate(zip(*self._rows, strict=True)):
            numbers = [cell for cell in cells if isinstance(cell, int | float)]
            self._sums[k] = self._sums.get(k, 0) + sum(numbers)
            self._numbers[k] += len(numbers)
            self._gaps.update([k] if None in cells else [])
        self._rows = []

    def matches(self, row: Sequence[Cell], label: str = "") -> list[bool]:
        """For each number of a row, whether it is its column's sum, or the mean that is named."""
        self._catch_up()
        slack = _ROUNDING if _is_bare_total(label) or _is_average(label) else 1e-9
        fewest = 1 if "total" in label.lower() and slack < _ROUNDING else 2
        return [
            self._numbers[k] >= fewest
            and math.isclose(
                cell, self._sums[k] / (self._numbers[k] if _is_average(label) else 1), rel_tol=slack
            )
            for k, cell in enumerate(row)
            if isinstance(cell, int | float) and cell
        ]

    def fit(self, row: Sequence[Cell], label: str) -> bool:
        matches = self.matches(row, label)
        return any(matches) and 2 * sum(matches) >= len(matches)

    def lacks_usual_text(self, row: Sequence[Cell]) -> bool:
        self._catch_up()
        usual = (k for k in self._sums if not self._numbers[k] and k not in self._gaps)
        return any(row[k] is None for k in usual)


def _is_evident(row: Sequence[Cell], label: str, others: _Sums) -> bool:
    is_only_text = sum(isinstance(cell, str) for cell in row) == 1
    is_bare = _is_bare_total(label) and is_only_text and others.lacks_usual_text(row)
    return bool(_is_surely_total(label) or is_bare)


def _is_unlabelled_total(row: Sequence[Cell], others: _Sums) -> bool:
    """One sum may be chance, unless the row has no text where the others do."""
    matches = others.matches(row)
    if not any(isinstance(cell, str) for cell in row) and others.lacks_usual_text(row):
        return any(matches)
    numbers = {cell for cell in row if isinstance(cell, int | float) and cell}
    return len(numbers) > 1 and all(matches) and max(map(abs, numbers)) >= 100
