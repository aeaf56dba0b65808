import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock

# Before any Hugging Face library reads them: no test may reach the real Hub or the user's cache.
_HOME = tempfile.TemporaryDirectory()
os.environ.update(
    HF_HOME=_HOME.name, HF_HUB_OFFLINE="1", OMP_NUM_THREADS="1", CUDA_VISIBLE_DEVICES=""
)
for variable in ("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_HUB_CACHE", "HF_MODULES_CACHE"):
    os.environ.pop(variable, None)

_STARTUP = Path(__file__).with_name("startup")
os.environ["PYTHONPATH"] = str(_STARTUP)
runpy.run_path(str(_STARTUP / "sitecustomize.py"))


def pytest_collection_modifyitems(items):
    """The slow folders go first, so that no worker is left with one of them at the end."""
    slow = "tools", "hub", "tables", "training"
    items.sort(key=lambda item: item.path.parent.name not in slow)


@pytest.fixture(scope="session")
def data_dir():
    if not os.environ.get("C2F_DATA_DIR"):
        pytest.skip("needs the public corpora: set C2F_DATA_DIR")
    return Path(os.environ["C2F_DATA_DIR"])


@pytest.fixture(scope="session")
def shared_path(tmp_path_factory, worker_id):
    """A temporary folder that all workers have in common."""
    own = tmp_path_factory.getbasetemp()
    return own if worker_id == "master" else own.parent


@pytest.fixture(scope="session")
def online(shared_path):
    """The environment of a process that may download the default encoder.

    Whether it can is asked of the Hub's own client, so that no fault of ours can cause a skip.
    """
    from c2f_hf.training.start.encoder import ENGLISH

    environment = {"HF_HUB_OFFLINE": "0", "HF_HOME": str(shared_path / "downloads")}
    code = f"import huggingface_hub as hub; hub.hf_hub_download({ENGLISH!r}, 'config.json')"
    if subprocess.run([sys.executable, "-c", code], env=os.environ | environment).returncode:
        pytest.skip(f"needs to download {ENGLISH}")
    return environment


@pytest.fixture
def downloaded(online, monkeypatch):
    """Lets this process, which is offline, find the default encoder."""
    from c2f_hf.training.start.encoder import ENGLISH, REVISIONS

    cache = Path(online["HF_HOME"], "hub")
    code = (
        f"from c2f_hf.training.start.encoder import load_encoder as l; l({ENGLISH!r}, frozen=True)"
    )
    with FileLock(cache.parent.with_suffix(".lock")):
        if len([*cache.glob(f"*/snapshots/{REVISIONS[ENGLISH]}/*")]) < 4:
            subprocess.run([sys.executable, "-c", code], env=os.environ | online, check=True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(cache))


def _trained_once(folder, *data, threshold=None, **settings):
    from c2f_hf import C2FConfig, train

    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "README.md").exists():
            train(*data, output_dir=folder, **settings)
            C2FConfig.from_pretrained(folder, min_confidence=threshold).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def trained_with_tools(shared_path):
    """The folder of a small parser for the tools of `tests/tools/support.py`, with no encoder.

    No pairs are held out to calibrate it, so it is set to give its best guess.
    """
    from tests.tools.support import NOW, PAIRS, SMALL, TOOLS, dataset

    settings = {"num_train_epochs": 24, "dropout": 0.15, "per_device_train_batch_size": 24}
    settings |= SMALL | {"tools": TOOLS, "now": NOW, "learning_rate": 1e-2, "keep_private": True}
    return _trained_once(shared_path / "with_tools", dataset(PAIRS), threshold=0, **settings)


@pytest.fixture(scope="session")
def trained(shared_path):
    """The folder of a small parser trained on the example corpus."""
    return _trained_once(
        shared_path / "trained",
        corpus="example",
        num_train_epochs=15,
        hidden_size=64,
        embedding_size=48,
        dropout=0.1,
        learning_rate=1e-2,
        recombination=0,
    )


@pytest.fixture(scope="session")
def django():
    """The shipped checkpoint's pipeline."""
    import transformers

    from c2f_hf import checkpoint_path

    return transformers.pipeline("semantic-parsing", model=checkpoint_path("django"))


@pytest.fixture(scope="session")
def parser():
    """The shipped checkpoint's `Parser`."""
    from c2f_hf import Parser

    return Parser.from_pretrained("django")


@pytest.fixture
def c2f(capsys):
    """Runs the command in this process, and returns its status, stdout and stderr."""
    from c2f_hf.cli import main

    def run(*arguments):
        capsys.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run
