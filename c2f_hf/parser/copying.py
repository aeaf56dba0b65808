"""The distribution over a hole's values: generate one, or copy a span of the utterance.

    p(y) = (1 − g)·p_vocab(y) + g·Σ_{spans i…j that yield y} sᵢ · p(stop at j | i) · p(style | i)

Everything is in log space, and no tensor has both a word axis and a vocabulary axis.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid, pad

from .configuration_c2f import C2FConfig
from .layers import IMPOSSIBLE, Encoded
from .spans import STYLES, unpack_span
from .vocabulary import PAD, UNKNOWN

REACH = 3  # the pointer sees whether the previous value lies within this many words


class Source(NamedTuple):
    """An utterance as something to copy from; `span_ends` and `aliases` are the tokenizer's."""

    encoded: Encoded
    span_ends: Tensor
    aliases: Tensor
    first_span: int  # routes from this id on are spans; those below are vocabulary entries

    def select(self, rows: Tensor) -> "Source":
        return Source(
            self.encoded.select(rows), self.span_ends[rows], self.aliases[rows], self.first_span
        )

    def routes(self, values: Tensor) -> Tensor:
        """`[batch, steps, routes]`: all routes to each of `values[batch, steps]`, or PAD."""
        others, stands_for = self.aliases[:, None].unbind(-1)
        return torch.cat([values[..., None], others * (stands_for == values[..., None])], -1)

    def marks(self, values: Tensor) -> Tensor:
        """`[batch, steps, utterance]`: 1 on the words of every occurrence of each value."""
        return mark_spans(self.routes(values) - self.first_span, self.encoded.mask.size(1))


def mark_spans(spans: Tensor, words: int) -> Tensor:
    """`[..., span]` → `[..., word]`: 1 on the words of any span. Negative ids are skipped."""
    first, last, _ = unpack_span(spans.clamp(min=0))
    is_span = (spans >= 0).float()
    edges = is_span.new_zeros(*spans.shape[:-1], words + 1)
    edges.scatter_add_(-1, first, is_span).scatter_add_(-1, last + 1, -is_span)
    return edges.cumsum(-1)[..., :-1].clamp(max=1)


@dataclass
class ValueDistribution:
    """p(value) at each of `[batch, holes]`."""

    source: Source
    copy_mode: str
    gate: Tensor  # [batch, holes], the logit of g
    vocabulary: Tensor  # [batch, holes, value vocabulary], log p_vocab
    start: Tensor  # [batch, holes, utterance], log sᵢ
    stop: Tensor  # [batch, holes, utterance], the logit of stopping at a word once it is reached
    style: Tensor  # [batch, holes, utterance, style], log p(style | i)
    ends: Tensor  # [batch, holes, utterance, 2], where a span from each word may end

    def log_prob(self, values: Tensor) -> Tensor:
        """log p of `values[batch, holes, candidates]`, summed over the routes to each."""
        routes = self.source.routes(values.flatten(1)).view(*values.shape, -1)
        scores = self.route_log_prob(routes.flatten(2)).view_as(routes)
        if self.copy_mode == "oov":
            is_span = routes >= self.source.first_span
            in_vocabulary = (~is_span & (routes != PAD)).any(-1, keepdim=True)
            scores = scores.masked_fill(is_span & in_vocabulary, IMPOSSIBLE)
        return scores.logsumexp(-1)

    def route_log_prob(self, routes: Tensor) -> Tensor:
        """log p of each of `routes[batch, holes, routes]` on its own."""
        spans = routes - self.source.first_span
        generated = self.vocabulary.gather(-1, routes.masked_fill(spans >= 0, PAD))
        first, last, style = unpack_span(spans.clamp(min=0))
        copied = (
            self.start.gather(-1, first)
            + self._end_log_prob(first, last)
            + self.style.flatten(2).gather(-1, first * len(STYLES) + style)
        )
        gate = self.gate[..., None]
        return torch.where(spans >= 0, logsigmoid(gate) + copied, logsigmoid(-gate) + generated)

    def _end_log_prob(self, first: Tensor, last: Tensor) -> Tensor:
        """A span goes on word by word until it stops, and must stop at its last allowed end."""
        earliest, beyond = (bound.gather(-1, first) for bound in self.ends.unbind(-1))
        passed = pad(logsigmoid(-self.stop).cumsum(-1), (1, 0))  # Σ_{k<j} log (1 − σ(stopₖ))
        going_on = passed.gather(-1, last) - passed.gather(-1, earliest)
        stopping = logsigmoid(self.stop).gather(-1, last) * (last < beyond - 1)
        return (going_on + stopping).masked_fill((last < earliest) | (last >= beyond), IMPOSSIBLE)


class CopyGate(nn.Module):
    """Turns the fill decoder's states into a `ValueDistribution`."""

    value_kinds: Tensor  # [kind, value vocabulary], true where a hole of the kind admits the value

    def __init__(self, config: C2FConfig, num_kinds: int) -> None:
        super().__init__()
        self.copy_mode = config.copy_mode
        hidden = config.hidden_size
        self.gate = nn.Linear(2 * hidden, 1)
        self.vocabulary = nn.Sequential(  # narrowed first, as this is the model's widest output
            nn.Linear(hidden, config.target_embedding_size, bias=False),
            nn.Linear(config.target_embedding_size, config.value_vocab_size),
        )
        self.start = nn.Linear(2 * hidden, hidden)
        self.history = nn.Linear(2 * hidden, 2 * REACH + 2)
        self.stop = nn.Linear(hidden, hidden)
        self.hole_style = nn.Linear(hidden, len(STYLES))
        self.word_style = nn.Linear(hidden, len(STYLES), bias=False)
        admitted = torch.arange(config.value_vocab_size) >= UNKNOWN
        self.register_buffer("value_kinds", admitted.repeat(num_kinds, 1))

    def forward(
        self,
        states: Tensor,
        features: Tensor,
        kinds: Tensor,
        source: Source,
        previous: Tensor,
        used: Tensor,
    ) -> ValueDistribution:
        """`previous` and `used`, `[batch, holes, utterance]`, mark the words of the value before
        each hole and of all values before it."""
        words = source.encoded.states
        both = torch.cat([states, features], -1)
        rows = torch.arange(len(kinds), device=kinds.device)[:, None]
        ends = source.span_ends.transpose(1, 2)[rows, kinds]
        can_start = ends[..., 0] < ends[..., 1]

        nearby = pad(previous, (REACH, REACH)).unfold(-1, 2 * REACH + 1, 1)
        history = torch.cat([nearby, used[..., None]], -1)
        start = (self.start(both) @ words.mT).float()
        start = start + (history * self.history(both)[:, :, None]).sum(-1)
        vocabulary = self.vocabulary(features).float()
        style = self.hole_style(features)[:, :, None] + self.word_style(words)[:, None]
        return ValueDistribution(
            source,
            self.copy_mode,
            gate=self.gate(both)[..., 0].float().masked_fill(~can_start.any(-1), IMPOSSIBLE),
            vocabulary=vocabulary.masked_fill(~self.value_kinds[kinds], IMPOSSIBLE).log_softmax(-1),
            start=start.masked_fill(~can_start, IMPOSSIBLE).log_softmax(-1),
            stop=(self.stop(features) @ words.mT).float(),
            style=style.float().log_softmax(-1),
            ends=ends,
        )
