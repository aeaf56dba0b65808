"""Greedy decoding: the best sketch token by token, then the best value hole by hole."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from .copying import CopyGate, Source
from .grammar import Grammar, Holes
from .layers import Encoded, FillDecoder, SketchDecoder
from .vocabulary import END, PAD

_CANDIDATES = 3  # entries, and span starts, whose routes are added up before one value is chosen


class Fill(NamedTuple):
    values: Tensor  # [batch, holes], routes
    log_probs: Tensor  # [batch, holes]
    gates: Tensor  # [batch, holes]
    attention: Tensor  # [batch, holes, utterance], where a copy would start


def decode_sketch(
    decoder: SketchDecoder, grammar: Grammar, utterance: Encoded, max_length: int
) -> Tensor:
    """`[batch, sketch]`: complete sketches, each at most `max_length` ids with its END."""
    batch, device = len(utterance.mask), utterance.mask.device
    sketches = torch.full((batch, max_length), PAD, device=device)
    rows = torch.arange(batch, device=device)  # those still being written
    states = [grammar.start] * batch
    previous = torch.full((batch,), END, device=device)
    memory = decoder.bridge(utterance)

    for step in range(max_length):
        log_probs, _, memory = decoder(previous[:, None], utterance, memory)
        chosen = []
        for row, best in enumerate(log_probs[:, 0].argmax(-1).tolist()):
            for token_id in _best_first(best, log_probs[row, 0]):
                following = grammar.advance(states[row], token_id, room=max_length - 1 - step)
                if following is not None:
                    break
            else:
                raise RuntimeError(f"the {grammar.language.name} language allows no next token")
            states[row] = following
            chosen.append(token_id)
        previous = sketches[rows, step] = torch.tensor(chosen, device=device)

        if END in chosen:
            going = [row for row, token_id in enumerate(chosen) if token_id != END]
            if not going:
                break
            rows, previous, states = rows[going], previous[going], [states[row] for row in going]
            utterance = utterance.select(going)
            memory = memory[0][:, going], memory[1][:, going]
    return sketches[:, : step + 1]


def _best_first(best: int, log_probs: Tensor) -> Iterator[int]:
    yield best  # nearly always allowed, which saves the sort
    yield from log_probs.argsort(descending=True, stable=True).tolist()


def decode_fill(
    decoder: FillDecoder,
    gate: CopyGate,
    source: Source,
    sketch: Encoded,
    holes: Holes,
    described: Tensor,
) -> Fill:
    """Fill the holes, which `described[batch, holes, hidden]` presents to the decoder."""
    batch, width = holes.mask.shape
    zeros = torch.zeros(batch, width, device=holes.mask.device)
    attention = zeros.new_zeros(batch, width, source.encoded.mask.size(1))
    fill = Fill(torch.full_like(holes.kinds, PAD), zeros, zeros.clone(), attention)

    rows = torch.arange(batch, device=zeros.device)  # those with holes left
    memory = decoder.bridge(source.encoded)
    used = torch.zeros_like(attention[:, :1])
    value = fill.values[:, :1]
    for hole in range(width):
        if not (going := holes.mask[rows, hole]).all():
            if not going.any():
                break
            rows, value, used = rows[going], value[going], used[going]
            source, sketch = source.select(going), sketch.select(going)
            memory = memory[0][:, going], memory[1][:, going]

        now = rows, slice(hole, hole + 1)
        marks = source.marks(value)
        used = torch.maximum(used, marks)
        previous = decoder.embed(value, marks, source.encoded)
        states, features, memory = decoder(described[now], previous, source.encoded, sketch, memory)
        distribution = gate(states, features, holes.kinds[now], source, marks, used)

        candidates = distribution.candidates(_CANDIDATES)
        fill.log_probs[now], best = distribution.log_prob(candidates).max(-1)
        fill.values[now] = value = candidates.gather(-1, best[..., None])[..., 0]
        fill.gates[now] = distribution.gate.sigmoid()
        fill.attention[now] = distribution.start.exp()
    return fill
