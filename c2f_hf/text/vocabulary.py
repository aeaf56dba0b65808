"""The three vocabularies of a parser, and how training pairs grow them."""

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np

from .language import Language, Split
from .spans import find_span
from .words import Utterance

# Every vocabulary starts with these ids. Only the utterance's and the sketch's use END.
PAD, END, UNKNOWN = range(3)
SPECIAL_TOKENS = ("<pad>", "</s>", "<unk>")

_MOST_WORDS = 40_000
_MOST_VALUES = 8_000


class Vocabulary:
    """Strings and their ids. The special ids have no string, so any text can be an entry."""

    def __init__(self, entries: Iterable[str] = ()) -> None:
        self.entries = list(dict.fromkeys(entries))
        self.ids = {entry: index for index, entry in enumerate(self.entries, len(SPECIAL_TOKENS))}

    def __len__(self) -> int:
        return len(SPECIAL_TOKENS) + len(self.entries)

    def __getitem__(self, index: int) -> str:
        if index < len(SPECIAL_TOKENS):
            return SPECIAL_TOKENS[index]
        return self.entries[index - len(SPECIAL_TOKENS)]

    def encode_words(self, described: Sequence[Sequence[str]], width: int) -> np.ndarray:
        """`[words + 1, width]`: the ids of each word and of its features, and then an end mark."""
        ids = [*map(self.ids.get, chain(*described), repeat(PAD)), END, *[PAD] * (width - 1)]
        ids[::width] = [word or UNKNOWN for word in ids[::width]]
        return np.array(ids, np.int32).reshape(-1, width)

    def grown(self, counts: Counter[str], least: int = 1, most: int | None = None) -> "Vocabulary":
        """A vocabulary with the commonest of `counts` appended; existing ids stay."""
        frequent = sorted((-count, entry) for entry, count in counts.items() if count >= least)
        return Vocabulary([*self.entries, *(entry for _, entry in frequent[:most])])

    def grown_by_words(
        self, counts: Counter[str], sentences: int, most: int | None = None
    ) -> "Vocabulary":
        """In a small corpus even one sighting of a word is worth keeping."""
        return self.grown(counts, least=1 if sentences < 2_000 else 2, most=most or _MOST_WORDS)


def checksum(words: Iterable[str], values: Iterable[str]) -> int:
    """Of the entries of these two vocabularies, in their order."""
    return zlib.crc32("\0".join(chain(words, values)).encode())


class Vocabularies(NamedTuple):
    words: Vocabulary  # words of utterances, and the features that describe them
    sketch: Vocabulary
    values: Vocabulary
    word_counts: dict[str, int]  # in how many training utterances each entry of `words` occurs

    @classmethod
    def empty(cls) -> "Vocabularies":
        return cls(Vocabulary(), Vocabulary(), Vocabulary(), {})

    def including(self, tokens: Iterable[str], values: Iterable[str]) -> "Vocabularies":
        return self._replace(
            sketch=Vocabulary([*self.sketch.entries, *tokens]),
            values=Vocabulary([*self.values.entries, *values]),
        )

    def grown(
        self,
        rows: Sequence[tuple[Utterance, Split]],
        language: Language,
        copy_mode: str,
        most_words: int | None = None,
    ) -> "Vocabularies":
        """These vocabularies, with what the training pairs add."""
        words = Counter(self.word_counts)
        sketch = Counter(language.base_tokens)
        values = Counter(kind.default for kind in language.kinds.values())
        copied: Counter[str] = Counter()
        for utterance, parts in rows:
            words.update({feature for word in utterance.features() for feature in word if feature})
            sketch.update(parts.sketch)
            for value, kind in language.with_kinds(parts):
                (values if find_span(utterance, value, kind) is None else copied)[value] += 1

        if copy_mode == "oov":  # common values are generated, and only the rest copied
            values.update({value: count for value, count in copied.items() if count > 2})
        elif copy_mode == "none":
            values.update(copied)
        known = self.words.grown_by_words(words, len(rows), most_words)
        defaults = Counter(kind.default for kind in language.kinds.values())
        return Vocabularies(
            known,
            self.sketch.grown(sketch),
            self.values.grown(defaults).grown(values, most=_MOST_VALUES),
            {word: words[word] for word in known.entries},
        )


def vocabulary_settings(vocabularies: Vocabularies) -> dict[str, Any]:
    """What a model's config says of its vocabularies."""
    words, sketch, values, _ = vocabularies
    return {
        "vocab_size": len(words),
        "value_vocab_size": len(values),
        "vocab_checksum": checksum(words.entries, values.entries),
        "sketch_tokens": sketch.entries,
    }
