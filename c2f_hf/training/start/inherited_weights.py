"""Taking over the weights of a checkpoint, or of the shipped base, for other vocabularies."""

import copy
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from ...modeling.modeling_c2f import C2FForSemanticParsing
from ...modeling.tokenization_c2f import C2FTokenizer
from ...text.vocabulary import SPECIAL_TOKENS, UNKNOWN, Vocabulary
from .encoder import Pretrained

ARCHITECTURE = """language embedding_size hidden_size copy_mode track_attention attend_to_sketch
    read_whole_sketch one_stage""".split()

_SHARPNESS = 15  # of the weights that a new name gives to the old ones, by their cosines

# The parameters that have a row for each entry of a vocabulary.
_TABLES = {
    "words": ["utterance_encoder.embedding.weight"],
    "sketch": [
        "sketch_decoder.embedding.weight",
        "sketch_decoder.output.weight",
        "sketch_decoder.output.bias",
        "sketch_encoder.embedding.weight",
    ],
    "values": [
        "fill_decoder.embedding.weight",
        "copy_gate.vocabulary.1.weight",
        "copy_gate.vocabulary.1.bias",
    ],
}


def grow_model(
    old: C2FForSemanticParsing, tokenizer: C2FTokenizer, **settings: Any
) -> C2FForSemanticParsing:
    """A model for a grown tokenizer that starts out parsing as `old` does."""
    names = [
        name for name in (*ARCHITECTURE, "encoder", "tree", "ranker") if hasattr(old.config, name)
    ]
    kept = {name: getattr(old.config, name) for name in names}
    new = type(old).from_tokenizer(tokenizer, **settings | kept)
    words = new.get_input_embeddings().weight
    with torch.no_grad():
        for name, parameter in new.named_parameters():
            learned = old.get_parameter(name)
            parameter[: len(learned)] = learned
            if not name.endswith("embedding.weight"):  # a new output scores the old ones' mean
                parameter[len(learned) :] = learned.mean(0)
        for name, counts in old.named_buffers():
            if "tree_layer" in name:
                new.get_buffer(name).copy_(counts)
        # A new word starts as the unknown word that it was, and a new feature as absent.
        vocabulary = tokenizer.vocabularies.words
        for index in range(old.config.vocab_size, len(vocabulary)):
            words[index] = 0.0 if " " in vocabulary[index] else words[tokenizer.unk_token_id]
    return new


def drawn_back(model: Any, first: Mapping[str, Tensor], share: float) -> Any:
    """A copy with its weights moved this share of the way back to the `first`, new rows aside."""
    model = copy.deepcopy(model)
    for name, weight in model.named_parameters():
        weight.data[: len(first[name])].lerp_(first[name].data.to(weight), share)
    return model


@torch.no_grad()
def start_from_base(
    model: C2FForSemanticParsing, tokenizer: C2FTokenizer, base: Any, encoder: Pretrained
) -> None:
    """Take the base's weights, but none of its vocabularies, so none of its calls can be given.

    An entry that the base lacks starts from those whose names mean something like its own.
    """
    tables = {name: kind for kind, names in _TABLES.items() for name in names}
    blends = {}
    for kind in _TABLES:
        new, old = (getattr(parser.vocabularies, kind) for parser in (tokenizer, base.tokenizer))
        blends[kind] = _blend(new, old, None if kind == "words" else encoder)
    for name, parameter in model.named_parameters():
        learned = base.model.get_parameter(name)
        parameter.copy_(blends[tables[name]] @ learned if name in tables else learned)


def _blend(new: Vocabulary, old: Vocabulary, encoder: Pretrained | None) -> Tensor:
    """`[new, old]`: how much of each old entry's row goes into each new one's."""
    blend, special = torch.zeros(len(new), len(old)), len(SPECIAL_TOKENS)
    blend[:special, :special] = torch.eye(special)
    if encoder:
        similarity = encoder.name_meanings(new.entries) @ encoder.name_meanings(old.entries).T
        is_key = [torch.tensor([e.endswith('":') for e in v.entries]) for v in (new, old)]
        alike = is_key[0][:, None] == is_key[1]
        blend[special:, special:] = (_SHARPNESS * similarity - 1e4 * ~alike).softmax(-1)
    for entry, index in new.ids.items():
        if entry in old.ids:
            blend[index] = 0
            blend[index, old.ids[entry]] = 1
        elif not encoder and " " not in entry:  # a new word was unknown, and a new feature absent
            blend[index, UNKNOWN] = 1
    return blend
