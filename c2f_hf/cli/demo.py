"""Try a parser in the browser. The page is served to this computer only."""

import argparse

from ..errors import InputError, first_line
from ..training.arguments import ReadingArguments
from .flags import add_fields, add_parsing, parsing_options, read_file
from .ports import listen

_HOST = "127.0.0.1"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, help="default: the first free one from 7860")
    parser.add_argument(
        "--examples", metavar="FILE", help="pairs, some of whose requests are shown to be clicked"
    )
    add_parsing(parser, always_runs=True)
    add_fields(parser, ReadingArguments)


def run(args: argparse.Namespace) -> int:
    from ..pages.demo import build_demo
    from ..pages.introduction import MOST_EXAMPLES

    if args.port is not None:
        listen(_HOST, args.port).close()  # for its error, which is plainer than Gradio's
    examples = None
    if args.examples:
        texts = [text for text in read_file(args.examples, args).utterances if text]
        examples = texts[:: max(len(texts) // MOST_EXAMPLES, 1)][:MOST_EXAMPLES]
    app = build_demo(args.model, revision=args.revision, examples=examples, **parsing_options(args))
    from gradio.themes import Default

    try:
        _, url, _ = app.launch(
            server_name=_HOST,
            server_port=args.port,
            share=False,
            theme=Default(font=["system-ui"], font_mono=["monospace"]),  # no fonts from the web
            quiet=True,
            prevent_thread_lock=True,
        )
    except (OSError, OverflowError) as error:
        raise InputError(f"can't serve the demo ({first_line(error)}): try --port") from None
    print(url, flush=True)
    app.block_thread()
    return 0
