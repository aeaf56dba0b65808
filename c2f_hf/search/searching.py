"""The way into this folder: a batch of encoded utterances to their best outputs."""

from collections.abc import Callable, Mapping

import numpy as np

from ..errors import MAX_BEAMS, InputError, check_search
from ..languages.grammar import Grammar
from ..text.vocabulary import END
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
    make_decoder: Callable[..., Decoder] | None = None,
) -> list[list[Hypothesis]]:
    """Each row's `keep` best outputs, best first, whose `choices` have the form of `labels`.

    `inputs` are the codec's fields, padded, and `sketch_ids` if the sketches are given. The
    decoder is by default the model's own.
    """
    if not 1 <= width <= MAX_BEAMS:
        raise InputError(f"num_beams must be between 1 and {MAX_BEAMS:,}, not {width}")
    if not 1 <= keep <= width:
        raise InputError(f"num_return_sequences must be between 1 and num_beams, not {keep}")
    if not len(inputs["input_ids"]):
        raise InputError("the batch has no rows")
    for name, limit in (
        ("max_length", max_length or settings.max_length),
        ("max_new_tokens", settings.max_new_tokens),
    ):
        if limit is not None and limit < 2:
            raise InputError(f"{name} must be at least 2, not {limit}")
    words = (inputs["attention_mask"].sum(1) - 1).tolist()
    check_search(max(words), width)
    limits = [max_length or settings.longest_sketch(count) for count in words]
    make_decoder = make_decoder or (OneStageDecoder if settings.one_stage else TwoStageDecoder)
    decoder = make_decoder(network, grammar, inputs, limits)
    decoder.scores_given = settings.scores_given_sketches
    if settings.max_new_tokens is None:
        return decoder.decode(width, keep)
    return _within(settings.max_new_tokens, decoder, width, keep)


def _within(most: int, decoder: Decoder, width: int, keep: int) -> list[list[Hypothesis]]:
    """Outputs of at most so many ids. Where the values don't fit, a shorter sketch is sought."""
    while True:
        found = decoder.decode(width, keep)
        too_long = {k: row[0] for k, row in enumerate(found) if row and len(row[0].choices) > most}
        if not too_long:
            return [[output for output in row if len(output.choices) <= most] for row in found]
        for row, best in too_long.items():
            length = best.choices.index(END) + 1
            if decoder.given or length == 2:
                raise InputError(f"max_new_tokens={most} is too few for a sketch and its values")
            decoder.limits[row] = max(2, length * most // len(best.choices))
