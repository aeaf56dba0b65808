"""A checksum within a safetensors file, since a crash or a bad copy can leave zeros in one."""

import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError

_LENGTH = 8  # bytes that say how long the header is
_METADATA, _CHECKSUM = "__metadata__", "crc32"
_SMALLEST_MATRIX = 256  # bytes of one that training never leaves all zero


def seal(path: Path) -> None:
    """Add the checksum. The file is made anew, as safetensors lets only its owner read it."""
    header, content = _read(path)
    header[_METADATA] = header.get(_METADATA, {}) | {_CHECKSUM: str(zlib.crc32(content))}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % _LENGTH)
    with (sealed := path.with_suffix(".part")).open("wb") as file:
        file.writelines([len(text).to_bytes(_LENGTH, "little"), text, content])
    del content  # Windows can't replace a file that is mapped
    sealed.replace(path)


def check_weights(path: Path) -> None:
    """One that has no checksum is known to be damaged by a matrix of zeros."""
    header, content = _read(path)
    if checksum := header.pop(_METADATA, {}).get(_CHECKSUM):
        if checksum != str(zlib.crc32(content)):
            raise InputError(f"{path} is damaged: its checksum is wrong")
        return
    for name, tensor in header.items():
        stored = content[slice(*tensor["data_offsets"])]
        is_matrix = "weight" in name and len(tensor["shape"]) == 2
        if is_matrix and len(stored) >= _SMALLEST_MATRIX and not stored.any():
            raise InputError(f"{path} is damaged: {name} is all zeros")


def _read(path: Path) -> tuple[dict[str, Any], Any]:
    """The header, and the bytes of the tensors."""
    mapped = np.memmap(path, np.uint8, "r")
    end = _LENGTH + int.from_bytes(mapped[:_LENGTH].tobytes(), "little")
    return json.loads(mapped[_LENGTH:end].tobytes()), mapped[end:]
