"""The `Network` that ONNX Runtime runs. `modeling/graphs.py` writes its graphs."""

import json
import os
import zlib
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from ..errors import InputError
from ..search.network import Arrays
from ..text.codec import reading_json

INDEX_FILE = "graphs.json"
ROUNDS = "rounds"  # the input that says how often to repeat a step
NEXT = "next_"  # before the name of an input, this names the output that is fed to it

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


class GraphNetwork:
    """Graphs with a copy of the weights. A call runs on the caller's thread alone."""

    frees_the_gil = True

    def __init__(self, graphs: Graphs, weights: Mapping[str, np.ndarray]) -> None:
        self._parts = graphs, weights
        self.steps = list(graphs.graphs)
        self._sessions = {
            step: _Session(graph, {name: _runnable(weights, name) for name in graphs.weights[step]})
            for step, graph in graphs.graphs.items()
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._parts

    def decoding(self) -> AbstractContextManager[Self]:
        return nullcontext(self)

    def run(self, step: str, inputs: Mapping[str, Any]) -> Arrays:
        return self._sessions[step].run(inputs)

    def repeat(self, step: str, inputs: Mapping[str, Any], rounds: int) -> tuple[Arrays, Arrays]:
        outputs = self.run(step, {**inputs, ROUNDS: np.array(rounds)})
        fed = [name for name in outputs if name.startswith(NEXT)]
        return {name.removeprefix(NEXT): outputs.pop(name) for name in fed}, outputs


class _Session:
    def __init__(self, graph: bytes, weights: Mapping[str, np.ndarray]) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it would report to its makers
        # Through importlib, or transformers would demand it of a checkpoint that runs on torch.
        onnxruntime = import_module("onnxruntime")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # Shapes change from call to call, so plans and pools of memory only hold on to it.
        options.enable_mem_pattern = options.enable_cpu_mem_arena = False
        options.log_severity_level = 4  # errors are raised, and need no printing too
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in weights.values()]
        options.add_external_initializers(list(weights), values)
        self.session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self.inputs = [value.name for value in self.session.get_inputs()]
        self.outputs = [value.name for value in self.session.get_outputs()]

    def run(self, inputs: Mapping[str, Any]) -> Arrays:
        outputs = self.session.run(self.outputs, {name: inputs[name] for name in self.inputs})
        return dict(zip(self.outputs, outputs, strict=True))


def _runnable(weights: Mapping[str, np.ndarray], name: str) -> np.ndarray:
    """A weight as the graphs take it, which is in full precision however it was stored."""
    if name not in weights:
        raise InputError(f"its weights lack {name}")
    weight = weights[name]
    weight = np.ascontiguousarray(weight, bool if weight.dtype == bool else np.float32)
    if not np.isfinite(weight).all():
        raise InputError(f"the model's weights are damaged: {name} is not finite")
    return weight
