"""The estimators' gradients, against an independent solver of quadratic programs."""

import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from torch import nn

from c2f_hf.structured import (
    SPIGOT,
    DependencyTree,
    Pipeline,
    StraightThrough,
    StructuredArgmax,
    StructuredAttention,
)
from tests.structured.enumeration import BOUNDS, CASES, MATRIX, draw, scored


def nearest(target, basis, bounds, equal=None, at_most=None):
    """The point x @ basis nearest to the target, by SLSQP. Constraints are (matrix, values)."""
    constraints = [
        {"type": kind, "fun": lambda x, c=c: c[1] - c[0] @ x, "jac": lambda x, c=c: -c[0]}
        for kind, c in (("eq", equal), ("ineq", at_most))
        if c is not None
    ]
    result = minimize(
        lambda x: (((x @ basis - target) ** 2).sum() / 2, basis @ (x @ basis - target)),
        np.zeros(len(basis)),
        jac=True,
        method="SLSQP",
        bounds=bounds,
        constraints=constraints,
        options={"ftol": 1e-15, "maxiter": 2_000},
    )
    return result.x @ basis


def onto_simplex(z, step, allowed, size, growth=0.0):
    if not allowed.any():
        return np.zeros_like(z)
    bounds = [(-part / size, None) for part in z[allowed]]
    return nearest(step, np.eye(len(z))[allowed], bounds, (np.ones((1, allowed.sum())), growth))


def expected_shift(name, projection, zs, z, step, allowed, size):
    """(proj(z + size · step) − z) / size, posed in those units so that any size is well scaled."""
    if projection == "exact" or name == "own":
        edges = (zs - z).reshape(len(zs), -1)
        total = (np.ones((1, len(zs))), 1 / size)
        return nearest(step.ravel(), edges, [(0, None)] * len(zs), at_most=total).reshape(z.shape)
    if name == "Az ≤ b":
        bounds = list(zip(-z / size, (allowed - z) / size, strict=True))
        return nearest(
            step, np.eye(5), bounds, at_most=(1.0 * MATRIX, (BOUNDS - MATRIX @ z) / size)
        )
    shift = np.zeros_like(z)
    for at in np.ndindex(z.shape[:-1]):
        if name != "graph":
            shift[at] = onto_simplex(z[at], step[at], allowed[at], size)
        elif allowed[at][0] and allowed[at][1:].any():
            arc = np.clip(step[at][0], -z[at][0] / size, (1 - z[at][0]) / size)
            shift[at] = [arc, *onto_simplex(z[at][1:], step[at][1:], allowed[at][1:], size, arc)]
    return shift


def backward(layer, scores, lengths, upstream):
    scores = scores.clone().requires_grad_()
    z = layer(scores, lengths)
    z.backward(upstream)
    return z.detach(), scores.grad


def noise(scores, seed=0):
    return torch.randn(scores.shape, generator=torch.Generator().manual_seed(seed))


@pytest.mark.parametrize("projection", ["relaxed", "exact"])
@pytest.mark.parametrize("name", CASES)
def test_spigot_is_the_projection_for_gradients_of_any_size(name, projection):
    structure, _, lengths, _ = CASES[name]
    layer = StructuredArgmax(structure, SPIGOT(step_size=0.5, projection=projection))
    for seed, size in enumerate([1e-8, 1e-8, 1e-4, 0.1, 1, 1, 10, 10]):
        scores = draw(name, "-inf" if seed % 2 else "plain", seed).float()
        if "tree" in name or name == "projective":
            lengths = [min(length, 4) for length in lengths]  # keeps the solver's problem small
            scores[0, 1:, :] = scores[0, 1:].where(scores[0, 1:] > -torch.inf, -1.0)
        upstream = noise(scores, seed) * size
        z, gradient = backward(layer, scores, lengths, upstream)
        allowed = structure.mask(scores, lengths) & (scores > -torch.inf)
        for row, length in enumerate(lengths):
            step = -0.5 * upstream[row].double() * allowed[row] / size
            given = scored(name, length, scores[row])[0], z[row].double(), step, allowed[row]
            wanted = -expected_shift(name, projection, *(x.numpy() for x in given), size)
            error = np.linalg.norm(gradient[row].numpy() / size - wanted)
            assert error <= 1e-4 * np.linalg.norm(wanted) + 1e-6


def test_each_row_is_clipped_by_its_own_norm_over_real_arcs():
    tree, _, lengths, _ = CASES["any tree"]
    scores = draw("any tree", "plain", 0)
    upstream = noise(scores).double() * torch.tensor([1, 1, 1e-3, 1])[:, None, None]
    real = upstream * tree.mask(scores, lengths)
    clipped = torch.stack([row * min(1, 0.1 / row.norm()) for row in real])
    _, gradient = backward(StructuredArgmax(tree, SPIGOT(max_norm=0.1)), scores, lengths, upstream)
    torch.testing.assert_close(
        gradient, backward(StructuredArgmax(tree), scores, lengths, clipped)[1]
    )


def test_the_other_estimators():
    tree, _, lengths, _ = CASES["projective"]
    scores = draw("projective", "plain", 0)
    upstream, best = noise(scores).double(), tree.argmax(scores, lengths)
    z, gradient = backward(StructuredArgmax(tree, Pipeline()), scores, lengths, upstream)
    assert torch.equal(z, best) and not gradient.any()
    z, gradient = backward(StructuredArgmax(tree, StraightThrough()), scores, lengths, upstream)
    assert torch.equal(z, best) and torch.equal(gradient, upstream * ~scores.isnan())
    z, gradient = backward(StructuredArgmax(tree, StructuredAttention()), scores, lengths, upstream)
    assert torch.equal(z, tree.marginals(scores, lengths)) and gradient.any()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_autocast_costs_only_the_last_rounding(dtype):
    tree, _, lengths, _ = CASES["any tree"]
    scores = draw("any tree", "plain", 0).to(dtype)
    upstream, layer = (noise(scores) * 1e-6).to(dtype), StructuredArgmax(tree)
    _, wanted = backward(layer, scores.double(), lengths, upstream.double())
    with torch.autocast("cpu"):
        assert torch.equal(backward(layer, scores, lengths, upstream)[1], wanted.to(dtype))


def test_a_gradient_scaler_is_undone_or_refused():
    tree, _, lengths, _ = CASES["any tree"]
    scores = draw("any tree", "plain", 0).float().requires_grad_()
    upstream = noise(scores) * 0.01
    _, wanted = backward(StructuredArgmax(tree), scores.detach(), lengths, upstream)
    scaler = torch.amp.GradScaler("cpu")
    told = StructuredArgmax(tree, SPIGOT(loss_scale=scaler.get_scale))
    scaler.scale((told(scores, lengths) * upstream).sum()).backward()
    torch.testing.assert_close(scores.grad / scaler.get_scale(), wanted)
    with pytest.raises(RuntimeError, match="pass loss_scale="):
        scaler.scale((StructuredArgmax(tree)(scores, lengths) * upstream).sum()).backward()


def attachment_accuracy(estimator, seed):
    """Learn a hidden grammar with no supervision but the tag of each word's head."""
    torch.manual_seed(seed)
    tree = DependencyTree(projective=True)
    table = torch.randn(21, 4) @ torch.randn(4, 21)
    dependents, heads, decoder = nn.Embedding(21, 16), nn.Embedding(21, 16), nn.Linear(16, 16)
    for embedding in (dependents, heads):
        nn.init.normal_(embedding.weight, std=0.1)
    parser = [dependents.weight, heads.weight]
    optimizer = torch.optim.Adam([{"params": parser}, {"params": decoder.parameters()}], lr=0.01)
    layer = StructuredArgmax(tree, estimator)

    def sample(count):
        words = nn.functional.pad(torch.randint(1, 21, (count, 8)), (1, 0))
        gold = tree.argmax(table[words[:, :, None], words[:, None]])
        return layer(dependents(words) @ heads(words).mT)[:, 1:], gold[:, 1:]

    for _ in range(600):
        z, gold = sample(32)
        tags = torch.eye(16)[torch.rand(32, 16).argsort()[:, :9]]
        loss = nn.functional.cross_entropy(decoder(z @ tags).mT, (gold @ tags).argmax(-1))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    z, gold = sample(500)
    return (z * gold).sum(-1).mean().item()


def test_spigot_recovers_a_hidden_grammar_that_a_pipeline_cannot():
    assert np.mean([attachment_accuracy(SPIGOT(), seed) for seed in range(3)]) >= 0.85
    assert attachment_accuracy(Pipeline(), 0) < 0.3
