"""Writing a parser as a package that pip installs, and that needs no torch."""

import json
import keyword
import os
import re
import shutil
import sys
import tempfile
from importlib.metadata import distribution
from pathlib import Path
from string import Template

from safetensors.numpy import save

from .. import __version__
from ..checkpoint.locating import GENERATION_FILE, loading
from ..checkpoint.provenance import CONFIG_FILE, TOKENIZER_FILE, WEIGHTS_FILE
from ..checkpoint.reading import read_config, read_weights, stored_graphs
from ..checkpoint.weights_file import seal
from ..errors import InputError
from ..runtime.parser import Parser
from ..text.codec import TOOLS_FILE, VOCAB_FILE, Codec
from .screening import screen_copy

_SOURCE = Path(__file__).parent.parent
_TEMPLATES = Path(__file__).with_name("package_template")
_FOLDERS = """files values text languages sql search schema tools tables checkpoint runtime
    serving""".split()
_FILES = "errors.py cli/__init__.py cli/flags.py cli/ports.py cli/serve.py cli/terminal.py".split()
_DATA = (CONFIG_FILE, GENERATION_FILE, TOKENIZER_FILE, VOCAB_FILE, TOOLS_FILE, WEIGHTS_FILE)
_NEEDED = ("numpy", "onnxruntime", "regex", "safetensors")
_SERVER = ("fastapi", "httpx", "prometheus-client", "python-dateutil", "uvicorn")
_FURTHER = """tokenizers sqlglot jsonschema dateutil inflection rapidfuzz text2num dateparser
    chardet""".split()
# The server's libraries, what all of them import in turn, and this package itself.
_ALSO_TAKEN = """fastapi httpx prometheus_client uvicorn annotated_doc annotated_types anyio certifi
    click flatbuffers google h11 httpcore idna opentelemetry packaging pip protobuf pydantic
    pydantic_core starlette typing_extensions typing_inspection c2f_hf""".split()


def export(
    model: str | os.PathLike[str],
    output_dir: str | os.PathLike[str],
    name: str,
    *,
    revision: str | None = None,
) -> Path:
    """Write the package into a new or empty folder, whole or not at all, and return the folder."""
    _check_name(name)
    folder = Path(output_dir).expanduser().resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{output_dir} already exists: name a new or empty folder")
    codec = Parser.from_pretrained(model, revision=revision).codec
    needed = further_libraries(codec) + ["tokenizers"] * ("pieces" in codec.extras)
    if not type(codec.language).__module__.startswith("c2f_hf."):
        raise InputError(f"{model} can't be exported, as its language's code is not part of c2f_hf")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            staging = Path(scratch, "package")
            _write_checkpoint(model, revision, staging / name / "checkpoint", Path(scratch, "new"))
            screen_copy(staging / name / "checkpoint", model)
            _write_code(staging, name, [*_NEEDED, *needed])
            folder.mkdir(exist_ok=True)
            for path in staging.iterdir():
                shutil.move(path, folder)
    except OSError as error:
        raise InputError(f"can't write {output_dir}: {error.strerror}") from None
    return folder


def further_libraries(codec: Codec) -> list[str]:
    """Those that a parser with this codec needs, and that transformers doesn't bring along."""
    is_foreign, has_tools = codec.reader.locale.language != "en", bool(codec.toolbox)
    has_tables = codec.language.is_over_tables
    has_dates = (
        has_tables
        or codec.language.reads_tools
        or (has_tools and bool(codec.toolbox.shapes.formats))
    )
    needs = {
        "sqlglot": codec.language.is_sql,
        "jsonschema": has_tools,
        "python-dateutil": has_tools or has_tables,
        "inflection": has_tools or has_tables,
        "rapidfuzz": has_tools or has_tables,
        "chardet": has_tables,
        "text2num": is_foreign and (has_dates or codec.reader.numbers != "off"),
        "dateparser": is_foreign and has_dates,
    }
    return [library for library, is_needed in needs.items() if is_needed]


def _check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z]([A-Za-z0-9_]*[A-Za-z0-9])?", name) or keyword.iskeyword(name):
        raise InputError(
            f"{name!r} can't name a package: use letters, digits and underscores, as in my_parser"
        )
    if name.lower() in {*sys.stdlib_module_names, *_NEEDED, *_FURTHER, *_ALSO_TAKEN}:
        raise InputError(f"{name!r} can't name a package, as it would hide another of that name")


def _write_checkpoint(
    model: str | os.PathLike[str], revision: str | None, target: Path, scratch: Path
) -> None:
    """Only what `Parser` reads, and the card, so nothing else in the model's folder can leak."""
    with loading(model, revision) as source:
        graphs = stored_graphs(source)
    if graphs is None:
        from .loading import save_with_graphs

        save_with_graphs(source, scratch)
        if (graphs := stored_graphs(scratch)) is None:
            raise InputError(
                f"{model} can't be exported, as only torch runs it: "
                "it has syntax, or an encoder that is not a BERT or that it doesn't hold, "
                "or this torch can't trace its graphs"
            )
    target.mkdir(parents=True)
    for name in (*_DATA, "README.md"):
        if found := next((f / name for f in (scratch, source) if (f / name).exists()), None):
            shutil.copyfile(found, target / name)
    for name, content in graphs.files().items():
        (target / name).write_bytes(content)
    _add_encoder(target)


def _add_encoder(checkpoint: Path) -> None:
    """An exported parser downloads nothing, so it holds the encoder that its source names."""
    if (config := read_config(checkpoint)).pop("encoder_source", None):
        weights = dict(read_weights(checkpoint))
        (checkpoint / WEIGHTS_FILE).write_bytes(save(weights, {"format": "pt"}))
        seal(checkpoint / WEIGHTS_FILE)
        (checkpoint / CONFIG_FILE).write_text(json.dumps(config, indent=2), "utf-8")


def _write_code(root: Path, name: str, needed: list[str]) -> None:
    modules = (path for folder in _FOLDERS for path in (_SOURCE / folder).rglob("*.py"))
    for path in (*map(_SOURCE.joinpath, _FILES), *modules):
        copy = root / name / path.relative_to(_SOURCE)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    installed = distribution("c2f_hf")
    lines = installed.requires or ()
    bounded = {re.split(r"[^\w-]", line)[0]: line.partition(";")[0] for line in lines}
    values = {
        "name": name,
        "version": __version__,
        "python": f"{sys.version_info.major}.{sys.version_info.minor}",
        "dependencies": [bounded[library] for library in sorted(needed)],
        "serve": [bounded[library] for library in _SERVER],
    }
    places = {
        "init": f"{name}/__init__.py",
        "main": f"{name}/__main__.py",
        "pyproject": "pyproject.toml",
        "readme": "README.md",
        "dockerfile": "Dockerfile",
    }
    for template, place in places.items():
        text = Template((_TEMPLATES / f"{template}.txt").read_text("utf-8")).substitute(values)
        (root / place).write_text(text, "utf-8")
    (root / "LICENSE").write_text(installed.read_text("licenses/LICENSE") or "", "utf-8")
    (root / name / "py.typed").touch()
