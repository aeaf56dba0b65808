"""A language's rules about sketches, in terms of ids."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..text.language import ANYTHING, Language, State
from ..text.vocabulary import END, SPECIAL_TOKENS, UNKNOWN, Vocabulary


class Holes(NamedTuple):
    """The holes of a batch of sketches. Each field is `[batch, holes]`."""

    owners: np.ndarray  # the position of the sketch token that owns the hole
    slots: np.ndarray  # which of that token's holes it is
    kinds: np.ndarray
    mask: np.ndarray


class Grammar:
    start: State = (ANYTHING,)

    def __init__(self, language: Language, sketch_tokens: Sequence[str]) -> None:
        self.language = language
        self.vocabulary = Vocabulary(sketch_tokens)
        self._tokens = [*SPECIAL_TOKENS, *self.vocabulary.entries]
        kinds = list(language.kinds)
        self.kinds_owned: list[list[int]] = [[] for _ in SPECIAL_TOKENS]
        self.kinds_owned += [
            list(map(kinds.index, language.holes(token))) for token in sketch_tokens
        ]

    def allowed(
        self, state: State, token_ids: Iterable[int], room: int
    ) -> Iterator[tuple[int, State | None]]:
        """Those of the tokens after which the sketch can end within `room` ids.

        Each comes with the state that follows it, which is None for the end mark.
        """
        for token_id in token_ids:
            if token_id == END and not state:
                yield END, None
            elif (following := self.after(state, token_id, room)) is not None:
                yield token_id, following

    def longest_allowed(
        self, state: State, token_ids: Sequence[int], room: int
    ) -> tuple[int, State | None]:
        """How many of the tokens are `allowed` one after another, and the state after those."""
        for count, token_id in enumerate(token_ids):
            if token_id == END and not state:
                return count + 1, None
            if (following := self.after(state, token_id, room - count)) is None:
                return count, state
            state = following
        return len(token_ids), state

    def after(self, state: State, token_id: int, room: int) -> State | None:
        """The state after a token other than the end mark, or None if it is not allowed."""
        if token_id <= UNKNOWN:
            return None
        following = self.language.advance(state, self._tokens[token_id])
        if following is None or len(following) > min(room - 2, self.language.max_nesting):
            return None
        return following

    def count_holes(self, sketch_ids: Sequence[int]) -> int:
        return sum([len(self.kinds_owned[token_id]) for token_id in sketch_ids])

    def holes(self, sketch_ids: Sequence[int]) -> list[tuple[int, int, int]]:
        """The owner, slot and kind of each hole of one sketch."""
        return [
            (position, slot, kind)
            for position, token_id in enumerate(sketch_ids)
            for slot, kind in enumerate(self.kinds_owned[token_id])
        ]

    def align(self, sketches: Sequence[Sequence[int]]) -> Holes:
        """The holes of a batch of sketches, padded."""
        rows = [self.holes(sketch) for sketch in sketches]
        # Never zero wide: every parameter must take part in every step of distributed training.
        width = max(1, *map(len, rows))
        padded = [
            [(*hole, 1) for hole in row] + [(0, 0, 0, 0)] * (width - len(row)) for row in rows
        ]
        owners, slots, kinds, mask = np.array(padded).transpose(2, 0, 1).copy()
        return Holes(owners, slots, kinds, mask.astype(bool))
