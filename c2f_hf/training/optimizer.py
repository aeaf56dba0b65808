"""AdamW, optionally with Muon: momentum whose update to a matrix is made nearly orthogonal.

`torch.optim.Muon` works in bfloat16, which many CPUs have to emulate, and handles only matrices.
"""

from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 5
_ADAM_SIZE = 0.2  # the typical entry of an AdamW update, so that both take one learning rate
_NARROWEST = 32


def parameter_groups(
    model: nn.Module,
    optim: str,
    learning_rate: float,
    encoder_learning_rate: float | None,
    tree_learning_rate: float | None,
) -> list[dict[str, Any]]:
    """Parameters by their `peak` learning rate and by whether `muon` updates them."""
    groups: dict[tuple[float, bool], list[nn.Parameter]] = {}
    for name, parameter in model.named_parameters():
        if ".transformer." in name:  # a pretrained encoder
            key = encoder_learning_rate or 0.0, False
        else:
            rate = tree_learning_rate if "tree_layer." in name else None
            peak = learning_rate if rate is None else rate
            key = peak, optim == "muon" and _is_hidden_matrix(name, parameter)
        groups.setdefault(key, []).append(parameter)
    return [{"params": group, "peak": peak, "muon": muon} for (peak, muon), group in groups.items()]


def _is_hidden_matrix(name: str, parameter: nn.Parameter) -> bool:
    """Tables with a row for each token are not: a batch touches only a few of their rows."""
    is_table = any(part in name for part in ("embedding", "bias", "output", "vocabulary.1"))
    return parameter.ndim == 2 and min(parameter.shape) >= _NARROWEST and not is_table


class AdamWithMuon(torch.optim.AdamW):
    """AdamW, except for the parameter groups that are marked `muon`."""

    def __init__(
        self, groups: list[dict[str, Any]], weight_decay: float, in_bf16: bool = False
    ) -> None:
        super().__init__(groups, betas=(0.9, 0.98), weight_decay=weight_decay, fused=True)
        self._dtype = torch.bfloat16 if in_bf16 else torch.float32  # in which Muon iterates
        self._step_supports_amp_scaling = False  # so a scaler skips the whole step on overflow

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"] if group["muon"] else ():
                if weight.grad is None:
                    continue
                state = self.state[weight]
                if not state:  # AdamW expects a step count in any state that it loads
                    state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
                state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM)
                update = _orthogonalize(
                    weight.grad.lerp(state["momentum"], _MOMENTUM).to(self._dtype)
                )
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(update, alpha=group["lr"] * _ADAM_SIZE * max(weight.shape) ** 0.5)
                weight.grad = None
        return super().step(closure)


def _orthogonalize(matrix: Tensor) -> Tensor:
    """Bring all singular values near 1."""
    if len(matrix) > matrix.size(1):
        return _orthogonalize(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    x = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(_ITERATIONS):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
