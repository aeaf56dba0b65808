"""Running a parser over pairs and scoring it. Every pair counts."""

import os
from datetime import datetime
from typing import Any

from ..errors import InputError
from ..examples.aligned_calls import AlignedExample, aligned_rows, as_expected
from ..examples.schema_rows import language_of_row, over_tables, with_schemas_for
from ..readers.pairs import Pairs
from ..runtime.parser import Parser
from ..schema.request import Result
from ..text.language import Language
from .metrics import ParsingMetric


def score_parser(
    parser: Parser,
    pairs: Pairs,
    *,
    database: str | os.PathLike[str] | None = None,
    bleu: bool = False,
    num_beams: int | None = None,
    now: datetime | None = None,
) -> tuple[dict[str, float], list[Result]]:
    """The metrics, and the parser's best guess for each pair."""
    language, toolbox = parser.codec.language, parser.codec.toolbox
    pairs = with_schemas_for(language, as_expected(pairs, toolbox), has_database=bool(database))
    language = over_tables(language, pairs, database) if language.is_over_tables else language
    taught = pairs.targets
    if toolbox:
        rows = aligned_rows(pairs, toolbox, datetime.now())
        taught = [row.target() if isinstance(row, AlignedExample) else "" for row in rows]
    gold = [_gold_sketch(language, pairs, row, target) for row, target in enumerate(taught)]
    options: dict[str, Any] = {
        "num_beams": num_beams,
        "database": database,
        "now": pairs.nows or now,
    }
    options |= {"schema": pairs.schemas, "min_confidence": 0 if toolbox else None}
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


def _gold_sketch(language: Language, pairs: Pairs, row: int, target: str) -> str | None:
    try:
        row_language = language_of_row(language, pairs, row)
        return " ".join(row_language.split(target, pairs.utterances[row]).sketch)
    except InputError:
        return None
