"""Coarse-to-Fine semantic parsing for Hugging Face transformers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wrapt import register_post_import_hook

if TYPE_CHECKING:
    from .checkpoint.locating import checkpoint_path
    from .checkpoint.registry import register_language, register_schema_kind
    from .errors import InputError
    from .evaluation.metrics import ParsingMetric
    from .modeling.configuration_c2f import C2FConfig
    from .modeling.modeling_c2f import C2FForSemanticParsing
    from .modeling.tokenization_c2f import C2FTokenizer
    from .pages.demo import build_demo
    from .pages.explanation import explain
    from .readers.pairs import load_pairs
    from .runtime.parser import Parser
    from .schema.protocol import Extension, LinkedRequest, SchemaKind
    from .text.language import Kind, Language, Split
    from .training.run import train

__version__ = "0.1.0"

# The public interface. Names load on first use, because transformers takes seconds to import.
_HOMES = {
    "C2FConfig": "modeling.configuration_c2f",
    "C2FForSemanticParsing": "modeling.modeling_c2f",
    "C2FTokenizer": "modeling.tokenization_c2f",
    "Extension": "schema.protocol",
    "InputError": "errors",
    "Kind": "text.language",
    "Language": "text.language",
    "LinkedRequest": "schema.protocol",
    "Parser": "runtime.parser",
    "ParsingMetric": "evaluation.metrics",
    "SchemaKind": "schema.protocol",
    "Split": "text.language",
    "build_demo": "pages.demo",
    "checkpoint_path": "checkpoint.locating",
    "explain": "pages.explanation",
    "load_pairs": "readers.pairs",
    "register_language": "checkpoint.registry",
    "register_schema_kind": "checkpoint.registry",
    "train": "training.run",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__


# The Auto classes and the pipeline are registered as soon as transformers is imported, whether
# that happens before this package or after it.
register_post_import_hook(lambda _: import_module(".syntax", __name__), "transformers")


def _read_through_torch(folder: Any) -> Any:
    return import_module(".hub.loading", __name__).parts_through_torch(folder)


# `Parser` comes before torch on the map, so it is handed the way to a checkpoint with no graphs.
register_post_import_hook(
    lambda loading: loading.readers_without_graphs.append(_read_through_torch),
    f"{__name__}.runtime.loading",
)
