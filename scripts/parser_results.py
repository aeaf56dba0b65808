"""The tables of `docs/results.md` on semantic parsers. Each function gives one, with its method."""

import json
import shutil
import statistics
from functools import partial
from pathlib import Path
from typing import Any

import torch
from runs import SEEDS, Record, Runs, minutes, summary, table
from ship import ship_card

from c2f_hf import C2FConfig, C2FForSemanticParsing, Parser
from c2f_hf.corpora.download import corpus_file
from c2f_hf.corpora.named import get_corpus

DJANGO = "--corpus=django"
PUBLISHED = {"django": "74.1", "geo": "88.2", "atis": "87.7"}
RECIPES = {"geo": SEEDS, "atis": SEEDS, "geo_sql": SEEDS, "geo_funql": SEEDS, "conala": (0,)}
ABLATIONS = {
    "Coarse-to-Fine": "",
    "No sketch encoder": "--no-read-whole-sketch",
    "No copying": "--copy-mode=none",
    "Copying only unknown values": "--copy-mode=oov",
}
SHORT_DJANGO = f"{DJANGO} --num-train-epochs=4 --hidden-size=192 --dropout=0.25"
SHORT_GEO = "--corpus=geo --validation-share=0 --num-train-epochs=20 --dropout=0.25"
ENCODER = "--encoder=sentence-transformers/all-MiniLM-L6-v2 --freeze-encoder"
OFF_TOPIC = {"geo_sql": "Questions answered", "sst2": "Reviews answered"}


def recipes(runs: Runs) -> str:
    started = {
        name: runs.start(f"--corpus={name}", seeds, f"--corpus={name}")
        for name, seeds in RECIPES.items()
    }
    shipped = {name: runs.scores("django", DJANGO, k) for name, k in (("greedy", 1), ("beams", 5))}
    rows = [["`django`, the shipped checkpoint", *_scores("django", [shipped]), ""]]
    for name, wait in started.items():
        records = wait()
        how = ", by execution" if get_corpus(name).database else ""
        rows.append([f"`{name}`{how}", *_scores(name, records), minutes(records)])
        ship_card(records[0]["path"])
    header = "Greedy", "Five beams", "Dong & Lapata (2018)", "Well-formed", "Calibration error"
    return table(["Corpus", *header, "Minutes"], rows)


def _scores(name: str, records: list[Record]) -> list[str]:
    corpus = get_corpus(name)
    metric = "execution_accuracy" if corpus.database else "exact_match"
    right = [
        summary(records, search, metric)
        + (f" (BLEU {summary(records, search, 'bleu')})" if corpus.bleu else "")
        for search in ("greedy", "beams")
    ]
    others = [summary(records, "beams", key) for key in ("well_formed", "calibration_error")]
    return [*right, PUBLISHED.get(name, ""), *others]


def confidence(runs: Runs) -> str:
    runs.scores("django", DJANGO, 5)
    parser, own = Parser.from_pretrained("django"), get_corpus("django").load("test")
    results = zip(_read(runs.outputs("django", 5)), own.targets, strict=True)
    judged = [(r["confidence"], parser.codec.language.equal(r["output"], t)) for r, t in results]
    judged.sort(key=lambda pair: -pair[0])
    surer = statistics.mean(right for _, right in judged[: len(judged) // 2])
    off_topic: list[Any] = [
        parser(get_corpus(name).load("test").utterances, num_beams=5) for name in OFF_TOPIC
    ]
    rows = []
    for least in (0.5, 0.8):
        answered = [right for chance, right in judged if chance >= least]
        shares = [len(answered) / len(judged), statistics.mean(answered)]
        shares += [statistics.mean(r["confidence"] >= least for r in own) for own in off_topic]
        rows.append([str(least), *(f"{100 * share:.1f}" for share in shares)])
    return (
        f"With five beams, the shipped checkpoint is right on {surer:.1%} of the more confident "
        "half of Django's test\nsplit. Off topic, it is given geography questions (`geo_sql`) and "
        "film reviews (`sst2`):\n\n"
    ) + table(
        ["`min_confidence`", "Django answered", "Right among those", *OFF_TOPIC.values()], rows
    )


def beams(runs: Runs) -> str:
    corpus = "--corpus=geo_sql"
    arms = {"0.1": f"{corpus} --label-smoothing=0.1", "0.02": corpus}
    started = {name: runs.start(flags, test=corpus) for name, flags in arms.items()}
    rows = []
    for name, wait in started.items():
        records, changes = wait(), []
        for record in records:
            both = zip(*(_read(runs.outputs(record["path"], k)) for k in (1, 5)), strict=True)
            changes += [
                len(wide["sketch"].split()) - len(greedy["sketch"].split())
                for greedy, wide in both
                if greedy["output"] != wide["output"]
            ]
        right = [summary(records, search, "execution_accuracy") for search in ("greedy", "beams")]
        rows.append([name, *right, str(len(changes)), str(sum(k < 0 for k in changes))])
    header = (
        "Greedy",
        "Five beams",
        "Outputs that beams change, in all seeds",
        "Of those, shortened",
    )
    return table(["`--label-smoothing`", *header], rows)


def stages(runs: Runs) -> str:
    geo = "--corpus=geo --validation-share=0", "--corpus=geo"
    return _two_or_one(runs, {"Django": (DJANGO, DJANGO), "GEO": geo})


def few_stages(runs: Runs) -> str:
    few = "--encoder=none --validation-share=0 --train-file="
    arms = {"Django, 200 pairs": (few + runs.sample("django", "train", 200), DJANGO)}
    for domain in ("weather", "reminder"):
        train, test = (corpus_file(f"topv2/{domain}/{split}.jsonl") for split in ("train", "test"))
        shutil.copyfile(train, runs.folder / f"{domain}.jsonl")
        arms[f"TOPv2 {domain}"] = f"{few}{domain}.jsonl", f"--test-file={test}"
    return _two_or_one(runs, arms)


def _two_or_one(runs: Runs, arms: dict[str, tuple[str, str]]) -> str:
    """Each arm has its flags for training, and the flag for its test pairs."""
    start = partial(runs.start, only_beams=True)
    two = {name: start(flags, test=test) for name, (flags, test) in arms.items()}
    one = {
        name: start(f"{flags} {_one_stage_like(two[name]()[0])}", test=test)
        for name, (flags, test) in arms.items()
    }
    rows = []
    for name in arms:
        both = two[name](), one[name]()
        sizes = "; ".join(f"{records[0]['parameters'] / 1e6:.2f}" for records in both)
        right = [summary(records, "beams", "exact_match") for records in both]
        rows.append([name, *right, summary(both[0], "beams", "gold_sketch_accuracy"), sizes])
    header = "Two stages", "One stage", "Two, given the gold sketch", "Million parameters"
    return table(["Corpus", *header], rows)


def _one_stage_like(record: Record) -> str:
    """The flags for one stage with about as many parameters as this run has."""

    def excess(width: int) -> int:
        config = C2FConfig.from_pretrained(record["path"], one_stage=True, hidden_size=width)
        with torch.device("meta"):
            return abs(C2FForSemanticParsing(config).num_parameters() - record["parameters"])

    least = record["settings"]["hidden_size"]
    return f"--one-stage --hidden-size={min(range(least, 2 * least, 8), key=excess)}"


def ablations(runs: Runs) -> str:
    bases = {DJANGO: (SHORT_DJANGO, (0,)), "--corpus=geo": (SHORT_GEO, SEEDS)}
    started = {
        name: [
            runs.start(f"{base} {flags}", seeds, test, only_beams=True)
            for test, (base, seeds) in bases.items()
        ]
        for name, flags in ABLATIONS.items()
    }
    rows = [
        [
            name,
            flags and f"`{flags}`",
            *(summary(w(), "beams", "exact_match") for w in started[name]),
        ]
        for name, flags in ABLATIONS.items()
    ]
    return table(["Model", "Flag", "Django", "GEO"], rows)


def encoder(runs: Runs) -> str:
    (record,) = runs.start(f"{DJANGO} {ENCODER}", (0,), DJANGO)()
    scores = [summary([record], search, "exact_match") for search in ("greedy", "beams")]
    return table(["Greedy", "Five beams", "Minutes"], [[*scores, minutes([record])]])


def continuing(runs: Runs) -> str:
    (record,) = runs.start("--corpus=example --from-pretrained=django", (0,))()
    held = record["results"]["validation"]
    before, after = (runs.scores(model, DJANGO, 1, "dev") for model in ("django", record["path"]))
    return (
        "After `c2f train --corpus example --from-pretrained django`, greedy exact match is "
        f"{held['exact_match']:.1f} on the\nexample corpus's {held['examples']} held-out rows, and "
        f"on Django's dev split it goes from {before['exact_match']} to {after['exact_match']}."
    )


def _read(outputs: Path) -> list[Any]:
    with outputs.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


TABLES = recipes, confidence, beams, stages, few_stages, ablations, encoder, continuing
