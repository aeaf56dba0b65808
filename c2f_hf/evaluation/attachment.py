"""Running a dependency parser over sentences, and scoring its arcs. Punctuation counts."""

from collections.abc import Sequence
from typing import Any

from ..readers.pairs import Pairs
from ..readers.treebank import trees
from ..text.language import share

_BATCH_SIZE = 32

Arcs = list[tuple[int, str]]  # each word's head, and the label of that arc


def find_arcs(model: Any, tokenizer: Any, sentences: Sequence[Sequence[str]]) -> list[Arcs]:
    order = sorted(range(len(sentences)), key=lambda row: len(sentences[row]))
    found: dict[int, Arcs] = {}
    for start in range(0, len(order), _BATCH_SIZE):
        rows = order[start : start + _BATCH_SIZE]
        inputs = tokenizer.pad(
            [tokenizer.encode_words(sentences[row]) for row in rows], return_tensors="pt"
        )
        found.update(zip(rows, model.arcs(**inputs.to(model.device)), strict=True))
    return [found[row] for row in range(len(sentences))]


def judged_arcs(treebank: Pairs, found: Sequence[Arcs]) -> list[tuple[bool, bool]]:
    """For each word, whether its head is right, and whether its label is too.

    A label's subtype, as in `nmod:poss`, is not compared, as in the CoNLL 2018 shared task.
    """
    rows = zip(trees(treebank), treebank.relations or (), found, strict=True)
    return [
        (head == wanted, head == wanted and label.split(":")[0] == relation.split(":")[0])
        for (_, heads), relations, arcs in rows
        for wanted, relation, (head, label) in zip(heads, relations, arcs, strict=True)
    ]


def score_trees(model: Any, tokenizer: Any, treebank: Pairs) -> tuple[dict[str, float], list[Arcs]]:
    """The metrics, and each sentence's arcs. There is no LAS unless both sides have labels."""
    found = find_arcs(model, tokenizer, [words for words, _ in trees(treebank)])
    judged = judged_arcs(treebank, found)
    uas, las = (round(100 * share(side), 2) for side in zip(*judged, strict=True))
    has_labels = model.config.relations and relations_of(treebank)
    return {"examples": len(treebank), "uas": uas} | ({"las": las} if has_labels else {}), found


def relations_of(treebank: Pairs) -> list[str]:
    return sorted({label for labels in treebank.relations or () for label in labels} - {"_"})
