"""The paper's baseline without a sketch: one decoder writes tokens and values in program order.

It is the fill decoder, with a further step after each token's holes that picks the next token.
"""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from .beam_search import Beams, Hypothesis, Option
from .configuration_c2f import C2FConfig
from .copying import Source
from .decoding import Decoder, follow
from .layers import MOST_SLOTS, LockedDropout, chosen_log_probs
from .vocabulary import END, PAD, UNKNOWN

_NEXT_TOKEN = -1  # in place of a slot


class TokenPredictor(nn.Module):
    def __init__(self, config: C2FConfig, sketch_vocab_size: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(sketch_vocab_size, config.sketch_state_size)
        self.slot_embedding = nn.Embedding(MOST_SLOTS + 1, config.sketch_state_size)
        self.output = nn.Linear(config.hidden_size, sketch_vocab_size)
        self.dropout = LockedDropout(config.dropout)

    def describe(self, tokens: Tensor, slots: Tensor) -> Tensor:
        """A step is known by the latest token, and by which of its holes is due, if any."""
        slots = (slots + 1).clamp(max=MOST_SLOTS)
        return self.dropout(self.embedding(tokens) + self.slot_embedding(slots))

    def forward(self, features: Tensor) -> Tensor:
        return self.output(features).float().log_softmax(-1)


def score_in_one_stage(
    model: Any, source: Source, labels: Tensor, smoothing: float
) -> tuple[Tensor, Tensor]:
    """Each row's log-probability of its tokens, and of its values."""
    first_value, rows = len(model.grammar.vocabulary), []
    for row in labels.tolist():
        values = (label - first_value for label in row if label >= first_value)
        steps, latest, value = [], END, PAD
        for token in (label for label in row if PAD < label < first_value):
            for slot, kind in enumerate(model.grammar.kinds_owned[latest]):
                steps.append((latest, slot, kind, value, PAD, value := next(values)))
            steps.append((latest, _NEXT_TOKEN, 0, value, token, PAD))
            latest = token
        rows.append(labels.new_tensor(steps).view(-1, 6))
    latests, slots, kinds, before, tokens, wanted = pad_sequence(rows, batch_first=True).unbind(-1)

    described = model.token_predictor.describe(latests, slots)
    features, distribution = model._fill(source, None, described, kinds, before)
    token_scores = chosen_log_probs(model.token_predictor(features), tokens, smoothing)
    value_scores = distribution.log_prob(wanted.clamp(min=UNKNOWN)[..., None])[..., 0]
    return token_scores.sum(1), (value_scores * (wanted != PAD)).sum(1)


class OneStageDecoder(Decoder):
    """A state is the language's, the tokens so far, the slot that is due, and the last value."""

    network: Any

    def decode(self, width: int, keep: int) -> list[list[Hypothesis]]:
        return [list(map(self._sketch_first, row)) for row in super().decode(width, keep)]

    def _search(self, beams: Beams, rows: Sequence[int], keep: int) -> list[list[Hypothesis]]:
        hidden, cell = self.network.model.fill_decoder.bridge(self.network.source.encoded)
        self.memory: Any = self.network.no_words(len(self.limits)), hidden[0], cell[0]
        start = (self.grammar.start, (END,), _NEXT_TOKEN, PAD)
        return beams.run(self._step, [Hypothesis(0.0, r, r, (), (), start) for r in rows], keep)

    def _sketch_first(self, hypothesis: Hypothesis) -> Hypothesis:
        steps = zip(hypothesis.choices, hypothesis.log_probs, strict=True)
        choices, log_probs = zip(
            *sorted(steps, key=lambda s: s[0] >= self.first_value), strict=True
        )
        return hypothesis._replace(choices=choices, log_probs=log_probs)

    def _step(self, alive: Sequence[Hypothesis], count: int) -> list[list[Option]]:
        network, owned, rows = self.network, self.grammar.kinds_owned, [h.row for h in alive]
        states, sketches, slots, values = zip(*(h.state for h in alive), strict=True)
        latest = [sketch[-1] for sketch in sketches]
        kinds = [owned[t][slot] if slot >= 0 else 0 for t, slot in zip(latest, slots, strict=True)]
        predictor = network.model.token_predictor
        described = predictor.describe(*network.tensor([latest, slots])[..., None])
        used, *state = follow(self.memory, alive)
        fills, (used, _, *state) = network.fill_step(
            0, *map(np.array, (rows, kinds, values)), (used, described, *state), count
        )
        self.memory = used, *state

        written = [len(sketch) - 1 for sketch in sketches]
        tokens: list[Iterable[Option]]
        if self.given is None:
            log_probs = predictor(network.features)[:, 0].numpy(force=True)
            rooms = [self.limits[row] - length for row, length in zip(rows, written, strict=True)]
            tokens = [
                islice(own, count) for own in map(self.token_options, log_probs, states, rooms)
            ]
        else:
            tokens = [[(0.0, self.given[r][k], ())] for r, k in zip(rows, written, strict=True)]
        options: list[list[Option]] = []
        for k, (state, sketch, slot, value) in enumerate(h.state for h in alive):
            if slot != _NEXT_TOKEN:
                due = slot + 1 if slot + 1 < len(owned[sketch[-1]]) else _NEXT_TOKEN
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
