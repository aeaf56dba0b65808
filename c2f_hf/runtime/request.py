"""A request on its way through a `Parser`: as read, then with candidates, then as a result."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, NamedTuple

from ..errors import InputError
from ..search.beam_search import Hypothesis
from ..search.confidence import confidence, evidence
from ..text.codec import Codec, Fields
from ..text.spoken_keys import without_inventions
from ..text.vocabulary import UNKNOWN
from ..text.words import Utterance
from .options import Options

Result = dict[str, Any]
Check = Callable[[str], object]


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
            if not all(kind.fits(value) for value, kind in language.with_kinds(parts)):
                continue  # as when `none` is copied into a name as `None`
            try:
                language.check_values(parts, copied := codec.copied(output.choices))
            except InputError as error:
                if output is not outputs[0] or self.count_valid():
                    continue
                # The next candidate would hold a part of the value, and pass for the answer.
                self.error, self.candidates = str(error), []
                return
            if (spoken := codec.spoken_keys) and "sketch_ids" not in self.fields:
                parts = without_inventions(parts, copied, self.utterance, language, spoken)
            if (text := language.join(*parts)) in invalid:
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
            empty |= {"confidence": results[0]["confidence"] if found else 0.0}
            empty |= {"abstained": bool(found)}
            results = [r | {"abstained": False} for r in results if r["confidence"] >= least]
        results = results or [empty | {"error": self.error} if self.error else empty]
        return results if options.top_k else results[0]
