"""A language's rules about sketches, in terms of ids."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from .language import ANYTHING, Language, State
from .vocabulary import END, SPECIAL_TOKENS, Vocabulary


class Holes(NamedTuple):
    """The holes of a batch of sketches. Each field is `[batch, holes]`."""

    owners: Tensor  # the position of the sketch token that owns the hole
    slots: Tensor  # which of that token's holes it is
    kinds: Tensor
    mask: Tensor


class Grammar:
    start: State = (ANYTHING,)

    def __init__(self, language: Language, sketch_tokens: Sequence[str]) -> None:
        self.language = language
        self.vocabulary = Vocabulary(sketch_tokens)
        kinds = list(language.kinds)
        self._kinds_owned: list[list[int]] = [[] for _ in SPECIAL_TOKENS]
        self._kinds_owned += [
            list(map(kinds.index, language.holes(token))) for token in sketch_tokens
        ]

    def advance(self, state: State, token_id: int, room: int) -> State | None:
        """The state after a token, or None unless the sketch can then end within `room` tokens."""
        if token_id < len(SPECIAL_TOKENS):
            return state if token_id == END and not state else None
        following = self.language.advance(state, self.vocabulary[token_id])
        if following is None or len(following) > min(room - 1, self.language.max_nesting):
            return None
        return following

    def align(self, sketch_ids: Tensor) -> Holes:
        rows = [
            [
                (position, slot, kind, 1)
                for position, token_id in enumerate(sketch)
                for slot, kind in enumerate(self._kinds_owned[token_id])
            ]
            for sketch in sketch_ids.tolist()
        ]
        # Never zero wide: every parameter must take part in every step of distributed training.
        width = max(1, *map(len, rows))
        padded = [row + [(0, 0, 0, 0)] * (width - len(row)) for row in rows]
        owners, slots, kinds, mask = torch.tensor(padded, device=sketch_ids.device).unbind(-1)
        return Holes(owners, slots, kinds, mask.bool())
