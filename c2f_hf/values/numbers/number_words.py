"""The grammar of English numbers, from "forty-two" to "2 and a half million"."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple


def _counted(words: str, first: int, step: int = 1) -> dict[str, int]:
    return {word: first + step * k for k, word in enumerate(words.split())}


_DIGITS = _counted("zero one two three four five six seven eight nine", 0)
_DIGITS |= {"nought": 0, "naught": 0}
_SPOKEN_DIGITS = _DIGITS | {"oh": 0, "o": 0}
_TEENS = _counted("ten eleven twelve thirteen fourteen fifteen sixteen seventeen", 10)
_TEENS |= {"eighteen": 18, "nineteen": 19}
_TENS = _counted("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10) | {"fourty": 40}
_CARDINALS = _DIGITS | _TEENS | _TENS
_ORDINALS = (
    _counted("first second third fourth fifth sixth seventh eighth ninth tenth eleventh", 1)
    | _counted("twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth", 12)
    | _counted("nineteenth twentieth", 19)
    | _counted("thirtieth fortieth fiftieth sixtieth seventieth eightieth ninetieth", 30, 10)
)
_ORDINAL_SCALES = {"hundredth": 100, "thousandth": 1000, "millionth": 10**6}
_PARTS = {word: size for word, size in (_ORDINALS | _ORDINAL_SCALES).items() if size > 2}
_PARTS |= {"half": 2, "quarter": 4}
_PLURAL_PARTS = {word + "s": size for word, size in _PARTS.items()} | {"halves": 2}
_TIMES = {"twice": 2, "thrice": 3}

SCALES = {"dozen": 12, "hundred": 100, "thousand": 1000, "lakh": 10**5, "crore": 10**7}
SCALES |= {"million": 10**6, "billion": 10**9, "trillion": 10**12}
# These multiply a number, and mean nothing without one.
_SUFFIXES = {"k": 1000, "grand": 1000, "thou": 1000, "lakhs": 10**5, "lac": 10**5, "lacs": 10**5}
_SUFFIXES |= {"crores": 10**7, "mil": 10**6, "mn": 10**6, "mln": 10**6, "millions": 10**6}
_SUFFIXES |= {"bn": 10**9, "万": 10**4, "萬": 10**4, "億": 10**8, "亿": 10**8}
MULTIPLIERS = SCALES | _SUFFIXES

# Every number in words holds one of these.
NUMBER_WORDS = frozenset(
    [
        *_CARDINALS,
        *_ORDINALS,
        *_ORDINAL_SCALES,
        *SCALES,
        *_TIMES,
        "half",
        "quarter",
        "couple",
        "grand",
    ]
)

_BEFORE_A_DAY = frozenset(
    "the my his her our their your january february march april may june july august september "
    "october november december jan feb mar apr jun jul aug sep sept oct nov dec".split()
)
# What may follow a finished amount, where a noun would show that it goes on.
_AFTER_AN_AMOUNT = frozenset(
    "of to for from in into on at by with and or but then please each per ago now today".split()
)
_MONEY = frozenset("dollar dollars buck bucks euro euros pound pounds quid rupee rupees".split())
_CENTS = frozenset("cent cents pence p paise".split())


class Amount(NamedTuple):
    value: Fraction | None  # None if the words are too vague
    end: int  # the first word after it


class NumberWords:
    """Reads numbers from words in lower case. Among them, numerals are spelled as in JSON.

    Each method reads from word `k` on, and gives None if what it reads doesn't start there.
    """

    def __init__(self, words: Sequence[str]) -> None:
        self.words = words

    def word(self, k: int) -> str:
        return self.words[k] if 0 <= k < len(self.words) else ""

    def amount(self, k: int) -> Amount | None:
        """The longest number of any kind."""
        if self.word(k) in ("few", "several", "many") and self.word(k + 1) in SCALES:
            return Amount(None, self._past_multipliers(k + 1))
        if self.word(k) in _TIMES:
            return Amount(Fraction(_TIMES[self.word(k)]), k + 1)
        found = self._digit_by_digit(k) or self.year(k) or self._scaled(k)
        if found:
            value, end = self._with_ordinal(*found) or self._with_rest(*found)
            return Amount(Fraction(value), end)
        if self.word(k) in ("a", "an") and (half := self._half_after_unit(k + 1)):
            return Amount(Fraction(3, 2), half)
        ordinal = self.ordinal(k)
        return Amount(Fraction(ordinal[0]), ordinal[1]) if ordinal else None

    def below_hundred(self, k: int) -> tuple[int, int] | None:
        word, following = self.word(k), self.word(k + 1)
        if word in _TENS and _DIGITS.get(following):
            return _TENS[word] + _DIGITS[following], k + 2
        return (_CARDINALS[word], k + 1) if word in _CARDINALS else None

    def ordinal(self, k: int) -> tuple[int, int] | None:
        """One such as "third" or "twenty-first"."""
        word, following = self.word(k), self.word(k + 1)
        if word in _TENS and _ORDINALS.get(following, 10) < 10:
            is_a_day = self.word(k - 1) in _BEFORE_A_DAY or self._is_finished(k + 2)
            if following != "second" or is_a_day:  # not "a twenty second timer"
                return _TENS[word] + _ORDINALS[following], k + 2
        if word == "second" and self._counts_seconds(k - 1):
            return None
        value = _ORDINALS.get(word) or _ORDINAL_SCALES.get(word)
        return (value, k + 1) if value else None

    def year(self, k: int) -> tuple[Fraction, int] | None:
        """One such as "nineteen oh five" or "twenty twenty-seven"."""
        century = _CARDINALS.get(self.word(k), 0)
        if not 13 <= century <= 20 or self.ordinal(k + 1):
            return None
        if self.word(k + 1) in ("oh", "o") and self.word(k + 2) in _DIGITS:
            return Fraction(100 * century + _DIGITS[self.word(k + 2)]), k + 3
        rest, end = self.below_hundred(k + 1) or (0, k)
        is_a_year = rest >= (10 if century >= 19 else 60) and self.word(end) not in MULTIPLIERS
        is_a_year = is_a_year and self.word(end) not in _MONEY  # "twenty ten dollar bills"
        return (Fraction(100 * century + rest), end) if is_a_year else None

    def _counts_seconds(self, k: int) -> bool:
        word = self.word(k)
        return word in ("a", "per", "every", "half") or word in _CARDINALS or word[:1].isdigit()

    def _is_finished(self, k: int) -> bool:
        return not self.word(k)[:1].isalnum() or self.word(k) in _AFTER_AN_AMOUNT

    def _past_multipliers(self, k: int) -> int:
        while self.word(k) in MULTIPLIERS:
            k += 1
        return k

    def _spoken_digits(self, k: int) -> str:
        digits = ""
        while len(digits) < 20 and self.word(k + len(digits)) in _SPOKEN_DIGITS:
            digits += str(_SPOKEN_DIGITS[self.word(k + len(digits))])
        return digits

    def _digit_by_digit(self, k: int) -> tuple[Fraction, int] | None:
        """As in "room four oh two"."""
        digits = self._spoken_digits(k) if self.word(k) in _DIGITS else ""
        return (Fraction(digits), k + len(digits)) if len(digits) > 2 else None

    def _scaled(self, k: int, below: int = 10**15) -> tuple[Fraction, int] | None:
        """A count, times its multipliers, plus the smaller numbers that follow."""
        found = self._count(k)
        if not found:
            return None
        value, end = found
        last = 1
        while (scale := MULTIPLIERS.get(self.word(end), 0)) > last:
            if scale >= below:  # "between one hundred and two hundred"
                return None
            value, end, last = value * scale, end + 1, scale
            if rest := self._remainder(end, scale):
                value, end = value + rest[0], rest[1]
        return value, end

    def _remainder(self, k: int, scale: int) -> tuple[Fraction, int] | None:
        """What is added after a multiplier: the "and six" of "a hundred and six"."""
        link = self.word(k) if self.word(k) in ("and", ",") else ""
        if link == "and" and (part := self._fraction(k + 1)):
            return part[0] * scale, part[1]
        start = k + bool(link)
        if self.word(k - 1) not in SCALES and self.word(k - 1).isascii():  # "5k and 20"
            return None
        if scale == 12 or self.word(start) in ("a", "half", "couple", *SCALES):
            return None
        found = self._count(start) if scale == 100 else self._scaled(start, scale)
        if not found or not 0 < found[0] < scale:
            return None
        if scale == 100 and self.word(found[1]) == "hundred":
            return None
        return None if link == "," and found[0] < 100 else found

    def _count(self, k: int) -> tuple[Fraction, int] | None:
        """A number without multipliers."""
        word, following = self.word(k), self.word(k + 1)
        if part := self._fraction(k):
            value, end = part
            article = end + (self.word(end) == "of")
            is_scaled = self.word(article) == "a" and self.word(article + 1) in MULTIPLIERS
            return value, article + 1 if is_scaled else end
        if word == "a" and following == "couple":
            return Fraction(2), k + 2 + (self.word(k + 2) == "of" and self.word(k + 3) in SCALES)
        if word == "couple" and (following in SCALES or following == "of"):
            return Fraction(2), k + 1
        if word == "a" and (following in SCALES or following in _ORDINAL_SCALES):
            return Fraction(1), k + 1
        if word == "a" and following == "grand" and self._is_finished(k + 2):
            return Fraction(1), k + 1
        if word in SCALES:
            return Fraction(1), k
        if word == "point" and self.word(k - 1) not in ("a", "the", "this", "that", "some", "set"):
            return self._decimals(k)
        whole = (0, k + 1) if word in ("oh", "o") and following == "point" else self._whole(k)
        if not whole:
            return None
        value, end = Fraction(whole[0]), whole[1]
        rest = self._decimals(end) or self._added_fraction(end) if value.denominator == 1 else None
        return (value + rest[0], rest[1]) if rest else (value, end)

    def _whole(self, k: int) -> tuple[Fraction | int, int] | None:
        word = self.word(k)
        if word[:1].isdecimal():
            return Fraction(word), k + 1
        return None if self.ordinal(k) else self.below_hundred(k)

    def _decimals(self, k: int) -> tuple[Fraction, int] | None:
        if self.word(k) not in ("point", "dot"):
            return None
        if digits := self._spoken_digits(k + 1):
            return Fraction("0." + digits), k + 1 + len(digits)
        if self.word(k + 1).isdecimal():
            return Fraction("0." + self.word(k + 1)), k + 2
        found = self.below_hundred(k + 1)
        return (Fraction(found[0], 100), found[1]) if found else None

    def _fraction(self, k: int) -> tuple[Fraction, int] | None:
        word, following = self.word(k), self.word(k + 1)
        if word[:1].isdecimal() and "/" in word:
            return Fraction(word), k + 1
        if (word == "half" and following != "past") or (
            word == "quarter" and following in ("of", "a", *SCALES)
        ):
            return Fraction(1, _PARTS[word]), k + 1
        count = int(word) if word.isdecimal() else 1 if word in ("a", "an") else _DIGITS.get(word)
        size = _PLURAL_PARTS.get(following) or _PARTS.get(following)
        if not count or not size or count >= size:
            return None
        may_be_ordinal = following in _ORDINALS or following in _ORDINAL_SCALES  # "a third seat"
        is_part = self.word(k + 2) == "of" or self.word(k - 1) == "and" or word == "one"
        return (Fraction(count, size), k + 2) if is_part or not may_be_ordinal else None

    def _added_fraction(self, k: int) -> tuple[Fraction, int] | None:
        if self.word(k) == "and":
            return self._fraction(k + 1)
        return self._fraction(k) if "/" in self.word(k) else None

    def _with_ordinal(self, value: Fraction, end: int) -> tuple[Fraction, int] | None:
        """As in "hundred and first" or "two hundredth"."""
        if self.word(end) in _ORDINAL_SCALES:
            return value * _ORDINAL_SCALES[self.word(end)], end + 1
        start = end + (self.word(end) == "and")
        found = self.ordinal(start) if self.word(end - 1) in SCALES else None
        return (value + found[0], found[1]) if found and self.word(start) != "second" else None

    def _with_rest(self, value: Fraction, end: int) -> tuple[Fraction, int]:
        """With what follows its unit: "two cups and a half", "five dollars and ten cents"."""
        if value.denominator > 1:
            return value, end
        if half := self._half_after_unit(end):
            return value + Fraction(1, 2), half
        start = end + 1 + (self.word(end + 1) == "and")
        cents = self._whole(start) if self.word(end) in _MONEY else None
        if cents and cents[0] < 100 and cents[0].denominator == 1:
            total = value + Fraction(cents[0], 100)
            if self.word(cents[1]) in _CENTS:
                return total, cents[1] + 1
            if start == end + 1 and cents[0] >= 10 and self._is_finished(cents[1]):
                return total, cents[1]
        return value, end

    def _half_after_unit(self, k: int) -> int | None:
        is_half = [*self.words[k + 1 : k + 4]] == ["and", "a", "half"]
        return k + 4 if is_half and self.word(k).isalpha() and self._is_finished(k + 4) else None
