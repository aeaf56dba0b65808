"""One training run, from the user's settings to a checkpoint with its card."""

import dataclasses
import json
import logging
import os
import platform
import re
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from accelerate import Accelerator

from .. import __version__
from ..errors import InputError
from ..hub.access import check_access
from ..hub.cards import is_hub_id, make_card
from ..hub.publishing import push
from ..readers.pairs import PairSource
from .arguments import TrainingArguments
from .defaults import TREE_LEARNING_RATE, fill_in, recipe
from .loop import Loop, Progress, Schedule
from .output import OutputFolder
from .parser_setup import parsing_task
from .processes import on_main, own_accelerator
from .sentences import ClassificationTask, DependencyTask
from .settling import settled
from .splits import Splits, fingerprint, load_splits
from .task import Results, Task

logger = logging.getLogger(__name__)

_TASKS: dict[str, Callable[..., Task]] = {
    "parsing": parsing_task,
    "classification": ClassificationTask,
    "dependencies": DependencyTask,
}


def train(
    train_data: PairSource | None = None,
    validation_data: PairSource | None = None,
    *,
    output_dir: str | os.PathLike[str],
    **settings: Any,
) -> Results:
    """Train a model into `output_dir`, and return its metrics for each evaluated split.

    Args:
        train_data, validation_data: Each a `datasets.Dataset` or a file that `load_pairs` reads.
        output_dir: The folder for the checkpoint and its card.
        settings: The flags of `c2f train`, with underscores: `corpus="example"`, `seed=1`, ….
    """
    plain = {k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in settings.items()}
    args = TrainingArguments(output_dir=os.fspath(output_dir), **plain)
    args = settled(args, train_data, validation_data)
    output = OutputFolder(args.output_dir)
    with own_accelerator(args) as accelerator, _quietly(accelerator):
        if repo_id := args.push_to_hub:
            on_main(accelerator, lambda: check_access(repo_id, public=args.public))
        origin = on_main(accelerator, lambda: output.origin(resume=args.resume))
        usual = dict(origin.settings) or recipe(args.corpus)
        if args.tree_parser and args.task == "dependencies":  # it has widths of its own
            usual |= {"embedding_size": None, "hidden_size": None}
        elif args.tree_parser:
            usual.setdefault("tree_learning_rate", TREE_LEARNING_RATE)
        args = fill_in(args, usual)
        splits = load_splits(args, train_data, validation_data, origin)
        has_tools = bool(args.tools or splits.train.tools or args.from_pretrained)
        try:
            on_main(
                accelerator,
                lambda: output.claim(
                    resume=args.resume, overwrite=args.overwrite_output_dir, has_tools=has_tools
                ),
            )
            results = _train(args, splits, accelerator, output)
        finally:
            output.release()
            for tracker in accelerator.trackers:
                tracker.finish()
        if repo_id and accelerator.is_main_process:
            url = push(output.path, repo_id, public=args.public, revision=args.hub_revision)
            logger.info("Published as %s", url)
    return results


def _train(
    args: TrainingArguments, splits: Splits, accelerator: Accelerator, output: OutputFolder
) -> Results:
    torch.manual_seed(args.seed)
    task = _TASKS[str(args.task)](args, splits, accelerator.num_processes)
    splits = task.splits
    args = dataclasses.replace(task.args, mixed_precision=accelerator.mixed_precision)
    settings = {name: _without_folder(name, value) for name, value in args.settings().items()}
    identity = {
        "the training data": fingerprint(splits.train),
        "the validation data": fingerprint(splits.validation),
        "the number of processes": accelerator.num_processes,
        **settings,
    }
    identity |= task.further_identity()
    if splits.treebank:
        identity["the treebank"] = fingerprint(splits.treebank)
    if args.from_pretrained or args.tree_parser:  # its vocabularies decide those of the run
        learned = "reader", "spoken_keys", "toolbox"
        vocabularies = json.dumps(
            {k: v for k, v in task.vocabularies().items() if k not in learned}
        )
        identity["the vocabularies' checksum"] = zlib.crc32(vocabularies.encode())
    main_identity = on_main(accelerator, lambda: identity)
    if different := [name for name in identity if identity[name] != main_identity[name]]:
        raise InputError(f"{different[0]} differs between this process and the main one")
    saved = on_main(accelerator, lambda: output.recall(identity))
    if isinstance(saved, dict):
        logger.info("The run in %s has already finished", output.path)
        return saved["results"]

    accelerator.init_trackers(
        "c2f", {name: value for name, value in settings.items() if value is not None}
    )
    schedule = Schedule(
        **{field.name: getattr(args, field.name) for field in dataclasses.fields(Schedule)}
    )
    progress = Loop(task, schedule, accelerator, output).run(saved)

    def fit(fold: Task) -> Any:
        loop = Loop(fold, schedule, accelerator, None)
        loop.run(None)
        return loop.best

    began = time.monotonic()
    task.cross_validate(fit)
    progress.seconds += time.monotonic() - began

    def finish() -> Results:
        results = task.finish(output)
        record = {
            "data": splits.description | {"pairs": f"{task.train_size:,}"},
            "base_model": next(filter(is_hub_id, (args.from_pretrained, args.encoder)), None),
            "results": results,
            "outlook": list(task.outlook),
            "cross_validated": splits.is_cross_validated,
            **task.further_record(),
            "settings": settings,
            "parameters": task.model.num_parameters(),
            **_circumstances(accelerator, progress),
        }
        output.finish(record, str(make_card(task.model.config, record)))
        logger.info("Saved the weights of epoch %d in %s", progress.best_epoch, output.path)
        for line in task.outlook:
            logger.info("%s", line)
        return results

    return on_main(accelerator, finish)


def _without_folder(name: str, value: Any) -> Any:
    """A setting as a published card may show it, which is without the folders of this machine."""
    is_path = "is_path" in TrainingArguments.__dataclass_fields__[name].metadata
    return Path(value).resolve().name if is_path and value and Path(value).exists() else value


def describe_cpu() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", info.read_text() if info.exists() else "")
    threads, name = torch.get_num_threads(), model[1] if model else platform.machine()
    return f"{threads} thread{'s' * (threads > 1)} of a CPU ({name})"


def _circumstances(accelerator: Accelerator, progress: Progress) -> dict[str, Any]:
    on_gpu = accelerator.device.type == "cuda"
    hardware = torch.cuda.get_device_name(accelerator.device) if on_gpu else describe_cpu()
    if accelerator.num_processes > 1:
        hardware += f" in each of {accelerator.num_processes} processes"
    return {
        "best_epoch": progress.best_epoch,
        "minutes": round(progress.seconds / 60, 1),
        "hardware": hardware,
        "software": f"c2f_hf {__version__}, torch {torch.__version__} "
        f"and transformers {transformers.__version__}",
    }


@contextmanager
def _quietly(accelerator: Accelerator) -> Iterator[None]:
    """Without a progress bar for every save, and with messages from the main process only."""
    package, hf_logging = logging.getLogger("c2f_hf"), transformers.logging
    level, had_bars = package.level, hf_logging.is_progress_bar_enabled()
    hf_logging.disable_progress_bar()
    if not accelerator.is_main_process:
        package.setLevel(logging.ERROR)
    try:
        yield
    finally:
        package.setLevel(level)
        if had_bars:
            hf_logging.enable_progress_bar()
