"""Filling the templates so that users' text stays text."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

# Notebooks and Gradio look for formulas and templates inside HTML.
_ALSO_ESCAPED = {ord(character): f"&#{ord(character)};" for character in "${}`\\"}


def _as_text(value: object) -> Markup:
    return (
        value if isinstance(value, Markup) else Markup(str(escape(value)).translate(_ALSO_ESCAPED))
    )


_ENVIRONMENT = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    finalize=_as_text,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters["percent"] = lambda share: "<1%" if 0 < share < 0.005 else f"{share:.0%}"


def fragment(template: str, **values: Any) -> str:
    """HTML with its own styles, to be placed inside another page."""
    return _ENVIRONMENT.get_template(template).render(**values)


def page(title: str, body: str) -> str:
    """A whole page around a fragment. It runs no script and fetches nothing."""
    return fragment("page.html", title=title, body=Markup(body))
