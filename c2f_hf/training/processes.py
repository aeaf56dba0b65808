"""Starting Accelerate, and keeping several processes in step."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.state import AcceleratorState, GradientState, PartialState
from accelerate.tracking import get_available_trackers
from accelerate.utils import broadcast_object_list

from ..errors import InputError, first_line
from .arguments import TrainingArguments

T = TypeVar("T")

# What launchers set to the number of copies that they start.
_COPY_COUNTS = ("WORLD_SIZE", "PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")


@contextmanager
def own_accelerator(args: TrainingArguments) -> Iterator[Accelerator]:
    """An `Accelerator` for one run. All in a process share their state, so a caller's is set aside
    meanwhile, as are its random numbers."""
    states = [kind._shared_state for kind in (PartialState, AcceleratorState, GradientState)]
    callers = [dict(state) for state in states]
    is_connected = torch.distributed.is_initialized()
    for state in states[is_connected:]:
        state.clear()
    try:
        with torch.random.fork_rng(devices=[]):
            yield _start_accelerator(args)
    finally:
        for state, caller in zip(states, callers, strict=True):
            state.clear()
            state.update(caller)


def _start_accelerator(args: TrainingArguments) -> Accelerator:
    on_cpu = args.use_cpu or not torch.cuda.is_available()
    if on_cpu and (args.mixed_precision or os.environ.get("ACCELERATE_MIXED_PRECISION")) == "fp16":
        raise InputError("fp16 needs a GPU: on a CPU use --mixed-precision bf16")
    trackers = [name for name in (args.report_to or "").split(",") if name not in ("", "none")]
    installed = [str(tracker) for tracker in get_available_trackers()] if trackers else []
    if missing := [name for name in trackers if name not in installed]:
        raise InputError(f"--report-to: {missing[0]!r} is not an installed Accelerate tracker")

    try:
        accelerator = Accelerator(
            cpu=on_cpu,
            mixed_precision=args.mixed_precision,
            gradient_accumulation_steps=1,  # the loop weights each pass by its rows
            log_with=trackers or None,
            project_dir=os.path.join(args.output_dir, "runs"),
            kwargs_handlers=[DistributedDataParallelKwargs(broadcast_buffers=False)],
        )
    except ValueError as error:
        raise InputError(f"can't set up the processes: {first_line(error)}") from error
    asked = max(int(os.environ.get(variable, 1)) for variable in _COPY_COUNTS)
    # Asked for several processes or machines without --multi_gpu, `accelerate launch` sets an
    # address for them to meet at, and then starts one lone process on each machine.
    if {
        "ACCELERATE_USE_CPU",
        "MASTER_ADDR",
    } <= os.environ.keys() and "WORLD_SIZE" not in os.environ:
        asked = max(asked, 2)
    if asked > accelerator.num_processes:
        raise InputError(
            "several processes were asked for, but this one is connected to no other and would "
            "train its own copy: use `accelerate launch --multi_gpu`, on CPUs too"
        )
    return accelerator


def on_main(accelerator: Accelerator, action: Callable[[], T]) -> T:
    """Run `action` on the main process alone; every process gets its result or its `InputError`."""
    outcome: list[Any] = [None, None]
    if accelerator.is_main_process:
        try:
            outcome[0] = action()
        except InputError as error:
            outcome[1] = error
    result, failure = broadcast_object_list(outcome)
    if failure is not None:
        raise failure
    return result


@contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Collect Ctrl-C and SIGTERM instead of dying, so that the loop can stop between two steps."""
    received: list[int] = []
    numbers = (
        (signal.SIGINT, signal.SIGTERM)
        if threading.current_thread() is threading.main_thread()
        else ()
    )
    previous = {n: signal.signal(n, lambda number, _: received.append(number)) for n in numbers}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
