"""Sorting a parser's mistakes into kinds, and finding what they have in common."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import NamedTuple

from ..data.pairs import Pairs
from ..errors import InputError
from ..languages.sql_schema import read_schema
from ..runtime.request import Result
from ..tables.catalog import Catalog
from ..tables.table_codec import TableCodec
from ..text.codec import Codec

STRUCTURE, VALUE, UNUSABLE = "wrong structure", "wrong value", "unusable row"


class Failure(NamedTuple):
    row: int
    kind: str
    utterance: str
    target: str  # laid out as the parser would write it
    output: str
    confidence: float
    reason: str = ""  # why an unusable row is so


@dataclass
class Mistakes:
    right: list[bool] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    sketch_confusions: Counter[tuple[str, str]] = field(default_factory=Counter)  # wanted, written
    value_confusions: Counter[tuple[str, str]] = field(default_factory=Counter)
    missed_sketches: dict[str, list[Failure]] = field(default_factory=dict)
    # What the failing rows have and the training pairs did not teach:
    unknown_tokens: Counter[str] = field(default_factory=Counter)
    unreachable_values: Counter[str] = field(default_factory=Counter)
    unknown_words: Counter[str] = field(default_factory=Counter)


def find_mistakes(codec: Codec, pairs: Pairs, results: Sequence[Result]) -> Mistakes:
    (words, tokens, values, _), found = codec.vocabularies, Mistakes()
    rows = zip(pairs.rows, pairs.utterances, pairs.targets, results, strict=True)
    for index, (row, text, target, result) in enumerate(rows):
        output, confidence = result["output"], result["confidence"]
        found.right.append(codec.language.equal(output, target))
        if found.right[-1]:
            continue
        try:
            own = codec
            if pairs.schemas and isinstance(codec, TableCodec):
                own = codec.on(Catalog(read_schema(pairs.schemas[index])))
            language = own.language
            utterance, gold = own.cut(text), language.split(target, text)
            if not utterance.words:
                raise InputError("the utterance is empty")
        except InputError as error:
            found.failures.append(
                Failure(row, UNUSABLE, text, target, output, confidence, str(error))
            )
            continue

        sketch = result["sketch"].split()
        kind = VALUE if sketch == gold.sketch else STRUCTURE
        found.failures.append(Failure(row, kind, text, language.join(*gold), output, confidence))
        if kind == STRUCTURE:
            found.sketch_confusions.update(_differences(gold.sketch, sketch))
            found.missed_sketches.setdefault(" ".join(gold.sketch), []).append(found.failures[-1])
        else:
            with suppress(InputError):  # an output that is ill-formed
                written = zip(gold.values, language.split(output, text).values, strict=False)
                found.value_confusions.update({(a, b): 1 for a, b in written if a != b})

        found.unknown_tokens.update(_once(t for t in gold.sketch if t not in tokens.ids))
        spans = zip(gold.values, own.spans(gold, utterance), strict=True)
        found.unreachable_values.update(
            _once(value for value, span in spans if span is None and value not in values.ids)
        )
        unused = (word.casefold() for word in utterance.words if word not in target)
        found.unknown_words.update(_once(w for w in unused if w.isalpha() and w not in words.ids))
    return found


def _once(items: Iterator[str]) -> list[str]:
    return list(dict.fromkeys(items))


def _differences(wanted: list[str], written: list[str]) -> dict[tuple[str, str], int]:
    """Each differing stretch, with the token before it, which makes an insertion readable."""
    return {
        (" ".join(wanted[max(a - 1, 0) : b]), " ".join(written[max(c - 1, 0) : d])): 1
        for tag, a, b, c, d in SequenceMatcher(None, wanted, written, autojunk=False).get_opcodes()
        if tag != "equal"
    }
