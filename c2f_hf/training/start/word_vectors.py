"""Starting the embeddings from a file of word vectors."""

import logging
from pathlib import Path

import torch

from ...errors import InputError, naming
from ...modeling.modeling_c2f import C2FForSemanticParsing
from ...modeling.tokenization_c2f import C2FTokenizer

logger = logging.getLogger(__name__)

_VECTOR_SCALE = 0.2


def read_word_vectors(path: str, words: set[str]) -> dict[str, list[float]]:
    """The vectors of `words` in a GloVe-format file: on each line, a word and then its numbers."""
    vectors: dict[str, list[float]] = {}
    width = 0
    with naming(path), Path(path).open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            fields = line.replace("\t", " ").strip("\r\n ").split(" ")
            fields = [field for field in fields if field]
            if not fields or (not width and len(fields) == 2 and "".join(fields).isdecimal()):
                continue  # a blank line, or word2vec's header
            width = width or len(fields) - 1
            if len(fields) <= max(width, 1):
                raise InputError(f"line {number} is not a word and {width or 'its'} numbers")
            word = " ".join(fields[:-width])
            if word.casefold() in words and (word in words or word.casefold() not in vectors):
                vectors[word.casefold()] = _numbers(fields[-width:], f"line {number}")
        if not vectors:
            raise InputError("has no vector for any word of the training data (it must be UTF-8)")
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
