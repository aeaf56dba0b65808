"""One suite for all structures, against enumeration."""

import pytest
import torch

from c2f_hf.structured import (
    DependencyTree,
    LinearConstraints,
    StructuredArgmax,
    hinge_loss,
    likelihood_loss,
)
from tests.structured.enumeration import CASES, WITH_MARGINALS, draw, is_tree, members, scored
from tests.support import run_python

STYLES = ["plain", "ties", "all equal", "-inf", "near 1e6", "spread 50", "spread 1e6", "tiny"]


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("name", CASES)
def test_argmax_is_a_best_member(name, style):
    structure, _, lengths, _ = CASES[name]
    for seed in range(12):
        scores = draw(name, style, seed)
        before = scores.clone()
        for row, z in enumerate(structure.argmax(scores, torch.tensor(lengths))):
            zs, totals = scored(name, lengths[row], scores[row])
            found = totals[(zs == z).flatten(1).all(1)]
            assert found.item() == pytest.approx(totals.max().item(), rel=1e-13, abs=0)
        torch.testing.assert_close(scores, before, equal_nan=True, rtol=0, atol=0)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("name", WITH_MARGINALS)
def test_marginals_their_gradient_and_the_likelihood(name, style):
    structure, _, lengths, _ = CASES[name]
    for seed in range(5):
        scores = draw(name, style, seed).requires_grad_()
        upstream = torch.randn(scores.shape, generator=torch.Generator().manual_seed(seed)).double()
        marginals = structure.marginals(scores, lengths)
        (gradient,) = torch.autograd.grad(marginals, scores, upstream)
        gold = structure.argmax(scores, lengths)
        losses = likelihood_loss(structure, scores, gold, lengths)
        for row, length in enumerate(lengths):
            zs, totals = scored(name, length, scores[row])
            expected = torch.tensordot(totals.softmax(0), zs, 1)
            (wanted,) = torch.autograd.grad(expected, scores, upstream[row])
            torch.testing.assert_close(marginals[row], expected, rtol=0, atol=1e-6)
            torch.testing.assert_close(gradient[row], wanted[row], rtol=0, atol=1e-6)
            assert losses[row].item() == pytest.approx(
                -totals.log_softmax(0).max().item(), abs=1e-6
            )


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("name", WITH_MARGINALS)
def test_huge_scores_in_low_precision_give_probabilities(name, dtype):
    structure, _, lengths, _ = CASES[name]
    scores = draw(name, "near 1e6", 0).to(dtype)
    with torch.autocast("cpu"), torch.inference_mode():
        marginals = structure.marginals(scores, lengths)
        loss = likelihood_loss(structure, scores, structure.argmax(scores, lengths), lengths)
    assert marginals.dtype == dtype
    zs, totals = scored(name, lengths[0], scores[0])
    expected = torch.tensordot(totals.softmax(0), zs, 1)
    torch.testing.assert_close(marginals[0].double(), expected, rtol=0, atol=4e-3)
    assert loss[0].item() == pytest.approx(-totals.log_softmax(0).max().item(), abs=1e-4)


@pytest.mark.parametrize("name", CASES)
def test_hinge_loss_is_the_worst_margin_violation(name):
    structure, _, lengths, _ = CASES[name]
    scores = draw(name, "plain", 0).requires_grad_()
    gold = structure.argmax(draw(name, "plain", 1), lengths)
    losses = hinge_loss(structure, scores, gold, lengths)
    (gradient,) = torch.autograd.grad(losses.sum(), scores)
    for row, length in enumerate(lengths):
        zs, totals = scored(name, length, scores[row])
        counts_choices = name in ("one of K", "projective", "any tree")
        costs = ((zs > gold[row]) if counts_choices else (zs != gold[row])).flatten(1).sum(1)
        margins = totals + costs - totals[costs == 0]
        assert losses[row].item() == pytest.approx(margins.max().item())
        assert torch.equal(gradient[row], zs[margins.argmax()] - gold[row])


@pytest.mark.parametrize("value", [torch.nan, torch.inf])
@pytest.mark.parametrize("name", CASES)
def test_a_nan_score_is_refused_with_its_row(name, value):
    structure, _, lengths, _ = CASES[name]
    scores = draw(name, "plain", 0)
    scores[1][members(name, lengths[1])[-1] > 0] = value
    with pytest.raises(ValueError, match="row 1 has a NaN"):
        StructuredArgmax(structure)(scores, lengths)


@pytest.mark.parametrize("name", ["one of K", "projective", "any tree", "Az ≤ b"])
def test_infeasible_rows_are_exactly_those_without_a_member(name):
    structure, shape, lengths, _ = CASES[name]
    methods = [structure.argmax, *[structure.marginals] * (name in WITH_MARGINALS)]
    generator, outcomes = torch.Generator().manual_seed(0), set()
    for _ in range(40):
        scores = (torch.rand(1, *shape, generator=generator) > 0.65).float().log()
        outcomes.add(feasible := len(scored(name, lengths[0], scores[0])[0]) > 0)
        for method in methods:
            if feasible:
                assert not method(scores, lengths[:1])[scores.isinf()].any()
            else:
                with pytest.raises(ValueError, match="row 0 is infeasible"):
                    method(scores, lengths[:1])
    assert outcomes == {True, False}


@pytest.mark.parametrize("projective", [True, False])
def test_long_sentences_in_a_large_batch(projective):
    torch.manual_seed(0)
    tree, lengths = DependencyTree(projective=projective), [*range(0, 40, 2)]
    scores = torch.randn(20, 40, 40, dtype=torch.float64)
    zs, marginals = tree.argmax(scores, lengths), tree.marginals(scores, lengths)
    for row, length in enumerate(lengths[1:], 1):
        words = slice(1, length + 1)
        assert is_tree(zs[row, words].argmax(-1).tolist(), projective)
        assert marginals[row, words].sum(-1).tolist() == pytest.approx([1] * length)
        assert marginals[row, :, 0].sum().item() == pytest.approx(1)
    # The marginals, which other algorithms compute, tend to the argmax as scores grow.
    torch.testing.assert_close(tree.marginals(scores[:14] * 1e5, lengths[:14]), zs[:14])
    assert not zs[0].any()


def test_mistakes_are_named():
    tree = DependencyTree()
    with pytest.raises(NotImplementedError, match="LinearConstraints has no marginals"):
        LinearConstraints([[1, 1]], [1]).marginals(torch.zeros(1, 2))
    with pytest.raises(ValueError, match="between 0 and 3"):
        tree.argmax(torch.zeros(1, 4, 4), [4])
    with pytest.raises(ValueError, match="2 integers"):
        tree.argmax(torch.zeros(2, 4, 4), [3])
    with pytest.raises(ValueError, match=r"\[batch, dependent, head\], not \[4, 4\]"):
        tree.argmax(torch.zeros(4, 4))


def test_neither_numba_nor_the_parser_is_loaded_until_needed():
    code = """
import sys, torch
from c2f_hf.structured import *
StructuredArgmax(OneOfK())(torch.randn(2, 3, requires_grad=True)).sum().backward()
print([name for name in ("numba", "transformers", "c2f_hf.modeling") if name in sys.modules])
"""
    assert run_python("-c", code).strip() == "[]"
