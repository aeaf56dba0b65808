"""Decoding on a CPU in compiled code. Importing this folder gives it to the parser.

A checkpoint doesn't carry it, and Numba loads only when a model first decodes.
"""

import logging
import os
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from ..parser.modeling_c2f import C2FForSemanticParsing
from ..parser.network import Network
from .weights import weights_of

logger = logging.getLogger(__name__)


def _compiled_network(model: Any) -> Callable[..., Network] | None:
    is_wanted = model._may_compile and os.environ.get("NUMBA_DISABLE_JIT", "0") == "0"
    if is_wanted and (weights := weights_of(model)) and (network := _load()):
        return partial(network, weights)
    return None


@cache
def _load() -> Callable[..., Network] | None:
    try:
        from .greedy import fill_sketches
        from .jit import is_on_disk
        from .network import CompiledNetwork
    except ImportError as error:  # Numba is missing, or refuses this version of NumPy
        logger.warning("Decoding is slower without Numba: %s", error)
        return None
    if not is_on_disk(fill_sketches):
        logger.warning("Compiling the decoder for its first use, which can take up to a minute")
    return CompiledNetwork


C2FForSemanticParsing._compiled_network = _compiled_network
