"""Schemas as pydantic, zod and MCP servers write them. jsonschema says what is valid."""

import dataclasses
import datetime
import json
import typing
from zoneinfo import ZoneInfo

import pytest
from transformers.utils import get_json_schema

from c2f_hf import InputError, Parser
from c2f_hf.tools.schema_drafts import in_latest_draft
from c2f_hf.tools.shapes import Shapes
from c2f_hf.tools.tool_lists import read_tools
from c2f_hf.tools.tool_names import trained_names
from c2f_hf.tools.validation import judge
from tests.tools.support import NOW, TOOLS, call, tool

TEXT, NUMBER = {"type": "string"}, {"type": "number"}
PAID = call("pay", amount=5, to="Mira")


@pytest.fixture(scope="module")
def parser(trained_with_tools):
    return Parser.from_pretrained(trained_with_tools)


def paying(keywords=(), **members):
    function = tool("pay", **{"to": TEXT, "amount": NUMBER} | members)["function"]
    return [function | {"parameters": function["parameters"] | dict(keywords)}]


@pytest.mark.parametrize(
    "tools",
    [
        paying(tags={"type": "object", "propertyNames": TEXT, "additionalProperties": TEXT}),
        paying(at={"type": "array", "prefixItems": [NUMBER, NUMBER], "items": False}),
        paying(at={"type": "array", "items": [NUMBER, TEXT], "additionalItems": False}),
        paying(to={"anyOf": [{"not": {}}, TEXT]}, never={"not": {}}),
        paying(to=TEXT | {"pattern": r"^\p{L}+$"}),
        paying(amount=NUMBER | {"minimum": 0, "exclusiveMinimum": True}),
        paying(amount={"allOf": [NUMBER | {"maximum": 9}, {"maximum": 99}]}),
        paying(next={"$ref": "#"}, mode={"enum": [[1], {"a": 2}, "x"]}),
        paying(
            {
                "$schema": "http://json-schema.org/draft-04/schema#",
                "dependencies": {"to": ["amount"]},
            }
        ),
        paying({"patternProperties": {r"^\p{Lu}": NUMBER}, "additionalProperties": False}),
        paying({"anyOf": [{"required": ["to"]}, {"required": ["iban"]}]}),
        paying({"oneOf": [{"properties": {"to": TEXT}}, {"required": ["iban"]}]}),
        paying({"if": {"required": ["to"]}, "then": {"required": ["amount"]}}),
    ],
    ids=range(13),
)
def test_a_keyword_that_decoding_does_not_follow_costs_no_call(tools, parser):
    result = parser("send 5 to Mira", tools=tools)
    assert (json.loads(result["output"]), result["valid"], result["missing"]) == (PAID, True, [])


@pytest.mark.parametrize(
    ("keywords", "arguments", "missing", "is_breach"),
    [
        ({"not": {"required": ["to"]}}, {"amount": 5}, [], False),
        ({"not": {"required": ["to"]}}, {"to": "Al"}, [], True),
        ({"dependentRequired": {"to": ["amount"]}}, {"to": "Al"}, ["f.amount"], False),
        ({"anyOf": [{"required": ["a", "b"]}, False, {"required": ["c"]}]}, {}, ["f.c"], False),
        ({"oneOf": [{"required": ["a"]}, {"required": ["b"]}]}, {"a": 1, "b": 2}, [], True),
        ({"properties": {"a": {"minimum": 0, "exclusiveMinimum": True}}}, {"a": 0}, [], True),
        ({"properties": {"a": {"minimum": 0, "exclusiveMinimum": False}}}, {"a": 0}, [], False),
        ({"properties": {"a": {"multipleOf": 0.01}}}, {"a": 4.35}, [], False),
        ({"properties": {"a": {"multipleOf": 0.01}}}, {"a": 4.355}, [], True),
        ({"properties": {"a": {"format": "email"}}}, {"a": "al.b+c@shop.example"}, [], False),
        ({"properties": {"a": {"format": "email"}}}, {"a": "to al@shop.example"}, [], True),
        ({"properties": {"a": {"format": "uuid"}}}, {"a": "0" * 32}, [], True),
        (
            {"properties": {"a": {"format": "uuid"}}},
            {"a": "A" * 8 + "-0000" * 4 + "0" * 8},
            [],
            False,
        ),
        ({"not": {"$ref": "https://example.invalid/a"}}, {}, [], True),
        ({"not": {"allOf": [{"$ref": "#/not"}] * 2}}, {}, [], True),
    ],
)
def test_jsonschema_judges_the_rest(keywords, arguments, missing, is_breach):
    verdict = judge(arguments, in_latest_draft(keywords, "f"), "f")
    assert (verdict.missing, bool(verdict.breach)) == (missing, is_breach)


def test_an_output_that_only_jsonschema_finds_wrong_gives_way(parser):
    result = parser("send 5 to Mira", tools=paying({"not": {"required": ["to", "amount"]}}))
    assert json.loads(result["output"]) != PAID


def test_a_call_that_drops_a_value_is_withheld_unless_the_best_guess_is_wanted(parser):
    for tools, dropped in (
        (paying(to=TEXT | {"format": "email"}), "Mira"),
        (paying(to=TEXT | {"format": "uuid"}), "Zorblatt"),
        (paying(amount=NUMBER | {"maximum": 2}), "5"),
    ):
        text = f"send 5 to {dropped if dropped.isalpha() else 'Mira'}"
        options = {"tools": tools, "sketch": parser(text)["sketch"]}
        guess = parser(text, **options, min_confidence=0)
        assert guess["dropped"] == [dropped] and dropped not in guess["output"]
        withheld = parser(text, **options, min_confidence=1e-9)
        assert withheld["abstained"] and (withheld["output"], withheld["dropped"]) == (
            "",
            [dropped],
        )


def test_a_tool_that_cannot_be_used_is_named_and_the_others_are_served(
    parser, c2f, tmp_path, trained_with_tools
):
    tools = [tool("odd", a={"type": "text"}), {"type": "web_search"}, *TOOLS]
    result = parser("send 5 to Mira", tools=tools)
    assert json.loads(result["output"]) == PAID
    assert list(result["unusable_tools"]) == ["odd", "web_search (tool 2)"]
    (path := tmp_path / "tools.json").write_text(json.dumps(tools))
    status, _, error = c2f("parse", "--model", trained_with_tools, "--tools", path, "mute")
    assert status == 0 and """the tool 'odd' is left out: "type" at odd.a""" in error


def test_alternatives_that_only_demand_members_make_no_further_shapes():
    schema = TEXT
    for _ in range(12):
        options = [{"required": [name]} for name in "abcd"]
        schema = {
            "type": "object",
            "properties": dict.fromkeys("abc", TEXT) | {"d": schema},
            "anyOf": options,
        }
    assert len(Shapes(read_tools([{"name": "f", "parameters": schema}])).records) == 12


def test_a_constant_that_tells_alternatives_apart_is_never_guessed(parser):
    options = [
        {"properties": {"kind": {"const": kind}}, "required": ["kind"]} for kind in ("gift", "loan")
    ]
    assert parser("send 5 to Mira", tools=paying({"oneOf": options}))["missing"] == ["pay.kind"]


BERLIN = datetime.datetime(2027, 10, 31, 0, 30, tzinfo=ZoneInfo("Europe/Berlin"))
NEW_YORK = datetime.datetime(2027, 3, 13, 22, tzinfo=ZoneInfo("America/New_York"))


@pytest.mark.parametrize(
    ("phrase", "now", "keywords", "expected"),
    [
        ("tomorrow at 7am", NOW + "+01:00", {}, "2027-03-11T07:00:00+01:00"),
        ("tomorrow at 7am", NOW + "+01:00", {"pattern": "Z$"}, "2027-03-11T06:00:00Z"),
        ("tomorrow at 7am", NOW, {}, datetime.datetime(2027, 3, 11, 7).astimezone().isoformat()),
        ("in 8 hours", NEW_YORK, {}, "2027-03-14T07:00:00-04:00"),
        ("tomorrow at 10pm", NEW_YORK, {}, "2027-03-14T22:00:00-04:00"),
        ("in 2 hours", BERLIN, {}, "2027-10-31T02:30:00+02:00"),
        ("in 3 hours", BERLIN, {}, "2027-10-31T02:30:00+01:00"),
        ("in 4 hours", BERLIN, {}, "2027-10-31T03:30:00+01:00"),
    ],
)
def test_a_date_and_time_is_the_right_instant_in_rfc_3339(phrase, now, keywords, expected, parser):
    alarm = tool("alarm", ["time"], time=TEXT | {"format": "date-time"} | keywords)
    sketch = '{ "name": STRING "arguments": { "time": STRING } }'
    result = parser(f"wake me {phrase}", tools=[alarm], now=now, sketch=sketch)
    assert json.loads(result["output"]) == call("alarm", time=expected)


@pytest.mark.parametrize("text", ["wake me on March 10 at 7am", "wake me on the 10th at 7am"])
def test_todays_date_is_today_even_for_a_tool_that_looks_back(text, trained_with_tools):
    parser = Parser.from_pretrained(trained_with_tools)
    statistics = dataclasses.replace(parser.codec.toolbox.statistics, tags={"alarm.date": ["past"]})
    object.__setattr__(parser.codec.toolbox, "statistics", statistics)
    assert "2027-03-10" in parser(text, now=NOW)["output"]
    assert "2027-03-11" not in parser(text.replace("10", "11"), now=NOW)["output"]


@pytest.mark.parametrize("name", ["mcp__bank__Pay", "bank.pay", "PAY"])
def test_a_tool_under_a_frameworks_name_keeps_what_it_learned(name, parser):
    tools = [TOOLS[0]["function"] | {"name": name}, *TOOLS[1:]]
    for text in ("send 5 to Mira", "pay Noor"):
        renamed = json.dumps(parser(text, tools=tools)).replace(name, "pay")
        assert renamed == json.dumps(parser(text)) and name in parser(text, tools=tools)["output"]


def test_a_name_that_could_be_anothers_is_not_taken_for_a_trained_one():
    def matched(offered, stored, description=""):
        lists = ([{"name": n, "description": description} for n in s] for s in (offered, stored))
        return trained_names(*map(read_tools, lists))

    assert matched(["mcp__bistro__BookTable"], ["book_table"]) == {
        "mcp__bistro__BookTable": "book_table"
    }
    assert matched(["bistro_book_table"], ["book_table"], "Book a table.")
    assert not matched(["cancel_book_table"], ["book_table"])
    assert not matched(["fan.turn_on"], ["light.turn_on"])
    assert not matched(["a.pay", "b.pay"], ["pay"])
    assert not matched(["a.pay", "pay"], ["pay"])


def test_a_typed_function_is_described_as_transformers_does():
    def order(
        dish: str,
        sides: list[str],
        size: typing.Literal["S", "L"],
        tips: dict[str, float],
        hot: bool = True,
        sauce: str = "none",
    ):
        """Order a dish.

        At once.

        Args:
            dish: What to
                eat.
            sides: With it.
            size: How much.
            tips: For whom.
            hot: Or cold.
            sauce: On top (choices: ["none", "mint"])

        Returns:
            The bill.
        """

    assert read_tools([order]) == [get_json_schema(order)]
    with pytest.raises(InputError, match="its argument x has no type hint"):
        read_tools([_unhinted])


def _unhinted(x):
    """Do something."""
