"""Reading past capitals that mean nothing: at the start of a request, or all through it."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence

from .words import Utterance

_RARE = 0.1  # a spelling with less than this share of a word's uses is a slip
_MOST_VALUE_WORDS = 4


class Casing:
    """How training spells its recurring words and copied values.

    Args:
        words: For each word its usual spellings, the commonest first, with spaces between them.
        values: The commonest first.
    """

    def __init__(self, words: Iterable[str] = (), values: Iterable[str] = ()) -> None:
        self.words, self.values = list(words), list(values)
        self._spellings = {
            spellings[0].casefold(): spellings for spellings in map(str.split, self.words)
        }
        self._values = frozenset(self.values)
        self._usual_values = {value.casefold(): value for value in reversed(self.values)}

    def grown(
        self, utterances: Sequence[Utterance], copied: Iterable[str], old: Container[str]
    ) -> "Casing":
        """With the words and copied values of more training pairs. `old` words stay as they are."""
        uses: dict[str, Counter[str]] = {}
        for utterance in utterances:
            for word in (utterance.read_as[k] for k in _unquoted(utterance)):
                if word.lower() != word.upper() and word.casefold() not in old:
                    uses.setdefault(word.casefold(), Counter())[word] += 1
        words = [
            " ".join(
                word for word, count in counts.most_common() if count >= _RARE * counts.total()
            )
            for counts in uses.values()
            if counts.total() > 1
        ]
        values = [
            value
            for value, count in Counter(copied).most_common()
            if count > 1 and len(value.split()) <= _MOST_VALUE_WORDS
            if value.lower() != value.upper() and value.casefold() not in old
        ]
        return Casing(dict.fromkeys(self.words + words), dict.fromkeys(self.values + values))

    def restore(self, utterance: Utterance) -> None:
        """Read a word in its usual spelling if it comes first, or if most words are out of theirs.

        Elsewhere a capital may be what marks a name.
        """
        words, usual = utterance.read_as, self._spellings
        known = [k for k in _unquoted(utterance) if words[k].casefold() in usual]
        odd = [k for k in known if words[k] not in usual[words[k].casefold()]]
        if len(odd) < max(2, len(known) / 2):
            odd = [k for k in odd if not any(map(str.isalnum, words[:k]))]
        utterance.read_as = list(words)
        for k in odd:
            if words[k] not in self._values:
                utterance.read_as[k] = usual[words[k].casefold()][0]
        utterance.usual_values = self._usual_values


def _unquoted(utterance: Utterance) -> Iterable[int]:
    if not utterance.quotations:
        return range(len(utterance))
    return [k for k, place in enumerate(utterance.places()) if place == "out"]
