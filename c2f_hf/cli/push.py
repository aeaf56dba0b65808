"""Publish a checkpoint on the Hub: weights, tokenizer, code and card, in one commit."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "checkpoint", metavar="DIR", help="a checkpoint's folder, or a shipped name"
    )
    parser.add_argument(
        "repo_id", metavar="REPO", help="the repository, created if it doesn't exist"
    )
    parser.add_argument("--private", action="store_true", help="make the repository private")
    parser.add_argument("--revision", help="publish to this branch")


def run(args: argparse.Namespace) -> int:
    from ..hub.publishing import check_access, push

    check_access(args.repo_id)
    print(push(args.checkpoint, args.repo_id, private=args.private, revision=args.revision))
    return 0
