"""Finding a checkpoint by its name, and reading the parts of a `Parser` from its files."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file

from ..errors import InputError
from ..languages.grammar import Grammar
from ..languages.registry import language_class
from ..search.network import NetworkSource
from ..search.settings import Settings
from ..text.codec import TOOLS_FILE, VOCAB_FILE, Codec, reading_json
from ..text.language import Language
from ..text.pieces import Pieces
from .carried_code import carried_code, write_files
from .graph_network import INDEX_FILE, GraphNetwork, Graphs, architecture
from .hub_errors import hub_reason
from .provenance import CONFIG_FILE, TOKENIZER_FILE, WEIGHTS_FILE, check_one_run

FORMAT_VERSION = 2

GENERATION_FILE = "generation_config.json"
SHIPPED = Path(__file__).parent.parent / "checkpoints"
_ENCODER = "utterance_encoder.transformer."  # how the names of its weights start

Parts = tuple[Codec, Grammar, NetworkSource, Settings]


def shipped_names() -> list[str]:
    return sorted(path.parent.name for path in SHIPPED.glob(f"*/{CONFIG_FILE}"))


def checkpoint_path(name: str = "django") -> str:
    """The folder of a checkpoint that ships with the package.

    Args:
        name: The checkpoint's name.
    """
    if name not in shipped_names():
        raise InputError(f"no checkpoint {name!r} ships here, only {', '.join(shipped_names())}")
    # A wheel holds the checkpoint's code. A clone has no copy in git, and its source may change.
    with suppress(OSError):
        write_files(SHIPPED / name, carried_code())
    return str(SHIPPED / name)


def is_checkpoint_file(path: Path) -> bool:
    named = CONFIG_FILE, GENERATION_FILE, TOKENIZER_FILE, VOCAB_FILE, TOOLS_FILE, INDEX_FILE
    is_of_run = path.name in ("README.md", "training_run.json", "metrics.jsonl")
    return path.name in named or is_of_run or path.suffix in (".safetensors", ".onnx", ".py")


def locate(name: str | os.PathLike[str]) -> str:
    """A folder or a Hub id, for a folder, a shipped name or a Hub id, tried in that order."""
    name, folder = os.fspath(name), Path(name).expanduser()
    if (folder / CONFIG_FILE).is_file():
        return str(folder)
    if name in shipped_names():
        return str(SHIPPED / name)
    if folder.exists():
        raise InputError(f"{name} is not a checkpoint: it has no {CONFIG_FILE}")
    if name.count("/") != 1 or name.startswith(("/", ".", "~")):
        shipped = ", ".join(shipped_names())
        raise InputError(f"{name} is not a folder, a Hub id or a shipped checkpoint ({shipped})")
    return name


@contextmanager
def loading(name: str | os.PathLike[str], revision: str | None = None) -> Iterator[Path]:
    """The checkpoint's folder, downloaded if need be. A failure in the block names it."""
    place = locate(name)
    is_local = Path(place).exists()
    try:
        if not is_local:
            # Through importlib, as an exported package has no need of the Hub's client.
            download = import_module("huggingface_hub").snapshot_download
            patterns = ["*.json", "model*.safetensors", "*.onnx", "README.md"]
            place = download(place, revision=revision, allow_patterns=patterns)
        check_one_run(Path(place))
        yield Path(place)
    except Exception as error:  # each library has errors of its own for a damaged file
        what = "the checkpoint" if is_local else "a folder or a Hub model named"
        raise InputError(f"can't load {what} {name}: {hub_reason(error)}") from error


def check_format(version: int) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"the checkpoint has format {version}, and this c2f_hf reads up to "
            f"{FORMAT_VERSION}: upgrade c2f_hf"
        )


def open_checkpoint(name: str | os.PathLike[str], revision: str | None = None) -> Parts:
    with loading(name, revision) as folder:
        if graphs := stored_graphs(folder):
            return _read_parts(folder, graphs)
        # The one import that points down the map: without graphs, only torch can run the layers.
        return import_module("..hub.loading", __package__).parts_through_torch(folder)


def stored_graphs(folder: Path) -> Graphs | None:
    """The graphs in a checkpoint, if it has any that this release runs and that suit its config."""
    with reading_json(folder / CONFIG_FILE) as config:
        check_format(version := config.get("format_version", 1))
        if version < FORMAT_VERSION or not (folder / INDEX_FILE).exists():
            return None
        graphs = Graphs.load(folder)
        if graphs.architecture != architecture(config) or config["dtype"] != "float32":
            return None
    if not (folder / WEIGHTS_FILE).exists():  # they may be spread over several files
        return None
    with safe_open(folder / WEIGHTS_FILE, "numpy") as file:
        dtypes = {file.get_slice(name).get_dtype() for name in file.offset_keys()}
    return None if "BF16" in dtypes else graphs  # NumPy has no such type


def stored_toolbox(vocab: Mapping[str, Any], tools_file: str | os.PathLike[str] | None) -> Any:
    """That of a checkpoint with this content of its vocabulary file, if it has one."""
    if "toolbox" not in vocab:
        return None
    from ..calls.toolbox import Toolbox  # here, so that a parser without tools starts sooner

    if tools_file is None:
        raise InputError(f"the checkpoint has no {TOOLS_FILE}")
    return Toolbox.from_saved(vocab["toolbox"], tools_file)


def codec_class(language: Language) -> type[Codec]:
    if not language.is_over_tables:
        return Codec
    from ..tables.table_codec import TableCodec  # here, so that other parsers start sooner

    return TableCodec


def encoder_weights(source: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Those of a frozen encoder that a checkpoint only names, rounded as training had them."""
    try:
        download = import_module("huggingface_hub").hf_hub_download
        weights = load_file(download(source["name"], WEIGHTS_FILE, revision=source["revision"]))
    except Exception as error:  # from the Hub client, the transport or the file's reader
        raise InputError(f"its encoder {source['name']} is needed: {hub_reason(error)}") from error
    return {_ENCODER + name: own.astype(np.float16) for name, own in weights.items()}


def read_codec(folder: Path) -> Codec:
    with reading_json(folder / TOKENIZER_FILE) as tokenizer:
        language = language_class(tokenizer["language"])(**tokenizer["language_options"])
        copying = tokenizer["copying"]
    with reading_json(folder / VOCAB_FILE) as content:
        toolbox = stored_toolbox(content, folder / TOOLS_FILE)
        extras = {"pieces": Pieces}
        return codec_class(language).from_saved(content, language, copying, extras, toolbox)


def _read_parts(folder: Path, graphs: Graphs) -> Parts:
    codec = read_codec(folder)
    with reading_json(folder / CONFIG_FILE) as config:
        settings, source = Settings.of(config, {}), config.get("encoder_source")
    if (folder / GENERATION_FILE).exists():  # optional, as it is to transformers
        with reading_json(folder / GENERATION_FILE) as generation_config:
            settings = Settings.of(config, generation_config)
    weights = load_file(folder / WEIGHTS_FILE) | (encoder_weights(source) if source else {})
    network = GraphNetwork(graphs, weights)
    return codec, Grammar(codec.language, codec.vocabularies.sketch.entries), network, settings
