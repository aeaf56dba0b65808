"""Which rows of a test set a parser gets right, and what it wins and loses against another."""

import os
from datetime import datetime
from typing import Any, NamedTuple

from scipy.stats import binomtest

from ..examples.expected_calls import as_expected
from ..examples.schema_rows import with_schemas_for
from ..readers.pairs import Pairs
from ..runtime.parser import Parser
from ..schema.request import Result
from ..tables.database import open_database
from ..tables.table_codec import TableCodec
from ..text.codec import Codec
from ..tools.tool_lists import ToolSource
from .scoring import score_parser, with_tools


class Scored(NamedTuple):
    codec: Codec
    pairs: Pairs  # with their targets as this parser would write them
    results: list[Result]
    metrics: dict[str, float]
    right: list[bool]


class Comparison(NamedTuple):
    won: list[int]  # indices of pairs
    lost: list[int]
    p: float  # the chance of so uneven a count between parsers that are as good: a sign test


def scored(
    parser: Parser,
    pairs: Pairs,
    *,
    now: datetime,
    database: str | os.PathLike[str] | None,
    descriptions: str | None,
    bleu: bool,
    num_beams: int | None,
    tools: ToolSource | None,
    spare_tools: ToolSource | None = None,
) -> Scored:
    """A parser that stores no tools and is given none takes the pairs', or else the spare ones."""
    if not tools and parser.codec.language.reads_tools and not parser.codec.toolbox.tools:
        tools = pairs.tools or spare_tools
    parser = with_tools(parser, tools, pairs) if tools else parser
    codec = parser.codec
    pairs = as_expected(pairs, codec.toolbox, now)
    pairs = with_schemas_for(codec.language, pairs, has_database=bool(database))
    options: dict[str, Any] = {"database": database, "descriptions": descriptions, "now": now}
    metrics, results = score_parser(parser, pairs, bleu=bleu, num_beams=num_beams, **options)
    if isinstance(codec, TableCodec) and database:
        codec = codec.on(parser.options(database=database).schema.catalog, now)
    language = codec.language
    is_right = open_database(database, language).same_result if database else language.equal
    right = [*map(is_right, (result["output"] for result in results), pairs.targets)]
    return Scored(codec, pairs, results, metrics, right)


def compare(new: Scored, old: Scored) -> Comparison:
    changed = [k for k, flag in enumerate(new.right) if flag != old.right[k]]
    won, lost = ([k for k in changed if side.right[k]] for side in (new, old))
    return Comparison(won, lost, float(binomtest(len(won), len(changed)).pvalue) if changed else 1)
