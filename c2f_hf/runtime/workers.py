"""Sharing work among threads."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any

_MOST_THREADS = 4  # by default; a third of the work is Python's, which only one can do at a time
_AHEAD = 3  # jobs under way for each thread


def default_threads() -> int:
    """One for each core that this process may use, unless `OMP_NUM_THREADS` asks for fewer."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    asked = os.environ.get("OMP_NUM_THREADS", "")
    threads = min(cores or 1, _MOST_THREADS)
    return max(1, min(threads, int(asked))) if asked.isdecimal() else threads


def work_through(
    jobs: Iterable[Any],
    work: Callable[[Any], Any],
    then: Callable[[Any, Any], Iterable[Any]],
    threads: int,
) -> None:
    """Call `then(job, work(job))` for each job, and likewise for the jobs that `then` returns.

    Only `work` runs on other threads. They work ahead, while this one makes jobs and uses results.
    """
    if threads < 2:
        for job in jobs:
            work_through(then(job, work(job)), work, then, threads)
        return
    pool, running, jobs = ThreadPoolExecutor(threads), dict[Future, Any](), iter(jobs)

    def start(job: Any) -> None:
        try:
            running[pool.submit(work, job)] = job
        except RuntimeError:  # pools take no more work once the main thread has ended
            work_through([job], work, then, 1)

    try:
        while True:
            has_more = len(running) < _AHEAD * threads and (job := next(jobs, None)) is not None
            if has_more:
                start(job)
            elif not running:
                return
            for future in wait(running, 0 if has_more else None, FIRST_COMPLETED).done:
                for further in then(running.pop(future), future.result()):
                    start(further)
    finally:
        pool.shutdown(cancel_futures=True)
