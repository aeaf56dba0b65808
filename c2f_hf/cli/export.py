"""Write a parser as a package that pip installs, and that needs neither torch nor transformers."""

import argparse
import shlex

from .flags import add_checkpoint


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_checkpoint(parser)
    parser.add_argument(
        "--output-dir", metavar="DIR", required=True, help="a new or empty folder for the package"
    )
    parser.add_argument("--name", required=True, help="the name under which it is imported")


def run(args: argparse.Namespace) -> int:
    from ..hub.packaging import export

    folder = export(args.model, args.output_dir, args.name, revision=args.revision)
    print(f"pip install {shlex.quote(str(folder))}")
    return 0
