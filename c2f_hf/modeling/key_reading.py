"""The layers that read tools, over tables: with cells, names and keys as the relations."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from ..schema.items import NAME_PIECES, NAME_TRAITS, Link
from ..schema.meanings import TRAITS
from ..text.vocabulary import END
from .copying import Source, mark_spans
from .layers import Encoded, penalty, take
from .relation_reading import KINSHIPS, RelationReader, kinship_of, usage_loss
from .schema_reading import SchemaStages
from .stages import Tensors, TwoStages

MOST_READ = 96  # names, with one question
_TEXTS = 2  # of a name: itself, and its description
_KEY_KINSHIPS = 7
_NO, _YES = 1, 2


class KeyStages(SchemaStages):
    steps = (*SchemaStages.steps, "point_at_item")
    extra_relations = 0  # that a subclass's `relate` adds

    def add_layers(self) -> None:
        TwoStages.add_layers(self)
        encoder = self.model.utterance_encoder
        self.model.relation_reader = RelationReader(
            self.model.config,
            encoder.views,
            encoder.project.in_features,
            _TEXTS * encoder.views + len(Link) - 1 + self.extra_relations,
            KINSHIPS + _KEY_KINSHIPS,
        )

    def read_names(self, name_ids: Tensor) -> Tensors:  # type: ignore[override]
        """`[batch, name, text · view · width]`: unit vectors of the frozen encoder."""
        flat, again = name_ids.reshape(-1, NAME_PIECES), None
        if self.model.training:  # most are padding, or repeat
            flat, again = flat.unique(dim=0, return_inverse=True)
        meanings = normalize(self.model.utterance_encoder.word_states(flat[:, None]), dim=-1)
        meanings = meanings if again is None else meanings[again]
        return {"names": meanings.reshape(name_ids.size(0), name_ids.size(1), -1)}

    def encode(
        self, input_ids: Tensor, mask: Tensor, feature_ids: Tensor, **further: Any
    ) -> Encoded:
        encoder, reader = self.model.utterance_encoder, self.model.relation_reader
        names, types = further.get("names"), further["name_types"]
        names = self.read_names(further["name_ids"])["names"] if names is None else names
        embedded, meanings = encoder.describe(input_ids, feature_ids)
        words = encoder.lstm(encoder.dropout(embedded), mask)
        texts = names.split(reader.width, -1)
        relations = self.relate(meanings, texts, further["links"]) * mask[:, :, None, None]

        length, sources = mask.sum(1, keepdim=True), further["span_ends"].size(1)
        index = torch.arange(types.size(1), device=mask.device)
        relevance = _relevance(relations, types)
        if (labels := further.get("labels")) is not None:
            used = self._used(labels, sources).gather(1, (length + index).clamp(max=sources - 1))
            relevance = relevance - penalty(used == 0)
        count = torch.ones_like(index).sum().clamp(max=MOST_READ)  # a tensor, for the graph's sake
        read = relevance.topk(count).indices  # type: ignore[arg-type]
        read = -(-read).topk(count).values  # type: ignore[arg-type]

        types, last = take(types, read), encoder.views - 1
        traits = pad(types[..., 2:].float(), (0, TRAITS - len(NAME_TRAITS)))
        items = take(torch.cat([texts[last], texts[-1]], -1), read)
        relations = take(relations.transpose(1, 2).flatten(2), read)
        relations = relations.view(mask.size(0), read.size(1), mask.size(1), -1).transpose(1, 2)
        kinship = _kinship(types[..., 0], types[..., 1], read)
        schema = torch.cat([items, traits], -1), types[..., 0] > 0, kinship, relations
        return reader(words, meanings, mask, *schema, length + read, sources)

    def relate(self, meanings: Tensor, texts: list[Tensor], links: Tensor) -> Tensor:
        """`[batch, utterance, name, relation]`: the cosines in each view, and the links.

        The end mark's row is about the question as a whole.
        """
        views = normalize(meanings, dim=-1).unbind(2) * _TEXTS
        pairs = zip(views, texts, strict=True)
        cosines = torch.stack([one @ other.transpose(1, 2) for one, other in pairs], -1).float()
        name, word, link = links.unbind(-1)
        blank = torch.zeros_like(cosines[..., :1]).repeat(1, 1, 1, len(Link))
        places = (word * cosines.size(2) + name) * len(Link) + link
        linked = blank.flatten(1).scatter_add(1, places, torch.ones_like(places).float())
        return torch.cat([cosines, linked.view_as(blank)[..., 1:]], -1)

    def _used(self, labels: Tensor, sources: int) -> Tensor:
        """`[batch, source]`: 1 for the words and the names that fill a hole."""
        first_span = len(self.model.grammar.vocabulary) + self.model.config.value_vocab_size
        return mark_spans(labels - first_span, sources)

    def further_loss(self, source: Source, labels: Tensor, **further: Any) -> Tensor | float:
        """Each word and name is judged alone: is it used, and is a name's table?"""
        is_read, parents = source.encoded.mask, further["name_types"][..., 0]
        used = self._used(labels, is_read.size(1))
        length = further["mask"].sum(1, keepdim=True)
        index = torch.arange(parents.size(1), device=labels.device)
        places = (length + index).clamp(max=used.size(1) - 1)
        tables = torch.where(parents > 1, parents - 2, index)
        uses = torch.zeros_like(tables).scatter_add(
            1, tables, used.gather(1, places).long() * (parents > 0)
        )
        of_tables = (_NO + (uses.gather(1, tables) > 0)) * (parents > 0)
        of_tables = torch.zeros_like(used).long().scatter_add(1, places, of_tables)
        is_judged = is_read & used.any(1, keepdim=True)  # a refusal says nothing of them
        wanted = torch.stack([_NO + used.long(), of_tables], -1) * is_judged[..., None]
        return usage_loss(source.encoded, wanted).mean()

    def read_utterance(  # type: ignore[override]
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        feature_ids: Tensor,
        span_ends: Tensor,
        names: Tensor,
        name_types: Tensor,
        links: Tensor,
    ) -> Tensors:
        """Also gives the `opening`, log p(a₁), which has the chance of each refusal."""
        further = {"span_ends": span_ends, "names": names, "name_types": name_types, "links": links}
        utterance = self.encode(input_ids, attention_mask.bool(), feature_ids, **further)
        decoder, before = self.model.sketch_decoder, torch.full_like(input_ids[:, :1], END)
        opening, _, _ = decoder(before, utterance, decoder.start(utterance))
        return self.before_decoding(utterance) | {"opening": opening}


def _relevance(relations: Tensor, types: Tensor) -> Tensor:
    """`[batch, name]`, to choose those that are read: its strongest relations, and its table's.

    A table and its keys count as its best column does.
    """
    parents, own = types[..., 0], relations.amax(1).sum(-1)
    index = torch.arange(parents.size(1), device=parents.device)
    tables = torch.where(parents > 1, parents - 2, index)
    best = (own[:, None] + penalty(tables[:, :, None] == tables[:, None])).amax(2)
    is_key = (
        (parents == 1) | (types[..., 1] > 0) | (types[..., 2 + NAME_TRAITS.index("referred")] > 0)
    )
    return best + torch.where(is_key, best, own) + penalty(parents > 0)


def _kinship(parents: Tensor, references: Tensor, index: Tensor) -> Tensor:
    """`[batch, name, name, kinship]`, for the names at these places of the schema."""
    family = kinship_of(parents, index)
    owner = family[..., 0] + family[..., -1] * (parents == 1)[..., None]  # a table's is itself
    refers = (references[:, :, None] == index[:, None] + 2).float()
    leads = refers @ owner  # from a key to the table that it refers to
    joins = (owner @ (owner.transpose(1, 2) @ leads) @ owner.transpose(1, 2)).clamp(max=1)
    near = joins + joins.transpose(1, 2)
    kinds = [way for kind in (refers, leads, joins) for way in (kind, kind.transpose(1, 2))]
    return torch.cat([family, torch.stack([*kinds, (near @ near).clamp(max=1)], -1)], -1)
