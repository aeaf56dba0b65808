"""Cutting an utterance into words, and describing each word to the encoder."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise

import regex

from ..errors import MAX_WORDS, check_limit, check_text
from ..values.numbers.numerals import Phrase
from ..values.typography import plain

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

# Places inside a word at which a corpus may teach that a value starts or ends.
JOINTS = {
    "digit": regex.compile(r"(?<=\p{L})(?=\d)|(?<=\d)(?=\p{L})"),
    "underscore": regex.compile(r"(?=_)|(?<=_)"),
    "capital": regex.compile(r"(?<=\p{Ll})(?=\p{Lu})"),
}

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
SHAPE, STEM, PLACE = 1, 3, 5  # the places in a word's `features` that a mark may take


class Utterance:
    """An utterance as words: word k is `text[starts[k]:ends[k]]`.

    `words` are as typed, which is how they are copied, and the encoder gets them `read_as`.
    `quotations` holds the character range inside each pair of quotes. White space at the edge of
    a quotation is a word of its own, so that `', '` can be copied.

    Args:
        by_character: If false, a run of Chinese or the like stays one word, as suits a model to
            which it can only be a name.
        joints: The names of those `JOINTS` at which words are cut further.
        kept: Typographic characters that are not read as plain ones.
    """

    usual_values: Mapping[str, str] = {}  # how training spells its values, by their folded forms
    numbers: Mapping[int, str | None] = {}  # the numeral of each word that is one, if it's readable
    marks: Sequence[tuple[int, int, str]] = ()  # a word, a place in its features, and what is there

    def __init__(
        self, text: str, by_character: bool = True, joints: Sequence[str] = (), kept: str = ""
    ) -> None:
        check_text(text, "the utterance")
        self.text, read = text, plain(text, kept)
        bounds = [match.span() for match in (_WORD if by_character else _WHOLE_WORD).finditer(read)]
        check_limit(len(bounds), MAX_WORDS, "the utterance", "words")
        for name in joints:
            parts = [part for start, end in bounds for part in _cut(read, start, end, JOINTS[name])]
            bounds = parts if len(parts) <= MAX_WORDS // 2 else bounds  # well within the limit

        self.quotations = _quotations(text) or (_quotations(read) if read != text else [])
        if self.quotations:
            bounds = sorted([*bounds, *self._spaces_at_edges()])
            check_limit(len(bounds), MAX_WORDS, "the utterance", "words")
        self._set_words(bounds)
        self.read_as = self.words if read == text else [read[start:end] for start, end in bounds]

    def _set_words(self, bounds: Sequence[tuple[int, int]]) -> None:
        self.starts = [start for start, _ in bounds]
        self.ends = [end for _, end in bounds]
        self.words = [self.text[start:end] for start, end in bounds]
        self.word_starting = {start: k for k, start in enumerate(self.starts)}
        self.word_ending = {end: k for k, end in enumerate(self.ends)}

    def truncate(self, count: int) -> None:
        """Keep only so many words."""
        self._set_words([*zip(self.starts, self.ends, strict=True)][:count])
        self.read_as = self.read_as[:count]
        self.numbers = {k: numeral for k, numeral in self.numbers.items() if k < count}
        self.marks = [mark for mark in self.marks if mark[0] < count]

    def words_within(self, start: int, end: int) -> range:
        """Those that have a character in this range."""
        return range(bisect_right(self.ends, start), bisect_left(self.starts, end))

    def read_numbers(self, phrases: Iterable[Phrase], as_words: Container[str]) -> None:
        """Make each number outside quotes one word, which the encoder reads as a bare numeral.

        So a parser that has only seen "12" also knows "a dozen". A number that is one of
        `as_words` is read as itself.
        """
        read, places = dict(zip(self.starts, self.read_as, strict=True)), self.places()
        ends, numerals = dict(zip(self.starts, self.ends, strict=True)), dict[int, str | None]()
        for start, end, readings in phrases:
            words, numeral = self.words_within(start, end), readings.get("number")
            is_one_word = len(words) == 1 and ends.get(start) == end
            if not is_one_word and any(places[k] != "out" for k in words):
                continue
            if numeral is None:
                numerals |= {self.starts[k]: None for k in words}
                continue
            numerals[start], typed = numeral, plain(self.text[start:end])
            if not is_one_word:
                first, last = self.starts[words[0]], self.ends[words[-1]]
                ends |= dict.fromkeys(self.starts[words.start : words.stop], 0)
                for left, right in pairwise(sorted({first, start, end, last})):
                    ends[left], read[left] = right, plain(self.text[left:right])
            is_kept = typed.isalpha() and typed.casefold() in as_words
            if not is_kept and places[words[0]] == "out":
                read[start] = numeral.lstrip("-")
        bounds = sorted((start, end) for start, end in ends.items() if end)
        check_limit(len(bounds), MAX_WORDS, "the utterance", "words")
        self._set_words(bounds)
        self.read_as = [read[start] for start in self.starts]
        self.numbers = {self.word_starting[start]: value for start, value in numerals.items()}

    def read_as_sign(self, word: int) -> None:
        """As a minus that touches the next word."""
        self.read_as[word] = "-"
        self.marks = [
            *self.marks,
            (word, PLACE, "place out 01 once"),
            (word + 1, PLACE, "place out 10 once"),
        ]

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

    def value(self, first: int, last: int) -> str:
        """The span, but as training spells it if that differs only by what was read past."""
        span = self.span(first, last)
        if self.read_as[first : last + 1] == self.words[first : last + 1]:
            return span
        return self.usual_values.get(plain(span).casefold(), span)

    def places(self) -> list[str]:
        """For each word, whether it is "in" or "out" of quotes, or their "open" or "close"."""
        places = ["out"] * len(self.words)
        for start, end in self.quotations:
            opening, closing = self.word_ending.get(start), self.word_starting.get(end)
            if opening is not None and closing is not None:
                places[opening : closing + 1] = ["open", *["in"] * (closing - opening - 1), "close"]
        return places

    def features(self) -> list[tuple[str, ...]]:
        """For each word, its folded spelling and then `NUM_FEATURES` descriptions of it.

        The descriptions are all that the encoder knows about a word that it never saw. Each
        contains a space, so none can be mistaken for a word.
        """
        words, places = self.read_as, self.places()
        repeats, firsts = ["once"] * len(words), dict[str, int]()
        for k, word in enumerate(words):
            if (first := firsts.setdefault(word, k)) < k:
                repeats[first], repeats[k] = "first", "again"
        before, after = self.word_ending, self.word_starting
        rows = zip(words, self.starts, self.ends, places, repeats, strict=True)
        features = [
            (
                *spelling_features(word),
                f"place {place} {_TOUCHES[i in before][j in after]} {repeat}",
            )
            for word, i, j, place, repeat in rows
        ]
        for k, at, mark in self.marks:
            features[k] = (*features[k][:at], mark, *features[k][at + 1 :])
        return features


def _quotations(text: str) -> list[tuple[int, int]]:
    quoted = _QUOTED.finditer(text) if _QUOTE.search(text) else ()
    return [(match.start() + 1, match.end() - 1) for match in quoted]


def _cut(text: str, start: int, end: int, joint: "regex.Pattern[str]") -> Iterable[tuple[int, int]]:
    inside = () if text[start].isdigit() else joint.finditer(text, start, end)  # 0x1F stays whole
    return pairwise(sorted({start, *(match.start() for match in inside), end}))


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
