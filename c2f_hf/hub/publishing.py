"""Publishing a checkpoint on the Hub, in one commit."""

import os
import shlex
import tempfile
from pathlib import Path

from huggingface_hub import HfApi, get_token
from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import validate_repo_id

from ..errors import InputError, first_line
from ..runtime.checkpoint import locate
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
        HfApi().whoami()
    except Exception as error:  # the client's transport errors share no base class with its own
        raise InputError(
            f"can't log in to the Hub to push {repo_id}: {first_line(error)}"
        ) from error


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
            commit = api.upload_folder(
                repo_id=full_id,
                folder_path=folder,
                revision=revision,
                commit_message="Upload parser",
            )
        except Exception as error:
            retry = ["c2f", "push", os.fspath(checkpoint), repo_id]
            retry += ["--private"] * private + (["--revision", revision] if revision else [])
            raise InputError(
                f"the upload failed ({first_line(error)}); the local checkpoint is whole, "
                f"so retry with: {shlex.join(retry)}"
            ) from error
    return commit.commit_url
