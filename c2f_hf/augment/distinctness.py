"""Which columns a user wants without repeats.

People write `DISTINCT` when they see repeats. So an example whose rows have none says nothing about
it, and would only teach a parser to leave it out at random.
"""

from collections import Counter
from collections.abc import Sequence

from ..sql.language_tables import TableLanguage
from ..sql.sql_layout import COLUMN
from ..tables.database import Database
from ..text.language import Split

_MOST_RUN = 2_000  # examples


class Distinctness:
    """Runs each example that selects or counts one column, with `DISTINCT` and without."""

    def __init__(
        self, examples: Sequence[Split], language: TableLanguage, database: Database | None
    ) -> None:
        self._telling: set[str] = set()
        self._votes = Counter[tuple[str, int]]()
        for parts in examples[:_MOST_RUN]:
            if database and (place := _place(parts)):
                one, other = (
                    language.join(*_with(parts, place, is_distinct))
                    for is_distinct in (True, False)
                )
                if Counter(database.rows(one) or ()) != Counter(database.rows(other) or ()):
                    self._telling.add(str(parts))
                    self._votes[parts.values[0], place] += (
                        1 if parts.sketch[place] != COLUMN else -1
                    )

    def settled(self, parts: Split) -> Split:
        """With `DISTINCT` if most examples of its column have it where it matters."""
        if not (place := _place(parts)) or str(parts) in self._telling:
            return parts
        return _with(parts, place, True) if self._votes[parts.values[0], place] > 0 else parts


def _place(parts: Split) -> int | None:
    """Where `DISTINCT` is or would be, in a query of one column whose rows are not cut short."""
    tokens = [token for token in parts.sketch[:6] if token != "DISTINCT"]
    if tokens[1:3] == [COLUMN, "FROM"] and "LIMIT" not in parts.sketch:
        return 1
    return 2 if tokens[1:5] == ["COUNT(", COLUMN, ")", "FROM"] else None


def _with(parts: Split, place: int, is_distinct: bool) -> Split:
    rest = parts.sketch[place + (parts.sketch[place] == "DISTINCT") :]
    return Split([*parts.sketch[:place], *["DISTINCT"] * is_distinct, *rest], parts.values)
