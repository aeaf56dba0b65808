"""Products in integers and tables in half precision, against NumPy's in full."""

import numpy as np
import pytest
from onnx import TensorProto, helper

from c2f_hf.checkpoint.graph_files import Graphs
from c2f_hf.modeling.onnx.graph_editing import supplied, without_unused
from c2f_hf.modeling.onnx.narrowing import narrowed
from c2f_hf.runtime.graph_network import GraphNetwork


def run_narrowed(nodes, weights, x, of_one_request=()):
    """The output y of these nodes, and the forms in which they ask for the weights."""
    given = helper.make_tensor_value_info("x", helper.np_dtype_to_tensor_dtype(x.dtype), None)
    wanted = helper.make_tensor_value_info("y", TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "step", [given], [wanted])
    for name, weight in weights.items():
        supplied(graph, name, TensorProto.FLOAT, weight.shape)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    model = without_unused(narrowed(model, of_one_request))
    forms = [weight.name for weight in model.graph.initializer]
    network = GraphNetwork(
        Graphs({}, {"step": model.SerializeToString()}, {"step": forms}), weights
    )
    return network.run("step", {"x": x})["y"], forms


LINEAR_LAYERS = [
    [helper.make_node("Gemm", ["x", "w", "b"], ["y"], transB=1)],
    [
        helper.make_node("Transpose", ["w"], ["t"]),
        helper.make_node("MatMul", ["x", "t"], ["p"]),
        helper.make_node("Add", ["p", "b"], ["y"]),
    ],
]


@pytest.mark.parametrize("nodes", LINEAR_LAYERS)
@pytest.mark.parametrize(("columns", "is_narrowed"), [(256, True), (160, True), (250, False)])
def test_a_product_is_within_two_percent_whatever_its_neighbours(nodes, columns, is_narrowed):
    normal = np.random.default_rng(0).standard_normal
    w, b, x = (normal(shape, np.float32) for shape in [(300, columns), 300, (7, columns)])
    w[0], x[0], x[1] = 0, 0, 1000 * x[1]
    y, forms = run_narrowed(nodes, {"w": w, "b": b}, x)
    assert ("w" not in forms) == is_narrowed
    exact = x @ w.T + b
    assert (np.linalg.norm(y - exact, axis=1) < 0.02 * np.linalg.norm(exact, axis=1)).all()
    alone, _ = run_narrowed(nodes, {"w": w, "b": b}, x[5:6])
    assert np.array_equal(alone[0], y[5]) or not is_narrowed


@pytest.mark.parametrize("nodes", LINEAR_LAYERS)
@pytest.mark.parametrize("sign", [None, 1, -1])  # with one sign, sums in 16 bits would overflow
def test_a_product_of_one_request_is_within_three_percent(nodes, sign):
    normal = np.random.default_rng(0).standard_normal
    w, b, x = (normal(shape, np.float32) for shape in [(300, 250), 300, (7, 250)])
    w, x = (sign * np.ones_like(w), np.ones_like(x)) if sign else (w, x)
    y, forms = run_narrowed(nodes, {"w": w, "b": b}, x, ("w",))
    assert "w:int7" in forms
    exact = x @ w.T + b
    assert np.linalg.norm(y - exact) < 0.03 * np.linalg.norm(exact)


def test_a_huge_table_is_held_in_half_precision():
    table, ids = np.random.default_rng(0).random((1 << 15, 128), np.float32), np.array([[9, 0]])
    y, forms = run_narrowed([helper.make_node("Gather", ["w", "x"], ["y"])], {"w": table}, ids)
    assert forms == ["w:float16"]
    assert np.array_equal(y, table.astype(np.float16)[ids])
