"""Finding a checkpoint by name and loading it, with one clear error if that fails."""

import os
from pathlib import Path
from typing import Any

from transformers.utils import CONFIG_NAME

from ..parser.configuration_c2f import C2FConfig
from ..parser.errors import InputError, first_line
from ..parser.modeling_c2f import C2FForSemanticParsing
from ..parser.pipeline_c2f import SemanticParsingPipeline
from ..parser.tokenization_c2f import C2FTokenizer
from ..syntax import _MODELS

_SHIPPED = Path(__file__).parent.parent / "checkpoints"
_CLASSES: dict[str, Any] = {
    model.config_class.model_type: (model, tokenizer)
    for model, tokenizer in [(C2FForSemanticParsing, C2FTokenizer), *_MODELS]
}


def _shipped_names() -> list[str]:
    return sorted(path.parent.name for path in _SHIPPED.glob(f"*/{CONFIG_NAME}"))


def checkpoint_path(name: str = "django") -> str:
    """The folder of a checkpoint that ships with the package."""
    if name not in _shipped_names():
        raise InputError(f"no checkpoint {name!r} ships here, only {', '.join(_shipped_names())}")
    return str(_SHIPPED / name)


def locate(name: str | os.PathLike[str]) -> str:
    """What to give `from_pretrained` for a folder, a shipped name or a Hub id, in that order."""
    name, folder = os.fspath(name), Path(name).expanduser()
    if (folder / CONFIG_NAME).is_file():
        return str(folder)
    if name in _shipped_names():
        return checkpoint_path(name)
    if folder.exists():
        raise InputError(f"{name} is not a checkpoint: it has no {CONFIG_NAME}")
    if name.count("/") != 1 or name.startswith(("/", ".", "~")):
        shipped = ", ".join(_shipped_names())
        raise InputError(f"{name} is not a folder, a Hub id or a shipped checkpoint ({shipped})")
    return name


def load_model(name: str | os.PathLike[str], revision: str | None = None) -> tuple[Any, Any]:
    """Any model of this package and its tokenizer. The checkpoint's own code is never run."""
    path, options = locate(name), {"revision": revision or "main"}
    try:
        settings, _ = C2FConfig.get_config_dict(path, **options)
        if settings.get("model_type") not in _CLASSES:
            raise InputError("it is not a model of c2f_hf")
        model_class, tokenizer_class = _CLASSES[settings["model_type"]]
        model, report = model_class.from_pretrained(path, output_loading_info=True, **options)
        if report["missing_keys"]:
            raise InputError(f"its weights lack {min(report['missing_keys'])}")
        return model, tokenizer_class.from_pretrained(path, **options)
    except Exception as error:  # each library has errors of its own for a damaged file
        what = "the checkpoint" if Path(path).exists() else "a folder or a Hub model named"
        raise InputError(f"can't load {what} {name}: {first_line(error)}") from error


def load_parser(
    name: str | os.PathLike[str], revision: str | None = None
) -> SemanticParsingPipeline:
    """The pipeline for a checkpoint, on the CPU. It answers without waiting for a compiler."""
    model, tokenizer = load_model(name, revision)
    try:
        if not isinstance(model, C2FForSemanticParsing):
            raise InputError(f"it is a {type(model).__name__}, not a Coarse-to-Fine parser")
        model._may_compile = False
        return SemanticParsingPipeline(model=model, tokenizer=tokenizer, device="cpu")
    except InputError as error:
        raise InputError(f"can't use the checkpoint {name}: {error}") from None
