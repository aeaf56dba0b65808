"""How this folder is compiled: by Numba, on first use, and then kept on disk."""

import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import FunctionType
from typing import Any

from numba import njit

from ..parser import spans, value_options

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},  # sums may be reordered, but NaN stays NaN
}
_FILES = [
    *sorted(Path(__file__).parent.glob("*.py")),
    Path(spans.__file__),
    Path(value_options.__file__),
]
_VERSION = hashlib.sha256(b"".join(map(Path.read_bytes, _FILES))).hexdigest()[:8]


def _compiled(function: Callable[..., Any], **options: Any) -> Any:
    # Numba notices a change in a function's own file, but not in those of the ones that it calls.
    renamed = FunctionType(function.__code__, function.__globals__)
    renamed.__qualname__ += f"_{_VERSION}"
    try:
        return njit(renamed, cache=True, **_OPTIONS, **options)
    except RuntimeError:  # there is no folder to write to
        return njit(renamed, **_OPTIONS, **options)


def is_on_disk(function: Any) -> bool:
    folder = function.stats.cache_path
    return folder is not None and any(Path(folder).glob(f"*.{function.__qualname__}-*.nbc"))


compiled = partial(_compiled, boundscheck=True)
# A loop that checks its indices can't use vector instructions. These go by their arrays' shapes.
vectorized = partial(_compiled, boundscheck=False)
