"""The `Codec` as a tokenizer of transformers."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from transformers import BatchEncoding

from ..checkpoint.reading import codec_from
from ..checkpoint.registry import choose_language, language_class, schema_kind
from ..errors import MAX_WORDS, InputError
from ..runtime.parser import Parser
from ..search.network import NetworkSource
from ..text.codec import FIELDS, TOOLS_FILE, VOCAB_FILE, Codec
from ..text.language import Language, Split
from ..text.pieces import Pieces
from ..text.reader import Reader
from ..text.vocabulary import Vocabularies
from ..values.locales import EN_US, Locale
from .saving import CarriesCode
from .tokenization_base import BaseTokenizer, WordIds, listed, vocabulary_file

_AUTO_MAP = {"AutoTokenizer": ["tokenization_c2f.C2FTokenizer", None]}


class C2FTokenizer(CarriesCode, BaseTokenizer):
    """Encodes utterances and their targets for `C2FForSemanticParsing`, and decodes its outputs.

    Make one with `from_pretrained` or `from_pairs`.

    Args:
        vocab_file: A saved `vocab.json`.
        language, language_options: The targets' language, and what it learned from the data.
        copying: Whether a value may be copied from the utterance.
        tools_file: The `tools.json` that was saved with `vocab_file`, if it has tools.
        codec: In place of those files.
    """

    source_file = __file__
    vocab_files_names = {"vocab_file": VOCAB_FILE, "tools_file": TOOLS_FILE}
    model_input_names = list(FIELDS)
    extra_classes: ClassVar[dict[str, Callable[[Any], Any]]] = {"pieces": Pieces}

    def __init__(
        self,
        vocab_file: str | None = None,
        language: str | None = None,
        language_options: Mapping[str, Any] | None = None,
        copying: bool = True,
        tools_file: str | None = None,
        codec: Codec | None = None,
        **kwargs: Any,
    ) -> None:
        if language is None:
            raise InputError("the tokenizer names no language: tokenizer_config.json is missing")
        fitted = language_class(language)(**language_options or {})
        if codec is None:
            path = vocabulary_file(vocab_file, kwargs.get("name_or_path"))
            codec = codec_from(path, tools_file, fitted, copying, self.extra_classes)
        self.codec = codec
        self.target_language, self.vocabularies = fitted, self.codec.vocabularies
        self._auto_map = _AUTO_MAP if self.carries_code else None  # transformers saves it
        super().__init__(
            self.vocabularies.words,
            language=language,
            language_options=fitted.options,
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
        dialect: str | None = None,
        copy_mode: str = "any",
        keep_private: bool = False,
    ) -> Self:
        """A tokenizer for these training pairs.

        Args:
            utterances, targets: The requests, and the programs that answer them.
            language: The targets' language; detected by default.
            dialect: That of SQL targets, such as "postgres".
            copy_mode: As in `C2FConfig`, where it must be the same.
            keep_private: Also hold the words and values that look private, or that only one
                request has and its target copies.
        """
        utterances, targets = list(utterances), list(targets)
        fitted = choose_language(utterances, targets, language, dialect)
        return cls.for_language(fitted).grown(
            utterances, targets, copy_mode=copy_mode, keep_private=keep_private
        )

    @classmethod
    def for_language(cls, language: Language, locale: Locale = EN_US, **extras: Any) -> Self:
        """A tokenizer with empty vocabularies."""
        reader = Reader(False, locale=locale)
        new_codec = schema_kind(language).codec_class
        return cls.from_codec(new_codec(language, Vocabularies.empty(), True, extras, reader))

    def grown(
        self,
        utterances: Iterable[str],
        targets: Iterable[str],
        *,
        copy_mode: str = "any",
        keep_private: bool = False,
    ) -> Self:
        """A tokenizer that also knows these pairs. Every existing entry keeps its id."""
        pairs = list(zip(utterances, targets, strict=True))
        return self.from_codec(self.codec.grown(pairs, copy_mode).screened(keep_private))

    @classmethod
    def from_codec(cls, codec: Codec) -> Self:
        language = codec.language
        return cls(None, language.name, language.options, copying=codec.copying, codec=codec)

    def for_tables(self, schema: str) -> Self:
        """The tokenizer of a parser over tables, for others than those that it was trained on.

        Args:
            schema: Their `CREATE TABLE` text.
        """
        return self.from_codec(self.codec.for_schema(schema))

    def parser_for(self, model: Any, networks: NetworkSource) -> Parser:
        """Made here, since as remote code each entry file has a copy of the rest to itself."""
        return Parser(self.codec, model.grammar, networks, model.search_settings)

    def __call__(
        self,
        text: str | Iterable[str],
        text_target: str | Iterable[str] | None = None,
        *,
        padding: bool | str = False,
        truncation: bool | str | None = None,
        max_length: int | None = None,
        add_special_tokens: bool = True,
        **options: Any,
    ) -> BatchEncoding:
        """The model's inputs: `input_ids`, `attention_mask`, `feature_ids`, `span_ends`, `aliases`.

        Args:
            text: One utterance, or several.
            text_target: Their programs, which add `labels`.
            truncation, max_length: Cut an utterance to so many ids, counting the end mark. A target
                is never cut.
            add_special_tokens: Must be true, as the model needs the end mark.
            padding, options: Those of `pad`, such as `return_tensors="pt"`.
        """
        if not add_special_tokens:
            raise InputError("the model needs the end mark, so add_special_tokens must be true")
        texts = listed(text)
        targets = [None] * len(texts) if text_target is None else listed(text_target)
        if len(texts) != len(targets):
            raise InputError(f"there are {len(texts)} utterances but {len(targets)} targets")
        most = self.most_words(truncation, max_length, padding)
        rows = [self.encode_pair(*pair, most) for pair in zip(texts, targets, strict=True)]
        return self.as_batch(
            rows, isinstance(text, str), padding=padding, max_length=max_length, **options
        )

    def encode_pair(
        self, text: str, target: str | None = None, most_words: int = MAX_WORDS
    ) -> dict[str, np.ndarray]:
        """One row, as compact arrays for `pad`."""
        utterance = self.codec.cut(text)
        utterance.truncate(most_words)
        row = self.codec.encode(utterance)
        if target is not None:
            row["labels"] = np.array(self.codec.encode_target(target, utterance), np.int32)
        return row

    def encode_sketch(self, sketch: str) -> list[int]:
        """The ids for `generate(sketch_ids=...)`.

        Args:
            sketch: Its tokens with spaces between them, such as `"return NAME ( )"`.
        """
        return self.codec.encode_sketch(sketch)

    def decode_parts(self, token_ids: Any, source: str | None = None) -> Split:
        """The sketch and values of one output. Copied values are read from `source`."""
        ids = token_ids.tolist() if hasattr(token_ids, "tolist") else token_ids
        return self.codec.decode(ids, self.codec.cut(source or ""))

    def decode(
        self,
        token_ids: Any,
        skip_special_tokens: bool = False,
        *,
        source: str | None = None,
        **kwargs: Any,
    ) -> str:
        """The program of one output, or the words of an utterance's `input_ids`.

        Args:
            token_ids: A row of `labels`, or of what `generate` returns, or of `input_ids`.
            skip_special_tokens: Whether words leave out `<unk>`, `</s>` and padding.
            source: The utterance, from which copied values are read.
        """
        ids = np.ravel(token_ids.tolist() if hasattr(token_ids, "tolist") else token_ids).tolist()
        is_words = isinstance(token_ids, WordIds) or (
            source is None and not self.codec.is_output(ids)
        )
        if is_words and max(ids, default=0) < self.vocab_size:
            return self.words_of(ids, skip_special_tokens)
        return self.target_language.program(self.decode_parts(token_ids, source))

    def batch_decode(
        self,
        sequences: Any,
        skip_special_tokens: bool = False,
        *,
        source: str | Iterable[str] | None = None,
        **kwargs: Any,
    ) -> list[str]:
        """The programs of several outputs.

        Args:
            sequences, skip_special_tokens: Rows, and the option, as `decode` takes them.
            source: The utterance of each, from which copied values are read.
        """
        sources = [None] * len(sequences) if source is None else listed(source)
        if len(sources) != len(sequences):
            raise InputError(f"there are {len(sequences)} outputs but {len(sources)} sources")
        return [
            self.decode(ids, skip_special_tokens, source=text)
            for ids, text in zip(sequences, sources, strict=True)
        ]

    def tokenize(self, text: str, **kwargs: Any) -> list[str]:
        return self.codec.cut(text).words

    def registered_modules(self) -> list[str]:
        kind = schema_kind(self.target_language, has_tools=bool(self.codec.toolbox))
        return [f"language_{self.target_language.name}", f"kind_{kind.name}"]

    def own_files(self) -> dict[str, bytes]:
        toolbox = self.codec.toolbox
        return super().own_files() | (
            {TOOLS_FILE: toolbox.tools_text().encode()} if toolbox else {}
        )

    def saved(self) -> dict[str, Any]:
        return self.codec.saved()
