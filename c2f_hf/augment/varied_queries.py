"""The examples over a schema again, in their own words, but with other cells and columns."""

import random

from ..sql.language_tables import TableLanguage
from ..sql.sql_schema import NUMBER, TEXT, Name
from ..tables.catalog import Catalog
from ..tables.links import spoken
from ..tables.table_codec import Example
from ..text.language import Split
from ..text.spans import overlap, words_of
from .made_up_conditions import draw_cell

_OTHER_COLUMN = 0.5  # the chance that a column which the question names is changed


def varied(
    example: Example, catalog: Catalog, language: TableLanguage, chance: random.Random
) -> tuple[str, Split] | None:
    """None if nothing in it can be changed."""
    question, (sketch, values), spans = example
    language = language.on(catalog.schema)
    places, values = language.places(sketch), list(values)
    names = [language.named(place, value) for place, value in zip(places, values, strict=True)]
    edits, swapped = dict[range, str](), dict[Name, Name]()

    for words, named in question.namings:
        matching = [name for name in names if name and name.label in {n.label for n in named}]
        if not matching or matching[0] in swapped or any(overlap(words, other) for other in edits):
            continue
        if chance.random() < _OTHER_COLUMN and (
            other := _another(matching[0], names, language, chance)
        ):
            edits[words], swapped[matching[0]] = spoken(other), other

    drawn: dict[range, str] = {}  # a value that the query has twice stays one value
    for k, (place, span) in enumerate(zip(places, spans, strict=True)):
        if name := names[k]:
            values[k] = swapped.get(name, name).label
        elif place.compared is not None and (column := names[place.compared]):
            is_cell = column.type == TEXT and span is not None and place.operator != "LIKE"
            if is_cell and (cell := draw_cell(catalog, swapped.get(column, column), chance)):
                values[k] = drawn.setdefault(words := words_of(span or 0), cell)
                edits[words] = chance.choice([values[k], values[k].lower()])
            elif column in swapped and (column.type == TEXT or span is None):
                return None

    text, ordered = question.text, sorted(edits, key=lambda words: -words.start)
    if not edits or any(map(overlap, ordered, ordered[1:])):
        return None
    for words in ordered:
        text = text[: question.starts[words[0]]] + edits[words] + text[question.ends[words[-1]] :]
    return text, Split(sketch, values)


def _another(
    column: Name, taken: list[Name | None], language: TableLanguage, chance: random.Random
) -> Name | None:
    """Of the same table and type, and no key."""
    keys = language.joins.columns
    alike = [
        other
        for other in language.known_tables.tables[column.table]
        if other.type == column.type and other not in keys and not other.is_primary
    ]
    others = [other for other in alike if other not in taken]
    return (
        chance.choice(others)
        if column in alike and column.type in (TEXT, NUMBER) and others
        else None
    )
