"""From raw text to the model's inputs, and from its output back to a program."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from transformers import BatchEncoding

from .errors import InputError
from .language import Language, Split
from .languages import choose_language, language_class
from .pieces import Pieces
from .spans import allowed_ends, find_span, read_span, spans_by_text, unpack_span
from .tokenization_base import BaseTokenizer, listed, reading_vocabulary
from .vocabulary import END, PAD, UNKNOWN, Vocabularies, Vocabulary
from .words import NUM_FEATURES, Utterance, has_unspaced_script


class C2FTokenizer(BaseTokenizer):
    """Encodes an utterance, and optionally its target, as these fields:

    - `input_ids`, `attention_mask`: `[utterance]`, the words and then an end mark.
    - `feature_ids`: `[utterance, feature]`, each word's shape, affixes and surroundings.
    - `span_ends`: `[utterance, kind, 2]`, the half-open range of words at which a span that
      starts here may end, for each kind of hole.
    - `aliases`: `[alias, 2]`, pairs of a route and the route that stands for the same value.
    - `labels`: the sketch, an end mark, and then for each hole `len(sketch vocabulary) + route`.
      `generate` returns the same form. Routes are described in `spans.py`.
    """

    model_input_names = ["input_ids", "attention_mask", "feature_ids", "span_ends", "aliases"]
    _auto_class: str | None = "AutoTokenizer"
    # Further ways to describe words, which add columns to `feature_ids`, by their saved names.
    _extra_classes: ClassVar[dict[str, Callable[[Any], Any]]] = {"pieces": Pieces}

    def __init__(
        self,
        vocab_file: str | None = None,
        language: str | None = None,
        language_options: Mapping[str, Any] | None = None,
        vocabularies: Vocabularies | None = None,
        copying: bool = True,
        extras: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        if language is None:
            raise InputError("the tokenizer names no language: tokenizer_config.json is missing")
        self.target_language = language_class(language)(**language_options or {})
        if vocabularies is None:
            with reading_vocabulary(vocab_file, kwargs.get("name_or_path")) as content:
                vocabularies = _read_vocabularies(content)
                extras = {
                    k: new(content[k]) for k, new in self._extra_classes.items() if k in content
                }
        self.vocabularies, self._copying, self._extras = vocabularies, copying, dict(extras or {})
        self._sorted_values = sorted(vocabularies.values.entries) or [""]
        self._by_character = bool(has_unspaced_script("".join(vocabularies.words.entries)))
        options = self.target_language.options
        super().__init__(
            vocabularies.words,
            language=language,
            language_options=options,
            copying=copying,
            **kwargs,
        )

    @classmethod
    def from_pairs(
        cls,
        utterances: Iterable[str],
        targets: Iterable[str],
        *,
        language: str | None = None,
        copy_mode: str = "any",
    ) -> Self:
        """A tokenizer for these training pairs. The language is detected unless it is named."""
        utterances, targets = list(utterances), list(targets)
        fitted = choose_language(utterances, targets, language)
        return cls.for_language(fitted).grown(utterances, targets, copy_mode=copy_mode)

    @classmethod
    def for_language(cls, language: Language, **extras: Any) -> Self:
        """A tokenizer with empty vocabularies."""
        return cls(None, language.name, language.options, Vocabularies.empty(), extras=extras)

    def grown(
        self, utterances: Iterable[str], targets: Iterable[str], *, copy_mode: str = "any"
    ) -> Self:
        """A tokenizer that also knows these pairs. Every existing entry keeps its id."""
        language = self.target_language
        pairs = list(zip(utterances, targets, strict=True))
        vocabularies = self.vocabularies.grown(pairs, language, copy_mode)
        copying = copy_mode != "none"
        return type(self)(
            None, language.name, language.options, vocabularies, copying, self._extras
        )

    # Encoding

    def __call__(
        self,
        text: str | Iterable[str],
        text_target: str | Iterable[str] | None = None,
        *,
        padding: bool | str = False,
        truncation: bool | None = None,
        return_tensors: str | None = None,
    ) -> BatchEncoding:
        texts = listed(text)
        targets = [None] * len(texts) if text_target is None else listed(text_target)
        if len(texts) != len(targets):
            raise InputError(f"there are {len(texts)} utterances but {len(targets)} targets")
        rows = [self.encode_pair(*pair) for pair in zip(texts, targets, strict=True)]
        return self._batch(rows, isinstance(text, str), padding, truncation, return_tensors)

    def encode(self, text: str, **kwargs: Any) -> list[int]:
        return self.encode_pair(text)["input_ids"].tolist()

    def encode_pair(self, text: str, target: str | None = None) -> dict[str, np.ndarray]:
        """One row, as compact arrays for `pad`."""
        utterance = self._read(text)
        row = self._encode_utterance(utterance)
        if target is not None:
            labels = self._labels(utterance, self.target_language.split(target, text))
            row["labels"] = np.array(labels, np.int32)
        return row

    def _encode_utterance(self, utterance: Utterance) -> dict[str, np.ndarray]:
        described, kinds = utterance.features(), self.target_language.kinds.values()
        ids = self.vocabularies.words.encode_words(described, 1 + NUM_FEATURES)
        features = [ids[:, 1:], *(extra.encode(utterance.words) for extra in self._extras.values())]
        span_ends, aliases = np.zeros((len(ids), len(kinds), 2), np.int32), []
        if self._copying and len(utterance):
            for index, kind in enumerate(kinds):
                span_ends[:-1, index] = allowed_ends(utterance, kind, range(len(utterance)))
            aliases = self._aliases(utterance)
        return {
            "input_ids": ids[:, 0],
            "attention_mask": np.ones(len(ids), np.int32),
            "feature_ids": np.concatenate(features, 1),
            "span_ends": span_ends,
            "aliases": np.array(aliases or [(PAD, PAD)], np.int32),
        }

    def encode_sketch(self, sketch: str) -> list[int]:
        """The ids of a sketch such as `"return NAME ( )"`, for `generate(sketch_ids=...)`."""
        ids, tokens = self.vocabularies.sketch.ids, sketch.split()
        if unknown := [token for token in tokens if token not in ids]:
            raise InputError(f"the sketch has {unknown[0]!r}, which this model was not trained on")
        self.target_language.check_sketch(tokens)
        return [ids[token] for token in tokens] + [END]

    def _read(self, text: str) -> Utterance:
        return Utterance(text, by_character=self._by_character)

    def _labels(self, utterance: Utterance, parts: Split) -> list[int]:
        language, (_, sketch, values, _) = self.target_language, self.vocabularies
        # The model can't tell which holes an unknown token owns, so they get no labels.
        known = [token in sketch.ids for token in parts.sketch for _ in language.holes(token)]
        labels = [sketch.ids.get(token, UNKNOWN) for token in parts.sketch] + [END]
        holes = language.sketch_holes(parts.sketch)
        for kind, value, labelled in zip(holes, parts.values, known, strict=True):
            span = find_span(utterance, value, language.kinds[kind]) if self._copying else None
            route = values.ids.get(value, UNKNOWN) if span is None else len(values) + span
            labels += [len(sketch) + route] * labelled
        return labels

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

    # Decoding

    def decode_parts(self, token_ids: Any, source: str | None = None) -> Split:
        """The sketch and values of one output. Copied values are read from `source`."""
        ids = token_ids.tolist() if hasattr(token_ids, "tolist") else token_ids
        return self._decode_parts(ids, self._read(source or ""))

    def _decode_parts(self, ids: Sequence[int], utterance: Utterance) -> Split:
        _, sketch, values, _ = self.vocabularies
        first_value = len(sketch)
        routes = [index - first_value for index in ids if index >= first_value]
        parts = Split([sketch[index] for index in ids if END < index < first_value], [])
        for route in routes:
            if route < len(values):
                parts.values.append(values[route])
            elif unpack_span(route - len(values))[1] < len(utterance):
                parts.values.append(read_span(utterance, route - len(values)))
            else:
                raise InputError("this output copies from its utterance: pass that as `source`")
        return parts

    def decode(self, token_ids: Any, *, source: str | None = None, **kwargs: Any) -> str:
        return self.target_language.join(*self.decode_parts(token_ids, source))

    def batch_decode(
        self, sequences: Any, *, source: str | Iterable[str] | None = None, **kwargs: Any
    ) -> list[str]:
        sources = [None] * len(sequences) if source is None else listed(source)
        if len(sources) != len(sequences):
            raise InputError(f"there are {len(sequences)} outputs but {len(sources)} sources")
        return [self.decode(ids, source=text) for ids, text in zip(sequences, sources, strict=True)]

    def tokenize(self, text: str, **kwargs: Any) -> list[str]:
        return self._read(text).words

    def _saved(self) -> dict[str, Any]:
        _, sketch, values, word_counts = self.vocabularies
        content = {"words": word_counts, "sketch": sketch.entries, "values": values.entries}
        return content | {name: extra.saved() for name, extra in self._extras.items()}


def _read_vocabularies(content: Mapping[str, Any]) -> Vocabularies:
    words, sketch, values = (Vocabulary(content[name]) for name in ("words", "sketch", "values"))
    return Vocabularies(words, sketch, values, content["words"])
