"""Time the tree decoders beside ufal.chu_liu_edmonds and torch-struct, on one thread."""

import statistics
import time
import warnings
from collections.abc import Callable

import numpy as np
import torch
from torch_struct import DependencyCRF
from ufal.chu_liu_edmonds import chu_liu_edmonds

from c2f_hf.structured import DependencyTree

BATCH = 32


def milliseconds(function: Callable[[], object]) -> float:
    """The median over a second's worth of calls, and at least five, after one to warm up."""
    function()
    times: list[float] = []
    while len(times) < 5 or sum(times) < 1:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return 1_000 * statistics.median(times)


def compare(words: int) -> None:
    scores, lengths = torch.randn(BATCH, words + 1, words + 1), torch.full((BATCH,), words)
    free, projective = DependencyTree(), DependencyTree(projective=True)

    # Each peer gets its own input format, prepared outside the timing.
    penalized = scores.double().numpy().copy()
    penalized[:, :, 0] -= 1e3  # so that a second root never pays
    potentials = scores[:, 1:, 1:].mT.clone()
    potentials.diagonal(dim1=1, dim2=2).copy_(scores[:, 1:, 0])
    potentials.requires_grad_()

    def ufal() -> np.ndarray:
        return np.array([chu_liu_edmonds(row)[0] for row in penalized])

    def crf() -> DependencyCRF:
        return DependencyCRF(potentials, multiroot=False)

    def on_diagonal(z: torch.Tensor) -> torch.Tensor:
        return z[:, 1:, 1:].mT + z[:, 1:, 0].diag_embed()

    np.testing.assert_equal(free.argmax(scores).argmax(-1)[:, 1:].numpy(), ufal()[:, 1:])
    torch.testing.assert_close(on_diagonal(projective.argmax(scores)), crf().argmax)
    torch.testing.assert_close(
        on_diagonal(projective.marginals(scores)), crf().marginals, atol=1e-3, rtol=0
    )
    for name, ours, theirs in (
        ("Non-projective argmax", lambda: free.argmax(scores, lengths), ufal),
        ("Projective argmax", lambda: projective.argmax(scores, lengths), lambda: crf().argmax),
        (
            "Projective marginals",
            lambda: projective.marginals(scores, lengths),
            lambda: crf().marginals,
        ),
    ):
        own, peer = milliseconds(ours), milliseconds(theirs)
        print(f"| {name} | {words} | {own:.3g} | {peer:.3g} | {peer / own:.0f}× |", flush=True)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="torch")
    torch.set_num_threads(1)
    torch.manual_seed(0)
    print(f"| Batch of {BATCH} | Words | Ours, ms | Peer, ms | Ratio |\n|---|---|---|---|---|")
    for length in (25, 50, 100):
        compare(length)
