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
    "model.safetensors",
    "tokenizer_config.json",
    "vocab.json",
)


def ship_card(run: Path) -> str:
    """Returns the name of the run's corpus."""
    name = json.loads((run / "training_run.json").read_text("utf-8"))["data"]["id"]
    shutil.copyfile(run / "README.md", ROOT / "model_cards" / f"{name}.md")
    return name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="the output folder of `c2f train --corpus NAME`")
    parser.add_argument("--weights", action="store_true", help="ship the checkpoint in the package")
    args = parser.parse_args()

    name = ship_card(args.run)
    if args.weights:
        shipped = ROOT / "c2f_hf" / "checkpoints" / name
        shutil.rmtree(shipped, ignore_errors=True)
        shipped.mkdir(parents=True)
        for file in CHECKPOINT_FILES:
            shutil.copyfile(args.run / file, shipped / file)
        # Links keep the checkpoint's code current. A wheel holds copies in their place.
        for module in args.run.glob("*.py"):
            (shipped / module.name).symlink_to(Path("..", "..", "parser", module.name))


if __name__ == "__main__":
    main()
