"""Reading (utterance, target) pairs from a user's file or dataset."""

import io
import json
import logging
import os
import re
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow
import pyarrow.parquet
from datasets import Dataset, Features, Value

from ..errors import InputError, naming
from ..files.delimited import Row, Unusable
from ..files.text_encodings import decode, without_fence
from .chats import chat_rows, chat_tools, is_xlam
from .columns import Wanted, lay_out
from .delimited_pairs import read_delimited_pairs
from .gateway_records import KEYS, Recorded, is_record, latest_tools, read_record
from .histories import History, read_history
from .rasa import RASA_HEADER, is_rasa, read_rasa, read_rasa_folder
from .records import read_dataset, read_json
from .workbook import read_workbook

logger = logging.getLogger(__name__)

PairSource: TypeAlias = str | os.PathLike[str] | Dataset

_JSON_START = re.compile(r'\s*(\{\s*"[^"\n]*"\s*:|\[\s*\{|\[\s*\[\s*")')


@dataclass(frozen=True)
class Pairs:
    """Pairs, with the name of their source and each one's row number there, for messages.

    Attributes:
        nows: When each utterance was asked, if the source has a `now` column: ISO text, None for
            an empty cell, or a cell's own text where it is not ISO.
        tools: The functions that chats or a gateway's record define, as they spell them.
        schemas: The `CREATE TABLE` text of each, if the source has a `schema` column of those.
        relations: In a treebank, the label of each word's arc.
        has_typed_values: False if the source can't say whether a value is a number or text.
        histories: The turns before each, if the source has a `history` column or conversations.
    """

    name: str
    rows: list[int]
    utterances: list[str]
    targets: list[str]
    nows: list[str | None] | None = None
    tools: list[Any] | None = None
    schemas: list[str] | None = None
    relations: list[list[str]] | None = None
    has_typed_values: bool = True
    histories: list[History] | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def select(self, indices: Iterable[int]) -> "Pairs":
        kept = list(indices)
        names = "rows", "utterances", "targets", "nows", "schemas", "relations", "histories"
        columns = {name: column for name in names if (column := getattr(self, name)) is not None}
        chosen: dict[str, Any] = {name: [c[k] for k in kept] for name, c in columns.items()}
        return replace(self, **chosen)

    def to_dataset(self) -> Dataset:
        columns: dict[str, list] = {"utterance": self.utterances, "target": self.targets}
        if self.nows is not None:
            columns["now"] = self.nows
        if self.schemas is not None:
            columns["schema"] = self.schemas
        if self.histories is not None:
            columns["history"] = [json.dumps(history) for history in self.histories]
        return Dataset.from_dict(columns, Features({name: Value("string") for name in columns}))


def load_pairs(
    source: PairSource,
    *,
    utterance_column: str | None = None,
    target_column: str | None = None,
    encoding: str | None = None,
) -> Dataset:
    """Read a file of pairs into "utterance" and "target", and any "now", "schema" and "history".

    The file is CSV, TSV, JSON, JSON Lines, xlsx, Parquet, a gateway's record, or Rasa's
    `nlu.yml` or a folder of those. Cells stay text. A row with one empty cell is kept.

    Args:
        source: The file, or a `datasets.Dataset`.
        utterance_column, target_column: A name, or a number from 1. By default columns are found
            by their usual names or, if there are two, by position.
        encoding: A text file's encoding, if the guess is wrong.

    Raises:
        InputError: If the file can't be read, or can be read in more than one way.
    """
    return read_pairs(source, Wanted(utterance_column, target_column), encoding).to_dataset()


def read_pairs(source: PairSource, wanted: Wanted = Wanted(), encoding: str | None = None) -> Pairs:  # noqa: B008
    name = (
        (source.info.dataset_name or "dataset")
        if isinstance(source, Dataset)
        else os.fspath(source)
    )
    with naming(name):
        try:
            return _read_pairs(name, source, wanted, encoding)
        except RecursionError:
            raise InputError("is nested too deeply to read") from None


def _read_pairs(name: str, source: PairSource, wanted: Wanted, encoding: str | None) -> Pairs:
    def note(message: str) -> None:
        logger.warning("%s: %s", name, message)

    if isinstance(source, Dataset):
        rows, has_header = read_dataset(source)
    elif is_record(path := Path(source).expanduser(), encoding):
        return _taught(name, read_record(path, encoding, note), note)
    else:
        rows, has_header = _read_file(path, wanted, encoding, note)
    if not rows:
        raise InputError("has no pairs")
    if KEYS.issubset(rows[0].cells):
        raise InputError("is a gateway's record in another form: give the file as it was written")
    tools = None
    if not any(wanted) and (exchanges := chat_rows(rows[0], rows[1:], note)):
        tools = chat_tools(rows[0], rows[1:], note)
        rows, has_header = exchanges, True
    elif has_header and is_xlam(rows[0].cells):
        tools = chat_tools(rows[0], rows[1:], note)
    is_from_rasa = rows[0] is RASA_HEADER
    layout = lay_out(rows, wanted, note, has_header=has_header)
    nows = None if layout.now is None else [_time(row, layout.now) for row in layout.body]
    schemas = None if layout.schema is None else [_tidy(r, layout.schema) for r in layout.body]
    pairs = Pairs(name, [row.number for row in layout.body], [], [], nows, tools, schemas)
    pairs = replace(pairs, has_typed_values=not is_from_rasa)
    if layout.history is not None:
        histories = [read_history(_tidy(r, layout.history), r.number) for r in layout.body]
        pairs = replace(pairs, histories=histories)
        if any(histories):
            note("earlier turns are used by a parser that reads tools, and ignored by others")
    for row in layout.body:
        said = _tidy(row, layout.utterance) or _tidy(row, layout.fallback)
        pairs.utterances.append(f"{said}\n{_tidy(row, layout.continuation)}".strip())
        pairs.targets.append(_tidy(row, layout.target))
    return pairs


def _taught(name: str, record: list[Recorded], note: Callable[[str], None]) -> Pairs:
    """The requests that the LLM answered."""
    if not (rows := [row for row in record if row.is_taught]):
        raise InputError("has no request with tools that the LLM answered")
    if len(rows) < len(record):
        note(f"rows with no answer by the LLM were left out: {len(record) - len(rows):,}")
    return Pairs(
        name,
        [row.row for row in rows],
        [row.request for row in rows],
        [str(row.call) for row in rows],
        nows=[row.now for row in rows],
        tools=latest_tools(record, note),
        histories=[row.history for row in rows],
    )


def _read_file(
    path: Path, wanted: Wanted, encoding: str | None, note: Callable[[str], None]
) -> tuple[list[Row], bool]:
    """The rows, and whether the first is surely a header. The content decides the format."""
    if path.is_dir():
        return read_rasa_folder(path, encoding, note), True
    content = path.read_bytes()
    if content.startswith(b"PK\x03\x04"):
        return read_workbook(content, wanted, note), False
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("is an old or password-protected Excel file: save it as .xlsx or CSV")
    if content.startswith(b"\x1f\x8b"):
        raise InputError("is compressed: unpack it first")
    if content.startswith(b"PAR1"):
        try:
            table = pyarrow.parquet.ParquetFile(io.BytesIO(content)).read()
        except pyarrow.ArrowException as error:
            raise InputError(f"is not a readable Parquet file ({error})") from None
        # pandas keeps its index in a column such as __index_level_0__.
        return read_dataset(Dataset(table.select([c for c in table.column_names if c[:2] != "__"])))
    text = without_fence(decode(content, encoding, note))
    suffix, starts_as_json = path.suffix.lower(), _JSON_START.match(text)
    # JSON is YAML too, so under that suffix it may be rows or Rasa's data.
    is_yaml = suffix in (".yml", ".yaml") and (not starts_as_json or '"nlu"' in text)
    if text.strip() and (is_yaml or is_rasa(text)):
        return read_rasa({"": text}, note), True
    if text.strip() and (suffix in (".json", ".jsonl", ".ndjson") or starts_as_json):
        return read_json(text, wanted)
    return read_delimited_pairs(text, wanted, note), False


def _time(row: Row, column: int) -> str | None:
    """Never refused, since the row may need no time. Arrow can't hold a lone surrogate."""
    return row.cell(column).strip().encode(errors="replace").decode() or None


def _tidy(row: Row, column: int | None) -> str:
    text = "" if column is None else row.cell(column)
    if isinstance(text, Unusable):
        raise InputError(f"row {row.number} {text.cause}")
    if "\0" in text:
        raise InputError(f"row {row.number} holds a NUL character")
    if re.search("[\ud800-\udfff]", text):
        raise InputError(f"row {row.number} is not valid UTF-8 text")
    return (textwrap.dedent(text) if text[:1].isspace() else text).strip()
