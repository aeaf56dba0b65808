"""The encoders and decoders. Training calls these layers, and the graphs are traced from them.

So a size that varies must come from a tensor's `size`: tracing would freeze `len` or `int` of it.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..search.network import IMPOSSIBLE
from ..text.vocabulary import PAD, SPECIAL_TOKENS, UNKNOWN
from .configuration_c2f import C2FConfig

LSTMState = tuple[Tensor, Tensor]

MOST_SLOTS = 8  # later holes of one sketch token share the last slot embedding


class Leanings(NamedTuple):
    """What a reader of relations tells the pointer. Positions are a row's words and then its items.

    Attributes:
        usage: `[batch, position, 2]`, the logits that the output uses it, and that it writes.
        pairs: `[batch, 2 · item, position]`. What each item adds to starting there if it filled
            the hole before, and then what each adds if it filled any.
        stops: `[batch, item, position]`. What it adds to stopping there, in the first case.
        places: `[batch, item]`, the items' positions.
    """

    usage: Tensor
    pairs: Tensor
    stops: Tensor
    places: Tensor

    def biases(self, previous: Tensor, used: Tensor) -> tuple[Tensor, Tensor]:
        """Of starting and of stopping. All four tensors are `[batch, holes, position]`."""
        places = self.places[:, None].expand(-1, int(used.size(1)), -1)  # a graph has one hole
        last, any_before = previous.gather(-1, places), used.gather(-1, places)
        start = torch.cat([last, any_before], -1) @ self.pairs
        return start + self.usage[:, None, :, 0], last @ self.stops


class Encoded(NamedTuple):
    """A sequence after its encoder: `states[batch, length, hidden]` and `mask[batch, length]`."""

    states: Tensor
    mask: Tensor
    votes: Tensor | None = None  # [batch, 1, value vocabulary], to add to the values' logits
    meaning: Tensor | None = None  # [batch, width], the unit vector from which the votes come
    leanings: Leanings | None = None

    def select(self, rows: Tensor | list[int]) -> "Encoded":
        leanings = self.leanings and Leanings(*(part[rows] for part in self.leanings))
        return Encoded(*(None if part is None else part[rows] for part in self[:-1]), leanings)  # type: ignore[arg-type, call-arg]

    def summary(self) -> Tensor:
        """`[batch, hidden]`: each unit's largest value over the sequence."""
        return (self.states + penalty(self.mask[..., None]).to(self.states.dtype)).amax(1)


def take(states: Tensor, positions: Tensor) -> Tensor:
    """`states[b, positions[b, t]]`, from `[batch, length, width]` and `[batch, steps]`."""
    if torch.jit.is_tracing():  # the same, in a form that a graph runs by copying whole rows
        return states.take_along_dim(positions.unsqueeze(-1), 1)
    return states.gather(1, positions[..., None].expand(-1, -1, states.size(-1)))


def penalty(allowed: Tensor) -> Tensor:
    """Added to scores, this rules out all but the allowed."""
    return (~allowed).float() * IMPOSSIBLE


def attend(queries: Tensor, memory: Encoded) -> tuple[Tensor, Tensor]:
    """Contexts `[batch, steps, hidden]` and attention `[batch, steps, length]`."""
    scores = (queries @ memory.states.transpose(1, 2)).float()
    weights = (scores + penalty(memory.mask[:, None])).softmax(-1)  # sₜₖ = softmaxₖ(dₜ·eₖ)
    return weights.to(memory.states.dtype) @ memory.states, weights  # cₜ = Σₖ sₜₖ eₖ


def chosen_log_probs(log_probs: Tensor, tokens: Tensor, smoothing: float) -> Tensor:
    """`[batch, steps]`: the log-probability of each token, label-smoothed, and 0 for padding."""
    scores = log_probs.gather(-1, tokens[..., None])[..., 0]
    if smoothing:
        scores = (1 - smoothing) * scores + smoothing * log_probs.mean(-1)
    return scores * (tokens != PAD)


class LockedDropout(nn.Dropout):
    """Dropout on `[batch, steps, width]` that hides the same units at every step."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training:
            return input
        return input * functional.dropout(torch.ones_like(input[:, :1]), self.p)


class LSTM(nn.LSTM):
    """A one-layer LSTM that keeps its weights' precision under autocast.

    Rounding errors grow along a recurrence, and many CPUs have no half-precision LSTM kernel.
    """

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__(input_size, hidden_size, batch_first=True)

    def forward(self, inputs: Tensor, state: LSTMState | None = None) -> tuple[Tensor, LSTMState]:  # type: ignore[override]
        dtype = self.all_weights[0][0].dtype  # a replica of `DataParallel` has no `parameters()`
        inputs, state = inputs.to(dtype), state and (state[0].to(dtype), state[1].to(dtype))
        with torch.autocast(inputs.device.type, enabled=False):
            if state is None or inputs.size(1) > 1:
                return super().forward(inputs, state)
            return self._step(inputs, state)

    def _step(self, inputs: Tensor, state: LSTMState) -> tuple[Tensor, LSTMState]:
        """For one step, the fused call takes longer to set up than the step does to run."""
        module: Any = self  # torch adds an LSTM's weights by name
        bias, size = module.bias_ih_l0 + module.bias_hh_l0, self.hidden_size
        gates = functional.linear(inputs.reshape(1, -1, self.input_size), module.weight_ih_l0, bias)
        gates = gates + functional.linear(state[0], module.weight_hh_l0)
        write, keep, _, show = gates.sigmoid().split(size, -1)
        cell = keep * state[1] + write * gates[..., 2 * size : 3 * size].tanh()
        hidden = show * cell.tanh()
        return hidden.view(-1, 1, size), (hidden, cell)


class BiLSTM(nn.Module):
    """Two LSTMs over right-padded rows. Packed sequences would miss the fused CPU kernel."""

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.rightward = LSTM(input_size, hidden_size // 2)
        self.leftward = LSTM(input_size, hidden_size // 2)

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        positions = torch.arange(mask.size(1), device=mask.device)
        mirrored = torch.where(mask, mask.sum(1, keepdim=True) - 1 - positions, positions)
        leftward, _ = self.leftward(take(inputs, mirrored))
        return torch.cat([self.rightward(inputs)[0], take(leftward, mirrored)], -1)


class Bridge(nn.Linear):
    """A decoder's first state, from the encoded utterance."""

    def __init__(self, hidden_size: int) -> None:
        super().__init__(hidden_size, 2 * hidden_size)

    def forward(self, utterance: Encoded) -> LSTMState:  # type: ignore[override]
        hidden, cell = super().forward(utterance.summary())[None].split(self.in_features, -1)
        return hidden.tanh(), cell.contiguous()


class EncoderSettings(Protocol):
    vocab_size: int
    embedding_size: int
    hidden_size: int
    dropout: float
    word_dropout: float


class UtteranceEncoder(nn.Module):
    """Words and their features → e₁…eₙ."""

    word_counts: Tensor
    views = 1  # the meanings that `describe` gives of each word

    def __init__(self, config: EncoderSettings) -> None:
        super().__init__()
        self.word_dropout = config.word_dropout
        self.embedding = nn.Embedding(config.vocab_size, config.embedding_size, padding_idx=PAD)
        self.lstm = BiLSTM(config.embedding_size, config.hidden_size)
        self.dropout = LockedDropout(config.dropout)
        self.register_buffer("word_counts", torch.ones(config.vocab_size))

    def set_counts(self, counts: Mapping[str, int]) -> None:
        """Take note of how often training data has each entry, given in the vocabulary's order."""
        self.word_counts[len(SPECIAL_TOKENS) :] = torch.tensor(list(counts.values()))

    def embed(self, input_ids: Tensor, feature_ids: Tensor) -> Tensor:
        ids = torch.cat([input_ids[..., None], feature_ids], -1)
        if self.training and self.word_dropout:
            # One draw hides a rare word and its rare features together, as for an unseen name.
            chance = self.word_dropout / (self.word_dropout + self.word_counts[ids])
            hidden = (torch.rand_like(chance[..., :1]) < chance) & (ids >= len(SPECIAL_TOKENS))
            ids = ids.masked_fill(hidden, PAD)
            ids[..., 0].masked_fill_(hidden[..., 0], UNKNOWN)
        return self.embedding(ids).sum(2)

    def describe(self, input_ids: Tensor, feature_ids: Tensor) -> tuple[Tensor, Tensor]:
        """The LSTM's inputs, and the words' meanings as `[batch, utterance, view, width]`."""
        words = self.embed(input_ids, feature_ids)
        return words, words.unsqueeze(2)

    def forward(self, input_ids: Tensor, feature_ids: Tensor, mask: Tensor) -> Encoded:
        words = self.dropout(self.embed(input_ids, feature_ids))
        return Encoded(self.lstm(words, mask), mask)


class AttentionTracker(nn.Module):
    """A narrow LSTM that attends first, so that the LSTM above it can remember what was read.

    Feeding one LSTM its own attention would do the same, but could not run as one fused call.
    """

    def __init__(self, config: C2FConfig) -> None:
        super().__init__()
        self.lstm = LSTM(config.target_embedding_size, config.hidden_size // 2)
        self.query = nn.Linear(config.hidden_size // 2, config.hidden_size, bias=False)

    def forward(
        self, tokens: Tensor, utterance: Encoded, state: LSTMState
    ) -> tuple[Tensor, LSTMState]:
        states, state = self.lstm(tokens, state)
        return torch.cat([states, attend(self.query(states), utterance)[0]], -1), state


class SketchDecoder(nn.Module):
    """p(aₜ | a<ₜ, x) for any number of steps, given the tokens before them."""

    def __init__(self, config: C2FConfig, sketch_vocab_size: int) -> None:
        super().__init__()
        hidden = config.hidden_size
        self.embedding = nn.Embedding(sketch_vocab_size, config.target_embedding_size)
        self.bridge = Bridge(hidden)
        self.tracker = AttentionTracker(config) if config.track_attention else None
        self.lstm = LSTM(hidden * 3 // 2 if self.tracker else config.target_embedding_size, hidden)
        self.combine = nn.Linear(2 * hidden, hidden)
        self.output = nn.Linear(hidden, sketch_vocab_size)
        self.dropout = LockedDropout(config.dropout)

    def start(self, utterance: Encoded) -> tuple[Tensor, ...]:
        """The first state of the LSTM, and then that of the tracker."""
        state = self.bridge(utterance)
        half = self.lstm.hidden_size // 2
        halves = [part[..., :half].contiguous() for part in state if self.tracker]
        return *state, *halves

    def forward(
        self, previous_ids: Tensor, utterance: Encoded, state: tuple[Tensor, ...]
    ) -> tuple[Tensor, Tensor, tuple[Tensor, ...]]:
        """Log-probabilities `[batch, steps, sketch vocabulary]`, attention, and the next state."""
        inputs, tracked = self.dropout(self.embedding(previous_ids)), state[2:]
        if self.tracker:
            inputs, tracked = self.tracker(inputs, utterance, tracked)
            inputs = self.dropout(inputs)
        states, state = self.lstm(inputs, state[:2])
        contexts, attention = attend(states, utterance)
        features = self.combine(torch.cat([states, contexts], -1)).tanh()  # tanh(W₁dₜ + W₂cₜ)
        log_probs = self.output(self.dropout(features)).float().log_softmax(-1)
        return log_probs, attention, (*state, *tracked)


class SketchEncoder(nn.Module):
    """The sketch → v₁…vₘ."""

    def __init__(self, config: C2FConfig, sketch_vocab_size: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(sketch_vocab_size, config.target_embedding_size)
        reader = BiLSTM if config.read_whole_sketch else LSTM
        self.lstm = reader(config.target_embedding_size, config.sketch_state_size)
        self.slot_embedding = nn.Embedding(MOST_SLOTS, config.sketch_state_size)
        self.dropout = LockedDropout(config.dropout)

    def forward(self, sketch_ids: Tensor) -> Encoded:
        tokens, mask = self.dropout(self.embedding(sketch_ids)), sketch_ids != PAD
        is_whole = isinstance(self.lstm, BiLSTM)
        return Encoded(self.lstm(tokens, mask) if is_whole else self.lstm(tokens)[0], mask)

    def describe_holes(self, sketch: Encoded, owners: Tensor, slots: Tensor) -> Tensor:
        """`[batch, holes, width]`: vₖ of the token that owns each hole, plus its place there."""
        slots = slots.clamp(max=MOST_SLOTS - 1)
        return self.dropout(take(sketch.states, owners) + self.slot_embedding(slots))


class FillDecoder(nn.Module):
    """Steps from hole to hole, reading each hole's sketch state and the value before it."""

    def __init__(self, config: C2FConfig) -> None:
        super().__init__()
        hidden, hole = config.hidden_size, config.sketch_state_size
        value = config.target_embedding_size
        self.embedding = nn.Embedding(config.value_vocab_size, value, padding_idx=PAD)
        self.read_copy = nn.Linear(hidden, value, bias=False)
        self.bridge = Bridge(hidden)
        self.lstm = LSTM(hole + value, hidden)
        self.sketch_query = nn.Linear(hidden, hole) if config.attend_to_sketch else None
        self.combine = nn.Linear(2 * hidden + (1 + config.attend_to_sketch) * hole, hidden)
        self.dropout = LockedDropout(config.dropout)

    def embed(self, values: Tensor, marks: Tensor, utterance: Encoded) -> Tensor:
        """A generated value's embedding, or the mean state of the words that a copy marks."""
        generated = values * (values < self.embedding.num_embeddings)
        weights = (marks / marks.sum(-1, keepdim=True).clamp(min=1)).to(utterance.states.dtype)
        return self.embedding(generated) + self.read_copy(weights @ utterance.states)

    def forward(
        self,
        holes: Tensor,
        previous: Tensor,
        utterance: Encoded,
        sketch: Encoded | None,
        state: LSTMState,
    ) -> tuple[Tensor, Tensor, LSTMState]:
        """States hₜ, output features oₜ (both `[batch, holes, hidden]`), and the next state."""
        states, state = self.lstm(torch.cat([holes, self.dropout(previous)], -1), state)
        contexts = [attend(states, utterance)[0]]
        if self.sketch_query is not None and sketch is not None:
            contexts.append(attend(self.sketch_query(states), sketch)[0])
        features = self.combine(torch.cat([states, holes, *contexts], -1)).tanh()
        return states, self.dropout(features), state
