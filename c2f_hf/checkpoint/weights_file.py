"""A safetensors file. It gets a checksum, since a crash or a bad copy can leave zeros in one."""

import json
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from ..errors import InputError

_LENGTH = 8  # bytes that say how long the header is
_METADATA, _CHECKSUM = "__metadata__", "crc32"
_SMALLEST_MATRIX = 256  # bytes of one that training never leaves all zero


class StoredWeights(Mapping[str, np.ndarray]):
    """Reads each weight when it is asked for, so that they are never all in memory.

    Their names get the `prefix`, and their numbers the `dtype`.
    """

    def __init__(self, path: Path, prefix: str = "", dtype: type | None = None) -> None:
        self._file, self._dtype = safe_open(path, "numpy", backend="pread"), dtype
        self._names = {prefix + name: name for name in self._file.offset_keys()}

    def __getitem__(self, name: str) -> np.ndarray:
        return np.asarray(self._file.get_tensor(self._names[name]), self._dtype)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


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
