"""Model cards, generated from the record of a training run."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCard, ModelCardData

from ..checkpoint.locating import shipped_names
from ..errors import MAX_CHARACTERS, MAX_WORDS
from ..evaluation.names import METRIC_NAMES
from ..modeling.configuration_c2f import TASK, BaseConfig

_TEMPLATE = Path(__file__).with_name("card_template.md")
_LOCAL_MODEL = 'model=".",  # this checkpoint\'s folder'
_TASKS = {
    "c2f-tree-classifier": "text-classification",
    "c2f-dependency-parser": "dependency-parsing",
}


def make_card(config: BaseConfig, run: Mapping[str, Any] | None = None) -> ModelCard:
    """A card for a model; `run` is the content of its `training_run.json`, if it has one."""
    data = run["data"] if run else {}
    results = run["results"] if run else {}
    task = _TASKS.get(config.model_type, TASK)
    options = getattr(config, "language_options", None) or {}
    metadata = ModelCardData(
        library_name="transformers",
        license=data.get("license"),
        base_model=run.get("base_model") if run else None,
        datasets=data.get("datasets"),
        tags=[task, "coarse-to-fine", "custom_code" if config.carries_code else "spigot"],
        model_name=f"c2f-{data['id'].rpartition('/')[2]}" if run else None,
        widget=[{"text": text} for text in data.get("requests") or ()] or None,
        eval_results=[
            EvalResult(
                task_type=task,
                dataset_type=data["id"],
                dataset_name=data["title"],
                dataset_split=split,
                metric_type=metric,
                metric_name=METRIC_NAMES[metric],
                metric_value=value,
            )
            for split, scores in results.items()
            for metric, value in scores.items()
            if metric in METRIC_NAMES
        ]
        or None,
    )
    reported = {
        key: name for key, name in METRIC_NAMES.items() if any(key in s for s in results.values())
    }
    return ModelCard.from_template(
        metadata,
        template_path=str(_TEMPLATE),
        config=config,
        task=task,
        has_tables="tables" in options,
        has_schema=bool(options.get("tables")),
        run=run,
        metrics=reported,
        local_model=_LOCAL_MODEL,
        max_words=f"{MAX_WORDS:,}",
        max_characters=f"{MAX_CHARACTERS:,}",
        text=_as_text,
    )


def is_hub_id(name: str | None) -> bool:
    """Whether a model or a dataset was loaded from the Hub, so that a card may link to it."""
    return bool(name) and name not in shipped_names() and not Path(str(name)).expanduser().exists()


def card_for_hub(path: Path, config: BaseConfig, repo_id: str, revision: str | None) -> str:
    """The checkpoint's card, with its owner's edits, and its snippet loading from the Hub."""
    text = path.read_text("utf-8") if path.is_file() else str(make_card(config))
    where = f'model="{repo_id}",' + (f"\n    revision={revision!r}," if revision else "")
    return text.replace(_LOCAL_MODEL, where)


def _as_text(value: object) -> str:
    """A user's text, such as a file name, made inert in Markdown."""
    return re.sub(
        r"[\\`*\[\]<>&|#$~!{}]|\b_|_\b", lambda c: f"&#{ord(c[0])};", " ".join(str(value).split())
    )
