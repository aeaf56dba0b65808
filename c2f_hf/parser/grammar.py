"""A language's rules about sketches, in terms of ids."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from .language import ANYTHING, Language, State
from .vocabulary import END, PAD, SPECIAL_TOKENS, Vocabulary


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
        most_owed = min(room - 2, self.language.max_nesting)
        for token_id in token_ids:
            if token_id >= len(SPECIAL_TOKENS):
                following = self.language.advance(state, self._tokens[token_id])
                if following is not None and len(following) <= most_owed:
                    yield token_id, following
            elif token_id == END and not state:
                yield END, None

    def accepts(self, sketch_ids: Sequence[int], limit: int) -> bool:
        """Whether these ids are a whole sketch with its end mark, each one `allowed`."""
        *token_ids, last = sketch_ids
        state = self.start
        for written, token_id in enumerate(token_ids):
            _, following = next(self.allowed(state, (token_id,), limit - written), (PAD, None))
            if following is None:
                return False
            state = following
        return last == END and not state

    def holes(self, sketch_ids: Sequence[int]) -> list[tuple[int, int, int]]:
        """The owner, slot and kind of each hole of one sketch."""
        return [
            (position, slot, kind)
            for position, token_id in enumerate(sketch_ids)
            for slot, kind in enumerate(self.kinds_owned[token_id])
        ]

    def align(self, sketch_ids: Tensor) -> Holes:
        rows = [[(*hole, 1) for hole in self.holes(sketch)] for sketch in sketch_ids.tolist()]
        # Never zero wide: every parameter must take part in every step of distributed training.
        width = max(1, *map(len, rows))
        padded = [row + [(0, 0, 0, 0)] * (width - len(row)) for row in rows]
        owners, slots, kinds, mask = torch.tensor(padded, device=sketch_ids.device).unbind(-1)
        return Holes(owners, slots, kinds, mask.bool())
