"""The layer and its losses on a device that has no float64, as Apple's MPS has not."""

import pytest
import torch
from torch.utils._pytree import tree_leaves, tree_map

from c2f_hf import structured
from c2f_hf.structured import structure as base


class Narrow(torch.Tensor):
    """Holds its numbers on the CPU, but says that it is elsewhere, and behaves so."""

    def __new__(cls, held):
        if held.dtype == torch.float64:
            raise TypeError("this device has no float64")
        options = {"strides": held.stride(), "dtype": held.dtype, "device": "meta"}
        tensor = torch.Tensor._make_wrapper_subclass(cls, held.shape, **options)
        tensor.held = held
        return tensor

    @classmethod
    def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
        return run_narrowly(function, args, kwargs or {})


def run_narrowly(function, args, kwargs):
    tensors = [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor) and x.ndim]
    if len({x.device for x in tensors}) > 1:
        raise RuntimeError(f"{function} got tensors on two devices")
    there = any(isinstance(x, Narrow) for x in tree_leaves(args))
    if kwargs.get("device") is not None:
        there, kwargs = kwargs["device"].type == "meta", kwargs | {"device": torch.device("cpu")}
    args, kwargs = tree_map(lambda x: getattr(x, "held", x), (args, kwargs))
    result = function(*args, **kwargs)
    return tree_map(lambda x: Narrow(x) if there and isinstance(x, torch.Tensor) else x, result)


class NarrowDevice(torch.utils._python_dispatch.TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        return run_narrowly(function, args, kwargs or {})


@pytest.mark.parametrize(
    ("structure", "shape"),
    [
        (structured.DependencyTree(), (2, 4, 4)),
        (structured.DependencyTree(projective=True), (2, 4, 4)),
        (structured.OneOfK(), (2, 3)),
        (structured.LabelledGraph(), (2, 4, 4, 3)),
    ],
)
def test_results_and_gradients_are_those_of_the_cpu(structure, shape, monkeypatch):
    monkeypatch.setattr(base, "_WITHOUT_FLOAT64", ("meta",))
    make = torch.tensor  # which would go to the device without telling the mode
    monkeypatch.setattr(torch, "tensor", lambda *a, device="cpu", **k: make(*a, **k).to(device))
    scores, weights = torch.randn(2, *shape, generator=torch.Generator().manual_seed(0))
    estimators = structured.SPIGOT(loss_scale=lambda: 1.0), structured.StructuredAttention()

    def run(device):
        own = scores.to(device).requires_grad_()
        zs = [structured.StructuredArgmax(structure, e)(own, [3, 2]) for e in estimators]
        gold = structure.argmax(-own.detach(), [3, 2])
        losses = [
            f(structure, own, gold, [3, 2])
            for f in (structured.hinge_loss, structured.likelihood_loss)
        ]
        total = sum((z * weights.to(device)).sum() for z in zs) + sum(losses).sum()
        return [x.cpu() for x in (total.detach(), *torch.autograd.grad(total, own))]

    with NarrowDevice():
        found = run("meta")
    torch.testing.assert_close(found, run("cpu"))
