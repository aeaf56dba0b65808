"""Sharing work among threads, which suits compiled code, and processes, which suits Python."""

import gc
import multiprocessing
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from typing import Any

import torch

Work = Callable[[list[Any]], list[Any]]

_AHEAD = 4  # items waiting for each thread

_work: Work  # set only in a worker


def in_threads(work: Callable[[Any], Any], items: Iterable[Any], count: int) -> Iterator[Any]:
    """As `map(work, items)`. Others work ahead while this thread makes items and uses results."""
    if count < 2:
        yield from map(work, items)
        return
    pending: deque[Future] = deque()
    pool = ThreadPoolExecutor(count)
    try:
        for item in items:
            try:
                pending.append(pool.submit(work, item))
            except RuntimeError:  # pools take no more work once the main thread has ended
                pending.append(Future())
                pending[-1].set_result(work(item))
            if len(pending) > _AHEAD * count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def in_processes(work: Work, rows: list[Any], count: int) -> list[Any]:
    """As `work(rows)`. Workers are forked for each call, so they see the weights as they are."""
    # Elsewhere forking is unsafe, and a new process takes seconds. A daemon may have no children.
    if sys.platform != "linux" or multiprocessing.current_process().daemon:
        return work(rows)
    count, results = min(count, len(rows)), list(rows)
    with ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _start, (work,)) as pool:
        for first, part in enumerate(pool.map(_run, [rows[k::count] for k in range(count)])):
            results[first::count] = part
    return results


def _start(work: Work) -> None:
    global _work
    _work = work
    torch.set_num_threads(1)
    gc.freeze()  # a collection would copy every page that holds one of the parent's objects


def _run(rows: list[Any]) -> list[Any]:
    return _work(rows)
