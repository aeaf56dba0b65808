"""The `Network` that ONNX Runtime runs. `modeling/onnx/` writes its graphs."""

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from itertools import chain
from typing import Any, Self

import numpy as np

from ..checkpoint.graph_files import Graphs
from ..checkpoint.weight_forms import in_forms
from ..search.network import Arrays

ROUNDS = "rounds"  # the input that says how often to repeat a step
NEXT = "next_"  # before the name of an input, this names the output that is fed to it
_MOST_SKETCHES, _LONGEST_SKETCH = 512, 32  # whose encodings are kept


class GraphNetwork:
    """Graphs with a copy of the weights. A call runs on the caller's thread alone."""

    frees_the_gil = True

    def __init__(self, graphs: Graphs, weights: Mapping[str, np.ndarray]) -> None:
        self.steps = list(graphs.graphs)
        forms = in_forms(weights, chain(*graphs.weights.values()))  # steps share many
        self._sessions = {
            step: _Session(graph, {name: forms[name] for name in graphs.weights[step]})
            for step, graph in graphs.graphs.items()
        }
        self._sketches: dict[tuple[int, bytes], Arrays] = {}

    def decoding(self) -> AbstractContextManager[Self]:
        return nullcontext(self)

    def run(self, step: str, inputs: Mapping[str, Any]) -> Arrays:
        if step != "read_sketch" or (ids := inputs["sketch_ids"]).size > _LONGEST_SKETCH:
            return self._sessions[step].run(inputs)
        # A sketch is read without its utterance, and a few sketches are most of the outputs.
        if (read := self._sketches.get(key := (len(ids), ids.tobytes()))) is None:
            if len(self._sketches) >= _MOST_SKETCHES:
                self._sketches.clear()
            read = self._sketches[key] = self._sessions[step].run(inputs)
        return dict(read)

    def repeat(self, step: str, inputs: Mapping[str, Any], rounds: int) -> tuple[Arrays, Arrays]:
        outputs = self.run(step, {**inputs, ROUNDS: np.array(rounds)})
        fed = [name for name in outputs if name.startswith(NEXT)]
        return {name.removeprefix(NEXT): outputs.pop(name) for name in fed}, outputs


class _Session:
    def __init__(self, graph: bytes, weights: Mapping[str, np.ndarray]) -> None:
        self._parts = graph, weights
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

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._parts

    def run(self, inputs: Mapping[str, Any]) -> Arrays:
        outputs = self.session.run(self.outputs, {name: inputs[name] for name in self.inputs})
        return dict(zip(self.outputs, outputs, strict=True))
