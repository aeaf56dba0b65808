"""Cutting an utterance into words, and describing each word to the encoder."""

import re
import unicodedata
from functools import lru_cache

import regex

from ..errors import MAX_WORDS, check_limit, check_text

# These scripts don't mark off words (or, in Korean, particles) with spaces, so each character
# counts as a word and span copying puts them together again.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]"
_LETTER = rf"[\w--{_UNSPACED}]"
_NUMBER = (
    r"0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+"
    r"|(?:\d+(?:_\d+)*(?:\.\d+)?|(?<!\S)\.\d+)(?:[eE][-+]?\d+)?"
)
_WORD = regex.compile(rf"{_NUMBER}|{_UNSPACED}\p{{M}}*|{_LETTER}+|\S\p{{M}}*", regex.V1)
_WHOLE_WORD = regex.compile(rf"{_NUMBER}|\w+|\S\p{{M}}*", regex.V1)
has_unspaced_script = regex.compile(_UNSPACED).search

_UNESCAPED = r"(?<![^\\]\\)"
_QUOTED = regex.compile(
    r"""'\\'(?=[,.]?(?:\s|$))|"\\"(?=[,.]?(?:\s|$))"""
    # A single quote inside a word is an apostrophe.
    rf"|(?<=(?<!{_LETTER})[rbuf]?)'.*?{_UNESCAPED}'(?!{_LETTER})"
    rf'|".*?{_UNESCAPED}"'
    rf"|`[^`]*`|[“„][^“”„]*[”“]|‘[^‘]*?’(?!{_LETTER})|«[^«»]*»|「[^「」]*」|『[^『』]*』|《[^《》]*》",
    regex.V1 | regex.DOTALL,
)

_QUOTE = re.compile("['\"`“„‘«「『《]")
_THIRD_IN_A_ROW = re.compile(r"(.)(?=\1\1)")

_TOUCHES = (("00", "01"), ("10", "11"))  # whether no space comes before a word, and after it

NUM_FEATURES = 5
AFFIXES = slice(1, 4)  # the features that give away a word's spelling


class Utterance:
    """An utterance as words: word k is `text[starts[k]:ends[k]]`.

    `quotations` holds the character range inside each pair of quotes. White space at the edge of
    a quotation is a word of its own, so that `', '` can be copied. Without `by_character`, a run
    of Chinese or the like stays one word, as suits a model to which it can only be a name.
    """

    def __init__(self, text: str, *, by_character: bool = True) -> None:
        check_text(text, "the utterance")
        bounds = [match.span() for match in (_WORD if by_character else _WHOLE_WORD).finditer(text)]
        check_limit(len(bounds), MAX_WORDS, "the utterance", "words")

        self.text = text
        quoted = _QUOTED.finditer(text) if _QUOTE.search(text) else ()
        self.quotations = [(match.start() + 1, match.end() - 1) for match in quoted]
        if self.quotations:
            bounds = sorted([*bounds, *self._spaces_at_edges()])
            check_limit(len(bounds), MAX_WORDS, "the utterance", "words")

        self.starts = [start for start, _ in bounds]
        self.ends = [end for _, end in bounds]
        self.words = [text[start:end] for start, end in bounds]
        self.word_starting = {start: k for k, start in enumerate(self.starts)}
        self.word_ending = {end: k for k, end in enumerate(self.ends)}

    def _spaces_at_edges(self) -> set[tuple[int, int]]:
        edges = set()
        for start, end in self.quotations:
            inside = self.text[start:end]
            edges |= {(start, end - len(inside.lstrip())), (start + len(inside.rstrip()), end)}
        return {(start, end) for start, end in edges if start < end}

    def __len__(self) -> int:
        return len(self.words)

    def span(self, first: int, last: int) -> str:
        """Words `first` to `last`, inclusive, with their original spelling and spacing."""
        return self.text[self.starts[first] : self.ends[last]]

    def features(self) -> list[tuple[str, ...]]:
        """For each word, its folded spelling and then `NUM_FEATURES` descriptions of it.

        The descriptions are all that the encoder knows about a word that it never saw. Each
        contains a space, so none can be mistaken for a word.
        """
        words, places = self.words, ["out"] * len(self.words)
        for start, end in self.quotations:
            opening, closing = self.word_ending.get(start), self.word_starting.get(end)
            if opening is not None and closing is not None:
                places[opening : closing + 1] = ["open", *["in"] * (closing - opening - 1), "close"]

        repeats, firsts = ["once"] * len(words), dict[str, int]()
        for k, word in enumerate(words):
            if (first := firsts.setdefault(word, k)) < k:
                repeats[first], repeats[k] = "first", "again"
        before, after = self.word_ending, self.word_starting
        rows = zip(words, self.starts, self.ends, places, repeats, strict=True)
        return [
            (
                *spelling_features(word),
                f"place {place} {_TOUCHES[i in before][j in after]} {repeat}",
            )
            for word, i, j, place, repeat in rows
        ]


@lru_cache(maxsize=1 << 14)
def spelling_features(word: str) -> tuple[str, ...]:
    """The folded word, its shape and three affixes."""
    folded = unicodedata.normalize("NFC", word).casefold().strip() or " "
    shape = _THIRD_IN_A_ROW.sub("", "".join(map(_character_class, word)))[:6]
    affixes = (f"head {folded[:3]}", f"stem {folded[:5]}", f"tail {folded[-3:]}")
    return (folded, f"shape {shape}", *(affixes if len(folded) > 2 else ("", "", "")))


def _character_class(character: str) -> str:
    if character.isupper():
        return "A"
    if character.isalpha():
        return "a"
    if character.isdigit():
        return "0"
    return "_" if character == "_" else "."
