"""Saving more with a config, a model or a tokenizer than transformers itself would."""

import os
from pathlib import Path
from typing import Any

from ..checkpoint.carried_code import carried_code, write_files


class PrivateByDefault:
    """A repository that its methods create is private, unless they are given `private=False`."""

    def push_to_hub(self, repo_id: str, *, private: bool | None = True, **kwargs: Any) -> Any:
        """As in transformers."""
        return super().push_to_hub(repo_id, private=private, **kwargs)  # type: ignore[misc]

    def save_pretrained(self, save_directory: Any, *args: Any, **kwargs: Any) -> Any:
        """As in transformers."""
        if kwargs.get("push_to_hub"):
            kwargs.setdefault("private", True)
        return super().save_pretrained(save_directory, *args, **kwargs)  # type: ignore[misc]


class CarriesCode:
    """Its `save_pretrained` also writes the code that loads it without the package."""

    carries_code = True
    source_file = ""  # of the class, from which imports are followed

    def registered_modules(self) -> list[str]:
        """Those of the registry that it needs."""
        return []

    def own_files(self) -> dict[str, bytes]:
        """What is saved besides transformers' files, by name."""
        entry = Path(self.source_file)
        return dict(carried_code(entry, *self.registered_modules())) if self.carries_code else {}

    def save_pretrained(
        self, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any
    ) -> Any:
        """As in transformers, with the code, and for a model with the graphs that `Parser` runs."""
        if kwargs.get("is_main_process", True) and not os.path.isfile(save_directory):
            write_files(save_directory, self.own_files())
        return super().save_pretrained(save_directory, *args, **kwargs)  # type: ignore[misc]

    def _get_files_timestamps(self, working_dir: str | os.PathLike[str]) -> dict[str, float]:
        """With `push_to_hub=True`, transformers uploads only the files that this leaves out."""
        known, saved = super()._get_files_timestamps(working_dir), self.own_files()  # type: ignore[misc]
        return {name: time for name, time in known.items() if name not in saved}

    @classmethod
    def register_for_auto_class(cls, auto_class: object = None) -> None:
        """Nothing to do, as the code is always saved. transformers could not follow its imports."""
