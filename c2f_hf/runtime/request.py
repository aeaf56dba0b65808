"""A request on its way through a `Parser`: as read, then with candidates, then as a result."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, takewhile
from typing import Any, NamedTuple

from ..errors import InputError
from ..search.beam_search import Hypothesis
from ..search.confidence import confidence, evidence
from ..text.codec import Codec, Fields
from ..text.privacy import has_blank
from ..text.spoken_keys import without_inventions
from ..text.vocabulary import UNKNOWN
from ..text.words import Utterance
from .options import Options

Result = dict[str, Any]
Check = Callable[[str], object]

WITHHELD = "the output needs a value that looked private, so that the checkpoint doesn't hold it"


class Candidate(NamedTuple):
    output: str
    sketch: list[str]
    valid: bool
    evidence: list[float]
    ids: tuple[int, ...]
    notes: Mapping[str, Any] = {}  # further keys of its result
    is_calibrated: bool = True  # whether held-out pairs say how often its like are right
    arguments: Sequence[tuple[str, range, str]] = ()  # of a call: the place, its words, its value


@dataclass
class Request:
    utterance: Utterance
    fields: Fields  # the codec's, and `sketch_ids` if the caller gave a sketch
    error: str | None = None  # why it, or its best output, was refused
    # The best valid ones, or else the best one. A blank utterance gets none.
    candidates: list[Candidate] = field(default_factory=list)

    def count_valid(self) -> int:
        return sum(candidate.valid for candidate in self.candidates)

    def blank_notes(self) -> dict[str, Any]:
        return {}

    def consider(
        self, outputs: Sequence[Hypothesis], codec: Codec, checks: Sequence[Check], wanted: int
    ) -> None:
        """Take a search's outputs as the candidates, if they are the first or more are valid."""
        language, words = codec.language, self.utterance.words
        ids = self.fields["input_ids"].tolist()
        numerals = self.utterance.numbers
        unknown = [numerals.get(k) or word for k, word in enumerate(words) if ids[k] == UNKNOWN]
        valid: dict[object, Candidate] = {}
        invalid: dict[str, Candidate] = {}
        for output in outputs:
            parts = codec.decode(output.choices, self.utterance)
            is_withheld = self.needs_withheld([*parts.sketch, *parts.values])
            if not is_withheld and not all(k.fits(v) for v, k in language.with_kinds(parts)):
                continue  # as when `none` is copied into a name as `None`
            try:
                if is_withheld:
                    raise InputError(WITHHELD)
                language.check_values(parts, copied := codec.copied(output.choices))
                if (spoken := codec.spoken_keys) and "sketch_ids" not in self.fields:
                    parts = without_inventions(parts, copied, self.utterance, language, spoken)
                text = language.program(parts)
            except InputError as error:
                if output is not outputs[0] or self.count_valid():
                    continue
                # The next candidate would hold a part of the value, and pass for the answer.
                self.error, self.candidates = str(error), []
                return
            if text in invalid:
                continue
            signs = evidence(output, ignored_words=sum(word not in text for word in unknown))
            passes = all(check(text) for check in checks)
            candidate = Candidate(text, parts.sketch, passes, signs, output.choices)
            if not (candidate := self.completed(candidate, output)).valid:
                invalid[text] = candidate
                continue
            valid.setdefault(wanted > 1 and language.meaning_or_none(text), candidate)
            if len(valid) == wanted:
                break
        self.keep(list(valid.values()), list(invalid.values()))

    def needs_withheld(self, texts: Sequence[str]) -> bool:
        return any(has_blank(text) and text not in self.utterance.text for text in texts)

    def completed(self, candidate: Candidate, output: Hypothesis) -> Candidate:
        """A candidate with what only this kind of request knows of it."""
        return candidate

    def keep(self, valid: list[Candidate], others: list[Candidate]) -> None:
        if not self.candidates or len(valid) > self.count_valid():
            self.candidates = valid or others[:1]

    def result(
        self, options: Options, calibration: Sequence[float] | None
    ) -> Result | list[Result]:
        """What the caller gets."""
        found = self.candidates
        # A candidate is never rated above one that the model prefers to it.
        rated = (confidence(c.evidence, calibration if c.is_calibrated else None) for c in found)
        chances = accumulate((own * c.valid for own, c in zip(rated, found, strict=True)), min)
        results: list[Result] = [
            {
                "output": candidate.output,
                "sketch": " ".join(candidate.sketch),
                "confidence": chance,
                "valid": candidate.valid,
                **candidate.notes,
            }
            for candidate, chance in zip(found, chances, strict=True)
        ]
        empty: Result = {"output": "", "sketch": "", "confidence": 0.0, "valid": False}
        empty |= self.blank_notes()
        if (least := options.min_confidence) is not None:
            best = results[0] if found else empty
            # What the best guess lacked or left out says why it is withheld.
            reasons = best.keys() & {"confidence", "missing", "ignored", "dropped"}
            empty |= {name: best[name] for name in reasons} | {"abstained": bool(found)}
            sure = takewhile(lambda result: not abstains(result, least), results)
            results = [result | {"abstained": False} for result in sure]
        results = results or [empty | {"error": self.error} if self.error else empty]
        return results if options.top_k else results[0]


def abstains(result: Result, min_confidence: float) -> bool:
    """When in doubt, or from a whole call that drops a value of the request. Never at 0."""
    is_lossy = bool(result.get("dropped")) and not result["missing"]
    return result["confidence"] < min_confidence or (is_lossy and min_confidence > 0)
