"""Reading the files of a checkpoint's folder."""

import os
from collections import ChainMap
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from ..errors import InputError
from ..search.settings import Settings
from ..text.codec import TOOLS_FILE, VOCAB_FILE, Codec, reading_json
from ..text.language import Language
from ..text.pieces import Pieces
from .graph_files import INDEX_FILE, Graphs, architecture
from .hub_errors import hub_reason
from .locating import GENERATION_FILE
from .migrate import migrated_config, migrated_vocabulary
from .provenance import CONFIG_FILE, TOKENIZER_FILE, WEIGHTS_FILE
from .registry import language_class, schema_kind
from .weights_file import StoredWeights

_ENCODER = "utterance_encoder.transformer."  # how the names of its weights start


def read_config(folder: Path) -> dict[str, Any]:
    with reading_json(folder / CONFIG_FILE) as config:
        return migrated_config(config)


def read_codec(folder: Path) -> Codec:
    with reading_json(folder / TOKENIZER_FILE) as tokenizer:
        language = language_class(tokenizer["language"])(**tokenizer["language_options"])
        copying = tokenizer["copying"]
    return codec_from(folder / VOCAB_FILE, folder / TOOLS_FILE, language, copying)


def codec_from(
    vocab_file: str | os.PathLike[str],
    tools_file: str | os.PathLike[str] | None,
    language: Language,
    copying: bool,
    extra_classes: Mapping[str, Callable[[Any], Any]] = {"pieces": Pieces},
) -> Codec:
    with reading_json(vocab_file) as saved:
        content = migrated_vocabulary(saved)
        kind = schema_kind(language, has_tools="toolbox" in content)
        toolbox = kind.read_stored(content, tools_file)
        return kind.codec_class.from_saved(content, language, copying, extra_classes, toolbox)


def read_settings(folder: Path) -> Settings:
    if not (folder / GENERATION_FILE).exists():  # optional, as it is to transformers
        return Settings.of(read_config(folder), {})
    with reading_json(folder / GENERATION_FILE) as generation_config:
        return Settings.of(read_config(folder), generation_config)


def read_weights(folder: Path) -> Mapping[str, np.ndarray]:
    """With those of an encoder that the checkpoint only names, rounded as training had them."""
    own, source = StoredWeights(folder / WEIGHTS_FILE), read_config(folder).get("encoder_source")
    if not source:
        return own
    try:
        download = import_module("huggingface_hub").hf_hub_download
        path = download(source["name"], WEIGHTS_FILE, revision=source["revision"])
        return ChainMap(own, StoredWeights(Path(path), _ENCODER, np.float16))  # type: ignore[arg-type]
    except Exception as error:  # from the Hub client, the transport or the file's reader
        raise InputError(f"its encoder {source['name']} is needed: {hub_reason(error)}") from error


def stored_graphs(folder: Path) -> Graphs | None:
    """The graphs in a checkpoint, if it has any that this release runs and that suit its config."""
    with reading_json(folder / CONFIG_FILE) as saved:
        config = migrated_config(saved)
        if not (folder / INDEX_FILE).exists():
            return None
        graphs = Graphs.load(folder)
        if graphs.architecture != architecture(config) or config["dtype"] != "float32":
            return None
    if not (folder / WEIGHTS_FILE).exists():  # they may be spread over several files
        return None
    with safe_open(folder / WEIGHTS_FILE, "numpy") as file:
        dtypes = {file.get_slice(name).get_dtype() for name in file.offset_keys()}
    return None if "BF16" in dtypes else graphs  # NumPy has no such type
