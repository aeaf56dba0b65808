"""An utterance encoder that also reads the states of a pretrained transformer, such as BERT."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from transformers import AutoConfig, AutoModel

from ..text.words import NUM_FEATURES
from .configuration_c2f import C2FConfig
from .layers import LockedDropout, UtteranceEncoder

_WINDOW = 254  # pieces; a longer utterance is read in several windows


class PretrainedEncoder(UtteranceEncoder):
    """Adds the mean state of a word's pieces to its embedding, so copying is still by words.

    The tokenizer appends each word's piece ids, plus one, to its `feature_ids`.
    """

    def __init__(self, config: C2FConfig) -> None:
        super().__init__(config)
        settings = dict(config.encoder or {})
        self.opening, self.closing = settings.pop("marks")
        self.transformer = AutoModel.from_config(AutoConfig.for_model(**settings))
        self.transformer.pooler = None  # unused
        self.transformer.get_input_embeddings().requires_grad_(False)
        self.window = min(_WINDOW, self.transformer.config.max_position_embeddings - 4)
        self.project = nn.Linear(self.transformer.config.hidden_size, config.embedding_size)
        self.piece_dropout = LockedDropout(config.dropout / 2)

    def embed(self, input_ids: Tensor, feature_ids: Tensor) -> Tensor:
        own = super().embed(input_ids, feature_ids[..., :NUM_FEATURES])
        return own + self.project(self.piece_dropout(self._read(feature_ids[..., NUM_FEATURES:])))

    def _read(self, pieces: Tensor) -> Tensor:
        """`[batch, utterance, piece]` → `[batch, utterance, transformer's width]`."""
        flat = pieces.flatten(1)
        places = ((flat > 0).cumsum(1) - 1).clamp(min=0)  # in the row, once the gaps are closed
        longest = int(places.max()) + 1
        width = min(longest, self.window)
        packed = flat.new_zeros(len(flat), longest + -longest % width).scatter_add_(1, places, flat)

        ids = pad(packed.view(-1, width), (1, 1))
        ids[:, 0] = self.opening + 1
        ids.scatter_(1, (ids > 0).sum(1, keepdim=True), self.closing + 1)
        states = self.transformer(input_ids=(ids - 1).clamp(min=0), attention_mask=ids > 0)[0]
        states = states[:, 1:-1].reshape(len(flat), -1, states.size(-1))

        owners = torch.arange(pieces.size(1), device=flat.device).repeat_interleave(pieces.size(2))
        owned = torch.zeros_like(packed).scatter_add_(1, places, (owners + 1) * (flat > 0))
        sums = states.new_zeros(len(flat), pieces.size(1) + 1, states.size(-1))
        sums = sums.scatter_add(1, owned[..., None].expand_as(states), states)
        return sums[:, 1:] / (pieces > 0).sum(-1, keepdim=True).clamp(min=1)
