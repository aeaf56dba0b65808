"""Fetching the files of named corpora from their pinned URLs."""

import json
import os
from pathlib import Path

import pooch
from huggingface_hub import cached_assets_path, constants

from ..errors import InputError, first_line

SOURCES: dict[str, dict[str, str]] = json.loads(
    Path(__file__).with_name("sources.json").read_text()
)


def corpus_file(name: str) -> Path:
    """A file such as "django/all.code": under `C2F_DATA_DIR`, in the cache, or downloaded to it."""
    if folder := os.environ.get("C2F_DATA_DIR"):
        path = Path(folder, name)
        if not path.is_file():
            raise InputError(f"C2F_DATA_DIR has no {name}: put it at {path}, or unset the variable")
        return path

    if name not in SOURCES:
        raise InputError(
            f"{name} is a conversion with no URL: set C2F_DATA_DIR to a folder with it"
        )
    url, checksum, file = SOURCES[name]["url"], SOURCES[name]["sha256"], Path(name).name
    try:
        cache = cached_assets_path("c2f_hf", "corpora", checksum[:16])
        if constants.HF_HUB_OFFLINE and not (cache / file).is_file():
            raise OSError("HF_HUB_OFFLINE is set")
        source = pooch.create(
            cache, "", registry={file: checksum}, urls={file: url}, retry_if_failed=2
        )
        return Path(source.fetch(file))
    except (OSError, ValueError) as error:  # the second is for a wrong checksum
        raise InputError(
            f"could not download {name} ({first_line(error)}): fetch {url} some other way, "
            f"save it as DIR/{name}, and set C2F_DATA_DIR=DIR"
        ) from None
