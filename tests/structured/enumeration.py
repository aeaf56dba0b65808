"""Every structure of a small size, listed from its definition."""

import itertools
from functools import cache

import numpy as np
import torch

from c2f_hf.structured import DependencyTree, LabelledGraph, LinearConstraints, OneOfK, Structure

# An odd cycle of conflicts, whose linear relaxation has fractional corners, and a covering row.
MATRIX = np.array(
    [[1, 1, 0, 0, 0], [0, 1, 1, 0, 0], [1, 0, 1, 0, 0], [0, 0, 1, 2, 2], [-1, -1, 0, -1, 0]]
)
BOUNDS = np.array([1, 1, 1, 3, -1])


class AtMostTwo(Structure):
    """A user's own structure: nothing but a decoder."""

    def argmax(self, scores, lengths=None):
        values, best = scores.topk(2)
        return torch.zeros_like(scores).scatter(1, best, (values > 0).to(scores))


def is_tree(heads, projective):
    def ancestors(word):
        for _ in heads:
            word = heads[word - 1] if word else 0
            yield word

    words = range(1, len(heads) + 1)
    if heads.count(0) != 1 or not all(0 in ancestors(word) for word in words):
        return False
    return not projective or all(
        head in ancestors(between)
        for word, head in zip(words, heads, strict=True)
        for between in range(min(word, head) + 1, max(word, head))
    )


def trees(length, projective):
    for heads in itertools.product(range(length + 1), repeat=length):
        if is_tree(heads, projective):
            yield list(enumerate(heads, 1))


def graphs(length):
    pairs = [(d, h) for d in range(1, length + 1) for h in range(length + 1) if d != h]
    for labels in itertools.product(range(3), repeat=len(pairs)):
        arcs = [(pair, label) for pair, label in zip(pairs, labels, strict=True) if label]
        yield [(*pair, entry) for pair, label in arcs for entry in (0, label)]


def subsets(length, keep):
    for z in itertools.product((0, 1), repeat=length):
        if keep(np.array(z)):
            yield [(part,) for part in range(length) if z[part]]


def feasible(z):
    return (MATRIX[:, : len(z)] @ z <= BOUNDS).all()


# The structure, the shape of a row, the lengths of a batch, and the parts of each member.
CASES = {
    "one of K": (OneOfK(), (5,), [5, 1, 3], lambda n: ([(k,)] for k in range(n))),
    "projective": (DependencyTree(projective=True), (6, 6), [5, 1, 3, 2], lambda n: trees(n, True)),
    "any tree": (DependencyTree(), (6, 6), [5, 1, 3, 2], lambda n: trees(n, False)),
    "graph": (LabelledGraph(), (4, 4, 3), [2, 1], graphs),
    "Az ≤ b": (LinearConstraints(MATRIX, BOUNDS), (5,), [5, 1, 3], lambda n: subsets(n, feasible)),
    "own": (AtMostTwo(), (5,), [5, 5], lambda n: subsets(n, lambda z: z.sum() <= 2)),
}
WITH_MARGINALS = ["one of K", "projective", "any tree", "graph"]


@cache
def members(name, length):
    _, shape, _, listing = CASES[name]
    listed = list(listing(length))
    zs = torch.zeros(len(listed), *shape, dtype=torch.float64)
    for index, parts in enumerate(listed):
        for part in parts:
            zs[(index, *part)] = 1
    return zs


def scored(name, length, scores):
    """The members that use no part scored −inf, and the score of each."""
    zs = members(name, length)
    totals = torch.where(zs > 0, scores.double(), 0).flatten(1).sum(1)
    return zs[totals > -torch.inf], totals[totals > -torch.inf]


def draw(name, style, seed):
    """A batch of scores in which every row has a solution, with NaN in the padding."""
    _, shape, lengths, _ = CASES[name]
    generator = torch.Generator().manual_seed(seed)
    scores = torch.randn(len(lengths), *shape, generator=generator, dtype=torch.float64)
    scores = {
        "ties": scores.round(),
        "all equal": scores * 0,
        "near 1e6": scores + 1e6,
        "spread 50": scores * 50,
        "spread 1e6": scores * 1e6,
        "tiny": scores * 1e-9,
    }.get(style, scores)
    for row, length in enumerate(lengths):
        zs = members(name, length)
        if style == "-inf":
            spared = zs[torch.randint(len(zs), (), generator=generator)] > 0
            scores[row][(torch.rand(shape, generator=generator) < 0.6) & ~spared] = -torch.inf
        scores[row][~CASES[name][0].mask(scores, lengths)[row]] = torch.nan
    return scores
