"""How one parser reads a request. It learns that from its training pairs, and then keeps to it."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from ..values.locales import Locale
from ..values.numbers.numerals import find_numbers
from .casing import Casing
from .language import Kind
from .privacy import Private
from .spans import find_span
from .words import JOINTS, Utterance, has_unspaced_script

Example = tuple[str, list[tuple[str, Kind]]]  # an utterance, and the values of its target

_TELLING = 0.3  # of the words that have a joint, the share that values must be cut from
_SPACED_WORDS = 200
_NOT_ONLY_NUMBERS = ("one", "first", "second")  # so the encoder gets them as words
_SIGNS = ("minus", "negative")
_SHORT_LIST = re.compile(r"\d+,\d\d?")
_FEW_LOST = 0.02  # of the values that are numbers


@dataclass(frozen=True)
class Reader:
    """The settings of `Utterance`, and the casing.

    `spaced_words` are the commonest words of a parser that learned an unspaced script only later.
    A request that they dominate is cut as it was before. `numbers` is "signed", "unsigned" or
    "off". A parser `knows_numbers` if it was trained to read them from its start.
    """

    by_character: bool = True
    joints: Sequence[str] = ()
    kept: str = ""
    spaced_words: Sequence[str] = ()
    casing: Casing = field(default_factory=Casing)
    numbers: str = "off"
    knows_numbers: bool = False
    locale: Locale = field(default_factory=Locale)

    @classmethod
    def from_saved(cls, saved: Mapping[str, Any]) -> Self:
        parts = {"casing": Casing(**saved["casing"]), "locale": Locale(**saved["locale"])}
        return cls(**{**saved, **parts})

    def saved(self) -> dict[str, Any]:
        casing = {"words": self.casing.words, "values": self.casing.values}
        return vars(self) | {"casing": casing, "locale": asdict(self.locale)}

    def without(self, private: Private) -> Self:
        lists = self.casing.words, self.casing.values, self.spaced_words
        words, values, spaced = ([t for t in texts if not private.is_in(t)] for texts in lists)
        return replace(self, casing=Casing(words, values), spaced_words=spaced)

    def with_numbers_for(self, kinds: Iterable[Kind]) -> Self:
        """A reader of numbers, if holes of these kinds take any."""
        numeric = [kind for kind in kinds if kind.is_numeric]
        how = "signed" if all(kind.fits("-1") for kind in numeric) else "unsigned"
        return replace(self, numbers=how if numeric else "off")

    def cut(self, text: str, known: Container[str] = ()) -> Utterance:
        """A word that is `known` is read as itself, even if it is a number."""
        utterance = Utterance(text, self.by_character, self.joints, self.kept)
        if self.spaced_words and has_unspaced_script(text):
            whole = Utterance(text, False, self.joints, self.kept)
            outside = [w for w, at in zip(whole.words, whole.places(), strict=True) if at == "out"]
            spaced = sum(word.casefold() in self.spaced_words for word in outside)
            if spaced >= max(1, sum(map(bool, map(has_unspaced_script, outside)))):
                utterance = whole
        if self.casing.words:
            self.casing.restore(utterance)
        if self.numbers != "off":
            self._read_numbers(utterance, known)
        return utterance

    def _read_numbers(self, utterance: Utterance, known: Container[str]) -> None:
        text, is_signed = utterance.text, self.numbers == "signed"
        phrases = find_numbers(text, self.locale, signed=is_signed)
        if not self.knows_numbers:  # it has its own uses for "first", and in code for "1,2"
            typed = {phrase.start: text[phrase.start : phrase.end].casefold() for phrase in phrases}
            phrases = [
                phrase
                for phrase in phrases
                if not ((said := typed[phrase.start]).isalpha() and said in known)
                and (is_signed or not _SHORT_LIST.fullmatch(said))
            ]
        if phrases:
            words = filter(known.__contains__, map(str.casefold, utterance.words))
            utterance.read_numbers(phrases, [*_NOT_ONLY_NUMBERS, *words])
        for word in () if is_signed else utterance.numbers:  # the sketch has to write the sign
            if word and utterance.read_as[word - 1].casefold() in _SIGNS:
                utterance.read_as_sign(word - 1)

    def grown(self, examples: Sequence[Example], old_words: Mapping[str, int]) -> Self:
        """The reader for these pairs too. It reads requests like the earlier ones as before."""
        unspaced = [text for text, _ in examples if has_unspaced_script(text)]
        if not old_words:
            reader = replace(self, by_character=bool(unspaced), joints=find_joints(examples))
        elif unspaced and not self.by_character:
            mixed = {word.casefold() for text in unspaced for word in Utterance(text).words}
            words = (word for word in old_words if word.isalpha() and word not in mixed)
            common = sorted(words, key=lambda word: -old_words[word])[:_SPACED_WORDS]
            reader = replace(self, by_character=True, spaced_words=common)
        else:
            reader = self
        if self.numbers == "off" or not old_words:
            reader = replace(reader, knows_numbers=self.knows_numbers or not old_words)
            reader = reader.with_numbers_for(k for _, values in examples for _, k in values)
            reader = reader._with_numbers_that_copy(examples)
        utterances = [replace(reader, numbers="off").cut(text) for text, _ in examples]
        copied = (v for text, values in examples for v, _ in values if v.lower() in text.lower())
        return replace(reader, casing=self.casing.grown(utterances, copied, old_words))

    def _with_numbers_that_copy(self, examples: Sequence[Example]) -> Self:
        """Less is read into numbers if that would cost these pairs values, as 200 in "1,200"."""
        ways = ["signed", "unsigned", "off"]
        readers = [replace(self, numbers=way) for way in ways[ways.index(self.numbers) :]]
        counts = [sum(r._count_copied(*example) for example in examples) for r in readers]
        enough = max(counts) - max(1, _FEW_LOST * max(counts))
        return next(r for r, count in zip(readers, counts, strict=True) if count >= enough)

    def _count_copied(self, text: str, values: Sequence[tuple[str, Kind]]) -> int:
        if not (numbers := [value for value in values if any(map(str.isdigit, value[0]))]):
            return 0
        utterance = self.cut(text)
        return sum(find_span(utterance, *value) is not None for value in numbers)

    def mere_words(self, examples: Sequence[Example]) -> set[str]:
        """Number words that these pairs mostly don't use as numbers, as in "first class"."""
        balance = Counter[str]()
        for text, values in examples if self.numbers != "off" else ():
            utterance, used = self.cut(text), {value for value, _ in values}
            for word, numeral in utterance.numbers.items():
                balance[utterance.words[word].casefold()] += -1 if numeral in used else 1
        return {word for word, count in balance.items() if count > 0 and word.isalpha()}


def find_joints(examples: Sequence[Example]) -> list[str]:
    """The places inside words at which these pairs cut values, as "VY" and 731 from `VY731`."""
    found = []
    for name, joint in JOINTS.items():
        words = gained = 0
        for text, values in examples:
            if joint.search(text):
                whole, cut = Utterance(text), Utterance(text, joints=[name])
                words += sum(end not in whole.word_ending for end in cut.ends) > 0
                gained += any(
                    find_span(whole, *value) is None and find_span(cut, *value) is not None
                    for value in values
                    if value[0].lower() in text.lower()
                )
        if gained >= max(2, _TELLING * words):
            found.append(name)
    return found
