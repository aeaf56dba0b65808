"""Cutting words into the pieces that a pretrained encoder knows."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from tokenizers import Tokenizer

_MOST_PIECES = 8  # of one word; the encoder sees no more of it, but it is still copied whole


class Pieces:
    def __init__(self, saved: dict[str, Any]) -> None:
        """`saved` is the content of a `tokenizer.json`."""
        self._tokenizer = Tokenizer.from_str(json.dumps(saved))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()

    def saved(self) -> dict[str, Any]:
        return json.loads(self._tokenizer.to_str())

    def encode(self, words: Sequence[str]) -> np.ndarray:
        """`[words + 1, piece]`: ids plus one, so that 0 is padding. The end mark has none."""
        rows = np.zeros((len(words) + 1, _MOST_PIECES), np.int32)
        for row, word in zip(rows, words, strict=False):
            ids = self._tokenizer.encode(" " + word, add_special_tokens=False).ids[:_MOST_PIECES]
            row[: len(ids)] = [piece + 1 for piece in ids]
        return rows
