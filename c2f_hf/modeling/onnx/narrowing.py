"""Fewer bits for a graph's largest weights, as a step mostly waits for them to be read.

A wide product is taken in 8-bit integers, by ONNX Runtime's `MatMulNBits`. That scales each row of
its input on its own. The usual dynamic quantization has one scale for a whole batch, so that a
result would depend on its neighbours. But it is over twice as fast on many rows, so it serves where
those are all of one request.
"""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

from ...checkpoint.weight_forms import COLUMN_SCALES, COLUMNS, HALF, INTEGERS, SCALES, group_size
from .graph_editing import onnx_library, supplied

_WIDE = 1 << 15  # numbers in a matrix
_HUGE = 1 << 22  # numbers in a table, such as a pretrained encoder's of its pieces
_ONNX_RUNTIME = "com.microsoft"
_IN_INTEGERS = {"bits": 8, "accuracy_level": 4}  # 4: the input's too


def narrowed(model: Any, of_one_request: tuple[str, ...] = ()) -> Any:
    """The graph, which has its weights outside, with its wide products and huge tables narrowed.

    Weights whose names start with one of `of_one_request` never multiply a batch of several.
    """
    graph, nodes = model.graph, []
    shapes = {weight.name: tuple(weight.dims) for weight in graph.initializer}
    transposed = {n.output[0]: n.input[0] for n in graph.node if n.op_type == "Transpose"}
    for node in graph.node:
        shape = shapes.get(matrix := _matrix_of(node, transposed), ())
        if prod(shape) >= _WIDE and matrix.startswith(of_one_request):
            nodes.append(_with_one_scale(graph, node, matrix, shape))
        elif prod(shape) >= _WIDE and group_size(shape[-1]):
            nodes += _in_integers(graph, node, matrix, shape)
        elif node.op_type == "Gather" and prod(shape := shapes.get(node.input[0], ())) >= _HUGE:
            nodes += _from_half(graph, node, shape)
        else:
            nodes.append(node)
    del graph.node[:]
    graph.node.extend(nodes)
    model.opset_import.add(domain=_ONNX_RUNTIME, version=1)
    return model


def _matrix_of(node: Any, transposed: Mapping[str, str]) -> str:
    """W, if the node is x Wᵀ or x Wᵀ + b, in a form that the exporter gives a linear layer."""
    if node.op_type not in ("MatMul", "Gemm"):
        return ""
    transposes = any(attribute.name == "transB" and attribute.i for attribute in node.attribute)
    return node.input[1] if transposes else transposed.get(node.input[1], "")


def _in_integers(graph: Any, node: Any, matrix: str, shape: Sequence[int]) -> list[Any]:
    onnx, (rows, columns), (x, _, *added), (y,) = onnx_library(), shape, node.input, node.output
    size = group_size(columns)
    supplied(graph, matrix + INTEGERS, onnx.TensorProto.UINT8, [rows, columns // size, size])
    supplied(graph, matrix + SCALES, onnx.TensorProto.FLOAT, [rows, columns // size])
    inputs, product = [x, matrix + INTEGERS, matrix + SCALES], y + INTEGERS if added else y
    settings = _IN_INTEGERS | {"N": rows, "K": columns, "block_size": size, "domain": _ONNX_RUNTIME}
    return [
        onnx.helper.make_node("MatMulNBits", inputs, [product], **settings),
        *(onnx.helper.make_node("Add", [product, term], [y]) for term in added),
    ]


def _with_one_scale(graph: Any, node: Any, matrix: str, shape: Sequence[int]) -> Any:
    onnx, (rows, columns), (x, _, *added) = onnx_library(), shape, node.input
    supplied(graph, matrix + COLUMNS, onnx.TensorProto.INT8, [columns, rows])
    supplied(graph, matrix + COLUMN_SCALES, onnx.TensorProto.FLOAT, [rows])
    inputs = [x, matrix + COLUMNS, matrix + COLUMN_SCALES, "", *added]  # "": no zero point
    return onnx.helper.make_node("DynamicQuantizeMatMul", inputs, node.output, domain=_ONNX_RUNTIME)


def _from_half(graph: Any, node: Any, shape: Sequence[int]) -> list[Any]:
    onnx, (table, ids), (rows,) = onnx_library(), node.input, node.output
    supplied(graph, table + HALF, onnx.TensorProto.FLOAT16, shape)
    return [
        onnx.helper.make_node("Gather", [table + HALF, ids], [rows + HALF]),
        onnx.helper.make_node("Cast", [rows + HALF], [rows], to=onnx.TensorProto.FLOAT),
    ]
