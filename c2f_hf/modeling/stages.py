"""How the layers join up: over a whole output for training, and step by step for decoding.

A step's tensors are batch first. `search/decoding.py` calls the steps by name, and `graphs.py`
traces them.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from ..search.network import GOING
from ..text.vocabulary import END, PAD, UNKNOWN
from .copying import Source, ValueDistribution
from .layers import Encoded, Leanings, LSTMState, SketchDecoder, SketchEncoder, chosen_log_probs

Tensors = dict[str, Tensor]
Steps = dict[str, Callable[..., Tensors]]


class Scores(NamedTuple):
    """What teacher forcing makes of an output."""

    sketch_scores: Tensor  # [batch], log p(a | x)
    fill_scores: Tensor  # [batch], log p(y | x, a)
    sketch_attentions: Tensor | None = None
    fill_attentions: Tensor | None = None
    gates: Tensor | None = None


class Stages(ABC):
    """What any way of decoding needs: to read the utterance, and to fill holes."""

    steps: tuple[str, ...]

    def __init__(self, model: Any) -> None:
        self.model = model

    @abstractmethod
    def add_layers(self) -> None:
        """Give a new model the layers that only this way of decoding has."""

    @abstractmethod
    def score(self, source: Source, labels: Tensor, smoothing: float = 0.0) -> Scores:
        """Score `labels` by teacher forcing."""

    def further_loss(self, source: Source, labels: Tensor, **further: Any) -> Tensor | float:
        """What the encoder is taught besides."""
        return 0.0

    def first_states(self, utterance: Encoded) -> Tensors:
        return {"fill_state": join_state(self.model.fill_decoder.bridge(utterance))}

    def encode(
        self, input_ids: Tensor, mask: Tensor, feature_ids: Tensor, **further: Any
    ) -> Encoded:
        return self.model.utterance_encoder(input_ids, feature_ids, mask)

    def read_utterance(
        self, input_ids: Tensor, attention_mask: Tensor, feature_ids: Tensor
    ) -> Tensors:
        return self.before_decoding(self.encode(input_ids, attention_mask.bool(), feature_ids))

    def before_decoding(self, utterance: Encoded) -> Tensors:
        outputs = {
            "words": utterance.states,
            "mask": utterance.mask,
            **self.first_states(utterance),
        }
        optional = {"votes": utterance.votes, "meaning": utterance.meaning}
        optional |= utterance.leanings._asdict() if utterance.leanings else {}
        return outputs | {name: tensor for name, tensor in optional.items() if tensor is not None}

    def source(self, utterance: Encoded, span_ends: Tensor, aliases: Tensor) -> Source:
        return Source(utterance, span_ends, aliases, self.model.config.value_vocab_size)

    def fill(
        self,
        source: Source,
        sketch: Encoded | None,
        holes: Tensor,
        kinds: Tensor,
        before: Tensor,
        earlier: tuple[Tensor, Tensor] | None = None,
    ) -> tuple[ValueDistribution, Tensor, tuple[Tensor, LSTMState]]:
        """p(value) at `[batch, holes]`, given the values `before`, and the decoder's features.

        The last result is the words used and the state. A next hole takes them as `earlier`, with
        the state joined.
        """
        decoder, utterance, marks = self.model.fill_decoder, source.encoded, source.marks(before)
        if earlier:
            used = torch.maximum(earlier[0], marks)
            state = split_state(earlier[1], [self.model.config.hidden_size] * 2)
        else:
            used, state = marks.cumsum(1).clamp(max=1), decoder.bridge(utterance)
        previous = decoder.embed(before, marks, utterance)
        states, features, state = decoder(holes, previous, utterance, sketch, state)
        distribution = self.model.copy_gate(states, features, kinds, source, marks, used)
        return distribution, features, (used, state)

    def offer_values(self, distribution: ValueDistribution, count: Tensor) -> Tensors:
        """The values of one hole's `count` likeliest routes, each scored over all its routes."""
        values = distribution.source.values(distribution.likeliest_routes(count))[:, None]
        return {"values": values, "value_log_probs": distribution.log_prob(values)}


class TwoStages(Stages):
    """Coarse-to-Fine: the whole sketch, and then its holes."""

    steps: tuple[str, ...] = ("read_utterance", "write_token", "read_sketch", "fill_hole")

    def add_layers(self) -> None:
        config, tokens = self.model.config, len(self.model.grammar.vocabulary)
        self.model.sketch_decoder = SketchDecoder(config, tokens)
        self.model.sketch_encoder = SketchEncoder(config, tokens)

    def score(self, source: Source, labels: Tensor, smoothing: float = 0.0) -> Scores:
        model, utterance = self.model, source.encoded
        first_value = len(model.grammar.vocabulary)
        sketch_ids = sketches_of(labels, first_value)
        log_probs, attention, _ = model.sketch_decoder(
            pad(sketch_ids[:, :-1], (1, 0), value=END),
            utterance,
            model.sketch_decoder.start(utterance),
        )

        aligned = model.grammar.align(sketch_ids.tolist())
        owners, slots, kinds, mask = (torch.as_tensor(x, device=labels.device) for x in aligned)
        sketch = model.sketch_encoder(sketch_ids)
        offsets = torch.arange(mask.size(1), device=labels.device)
        positions = (sketch.mask.sum(1, keepdim=True) + offsets) * mask
        values = (labels.gather(1, positions) - first_value) * mask
        holes = model.sketch_encoder.describe_holes(sketch, owners, slots)
        before = pad(values[:, :-1], (1, 0), value=PAD)
        distribution, _, _ = self.fill(source, sketch, holes, kinds, before)
        value_log_probs = distribution.log_prob(values.masked_fill(~mask, UNKNOWN)[..., None])
        return Scores(
            chosen_log_probs(log_probs, sketch_ids, smoothing).sum(1),
            (value_log_probs[..., 0] * mask).sum(1),
            attention * sketch.mask[..., None],
            distribution.start.exp() * mask[..., None],
            distribution.gate[..., 0].sigmoid() * mask,
        )

    def first_states(self, utterance: Encoded) -> Tensors:
        state = join_state(self.model.sketch_decoder.start(utterance))
        return super().first_states(utterance) | {"sketch_state": state}

    def write_token(
        self,
        words: Tensor,
        mask: Tensor,
        sketch_state: Tensor,
        token: Tensor,
        ended: Tensor,
        enough: Tensor,
    ) -> Tensors:
        """p(aₜ) after `token`. Repeated, it is greedy, until `enough` rows have `ended`."""
        decoder, hidden = self.model.sketch_decoder, self.model.config.hidden_size
        state = split_state(sketch_state, [hidden] * 2 + [hidden // 2] * 2 * bool(decoder.tracker))
        log_probs, attention, state = decoder(token, Encoded(words, mask), state)
        token = log_probs.argmax(-1)
        ended, joined = torch.maximum(ended, (token == END).float()), torch.cat(state, -1)
        return {
            "sketch_state": join_state(state),
            "token": token,
            "ended": ended,
            GOING: ended.sum() < enough,
            "states": joined,  # of every round, to go back to
            "token_log_probs": log_probs,
            "attention": attention,
        }

    def read_sketch(self, sketch_ids: Tensor, owners: Tensor, slots: Tensor) -> Tensors:
        encoder = self.model.sketch_encoder
        sketch = encoder(sketch_ids)
        outputs = {"holes": encoder.describe_holes(sketch, owners, slots)}
        if self.model.config.attend_to_sketch:
            outputs |= {"sketch": sketch.states, "sketch_mask": sketch.mask}
        return outputs

    def fill_hole(
        self,
        words: Tensor,
        mask: Tensor,
        span_ends: Tensor,
        aliases: Tensor,
        holes: Tensor,
        kinds: Tensor,
        count: Tensor | None,
        hole: Tensor,
        value: Tensor,
        used: Tensor,
        fill_state: Tensor,
        sketch: Tensor | None = None,
        sketch_mask: Tensor | None = None,
        votes: Tensor | None = None,
        usage: Tensor | None = None,
        pairs: Tensor | None = None,
        stops: Tensor | None = None,
        places: Tensor | None = None,
    ) -> Tensors:
        """Values for the hole numbered `hole`, after `value`. Repeated, it is greedy."""
        leanings = None if usage is None else Leanings(usage, pairs, stops, places)  # type: ignore[arg-type]
        distribution, _, (used, state) = self.fill(
            self.source(Encoded(words, mask, votes, None, leanings), span_ends, aliases),
            None if sketch is None or sketch_mask is None else Encoded(sketch, sketch_mask),
            holes.index_select(1, hole),
            kinds.index_select(1, hole),
            value,
            (used, fill_state),
        )
        outputs = {"hole": hole + 1, "used": used, "fill_state": join_state(state)}
        outputs |= {"start": distribution.start, "gate": distribution.gate}
        if count is None:
            return outputs
        # A schema may ask for any entry. Other languages have too many to hand them all out.
        if self.model.config.language == "json":
            outputs["generated"] = distribution.generated
        offered = self.offer_values(distribution, count)
        best = offered["value_log_probs"].argmax(-1, keepdim=True)
        chosen = offered["values"].gather(-1, best)
        return outputs | offered | {"value": chosen.squeeze(1), "chosen": chosen}

    @wraps(fill_hole, assigned=())
    def point_at_item(self, **inputs: Any) -> Tensors:
        """Only where a copy would start, which is all that chooses an item, in half the time."""
        inputs["count"] = None
        return self.fill_hole(**inputs)


def sketches_of(labels: Tensor, first_value: int) -> Tensor:
    """`[batch, sketch]`: labels without their values."""
    ids = labels.masked_fill((labels < 0) | (labels >= first_value), PAD)
    return ids[:, : int((ids != PAD).sum(1).max())]


def join_state(state: tuple[Tensor, ...]) -> Tensor:
    """The states of LSTMs, each `[1, batch, width]`, side by side as `[batch, all widths]`."""
    joined = torch.cat(state, -1)
    return joined.view(-1, int(joined.size(-1)))


def split_state(state: Tensor, widths: list[int]) -> Any:
    return tuple(part.contiguous() for part in state.reshape(1, -1, sum(widths)).split(widths, -1))
