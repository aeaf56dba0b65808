"""Telling whether the files in a checkpoint's folder come from one run."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from ..errors import InputError
from ..text.codec import VOCAB_FILE
from ..text.vocabulary import SPECIAL_TOKENS, checksum
from .weights_file import check_weights

CONFIG_FILE = "config.json"
TOKENIZER_FILE = "tokenizer_config.json"
WEIGHTS_FILE = "model.safetensors"

_EXACT_COUNTS = 256  # up to here, even in half precision


def check_one_run(folder: Path) -> None:
    """A file that is missing or can't be read passes here, for its reader to report."""
    config, tokenizer, vocab = (
        _read(folder / n) for n in (CONFIG_FILE, TOKENIZER_FILE, VOCAB_FILE)
    )
    with suppress(OSError, SafetensorError, KeyError, TypeError):
        for one, other, agree in _comparisons(folder, config, tokenizer, vocab):
            if not agree:
                raise InputError(
                    f"{one} and {other} in {folder} come from different runs: "
                    "copy all the files of one checkpoint again"
                )
        check_weights(folder / WEIGHTS_FILE)


def _read(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        if isinstance(content := json.loads(path.read_bytes()), dict):
            return content
    return {}


def _comparisons(
    folder: Path, config: Mapping[str, Any], tokenizer: Mapping[str, Any], vocab: Mapping[str, Any]
) -> Iterator[tuple[str, str, bool]]:
    """There may be no checksum and no run's id, so sizes and counts of words are compared too."""
    is_parser = "sketch_tokens" in config
    if is_parser and vocab:
        yield CONFIG_FILE, VOCAB_FILE, suits(config, vocab)
    if is_parser and tokenizer:
        shared = [name for name in ("language", "language_options") if config.get(name) is not None]
        yield CONFIG_FILE, TOKENIZER_FILE, all(config[name] == tokenizer[name] for name in shared)
        if config.get("run_id"):
            copies = config["copy_mode"] != "none"
            yield CONFIG_FILE, TOKENIZER_FILE, tokenizer["copying"] == copies

    with safe_open(folder / WEIGHTS_FILE, "numpy") as weights:
        shapes = {name: weights.get_slice(name).get_shape() for name in weights.offset_keys()}
        if is_parser:
            run_id = weights.get_tensor("run_id").item() if "run_id" in shapes else None
            sizes = {
                "utterance_encoder.embedding.weight": [
                    config["vocab_size"],
                    config["embedding_size"],
                ],
                "fill_decoder.bridge.bias": [2 * config["hidden_size"]],
                "copy_gate.vocabulary.1.bias": [config["value_vocab_size"]],
            }
            fits = all(shapes.get(name, size) == size for name, size in sizes.items())
            yield CONFIG_FILE, WEIGHTS_FILE, fits and run_id == config.get("run_id")
        for name in shapes:
            if name.endswith("word_counts"):
                stored = weights.get_tensor(name)[len(SPECIAL_TOKENS) :].clip(max=_EXACT_COUNTS)
                counts = np.fromiter(
                    vocab["tree" if "tree_layer" in name else "words"].values(), int
                )
                is_same = np.array_equal(stored, counts.clip(max=_EXACT_COUNTS))
                is_unset = (stored == 1).all() and len(stored) == len(counts)
                yield VOCAB_FILE, WEIGHTS_FILE, is_same or is_unset


def suits(config: Mapping[str, Any], vocab: Mapping[str, Any]) -> bool:
    """Whether a parser's config was made for the vocabularies with these entries."""
    words, sketch, values = (vocab.get(name, ()) for name in ("words", "sketch", "values"))
    sizes = [config[name] - len(SPECIAL_TOKENS) for name in ("vocab_size", "value_vocab_size")]
    if sizes != [len(words), len(values)] or list(config["sketch_tokens"]) != list(sketch):
        return False
    return config.get("vocab_checksum") in (None, checksum(words, values))
