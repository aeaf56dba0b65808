"""Two-stage decoding within a schema: each hole chooses among the values that its slot admits."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..search.beam_search import Beams, Hypothesis, Option
from ..search.decoding import TwoStageDecoder, follow
from ..search.network import Network, column
from ..text.codec import Codec
from ..text.vocabulary import END, PAD
from .call_grammar import SHORTEST_CALL, CallGrammar, Thread, start_of, steps
from .offers import Topic
from .picks import Asked, HoleScores, Pick, picks_for

LEAST_BEAMS = 4  # a sketch is written before its function is known, so the best may not suit it
_FILLS = 2  # for each sketch in the beam
_ROUTES = 8  # that the network offers for a hole
_SHARPNESS = 15  # log-odds of being on topic, for a margin of 1


class Filling(NamedTuple):
    """A sketch, filled up to some hole."""

    thread: Thread
    rest: tuple[str, ...]
    tokens: tuple[str, ...] = ()  # so far, as the output has them
    picks: tuple[Pick, ...] = ()


class CallDecoder(TwoStageDecoder):
    """A finished hypothesis has its `Filling` as its state, or None if the request is off topic."""

    def __init__(
        self,
        network: Network,
        grammar: CallGrammar,
        inputs: Mapping[str, np.ndarray],
        limits: list[int],
        codec: Codec,
        asked: Sequence[Asked],
    ) -> None:
        if min(limits) <= SHORTEST_CALL:
            raise InputError(f"a call needs a max_length of more than {SHORTEST_CALL}")
        super().__init__(network, grammar, inputs, limits)
        self.codec, self.asked = codec, asked
        for row, own in enumerate(asked):
            own.votes, meaning = (self._of_row(name, row) for name in ("votes", "meaning"))
            own.topic = own.offer.topic(own.words, own.votes, meaning)
        self.starts = [start_of(own.topic.calls) for own in asked]

    def _of_row(self, name: str, row: int) -> np.ndarray | None:
        given = self.utterances.get(name)
        return None if given is None else np.array(given[row].tolist()).ravel()

    def decode(self, width: int, keep: int) -> list[list[Hypothesis]]:
        """More than `keep` for each row, as they are ranked again by what they leave out."""
        width, floors = max(width, LEAST_BEAMS), [-math.inf] * len(self.asked)
        far = [row for row, own in enumerate(self.asked) if own.topic.margin < 0 and not self.given]
        rows = [k for k, own in enumerate(self.asked) if k not in far or own.offer.is_open_ended]
        found: list[list[Hypothesis]] = [[] for _ in self.asked]
        if rows:
            stage = _FillStage(self, self._sketches(Beams(width, floors), rows))
            filled = Beams(_FILLS * width, floors).run(stage, stage.starts, _FILLS * width)
            found = [[stage.finished(output) for output in own] for own in filled]
        for row in far:
            best = max(found[row], key=lambda output: output.score, default=None)
            is_own = best and self.asked[row].is_open_request(best.state.picks)
            found[row] = [best if best and is_own else self._no_call(row, self.asked[row].topic)]
        return found

    def _sketches(self, beams: Beams, rows: Sequence[int]) -> list[Hypothesis]:
        """A row whose best all have several calls also gets its best with one."""
        sketches, opening = self.sketches(beams, rows), self.grammar.vocabulary.ids["{"]
        if not self.given and (
            listed := {*rows} - {s.row for s in sketches if s.choices[0] == opening}
        ):
            self.starts = [start_of(own.topic.calls, alone=True) for own in self.asked]
            sketches += self.sketches(Beams(1, beams.floors), sorted(listed))
            self.starts = [start_of(own.topic.calls) for own in self.asked]
        return sketches

    def _no_call(self, row: int, topic: Topic) -> Hypothesis:
        score = -math.log1p(math.exp(_SHARPNESS * topic.margin))
        ids = self.grammar.vocabulary.ids
        return Hypothesis(score, row, 0, (ids["["], ids["]"], END), (score,), None)


class _FillStage:
    """A choice is the index of a `Filling`, as a value alone would not say which slot took it."""

    def __init__(self, decoder: CallDecoder, sketches: Sequence[Hypothesis]) -> None:
        self.decoder, self.hole, self.fillings = decoder, 0, list[Filling]()
        self.starts = []
        for index, sketch in enumerate(sketches):
            tokens = tuple(decoder.grammar.vocabulary[k] for k in sketch.choices[:-1])
            filling = Filling((decoder.asked[sketch.row].topic.calls,), tokens)
            if steps(filling.thread, tokens):  # a caller's sketch may suit no function
                choice, state = self._filed(filling)
                self.starts.append(
                    sketch._replace(parent=index, choices=(*sketch.choices, choice), state=state)
                )
        if any(start.state for start in self.starts):
            self.memory = decoder.read_sketches(sketches)

    def _filed(self, filling: Filling) -> tuple[int, bool | None]:
        """Its index, and the state of a hypothesis that has come to it."""
        following = steps(filling.thread, filling.rest)[0]
        if following.slot is None:
            filling = Filling((), (), filling.tokens + following.tokens, filling.picks)
        self.fillings.append(filling)
        return len(self.fillings) - 1, True if following.slot else None

    def __call__(self, alive: Sequence[Hypothesis], count: int) -> list[Iterator[Option]]:
        memory, fillings = follow(self.memory, alive), [self.fillings[h.choices[-1]] for h in alive]
        inputs = {
            "value": column([own.picks[-1].route if own.picks else PAD for own in fillings]),
            "hole": np.array([self.hole]),
            "count": np.array(max(count, _ROUTES)),
        }
        carried, outputs = self.decoder.network.repeat("fill_hole", memory | inputs, 1)
        self.memory = memory | {name: carried[name] for name in ("used", "fill_state")}
        self.hole += 1
        return [
            self._options(filling, self.decoder.asked[hypothesis.row], scores)
            for filling, hypothesis, scores in zip(
                fillings, alive, HoleScores.of(outputs), strict=True
            )
        ]

    def _options(self, filling: Filling, asked: Asked, scores: HoleScores) -> Iterator[Option]:
        options = [
            (log_prob, pick, step)
            for step in steps(filling.thread, filling.rest)
            if step.slot
            for log_prob, pick in picks_for(
                step.slot, asked, scores, filling.picks, self.decoder.codec
            )
        ]
        for log_prob, pick, step in sorted(options, key=lambda option: -option[0]):
            rest, tokens = filling.rest[len(step.tokens) :], filling.tokens + step.tokens
            yield log_prob, *self._filed(Filling(step.thread, rest, tokens, (*filling.picks, pick)))

    def finished(self, output: Hypothesis) -> Hypothesis:
        """With choices in the form of `labels`."""
        filling, sketch = (
            self.fillings[output.choices[-1]],
            output.choices[: output.choices.index(END) + 1],
        )
        routes = [self.decoder.first_value + pick.route for pick in filling.picks]
        return output._replace(choices=(*sketch, *routes), state=filling)
