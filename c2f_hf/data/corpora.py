"""The named corpora, described in `corpora.toml`."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError
from .download import corpus_file
from .pairs import Pairs, read_pairs
from .treebank import read_treebank

_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Corpus:
    name: str
    title: str
    credit: str
    splits: dict[str, Any]
    language: str | None = None
    layout: str = "pairs"  # or "treebank", or "labelled": lines of a label, a space and a text
    license: str | None = None
    parallel: list[str] | None = None
    database: str | None = None
    bleu: bool = False
    bundled: bool = False

    def load(self, split: str) -> Pairs:
        where = self.splits.get("dev" if split == "validation" else split)
        if where is None:
            raise InputError(f"{self.name} has no {split!r} split, only {', '.join(self.splits)}")
        if self.layout == "treebank":
            return read_treebank(corpus_file(where))
        if self.layout == "labelled":
            lines = corpus_file(where).read_text("utf-8").rstrip().split("\n")
            labels, _, texts = map(list, zip(*(line.partition(" ") for line in lines), strict=True))
            return Pairs(f"{self.name} {split}", list(range(1, len(lines) + 1)), texts, labels)
        if self.parallel is None:
            return read_pairs(_HERE / where if self.bundled else corpus_file(where))

        start, stop = where
        sides = []
        for path in map(corpus_file, self.parallel):
            lines = path.read_text("utf-8", "replace").rstrip().split("\n")
            if len(lines) < stop:
                raise InputError(f"{path} has {len(lines):,} lines, where {stop:,} are needed")
            sides.append([line.strip() for line in lines[start:stop]])
        return Pairs(f"{self.name} {split}", list(range(start + 1, stop + 1)), sides[0], sides[1])

    def database_file(self) -> Path | None:
        return corpus_file(self.database) if self.database else None


def _corpora() -> dict[str, Any]:
    return tomllib.loads((_HERE / "corpora.toml").read_text("utf-8"))


def get_corpus(name: str) -> Corpus:
    corpora = _corpora()
    if name not in corpora:
        raise InputError(f"unknown corpus {name!r}: choose from {', '.join(corpora)}")
    return Corpus(name, **corpora[name])


def load_treebank(name: str, encoding: str | None) -> tuple[Pairs, str]:
    """A CoNLL-U file or the training split of a named treebank, and its credit."""
    if Path(name).is_file() or _corpora().get(name, {}).get("layout") != "treebank":
        return read_treebank(name, encoding), ""
    corpus = get_corpus(name)
    return corpus.load("train"), f" Its trees were learned from {corpus.title}. {corpus.credit}"
