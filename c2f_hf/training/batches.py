"""The order of training: batches of rows of like length, the same on every process."""

from collections.abc import Sequence

import numpy as np

_LENGTH_NOISE = 0.15  # so that a row meets different neighbours in each epoch
_LONG = 4  # a batch holds at most this many times the tokens of an average one


def plan_epoch(lengths: Sequence[int], batch_size: int, seed: int, epoch: int) -> list[list[int]]:
    """Every row's index once, in shuffled batches. It depends on nothing but its arguments."""
    generator = np.random.default_rng([seed, epoch])
    noisy = np.asarray(lengths) * generator.lognormal(0, _LENGTH_NOISE, len(lengths))
    most_tokens = _LONG * batch_size * np.mean(lengths)
    batches: list[list[int]] = []
    longest = 0
    for index in np.argsort(noisy, kind="stable").tolist():
        longest = max(longest, lengths[index])
        if (
            not batches
            or len(batches[-1]) == batch_size
            or (len(batches[-1]) + 1) * longest > most_tokens
        ):
            batches.append([])
            longest = lengths[index]
        batches[-1].append(index)
    return [batches[index] for index in generator.permutation(len(batches))]
