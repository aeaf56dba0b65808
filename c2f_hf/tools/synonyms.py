"""The value of an enum that a word means without spelling it, as "stroll" means `walk`."""

from collections.abc import Mapping

import numpy as np

from ..schema.content_words import as_words
from .available_tools import Meanings
from .shapes import Slot

MOST_INFERRED = 32  # values of an enum, for those to be inferred that no example has

_NEAR, _CLEAR = 0.45, 0.15  # the least cosine with the value, and its least lead over the others
_MOST_WORDS = 8
_NEGATING = ("un", "non", "dis")  # the encoder puts a word right next to its opposite


def meant_value(words: Mapping[int, str], slot: Slot, meanings: Meanings) -> tuple[int, str] | None:
    """Of these words by their positions, the one that clearly means a value, and that value."""
    if not slot.listed or not 1 < len(values := sorted(slot.enum or ())) <= MOST_INFERRED:
        return None
    usable = [
        k
        for k, word in words.items()
        if not word.startswith(_NEGATING) and not any(word.endswith(v.casefold()) for v in values)
    ]
    if not 0 < len(usable) <= _MOST_WORDS:
        return None
    cosines = meanings([words[k] for k in usable]) @ meanings([*map(as_words, values)]).T
    word, value = np.unravel_index(cosines.argmax(), cosines.shape)
    second, best = np.sort(cosines[word])[-2:]
    return (usable[word], values[value]) if best >= max(_NEAR, second + _CLEAR) else None
