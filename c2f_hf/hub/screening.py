"""Taking private entries out of a checkpoint that was saved with them, before it is shared."""

import json
import os
from pathlib import Path

from ..checkpoint.locating import SHIPPED, locate
from ..checkpoint.provenance import CONFIG_FILE
from ..checkpoint.reading import read_codec, read_config
from ..text.codec import VOCAB_FILE
from ..text.vocabulary import vocabulary_settings


def screen_copy(folder: Path, source: str | os.PathLike[str]) -> None:
    """Without its training data, only entries that look private by themselves can be told."""
    config = read_config(folder)
    if config["model_type"] != "c2f" or Path(locate(source)).parent == SHIPPED:
        return
    if (codec := read_codec(folder)).private is None:
        return
    codec = codec.screened()
    config |= vocabulary_settings(codec.vocabularies)
    (folder / VOCAB_FILE).write_text(json.dumps(codec.saved()) + "\n", "utf-8")
    (folder / CONFIG_FILE).write_text(json.dumps(config, indent=2) + "\n", "utf-8")
