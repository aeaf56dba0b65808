"""Whether a push to the Hub could succeed, and would go where the user means it to."""

import re
from collections.abc import Mapping
from typing import Any

from huggingface_hub import HfApi, get_token
from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError
from huggingface_hub.utils import validate_repo_id

from ..checkpoint.hub_errors import hub_reason
from ..errors import InputError, first_line


def check_access(repo_id: str, *, public: bool) -> None:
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
    if not _may_write(user, owner, full_id := f"{owner}/{repo_id.rpartition('/')[2]}"):
        raise InputError(
            f"the token can't write to {repo_id}: it is read-only, or not for {owner}. "
            "Make one with write access at https://huggingface.co/settings/tokens"
        )
    if not public:
        check_private(full_id)


def check_private(repo_id: str) -> None:
    """A repository that doesn't exist yet will be private."""
    try:
        is_public = not HfApi().model_info(repo_id).private
    except RepositoryNotFoundError:
        return
    except Exception as error:
        raise InputError(f"can't tell whether {repo_id} is private: {hub_reason(error)}") from error
    if is_public:
        raise InputError(f"{repo_id} already exists and is public: add --public to push there")


def _may_write(user: Mapping[str, Any], owner: str, repo_id: str) -> bool:
    """False if the Hub's description of the user and the token rules that out."""
    token = user.get("auth", {}).get("accessToken", {})
    if token.get("role") == "fineGrained":
        return any(
            any(re.fullmatch(r"repo\..*write", right) for right in scope.get("permissions", ()))
            and scope["entity"].get("name", owner).lower() in (owner.lower(), repo_id.lower())
            for scope in token.get("fineGrained", {}).get("scoped", ())
        )
    names = [account["name"].lower() for account in (user, *user.get("orgs", [{"name": owner}]))]
    return token.get("role") != "read" and owner.lower() in names
