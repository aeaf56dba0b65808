"""The ONNX graphs that a checkpoint holds, one for each step of decoding."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

from ..errors import InputError
from ..text.codec import reading_json

INDEX_FILE = "graphs.json"

# The settings of `config.json` that decide what the graphs compute.
_ARCHITECTURE = """model_type language vocab_size value_vocab_size embedding_size hidden_size
    copy_mode track_attention attend_to_sketch read_whole_sketch one_stage encoder""".split()


def graph_file(step: str) -> str:
    return f"{step}.onnx"


def architecture(config: Mapping[str, Any]) -> dict[str, Any]:
    settings = {name: config.get(name) for name in _ARCHITECTURE}
    return settings | {"sketch_vocab_size": len(config["sketch_tokens"])}


class Graphs(NamedTuple):
    """One ONNX graph for each step. They hold no weights, but name those that they need."""

    architecture: dict[str, Any]
    graphs: dict[str, bytes]
    weights: dict[str, list[str]]

    def files(self) -> dict[str, bytes]:
        """What a checkpoint holds of them, by file name."""
        checksums = {step: zlib.crc32(graph) for step, graph in self.graphs.items()}
        index = {"architecture": self.architecture, "weights": self.weights, "checksums": checksums}
        files = {graph_file(step): graph for step, graph in self.graphs.items()}
        return files | {INDEX_FILE: json.dumps(index, indent=2).encode() + b"\n"}

    @classmethod
    def load(cls, folder: Path) -> Self:
        with reading_json(folder / INDEX_FILE) as index:
            if not all(step.isidentifier() for step in index["weights"]):  # they name files
                raise ValueError("a step has an impossible name")
            graphs = {step: (folder / graph_file(step)).read_bytes() for step in index["weights"]}
            for step, expected in index.get("checksums", {}).items():
                if zlib.crc32(graphs[step]) != expected:
                    raise InputError(f"{graph_file(step)} is damaged, or from a different run")
            return cls(index["architecture"], graphs, index["weights"])
