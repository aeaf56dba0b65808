"""Finding a checkpoint by its name."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from ..errors import InputError
from ..text.codec import TOOLS_FILE, VOCAB_FILE
from .graph_files import INDEX_FILE
from .hub_errors import hub_reason
from .provenance import CONFIG_FILE, TOKENIZER_FILE, check_one_run

GENERATION_FILE = "generation_config.json"
CARD_NAME = "README.md"
RUN_NAME = "training_run.json"
LOG_NAME = "metrics.jsonl"
SHIPPED = Path(__file__).parent.parent / "checkpoints"


def shipped_names() -> list[str]:
    return sorted(path.parent.name for path in SHIPPED.glob(f"*/{CONFIG_FILE}"))


def checkpoint_path(name: str = "django") -> str:
    """The folder of a checkpoint that ships with the package.

    Args:
        name: The checkpoint's name.
    """
    if name not in shipped_names():
        raise InputError(f"no checkpoint {name!r} ships here, only {', '.join(shipped_names())}")
    return str(SHIPPED / name)


def is_checkpoint_file(path: Path) -> bool:
    named = CONFIG_FILE, GENERATION_FILE, TOKENIZER_FILE, VOCAB_FILE, TOOLS_FILE, INDEX_FILE
    is_of_run = path.name in (CARD_NAME, RUN_NAME, LOG_NAME)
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
