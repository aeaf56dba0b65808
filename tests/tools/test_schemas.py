"""Reading lists of tools, and the sketches that their schemas admit."""

import datetime
import itertools
import json
import typing

import jsonschema
import pytest

from c2f_hf import InputError
from c2f_hf.languages.language_json import JsonLanguage
from c2f_hf.text.vocabulary import END
from c2f_hf.tools.call_grammar import STRUCTURE, CallGrammar, start_of
from c2f_hf.tools.shapes import Choice, Shapes
from c2f_hf.tools.tool_lists import read_tools
from tests.tools.support import call, tool

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
OWN = {"name": "go", "description": "Travel."}
OPENAI = [{"type": "function", "function": OWN | {"parameters": SCHEMA}}]


@pytest.mark.parametrize(
    "spelled",
    [
        OPENAI,
        [OWN | {"type": "function", "parameters": SCHEMA, "strict": True}],
        {"functions": [OWN | {"parameters": SCHEMA}]},
        [OWN | {"input_schema": SCHEMA}],
        {"jsonrpc": "2.0", "id": 1, "result": {"tools": [OWN | {"inputSchema": SCHEMA}]}},
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_spelling_reads_as_openais(spelled, encoding, tmp_path):
    (path := tmp_path / "tools.json").write_text(json.dumps(spelled), encoding)
    assert read_tools(path) == read_tools(spelled) == OPENAI


def test_a_typed_function_is_a_tool():
    def book(day: datetime.date, seats: int, side: typing.Literal["in", "out"] | None = None):
        """Book a table.

        Args:
            day: When.
            seats: How many.
            side: Where.
        """

    shapes = Shapes(read_tools([book]))
    assert [(s.place, s.token, s.format, s.enum) for s in shapes.slots] == [
        ("book.day", "STRING", "date", None),
        ("book.seats", "NUMBER", None, None),
        ("book.side", "STRING", None, {"in", "out"}),
        ("book.side", "CONSTANT", None, {"null"}),
    ]
    assert shapes.records[0].required == ["day", "seats"]


def test_a_slot_knows_its_function_whatever_dots_the_names_have():
    text = {"type": "string"}
    tools = [tool("home", lights={"properties": {"room": text}}), tool("home.lights", room=text)]
    assert [slot.function for slot in Shapes(read_tools(tools)).slots] == ["home", "home.lights"]


def nested(depth):
    return {"type": "array", "items": nested(depth - 1)} if depth else {"type": "string"}


def forked(depth):
    options = [{"properties": {name: {"const": 1}}} for name in "wxyz"]
    return {"properties": {"a": forked(depth - 1)}, "anyOf": options} if depth else {}


def with_definitions(definitions, **properties):
    return [{"name": "f", "parameters": {"$defs": definitions, "properties": properties}}]


DOUBLING = {
    f"d{k}": {"properties": {name: {"$ref": f"#/$defs/d{k + 1}"} for name in "abcdefgh"}}
    for k in range(7)
} | {"d7": {}}


@pytest.mark.parametrize(
    ("tools", "cause"),
    [
        ([tool("f", a={"properties": {"b": {"if": {"type": 1}}}})], r'"type" at f\.a\.b'),
        ([tool("f", a={"$ref": "https://example.invalid/a"})], r'"\$ref" at f\.a is not supported'),
        ([tool("f", a={"$ref": "#/$defs/b"})], r'"\$ref" at f\.a points at nothing'),
        ([tool("f", a={"type": "text"})], r'"type" at f\.a is not valid'),
        ([tool("f", a={"pattern": "("})], r'"pattern" at f\.a is not valid'),
        ([tool("f", a={"enum": "ab"})], r'"enum" at f\.a must be a list'),
        ([tool("f", a=forked(5))], r"f\.a has 1,024 alternatives or more; the limit is 256"),
        ([tool("f", a="string")], r"schema at f\.a is not an object"),
        ([tool("f", a=nested(40))], "nested more than 16"),
        (with_definitions(DOUBLING, a={"$ref": "#/$defs/d0"}), "the limit is 20,000"),
        ([tool("f", a={"enum": list(range(200_001))})], "the limit is 200,000"),
        ([tool(f"f{k}") for k in range(1_025)], "the limit is 1,024"),
        ([{"name": "f", "parameters": {"type": "array"}}], '"type" at f must be "object"'),
        ([tool("f"), tool("f")], "two tools are named 'f'"),
        ([{"type": "web_search"}], "web_search .* is not a function"),
        ([{"description": "Travel."}], "tool 1 is not a function with a name"),
        ([lambda x: x], "can't describe <lambda>"),
        ({"name": "f"}, "must be a list"),
    ],
)
def test_a_schema_that_cannot_be_followed_is_refused_with_its_keyword_and_place(tools, cause):
    with pytest.raises(InputError, match=cause):
        Shapes(read_tools(tools))


def values(depth):
    """All small JSON values over the keys a and b."""
    if not depth:
        return ["s", 1, True]
    inner = values(depth - 1)
    objects = [{key: own} for key in "ab" for own in inner]
    objects += [{"a": one, "b": other} for one, other in itertools.product(inner[:6], repeat=2)]
    return [*values(0), [], {}, *([own] for own in inner), ["s", 1], *objects]


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "string"},
        {"type": ["integer", "boolean"]},
        {},
        {"type": "array", "items": {"type": "number"}, "minItems": 1},
        {"type": "object", "additionalProperties": {"type": "string"}},
        {"oneOf": [{"type": "string"}, {"type": "array", "items": {"$ref": "#/$defs/pair"}}]},
        {"allOf": [{"$ref": "#/$defs/pair"}, {"required": []}]},
    ],
)
def test_the_grammar_admits_just_the_sketches_of_what_jsonschema_accepts(schema):
    members = {"a": {"type": "string"}, "b": {"type": "array", "items": {"type": "boolean"}}}
    pair = {"type": "object", "properties": members, "additionalProperties": False}
    tools = with_definitions({"pair": pair}, a=schema)
    language = JsonLanguage()
    grammar = CallGrammar(language, [*STRUCTURE, '"a":', '"b":'])
    start = start_of(Choice(list(Shapes(read_tools(tools)).calls.values())))
    validator, verdicts = jsonschema.Draft202012Validator(tools[0]["parameters"]), set()
    for value in values(2):
        sketch = language.split(json.dumps(call("f", a=value))).sketch
        ids = [*map(grammar.vocabulary.ids.get, sketch), END]
        verdicts.add(is_valid := validator.is_valid({"a": value}))
        assert (grammar.longest_allowed(start, ids, 99) == (len(ids), None)) == is_valid, value
        if is_valid:  # and it knows exactly how much room it needs
            assert grammar.longest_allowed(start, ids, len(ids))[1] is None
            assert grammar.longest_allowed(start, ids, len(ids) - 1)[1] is not None
    assert verdicts == {True, bool(not schema)}
