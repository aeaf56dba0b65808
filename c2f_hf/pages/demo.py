"""A Gradio app in which one parses a request, edits the sketch, and sees it filled again."""

import os
from typing import Any

from ..errors import InputError
from ..runtime.parser import Parser
from .explanation import explain
from .rendering import fragment


def build_demo(
    model: str | os.PathLike[str] = "django",
    *,
    revision: str | None = None,
    num_beams: int | None = None,
    database: str | os.PathLike[str] | None = None,
) -> Any:
    """A `gradio.Blocks` in which to try a parser, not yet launched.

    Args:
        model: A folder, a shipped name or a Hub id.
        revision: The branch, tag or commit of a Hub model.
        num_beams: The width of the search; 1 is greedy.
        database: A SQLite or CSV file that the queries are for.
    """
    try:
        import gradio
    except ImportError:
        raise InputError("the demo needs Gradio: install c2f_hf[demo], or gradio") from None
    parser = Parser.from_pretrained(model, revision=revision)
    options: dict[str, Any] = {"num_beams": num_beams, "database": database}
    parser("", **options)  # so that a mistake in those shows now, and not on the page

    def show(text: str, sketch: str | None = None) -> tuple[str, str]:
        try:
            explanation = explain(parser, text or "", sketch=sketch or None, **options)
        except InputError as error:
            return sketch or "", fragment("message.html", message=error)
        return explanation.sketch, explanation.to_fragment()

    with gradio.Blocks(title="Coarse-to-Fine", analytics_enabled=False) as app:
        gradio.Markdown("# Coarse-to-Fine")
        with gradio.Row(equal_height=True):
            request = gradio.Textbox(label="Request", max_lines=1, scale=5, autofocus=True)
            parse = gradio.Button("Parse", variant="primary")
        with gradio.Row(equal_height=True):
            hint = "Edit it, with spaces between its tokens, and fill it again."
            sketch = gradio.Textbox(label="Sketch", info=hint, max_lines=1, scale=5)
            refill = gradio.Button("Refill")
        outputs = [sketch, gradio.HTML(apply_default_css=False)]
        gradio.on([request.submit, parse.click], show, [request], outputs, api_name="parse")
        gradio.on(
            [sketch.submit, refill.click], show, [request, sketch], outputs, api_name="refill"
        )
    return app
