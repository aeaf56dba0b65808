"""Starting from what was learned elsewhere: a checkpoint, or word vectors."""

import logging
import random
from itertools import accumulate
from pathlib import Path
from typing import Any

import torch

from ..errors import InputError
from ..modeling.modeling_c2f import C2FForSemanticParsing
from ..modeling.pipeline_c2f import SemanticParsingPipeline
from ..modeling.tokenization_c2f import C2FTokenizer
from ..text.privacy import has_blank

logger = logging.getLogger(__name__)

ARCHITECTURE = """language embedding_size hidden_size copy_mode track_attention attend_to_sketch
    read_whole_sketch one_stage""".split()

_TRIES_PER_REHEARSAL = 3
_LONGEST_REHEARSAL = 48  # sketch tokens
_VECTOR_SCALE = 0.2


def grow_model(
    old: C2FForSemanticParsing, tokenizer: C2FTokenizer, **settings: Any
) -> C2FForSemanticParsing:
    """A model for a grown tokenizer that starts out parsing as `old` does."""
    names = [name for name in (*ARCHITECTURE, "encoder", "tree") if hasattr(old.config, name)]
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


def rehearsal_pairs(old: SemanticParsingPipeline, count: int, seed: int) -> list[tuple[str, str]]:
    """Up to `count` pairs that remind a model of what it knew. A checkpoint holds no training data,
    so they are random strings of its words: those that it parses most surely, with its answers.
    """
    entries = old.tokenizer.vocabularies.word_counts.items()
    counts = {word: count for word, count in entries if " " not in word and not has_blank(word)}
    words, weights = list(counts), list(accumulate(counts.values()))
    generator = random.Random(seed)
    texts = [
        " ".join(
            dict.fromkeys(generator.choices(words, cum_weights=weights, k=generator.randint(2, 12)))
        )
        for _ in range(_TRIES_PER_REHEARSAL * count)
    ]
    by_sketch: dict[str, list[tuple[float, str, str]]] = {}
    for text, result in zip(
        texts,
        old(texts, max_length=_LONGEST_REHEARSAL, fallback=False, min_confidence=0),
        strict=True,
    ):
        if result["valid"]:
            by_sketch.setdefault(result["sketch"], []).append(
                (result["confidence"], text, result["output"])
            )
    # The surest of each sketch, or the shortest sketches would crowd out the rest.
    return [
        (text, output)
        for found in by_sketch.values()
        for _, text, output in sorted(found, reverse=True)[: len(found) // _TRIES_PER_REHEARSAL]
    ]


def read_word_vectors(path: str, words: set[str]) -> dict[str, list[float]]:
    """The vectors of `words` in a GloVe-format file: on each line, a word and then its numbers."""
    vectors: dict[str, list[float]] = {}
    width = 0
    try:
        with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
            for number, line in enumerate(file, 1):
                fields = line.replace("\t", " ").strip("\r\n ").split(" ")
                fields = [field for field in fields if field]
                if not fields or (not width and len(fields) == 2 and "".join(fields).isdecimal()):
                    continue  # a blank line, or word2vec's header
                width = width or len(fields) - 1
                if len(fields) <= max(width, 1):
                    raise InputError(
                        f"{path}: line {number} is not a word and {width or 'its'} numbers"
                    )
                word = " ".join(fields[:-width])
                if word.casefold() in words and (word in words or word.casefold() not in vectors):
                    vectors[word.casefold()] = _numbers(fields[-width:], f"{path}: line {number}")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if not vectors:
        raise InputError(
            f"{path}: has no vector for any word of the training data (it must be UTF-8)"
        )
    return vectors


def _numbers(fields: list[str], where: str) -> list[float]:
    try:
        numbers = [float(field) for field in fields]
    except ValueError:
        numbers = [float("nan")]
    if not torch.tensor(numbers).isfinite().all():
        raise InputError(f"{where} has something that is not a number")
    return numbers


def set_word_vectors(
    model: C2FForSemanticParsing, tokenizer: C2FTokenizer, vectors: dict[str, list[float]]
) -> None:
    """Write the vectors into the embeddings, scaled together to the size that training expects."""
    embeddings, table = model.get_input_embeddings().weight, torch.tensor(list(vectors.values()))
    if table.size(1) != embeddings.size(1):
        raise InputError(
            f"the word vectors are {table.size(1)} wide, but the embeddings {embeddings.size(1)}"
        )
    ids = [tokenizer.vocabularies.words.ids[word] for word in vectors]
    with torch.no_grad():
        embeddings[ids] = table * _VECTOR_SCALE / table.square().mean().sqrt().clamp(min=1e-6)
    logger.info("%d words start from the given vectors", len(ids))
