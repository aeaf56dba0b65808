"""Coarse-to-Fine semantic parsing for Hugging Face transformers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wrapt import register_post_import_hook

if TYPE_CHECKING:
    from .data.pairs import load_pairs
    from .errors import InputError
    from .evaluation.metrics import ParsingMetric
    from .languages.registry import register_language
    from .modeling.configuration_c2f import C2FConfig
    from .modeling.modeling_c2f import C2FForSemanticParsing
    from .modeling.tokenization_c2f import C2FTokenizer
    from .pages.demo import build_demo
    from .pages.explanation import explain
    from .runtime.checkpoint import checkpoint_path
    from .runtime.parser import Parser
    from .text.language import Kind, Language, Split
    from .training.run import train

__version__ = "0.1.0"

# The public interface. Names load on first use, because transformers takes seconds to import.
_HOMES = {
    "C2FConfig": "modeling.configuration_c2f",
    "C2FForSemanticParsing": "modeling.modeling_c2f",
    "C2FTokenizer": "modeling.tokenization_c2f",
    "InputError": "errors",
    "Kind": "text.language",
    "Language": "text.language",
    "Parser": "runtime.parser",
    "ParsingMetric": "evaluation.metrics",
    "Split": "text.language",
    "build_demo": "pages.demo",
    "checkpoint_path": "runtime.checkpoint",
    "explain": "pages.explanation",
    "load_pairs": "data.pairs",
    "register_language": "languages.registry",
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
