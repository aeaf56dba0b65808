"""Flags that several commands share."""

import argparse
import dataclasses
import typing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..runtime.carried_code import write_files
from ..training.arguments import flag_name

if TYPE_CHECKING:
    from ..data.pairs import Pairs

_METAVARS = {int: "N", float: "X"}


def add_fields(parser: argparse.ArgumentParser, arguments: type) -> None:
    """Add one flag for each field of a dataclass from `training.arguments`."""
    for field in dataclasses.fields(arguments):
        kind, *_ = typing.get_args(field.type) or (field.type,)
        options: dict[str, Any] = {
            key: field.metadata[key]
            for key in ("help", "choices", "required", "metavar")
            if key in field.metadata
        }
        if kind is bool:
            is_switch = field.default is False
            options["action"] = "store_true" if is_switch else argparse.BooleanOptionalAction
        else:
            options["type"] = kind
            if "choices" not in options:
                options.setdefault(
                    "metavar", _METAVARS.get(kind, field.name.split("_")[-1].upper())
                )
        parser.add_argument(flag_name(field.name), default=field.default, **options)


def add_checkpoint(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model", default="django", help="a folder, a Hub id or a shipped name (default: django)"
    )
    parser.add_argument("--revision", help="the branch, tag or commit of a Hub model")


def add_model(parser: argparse.ArgumentParser) -> None:
    """The flags of a command that parses."""
    add_checkpoint(parser)
    parser.add_argument(
        "--num-beams", type=int, metavar="N", help="the width of the search (default: the model's)"
    )


def add_database(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--database", metavar="FILE", help="a SQLite or CSV file that the queries are for"
    )


def add_parsing(parser: argparse.ArgumentParser, *, always_runs: bool = False) -> None:
    """The model, and the options of a `Parser` that `parsing_options` gathers."""
    parser.add_argument(
        "--min-confidence", type=float, metavar="X", help="below this, give no answer"
    )
    add_database(parser)
    if not always_runs:
        parser.add_argument(
            "--run", action="store_true", help="also run each query, read-only, and give its rows"
        )
    parser.add_argument("--tools", metavar="FILE", help="these tools instead of the stored ones")
    parser.add_argument("--now", metavar="TIME", help="what dates count from (default: the clock)")
    add_model(parser)


def parsing_options(args: argparse.Namespace) -> dict[str, Any]:
    names = ("num_beams", "min_confidence", "database", "run", "tools", "now")
    return {name: getattr(args, name) for name in names if name in args}


def read_file(path: str, args: argparse.Namespace) -> "Pairs":
    """Read pairs as the flags of `ReadingArguments` say."""
    from ..data.columns import Wanted
    from ..data.pairs import read_pairs

    return read_pairs(path, Wanted(args.utterance_column, args.target_column), args.encoding)


def write_file(path: str, text: str) -> None:
    """Whole or not at all, so that a full disk doesn't cost an earlier file of that name."""
    file = Path(path).expanduser()
    try:
        if file.exists() and not file.is_file():  # such as /dev/stdout
            file.write_text(text, "utf-8")
        else:
            write_files(file.resolve().parent, {file.resolve().name: text.encode()})
    except OSError as error:
        raise InputError(f"can't write {path}: {error.strerror}") from None
