"""Taking the network through an output that it chose, to see what it attended to on the way."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..languages.grammar import Grammar
from ..text.vocabulary import END, PAD
from .beam_search import Hypothesis
from .decoding import TwoStageDecoder
from .greedy import after_tokens
from .network import Network, column


class Replay(NamedTuple):
    """Attention is over the words and the end mark. A one-stage model has none, and no gates."""

    sketch_attention: list[list[float]]
    fill_attention: list[list[float]]  # where a copy would start
    gates: list[float]  # the chance of copying
    heads: list[int] | None  # only from a model with syntax


def replay(
    network: Network, grammar: Grammar, inputs: Mapping[str, np.ndarray], labels: Sequence[int]
) -> Replay:
    """`inputs` are a batch of one row."""
    heads = network.run("find_heads", inputs)["heads"][0] if "find_heads" in network.steps else None
    seen = Replay([], [], [], heads)
    if "write_token" not in network.steps:
        return seen
    decoder = TwoStageDecoder(network, grammar, inputs, [len(labels)])
    words = inputs["attention_mask"].sum()
    sketch = tuple(labels[: labels.index(END) + 1])
    values = [label - decoder.first_value for label in labels[len(sketch) :]]

    memory = decoder.memory([0], "sketch_state")
    for token in (END, *sketch[:-1]):
        carried, outputs = network.repeat("write_token", memory | after_tokens([token]), 1)
        memory |= carried
        seen.sketch_attention.append(outputs["attention"].ravel()[:words].tolist())

    memory = decoder.read_sketches([Hypothesis(0.0, 0, 0, sketch, (), None)])
    memory |= {"hole": np.array([0]), "count": np.array(1)}
    for value in (PAD, *values)[:-1]:
        carried, outputs = network.repeat("fill_hole", memory | {"value": column([value])}, 1)
        memory |= carried
        seen.fill_attention.append(np.exp(outputs["start"]).ravel()[:words].tolist())
        seen.gates.append(np.exp(-np.logaddexp(0, -outputs["gate"])).item())
    return seen
