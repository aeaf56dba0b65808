"""Coarse-to-Fine semantic parsing for Hugging Face transformers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wrapt import register_post_import_hook

if TYPE_CHECKING:
    from .data.pairs import load_pairs
    from .evaluation.metrics import ParsingMetric
    from .hub.loading import checkpoint_path
    from .pages.demo import build_demo
    from .pages.explanation import explain
    from .parser.configuration_c2f import C2FConfig
    from .parser.errors import InputError
    from .parser.language import Kind, Language, Split
    from .parser.languages import register_language
    from .parser.modeling_c2f import C2FForSemanticParsing
    from .parser.tokenization_c2f import C2FTokenizer
    from .training.run import train

__version__ = "0.1.0"

# The public interface. Names load on first use, because transformers takes seconds to import.
_HOMES = {
    "C2FConfig": "parser.configuration_c2f",
    "C2FForSemanticParsing": "parser.modeling_c2f",
    "C2FTokenizer": "parser.tokenization_c2f",
    "InputError": "parser.errors",
    "Kind": "parser.language",
    "Language": "parser.language",
    "ParsingMetric": "evaluation.metrics",
    "Split": "parser.language",
    "build_demo": "pages.demo",
    "checkpoint_path": "hub.loading",
    "explain": "pages.explanation",
    "load_pairs": "data.pairs",
    "register_language": "parser.languages",
    "train": "training.run",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__


# The Auto classes, the pipeline and the compiled decoder are registered as soon as transformers is
# imported, whether that happens before this package or after it.
register_post_import_hook(lambda _: import_module(".syntax", __name__), "transformers")
register_post_import_hook(lambda _: import_module(".compiled", __name__), "transformers")
