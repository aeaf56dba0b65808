"""From raw text to the model's inputs, and from its output back to a program."""

import json
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain, repeat
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np

from ..errors import InputError
from .language import Kind, Language, Split
from .privacy import Private, blanked, look_alikes, looks_private
from .reader import Reader
from .spans import allowed_ends, find_span, read_span, spans_by_text, unpack_span
from .spoken_keys import SpokenKeys, grown_keys
from .vocabulary import END, PAD, UNKNOWN, Vocabularies, Vocabulary
from .words import NUM_FEATURES, Utterance

VOCAB_FILE, TOOLS_FILE = "vocab.json", "tools.json"
FIELDS = ("input_ids", "attention_mask", "feature_ids", "span_ends", "aliases")

Fields = dict[str, np.ndarray]


class Tools(Protocol):
    """What a codec asks of the tools of a parser of calls."""

    def entries(self) -> tuple[list[str], list[str]]:
        """Sketch tokens and values that the vocabularies need, whatever the pairs have."""

    def mark(self, utterance: Utterance, knows: Callable[[str], bool]) -> None:
        """Set `marks` on the words that give values."""

    def listed(self) -> Collection[str]:
        """The names and values that the user's own schemas show."""

    def without(self, private: Private) -> Self: ...

    def saved(self) -> dict[str, Any]: ...


@dataclass(eq=False, repr=False)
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
            of `feature_ids`.
        reader: How requests are cut into words and read.
        spoken_keys: Those under which a value that the request lacks is left out.
        toolbox: The tools of a parser of calls.
        private: What the vocabularies hold and must not be saved with. None once that is settled.
    """

    language: Language
    vocabularies: Vocabularies
    copying: bool = True
    extras: Mapping[str, Any] = field(default_factory=dict)
    reader: Reader = field(default_factory=Reader)
    spoken_keys: SpokenKeys = field(default_factory=dict)
    toolbox: Any = None  # `Tools`, to this folder
    private: Private | None = field(default_factory=Private)

    def __post_init__(self) -> None:
        self._sorted_values = sorted(self.vocabularies.values.entries) or [""]

    @classmethod
    def from_saved(
        cls,
        content: Mapping[str, Any],
        language: Language,
        copying: bool,
        extra_classes: Mapping[str, Callable[[Any], Any]] | None = None,
        toolbox: Tools | None = None,
    ) -> Self:
        """The codec whose `saved` is `content`."""
        words, sketch, values = (Vocabulary(content[k]) for k in ("words", "sketch", "values"))
        extras = {k: new(content[k]) for k, new in (extra_classes or {}).items() if k in content}
        reader = Reader.from_saved(content["reader"])
        vocabularies = Vocabularies(words, sketch, values, content["words"])
        spoken_keys = content.get("spoken_keys", {})
        private = None if content.get("is_screened") else Private()
        return cls(language, vocabularies, copying, extras, reader, spoken_keys, toolbox, private)

    def grown(
        self,
        pairs: Sequence[tuple[str, str]],
        copy_mode: str,
        *,
        most_words: int | None = None,
    ) -> Self:
        """A codec that also knows these pairs. Every existing entry keeps its id."""
        language, splits = self.language, []
        for row, (text, target) in enumerate(pairs, 1):
            try:
                Utterance(text)
                splits.append((text, language.split(target, text)))
            except InputError as error:
                raise InputError(f"pair {row}: {error}") from None
        old, copying = self.vocabularies, copy_mode != "none"
        examples = [(text, language.with_kinds(parts)) for text, parts in splits]
        reader = self.reader.grown(examples, old.word_counts)
        if self.toolbox and self.toolbox.takes_numbers:
            reader = replace(reader, numbers="signed")
        known = old.words.ids.keys() | reader.mere_words(examples)
        rows = [(self._marked(reader.cut(text, known)), parts) for text, parts in splits]
        grown = old.grown(rows, language, copy_mode, most_words)
        if self.toolbox:
            grown = grown.including(*self.toolbox.entries())
        keys = grown_keys(self.spoken_keys, rows, language, old.sketch.ids)
        keys = keys if copying and not self.toolbox else {}
        codec = replace(self, vocabularies=grown, copying=copying, reader=reader, spoken_keys=keys)
        return replace(codec, private=self.private_in(rows, pairs))

    def private_in(
        self, rows: Sequence[tuple[Utterance, Split]], pairs: Sequence[tuple[str, str]]
    ) -> Private:
        def spans(utterance: Utterance, parts: Split) -> list[tuple[str, int | None]]:
            return [
                (v, find_span(utterance, v, kind)) for v, kind in self.language.with_kinds(parts)
            ]

        found = (
            (row[0], target, spans(*row)) for row, (_, target) in zip(rows, pairs, strict=True)
        )
        return Private.of(found, known=self.vocabularies.words.ids)

    def screened(self, keep_private: bool = False) -> Self:
        """The codec as it may be saved: with a blank for each private word and value."""
        if self.private is None or keep_private:
            return replace(self, private=None)
        words, sketch, values, counts = self.vocabularies
        keys = (
            t
            for t in sketch.entries
            if t.endswith('":') and looks_private(t.replace("\\u0020", " "))
        )
        private = Private(
            self.private.words | look_alikes(words.entries),
            self.private.values.union(keys, filter(looks_private, values.entries)),
        ).apart_from(self.shown_anyway())
        entries = blanked(words.entries, private.words)
        vocabularies = Vocabularies(
            Vocabulary(entries),
            Vocabulary(blanked(sketch.entries, private.values)),
            Vocabulary(blanked(values.entries, private.values)),
            dict(zip(entries, counts.values(), strict=True)),
        )
        spoken_keys = {
            key: [value for value in unsaid if value not in private.values]
            for key, unsaid in self.spoken_keys.items()
            if key not in private.values
        }
        return replace(
            self,
            vocabularies=vocabularies,
            extras={name: extra.without(private) for name, extra in self.extras.items()},
            reader=self.reader.without(private),
            spoken_keys=spoken_keys,
            toolbox=self.toolbox and self.toolbox.without(private),
            private=None,
        )

    def for_schema(self, text: str) -> Self:
        raise InputError("this parser takes no schema, as it was not trained on one")

    def shown_anyway(self) -> Collection[str]:
        """What the checkpoint holds of the user's own schemas."""
        return self.toolbox.listed() if self.toolbox else ()

    def saved(self) -> dict[str, Any]:
        """The content of the vocabulary file."""
        _, sketch, values, word_counts = self.vocabularies
        content: dict[str, Any] = {
            "words": word_counts,
            "sketch": sketch.entries,
            "values": values.entries,
        }
        parts = {"reader": self.reader, "toolbox": self.toolbox, **self.extras}
        content |= {"spoken_keys": self.spoken_keys} if self.spoken_keys else {}
        content |= {"is_screened": True} if self.private is None else {}
        return content | {name: part.saved() for name, part in parts.items() if part}

    def cut(self, text: str, *, marked: bool = True) -> Utterance:
        """The text as words, which a toolbox has `marked`."""
        utterance = self.reader.cut(text, self.vocabularies.words.ids)
        return self._marked(utterance) if marked else utterance

    def _marked(self, utterance: Utterance) -> Utterance:
        if self.toolbox:
            self.toolbox.mark(utterance, self.knows)
        return utterance

    def knows(self, word: str) -> bool:
        """Whether training or the encoder has this as a word, so that it is hardly a typo."""
        pieces = self.extras.get("pieces")
        return word in self.vocabularies.words.ids or bool(pieces and pieces.is_whole(word))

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
        parts = self.language.split(target, utterance.text)
        return self.labels(parts, self.spans(parts, utterance))

    def spans(self, parts: Split, utterance: Utterance) -> list[int | None]:
        """The span that gives each value, or None for one that has to be generated."""
        values = self.language.with_kinds(parts)
        return [find_span(utterance, *value) if self.copying else None for value in values]

    def labels(self, parts: Split, spans: Sequence[int | None]) -> list[int]:
        language, (_, sketch, values, _) = self.language, self.vocabularies
        # The model can't tell which holes an unknown token owns, so they get no labels.
        known = [token in sketch.ids for token in parts.sketch for _ in language.holes(token)]
        labels = [sketch.ids.get(token, UNKNOWN) for token in parts.sketch] + [END]
        for value, span, labelled in zip(parts.values, spans, known, strict=True):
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
        sketch = self.vocabularies.sketch
        first_value = len(sketch)
        routes = [index - first_value for index in labels if index >= first_value]
        parts = Split([sketch[index] for index in labels if END < index < first_value], [])
        # Past the sketch's holes, which only made-up labels are, a value is of any kind.
        kinds = [self.language.kinds[kind] for kind in self.language.sketch_holes(parts.sketch)]
        for route, kind in zip(routes, chain(kinds, repeat(Kind())), strict=False):
            parts.values.append(self.read_route(route, utterance, kind))
        return parts

    def read_route(self, route: int, utterance: Utterance, kind: Kind) -> str:
        values = self.vocabularies.values
        if route < len(values):
            return values[route]
        if unpack_span(route - len(values))[1] >= len(utterance.words):
            raise InputError("this output copies from its utterance: pass that as `source`")
        return read_span(utterance, route - len(values), kind)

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
    """Rows as one array, padded with zeros to a length that is a multiple of this."""
    if len(rows) and getattr(rows[0], "dtype", None) == np.float32:
        return _stack_floats(rows, multiple)
    inner, longest = np.shape(rows[0])[1:] if len(rows) else (), max([least, *map(len, rows)])
    stacked = np.zeros((len(rows), longest + -longest % multiple, *inner), dtype=np.int64)
    for index, row in enumerate(rows):
        stacked[index, : len(row)] = row
    return stacked


def _stack_floats(rows: Sequence[np.ndarray], multiple: int) -> np.ndarray:
    """Any axis may need padding."""
    length, *inner = np.max([row.shape for row in rows], 0)
    stacked = np.zeros((len(rows), length + -length % multiple, *inner), np.float32)
    for padded, row in zip(stacked, rows, strict=True):
        padded[tuple(map(slice, row.shape))] = row
    return stacked
