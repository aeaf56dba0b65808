"""Overwriting a model loses nothing, wherever it is stopped."""

import errno
import os
import shutil
from pathlib import Path

import pytest
from datasets import Dataset

from c2f_hf import InputError, train
from c2f_hf.training import output
from c2f_hf.training.replacing import replace_together, settle
from tests.support import PAIRS

OLD = {"config": "old", "weights": "old", "stale": "old", "mine": "mine"}
NEW = {"config": "new", "weights": "new", "extra": "new", "mine": "mine"}


def content(folder):
    return {path.name: path.read_text() for path in folder.glob("[a-z]*") if path.exists()}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "model/.new").mkdir(parents=True)
    for place, files in (("model", OLD), ("model/.new", NEW)):
        for name, text in files.items():
            (tmp_path / place / name).write_text(text)
    return tmp_path / "model"


def snapshots(folder, monkeypatch):
    """What a kill would leave, before each change that replacing makes, and at its end."""
    copies = []

    def copy():
        copies.append(folder.with_name(str(len(copies))))
        shutil.copytree(folder, copies[-1], symlinks=True)

    with monkeypatch.context() as patch:
        for name in ("replace", "unlink"):
            real = getattr(os, name)
            patch.setattr(os, name, lambda *a, real=real, **k: copy() or real(*a, **k))
        replace_together(folder, folder / ".new", {*OLD, *NEW} - {"mine"}, "config")
    return [*copies, folder]


def test_a_kill_leaves_the_old_files_or_the_new(folder, monkeypatch):
    copies = snapshots(folder, monkeypatch)
    found = [content(copy) for copy in copies]
    assert found == [OLD] * found.count(OLD) + [NEW] * found.count(NEW)
    assert found.count(OLD) > 4 < found.count(NEW)
    for copy, before in zip(copies, found, strict=True):
        settle(copy)
        assert content(copy) == before and not any(path.is_symlink() for path in copy.iterdir())


def test_without_links_no_mixture_has_a_config_and_the_new_stays_whole(folder, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "no links here")

    monkeypatch.setattr(Path, "symlink_to", refuse)
    for copy in snapshots(folder, monkeypatch):
        assert content(copy) in (OLD, NEW) or "config" not in content(copy)
        assert content(copy / ".new") == NEW
    assert content(folder) == NEW


@pytest.mark.parametrize("fails_in", ["save_file", "_same"])
def test_a_full_disk_costs_nothing_of_the_run_that_is_overwritten(
    fails_in, trained, tmp_path, monkeypatch
):
    folder, real = shutil.copytree(trained, tmp_path / "model"), getattr(output, fails_in)

    def full(*arguments):
        if fails_in == "save_file" or arguments[0].name == "model.safetensors":
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(*arguments)

    monkeypatch.setattr(output, fails_in, full)
    pairs = Dataset.from_list([{"utterance": u, "target": t} for u, t in PAIRS["json"]])
    with pytest.raises(InputError, match="No space left"):
        train(
            pairs, output_dir=folder, overwrite_output_dir=True, num_train_epochs=1, hidden_size=8
        )
    assert all(path.read_bytes() == (folder / path.name).read_bytes() for path in trained.iterdir())


def test_a_lock_that_cannot_be_removed_while_held_is_released(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError("in use by another process")

    first = output.OutputFolder(tmp_path)
    first.claim(resume=False, overwrite=False)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", refuse)
        first.release()
    second = output.OutputFolder(tmp_path)
    second.claim(resume=False, overwrite=False)
    second.release()
    assert not list(tmp_path.iterdir())
