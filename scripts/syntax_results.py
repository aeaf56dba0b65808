"""The tables of `docs/results.md` on the dependency parser, and on tasks that train through it."""

from collections import Counter
from functools import cache, partial
from pathlib import Path
from typing import Any

from runs import Record, Runs, kept, minutes, summary, table
from ship import ship_card

from c2f_hf.corpora.named import get_corpus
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
TREE_RATES = (1e-4, 1e-3)
FEW_ROWS, FEW_EPOCHS = 500, 15
LABELS_SHOWN = 3


def dependencies(runs: Runs) -> str:
    records = runs.start(EWT, (0,))()
    ship_card(records[0]["path"])
    scores = [summary(records, "results", "test", metric) for metric in ("uas", "las")]
    return table(["UAS", "LAS", "Minutes"], [[*scores, minutes(records)]])


def estimators(runs: Runs) -> str:
    (parser,), few = runs.start(EWT, (0,))(), _few_rows(runs)
    trees = f"--tree-parser={parser['path'].name} --treebank=ewt"
    grids = {
        name: {rate: f"--syntax={own} {trees} --tree-learning-rate={rate}" for rate in TREE_RATES}
        for name, own in ESTIMATORS.items()
    }
    tried = {own: runs.start(f"{few} {own}", (0,)) for g in grids.values() for own in g.values()}
    dev = {own: wait()[0]["results"]["validation"]["accuracy"] for own, wait in tried.items()}
    arms = {("No syntax", ""): ""}
    for name, grid in grids.items():
        rate, flags = max(grid.items(), key=lambda own: dev[own[1]])
        arms[name, f"{rate:g}"] = flags
    started = {
        (size, *arm): runs.start(f"{data} {flags}")
        for size, data in {str(FEW_ROWS): few, "All": SST}.items()
        for arm, flags in arms.items()
    }
    rows = []
    for (size, name, shown_rate), wait in started.items():
        records = wait()
        right = [summary(records, "results", own, "accuracy") for own in ("validation", "test")]
        moved = _movement(records, parser) if name in ESTIMATORS else [""] * 3
        rows.append([size, name, shown_rate, *right, *moved])
    ship_card(runs.start(SST, (0,))()[0]["path"])
    header = "Rows", "Estimator", "The parser's rate", "Dev", "Test"
    return table([*header, "Change in UAS", "Arcs changed", "Most often"], rows)


def _few_rows(runs: Runs) -> str:
    """The flags for a sample of SST-2, with its whole dev and test splits."""
    flags = f"--task=classification --num-train-epochs={FEW_EPOCHS}"
    flags += " --dropout=0.4 --learning-rate=3e-3"  # as in the recipe
    for split, rows in {"train": FEW_ROWS, "validation": None, "test": None}.items():
        flags += f" --{split}-file={runs.sample('sst2', split, rows)}"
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
    model.tree_layer = tree_layer_of(load_model(classifier)[0])
    before, after = _first_arcs(parser), _arcs(model, tokenizer)
    changed = [label for (old, label), (new, _) in zip(before, after, strict=True) if old != new]
    uas = score_trees(model, tokenizer, get_corpus("ewt").load("dev"))[0]["uas"]
    return {"uas": uas, "arcs": len(before), "changed": Counter(changed)}


@cache
def _first_arcs(parser: Path) -> list[tuple[int, str]]:
    return _arcs(*load_model(parser))


def _arcs(model: Any, tokenizer: Any) -> list[tuple[int, str]]:
    sentences = list(map(split_words, get_corpus("sst2").load("dev").utterances))
    return [arc for tree in find_arcs(model, tokenizer, sentences) for arc in tree]


TABLES = dependencies, estimators
