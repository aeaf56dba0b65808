"""Greedy decoding of a whole batch in one call, so that other threads have Python to themselves.

The grammar is Python's to apply: here each sketch token is simply the likeliest.
"""

import numpy as np
from numpy import ndarray as Array

from ..parser.vocabulary import END, PAD
from .arrays import bounds_of, longer, pick, take, zeros
from .jit import compiled
from .layers import bridge, select
from .steps import Source, choose_values, fill_step, read_sketches, sketch_step, start_sketch
from .weights import CopyGate, FillDecoder, Linear, SketchDecoder, SketchEncoder


@compiled
def write_sketches(
    first_state: Linear, decoder: SketchDecoder, source: Source, limits: Array
) -> tuple[Array, Array, Array]:
    """Tokens and log-probabilities, both `[batch, place]`, and the length of each row."""
    batch, longest = len(limits), 0
    previous, lengths = np.empty(batch, np.int64), np.empty(batch, np.int64)
    for row in range(batch):
        previous[row], lengths[row], longest = END, limits[row], max(longest, limits[row])
    tokens, log_probs = np.empty((batch, longest), np.int64), np.empty((batch, longest))

    rows, step = longer(limits, np.int64(0)), 0
    state, tracked = start_sketch(first_state, source, rows)
    while len(rows):
        scores, state, tracked = sketch_step(
            decoder, source, rows, pick(previous, rows), state, tracked
        )
        for k, row in enumerate(rows):
            best = 0
            for token in range(scores.shape[1]):
                best = token if scores[k, token] > scores[k, best] else best
            previous[row], tokens[row, step], log_probs[row, step] = best, best, scores[k, best]
            if best == END:
                lengths[row] = step + 1
        step += 1
        going = longer(pick(lengths, rows), step)
        rows, state, tracked = pick(rows, going), select(state, going), select(tracked, going)
    return tokens, log_probs, lengths


@compiled
def fill_sketches(
    encoder: SketchEncoder,
    first_state: Linear,
    decoder: FillDecoder,
    copy: CopyGate,
    source: Source,
    tokens: Array,
    lengths: Array,
) -> tuple[Array, Array, Array]:
    """Values and log-probabilities for each row's sketch, laid end to end, and their bounds."""
    holes, kinds, counts = read_sketches(encoder, tokens, lengths)
    values, log_probs = np.empty(len(holes), np.int64), np.empty(len(holes))
    rows, bounds, step = longer(counts, np.int64(0)), bounds_of(counts), 0
    state = bridge(first_state, source.words, source.bounds, rows)
    used = zeros(len(rows), source.span_ends.shape[1])
    while len(rows):
        due, previous = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
        for k, row in enumerate(rows):
            due[k], previous[k] = (
                bounds[row] + step,
                values[bounds[row] + step - 1] if step else PAD,
            )
        features, state, marks = fill_step(
            decoder, source, rows, take(holes, due), previous, used, state
        )
        scores, best = choose_values(
            copy, source, rows, pick(kinds, due), state[0], features, marks, used, np.int64(1)
        )
        for k, hole in enumerate(due):
            values[hole], log_probs[hole] = best[k, 0], scores[k, 0]
        step += 1
        going = longer(pick(counts, rows), step)
        rows, state, used = pick(rows, going), select(state, going), take(used, going)
    return values, log_probs, bounds
