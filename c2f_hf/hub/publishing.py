"""Publishing a checkpoint on the Hub, in one commit."""

import os
import re
import shlex
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from huggingface_hub import CommitOperationAdd, HfApi, get_token
from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import validate_repo_id

from ..errors import InputError, first_line
from ..runtime.checkpoint import locate
from ..runtime.hub_errors import hub_reason
from .cards import CARD_NAME, card_for_hub
from .loading import load_model


def check_access(repo_id: str) -> None:
    """Refuse a push that is bound to fail, before any time is spent on training."""
    try:
        validate_repo_id(repo_id)
    except HFValidationError as error:
        raise InputError(first_line(error)) from None
    if get_token() is None:
        raise InputError(
            f"pushing to {repo_id} needs a token: run `hf auth login`, or set HF_TOKEN"
        )
    try:
        user = HfApi().whoami()
    except Exception as error:  # the client's transport errors share no base class with its own
        raise InputError(
            f"can't log in to the Hub to push {repo_id}: {hub_reason(error)}"
        ) from error
    owner = repo_id.rpartition("/")[0] or user["name"]
    if not _may_write(user, owner, f"{owner}/{repo_id.rpartition('/')[2]}"):
        raise InputError(
            f"the token can't write to {repo_id}: it is read-only, or not for {owner}. "
            "Make one with write access at https://huggingface.co/settings/tokens"
        )


def _may_write(user: Mapping[str, Any], owner: str, repo_id: str) -> bool:
    """False if the Hub's description of the user and the token rules that out."""
    token = user.get("auth", {}).get("accessToken", {})
    if token.get("role") == "fineGrained":
        return any(
            any(re.fullmatch(r"repo\..*write", right) for right in scope.get("permissions", ()))
            and scope["entity"].get("name", owner).lower() in (owner.lower(), repo_id.lower())
            for scope in token.get("fineGrained", {}).get("scoped", ())
        )
    names = [own["name"].lower() for own in (user, *user.get("orgs", [{"name": owner}]))]
    return token.get("role") != "read" and owner.lower() in names


def push(
    checkpoint: str | os.PathLike[str],
    repo_id: str,
    *,
    private: bool = False,
    revision: str | None = None,
) -> str:
    """Upload weights, tokenizer, code and card, and return the commit's URL.

    The upload is a fresh save of the loaded checkpoint, so nothing else in its folder can leak.
    """
    model, tokenizer = load_model(checkpoint)
    card = Path(locate(checkpoint), CARD_NAME)
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        try:
            api = HfApi()
            full_id = api.create_repo(repo_id, private=private or None, exist_ok=True).repo_id
            if private and not api.model_info(full_id).private:
                raise InputError(f"{full_id} already exists and is public")
            if revision:
                api.create_branch(full_id, branch=revision, exist_ok=True)
            text = card_for_hub(card, model.config, full_id, revision)
            Path(folder, CARD_NAME).write_text(text, "utf-8")
            # Not `upload_folder`, which with Xet may spread the files over several commits.
            files = [CommitOperationAdd(path.name, path) for path in sorted(Path(folder).iterdir())]
            commit = api.create_commit(
                full_id, files, commit_message="Upload parser", revision=revision
            )
        except Exception as error:
            retry = ["c2f", "push", os.fspath(checkpoint), repo_id]
            retry += ["--private"] * private + (["--revision", revision] if revision else [])
            raise InputError(
                f"the upload failed ({hub_reason(error)}); the local checkpoint is whole, "
                f"so retry with: {shlex.join(retry)}"
            ) from error
    return commit.commit_url
