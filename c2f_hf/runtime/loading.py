"""The parts of a `Parser`, from a checkpoint."""

import os
from collections.abc import Callable
from pathlib import Path

from ..checkpoint.locating import loading
from ..checkpoint.reading import read_codec, read_settings, read_weights, stored_graphs
from ..errors import InputError
from ..languages.grammar import Grammar
from ..search.network import NetworkSource
from ..search.settings import Settings
from ..text.codec import Codec
from .graph_network import GraphNetwork

Parts = tuple[Codec, Grammar, NetworkSource, Settings]

# Only torch can run a checkpoint that has no graphs. The package adds a reader; an export has none.
readers_without_graphs: list[Callable[[Path], Parts]] = []


def open_checkpoint(name: str | os.PathLike[str], revision: str | None = None) -> Parts:
    with loading(name, revision) as folder:
        if graphs := stored_graphs(folder):
            codec, network = read_codec(folder), GraphNetwork(graphs, read_weights(folder))
            grammar = Grammar(codec.language, codec.vocabularies.sketch.entries)
            return codec, grammar, network, read_settings(folder)
        for read in readers_without_graphs:
            return read(folder)
        raise InputError("it has no graphs that suit it, so it needs c2f_hf and torch")
