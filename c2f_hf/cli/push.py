"""Publish a checkpoint on the Hub: weights, tokenizer, code and card, in one commit."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "checkpoint", metavar="DIR", help="a checkpoint's folder, or a shipped name"
    )
    parser.add_argument(
        "repo_id", metavar="REPO", help="the repository, created if it doesn't exist"
    )
    visibility = parser.add_mutually_exclusive_group()
    visibility.add_argument("--private", action="store_true", help="the default")
    visibility.add_argument("--public", action="store_true", help="let the repository be public")
    parser.add_argument("--revision", help="publish to this branch")


def run(args: argparse.Namespace) -> int:
    from ..checkpoint.locating import locate
    from ..hub.access import check_access

    locate(args.checkpoint)
    check_access(args.repo_id, public=args.public)
    from ..hub.publishing import push

    print(push(args.checkpoint, args.repo_id, public=args.public, revision=args.revision))
    return 0
