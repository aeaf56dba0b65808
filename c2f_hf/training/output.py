"""The output folder. Every write goes to a staging folder first, so a kill leaves whole files."""

import json
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor
from transformers.utils import CONFIG_NAME, SAFE_WEIGHTS_NAME

from ..checkpoint.carried_code import whole_code
from ..checkpoint.graph_files import INDEX_FILE, graph_file
from ..checkpoint.locating import CARD_NAME, LOG_NAME, RUN_NAME
from ..checkpoint.migrate import Origin, migrated_run
from ..errors import InputError, first_line
from ..modeling.one_stage import OneStage
from ..modeling.relation_reading import RelationStages
from ..text.codec import TOOLS_FILE, VOCAB_FILE
from .replacing import replace_together, settle

STATE_NAME = "training_state.safetensors"

_STAGING, _LOCK = ".staging", ".lock"
_GRAPH_FILES = [INDEX_FILE, *map(graph_file, (*RelationStages.steps, *OneStage.steps))]
_DAMAGE = OSError, SafetensorError, ValueError, KeyError, TypeError, AttributeError


class SavedState(NamedTuple):
    tensors: dict[str, Tensor]
    progress: dict[str, Any]


class OutputFolder:
    """Used by the main process only."""

    def __init__(self, path: str) -> None:
        self.path = Path(path).expanduser()
        self._lock = FileLock(self.path / _LOCK)
        self._identity: Mapping[str, Any] = {}
        self._replacing = False
        self._origin = Origin()

    def origin(self, *, resume: bool) -> Origin:
        """That of the run that will be resumed, or else a new one's. `recall` reports damage."""
        with suppress(*_DAMAGE):
            if resume and (run := self._saved_run()):
                _, self._origin = migrated_run(run)
        return self._origin

    def _saved_run(self) -> dict[str, Any] | None:
        if self._has(STATE_NAME):
            with safe_open(self.path / STATE_NAME, "pt") as file:
                return json.loads(file.metadata()["run"])
        return (
            json.loads((self.path / RUN_NAME).read_text("utf-8")) if self._has(RUN_NAME) else None
        )

    def claim(self, *, resume: bool, overwrite: bool, has_tools: bool = False) -> None:
        """Take the folder for this run, unless that would destroy something unasked."""
        with self._reporting_failure():
            self.path.mkdir(parents=True, exist_ok=True)
            try:
                self._lock.acquire(timeout=0)
            except Timeout:
                raise InputError(f"another run is training into {self.path}") from None
            settle(self.path)
        if resume and (self._has(STATE_NAME) or self._has(RUN_NAME)):
            return
        if overwrite:
            self._replacing = True
        elif self._has(STATE_NAME):
            raise InputError(
                f"{self.path} holds an unfinished run: add --resume to continue it, "
                "or --overwrite-output-dir to start again"
            )
        elif found := next(filter(self._has, _worth_keeping() + [TOOLS_FILE] * has_tools), None):
            raise InputError(
                f"{self.path} already has a {found}: add --overwrite-output-dir to replace it"
            )

    def release(self) -> None:
        if self._lock.is_locked:
            # Windows can't remove an open file, and there the lock does that as it is released.
            with suppress(OSError):
                (self.path / _LOCK).unlink()
            self._lock.release()

    def recall(self, identity: Mapping[str, Any]) -> SavedState | dict[str, Any] | None:
        """The state to resume from, the record of this run if it has finished, or None.

        `identity` is the data and settings of the run, and must match what was saved.
        """
        self._identity = identity
        try:
            if self._replacing or not (run := self._saved_run()):
                return None
            saved, _ = migrated_run(run)
            self._compare(saved["identity"])
            if not self._has(STATE_NAME):
                return saved
            with safe_open(self.path / STATE_NAME, "pt") as file:
                tensors = {name: file.get_tensor(name).clone() for name in file.offset_keys()}
            return SavedState(tensors, saved["progress"])
        except InputError as error:
            raise InputError(f"can't resume the run in {self.path}: {error}") from None
        except _DAMAGE as error:
            raise InputError(
                f"the saved run in {self.path} is damaged: {first_line(error)}"
            ) from None

    def _compare(self, saved: Mapping[str, Any]) -> None:
        differences = [
            f"{name} was {value}, and is now {self._identity.get(name)}"
            for name, value in saved.items()
            if value != self._identity.get(name)
        ]
        if differences:
            raise InputError("; ".join(differences))

    def save_state(self, state: SavedState) -> None:
        run = {**self._origin.stamp, "identity": self._identity, "progress": state.progress}
        self.write(
            lambda folder: save_file(state.tensors, folder / STATE_NAME, {"run": json.dumps(run)})
        )

    def save_log(self, entries: list[dict[str, Any]]) -> None:
        if self._has(RUN_NAME):  # the log there is that of a model which has yet to be replaced
            return
        text = "".join(json.dumps(entry) + "\n" for entry in entries)
        self.write(lambda folder: (folder / LOG_NAME).write_text(text, "utf-8"))

    def finish(self, record: Mapping[str, Any], card: str) -> None:
        """Write the run's card and record, and drop its state."""

        def write(folder: Path) -> None:
            (folder / CARD_NAME).write_text(card, "utf-8")
            content = {**record, "identity": self._identity, **self._origin.stamp}
            (folder / RUN_NAME).write_text(json.dumps(content, indent=2) + "\n", "utf-8")

        self.write(write)
        (self.path / STATE_NAME).unlink(missing_ok=True)

    def write(self, fill: Callable[[Path], object]) -> None:
        """Let `fill` write files into an empty folder, then move those that changed into place."""
        staging = self.path / _STAGING
        shutil.rmtree(staging, ignore_errors=True)
        with self._reporting_failure():
            try:
                staging.mkdir()
                fill(staging)
                changed = self._flushed(staging)
            except BaseException:
                shutil.rmtree(staging, ignore_errors=True)
                raise
            if (staging / SAFE_WEIGHTS_NAME).exists():  # what described the old model goes with it
                stale = [name for name in _GRAPH_FILES if not (staging / name).exists()]
                changed += filter(self._has, [*stale, RUN_NAME, CARD_NAME])
                if changed != [SAFE_WEIGHTS_NAME]:
                    replace_together(self.path, staging, {*changed, CONFIG_NAME}, CONFIG_NAME)
                    changed = []
            for name in changed:
                (staging / name).replace(self.path / name)
            shutil.rmtree(staging)

    def _flushed(self, staging: Path) -> list[str]:
        """The names of the files that differ from the folder's, once they are on the disk."""
        changed = sorted(p.name for p in staging.iterdir() if not _same(p, self.path / p.name))
        for name in changed:
            with (staging / name).open("r+b") as file:
                os.fsync(file.fileno())
        return changed

    def _has(self, name: str) -> bool:
        return (self.path / name).exists()

    @contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        try:
            yield
        except (OSError, SafetensorError) as error:
            message = f"can't write to {self.path}: {first_line(error)}"
            if self._has(STATE_NAME):
                message += "; what was saved is intact, so fix that and add --resume"
            raise InputError(message) from None


def _worth_keeping() -> list[str]:
    """The files that a run would replace."""
    files = [SAFE_WEIGHTS_NAME, CONFIG_NAME, CARD_NAME, LOG_NAME, VOCAB_FILE]
    return [
        *files,
        *_GRAPH_FILES,
        *whole_code("json", "tools"),
        *whole_code("calls", "calls"),
        *whole_code("tables", "tables"),
    ]


def _same(new: Path, old: Path) -> bool:
    return (
        old.is_file()
        and old.stat().st_size == new.stat().st_size
        and old.read_bytes() == new.read_bytes()
    )
