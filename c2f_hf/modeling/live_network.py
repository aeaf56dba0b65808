"""The pipeline's network: graphs whenever they compute what the model does, else its own layers."""

import threading
from contextlib import AbstractContextManager
from importlib import import_module
from typing import Any

import numpy as np

from ..runtime.graph_network import GraphNetwork
from ..search.network import Network
from .alterations import describe_layers
from .onnx.graphs import can_have_graphs, trace
from .torch_network import TorchNetwork


class LiveNetwork:
    """Looks at a model before each use, since a session has a copy of the weights and no hooks."""

    def __init__(self, model: Any, usual_class: Any) -> None:
        self.model, self._usual_class, self._lock = model, usual_class, threading.Lock()
        self._graphs: GraphNetwork | None = None
        self._seen: object = None  # the layers and weights for which `_graphs` was decided

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model, self._usual_class)

    def decoding(self) -> AbstractContextManager[Network]:
        return (self._current_graphs() or TorchNetwork(self.model)).decoding()

    def _current_graphs(self) -> GraphNetwork | None:
        model, is_usual = self.model, type(self.model) is self._usual_class
        # Reading all of an encoder's weights for changes would take longer than torch does.
        if not is_usual or model.config.encoder or not can_have_graphs(model.config):
            return None
        layers, tensors = describe_layers(model)
        if tensors is None:
            return None
        weights = [np.ascontiguousarray(tensor.detach().numpy()) for tensor in tensors]
        # Torch's own count of changes misses those made through `.data`, so all bytes are read.
        checksum = import_module("xxhash").xxh3_64_intdigest
        state = layers, list(map(checksum, weights))
        with self._lock:
            if state != self._seen:
                traced = trace(self._usual_class, model.config)
                named = {name: tensor.numpy() for name, tensor in model.state_dict().items()}
                is_same = traced and layers == traced.layers
                self._graphs = GraphNetwork(traced.graphs, named) if traced and is_same else None
                self._seen = state
            return self._graphs
