"""Judging the `sql` parser on held-out databases, by the rows that its queries return."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError
from ..evaluation.same_rows import same_rows
from ..readers.pairs import Pairs
from ..runtime.parser import Parser
from ..schema.request import Candidate, Request
from ..tables.database import Database
from .query_rows import NOW, Questions
from .ranker_fitting import HeldOut


class Case(NamedTuple):
    path: Path
    question: str
    query: str  # empty where a refusal is due
    origin: str  # that of its `QuerySet`


def cases_of(questions: Questions) -> Iterator[Case]:
    """A written query gets its values as the rules convert them."""
    source, codec = questions.source, questions.codec
    assert source.path
    for number, ((text, parts), query) in enumerate(zip(source.pairs, source.targets, strict=True)):
        if not query and parts.values:
            question, parts, spans = questions.example(number)
            with suppress(InputError):
                query = codec.language.program(codec.decode(codec.labels(parts, spans), question))
        yield Case(source.path, text, query or "", source.origin)


def pairs_of(cases: Sequence[Case]) -> Pairs:
    texts, queries = [case.question for case in cases], [case.query for case in cases]
    return Pairs("held-out databases", [*range(len(cases))], texts, queries)


class OwnDatabases(HeldOut):
    """Held-out questions, each on its own database."""

    def __init__(self, parser: Parser, cases: Sequence[Case]) -> None:
        super().__init__(parser, pairs_of(cases), parser.codec.language.equal, {"now": NOW})
        self._cases = cases

    def matches(self, candidate: Candidate | None, target: Case) -> bool:
        """Where there are no rows, only the same query will do."""
        if not (candidate and target.query):
            return False
        database = Database(target.path)
        rows, wanted = database.rows(candidate.output), database.rows(target.query)
        if rows and wanted:
            return same_rows(rows, wanted, "order by" in target.query.lower())
        return super().matches(candidate, target.query)

    def answered(self, **more: Any) -> Iterator[tuple[Request, Case]]:
        for path, group in groupby(self._cases, key=lambda case: case.path):
            cases, options = list(group), self.parser.options(database=path, **self.options, **more)
            requests = self.parser.answered([(case.question, None) for case in cases], options)
            yield from zip(requests, cases, strict=True)
