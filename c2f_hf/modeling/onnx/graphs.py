"""Tracing a model's steps into ONNX graphs, so that the equations stand only in the layers."""

import copy
import io
import json
import logging
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ...checkpoint.graph_files import Graphs, architecture
from ...errors import first_line
from ...runtime.graph_network import NEXT
from ...schema.items import NAME_PIECES, NAME_TRAITS
from ...schema.meanings import LINKS, NEARNESSES, TRAITS
from ...text.pieces import MOST_PIECES
from ...text.words import NUM_FEATURES
from ..alterations import describe_layers, is_code_altered
from ..pretrained_encoder import TRACEABLE
from ..torch_network import TorchNetwork
from .graph_editing import as_loop, with_weights_outside, without_repeats, without_unused
from .narrowing import narrowed

logger = logging.getLogger(__name__)

_OPSET = 17
# Layers that take all of a request's words and items, where each request is decoded alone.
_READING_TOOLS = tuple(
    f"relation_reader.{name}." for name in ("item", "layers", "pointers", "targets")
)
_TRACING = threading.Lock()  # the exporter has process-wide state

# The axes of each input that vary from call to call.
_AXES = {
    **dict.fromkeys(["input_ids", "attention_mask", "feature_ids"], ("batch", "utterance")),
    **dict.fromkeys(["mask", "span_ends"], ("batch", "source")),
    **dict.fromkeys(["name_ids", "name_types", "names"], ("batch", "names")),
    **dict.fromkeys(["sketch_ids", "sketch", "sketch_mask"], ("batch", "sketch")),
    **dict.fromkeys(["owners", "slots", "kinds", "holes"], ("batch", "holes")),
    **dict.fromkeys(["count", "enough", "hole"], ()),
    "aliases": ("batch", "aliases"),
    "links": ("batch", "links"),
    **dict.fromkeys(["pieces", "meanings"], ("batch", "utterance")),
    **dict.fromkeys(["items", "parents", "places"], ("batch", "items")),
    "relations": ("batch", "utterance", "related"),
    "usage": ("batch", "source"),
    # These may have one row for a whole batch.
    "words": ("rows", "source"),
    "pairs": ("rows", "pointers", "source"),
    "stops": ("rows", "items", "source"),
    "used": ("batch", None, "source"),
}


class Traced(NamedTuple):
    graphs: Graphs
    layers: list[Any]  # as `describe_layers` gives them


_traced: dict[str, Traced | None] = {}


def can_have_graphs(config: Any) -> bool:
    """Not with a tree decoder or an unusual encoder, without the libraries, or if patched."""
    encoder = config.encoder["model_type"] if config.encoder else TRACEABLE[0]
    is_traceable = config.model_type == "c2f" and encoder in TRACEABLE and not config.encoder_source
    return is_traceable and _has_libraries() and not is_code_altered()


@cache
def _has_libraries() -> bool:
    return all(map(find_spec, ("onnx", "onnxruntime", "xxhash")))


def trace(model_class: type, config: Any) -> Traced | None:
    """The graphs of a new model with this config. Each architecture is traced once.

    None if the exporter fails, as a model is whole without them: torch then runs it.
    """
    settings = architecture(vars(config) | {"model_type": config.model_type})
    with _TRACING:
        if (key := json.dumps(settings)) not in _traced:
            # The caller's modes must not shape the graphs, nor tracing change the caller's seed.
            with torch.inference_mode(False), torch.autocast("cpu", enabled=False):
                with torch.random.fork_rng(devices=[]), torch.device("cpu"):
                    model = model_class(copy.deepcopy(config)).float().eval()
                try:
                    _traced[key] = Traced(_trace_steps(model, settings), describe_layers(model)[0])
                except Exception as error:  # torch has deprecated this exporter
                    logger.warning("The model has no graphs, and is slower: %s", first_line(error))
                    _traced[key] = None
        return _traced[key]


def _trace_steps(model: Any, settings: dict[str, Any]) -> Graphs:
    network, known = TorchNetwork(model), _example(model)
    graphs = Graphs(settings, {}, {})
    weights = {f"model.{name}": name for name in model.state_dict()}
    of_one_request = _READING_TOOLS if model.grammar.language.reads_tools else ()
    for step in network.steps:
        arguments = network.arguments(step, known)
        with torch.no_grad():
            outputs = network.run(step, arguments)
        known = outputs | known
        names = [NEXT + name if name in arguments else name for name in outputs]
        traced = _trace(_Step(model, step, list(arguments)), arguments, names)
        graph = narrowed(with_weights_outside(traced, weights), of_one_request)
        graph = without_repeats(without_unused(graph))
        graphs.weights[step] = [weight.name for weight in graph.graph.initializer]
        is_loop = not outputs.keys().isdisjoint(arguments)
        graphs.graphs[step] = (as_loop(graph) if is_loop else graph).SerializeToString()
    return graphs


def _example(model: Any) -> dict[str, np.ndarray]:
    """Inputs to trace with, besides those that earlier steps give. Only their shapes matter."""
    batch, words, holes, kinds = 2, 5, 3, len(model.grammar.language.kinds)
    has_pieces = model.config.encoder and not model.grammar.language.reads_tools
    features = NUM_FEATURES + MOST_PIECES * bool(has_pieces)
    ids = {
        "input_ids": (batch, words),
        **dict.fromkeys(["token", "slot", "kind", "value"], (batch, 1)),
        **dict.fromkeys(["owners", "slots", "kinds"], (batch, holes)),
        "feature_ids": (batch, words, features),
        "span_ends": (batch, words, kinds, 2),
        "aliases": (batch, 4, 2),
        "sketch_ids": (batch, 6),
        "hole": (1,),
        "name_types": (batch, 3),
        "links": (batch, 7, 3),
        "parents": (batch, 3),
    }
    numbers = {"used": (batch, 1, words), "ended": (batch, 1), "enough": ()}
    if model.grammar.language.reads_tools:
        numbers["items"] = batch, 3, 2 * model.relation_reader.width + TRAITS
        numbers["relations"] = batch, words, 3, NEARNESSES + LINKS
    name_features = 1 + features
    if model.grammar.language.reads_keys:
        ids["name_types"], name_features = (batch, 3, 2 + len(NAME_TRAITS)), 2 * NAME_PIECES
    return {
        **{name: np.zeros(shape, np.int64) for name, shape in ids.items()},
        **{name: np.zeros(shape, np.float32) for name, shape in numbers.items()},
        "feature_ids": np.ones(ids["feature_ids"], np.int64),
        "attention_mask": np.ones((batch, words), np.int64),
        "pieces": np.ones((batch, words, MOST_PIECES), np.int64),
        "name_ids": np.ones((batch, 3, name_features), np.int64),
        "count": np.array(2),
    }


class _Step(nn.Module):
    """A step in the form that the exporter takes."""

    def __init__(self, model: Any, step: str, names: list[str]) -> None:
        super().__init__()
        self.model, self.step, self.names = model, step, names

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        arguments = dict(zip(self.names, tensors, strict=True))
        return tuple(self.model.steps()[self.step](**arguments).values())


def _trace(step: _Step, arguments: Mapping[str, Tensor], outputs: list[str]) -> bytes:
    axes = {
        name: {k: axis for k, axis in enumerate(_AXES.get(name, ["batch"])) if axis}
        for name in arguments
    }
    file: Any = io.BytesIO()
    with warnings.catch_warnings(action="ignore"), _own_translations():
        # The newer exporter takes forty times as long, and fixes the length of an LSTM's output.
        torch.onnx.export(
            step.eval(),
            tuple(arguments.values()),
            file,
            dynamo=False,
            input_names=list(arguments),
            output_names=outputs,
            dynamic_axes=axes,
            opset_version=_OPSET,
            export_params=False,
            keep_initializers_as_inputs=True,  # or weights that are equal now would be merged
            do_constant_folding=False,
        )
    return file.getvalue()


def _take_along_dim(graph: Any, x: Any, index: Any, axis: Any) -> Any:
    """Only as `take` calls it."""
    return graph.op("GatherND", x, index, batch_dims_i=1)


def _scatter_add(graph: Any, x: Any, axis: Any, index: Any, source: Any) -> Any:
    return graph.op(
        "ScatterElements", x, index, source, axis_i=int(axis.node().t("value")), reduction_s="add"
    )


def _squeeze(graph: Any, x: Any, axis: Any) -> Any:
    """The exporter's first asks whether the axis has length 1, which is slow."""
    return graph.op("Squeeze", x, graph.op("Unsqueeze", axis, _constant(graph, [0])))


def _flatten(graph: Any, x: Any, first: Any, last: Any) -> Any:
    kept, end = (int(axis.node().t("value")) for axis in (first, last))
    assert end == -1
    return graph.op("Reshape", x, _constant(graph, [0] * kept + [-1]))


def _constant(graph: Any, values: list[int]) -> Any:
    return graph.op("Constant", value_t=torch.tensor(values))


@contextmanager
def _own_translations() -> Iterator[None]:
    translations: dict[str, Any] = {
        "take_along_dim": _take_along_dim,
        "scatter_add": _scatter_add,
        "squeeze": _squeeze,
        "flatten": _flatten,
    }
    for name, translate in translations.items():
        torch.onnx.register_custom_op_symbolic(f"aten::{name}", translate, _OPSET)
    try:
        yield
    finally:
        for name in translations:
            torch.onnx.unregister_custom_op_symbolic(f"aten::{name}", _OPSET)
