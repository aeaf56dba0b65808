"""The way into this folder: a batch of encoded utterances to their best outputs."""

from collections.abc import Mapping

import numpy as np

from ..errors import MAX_BEAMS, InputError
from ..languages.grammar import Grammar
from .beam_search import Hypothesis
from .decoding import Decoder, TwoStageDecoder
from .network import Network
from .one_stage_search import OneStageDecoder
from .settings import Settings


def search(
    network: Network,
    grammar: Grammar,
    settings: Settings,
    inputs: Mapping[str, np.ndarray],
    width: int = 1,
    keep: int = 1,
    max_length: int | None = None,
) -> list[list[Hypothesis]]:
    """Each row's `keep` best outputs, best first, whose `choices` have the form of `labels`.

    `inputs` are the codec's fields, padded, and `sketch_ids` if the sketches are given.
    """
    if not 1 <= width <= MAX_BEAMS:
        raise InputError(f"num_beams must be between 1 and {MAX_BEAMS:,}, not {width}")
    if not 1 <= keep <= width:
        raise InputError(f"num_return_sequences must be between 1 and num_beams, not {keep}")
    if not len(inputs["input_ids"]):
        raise InputError("the batch has no rows")
    if (limit := max_length or settings.max_length) < 2:
        raise InputError(f"max_length must be at least 2, not {limit}")
    lengths = inputs["attention_mask"].sum(1).tolist()
    limits = [max_length or settings.longest_sketch(length - 1) for length in lengths]
    decoder: type[Decoder] = OneStageDecoder if settings.one_stage else TwoStageDecoder
    return decoder(network, grammar, inputs, limits).decode(width, keep)
