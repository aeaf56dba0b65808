"""What a user's examples settle about queries that could be written in several ways."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ..sql.sql_layout import COLUMN
from ..sql.sql_schema import Name
from ..tables.table_codec import Example

_NESTED_EXTREME = re.compile(r"(WHERE|= \( SELECT) M(AX|IN)")


class Habits(NamedTuple):
    listings: dict[str, tuple[str | Name, ...]]  # for each table, what "which books" selects
    nests_extremes: bool  # as in `= (SELECT MAX(…))`, rather than `ORDER BY … LIMIT 1`

    @classmethod
    def of(cls, examples: Sequence[Example]) -> "Habits":
        uses = Counter(listing for example in examples if (listing := _listing(example)))
        sketches = [" ".join(example.parts.sketch) for example in examples]
        nested = sum(bool(_NESTED_EXTREME.search(sketch)) for sketch in sketches)
        return cls(
            dict(listing for listing, _ in reversed(uses.most_common())),
            nested > sum(sketch.endswith("LIMIT 1") for sketch in sketches),
        )


def _listing(example: Example) -> tuple[str, tuple[str | Name, ...]] | None:
    """The table and the outputs of a query whose question names that table, but none of those."""
    question, (sketch, values), _ = example
    outputs = [
        output for output in sketch[1 : [*sketch, "FROM"].index("FROM")] if output != "DISTINCT"
    ]
    if not outputs or not {*outputs} <= {COLUMN, ",", "*"} or "GROUP" in sketch:
        return None
    labels = values[: outputs.count(COLUMN) or 1]  # after `*` comes its table
    names = [name for label in labels if (name := question.schema.labelled(label))]
    named = {name for naming in question.namings for name in naming.names}
    if len(names) != len(labels) or not names or Name(names[0].table) not in named:
        return None
    if any(name.column and name in named for name in names):
        return None
    remaining = iter(names)
    return names[0].table, tuple(
        next(remaining) if output == COLUMN else output for output in outputs
    )
