"""Serve a parser over HTTP, to any OpenAI client. If C2F_API_KEY is set, requests need that key."""

import argparse
import ipaddress
import logging
import os
from pathlib import Path

from ..errors import InputError
from .flags import add_hosts, add_parsing, parsing_options
from .ports import listen

logger = logging.getLogger(__name__)

_KEY_VARIABLE = "C2F_API_KEY"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="default: this computer only")
    parser.add_argument("--port", type=int, default=8000, help="default: 8000; 0 takes a free one")
    parser.add_argument(
        "--max-queue", type=int, default=256, metavar="N", help="requests that may wait or run"
    )
    parser.add_argument(
        "--log-requests", action="store_true", help="log each request's text and result"
    )
    add_hosts(parser)
    add_parsing(parser)


def run(args: argparse.Namespace) -> int:
    from ..runtime.parser import Parser

    try:
        from ..serving.app import Service
        from ..serving.batching import Batcher
        from ..serving.hosts import LOCAL_HOSTS
        from ..serving.listening import new_server, serve
    except ModuleNotFoundError as error:
        raise InputError(f"the server needs {error.name}: install c2f_hf[serve]") from None

    if args.max_queue < 1:
        raise InputError(f"--max-queue must be positive, not {args.max_queue}")
    with listen(args.host, args.port) as listener:
        parser = Parser.from_pretrained(args.model, revision=args.revision)
        defaults = parsing_options(args)
        if args.tools:
            from ..tools.tool_lists import read_tools

            defaults["tools"] = read_tools(args.tools)
        # So that a mistake in the flags shows now, and the first request finds everything loaded.
        is_schema_due = parser.codec.language.is_over_tables and not args.database
        is_bare = parser.codec.toolbox and not parser.codec.toolbox.tools and not args.tools
        first = parser(
            "" if is_bare else "hello",
            **defaults,
            schema="CREATE TABLE t (c)" if is_schema_due else None,
        )
        for tool, why in first.get("unusable_tools", {}).items():
            logger.warning("The tool %r is left out: %s", tool, why)
        folder = Path(args.model).expanduser()
        name = folder.resolve().name if folder.exists() else args.model
        key, address = os.environ.get(_KEY_VARIABLE, "").strip(), listener.getsockname()[0]
        if not key and not ipaddress.ip_address(address).is_loopback:
            logger.warning(
                "Warning: listening on %s with no API key, so anyone who can reach it may use it. "
                "Set %s to demand one.",
                address,
                _KEY_VARIABLE,
            )
        hosts = [] if args.host in LOCAL_HOSTS else [args.host]
        service = Service(Batcher(parser, defaults, args.max_queue), name, key, args.log_requests)
        serve(new_server(service.app(), [*hosts, *args.allow_host]), listener, "/v1")
    return 0
