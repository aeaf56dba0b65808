"""Running a parser over pairs and scoring it. Every pair counts."""

import os
from dataclasses import replace
from datetime import datetime
from typing import Any

from ..errors import InputError
from ..examples.aligned_calls import AlignedExample, aligned_rows
from ..examples.call_lessons import gold_sketch
from ..examples.call_statistics import blank_toolbox
from ..examples.expected_calls import as_expected
from ..examples.schema_rows import language_of_row, over_tables, with_schemas_for
from ..readers.histories import History
from ..readers.pairs import Pairs
from ..runtime.parser import Parser
from ..schema.request import Result
from ..text.language import Language
from ..tools.kind_calls import CallKind
from ..tools.tool_lists import ToolSource, read_tools
from .metrics import ParsingMetric


def score_parser(
    parser: Parser,
    pairs: Pairs,
    *,
    database: str | os.PathLike[str] | None = None,
    descriptions: str | None = None,
    bleu: bool = False,
    num_beams: int | None = None,
    now: datetime | None = None,
) -> tuple[dict[str, float], list[Result]]:
    """The metrics, and the parser's best guess for each pair."""
    language, toolbox = parser.codec.language, parser.codec.toolbox
    pairs = with_schemas_for(language, as_expected(pairs, toolbox), has_database=bool(database))
    language = over_tables(language, pairs, database) if language.is_over_tables else language
    rows = aligned_rows(pairs, toolbox, datetime.now()) if toolbox else pairs.targets
    gold = [_gold_sketch(parser, language, pairs, k, row) for k, row in enumerate(rows)]
    options: dict[str, Any] = {
        "num_beams": num_beams,
        "database": database,
        "descriptions": descriptions,
        "now": pairs.nows or now,
    }
    options |= {"schema": pairs.schemas, "min_confidence": 0 if parser.kind.has_threshold else None}
    options |= history_option(parser, pairs.histories)
    results = parser(pairs.utterances, **options)
    # A sketch that is missing, or that the model can't read, gives an empty result.
    guided = parser(pairs.utterances, sketch=[sketch or "" for sketch in gold], **options)
    metrics = ParsingMetric().compute(
        predictions=[result["output"] for result in results],
        references=pairs.targets,
        language=language,
        sketches=[result["sketch"] for result in results],
        gold_sketches=gold,
        gold_sketch_predictions=[result["output"] for result in guided],
        database=database,
        confidences=[result["confidence"] for result in results],
        bleu=bleu,
    )
    return metrics, results


def history_option(parser: Parser, histories: list[History] | None) -> dict[str, Any]:
    """Empty for a parser that takes none."""
    return {"history": histories} if histories and "history" in parser.kind.options else {}


def with_tools(parser: Parser, tools: ToolSource, pairs: Pairs) -> Parser:
    """The parser as if it stored these tools, and spelled its calls as these pairs do."""
    parser.options(tools=tools)  # it raises if the parser takes none
    old = parser.codec.toolbox
    toolbox = replace(
        blank_toolbox(read_tools(tools), pairs, old.locale), statistics=old.statistics
    )
    codec = replace(parser.codec, toolbox=toolbox)
    return Parser(codec, parser.grammar, parser.networks, parser.settings)


def _gold_sketch(
    parser: Parser,
    language: Language,
    pairs: Pairs,
    row: int,
    target: str | AlignedExample | InputError,
) -> str | None:
    if isinstance(target, InputError):
        return None
    try:
        if isinstance(target, AlignedExample) and isinstance(parser.kind, CallKind):
            return gold_sketch(target, pairs.histories[row] if pairs.histories else (), parser.kind)
        target = target if isinstance(target, str) else target.target()
        row_language = language_of_row(language, pairs, row)
        return " ".join(row_language.split(target, pairs.utterances[row]).sketch)
    except InputError:
        return None
