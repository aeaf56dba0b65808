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


def trace_again() -> None:
    from c2f_hf import C2FForSemanticParsing
    from c2f_hf.modeling.onnx.graphs import can_have_graphs, trace

    for config in ROOT.glob("c2f_hf/checkpoints/*/config.json"):
        settings = C2FForSemanticParsing.config_class.from_pretrained(config.parent)
        settings.encoder_source = None  # the graphs run it, wherever its weights come from
        if config.with_name("graphs.json").exists() and can_have_graphs(settings):
            if not (traced := trace(C2FForSemanticParsing, settings)):
                raise SystemExit(f"{config.parent.name} could not be traced")
            for name, content in traced.graphs.files().items():
                config.with_name(name).write_bytes(content)


def leave_encoder_out(shipped: Path, name: str) -> None:
    """Have the checkpoint name its frozen encoder instead of holding it, to stay small."""
    from safetensors.numpy import load_file, save_file

    from c2f_hf import C2FConfig
    from c2f_hf.checkpoint.weights_file import seal
    from c2f_hf.training.start.encoder import REVISIONS

    source = {"name": name, "revision": REVISIONS[name]}
    config = json.loads((shipped / "config.json").read_text("utf-8")) | {"encoder_source": source}
    C2FConfig(**config).to_json_file(shipped / "config.json")
    weights = load_file(shipped / "model.safetensors")
    own = {key: weight for key, weight in weights.items() if ".transformer." not in key}
    save_file(own, shipped / "model.safetensors", {"format": "pt"})
    seal(shipped / "model.safetensors")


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
        optional = [
            *args.run.glob("*.onnx"),
            *args.run.glob("graphs.json"),
            *args.run.glob("tools.json"),
        ]
        # Not the code: the build adds that, so that git needs no copy of the source.
        for path in [*(args.run / file for file in CHECKPOINT_FILES), *optional]:
            shutil.copyfile(path, shipped / path.name)
        settings = json.loads((args.run / "training_run.json").read_text("utf-8"))["settings"]
        if settings.get("freeze_encoder"):
            leave_encoder_out(shipped, settings["encoder"])


if __name__ == "__main__":
    main()
