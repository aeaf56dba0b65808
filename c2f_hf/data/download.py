"""Fetching the files of named corpora from their pinned URLs."""

import hashlib
import http.client
import json
import logging
import os
import shutil
import tempfile
import time
import urllib.error
import urllib.request
from pathlib import Path

from huggingface_hub import cached_assets_path, constants

from ..errors import InputError

logger = logging.getLogger(__name__)

SOURCES: dict[str, dict[str, str]] = json.loads(
    Path(__file__).with_name("sources.json").read_text()
)

_PAUSES = (1.0, 4.0)  # seconds before each further attempt
_TIMEOUT = 30


def corpus_file(name: str) -> Path:
    """A file such as "django/all.code": under `C2F_DATA_DIR`, in the cache, or downloaded to it."""
    if folder := os.environ.get("C2F_DATA_DIR"):
        path = Path(folder, name)
        if not path.is_file():
            raise InputError(f"C2F_DATA_DIR has no {name}: put it at {path}, or unset the variable")
        return path

    url, checksum = SOURCES[name]["url"], SOURCES[name]["sha256"]
    path = cached_assets_path("c2f_hf", "corpora", checksum[:16]) / Path(name).name
    if not path.is_file() or _checksum(path) != checksum:
        try:
            _download(url, checksum, path)
        except (OSError, http.client.HTTPException) as error:
            raise InputError(
                f"could not download {name} ({error}): fetch {url} some other way, "
                f"save it as DIR/{name}, and set C2F_DATA_DIR=DIR"
            ) from None
    return path


def _download(url: str, checksum: str, path: Path) -> None:
    if constants.HF_HUB_OFFLINE:
        raise OSError("HF_HUB_OFFLINE is set")
    logger.info("Downloading %s", url)
    for pause in _PAUSES:
        try:
            return _download_once(url, checksum, path)
        except (OSError, http.client.HTTPException) as error:
            if isinstance(error, urllib.error.HTTPError) and error.code in (401, 403, 404):
                raise
            time.sleep(pause)
    return _download_once(url, checksum, path)


def _download_once(url: str, checksum: str, path: Path) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        partial = Path(folder, path.name)
        with urllib.request.urlopen(url, timeout=_TIMEOUT) as response, partial.open("wb") as file:
            shutil.copyfileobj(response, file)
        if _checksum(partial) != checksum:
            raise OSError("its checksum is wrong")
        partial.replace(path)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
