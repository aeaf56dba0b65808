"""Cutting words into the pieces that a pretrained encoder knows."""

import json
from bisect import bisect_right
from collections.abc import Sequence
from importlib import import_module
from typing import Any, Self

import numpy as np

from .words import Utterance

MOST_PIECES = 8  # of one word; the encoder sees no more of it, but it is still copied whole


class Pieces:
    def __init__(self, saved: dict[str, Any]) -> None:
        """`saved` is the content of a `tokenizer.json`. With `in_context` added, words are cut as
        they stand in the request, which is how a frozen encoder knows them, and not one by one."""
        self._saved, saved = saved, dict(saved)
        self._in_context = saved.pop("in_context", False)
        saved |= {"padding": None, "truncation": None}
        # Through importlib, as an exported parser without an encoder has no need of it.
        self._tokenizer = import_module("tokenizers").Tokenizer.from_str(json.dumps(saved))
        self._tokenizer.encode_special_tokens = self._in_context  # a typed "[SEP]" is text

    def saved(self) -> dict[str, Any]:
        return self._saved

    def without(self, private: object) -> Self:
        """The same, as pieces owe nothing to the training data."""
        return self

    def is_whole(self, word: str) -> bool:
        return len(self._tokenizer.encode(word, add_special_tokens=False).ids) == 1

    def describe(self, utterance: Utterance) -> np.ndarray:
        """`[words + 1, piece]`: ids plus one, so that 0 is padding. The end mark has none."""
        spaced = [start not in utterance.word_ending for start in utterance.starts]
        return self.of_words(utterance.read_as, spaced)

    def of_words(self, words: Sequence[str], spaced: Sequence[bool]) -> np.ndarray:
        """The same for words that are cut already. `spaced` says which have a space before them."""
        rows = np.zeros((len(words) + 1, MOST_PIECES), np.int32)
        for row, ids in zip(rows, self._cut(words, spaced), strict=False):
            row[: len(ids)] = [piece + 1 for piece in ids[:MOST_PIECES]]
        return rows

    def _cut(self, words: Sequence[str], spaced: Sequence[bool]) -> list[list[int]]:
        encode = self._tokenizer.encode
        if not self._in_context:
            return [encode(" " + word, add_special_tokens=False).ids for word in words]
        text, ends = "", []
        for word, is_spaced in zip(words, spaced, strict=True):
            text += " " * (bool(text) and is_spaced) + word
            ends.append(len(text))
        pieces: list[list[int]] = [[] for _ in words]
        encoding = encode(text, add_special_tokens=False)
        for piece, (start, _) in zip(encoding.ids, encoding.offsets, strict=True):
            pieces[min(bisect_right(ends, start), len(words) - 1)].append(piece)
        return pieces
