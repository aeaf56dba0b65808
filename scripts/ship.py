"""Copy a finished run into the repository: its card, and with --weights its checkpoint too."""

import argparse
import json
import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CHECKPOINT_FILES = (
    "README.md",
    "config.json",
    "generation_config.json",
    "graphs.json",
    "model.safetensors",
    "tokenizer_config.json",
    "vocab.json",
)


def ship_card(run: Path) -> str:
    """Returns the name of the run's corpus."""
    name = json.loads((run / "training_run.json").read_text("utf-8"))["data"]["id"]
    shutil.copyfile(run / "README.md", ROOT / "model_cards" / f"{name}.md")
    return name


def trace_again() -> None:
    from c2f_hf import C2FForSemanticParsing
    from c2f_hf.modeling.graphs import trace

    for config in ROOT.glob("c2f_hf/checkpoints/*/config.json"):
        settings = C2FForSemanticParsing.config_class.from_pretrained(config.parent)
        for name, content in trace(C2FForSemanticParsing, settings).graphs.files().items():
            config.with_name(name).write_bytes(content)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("run", type=Path, nargs="?", help="the output of `c2f train --corpus NAME`")
    what.add_argument("--graphs", action="store_true", help="trace the shipped graphs again")
    parser.add_argument("--weights", action="store_true", help="ship the checkpoint in the package")
    args = parser.parse_args()

    if args.graphs:
        trace_again()
        return
    name = ship_card(args.run)
    if args.weights:
        shipped = ROOT / "c2f_hf" / "checkpoints" / name
        shutil.rmtree(shipped, ignore_errors=True)
        shipped.mkdir(parents=True)
        # Not the code: the build adds that, so that git needs no copy of the source.
        for path in [*(args.run / file for file in CHECKPOINT_FILES), *args.run.glob("*.onnx")]:
            shutil.copyfile(path, shipped / path.name)


if __name__ == "__main__":
    main()
