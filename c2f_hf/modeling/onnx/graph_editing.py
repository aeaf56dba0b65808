"""What a traced step still needs: its weights kept outside, and a loop around it."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

from ...runtime.graph_network import NEXT, ROUNDS
from ...search.network import GOING


def onnx_library() -> Any:
    # Through importlib, or transformers would demand it of a checkpoint that runs on torch.
    return import_module("onnx")


def with_weights_outside(traced: bytes, weights: Mapping[str, str]) -> Any:
    """The graph with its weights as constants that a session supplies.

    `weights` gives their names, by the inputs that stand for them in the traced graph.
    """
    model = onnx_library().load_from_string(traced)
    graph = model.graph
    for value in [value for value in graph.input if value.name in weights]:
        kind = value.type.tensor_type
        supplied(graph, weights[value.name], kind.elem_type, [a.dim_value for a in kind.shape.dim])
        graph.input.remove(value)
    for node in graph.node:
        node.input[:] = [weights.get(name, name) for name in node.input]
    for value in graph.output:  # the exporter's guesses at their sizes may be the example's
        value.type.tensor_type.ClearField("shape")
    return model


def supplied(graph: Any, name: str, dtype: int, shape: Sequence[int]) -> None:
    """Add a constant whose value the graph doesn't hold, unless it has that already."""
    if all(constant.name != name for constant in graph.initializer):
        outside = onnx_library().TensorProto.EXTERNAL
        added = graph.initializer.add(name=name, data_type=dtype, dims=shape, data_location=outside)
        added.external_data.add(key="location", value="supplied")


def without_unused(model: Any) -> Any:
    """The graph with only the nodes and weights on which its outputs depend."""
    graph, kept = model.graph, []
    needed = {value.name for value in graph.output}
    for node in reversed(graph.node):
        if not needed.isdisjoint(node.output):
            kept.append(node)
            needed.update(node.input)
    weights = [weight for weight in graph.initializer if weight.name in needed]
    del graph.node[:], graph.initializer[:]
    graph.node.extend(reversed(kept))
    graph.initializer.extend(weights)
    return model


def without_repeats(model: Any) -> Any:
    """The graph with each constant and each result made once, and no names for its nodes."""
    graph, kept = model.graph, []
    seen: dict[tuple[Any, ...], Any] = {}
    same: dict[str, str] = {}
    outputs = {value.name for value in graph.output}
    for node in graph.node:
        node.ClearField("name")
        node.input[:] = [same.get(name, name) for name in node.input]
        recipe = node.op_type, *node.input, *(a.SerializeToString() for a in node.attribute)
        first = seen.setdefault(recipe, node)
        if first is node or not outputs.isdisjoint(node.output):
            kept.append(node)
        else:
            same.update(zip(node.output, first.output, strict=True))
    del graph.node[:]
    graph.node.extend(kept)
    return model


def as_loop(model: Any) -> Any:
    """The graph repeated as `Network.repeat` says. What no round changes is computed once."""
    onnx, graph = onnx_library(), model.graph
    describe, types = onnx.helper.make_tensor_value_info, onnx.TensorProto
    fed = [value for value in graph.output if value.name.startswith(NEXT)]
    stacked = [value for value in graph.output if value not in fed and value.name != GOING]
    inputs = {value.name: value for value in graph.input}
    carried = [inputs[value.name.removeprefix(NEXT)] for value in fed]

    changing, once, every_round = {value.name for value in carried}, [], []
    for node in graph.node:
        # Beside its product a transposition is free, as ONNX Runtime makes one call of both.
        is_free = (
            node.op_type == "Transpose" and node.input[0] in inputs and _is_multiplied(node, graph)
        )
        if changing.isdisjoint(node.input) and not is_free:
            once.append(node)
        else:
            every_round.append(node)
            changing.update(node.output)
    if GOING not in changing:
        every_round.append(onnx.helper.make_node("Identity", ["was_going"], [GOING]))

    counter, going = describe("round", types.INT64, []), describe(GOING, types.BOOL, [])
    was_going = describe("was_going", types.BOOL, [])
    body = onnx.helper.make_graph(
        every_round, "round", [counter, was_going, *carried], [going, *fed, *stacked]
    )
    # Within the loop, names must differ from those around it.
    inner = {name: f"round/{name}" for name in changing}
    for value in (*body.input, *body.output):
        value.name = inner.get(value.name, value.name)
    for node in body.node:
        node.input[:] = [inner.get(name, name) for name in node.input]
        node.output[:] = [inner.get(name, name) for name in node.output]

    start = onnx.helper.make_tensor("going_at_first", types.BOOL, [], [True])
    loop = onnx.helper.make_node(
        "Loop",
        [ROUNDS, start.name, *(value.name for value in carried)],
        [value.name for value in (*fed, *stacked)],
        body=body,
    )
    looped = onnx.helper.make_graph(
        [*once, loop],
        graph.name,
        [describe(ROUNDS, types.INT64, []), *graph.input],
        [*fed, *stacked],
        [start, *graph.initializer],
    )
    graph.CopyFrom(looped)
    return model


def _is_multiplied(node: Any, graph: Any) -> bool:
    return all(other.op_type == "MatMul" for other in graph.node if node.output[0] in other.input)
