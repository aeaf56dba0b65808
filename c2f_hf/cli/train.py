"""Train a parser on a file of pairs, a named corpus or a Hub dataset."""

import argparse
import json
import os

from ..training.arguments import TrainingArguments
from .flags import add_fields


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_fields(parser, TrainingArguments)
    for precision in ("bf16", "fp16"):
        parser.add_argument(
            f"--{precision}",
            dest="mixed_precision",
            action="store_const",
            const=precision,
            help=f"short for --mixed-precision {precision}",
        )


def run(args: argparse.Namespace) -> int:
    from ..training.settling import settled

    settled(TrainingArguments(**vars(args)))
    import torch

    from ..training.run import train

    try:
        results = train(**vars(args))
    finally:
        if torch.distributed.is_initialized():
            torch.distributed.destroy_process_group()
    if os.environ.get("RANK", "0") == "0":
        print(json.dumps(results))
    return 0
