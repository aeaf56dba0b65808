"""Teaching a parser that the closing full stop of an utterance is optional."""

import random
from collections.abc import Sequence

from ..text.language import share

_MARKS = tuple(".,?!。？！")
_NEARLY_ALL = 0.8
_STRIPPED = 0.2


def vary_endings(utterances: Sequence[str], seed: int) -> list[str]:
    """If nearly all utterances end in a mark, take it off some. Users won't always type it, and a
    parser that has never seen it missing goes badly wrong without it."""
    if share(text.endswith(_MARKS) for text in utterances) < _NEARLY_ALL:
        return list(utterances)
    generator = random.Random(seed)
    return [
        text[:-1].rstrip() if text.endswith(_MARKS) and generator.random() < _STRIPPED else text
        for text in utterances
    ]
