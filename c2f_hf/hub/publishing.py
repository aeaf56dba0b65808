"""Publishing a checkpoint on the Hub, in one commit."""

import os
import shlex
import tempfile
from pathlib import Path

from huggingface_hub import CommitOperationAdd, HfApi

from ..checkpoint.hub_errors import hub_reason
from ..checkpoint.locating import CARD_NAME, locate
from ..errors import InputError
from .access import check_private
from .cards import card_for_hub
from .loading import load_model
from .screening import screen_copy


def push(
    checkpoint: str | os.PathLike[str],
    repo_id: str,
    *,
    public: bool = False,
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
        screen_copy(Path(folder), checkpoint)
        try:
            api = HfApi()
            full_id = api.create_repo(repo_id, private=not public, exist_ok=True).repo_id
            if not public:
                check_private(full_id)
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
            retry += ["--public"] * public + (["--revision", revision] if revision else [])
            raise InputError(
                f"the upload failed ({hub_reason(error)}); the local checkpoint is whole, "
                f"so retry with: {shlex.join(retry)}"
            ) from error
    return commit.commit_url
