"""Rasa's `nlu.yml`, in which an example's intent and entities make a call."""

import json
import re
from bisect import bisect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from ..errors import MAX_CHARACTERS, InputError, check_limit
from ..files.delimited import Row, lines_of
from ..files.spelled_json import dump_json, load_json
from ..files.text_encodings import decode
from .untyped_values import as_number

RASA_HEADER = Row(0, ["utterance", "target"])

_MAX_NAME = 1_000  # characters, since a name is written out again for each example
_MAX_GROWTH = 10  # how many times longer aliases may make a file
_SMALL = 100_000  # characters up to which they may make it as much longer as they like

_YAML_START = re.compile(r"""(\s*+#.*+)*+\s*+(---|%YAML|["']?[\w-]+["']? *:\s)""")
_NLU_KEY = re.compile(r"""^["']?nlu["']? *:\s""", re.MULTILINE)
_LINE_START = re.compile(r"^[\s-]*((version|nlu|intent|synonym|regex|lookup|examples|text):\s+)?")
_SPAN = re.compile(r"\[([^\[\]]*)\](?=[({]|\[\s*\{)")
_LABEL = re.compile(r"\(([^:()\[\]]*)(?::([^)]*))?\)")
_STRAY = re.compile(r'\][({]|\{\s*"entity"\s*:')
_NEAR_MISS = re.compile(r"\[[^\[\]]+(\] +)?\(\w+(:[^()\[\]]+)?\)(?![^\[\]]*\])")


class _Entity(NamedTuple):
    text: str
    name: str
    value: Any  # None unless the annotation gives one
    role: str
    group: str


class _Example(NamedTuple):
    line: int
    intent: str
    text: str
    entities: list[_Entity]


def is_rasa(text: str) -> bool:
    return bool(_YAML_START.match(text) and _NLU_KEY.search(text))


def read_rasa_folder(folder: Path, encoding: str | None, note: Callable[[str], None]) -> list[Row]:
    """All its files that have an `nlu` key. Of a whole project, those under `data`."""
    root, texts = folder / "data" if (folder / "data").is_dir() else folder, {}
    for path in sorted(root.rglob("*")):
        name = path.relative_to(folder)
        if path.suffix.lower() in (".yml", ".yaml") and not any(p[0] == "." for p in name.parts):
            with _in_file(str(name)):
                if _NLU_KEY.search(text := decode(path.read_bytes(), encoding, note)):
                    texts[str(name)] = text
    if not texts:
        raise InputError("is a folder, and holds none of Rasa's files with an 'nlu' key")
    return read_rasa(texts, note)


@contextmanager
def _in_file(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}" if name else str(error)) from None


def read_rasa(texts: Mapping[str, str], note: Callable[[str], None]) -> list[Row]:
    """A header, and each example with its call, numbered by its line. Texts are by file name."""
    examples, synonyms = list[_Example](), dict[str, str]()
    for name, text in texts.items():
        with _in_file(name):
            (reader := _Reader(text)).read()
        for remark in reader.remarks():
            note(f"{name}: {remark}" if name else remark)
        examples += reader.examples
        synonyms |= reader.synonyms
    if not examples:
        raise InputError("has no examples of an intent under 'nlu'")

    # As in Rasa, a value that one annotation gives holds wherever that text is annotated.
    entities = [entity for example in examples for entity in example.entities]
    annotated = {
        (e.name, e.text.lower()): e.value for e in entities if e.value not in (None, e.text)
    }

    def text_of(entity: _Entity) -> Any:
        if entity.value is not None:
            return entity.value
        said = entity.text.lower()
        return synonyms.get(said) or annotated.get((entity.name, said), entity.text)

    values: dict[str, list[Any]] = {}
    for entity in entities:
        values.setdefault(entity.name, []).append(text_of(entity))
    numeric = {name for name, given in values.items() if _are_amounts(given)}

    def value_of(entity: _Entity) -> Any:
        return as_number(text_of(entity)) if entity.name in numeric else text_of(entity)

    return [RASA_HEADER, *(Row(e.line, [e.text, _target(e, value_of)]) for e in examples)]


def _are_amounts(values: list[Any]) -> bool:
    """Whether all are numbers, and neither codes, as `007` and postcodes are, nor mere words."""
    if not all(isinstance(value, str) and as_number(value) for value in values):
        return False
    digits = [value for value in values if any(map(str.isdecimal, value))]
    codes = sum(value.isdecimal() and len(value) > 4 and value[-2:] != "00" for value in digits)
    return 2 * codes < len(digits) and not any(re.match(r"0\d|\+", value) for value in digits)


def _target(example: _Example, value_of: Callable[[_Entity], Any]) -> str:
    """A call for each group of entities. An entity in no group belongs to all of them."""
    calls = []
    for group in dict.fromkeys(e.group for e in example.entities if e.group) or [""]:
        values: dict[str, list[Any]] = {}
        for entity in example.entities:
            if entity.group in ("", group):
                key = f"{entity.name}_{entity.role}" if entity.role else entity.name
                values.setdefault(key, []).append(value_of(entity))
        arguments = {key: given if given[1:] else given[0] for key, given in values.items()}
        calls.append({"name": example.intent, "arguments": arguments})
    return dump_json(calls if calls[1:] else calls[0])


class _Reader:
    """Walks YAML's nodes and constructs nothing, so `yes` and `404` stay text and have a line."""

    def __init__(self, text: str) -> None:
        self.text = "\n".join(map(_plain_line, lines_of(text)))
        self.line_starts = [0, *(found.end() for found in re.finditer("\n", self.text))]
        self.allowance = max(_SMALL, _MAX_GROWTH * len(text))
        self.examples: list[_Example] = []
        self.synonyms: dict[str, str] = {}
        self.skipped: dict[str, None] = {}
        self.doubts: dict[str, list[int]] = {}

    def read(self) -> None:
        documents = self._documents()
        # Files that were joined end to end repeat their top-level keys.
        sections = [pair for top in documents if isinstance(top, MappingNode) for pair in top.value]
        names = [self._scalar(key, "a key") for key, _ in sections]
        if "nlu" not in names:
            start = f": line {self._line(sections[0][0])} starts {names[0][:40]!r}" if names else ""
            raise InputError(f"has no 'nlu' key, and YAML is read as Rasa's training data{start}")
        for name, (_, section) in zip(names, sections, strict=True):
            if name == "nlu":
                self._check_aliases(section)
                for block in self._items(section, "a list of blocks such as '- intent: greet'"):
                    self._read_block(block)
            elif name != "version":
                self.skipped[repr(name[:40])] = None

    def remarks(self) -> Iterator[str]:
        if names := list(self.skipped):
            more = f" and {len(names) - 10} more" if names[10:] else ""
            yield f"only examples and synonyms were read, not {', '.join(names[:10])}{more}"
        for problem, lines in self.doubts.items():
            more = f" (lines like it: {len(lines) - 1})" if lines[1:] else ""
            yield f"line {lines[0]} {problem}{more}"

    def _documents(self) -> list[Node]:
        try:
            return list(yaml.compose_all(self.text, yaml.SafeLoader))
        except yaml.MarkedYAMLError as error:
            place, cause = error.problem_mark.index if error.problem_mark else 0, error.problem
            if self.text[place : place + 1] == "\t":
                cause = "it has a tab where spaces are needed"
            elif error.context_mark:
                cause = f"{cause}, {error.context} from line {self._at(error.context_mark.index)}"
        except yaml.reader.ReaderError as error:
            place, cause = error.position, f"it holds the character U+{error.character:04X}"
        except (ValueError, OverflowError):  # from PyYAML's own chr()
            escape = re.search(r"\\U(?!000|0010)", self.text)
            place, cause = escape.start() if escape else 0, "a number or an escape is out of range"
        raise InputError(f"line {self._at(place)} is not valid YAML: {cause}")

    def _check_aliases(self, section: Node) -> None:
        """Counts what the section would hold with every alias written out, which may be endless."""
        waiting = [section]
        while waiting:
            node = waiting.pop()
            self.allowance -= len(node.value)
            if self.allowance < 0:
                raise InputError(f"line {self._line(node)} is repeated too often through aliases")
            if isinstance(node, MappingNode):
                waiting += [part for pair in node.value for part in pair]
            elif isinstance(node, SequenceNode):
                waiting += node.value

    def _read_block(self, block: Node) -> None:
        fields = self._mapping(block, "a block such as '- intent: greet'")
        kind = next((k for k in ("intent", "synonym", "regex", "lookup") if k in fields), None)
        if kind is None:
            self._doubt(self._line(block), "starts no intent or synonym, so its block was skipped")
            return
        if kind in ("regex", "lookup"):
            self.skipped[f"{kind!r} blocks"] = None
            return
        if not (name := self._scalar(fields[kind], f"the name of the {kind}")):
            raise InputError(f"line {self._line(block)} gives the {kind} no name")
        check_limit(len(name), _MAX_NAME, f"the name in line {self._line(block)}", "characters")
        examples = list(self._examples(fields["examples"])) if "examples" in fields else []
        if not examples:
            self._doubt(self._line(block), "starts a block with no examples")
        for line, example in examples:
            if kind == "intent":
                text, entities = _without_annotations(example, line)
                if _NEAR_MISS.search(text, 0, MAX_CHARACTERS):
                    self._doubt(line, "has brackets that were read as text, not as [text](entity)")
                self.examples.append(_Example(line, name, text, entities))
            else:
                if self.synonyms.get(example.lower(), name) != name:
                    self._doubt(line, "gives a synonym a second value, which replaced the first")
                self.synonyms[example.lower()] = name

    def _examples(self, node: Node) -> Iterator[tuple[int, str]]:
        if not isinstance(node, ScalarNode):
            wanted = "an example's text: write 'examples: |' above lines that start with '- '"
            for item in self._items(node, wanted):
                fields = self._mapping(item, wanted) if isinstance(item, MappingNode) else {}
                if example := self._scalar(fields.get("text", item), wanted):
                    yield self._line(item), example
            return
        if node.style == ">":
            raise InputError(f"line {self._line(node)} joins its examples with '>': write '|'")
        for offset, written in enumerate(map(str.strip, node.value.split("\n")), 1):
            line = self._line(node) + (offset if node.style == "|" else 0)
            if written[:1] not in ("", "#", "-"):
                self._doubt(line, "doesn't start with '- ', so it was skipped")
            elif written[:1] == "-" and written[1:]:
                yield line, written[1:].strip()

    def _mapping(self, node: Node, wanted: str) -> dict[str, Node]:
        if not isinstance(node, MappingNode):
            raise InputError(f"line {self._line(node)} should hold {wanted}")
        fields: dict[str, Node] = {}
        for key, value in node.value:
            if (name := self._scalar(key, "a key")) in fields:
                raise InputError(
                    f"line {self._line(key)} repeats the key {name[:40]!r}: "
                    "a new block starts with '- '"
                )
            fields[name] = value
        if merged := fields.pop("<<", None):
            for other in merged.value if isinstance(merged, SequenceNode) else [merged]:
                fields = self._mapping(other, wanted) | fields
        return fields

    def _items(self, node: Node, wanted: str) -> list[Node]:
        if node.value and not isinstance(node, SequenceNode):
            raise InputError(f"line {self._line(node)} should hold {wanted}")
        return [item for item in node.value if item.value]

    def _scalar(self, node: Node, wanted: str) -> str:
        if not isinstance(node, ScalarNode):
            raise InputError(f"line {self._line(node)} should hold {wanted}")
        return node.value.strip()

    def _doubt(self, line: int, problem: str) -> None:
        self.doubts.setdefault(problem, []).append(line)

    def _line(self, node: Node) -> int:
        return self._at(node.start_mark.index)

    def _at(self, place: int) -> int:
        """The line as an editor counts it. PyYAML also counts Unicode's separators."""
        return bisect(self.line_starts, place)


def _plain_line(line: str) -> str:
    """Without what YAML trips over: a block's comment in the margin, end tabs, no-break indents."""
    if line.startswith("#"):
        return ""
    return _LINE_START.sub(lambda start: start[0].replace("\xa0", " "), line.rstrip())


def _without_annotations(example: str, line: int) -> tuple[str, list[_Entity]]:
    pieces, entities, end = [], [], 0
    try:
        while span := _SPAN.search(example, end):
            pieces += [example[end : span.start()], span[1]]
            labels, end = _labels(example, span.end())
            entities += [_entity(span[1].strip(), label) for label in labels]
        pieces.append(example[end:])
        if any(_STRAY.search(piece) for piece in pieces):
            raise ValueError("no [text] stands directly before it, or it is inside another")
    except (ValueError, InputError) as error:
        cause = f"its JSON is not valid ({error.msg})" if hasattr(error, "msg") else error
        raise InputError(f"line {line} has a broken annotation: {cause}") from None
    return "".join(pieces), entities


def _labels(example: str, start: int) -> tuple[list[Any], int]:
    """What is said of the span that ends at `start`, and where that ends."""
    if example[start] == "(":
        if not (label := _LABEL.match(example, start)) or _STRAY.search(label[0]):
            raise ValueError("its '(' is not closed")
        return [{"entity": label[1], "value": (label[2] or "").strip() or None}], label.end()
    _, end = json.JSONDecoder(strict=False).raw_decode(example, start)
    labels = load_json(example[start:end])
    return labels if isinstance(labels, list) else [labels], end


def _entity(text: str, label: Any) -> _Entity:
    fields = label if isinstance(label, dict) else {}
    name, role, group = (fields.get(key) or "" for key in ("entity", "role", "group"))
    if not all(isinstance(part, str) for part in (name, role, group)):
        raise ValueError("its entity, role and group must be text")
    if not name.strip():
        raise ValueError("it names no entity")
    if not text:
        raise ValueError("its [] holds no text")
    return _Entity(text, name.strip(), fields.get("value"), role.strip(), group.strip())
