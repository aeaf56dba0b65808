"""One training run, from the user's settings to a checkpoint with its card."""

import dataclasses
import json
import logging
import os
import platform
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from accelerate import Accelerator

from .. import __version__
from ..data.pairs import PairSource
from ..evaluation.scoring import score_parser
from ..hub.cards import make_card
from ..hub.loading import load_parser
from ..hub.publishing import check_access, push
from ..parser.errors import InputError
from .arguments import TrainingArguments
from .defaults import fill_in, recipe
from .loop import Loop, Progress, Schedule
from .output import OutputFolder
from .parsing import ParsingTask
from .processes import on_main, start_accelerator
from .splits import Splits, fingerprint, load_splits

logger = logging.getLogger(__name__)

Results = dict[str, dict[str, float]]


def train(
    train_data: PairSource | None = None,
    validation_data: PairSource | None = None,
    *,
    output_dir: str | os.PathLike[str],
    **settings: Any,
) -> Results:
    """Train a parser into `output_dir`, and return its metrics for each evaluated split.

    Args:
        train_data, validation_data: Each a `datasets.Dataset` or a file that `load_pairs` reads.
        settings: The flags of `c2f train`, with underscores: `corpus="example"`, `seed=1`, ….
    """
    plain = {k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in settings.items()}
    args = TrainingArguments(output_dir=os.fspath(output_dir), **plain)
    if mistake := args.mistake():
        raise InputError(mistake)
    if (
        args.from_pretrained
        and Path(args.from_pretrained).resolve() == Path(args.output_dir).resolve()
    ):
        raise InputError(
            "--output-dir must differ from --from-pretrained, which a resumed run reads again"
        )
    args = fill_in(args, recipe(args.corpus))

    accelerator = start_accelerator(args)
    output = OutputFolder(args.output_dir)
    with _quietly(accelerator):
        if repo_id := args.push_to_hub:
            on_main(accelerator, lambda: check_access(repo_id))
        splits = load_splits(args, train_data, validation_data)
        try:
            on_main(
                accelerator,
                lambda: output.claim(resume=args.resume, overwrite=args.overwrite_output_dir),
            )
            results = _train(args, splits, accelerator, output)
        finally:
            output.release()
            for tracker in accelerator.trackers:
                tracker.finish()
        if repo_id and accelerator.is_main_process:
            url = push(
                output.path, repo_id, private=args.hub_private_repo, revision=args.hub_revision
            )
            logger.info("Published as %s", url)
    return results


def _train(
    args: TrainingArguments, splits: Splits, accelerator: Accelerator, output: OutputFolder
) -> Results:
    task = ParsingTask(args, splits, accelerator.num_processes)
    args = dataclasses.replace(task.args, mixed_precision=accelerator.mixed_precision)
    settings = {name: _without_folder(name, value) for name, value in args.settings().items()}
    identity = {
        "the training data": fingerprint(splits.train),
        "the validation data": fingerprint(splits.validation),
        "the number of processes": accelerator.num_processes,
        **settings,
    }
    if args.from_pretrained:  # its vocabularies decide those of the run
        vocabularies = json.dumps([v.entries for v in task.tokenizer.vocabularies[:3]])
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

    def finish() -> Results:
        parser = load_parser(output.path)  # the figures are those of the files as saved
        results = {
            name: score_parser(parser, pairs, database=splits.database, bleu=splits.bleu)[0]
            for name, pairs in (("validation", splits.validation), ("test", splits.test))
            if pairs
        }
        record = {
            "data": splits.description | {"pairs": f"{task.train_size:,}"},
            "results": results,
            "settings": settings,
            "parameters": parser.model.num_parameters(),
            **_circumstances(accelerator, progress),
        }
        output.finish(record, str(make_card(parser.model.config, record)))
        logger.info("Saved the weights of epoch %d in %s", progress.best_epoch, output.path)
        return results

    return on_main(accelerator, finish)


def _without_folder(name: str, value: Any) -> Any:
    """A setting as a published card may show it, which is without the folders of this machine."""
    is_path = "is_path" in TrainingArguments.__dataclass_fields__[name].metadata
    return Path(value).resolve().name if is_path and value and Path(value).exists() else value


def _circumstances(accelerator: Accelerator, progress: Progress) -> dict[str, Any]:
    if accelerator.device.type == "cuda":
        hardware = torch.cuda.get_device_name(accelerator.device)
    else:
        info = Path("/proc/cpuinfo")
        model = re.search(r"model name\s*: (.+)", info.read_text() if info.exists() else "")
        threads = torch.get_num_threads()
        name = model[1] if model else platform.machine()
        hardware = f"{threads} thread{'s' * (threads > 1)} of a CPU ({name})"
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
