"""The distribution over a hole's values: generate one, or copy a span of the utterance.

    p(y) = (1 − g)·p_vocab(y) + g·Σ_{spans i…j that yield y} sᵢ · p(stop at j | i) · p(style | i)

Everything is in log space, and no tensor has both a word axis and a vocabulary axis.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, softplus

from ..errors import MAX_WORDS
from ..search.network import IMPOSSIBLE
from ..text.spans import NUM_STYLES, pack_span, unpack_span
from ..text.vocabulary import UNKNOWN
from .configuration_c2f import C2FConfig
from .layers import Encoded, penalty, take

REACH = 3  # the pointer sees whether the previous value lies within this many words
_SPARE_OPENINGS = 5  # followed besides one for each route wanted, as some spread thin over ends


class Source(NamedTuple):
    """An utterance as something to copy from; `span_ends` and `aliases` are the codec's."""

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
        values = values.unsqueeze(-1)
        return torch.cat([values, others * (stands_for == values)], -1)

    def values(self, routes: Tensor) -> Tensor:
        """`[batch, count]`: the value that each of `routes[batch, count]` leads to."""
        others, stands_for = self.aliases[:, None].unbind(-1)
        return routes + ((stands_for - others) * (others == routes.unsqueeze(-1))).sum(-1)

    def marks(self, values: Tensor) -> Tensor:
        """`[batch, steps, utterance]`: 1 on the words of every occurrence of each value."""
        return mark_spans(self.routes(values) - self.first_span, self.encoded.mask.size(1))


def mark_spans(spans: Tensor, words: int) -> Tensor:
    """`[..., span]` → `[..., word]`: 1 on the words of any span. Negative ids are skipped."""
    first, last, _ = unpack_span(spans.clamp(min=0))
    is_span = (spans >= 0).float()
    blank = is_span[..., :1] * torch.zeros(words, device=spans.device)
    starts, ends = blank.scatter_add(-1, first, is_span), blank.scatter_add(-1, last, is_span)
    return ((starts - ends).cumsum(-1) + ends).clamp(max=1)


@dataclass
class ValueDistribution:
    """p(value) at each of `[batch, holes]`."""

    source: Source
    copy_mode: str
    gate: Tensor  # [batch, holes, 1], the logit of g
    vocabulary: Tensor  # [batch, holes, value vocabulary], log p_vocab
    start: Tensor  # [batch, holes, utterance], log sᵢ
    stop: Tensor  # [batch, holes, utterance], the logit of stopping at a word once it is reached
    style: Tensor  # [batch, holes, utterance, style], log p(style | i)
    earliest: Tensor  # [batch, holes, utterance], the first word at which a span from here may end
    final: Tensor  # [batch, holes, utterance], and the last

    def __post_init__(self) -> None:
        copying, generating = pad(self.gate, (0, 1)).log_softmax(-1).split(1, -1)  # g and 1 − g
        self.generated = generating + self.vocabulary  # log (1 − g)·p_vocab(y)
        # An opening is a span's first word and its style: log g·sᵢ·p(style | i)
        self.openings = ((copying + self.start).unsqueeze(-1) + self.style).flatten(2)
        halting = softplus(self.stop)  # −log (1 − σ(stopⱼ))
        self.stopping = self.stop - halting  # log σ(stopⱼ)
        self.passed = halting - halting.cumsum(-1)  # Σ_{k<j} log (1 − σ(stopₖ))

    def log_prob(self, values: Tensor) -> Tensor:
        """log p of `values[batch, holes, candidates]`, summed over the routes to each."""
        others, stands_for = self.source.aliases[:, None].unbind(-1)  # [batch, 1, alias]
        holes, aliases = int(values.size(1)), others.size(-1)  # a graph's step has one hole
        scores = self.route_log_prob(torch.cat([values, others.expand(-1, holes, -1)], -1))
        unaliased, aliased = scores[..., :-aliases], scores[..., -aliases:]
        leads = stands_for.unsqueeze(2) == values.unsqueeze(-1)  # [batch, holes, candidate, alias]
        if self.copy_mode == "oov":  # a value that has an entry can only be generated
            is_entry = (others < self.source.first_span).unsqueeze(2)
            has_entry = (leads & is_entry).any(-1)
            unaliased = unaliased.masked_fill(has_entry, IMPOSSIBLE)
            leads = leads & (is_entry | ~has_entry.unsqueeze(-1))
        aliased = aliased.unsqueeze(2).where(leads, IMPOSSIBLE)
        return torch.cat([unaliased.unsqueeze(-1), aliased], -1).logsumexp(-1)

    def route_log_prob(self, routes: Tensor) -> Tensor:
        """log p of each of `routes[batch, holes, routes]` on its own."""
        first_span = self.source.first_span
        first, last, style = unpack_span((routes - first_span).clamp(min=0))
        at_first = self._at_first(first, self.openings.gather(-1, first * NUM_STYLES + style))
        copied = _span(
            *at_first, last, self.passed.gather(-1, last), self.stopping.gather(-1, last)
        )
        generated = self.generated.gather(-1, routes.clamp(max=first_span - 1))
        return torch.where(routes < first_span, generated, copied)

    def likeliest_routes(self, count: Any) -> Tensor:
        """`[batch, count]`, at one hole: the best entries, and spans from the best openings.

        `count` is a tensor, so that a graph can take it. Where there are too few routes,
        impossible ones make up the number.
        """
        words, first_span = self.source.encoded.mask.size(1), self.source.first_span
        every = torch.arange(words * NUM_STYLES, device=self.gate.device)
        shortest = first_span + pack_span(every // NUM_STYLES, 0, every % NUM_STYLES)
        followed = (count + _SPARE_OPENINGS).clamp(max=words * NUM_STYLES)
        opened, openings = self.openings.topk(followed)

        last = every[:words]  # these tables are [batch, opening, last word]
        at_first = self._at_first(openings // NUM_STYLES, opened)
        earliest, final, opened = (x.transpose(1, 2) for x in at_first)
        copied = _span(earliest, final, opened, last, self.passed, self.stopping)
        lengths = pack_span(0, last.clamp(max=MAX_WORDS - 1), 0)
        spans = shortest[openings.transpose(1, 2)] + lengths

        size, skipped = words * followed, UNKNOWN + 1
        scores = torch.cat([copied.flatten(1), self.generated.flatten(1)[:, skipped:]], -1)
        best = scores.topk(count.clamp(max=size + first_span - skipped)).indices
        span = spans.flatten(1).gather(-1, best.clamp(max=size - 1))
        return torch.where(best < size, span, best - (size - skipped))

    def _at_first(self, first: Tensor, opened: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """What `_span` takes of a first word, given the log-probability of its opening."""
        earliest = self.earliest.gather(-1, first)
        return earliest, self.final.gather(-1, first), opened - self.passed.gather(-1, earliest)


def _span(
    earliest: Tensor, final: Tensor, opened: Tensor, last: Tensor, passed: Tensor, stopping: Tensor
) -> Tensor:
    """log p of a span: from its earliest end it goes on until it stops, as it must at its final."""
    log_prob = opened + passed + stopping * (last < final)
    return log_prob.where((earliest <= last) & (last <= final), IMPOSSIBLE)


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
        self.hole_style = nn.Linear(hidden, NUM_STYLES)
        self.word_style = nn.Linear(hidden, NUM_STYLES, bias=False)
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
        earliest, beyond = source.span_ends.permute(3, 0, 2, 1).unbind()  # [batch, kind, utterance]
        can_start = earliest < beyond
        gate = self.gate(both).float() + take(penalty(can_start.any(-1, keepdim=True)), kinds)

        offsets = torch.arange(2 * REACH + 1, device=words.device)
        window = torch.arange(words.size(1), device=words.device) + offsets[:, None]
        history = torch.cat([pad(previous, (REACH, REACH))[..., window], used.unsqueeze(2)], 2)
        start = (self.start(both) @ words.transpose(1, 2)).float()
        start = start + (self.history(both).unsqueeze(2) @ history.to(both.dtype)).squeeze(2)
        stop = (self.stop(features) @ words.transpose(1, 2)).float()
        if source.encoded.leanings:
            to_start, to_stop = source.encoded.leanings.biases(previous, used)
            start, stop = start + to_start, stop + to_stop
        vocabulary = self.vocabulary(features).float()
        if source.encoded.votes is not None:
            vocabulary = vocabulary + source.encoded.votes
        style = self.hole_style(features)[:, :, None] + self.word_style(words)[:, None]
        return ValueDistribution(
            source,
            self.copy_mode,
            gate=gate,
            vocabulary=(vocabulary + penalty(self.value_kinds)[kinds]).log_softmax(-1),
            start=(start + take(penalty(can_start), kinds)).log_softmax(-1),
            stop=stop,
            style=style.float().log_softmax(-1),
            earliest=take(earliest, kinds),
            final=take(beyond - 1, kinds),
        )
