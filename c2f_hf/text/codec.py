"""From raw text to the model's inputs, and from its output back to a program."""

import json
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..errors import InputError
from .language import Language, Split
from .reader import Reader
from .spans import allowed_ends, find_span, read_span, spans_by_text, unpack_span
from .vocabulary import END, PAD, UNKNOWN, Vocabularies, Vocabulary
from .words import NUM_FEATURES, Utterance

VOCAB_FILE = "vocab.json"
FIELDS = ("input_ids", "attention_mask", "feature_ids", "span_ends", "aliases")

Fields = dict[str, np.ndarray]


class Codec:
    """Encodes an utterance, and optionally its target, as these fields:

    - `input_ids`, `attention_mask`: `[utterance]`, the words and then an end mark.
    - `feature_ids`: `[utterance, feature]`, each word's shape, affixes and surroundings.
    - `span_ends`: `[utterance, kind, 2]`, the half-open range of words at which a span that
      starts here may end, for each kind of hole.
    - `aliases`: `[alias, 2]`, pairs of a route and the route that stands for the same value.
    - `labels`: the sketch, an end mark, and then for each hole `len(sketch vocabulary) + route`.
      A search gives the same form. Routes are described in `spans.py`.

    Args:
        language: The targets' language.
        vocabularies: Those of words, sketch tokens and values.
        copying: Whether a value may be copied from the utterance.
        extras: Further descriptions of words, by their names in the vocabulary file: the pieces
            of a pretrained encoder, or the words of a dependency parser. Their ids end each row
            of `feature_ids`, as the released signatures of the models have no other place.
        reader: How requests are cut into words and read.
    """

    def __init__(
        self,
        language: Language,
        vocabularies: Vocabularies,
        copying: bool = True,
        extras: Mapping[str, Any] | None = None,
        reader: Reader | None = None,
    ) -> None:
        self.language, self.vocabularies = language, vocabularies
        self.copying, self.extras = copying, dict(extras or {})
        self._sorted_values = sorted(vocabularies.values.entries) or [""]
        self.reader = reader or Reader.implied_by(vocabularies.words.entries)

    @classmethod
    def from_saved(
        cls,
        content: Mapping[str, Any],
        language: Language,
        copying: bool,
        extra_classes: Mapping[str, Callable[[Any], Any]] | None = None,
    ) -> Self:
        """The codec whose `saved` is `content`."""
        words, sketch, values = (Vocabulary(content[k]) for k in ("words", "sketch", "values"))
        extras = {k: new(content[k]) for k, new in (extra_classes or {}).items() if k in content}
        reader = Reader.from_saved(content["reader"]) if "reader" in content else None
        vocabularies = Vocabularies(words, sketch, values, content["words"])
        return cls(language, vocabularies, copying, extras, reader)

    def grown(
        self,
        pairs: Sequence[tuple[str, str]],
        copy_mode: str,
        *,
        learn_to_read: bool = True,
        most_words: int | None = None,
    ) -> Self:
        """A codec that also knows these pairs. Every existing entry keeps its id.

        Without `learn_to_read`, the vocabularies are those that a training state 1 was made for.
        """
        language, splits = self.language, []
        for row, (text, target) in enumerate(pairs, 1):
            try:
                Utterance(text)
                splits.append((text, language.split(target, text)))
            except InputError as error:
                raise InputError(f"pair {row}: {error}") from None
        examples = [(text, language.with_kinds(parts)) for text, parts in splits]
        reader = (
            self.reader.grown(examples, self.vocabularies.word_counts) if learn_to_read else None
        )
        rows = [
            (reader.cut(text) if reader else Utterance(text, kept=text), parts)
            for text, parts in splits
        ]
        vocabularies = self.vocabularies.grown(rows, language, copy_mode, most_words)
        return type(self)(language, vocabularies, copy_mode != "none", self.extras, reader)

    def saved(self) -> dict[str, Any]:
        """The content of the vocabulary file."""
        _, sketch, values, word_counts = self.vocabularies
        content = {"words": word_counts, "sketch": sketch.entries, "values": values.entries}
        parts = {"reader": self.reader, **self.extras}
        return content | {name: part.saved() for name, part in parts.items()}

    def cut(self, text: str) -> Utterance:
        """The text as words."""
        return self.reader.cut(text)

    def encode(self, utterance: Utterance) -> Fields:
        """All fields but `labels`, as compact arrays for `stack`."""
        kinds, words = self.language.kinds.values(), range(len(utterance))
        ids = self.vocabularies.words.encode_words(utterance.features(), 1 + NUM_FEATURES)
        extras = [extra.describe(utterance) for extra in self.extras.values()]
        span_ends, aliases = np.zeros((len(ids), len(kinds), 2), np.int32), []
        if self.copying:
            by_word = zip(*[allowed_ends(utterance, kind, words) for kind in kinds], strict=True)
            span_ends[:-1].reshape(-1)[:] = [*chain.from_iterable(chain(*by_word))]
            aliases = self._aliases(utterance)
        return {
            "input_ids": ids[:, 0],
            "attention_mask": np.ones(len(ids), np.int32),
            "feature_ids": np.hstack([ids[:, 1:], *extras]) if extras else ids[:, 1:],
            "span_ends": span_ends,
            "aliases": np.array(aliases or [(PAD, PAD)], np.int32),
        }

    def encode_target(self, target: str, utterance: Utterance) -> list[int]:
        """The `labels` of a program."""
        language, (_, sketch, values, _) = self.language, self.vocabularies
        parts = language.split(target, utterance.text)
        # The model can't tell which holes an unknown token owns, so they get no labels.
        known = [token in sketch.ids for token in parts.sketch for _ in language.holes(token)]
        labels = [sketch.ids.get(token, UNKNOWN) for token in parts.sketch] + [END]
        holes = language.sketch_holes(parts.sketch)
        for kind, value, labelled in zip(holes, parts.values, known, strict=True):
            span = find_span(utterance, value, language.kinds[kind]) if self.copying else None
            route = values.ids.get(value, UNKNOWN) if span is None else len(values) + span
            labels += [len(sketch) + route] * labelled
        return labels

    def encode_sketch(self, sketch: str) -> list[int]:
        """The ids of a sketch such as `"return NAME ( )"`, with the end mark."""
        ids, tokens = self.vocabularies.sketch.ids, sketch.split()
        if unknown := [token for token in tokens if token not in ids]:
            raise InputError(f"the sketch has {unknown[0]!r}, which this model was not trained on")
        self.language.check_sketch(tokens)
        return [ids[token] for token in tokens] + [END]

    def decode(self, labels: Sequence[int], utterance: Utterance) -> Split:
        """The sketch and values that `labels` stand for."""
        _, sketch, values, _ = self.vocabularies
        first_value = len(sketch)
        routes = [index - first_value for index in labels if index >= first_value]
        parts = Split([sketch[index] for index in labels if END < index < first_value], [])
        for route in routes:
            if route < len(values):
                parts.values.append(values[route])
            elif unpack_span(route - len(values))[1] < len(utterance.words):
                parts.values.append(read_span(utterance, route - len(values)))
            else:
                raise InputError("this output copies from its utterance: pass that as `source`")
        return parts

    def is_output(self, ids: Sequence[int]) -> bool:
        """Whether ids are `labels`, with values or a whole program, and not an utterance's."""
        sketch, ids = self.vocabularies.sketch, [index for index in ids if index > PAD]
        length = ids.index(END) if END in ids else len(ids)
        if ids[length + 1 :]:  # nothing follows an utterance's end mark
            return True
        if any(index >= len(sketch) for index in ids):
            return False
        language, tokens = (
            self.language,
            [sketch[index] for index in ids[:length] if index > UNKNOWN],
        )
        return not language.sketch_holes(tokens) and language.is_well_formed(
            language.join(tokens, [])
        )

    def copied(self, labels: Sequence[int]) -> list[bool]:
        """For each value of `labels`, whether it comes from the utterance."""
        _, sketch, values, _ = self.vocabularies
        return [label >= len(sketch) + len(values) for label in labels if label >= len(sketch)]

    def _aliases(self, utterance: Utterance) -> list[tuple[int, int]]:
        ids, first_span = self.vocabularies.values.ids, len(self.vocabularies.values)
        aliases = []
        for text, (first, *others) in spans_by_text(utterance, self._begins_value).items():
            if others:
                aliases += [(first_span + other, first_span + first) for other in others]
            if text in ids:
                aliases.append((ids[text], first_span + first))
        return aliases

    def _begins_value(self, text: str) -> bool:
        values = self._sorted_values
        return text <= values[-1] and values[bisect_left(values, text)].startswith(text)


@contextmanager
def reading_json(path: str | PathLike[str]) -> Iterator[dict[str, Any]]:
    """The content of a checkpoint's file. Failing to make sense of it names the file as damaged."""
    try:
        yield json.loads(Path(path).read_text("utf-8"))
    except InputError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged: {error}") from None


def stack(rows: Sequence[Any], multiple: int = 1, least: int = 0) -> np.ndarray:
    """Rows of ids as one array, padded with zeros to a length that is a multiple of this."""
    inner, longest = np.shape(rows[0])[1:] if len(rows) else (), max([least, *map(len, rows)])
    stacked = np.zeros((len(rows), longest + -longest % multiple, *inner), dtype=np.int64)
    for index, row in enumerate(rows):
        stacked[index, : len(row)] = row
    return stacked
