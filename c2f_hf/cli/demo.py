"""Try a parser in the browser. The page is served to this computer only."""

import argparse

from ..errors import InputError, first_line
from .flags import add_database, add_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, help="default: the first free one from 7860")
    add_database(parser)
    add_model(parser)


def run(args: argparse.Namespace) -> int:
    from ..pages.demo import build_demo

    app = build_demo(
        args.model, revision=args.revision, num_beams=args.num_beams, database=args.database
    )
    from gradio.themes import Default

    try:
        _, url, _ = app.launch(
            server_name="127.0.0.1",
            server_port=args.port,
            share=False,
            theme=Default(font=["system-ui"], font_mono=["monospace"]),  # no fonts from the web
            quiet=True,
            prevent_thread_lock=True,
        )
    except (OSError, OverflowError) as error:
        raise InputError(f"can't serve the demo: {first_line(error)}") from None
    print(url, flush=True)
    app.block_thread()
    return 0
