"""Decoding the paper's baseline without a sketch: tokens and values, in the program's order."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from ..text.vocabulary import END, PAD
from .beam_search import Beams, Hypothesis, Option
from .decoding import Decoder, follow, offered_values
from .greedy import token_options
from .network import LEAST_ROUTES, column

NEXT_TOKEN = -1  # in place of a slot


class OneStageDecoder(Decoder):
    """A state is the language's, the tokens so far, the slot that is due, and the last value."""

    def decode(self, width: int, keep: int) -> list[list[Hypothesis]]:
        return [list(map(self._sketch_first, row)) for row in super().decode(width, keep)]

    def search(self, beams: Beams, rows: Sequence[int], keep: int) -> list[list[Hypothesis]]:
        self._memory = self.memory_to_fill(rows)
        start = (self.grammar.start, (END,), NEXT_TOKEN, PAD)
        starts = [Hypothesis(0.0, row, k, (), (), start) for k, row in enumerate(rows)]
        return beams.run(self._step, starts, keep)

    def _sketch_first(self, hypothesis: Hypothesis) -> Hypothesis:
        steps = zip(hypothesis.choices, hypothesis.log_probs, strict=True)
        choices, log_probs = zip(
            *sorted(steps, key=lambda s: s[0] >= self.first_value), strict=True
        )
        return hypothesis._replace(choices=choices, log_probs=log_probs)

    def _step(self, alive: Sequence[Hypothesis], count: int) -> list[list[Option]]:
        owned, rows = self.grammar.kinds_owned, [h.row for h in alive]
        states, sketches, slots, values = zip(*(h.state for h in alive), strict=True)
        latest = [sketch[-1] for sketch in sketches]
        kinds = [owned[t][slot] if slot >= 0 else 0 for t, slot in zip(latest, slots, strict=True)]
        ids = {"token": latest, "slot": slots, "kind": kinds, "value": values}
        inputs = {name: column(row_ids) for name, row_ids in ids.items()}
        inputs["count"] = np.array(max(count, LEAST_ROUTES))
        memory = follow(self._memory, alive)
        carried, outputs = self.network.repeat("write_next", memory | inputs, 1)
        self._memory, fills = memory | carried, list(offered_values(outputs, count))

        written = [len(sketch) - 1 for sketch in sketches]
        tokens: list[Iterable[Option]]
        log_probs = outputs["token_log_probs"][0, :, 0]
        if self.given is None:
            rooms = [self.limits[row] - length for row, length in zip(rows, written, strict=True)]
            tokens = [
                islice(token_options(self.grammar, *arguments), count)
                for arguments in zip(log_probs, states, rooms, strict=True)
            ]
        else:
            tokens = [
                [self.given_option(*arguments)]
                for arguments in zip(rows, written, log_probs, strict=True)
            ]
        options: list[list[Option]] = []
        for k, (state, sketch, slot, value) in enumerate(h.state for h in alive):
            if slot != NEXT_TOKEN:
                due = slot + 1 if slot + 1 < len(owned[sketch[-1]]) else NEXT_TOKEN
                options.append(
                    [(p, self.first_value + v, (state, sketch, due, v)) for p, v in fills[k]]
                )
                continue
            options.append(
                [
                    (p, t, None if t == END else (s, (*sketch, t), 0 if owned[t] else slot, value))
                    for p, t, s in tokens[k]
                ]
            )
        return options
