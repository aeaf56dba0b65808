"""Tokenizers that also describe each word to a dependency parser, which has its own vocabulary."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import regex
from transformers import BatchEncoding

from ..errors import MAX_WORDS, check_limit, check_text
from ..modeling.tokenization_base import BaseTokenizer, listed, vocabulary_file
from ..modeling.tokenization_c2f import C2FTokenizer
from ..text.codec import reading_json
from ..text.pieces import Pieces
from ..text.privacy import Private, blanked, look_alikes
from ..text.vocabulary import Vocabulary
from ..text.words import Utterance, spelling_features

LEXICON_WIDTH = 5  # ids for each word

# As English treebanks cut words: "can't" is "ca" and "n't".
_WORD = regex.compile(
    r"(?i)\w+(?=n['’]t\b)|n['’]t\b|['’](?:s|re|ve|ll|d|m)\b|\d+(?:[.,:]\d+)+|\w+|(\S)\1*"
)
_INNER_MARK = regex.compile(r" ?([.@:/+-]) ?")  # as in an address, which that cuts up


class Lexicon:
    """Words and their spelling features, each with the number of times that it was seen.

    For a parser with a pretrained encoder, `saved` also has that one's tokenizer, under no name.
    """

    def __init__(self, saved: Mapping[str, Any]) -> None:
        self.counts = {entry: count for entry, count in saved.items() if entry}
        self.vocabulary = Vocabulary(self.counts)
        self.pieces = Pieces(saved[""]) if "" in saved else None

    @classmethod
    def from_sentences(
        cls, sentences: Sequence[Sequence[str]], pieces: Pieces | None = None
    ) -> Self:
        counts = Counter(
            entry
            for words in sentences
            for word in words
            for entry in spelling_features(word)
            if entry
        )
        entries = Vocabulary().grown_by_words(counts, len(sentences)).entries
        saved: dict[str, Any] = {entry: counts[entry] for entry in entries}
        texts = (_INNER_MARK.sub(r"\1", " ".join(words)) for words in sentences)
        private = Private.of((Utterance(text[:MAX_WORDS]), "", ()) for text in texts)
        return cls(saved | ({"": pieces.saved()} if pieces else {})).without(private)

    def without(self, private: Private) -> Self:
        entries = blanked([*self.counts], private.words | look_alikes(self.counts))
        counts: dict[str, Any] = dict(zip(entries, self.counts.values(), strict=True))
        return type(self)(counts | ({"": self.pieces.saved()} if self.pieces else {}))

    def saved(self) -> dict[str, Any]:
        return self.counts | ({"": self.pieces.saved()} if self.pieces else {})

    def describe(self, utterance: Utterance) -> np.ndarray:
        return self.encode(utterance.read_as)

    def encode(self, words: Sequence[str]) -> np.ndarray:
        """`[words + 1, LEXICON_WIDTH]`, and then any pieces. The end mark is the tree's root."""
        ids = self.vocabulary.encode_words([*map(spelling_features, words)], LEXICON_WIDTH)
        if self.pieces:
            spaced = [word.casefold() not in ("n't", "n’t") for word in words]
            return np.hstack([ids, self.pieces.of_words(words, spaced)])
        return ids


def split_words(text: str) -> list[str]:
    check_text(text, "the sentence")
    words = [match[0] for match in _WORD.finditer(text)]
    check_limit(len(words), MAX_WORDS, "the sentence", "words")
    return words


class SentenceTokenizer(BaseTokenizer):
    """For `DependencyParser` and `TreeClassifier`. The last columns of `feature_ids` are the
    parser's; `input_ids` and the other columns are the classifier's.

    Args:
        vocab_file: A saved `vocab.json`.
        lexicons: In its place, the classifier's words and the parser's.
    """

    model_input_names = ["input_ids", "attention_mask", "feature_ids"]

    def __init__(
        self,
        vocab_file: str | None = None,
        lexicons: tuple[Lexicon, Lexicon] | None = None,
        **kwargs: Any,
    ) -> None:
        if lexicons is None:
            with reading_json(vocabulary_file(vocab_file, kwargs.get("name_or_path"))) as content:
                lexicons = Lexicon(content["words"]), Lexicon(content["tree"])
        self.lexicon, self.tree_lexicon = lexicons
        super().__init__(self.lexicon.vocabulary, **kwargs)

    def __call__(
        self,
        text: Any,
        *,
        is_split_into_words: bool = False,
        padding: bool | str = False,
        truncation: bool | str | None = None,
        max_length: int | None = None,
        **options: Any,
    ) -> BatchEncoding:
        """The model's inputs.

        Args:
            text: One sentence, or several.
            is_split_into_words: Whether a sentence is a list of words.
            padding, truncation, max_length, options: As for `C2FTokenizer`.
        """
        given = listed(text)
        if is_split_into_words:
            is_single = not given or isinstance(given[0], str)
            sentences = [given] if is_single else given
        else:
            is_single, sentences = isinstance(text, str), [*map(split_words, given)]
        most = self.most_words(truncation, max_length, padding)
        rows = [
            self.encode_words(list(words)[:most] if most < MAX_WORDS else words)
            for words in sentences
        ]
        return self.as_batch(rows, is_single, padding=padding, max_length=max_length, **options)

    def encode_words(self, words: Iterable[str]) -> dict[str, np.ndarray]:
        words = list(words)
        check_limit(len(words), MAX_WORDS, "the sentence", "words")
        ids = self.lexicon.encode(words)
        return {
            "input_ids": ids[:, 0],
            "attention_mask": np.ones(len(ids), np.int32),
            "feature_ids": np.hstack([ids[:, 1:], self.tree_lexicon.encode(words)]),
        }

    def tokenize(self, text: str, **kwargs: Any) -> list[str]:
        return split_words(text)

    def saved(self) -> dict[str, Any]:
        return {"words": self.lexicon.saved(), "tree": self.tree_lexicon.saved()}


class C2FSyntaxTokenizer(C2FTokenizer):
    """A `C2FTokenizer` whose `feature_ids` end in the dependency parser's columns."""

    carries_code = False
    extra_classes = {"tree": Lexicon}

    @property
    def tree_lexicon(self) -> Lexicon:
        return self.codec.extras["tree"]
