"""The metrics, as an `evaluate` module."""

import os
import re
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

import datasets
import evaluate
import sacrebleu

from ..checkpoint.registry import language_class
from ..tables.database import open_database
from ..text.language import Language, share

_INPUTS = """
Args:
    predictions, references: Programs as text.
    language: A language's name, or a tokenizer's `target_language`.
    sketches, gold_sketches: Add `sketch_accuracy`. A gold sketch of None counts as missed.
    gold_sketch_predictions: Outputs made from the gold sketches; adds `gold_sketch_accuracy`.
    database: A SQLite file; adds `execution_accuracy`.
    confidences: Add `calibration_error`, the expected gap between confidence and accuracy over
        ten bins of equal width.
    bleu: Adds corpus BLEU-4 over code tokens.
Returns:
    `examples`, and `exact_match`, `well_formed` and the rest as percentages.
"""


class ParsingMetric(evaluate.Metric):
    """Exact match by a language's equality, and the figures that explain it.

    `help(ParsingMetric().compute)` lists what it takes and gives.

    Args:
        kwargs: Those of `evaluate.Metric`.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{"keep_in_memory": True} | kwargs)

    def _info(self) -> evaluate.MetricInfo:
        text = datasets.Value("string")
        return evaluate.MetricInfo(
            description=str(self.__doc__).partition("\n")[0],
            citation="",
            inputs_description=_INPUTS,
            features=datasets.Features({"predictions": text, "references": text}),
        )

    def _compute(
        self,
        *,
        predictions: Sequence[str],
        references: Sequence[str],
        language: str | Language,
        sketches: Sequence[str] | None = None,
        gold_sketches: Sequence[str | None] | None = None,
        gold_sketch_predictions: Sequence[str] | None = None,
        database: str | os.PathLike[str] | None = None,
        confidences: Sequence[float] | None = None,
        bleu: bool = False,
    ) -> dict[str, float]:
        if isinstance(language, str):
            language = language_class(language)()
        right = list(map(language.equal, predictions, references))
        scores = {
            "examples": len(references),
            "exact_match": _percent(right),
            "well_formed": _percent(map(language.is_well_formed, predictions)),
        }
        if sketches is not None and gold_sketches is not None:
            scores["sketch_accuracy"] = _percent(
                a == b for a, b in zip(sketches, gold_sketches, strict=True)
            )
        if gold_sketch_predictions is not None:
            pairs = zip(gold_sketch_predictions, references, strict=True)
            scores["gold_sketch_accuracy"] = _percent(language.equal(*pair) for pair in pairs)
        if database is not None:
            same = [*map(open_database(database, language).same_result, predictions, references)]
            scores["execution_accuracy"] = _percent(same)
            right = same if language.is_over_tables else right  # as such a parser is calibrated
        if confidences is not None:
            scores["calibration_error"] = calibration_error(confidences, right)
        if bleu:
            outputs, targets = (list(map(_code_tokens, side)) for side in (predictions, references))
            scorer = sacrebleu.BLEU(tokenize="none", smooth_method="none", force=True)
            scores["bleu"] = round(scorer.corpus_score(outputs, [targets]).score, 2)
        return scores


def calibration_error(confidences: Sequence[float], right: Sequence[bool]) -> float:
    bins = confidence_bins(confidences, right)
    gaps = sum(rows * abs(confidence - accuracy) for rows, confidence, accuracy in bins)
    return round(100 * gaps / max(len(right), 1), 2)


def confidence_bins(
    confidences: Sequence[float], right: Sequence[bool]
) -> list[tuple[int, float, float]]:
    """The rows, mean confidence and accuracy of each tenth of [0, 1] that has any rows."""
    bins: dict[int, list[tuple[float, bool]]] = {}
    for row in sorted(zip(confidences, right, strict=True)):
        bins.setdefault(min(int(10 * row[0]), 9), []).append(row)
    return [
        (len(rows), fmean(c for c, _ in rows), fmean(r for _, r in rows)) for rows in bins.values()
    ]


def _percent(flags: Iterable[bool]) -> float:
    return round(100 * share(flags), 2)


def _code_tokens(code: str) -> str:
    """Tokens as CoNaLa counts them: symbols apart, camel case split, all quotes alike."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub("['\"]", "`", code))
    return " ".join(re.findall(r"[A-Za-z0-9_]+|\S", spaced))
