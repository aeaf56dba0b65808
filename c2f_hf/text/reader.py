"""How one parser reads a request. It learns that from its training pairs, and then keeps to it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from .casing import Casing
from .language import Kind
from .spans import find_span
from .typography import plain
from .words import JOINTS, Utterance, has_unspaced_script

Example = tuple[str, list[tuple[str, Kind]]]  # an utterance, and the values of its target

_TELLING = 0.3  # of the words that have a joint, the share that values must be cut from
_SPACED_WORDS = 200


@dataclass(frozen=True)
class Reader:
    """The settings of `Utterance`, and the casing.

    `spaced_words` are the commonest words of a parser that learned an unspaced script only later.
    A request that they dominate is cut as it was before.
    """

    by_character: bool = True
    joints: Sequence[str] = ()
    kept: str = ""
    spaced_words: Sequence[str] = ()
    casing: Casing = field(default_factory=Casing)

    @classmethod
    def implied_by(cls, words: Iterable[str]) -> Self:
        """That of a checkpoint which stores none. It keeps the typography that it has learned."""
        letters = "".join(sorted(set("".join(words))))
        kept = "".join(c for c in letters if plain(c) != c)
        return cls(bool(has_unspaced_script(letters)), kept=kept)

    @classmethod
    def from_saved(cls, saved: Mapping[str, Any]) -> Self:
        return cls(**{**saved, "casing": Casing(**saved["casing"])})

    def saved(self) -> dict[str, Any]:
        return vars(self) | {"casing": {"words": self.casing.words, "values": self.casing.values}}

    def cut(self, text: str) -> Utterance:
        utterance = Utterance(text, self.by_character, self.joints, self.kept)
        if self.spaced_words and has_unspaced_script(text):
            whole = Utterance(text, False, self.joints, self.kept)
            outside = [w for w, at in zip(whole.words, whole.places(), strict=True) if at == "out"]
            spaced = sum(word.casefold() in self.spaced_words for word in outside)
            if spaced >= max(1, sum(map(bool, map(has_unspaced_script, outside)))):
                utterance = whole
        if self.casing.words:
            self.casing.restore(utterance)
        return utterance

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
        utterances = [reader.cut(text) for text, _ in examples]
        copied = (v for text, values in examples for v, _ in values if v.lower() in text.lower())
        return replace(reader, casing=self.casing.grown(utterances, copied, old_words))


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
