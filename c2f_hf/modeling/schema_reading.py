"""Reading a question together with the tables and columns that it may speak of.

Each name gets a state of its own, which follows the words' states. So a hole chooses a name just as
it copies a word, and the decoders need no change.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from ..schema.items import ITEM_TYPES, Link
from .configuration_c2f import C2FConfig
from .layers import BiLSTM, Encoded, LockedDropout, UtteranceEncoder, penalty, take
from .stages import Tensors, TwoStages

_LOOKS = 2  # that a name takes at the question: as for its own mention, and for its value
_SHARPNESS = 4  # brings a cosine to the size of the other inputs


class SchemaReader(nn.Module):
    """Word w and name k have the relation r_wk: their `Link`, and the cosines of their meanings.

    The tables of links and types are biases, which start at zero: what training never shows, such
    as a second table, then has no effect.
    """

    def __init__(self, config: C2FConfig, views: int) -> None:
        super().__init__()
        hidden, embedding = config.hidden_size, config.embedding_size
        self.views = views
        self.name = nn.Linear(embedding, hidden)
        self.bias_of_type = nn.Parameter(torch.zeros(len(ITEM_TYPES), hidden))
        relations = Link.CELL + views
        self.bias_of_word = nn.Parameter(torch.zeros(relations, embedding))
        self.bias_of_name = nn.Parameter(torch.zeros((1 + _LOOKS) * relations, hidden))
        self.bias_of_attention = nn.Parameter(torch.zeros(relations, 1 + _LOOKS))
        self.word_query = nn.Linear(hidden, hidden, bias=False)
        self.lstm = BiLSTM(2 * hidden, hidden)
        self.word_keys = nn.Linear(hidden, _LOOKS * hidden, bias=False)
        self.combine = nn.Linear((1 + _LOOKS) * hidden, hidden)
        self.dropout = LockedDropout(config.dropout)

    def read_names(self, encoder: UtteranceEncoder, name_ids: Tensor, name_types: Tensor) -> Tensor:
        """`[batch, name, width]`: nₖ and the name's meanings. No question has a part in them."""
        flat, again = name_ids.reshape(-1, name_ids.size(-1)), None
        if self.training:  # most are padding, or repeat
            flat, again = flat.unique(dim=0, return_inverse=True)
        embedded, meanings = encoder.describe(flat[:, None, 0], flat[:, None, 1:])
        names = torch.cat([self.name(embedded), normalize(meanings, dim=-1).flatten(2)], -1)
        names = (names if again is None else names[again]).view(
            name_ids.size(0), -1, names.size(-1)
        )
        typed = names[..., : self.name.out_features] + self.bias_of_type[name_types]
        return torch.cat([typed.tanh(), names[..., self.name.out_features :]], -1)

    def forward(
        self,
        encoder: UtteranceEncoder,
        input_ids: Tensor,
        mask: Tensor,
        feature_ids: Tensor,
        span_ends: Tensor,
        names: Tensor,
        links: Tensor,
    ) -> Encoded:
        """The states of each row's words and then of its names, which the mask leaves out."""
        hidden, words = self.name.out_features, mask.size(1)
        positions = torch.arange(span_ends.size(1), device=mask.device)
        length = mask.sum(1, keepdim=True)
        rows = (span_ends[:, :, -2:, 1].amax(-1) > 0).sum(1, keepdim=True)  # the names of each row
        is_name = torch.arange(names.size(1), device=mask.device) < rows
        embedded, meanings = encoder.describe(input_ids, feature_ids)
        relation = self._relate(meanings, names[..., hidden:], links)
        relation = relation * (mask[:, :, None] & is_name[:, None]).unsqueeze(-1)
        names, biases = names[..., :hidden], _SHARPNESS * relation @ self.bias_of_attention

        # The question attends to the names, or to nothing: ēw = ew + BiLSTM(ew, Σₖ a_wk nₖ)
        first = encoder.lstm(encoder.dropout(embedded + relation.amax(2) @ self.bias_of_word), mask)
        scores = self.word_query(first) @ names.transpose(1, 2) / hidden**0.5 + biases[..., 0]
        attention = pad(scores.float() + penalty(is_name[:, None]), (0, 1)).softmax(-1)[..., :-1]
        seen = attention.to(names.dtype) @ names
        states = first + self.lstm(self.dropout(torch.cat([first, seen], -1)), mask)

        # Each name attends to the question:
        # mₖ = tanh(W[nₖ; Σw b_kw ēw] + U[max_w r_wk; Σw b_kw r_wk])
        keys = self.word_keys(states).split(hidden, -1)
        contexts, relations, by_name = [names], [relation.amax(1)], relation.transpose(1, 2)
        for look, key in enumerate(keys, 1):
            scores = key @ names.transpose(1, 2) / hidden**0.5 + biases[..., look]
            weights = (scores.transpose(1, 2).float() + penalty(mask[:, None])).softmax(-1)
            contexts.append(weights.to(states.dtype) @ states)
            relations.append((weights.unsqueeze(-1) * by_name).sum(2))
        named = self.combine(self.dropout(torch.cat(contexts, -1)))
        named = (named + torch.cat(relations, -1) @ self.bias_of_name).tanh()

        both = torch.cat([states, named.to(states.dtype)], 1)
        places = torch.where(positions < length, positions, positions - length + words)
        return Encoded(take(both, places.clamp(max=both.size(1) - 1)), positions < length)

    def _relate(self, meanings: Tensor, name_meanings: Tensor, links: Tensor) -> Tensor:
        """r: `[batch, utterance, name, relation]`."""
        width = int(meanings.size(-1))
        of_words = normalize(meanings, dim=-1).unbind(2)
        pairs = zip(of_words, name_meanings.split(width, -1), strict=True)
        cosines = torch.stack([one @ other.transpose(1, 2) for one, other in pairs], -1).float()
        name, word, link = links.unbind(-1)
        blank = torch.zeros_like(cosines[..., 0]).flatten(1)
        linked = blank.scatter_add(1, word * cosines.size(2) + name, link.float())
        kinds = torch.arange(1, Link.CELL + 1, device=links.device)
        is_linked = linked.view_as(cosines[..., 0]).unsqueeze(-1) == kinds
        return torch.cat([is_linked.float(), cosines], -1)


class SchemaStages(TwoStages):
    """Two stages over a schema. Its names are read in a step of their own, so only once."""

    steps: tuple[str, ...] = ("read_names", *TwoStages.steps)

    def add_layers(self) -> None:
        super().add_layers()
        self.model.schema_reader = SchemaReader(
            self.model.config, self.model.utterance_encoder.views
        )

    def encode(
        self, input_ids: Tensor, mask: Tensor, feature_ids: Tensor, **further: Any
    ) -> Encoded:
        names = further.get("names")
        if names is None:
            names = self.read_names(further["name_ids"], further["name_types"])["names"]
        inputs = input_ids, mask, feature_ids, further["span_ends"], names, further["links"]
        return self.model.schema_reader(self.model.utterance_encoder, *inputs)

    def read_names(self, name_ids: Tensor, name_types: Tensor) -> Tensors:
        reader, encoder = self.model.schema_reader, self.model.utterance_encoder
        return {"names": reader.read_names(encoder, name_ids, name_types)}

    def read_utterance(  # type: ignore[override]
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        feature_ids: Tensor,
        span_ends: Tensor,
        names: Tensor,
        links: Tensor,
    ) -> Tensors:
        further = {"span_ends": span_ends, "names": names, "links": links}
        return self.before_decoding(
            self.encode(input_ids, attention_mask.bool(), feature_ids, **further)
        )
