"""A request to a parser that is given its tables."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..errors import InputError
from ..languages.sql_definitions import read_schema
from ..languages.sql_schema import Schema
from ..search.beam_search import Hypothesis
from ..search.network import BLOCK, Network
from ..tables.catalog import Catalog, catalog_of
from ..tables.cells import is_mended
from ..tables.database import open_database
from ..tables.table_codec import Filling, TableCodec
from ..tables.table_search import UNWRITABLE, TableDecoder
from ..text.codec import Codec
from .options import Options
from .request import Candidate, Check, Request


@dataclass
class TableRequest(Request):
    utterance: Any  # a `Question`
    codec: TableCodec = field(kw_only=True)  # for its tables

    def blank_notes(self) -> dict[str, Any]:
        return {"matched": [], "ignored": []}

    def consider(
        self, outputs: Sequence[Hypothesis], codec: Codec, checks: Sequence[Check], wanted: int
    ) -> None:
        """SQLite says whether an output names only what it has, without running it."""
        if self.codec.language.dialect == "sqlite":
            checks = [self.utterance.schema.compiles, *checks]
        super().consider(outputs, self.codec, checks, wanted)

    def completed(self, candidate: Candidate, output: Hypothesis) -> Candidate:
        filling = self.codec.filled(output.choices, self.utterance)
        ignored = [self.utterance.said(words) for words in filling.ignored()]
        doubtful = sum(value.cost > 0 for value in filling.values)
        notes: dict[str, Any] = {"matched": _matched(filling), "ignored": ignored}
        cells = ((m["words"], m["value"]) for m in notes["matched"] if m["in_table"])
        if mended := {typed: cell for typed, cell in cells if is_mended(typed, cell)}:
            notes["mended"] = mended
        return candidate._replace(
            valid=candidate.valid and output.score > -UNWRITABLE,
            evidence=[*candidate.evidence, len(ignored), doubtful, 0, 0],
            notes=notes,
        )


def _matched(filling: Filling) -> list[dict[str, Any]]:
    """Each value that was taken from the question for a column."""
    cells, matched = filling.question.catalog.cells, []
    for place, (value, words, _) in zip(filling.places, filling.values, strict=False):
        if words and place.compared is not None and (column := filling.names[place.compared]):
            own = {"words": filling.question.said(words), "column": column.label, "value": value}
            is_cell = bool(cells and cells.spelling(column, value) == value)
            is_known = is_cell or (cells and column in cells.whole and place.operator != "LIKE")
            matched.append(own | {"in_table": is_cell if is_known else None})
    return matched


class Asker:
    """What a `Parser` does otherwise when it is given tables."""

    def __init__(self, codec: TableCodec) -> None:
        self.codec = codec
        self._encoded: WeakKeyDictionary[Schema, np.ndarray] = WeakKeyDictionary()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.codec,)

    def catalog(self, options: Options) -> Catalog | None:
        """The tables of a call, or None if each utterance has its own."""
        if options.database is not None and options.schema is not None:
            raise InputError("give a database or a schema, not both")
        if options.database is not None:
            return catalog_of(open_database(options.database, self.codec.language))
        if isinstance(options.schema, list | tuple):
            return None
        return self._of_schema(options.schema)

    def _of_schema(self, text: str | None) -> Catalog:
        return Catalog(self.codec.language.known_tables if text is None else read_schema(text))

    def read(self, text: str, options: Options, now: datetime) -> TableRequest:
        codec = self.codec.on(options.catalog or self._of_schema(options.schema), now)
        return TableRequest(question := codec.cut(text), codec.encode(question), codec=codec)

    def decoder_for(self, batch: Sequence[Any], network: Network) -> Any:
        encoded = [self._names(request, network) for request in batch]
        most = max(map(len, encoded))
        names = np.zeros((len(batch), most + -most % BLOCK, encoded[0].shape[1]), np.float32)
        for row, own in zip(names, encoded, strict=True):
            row[: len(own)] = own
        return partial(
            TableDecoder, rows=[(own.codec, own.utterance) for own in batch], names=names
        )

    def _names(self, request: TableRequest, network: Network) -> np.ndarray:
        """A schema is encoded once."""
        if (names := self._encoded.get(schema := request.utterance.schema)) is None:
            inputs = {
                k: request.fields[k][None].astype(np.int64) for k in ("name_ids", "name_types")
            }
            found = network.run("read_names", inputs)["names"][0]
            names = self._encoded[schema] = np.array(found.tolist(), np.float32)
        return names
