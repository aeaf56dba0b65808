"""An utterance encoder that also reads the states of a pretrained transformer, such as BERT."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad
from transformers import AutoConfig, AutoModel

from ..search.network import VOTE
from ..text.words import NUM_FEATURES
from .layers import Encoded, LockedDropout, UtteranceEncoder, penalty

_WINDOW = 254  # pieces; a longer utterance is read in several windows
_FROZEN_SCALE = 0.3  # brings the projected states to the size of the embeddings
# These take an attention mask as scores to add, and their graphs are tested.
TRACEABLE = ("bert", "roberta", "xlm-roberta")


class PretrainedEncoder(UtteranceEncoder):
    """Adds the mean state of a word's pieces to its embedding, so copying is still by words.

    The tokenizer appends each word's piece ids, plus one, to its `feature_ids`. Of a frozen
    transformer, a learned mix of several layers is read. It may also vote for the values whose
    `prototypes`, the mean meanings of their examples, are nearest to the utterance's.
    """

    prototypes: Tensor | None

    def __init__(self, config: Any, features: int = NUM_FEATURES) -> None:
        """`features` is how many columns of `feature_ids` come before the pieces."""
        super().__init__(config)
        self._features = features
        settings = dict(config.encoder or {})
        self.marks, self.frozen_layers = settings.pop("marks"), settings.pop("frozen_layers", None)
        has_votes = settings.pop("votes", False)
        shape = AutoConfig.for_model(**settings)
        self.source = config.encoder_source
        self.transformer = None if self.source else _without_pooler(AutoModel.from_config(shape))
        # In the transformer's place: training's cache of its states, or a copy from the source.
        self.stand_in: Callable[[Tensor], Tensor] | None = None
        if self.frozen_layers:
            self.views = len(self.frozen_layers)
            self.mix = nn.Linear(len(self.frozen_layers), 1, bias=False)
        if self.transformer:
            self.transformer.requires_grad_(not self.frozen_layers)
            self.transformer.get_input_embeddings().requires_grad_(False)
        self.project = nn.Linear(shape.hidden_size, config.embedding_size)
        prototypes = torch.zeros(config.value_vocab_size, shape.hidden_size) if has_votes else None
        self.register_buffer("prototypes", prototypes)
        self.piece_dropout = LockedDropout(config.dropout / 2)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.transformer and self.frozen_layers:
            self.transformer.eval()
        return self

    def describe(self, input_ids: Tensor, feature_ids: Tensor) -> tuple[Tensor, Tensor]:
        states = self.word_states(feature_ids[..., self._features :])
        return self.embed_with(input_ids, feature_ids, states), states

    def embed_with(self, input_ids: Tensor, feature_ids: Tensor, states: Tensor) -> Tensor:
        """The LSTM's inputs, given the transformer's states."""
        scale, mixed = 1.0, states[:, :, 0]
        if self.frozen_layers:
            shares = self.mix.weight.softmax(-1).unsqueeze(-1)
            scale, mixed = _FROZEN_SCALE, (shares * states).sum(2)
        words = self.embed(input_ids, feature_ids[..., : self._features])
        return words + scale * self.project(self.piece_dropout(mixed))

    def forward(self, input_ids: Tensor, feature_ids: Tensor, mask: Tensor) -> Encoded:
        words, states = self.describe(input_ids, feature_ids)
        words = self.dropout(words)
        votes = meaning = None
        # Not in training, where each row would find itself in its own prototype.
        if self.prototypes is not None and not self.training:
            meaning = normalize(states[:, -1, -1], dim=-1)  # of the end mark, or of padding
            votes = VOTE * (meaning[:, None, None] * self.prototypes).sum(-1).float()
        return Encoded(self.lstm(words, mask), mask, votes, meaning)

    def word_states(self, pieces: Tensor) -> Tensor:
        """`[batch, utterance, piece]` → `[batch, utterance, layer, transformer's width]`."""
        if self.transformer is None:
            self.stand_in = self.stand_in or self._fetched()
            return self.stand_in(pieces).to(self.project.weight)
        with torch.set_grad_enabled(torch.is_grad_enabled() and not self.frozen_layers):
            return read_pieces(self.transformer, pieces, self.marks, self.frozen_layers)

    def _fetched(self) -> Callable[[Tensor], Tensor]:
        transformer = fetch_transformer(**self.source or {})
        return lambda ids: read_pieces(transformer, ids.cpu(), self.marks, self.frozen_layers)


def fetch_transformer(name: str, revision: str | None = None) -> Any:
    options = {"revision": revision, "dtype": torch.float32, "trust_remote_code": False}
    return _without_pooler(AutoModel.from_pretrained(name, **options)).requires_grad_(False)


def _without_pooler(transformer: Any) -> Any:
    transformer.pooler = None  # unused
    return transformer


def read_pieces(
    transformer: Any, pieces: Tensor, marks: Sequence[int], layers: Sequence[int] | None
) -> Tensor:
    """The mean state of each word's pieces in these layers, or else in the last.

    With `layers`, a word that has no piece, such as the end mark, gets the mean of its utterance.
    """
    flat = pieces.flatten(1)
    places = ((flat > 0).long().cumsum(1) - 1).clamp(min=0)  # in the row, once the gaps are closed
    longest = places.max() + 1  # a tensor, so that a graph doesn't freeze it
    width = longest.clamp(max=min(_WINDOW, transformer.config.max_position_embeddings - 4))
    blank = flat.new_zeros(flat.size(0), (longest + width - 1) // width * width)  # type: ignore[call-overload]
    packed = blank.scatter_add(1, places, flat)

    ids = pad(packed.view(-1, width), (0, 1))
    closing = torch.full_like(ids[:, :1], marks[1] + 1)
    ids = ids.scatter_add(1, (ids > 0).sum(1, keepdim=True), closing)
    ids = pad(ids, (1, 0), value=marks[0] + 1)
    mask = ids > 0
    if transformer.config.model_type in TRACEABLE:
        mask = penalty(mask)[:, None, None].to(transformer.dtype)
    output = transformer(
        (ids - 1).clamp(min=0), attention_mask=mask, output_hidden_states=bool(layers)
    )
    states = torch.cat([output.hidden_states[k] for k in layers], -1) if layers else output[0]
    states = states[:, 1:-1].reshape(flat.size(0), -1, states.size(-1))

    words = torch.arange(1, pieces.size(1) + 1, device=flat.device)[:, None]
    owners = blank.scatter_add(1, places, (words * (pieces > 0)).flatten(1))[:, None]
    owned = owners == words  # [batch, utterance, piece in the row]
    if layers:
        owned = owned | ((owners > 0) & ~owned.any(-1, keepdim=True))
    weights = owned.to(states.dtype)
    means = (weights / weights.sum(-1, keepdim=True).clamp(min=1)) @ states
    return means.view(flat.size(0), pieces.size(1), len(layers or [0]), -1)
