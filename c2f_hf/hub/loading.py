"""Loading a checkpoint into torch by its name, with one clear error if that fails."""

import os
from pathlib import Path
from typing import Any

from ..checkpoint.locating import loading
from ..checkpoint.provenance import CONFIG_FILE
from ..errors import InputError
from ..modeling.modeling_c2f import C2FForSemanticParsing
from ..modeling.pipeline_c2f import SemanticParsingPipeline
from ..modeling.tokenization_c2f import C2FTokenizer
from ..runtime.loading import Parts
from ..syntax import MODELS
from ..text.codec import reading_json

_CLASSES: dict[str, Any] = {
    model.config_class.model_type: (model, tokenizer)
    for model, tokenizer in [(C2FForSemanticParsing, C2FTokenizer), *MODELS]
}


def load_model(name: str | os.PathLike[str], revision: str | None = None) -> tuple[Any, Any]:
    """Any model of this package and its tokenizer. The checkpoint's own code is never run."""
    with loading(name, revision) as folder:
        return _read_model(folder)


def load_pipeline(name: str | os.PathLike[str]) -> SemanticParsingPipeline:
    """The pipeline for a checkpoint, on the CPU."""
    with loading(name) as folder:
        return _read_pipeline(folder)


def parts_through_torch(folder: Path) -> Parts:
    """What `Parser` is made of, for a checkpoint without graphs."""
    parser = _read_pipeline(folder).as_parser()
    return parser.codec, parser.grammar, parser.networks, parser.settings


def save_with_graphs(source: Path, target: Path) -> None:
    """Save a checkpoint again, in the newest format and in full precision."""
    model, tokenizer = load_model(source)
    model.float().save_pretrained(target)
    tokenizer.save_pretrained(target)


def _read_model(folder: Path) -> tuple[Any, Any]:
    with reading_json(folder / CONFIG_FILE) as config:
        if config.get("model_type") not in _CLASSES:
            raise InputError("it is not a model of c2f_hf")
    model_class, tokenizer_class = _CLASSES[config["model_type"]]
    model, report = model_class.from_pretrained(
        folder, output_loading_info=True, ignore_mismatched_sizes=True
    )
    if report["mismatched_keys"]:
        raise InputError("its config and its weights come from different runs")
    if report["missing_keys"]:
        raise InputError(f"its weights lack {min(report['missing_keys'])}")
    return model, tokenizer_class.from_pretrained(folder)


def _read_pipeline(folder: Path) -> SemanticParsingPipeline:
    model, tokenizer = _read_model(folder)
    if not isinstance(model, C2FForSemanticParsing):
        raise InputError(f"it is a {type(model).__name__}, not a Coarse-to-Fine parser")
    return SemanticParsingPipeline(model=model, tokenizer=tokenizer, device="cpu")
