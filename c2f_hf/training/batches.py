"""The order of training: batches of rows of like length, the same on every process."""

import numpy as np

_LENGTH_NOISE = 0.1  # so that a row meets different neighbours in each epoch
_LONG = 4  # a batch holds at most this many times the tokens of an average one


def plan_epoch(lengths: np.ndarray, batch_size: int, seed: int, epoch: int) -> list[list[int]]:
    """Every row's index once, in shuffled batches. It depends on nothing but its arguments.

    `lengths[row]` is the length of the input and that of the output; both get padded. Rows are
    cut into bands by the first, and each band into batches by the second.
    """
    generator = np.random.default_rng([seed, epoch])
    inputs, outputs = (lengths * generator.lognormal(0, _LENGTH_NOISE, lengths.shape)).T
    band_size = batch_size * max(1, round((len(lengths) / batch_size) ** 0.5))
    bands = inputs.argsort(kind="stable").argsort() // band_size
    order = np.lexsort((outputs, bands))

    totals = lengths.sum(1)
    most_tokens = _LONG * batch_size * totals.mean()
    batches = []
    for start in range(0, len(order), batch_size):
        rows = order[start : start + batch_size]
        pieces = min(len(rows), int(len(rows) * totals[rows].max() // most_tokens) + 1)
        batches += np.array_split(rows[totals[rows].argsort(kind="stable")], pieces)
    return [batches[index].tolist() for index in generator.permutation(len(batches))]
