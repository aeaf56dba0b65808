"""A Gradio app in which one parses a request, edits the sketch, and sees it filled again."""

import os
from collections.abc import Sequence
from typing import Any

from ..checkpoint.locating import loading
from ..errors import InputError
from ..runtime.parser import Parser
from .explanation import explain
from .rendering import fragment


def build_demo(
    model: str | os.PathLike[str] = "django",
    *,
    revision: str | None = None,
    num_beams: int | None = None,
    examples: Sequence[str] | None = None,
    **kwargs: Any,
) -> Any:
    """A `gradio.Blocks` in which to try a parser, not yet launched.

    Args:
        model: A folder, a shipped name or a Hub id.
        revision: The branch, tag or commit of a Hub model.
        num_beams: The width of the search; 1 is greedy.
        examples: Requests to click. By default the `widget` of the model's card, or some that are
            made from its tools or from the database.
        kwargs: Further options of `explain`, such as `database`.
    """
    try:
        import gradio
    except ImportError:
        raise InputError("the demo needs Gradio: install c2f_hf[demo], or gradio") from None
    from .introduction import introduce

    parser = Parser.from_pretrained(model, revision=revision)
    options: dict[str, Any] = {"num_beams": num_beams, **kwargs}
    parser("", **options)  # so that a mistake in those shows now, and not on the page
    with loading(model, revision) as folder:
        introduction = introduce(parser, folder, options, has_examples=examples is not None)

    def show(text: str, sketch: str | None = None) -> tuple[str, str]:
        try:
            explanation = explain(parser, text or "", sketch=sketch or None, **options)
        except InputError as error:
            return sketch or "", fragment("message.html", message=error)
        return explanation.sketch, explanation.to_fragment()

    with gradio.Blocks(title="Coarse-to-Fine", analytics_enabled=False) as app:
        gradio.HTML(introduction.html, apply_default_css=False)
        with gradio.Row(elem_id="examples"):
            buttons = [
                gradio.Button(text, size="sm", min_width=240)
                for text in (introduction.examples if examples is None else examples)
            ]
        with gradio.Row(equal_height=True):
            request = gradio.Textbox(label="Request", max_lines=1, scale=5, autofocus=True)
            parse = gradio.Button("Parse", variant="primary")
        with gradio.Row(equal_height=True):
            hint = "The program's shape, with holes for values. Edit it, and fill it again."
            sketch = gradio.Textbox(label="Sketch", info=hint, max_lines=1, scale=5)
            refill = gradio.Button("Refill")
        outputs = [sketch, gradio.HTML(apply_default_css=False)]
        # No request is dropped, and all wait in one line, so the last one's answer stays.
        in_turn: dict[str, Any] = {"trigger_mode": "multiple", "concurrency_id": "parser"}
        gradio.on(
            [request.submit, parse.click], show, [request], outputs, api_name="parse", **in_turn
        )
        refills = [sketch.submit, refill.click]
        gradio.on(refills, show, [request, sketch], outputs, api_name="refill", **in_turn)
        for button in buttons:
            button.click(
                lambda text: (text, *show(text)),
                [button],
                [request, *outputs],
                api_visibility="undocumented",
                **in_turn,
            )
    return app
