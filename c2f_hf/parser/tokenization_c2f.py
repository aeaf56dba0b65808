"""From raw text to the model's inputs, and from its output back to a program."""

import json
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from transformers import BatchEncoding, PreTrainedTokenizer

from .errors import MAX_WORDS, InputError
from .language import Language, Split
from .languages import choose_language, language_class
from .spans import allowed_ends, find_span, read_span, spans_by_text, unpack_span
from .vocabulary import END, PAD, SPECIAL_TOKENS, UNKNOWN, Vocabularies, Vocabulary
from .words import NUM_FEATURES, Utterance, has_unspaced_script

_VOCAB_FILE = "vocab.json"


class C2FTokenizer(PreTrainedTokenizer):
    """Encodes an utterance, and optionally its target, as these fields:

    - `input_ids`, `attention_mask`: `[utterance]`, the words and then an end mark.
    - `feature_ids`: `[utterance, feature]`, each word's shape, affixes and surroundings.
    - `span_ends`: `[utterance, kind, 2]`, the half-open range of words at which a span that
      starts here may end, for each kind of hole.
    - `aliases`: `[alias, 2]`, pairs of a route and the route that stands for the same value.
    - `labels`: the sketch, an end mark, and then for each hole `len(sketch vocabulary) + route`.
      `generate` returns the same form. Routes are described in `spans.py`.
    """

    vocab_files_names = {"vocab_file": _VOCAB_FILE}
    model_input_names = ["input_ids", "attention_mask", "feature_ids", "span_ends", "aliases"]
    _auto_class = "AutoTokenizer"

    def __init__(
        self,
        vocab_file: str | None = None,
        language: str | None = None,
        language_options: Mapping[str, Any] | None = None,
        vocabularies: Vocabularies | None = None,
        **kwargs: Any,
    ) -> None:
        if language is None:
            raise InputError("the tokenizer names no language: tokenizer_config.json is missing")
        self.target_language = language_class(language)(**language_options or {})
        self.vocabularies = vocabularies or _read_vocabularies(
            vocab_file, kwargs.get("name_or_path")
        )
        self._sorted_values = sorted(self.vocabularies.values.entries)
        self._by_character = bool(has_unspaced_script("".join(self.vocabularies.words.entries)))
        special = dict(zip(("pad_token", "eos_token", "unk_token"), SPECIAL_TOKENS, strict=True))
        super().__init__(
            language=language,
            language_options=self.target_language.options,
            **special | {"model_max_length": MAX_WORDS} | kwargs,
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
    def for_language(cls, language: Language) -> Self:
        """A tokenizer with empty vocabularies."""
        return cls(None, language.name, language.options, Vocabularies.empty())

    def grown(
        self, utterances: Iterable[str], targets: Iterable[str], *, copy_mode: str = "any"
    ) -> Self:
        """A tokenizer that also knows these pairs. Every existing entry keeps its id."""
        language = self.target_language
        pairs = list(zip(utterances, targets, strict=True))
        vocabularies = self.vocabularies.grown(pairs, language, copy_mode)
        return type(self)(None, language.name, language.options, vocabularies)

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
        if truncation:
            raise InputError("utterances are never truncated: one over the limit is refused")
        texts = _listed(text)
        targets = [None] * len(texts) if text_target is None else _listed(text_target)
        if len(texts) != len(targets):
            raise InputError(f"there are {len(texts)} utterances but {len(targets)} targets")
        rows = [self.encode_pair(*pair) for pair in zip(texts, targets, strict=True)]
        if isinstance(text, str) and return_tensors is None:
            return BatchEncoding({name: array.tolist() for name, array in rows[0].items()})
        return self.pad(rows, padding=padding, return_tensors=return_tensors)

    def encode(self, text: str, **kwargs: Any) -> list[int]:
        return self.encode_pair(text)["input_ids"].tolist()

    def encode_pair(self, text: str, target: str | None = None) -> dict[str, np.ndarray]:
        """One row, as compact arrays for `pad`."""
        utterance = self._read(text)
        ids, kinds = self.vocabularies.words.ids, self.target_language.kinds.values()
        described = utterance.features()
        ends = [[allowed_ends(utterance, k, kind) for kind in kinds] for k in range(len(utterance))]
        row = {
            "input_ids": [ids.get(word[0], UNKNOWN) for word in described] + [END],
            "attention_mask": [1] * (len(utterance) + 1),
            "feature_ids": [[ids.get(feature, PAD) for feature in word[1:]] for word in described]
            + [[PAD] * NUM_FEATURES],
            "span_ends": [*ends, [(0, 0)] * len(kinds)],
            "aliases": self._aliases(utterance) or [(PAD, PAD)],
        }
        if target is not None:
            row["labels"] = self._labels(utterance, self.target_language.split(target, text))
        return {name: np.array(values, dtype=np.int32) for name, values in row.items()}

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
            span = find_span(utterance, value, language.kinds[kind])
            route = values.ids.get(value, UNKNOWN) if span is None else len(values) + span
            labels += [len(sketch) + route] * labelled
        return labels

    def _aliases(self, utterance: Utterance) -> list[tuple[int, int]]:
        values = self.vocabularies.values
        aliases = []
        for text, spans in spans_by_text(utterance, self._begins_value).items():
            first, *others = (len(values) + span for span in spans)
            others += [values.ids[text]] if text in values.ids else []
            aliases += [(other, first) for other in others]
        return aliases

    def _begins_value(self, text: str) -> bool:
        index = bisect_left(self._sorted_values, text)
        return index < len(self._sorted_values) and self._sorted_values[index].startswith(text)

    def pad(
        self,
        encoded_inputs: Sequence[Mapping[str, Any]] | Mapping[str, Any],
        padding: bool | str = True,
        return_tensors: str | None = None,
        **kwargs: Any,
    ) -> BatchEncoding:
        """Stack rows, padding every field with zeros to the batch's longest, labels included."""
        if isinstance(encoded_inputs, Mapping):
            columns = dict(encoded_inputs)
        else:
            names = encoded_inputs[0] if encoded_inputs else self.model_input_names
            columns = {name: [row[name] for row in encoded_inputs] for name in names}
        if return_tensors:
            stacked = {name: _stack(rows) for name, rows in columns.items()}
            return BatchEncoding(stacked, tensor_type=return_tensors)
        if padding and padding != "do_not_pad":
            return BatchEncoding({name: _stack(rows).tolist() for name, rows in columns.items()})
        return BatchEncoding(
            {name: [np.asarray(r).tolist() for r in rows] for name, rows in columns.items()}
        )

    # Decoding

    def decode_parts(self, token_ids: Any, source: str | None = None) -> Split:
        """The sketch and values of one output. Copied values are read from `source`."""
        _, sketch, values, _ = self.vocabularies
        ids = token_ids.tolist() if hasattr(token_ids, "tolist") else token_ids
        routes = [index - len(sketch) for index in ids if index >= len(sketch)]
        utterance = self._read(source or "")
        parts = Split([sketch[index] for index in ids if END < index < len(sketch)], [])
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
        sources = [None] * len(sequences) if source is None else _listed(source)
        if len(sources) != len(sequences):
            raise InputError(f"there are {len(sequences)} outputs but {len(sources)} sources")
        return [self.decode(ids, source=text) for ids, text in zip(sequences, sources, strict=True)]

    # The base class's view: the vocabulary of utterances

    @property
    def vocab_size(self) -> int:
        return len(self.vocabularies.words)

    def get_vocab(self) -> dict[str, int]:
        return {self.vocabularies.words[index]: index for index in range(self.vocab_size)}

    def tokenize(self, text: str, **kwargs: Any) -> list[str]:
        return self._read(text).words

    def _convert_token_to_id(self, token: str) -> int:
        return self.vocabularies.words.ids.get(token.casefold(), UNKNOWN)

    def _convert_id_to_token(self, index: int) -> str:
        return self.vocabularies.words[index]

    def save_vocabulary(
        self, save_directory: str, filename_prefix: str | None = None
    ) -> tuple[str]:
        _, sketch, values, word_counts = self.vocabularies
        path = Path(
            save_directory, f"{filename_prefix}-{_VOCAB_FILE}" if filename_prefix else _VOCAB_FILE
        )
        content = {"words": word_counts, "sketch": sketch.entries, "values": values.entries}
        path.write_text(json.dumps(content) + "\n", "utf-8")
        return (str(path),)


def _read_vocabularies(path: str | None, checkpoint: str | None) -> Vocabularies:
    if path is None:
        raise InputError(f"{checkpoint or 'the tokenizer'} has no {_VOCAB_FILE}")
    try:
        content = json.loads(Path(path).read_text("utf-8"))
        words, sketch, values = (
            Vocabulary(content[name]) for name in ("words", "sketch", "values")
        )
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged: {error}") from None
    return Vocabularies(words, sketch, values, content["words"])


def _listed(texts: str | Iterable[str]) -> Sequence[Any]:
    return list(texts) if isinstance(texts, Iterable) and not isinstance(texts, str) else [texts]


def _stack(rows: Sequence[Any]) -> np.ndarray:
    inner = np.shape(rows[0])[1:] if len(rows) else ()
    stacked = np.zeros((len(rows), max(map(len, rows), default=0), *inner), dtype=np.int64)
    for index, row in enumerate(rows):
        stacked[index, : len(row)] = row
    return stacked
