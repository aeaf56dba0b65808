"""What a frozen encoder makes of a schema's items, and how near each is to a request's words."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..text.words import Utterance
from .content_words import SMALL_WORDS, as_words, stem, stems
from .items import Item

# `[words + 1, layer, width]` for each text, from three layers. The last word is the text's mean.
Encoder = Callable[[Sequence[Utterance]], list[np.ndarray]]

NEARNESSES, LINKS = 8, 5  # the relations of a word with an item: from here, and from a linker
TRAITS = 32  # flags that a kind of schema may set on an item, such as its type

_MOST_KEPT = 16_384  # texts


class Meaning(NamedTuple):
    """Of some text. Vectors have length 1."""

    whole: np.ndarray  # [width], from the last layer
    words: np.ndarray  # [content word, width], from the first, where a word is most itself
    stems: frozenset[str]


class Described(NamedTuple):
    name: Meaning
    description: Meaning  # after the name


class Meanings:
    """Reads each text of a schema once, as no request has a part in it."""

    def __init__(self, most_kept: int = _MOST_KEPT) -> None:
        self._known: dict[str, Meaning] = {}
        self._most_kept = most_kept

    def of(self, items: Iterable[Item], encoder: Encoder) -> list[Described]:
        texts = [(as_words(item.name), as_words(item.name, item.description)) for item in items]
        known = self._known = self._known if len(self._known) < self._most_kept else {}
        if new := sorted({text for pair in texts for text in pair if text not in known}):
            utterances = [Utterance(text or "?") for text in new]
            known.update(zip(new, map(_meaning, utterances, encoder(utterances)), strict=True))
        return [Described(known[name], known[description]) for name, description in texts]


def _meaning(text: Utterance, states: np.ndarray) -> Meaning:
    words = [word.casefold() for word in text.words]
    content = [k for k, word in enumerate(words) if word.isalnum() and word not in SMALL_WORDS]
    of_words = states[content or range(len(words)), 0]
    return Meaning(unit(states[-1, -1]), unit(of_words), frozenset(stems(words) or words))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt((vectors * vectors).sum(-1, keepdims=True) + 1e-12)


def dots(ones: np.ndarray, others: np.ndarray) -> np.ndarray:
    """`ones @ others.T`, on this thread. BLAS would wake others, which go on spinning after it."""
    return np.vecdot(others[:, None], ones).T


def nearnesses(
    words: Sequence[str], states: np.ndarray, items: Sequence[Described], prototypes: np.ndarray
) -> np.ndarray:
    """`[words + 1, item, NEARNESSES]`. The last row is about the request as a whole.

    For an item's name and for its description: the cosine with all of it, that with its nearest
    word, and whether it has the word's stem. In the last row the latter two say how much of it the
    request has. Then come the cosines with its `prototypes`, `[item, 2, width]`, in two layers.
    """
    states, said = unit(states), [stem(word) for word in words]
    found = np.zeros((NEARNESSES, len(states), len(items)), np.float32)
    places: dict[str, list[int]] = {}
    for k, word in enumerate(said):
        places.setdefault(word, []).append(k)
    for texts, table in zip(zip(*items, strict=True), (found[:3], found[3:6]), strict=True):
        table[0] = dots(states[:, -1], np.array([text.whole for text in texts]))
        counts = np.array([len(text.words) for text in texts])
        firsts = counts.cumsum() - counts
        cosines = dots(states[:-1, 0], np.concatenate([text.words for text in texts]))
        table[1, :-1] = np.maximum.reduceat(cosines, firsts, 1)
        table[1, -1] = np.add.reduceat(cosines.max(0), firsts) / counts
        for k, text in enumerate(texts):
            if shared := text.stems & places.keys():
                table[2, [place for word in shared for place in places[word]], k] = 1
                table[2, -1, k] = len(shared) / len(text.stems)
    for layer in range(2) if prototypes.any() else ():
        found[6 + layer] = dots(states[:, 1 + layer], prototypes[:, layer])
    return found.transpose(1, 2, 0)
