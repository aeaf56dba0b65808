"""The tables of `docs/results.md` on the dependency parser, and on tasks that train through it."""

import random
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

from runs import Record, Runs, kept, minutes, summary, table
from ship import ship_card

from c2f_hf.data.corpora import get_corpus
from c2f_hf.evaluation.attachment import find_arcs, score_trees
from c2f_hf.hub.loading import load_model
from c2f_hf.syntax.modeling_syntax import tree_layer_of
from c2f_hf.syntax.tokenization_syntax import split_words

EWT, SST = "--corpus=ewt", "--corpus=sst2"
ESTIMATORS = {
    "Pipeline": "pipeline",
    "Straight-through": "straight-through",
    "Structured attention": "attention",
    "SPIGOT": "spigot",
}
LEARNING_RATES = (1e-3, 3e-3)
FEW_ROWS, FEW_EPOCHS = 500, 15
LABELS_SHOWN = 3


def dependencies(runs: Runs) -> str:
    records = runs.start(EWT, (0,))()
    ship_card(records[0]["path"])
    scores = [summary(records, "results", "test", metric) for metric in ("uas", "las")]
    return table(["UAS", "LAS", "Minutes"], [[*scores, minutes(records)]])


def estimators(runs: Runs) -> str:
    (parser,) = runs.start(EWT, (0,))()
    trees = f"--tree-parser={parser['path'].name} --treebank=ewt"
    arms = {"No syntax": ""} | {name: f"--syntax={own} {trees}" for name, own in ESTIMATORS.items()}
    rows = []
    for size, data in {"All": SST, str(FEW_ROWS): _few_rows(runs)}.items():
        grids = {
            name: {rate: f"{data} {flags} --learning-rate={rate}" for rate in LEARNING_RATES}
            for name, flags in arms.items()
        }
        tried = {own: runs.start(own, (0,)) for grid in grids.values() for own in grid.values()}
        dev = {own: wait()[0]["results"]["validation"]["accuracy"] for own, wait in tried.items()}
        rates = {name: max(grid, key=lambda r: dev[grid[r]]) for name, grid in grids.items()}
        started = {name: runs.start(grids[name][rate]) for name, rate in rates.items()}
        for name, wait in started.items():
            records = wait()
            right = [summary(records, "results", own, "accuracy") for own in ("validation", "test")]
            moved = _movement(records, parser) if arms[name] else [""] * 3
            rows.append([size, name, f"{rates[name]:g}", *right, *moved])
            if data == SST and not arms[name]:
                ship_card(records[0]["path"])
    header = "Rows", "Estimator", "Learning rate", "Dev", "Test"
    return table([*header, "Change in UAS", "Arcs changed", "Most often"], rows)


def _few_rows(runs: Runs) -> str:
    """The flags for a sample of SST-2, with its whole dev and test splits."""
    flags = f"--task=classification --num-train-epochs={FEW_EPOCHS} --dropout=0.4"
    for split in ("train", "validation", "test"):
        pairs = get_corpus("sst2").load(split)
        if split == "train":
            pairs = pairs.select(random.Random(0).sample(range(len(pairs)), FEW_ROWS))
        pairs.to_dataset().to_json(runs.folder / f"{split}.jsonl")
        flags += f" --{split}-file={split}.jsonl"
    return flags


def _movement(records: list[Record], parser: Record) -> list[str]:
    moves = [
        kept(Path(f"{own['path']}-arcs.json"), partial(_compared, own["path"], parser["path"]))
        for own in records
    ]
    before = parser["results"]["validation"]["uas"]
    labels = sum((Counter(move["changed"]) for move in moves), Counter[str]())
    return [
        summary([move["uas"] - before for move in moves]),
        summary([100 * sum(move["changed"].values()) / move["arcs"] for move in moves]),
        ", ".join(
            f"`{label}` {100 * count / labels.total():.0f}"
            for label, count in labels.most_common(LABELS_SHOWN)
        ),
    ]


def _compared(classifier: Path, parser: Path) -> dict[str, Any]:
    """A classifier's UAS on EWT's dev split, and its arcs in SST-2's that aren't the parser's."""
    model, tokenizer = load_model(parser)
    sentences = list(map(split_words, get_corpus("sst2").load("dev").utterances))
    before = [arc for tree in find_arcs(model, tokenizer, sentences) for arc in tree]
    model.tree_layer = tree_layer_of(load_model(classifier)[0])
    after = [head for tree in find_arcs(model, tokenizer, sentences) for head, _ in tree]
    changed = [label for (old, label), new in zip(before, after, strict=True) if old != new]
    uas = score_trees(model, tokenizer, get_corpus("ewt").load("dev"))[0]["uas"]
    return {"uas": uas, "arcs": len(before), "changed": Counter(changed)}
