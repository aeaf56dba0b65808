"""A request and the items of its schema attend to each other, guided by their relations.

The items' states follow the words', so a hole chooses an item just as it copies a word. Nothing
here has a weight for a particular name: an item is known by what a frozen encoder makes of it.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.functional import pad

from ..schema.meanings import LINKS, NEARNESSES, TRAITS
from .configuration_c2f import C2FConfig
from .copying import Source
from .layers import Encoded, Leanings, LockedDropout, penalty, take
from .pretrained_encoder import PretrainedEncoder
from .stages import Tensors, TwoStages

_LAYERS, _HEADS = 4, 4
_REACH = 2  # a word's relation with an item includes those of so many words on either side
_EDGE, KINSHIPS, _FARTHEST = 32, 7, 6
_POINTERS, _POINTER = 3, 48  # the channels of `_pairs`, and the width of each
_SHARPNESS = 4  # brings a cosine, or a table of biases, to the size of the other inputs
_USAGE_WEIGHT = 0.5  # in the loss
_QUIET = 0.25  # the size of a state's entries, as the decoders don't scale their attention


def _normed(states: Tensor) -> Tensor:
    return functional.layer_norm(states, [int(states.size(-1))])


class RelationLayer(nn.Module):
    """A transformer layer whose attention is softmaxⱼ(qᵢ·kⱼ / √d + bᵢⱼ)."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.query, self.key, self.value, self.mix = (nn.Linear(width, width) for _ in range(4))
        self.widen, self.narrow = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)
        self.dropout = LockedDropout(dropout)

    def forward(self, states: Tensor, biases: Tensor) -> Tensor:
        normed, size = _normed(states), self.query.out_features // _HEADS
        queries, keys, values = (
            layer(normed).view(states.size(0), -1, _HEADS, size).transpose(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        weights = ((queries / size**0.5) @ keys.transpose(2, 3) + biases).softmax(-1)
        states = states + self.dropout(self.mix((weights @ values).transpose(1, 2).flatten(2)))
        return states + self.dropout(self.narrow(self.widen(_normed(states)).relu()))


class RelationBias(nn.Module):
    """bᵢⱼ: from the distance of two words, a word's edge with an item, or two items' kinship."""

    def __init__(self, kinships: int) -> None:
        super().__init__()
        self.bias_of_distance = nn.Parameter(torch.zeros(_HEADS, 2 * _FARTHEST + 1))
        self.bias_of_edge = nn.Parameter(torch.zeros(_EDGE, 2 * _HEADS))
        self.bias_of_kinship = nn.Parameter(torch.zeros(kinships, _HEADS))

    def forward(self, edges: Tensor, kinship: Tensor) -> Tensor:
        """`[batch, head, words + items, words + items]`."""
        words = torch.arange(edges.size(1), device=edges.device)
        distances = (words - words[:, None]).clamp(-_FARTHEST, _FARTHEST) + _FARTHEST
        to_items, to_words = (edges @ self.bias_of_edge).permute(0, 3, 1, 2).split(_HEADS, 1)
        among_words = (_SHARPNESS * self.bias_of_distance)[:, distances].to(to_items.dtype)
        among_items = (kinship @ (_SHARPNESS * self.bias_of_kinship)).permute(0, 3, 1, 2)
        of_words = torch.cat([among_words.expand(edges.size(0), -1, -1, -1), to_items], 3)
        return torch.cat([of_words, torch.cat([to_words.transpose(2, 3), among_items], 3)], 2)


class RelationReader(nn.Module):
    def __init__(
        self, config: C2FConfig, views: int, width: int, relations: int, kinships: int
    ) -> None:
        """The frozen encoder gives each word `views` meanings of this `width`. A word and an item
        have so many `relations`, and two items so many `kinships`."""
        super().__init__()
        hidden, self.width = config.hidden_size, width
        self.word, self.item = nn.Linear(views * width, hidden), nn.Linear(2 * width, hidden)
        self.bias_of_trait = nn.Parameter(torch.zeros(TRAITS, hidden))
        self.edge = nn.Linear((2 * _REACH + 1) * 2 * relations, _EDGE)
        self.word_edges = nn.Linear(_EDGE, hidden)
        self.item_edges = nn.Linear(_EDGE + 2 * relations, hidden)
        self.layers = nn.ModuleList(
            RelationLayer(hidden, config.dropout / 2) for _ in range(_LAYERS)
        )
        self.guides = nn.ModuleList(RelationBias(kinships) for _ in range(_LAYERS))
        self.usage = nn.Linear(hidden, 2)
        self.bias_of_usage = nn.Parameter(torch.zeros(2 * relations, 2))
        self.pointers = nn.Linear(hidden, _POINTERS * _POINTER)
        self.targets = nn.Linear(hidden, _POINTERS * _POINTER)
        self.bias_to_word = nn.Parameter(torch.zeros(_EDGE, _POINTERS))
        self.bias_to_item = nn.Parameter(torch.zeros(kinships, _POINTERS))
        self.dropout = LockedDropout(config.dropout)

    def forward(
        self,
        words: Tensor,
        meanings: Tensor,
        mask: Tensor,
        items: Tensor,
        is_item: Tensor,
        kinship: Tensor,
        relations: Tensor,
        places: Tensor,
        sources: int,
    ) -> Encoded:
        """The states at so many `sources`: each row's words, and its items at their `places`.

        Args:
            words, meanings, mask: The BiLSTM's states, the frozen encoder's, and which are words.
            items: `[batch, item, 2·width + TRAITS]`, the meanings of its name and its description.
            is_item, kinship: Which are no padding, and `[batch, item, item, kinship]`.
            relations: `[batch, utterance, item, relation]`.
        """
        length = mask.sum(1, keepdim=True)
        # How far each falls short of the word's best, as the items are rivals.
        relations = torch.cat([relations, relations - relations.amax(2, keepdim=True)], -1)
        relations = relations * (mask[:, :, None] & is_item[:, None]).unsqueeze(-1) * _SHARPNESS
        overall = take(relations.flatten(2), length - 1).view(mask.size(0), is_item.size(1), -1)
        edges = self._edges(relations, mask, is_item)

        vectors, traits = items.split([2 * self.width, TRAITS], -1)
        words = (
            words + self.word(self.dropout(meanings.flatten(2))) + self.word_edges(edges.amax(2))
        )
        items = self.item(self.dropout(vectors) * (self.width**0.5 / 2))
        items = items + self.item_edges(torch.cat([edges.amax(1), overall], -1))
        states = torch.cat([words, items + traits @ (_SHARPNESS * self.bias_of_trait)], 1)
        states = states.to(edges.dtype)
        padding = penalty(torch.cat([mask, is_item], 1))[:, None, None].to(edges.dtype)
        for layer, guide in zip(self.layers, self.guides, strict=True):
            states = layer(states, guide(edges, kinship) + padding)
        states = _normed(states)

        # An item's usage starts from its nearness to the request, and the layers correct that.
        nearness = pad(overall @ self.bias_of_usage, (0, 0, mask.size(1), 0))
        usage = (self.usage(states) + nearness).float()
        pairs = self._pairs(states, edges, kinship) * is_item[:, None, None]

        positions = torch.arange(sources, device=mask.device)
        places = places.minimum(positions[-1])
        slots = (mask.size(1) + torch.arange(is_item.size(1), device=mask.device)) * is_item
        unpadded = (positions * (positions < length)).scatter_add(1, places, slots)
        is_source = (positions < length) | (unpadded > 0)
        after, stops, later = (take(part, unpadded).transpose(1, 2) for part in pairs.unbind(1))
        usage = take(usage, unpadded) + penalty(is_source)[..., None]
        leanings = Leanings(usage, torch.cat([after, later], 1), stops, places)
        return Encoded(_QUIET * take(states, unpadded), is_source, leanings=leanings)

    def _edges(self, relations: Tensor, mask: Tensor, is_item: Tensor) -> Tensor:
        """`[batch, utterance, item, _EDGE]`. A value is often known by the name beside it."""
        dtype = self.word_edges(relations.new_zeros(1, _EDGE)).dtype  # that of autocast
        wider = pad(relations.to(dtype), (0, 0, 0, 0, _REACH, _REACH))
        shifted = [wider[:, k : k - 2 * _REACH or None] for k in range(2 * _REACH + 1)]
        edges = self.edge(torch.cat(shifted, -1)).relu()
        return edges * (mask[:, :, None] & is_item[:, None]).unsqueeze(-1)

    def _pairs(self, states: Tensor, edges: Tensor, kinship: Tensor) -> Tensor:
        """`[batch, _POINTERS, words + items, item]`: Umₖ·Vsᵢ, plus a bias from their relation."""
        pointers, targets = (
            layer(part).view(states.size(0), -1, _POINTERS, _POINTER).transpose(1, 2)
            for layer, part in ((self.pointers, states[:, edges.size(1) :]), (self.targets, states))
        )
        to_items = kinship @ (_SHARPNESS**2 * self.bias_to_item)
        biases = torch.cat([edges @ self.bias_to_word, to_items], 1).permute(0, 3, 1, 2)
        return (targets @ pointers.transpose(2, 3) / _POINTER**0.5 + biases).float()


def kinship_of(parents: Tensor, index: Tensor) -> Tensor:
    """`[batch, item, item, KINSHIPS]`: what the second is to the first.

    `parents[batch, item]` is 2 + its parent's `index`, or 1 if it has none; 0 is padding.
    """
    first, second = index[:, :, None], index[:, None]
    is_parent = parents[:, :, None] == second + 2
    is_sibling = parents[:, :, None] == parents[:, None]
    is_root = (parents == 1)[:, :, None]
    is_grandparent = is_parent.float() @ is_parent.float() > 0
    kinds = [
        is_parent,
        is_parent.transpose(1, 2),
        is_grandparent | is_grandparent.transpose(1, 2),
        is_sibling & is_root,
        is_sibling & ~is_root & (second < first),
        is_sibling & ~is_root & (second > first),
        is_sibling & (second == first),
    ]
    return torch.stack([kind.float() for kind in kinds], -1)


def usage_loss(encoded: Encoded, labels: Tensor) -> Tensor:
    """Of `Leanings.usage`, for each row. A label is 1 for no, 2 for yes, and 0 if unknown."""
    assert encoded.leanings
    losses = functional.softplus(encoded.leanings.usage * (3 - 2 * labels))
    return _USAGE_WEIGHT * (losses * (labels > 0)).sum((1, 2))


class RelationStages(TwoStages):
    """The frozen encoder is a step of its own, as a linker needs it to choose and relate items."""

    steps = ("read_text", *TwoStages.steps, "point_at_item")

    def add_layers(self) -> None:
        super().add_layers()
        encoder: PretrainedEncoder = self.model.utterance_encoder
        width = encoder.project.in_features
        sizes = encoder.views, width, NEARNESSES + LINKS, KINSHIPS
        self.model.relation_reader = RelationReader(self.model.config, *sizes)

    def encode(
        self, input_ids: Tensor, mask: Tensor, feature_ids: Tensor, **further: Any
    ) -> Encoded:
        encoder, meanings = self.model.utterance_encoder, further["meanings"]
        words = encoder.lstm(
            encoder.dropout(encoder.embed_with(input_ids, feature_ids, meanings)), mask
        )
        parents, relations = further["parents"], further["relations"]
        index = torch.arange(parents.size(1), device=mask.device)[None]
        relations = pad(relations, (0, 0, 0, parents.size(1) - relations.size(2)))
        schema = further["items"], parents > 0, kinship_of(parents, index), relations
        places, sources = mask.sum(1, keepdim=True) + index, further["span_ends"].size(1)
        return self.model.relation_reader(words, meanings, mask, *schema, places, sources)

    def further_loss(self, source: Source, labels: Tensor, **further: Any) -> Tensor | float:
        wanted = further["usage_labels"]
        return 0.0 if wanted is None else usage_loss(source.encoded, wanted).mean()

    def read_text(self, pieces: Tensor) -> Tensors:
        return {"meanings": self.model.utterance_encoder.word_states(pieces)}

    def read_utterance(  # type: ignore[override]
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        feature_ids: Tensor,
        span_ends: Tensor,
        meanings: Tensor,
        items: Tensor,
        parents: Tensor,
        relations: Tensor,
    ) -> Tensors:
        further = {"items": items, "parents": parents, "relations": relations}
        further |= {"span_ends": span_ends, "meanings": meanings}
        return self.before_decoding(
            self.encode(input_ids, attention_mask.bool(), feature_ids, **further)
        )
