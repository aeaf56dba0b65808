"""The model's five parts again, compiled. A decoder takes one step for each hypothesis."""

from typing import NamedTuple

import numpy as np
from numpy import float32
from numpy import ndarray as Array

from ..parser.copying import REACH
from ..parser.layers import IMPOSSIBLE, MOST_SLOTS
from ..parser.vocabulary import PAD
from .arrays import Integer, add, bounds_of, columns, join, take, zeros
from .jit import compiled
from .layers import State, attend, bilstm, bridge, linear, log_softmax, lstm_step, match, tanh
from .values import Hole, best_values, mark
from .weights import CopyGate, Encoder, FillDecoder, Linear, SketchDecoder, SketchEncoder

_ONE = float32(1)


class Source(NamedTuple):
    """A batch of encoded utterances. Row k is `words[bounds[k] : bounds[k + 1]]`."""

    words: Array  # [all words, hidden]
    bounds: Array
    span_ends: Array  # [batch, utterance, kind, 2]
    aliases: Array  # [batch, alias, 2]


@compiled
def read_utterances(encoder: Encoder, input_ids: Array, features: Array, lengths: Array) -> Array:
    """`[all words, hidden]`. A word that recurs with the same features is embedded once."""
    bounds, embedding = bounds_of(lengths), encoder.embedding
    table, count = zeros(bounds[-1], embedding.shape[1]), 0
    ids, latest = np.empty(bounds[-1], np.int64), np.empty((len(embedding), 2), np.int64)
    for word in range(len(latest)):
        latest[word, 0] = -1
    for row in range(len(lengths)):
        for place in range(lengths[row]):
            word = input_ids[row, place]
            other_row, other_place = latest[word, 0], latest[word, 1]
            is_same = other_row >= 0
            for k in range(features.shape[2]):
                is_same = is_same and features[row, place, k] == features[other_row, other_place, k]
            if is_same:
                ids[bounds[row] + place] = ids[bounds[other_row] + other_place]
                continue
            add(table[count], embedding[word], _ONE)
            for k in range(features.shape[2]):
                add(table[count], embedding[features[row, place, k]], _ONE)
            ids[bounds[row] + place], latest[word, 0], latest[word, 1] = count, row, place
            count += 1
    return bilstm(encoder.lstms, table[:count], ids, lengths)


@compiled
def start_sketch(layer: Linear, source: Source, rows: Array) -> tuple[State, State]:
    """The first state of the LSTM, and that of the tracker."""
    hidden, cell = bridge(layer, source.words, source.bounds, rows)
    first, half = np.int64(0), hidden.shape[1] // 2
    return (hidden, cell), (columns(hidden, first, half), columns(cell, first, half))


@compiled
def sketch_step(
    decoder: SketchDecoder,
    source: Source,
    rows: Array,
    previous: Array,
    state: State,
    tracked: State,
) -> tuple[Array, State, State]:
    inputs, words, bounds = take(decoder.embedding, previous), source.words, source.bounds
    if len(decoder.query.bias):
        tracked = lstm_step(decoder.tracker, inputs, tracked)
        inputs = join(tracked[0], attend(linear(decoder.query, tracked[0]), words, bounds, rows))
    state = lstm_step(decoder.lstm, inputs, state)
    features = tanh(linear(decoder.combine, join(state[0], attend(state[0], words, bounds, rows))))
    log_probs = linear(decoder.output, features)
    for k in range(len(log_probs)):
        log_softmax(log_probs[k])
    return log_probs, state, tracked


@compiled
def read_sketches(part: SketchEncoder, tokens: Array, lengths: Array) -> tuple[Array, Array, Array]:
    """The description and kind of each hole in `tokens[sketch, place]`, and how many each has."""
    bounds, counts = bounds_of(lengths), np.empty(len(lengths), np.int64)
    ids, in_table = np.empty(bounds[-1], np.int64), np.empty(len(part.kinds_owned), np.int64)
    distinct, count = np.empty(len(in_table), np.int64), 0
    holes = np.empty((3, bounds[-1] * part.kinds_owned.shape[1]), np.int64)
    owners, slots, kinds = holes[0], holes[1], holes[2]
    for token in range(len(in_table)):
        in_table[token] = -1
    hole = 0
    for sketch in range(len(lengths)):
        counts[sketch] = 0
        for place in range(bounds[sketch], bounds[sketch + 1]):
            token, slot = tokens[sketch, place - bounds[sketch]], 0
            if in_table[token] < 0:
                in_table[token], distinct[count], count = count, token, count + 1
            ids[place] = in_table[token]
            while part.kinds_owned[token, slot] >= 0:
                owners[hole], slots[hole] = place, min(slot, MOST_SLOTS - 1)
                kinds[hole] = part.kinds_owned[token, slot]
                hole, slot, counts[sketch] = hole + 1, slot + 1, counts[sketch] + 1
    table = take(part.encoder.embedding, distinct[:count])
    described = take(bilstm(part.encoder.lstms, table, ids, lengths), owners[:hole])
    for k in range(hole):
        add(described[k], part.slot_embedding[slots[k]], _ONE)
    return described, kinds[:hole], counts


@compiled
def fill_step(
    decoder: FillDecoder,
    source: Source,
    rows: Array,
    holes: Array,
    previous: Array,
    used: Array,
    state: State,
) -> tuple[Array, State, Array]:
    """Features, the next state, and the words of the `previous` values, which join the `used`."""
    first_span, words, bounds = len(decoder.embedding), source.words, source.bounds
    marks, copied = zeros(len(rows), used.shape[1]), zeros(len(rows), words.shape[1])
    for k in range(len(rows)):
        mark(marks[k], previous[k], source.aliases[rows[k]], first_span)
        count = 0
        for word in range(used.shape[1]):
            count += marks[k, word] > 0
        for word in range(used.shape[1]):
            if marks[k, word]:
                add(copied[k], words[bounds[rows[k]] + word], float32(1 / count))
                used[k, word] = 1
    values = linear(decoder.read_copy, copied)
    for k in range(len(rows)):
        add(values[k], decoder.embedding[previous[k] if previous[k] < first_span else PAD], _ONE)
    state = lstm_step(decoder.lstm, join(holes, values), state)
    inputs = join(join(state[0], holes), attend(state[0], words, bounds, rows))
    return tanh(linear(decoder.combine, inputs)), state, marks


@compiled
def choose_values(
    copy: CopyGate,
    source: Source,
    rows: Array,
    kinds: Array,
    hidden: Array,
    features: Array,
    marks: Array,
    used: Array,
    count: Integer,
) -> tuple[Array, Array]:
    """`[hypothesis, count]`: log-probabilities and values, as `best_values` gives them."""
    both = join(hidden, features)
    gates, pointers = linear(copy.gate, both), linear(copy.start, both)
    history, stops = linear(copy.history, both), linear(copy.stop, features)
    vocabularies = linear(copy.widen, linear(copy.narrow, features))
    hole_styles = linear(copy.hole_style, features)

    log_probs, values = np.empty((len(rows), count)), np.empty((len(rows), count), np.int64)
    for k in range(len(rows)):
        words = source.words[source.bounds[rows[k]] : source.bounds[rows[k] + 1]]
        ends = source.span_ends[rows[k], :, kinds[k]]
        gate, start, style = IMPOSSIBLE, match(pointers[k], words), linear(copy.word_style, words)
        for word in range(len(words)):
            start[word] += used[k, word] * history[k, -1]
            for near in range(max(0, word - REACH), min(len(words), word + REACH + 1)):
                start[word] += marks[k, near] * history[k, near - word + REACH]
            if ends[word, 0] < ends[word, 1]:
                gate = gates[k, 0]
            else:
                start[word] = IMPOSSIBLE
            add(style[word], hole_styles[k], _ONE)
            log_softmax(style[word])
        vocabulary, admitted = vocabularies[k], copy.value_kinds[kinds[k]]
        for entry in range(len(vocabulary)):
            vocabulary[entry] = vocabulary[entry] if admitted[entry] else IMPOSSIBLE
        stop = match(stops[k], words)
        hole = Hole(gate, log_softmax(vocabulary), log_softmax(start), stop, style, ends)
        best_values(hole, source.aliases[rows[k]], copy.only_oov, log_probs[k], values[k])
    return log_probs, values
