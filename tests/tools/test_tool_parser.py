"""A parser that knows its tools by heart, trained without an encoder."""

import json
import pickle
import random
import re
import shutil
from datetime import UTC, datetime, timedelta

import jsonschema
import pytest
import torch
import transformers

from c2f_hf import InputError, Parser, explain, train
from c2f_hf.hub.loading import load_pipeline
from c2f_hf.hub.packaging import export
from tests.support import nearly, on_torch, run_python, without
from tests.tools.support import NOW, PAIRS, SMALL, TOOLS, call, dataset, tool, write_lines

QUICK = SMALL | {"hidden_size": 8, "num_train_epochs": 1}
TEXTS = ["send $12,500 to Priya", "wake me in two days at noon", "pay Noor", "what is a quasar"]


@pytest.fixture(scope="module")
def folder(trained_with_tools):
    return trained_with_tools


@pytest.fixture(scope="module")
def parser(folder):
    return Parser.from_pretrained(folder)


@pytest.mark.parametrize(
    ("text", "expected", "missing"),
    [
        ("send $12,500 to Priya", call("pay", amount=12500, to="Priya"), []),
        ("pay Omar two and a half dollars", call("pay", to="Omar", amount=2.5), []),
        ("pay Noor", call("pay", to="Noor"), ["pay.amount"]),
        ("send 40", call("pay", amount=40), ["pay.to"]),
        ("mute the sound", call("volume", level=0), []),
        ("set the volume", call("volume"), ["volume.level"]),
        ("mute the sound to 15", call("volume", level=15), []),
        ("set the volume to 400", call("volume"), ["volume.level"]),
        ("set the volume to 4.5", call("volume"), ["volume.level"]),
        ("cool the conservatroy", call("climate", mode="cool", room="Conservatory"), []),
        ("cool in living room", call("climate", mode="cool", room="Living Room"), []),
        ("DEHUMIDIFY the cellar", call("climate", mode="dehumidify", room="Cellar"), []),
        ("the Attic is freezing", call("climate", room="Attic", mode="heat"), []),
        (
            "wake me next Monday at quarter to six",
            call("alarm", date="2027-03-15", time="05:45"),
            [],
        ),
        ("wake me on 31 February at 7am", call("alarm", time="07:00"), []),
        ("wake me tomorrow", call("alarm", date="2027-03-11"), ["alarm.time"]),
        ("timer for an hour and a half", call("timer", length="PT1H30M"), []),
        (
            "set the volume to 9 and timer for 45 secs",
            [call("volume", level=9), call("timer", length="PT45S")],
            [],
        ),
        ("who painted that famous mural?", [], []),
    ],
)
def test_it_reads_values_and_invents_none(text, expected, missing, parser):
    result = parser(text, now=NOW)
    assert (json.loads(result["output"]), result["missing"]) == (expected, missing)
    assert result["valid"]


def test_what_it_ignores_is_listed_and_lowers_its_confidence(parser):
    plain, more = parser(["set the volume to 30", "set the volume to 30 gently tomorrow"])
    assert plain["output"] == more["output"]
    assert (plain["ignored"], more["ignored"]) == ([], ["gently", "tomorrow"])
    assert more["confidence"] < plain["confidence"]


def test_the_words_that_examples_have_only_in_values_are_known(parser):
    words = parser.codec.toolbox.value_words
    assert {"mira", "nursery", "living", "friday"} <= words
    assert words.isdisjoint({"send", "dollars", "freezing", "the"})


def test_now_is_the_clock_or_one_for_each_utterance(parser):
    text, later = "wake me tomorrow at 7am", datetime(2030, 12, 31, tzinfo=UTC)
    before = datetime.now().date()
    results = [*parser([text] * 2, now=[NOW, later]), parser(text)]
    dates = [json.loads(result["output"])["arguments"]["date"] for result in results]
    assert dates[:2] == ["2027-03-11", "2031-01-01"]
    assert dates[2] in {str(day + timedelta(1)) for day in (before, datetime.now().date())}
    for now, cause in (("Friday", "ISO time"), ([NOW], "2 utterances but 1")):
        with pytest.raises(InputError, match=cause):
            parser([text] * 2, now=now)


def test_tools_on_a_call_narrow_the_set_or_change_a_schema(parser, django):
    text = "set the volume to 40"
    assert "volume" not in parser(text, tools=["pay", TOOLS[2]])["output"]
    assert parser(text, tools=[])["output"] == "[]"
    quiet = tool("volume", ["level"], level={"type": "integer", "maximum": 11})
    assert parser(text, tools=[quiet])["missing"] == ["volume.level"]
    assert parser(text)["missing"] == []
    for model, tools, cause in (
        (parser, ["dance"], "no tool named 'dance'"),
        (parser, [tool("dance")], "starts from `tools`"),
        (django, TOOLS, "not trained with --tools"),
    ):
        with pytest.raises(InputError, match=cause):
            model(text, tools=tools)


@pytest.mark.parametrize("seed", range(3))
def test_whatever_the_weights_an_output_suits_the_schema_and_invents_nothing(seed, folder):
    pipeline, generator = load_pipeline(folder), random.Random(seed)
    torch.manual_seed(seed)
    with torch.no_grad():
        for parameter in pipeline.model.parameters():
            parameter.add_(torch.randn_like(parameter) * 0.15)
    words = " ".join(text for text, _ in PAIRS).replace("mute", '"\\ 250 2.5').split()
    texts = [" ".join(generator.sample(words, generator.randint(1, 9))) for _ in range(25)]
    schemas = {own["function"]["name"]: own["function"]["parameters"] for own in TOOLS}
    found = on_torch(pipeline.tokenizer, pipeline.model)(texts, top_k=3, now=NOW)
    seen = set()
    for text, result in ((text, r) for text, own in zip(texts, found, strict=True) for r in own):
        output, lacking = json.loads(result["output"]), []
        for own in output if isinstance(output, list) else [output]:
            schema, given = schemas[own["name"]], own["arguments"]
            jsonschema.validate(given, schema | {"required": [], "additionalProperties": False})
            lacking += [f"{own['name']}.{name}" for name in schema["required"] if name not in given]
            seen |= given.keys()
            assert given.get("to", "").lower() in text.lower()
            for number in (given[name] for name in given.keys() & {"amount", "level"}):
                assert str(number) in text.replace("six", "6") or (
                    number == 0 and re.search("sound|just", text)
                )
        assert result["valid"] and set(result["missing"]) == set(lacking)
    assert len(seen) > 3


def test_every_way_in_gives_the_same_results(parser, folder, c2f, tmp_path):
    expected = parser(TEXTS, now=NOW)
    assert [parser(text, now=NOW) for text in TEXTS] == expected
    assert pickle.loads(pickle.dumps(parser))(TEXTS, now=NOW) == expected
    pipeline = transformers.pipeline("semantic-parsing", model=str(folder))
    assert on_torch(pipeline.tokenizer, pipeline.model)(TEXTS, now=NOW) == nearly(expected, 1e-3)
    pipeline.save_pretrained(tmp_path / "again")
    assert Parser.from_pretrained(tmp_path / "again")(TEXTS, now=NOW) == expected
    assert explain(parser, TEXTS[0]).output == expected[0]["output"]
    assert parser(TEXTS[0], sketch=expected[0]["sketch"])["output"] == expected[0]["output"]
    _, out, _ = c2f("parse", "--model", folder, "--json", "--now", NOW, *TEXTS)
    assert list(map(json.loads, out.splitlines())) == expected

    package = export(folder, tmp_path / "out", "home")
    assert "jsonschema" in (package / "pyproject.toml").read_text()
    ask = f"({TEXTS!r}, now={NOW!r}))"
    code = without("torch", "transformers", "c2f_hf") + "import home; print(home.load()" + ask
    assert run_python("-c", code, cwd=package) == f"{expected}\n"
    code = without("c2f_hf") + "import transformers; print(transformers.pipeline("
    code += f"'semantic-parsing', model={str(folder)!r}, trust_remote_code=True)" + ask
    assert run_python("-c", code, cwd=tmp_path) == f"{expected}\n"


def test_the_stored_tools_can_be_edited_but_not_lost(folder, tmp_path):
    path = shutil.copytree(folder, tmp_path / "copy") / "tools.json"
    path.write_text(path.read_text().replace("Conservatory", "Boiler Room"))
    assert "Boiler Room" in Parser.from_pretrained(path.parent)("cool the boiler room")["output"]
    path.unlink()
    with pytest.raises(InputError, match=r"tools\.json"):
        Parser.from_pretrained(path.parent)


def test_evaluation_reads_targets_as_said_and_in_iso_from_each_rows_now(folder, c2f, tmp_path):
    text = "wake me tomorrow at 7am"
    rows = [
        {"request": text, "call": call("alarm", date=date, time=time), "now": now}
        for date, time, now in [
            ("2031-01-01", "07:00:00", "2030-12-31T20:00"),
            ("tomorrow", "7am", "2020-05-05"),
            ("2027-03-11", "07:00", ""),
            ("2027-03-11", "07:00", "2020-05-05"),  # wrong
        ]
    ]
    flags = "--test-file", write_lines(tmp_path / "test.jsonl", rows), "--now", NOW
    _, out, _ = c2f("evaluate", "--model", folder, *flags, "--report", tmp_path / "report.html")
    assert json.loads(out)["exact_match"] == 75


def test_training_continues_with_the_tools_and_a_new_one(folder, tmp_path):
    pairs = [
        (f"lock the {door}", call("lock", door=door)) for door in ("shed", "gate", "car", "van")
    ]
    tools = [*TOOLS, tool("lock", door={"type": "string"})]
    settings = {"rehearsal": 12, "num_train_epochs": 12, "learning_rate": 2e-3}
    train(dataset(pairs), output_dir=tmp_path, from_pretrained=folder, tools=tools, **settings)
    results = Parser.from_pretrained(tmp_path)(
        ["lock the shed", "mute the sound"], min_confidence=0
    )
    assert [json.loads(r["output"]) for r in results] == [pairs[0][1], call("volume", level=0)]


@pytest.mark.parametrize(
    "spell",
    [
        lambda name, arguments: [{"name": name, "arguments": arguments}],
        lambda name, arguments: {"tool": name, "parameters": arguments},
        lambda name, arguments: {"call": name, **arguments},
    ],
)
def test_outputs_keep_the_shape_that_training_used(spell, tmp_path):
    pairs = [(text, spell(**own)) for text, own in PAIRS[:12]]
    train(dataset(pairs), output_dir=tmp_path, tools=TOOLS[:1], **QUICK)
    sketch = '{ "name": STRING "arguments": { "amount": NUMBER } }'
    result = Parser.from_pretrained(tmp_path)("send 7", sketch=sketch, min_confidence=0)
    assert json.loads(result["output"]) == spell("pay", {"amount": 7})


def test_a_chat_file_supplies_its_tools_and_a_locale_settles_ambiguity(tmp_path):
    def chat(text, own):
        function = {"name": own["name"], "arguments": json.dumps(own["arguments"])}
        reply = {"role": "assistant", "tool_calls": [{"type": "function", "function": function}]}
        return {"messages": [{"role": "user", "content": text}, reply], "tools": TOOLS}

    path = write_lines(tmp_path / "chats.jsonl", [chat(*pair) for pair in PAIRS[:12]])
    train(path, output_dir=tmp_path / "parser", locale="de-DE", **QUICK)
    sketch = '{ "name": STRING "arguments": { "amount": NUMBER } }'
    result = Parser.from_pretrained(tmp_path / "parser")(
        "send 1.250", sketch=sketch, min_confidence=0
    )
    assert json.loads(result["output"]) == call("pay", amount=1250)
    assert (
        json.loads((tmp_path / "parser/tools.json").read_text())[4]["function"]["name"] == "timer"
    )


def test_check_reports_what_breaks_the_schema_and_what_has_no_example(c2f, tmp_path):
    broken = [
        ("louder", call("volume", level="high")),
        ("dance", call("dance")),
        ("tip Noor", call("pay", tip=1)),
        ("warm up", call("climate", mode="warm")),
        ("wake me tomorrow", call("alarm", date="2001-01-01")),
    ]
    rows = [{"request": text, "call": own} for text, own in [*broken, *PAIRS[:20]]]
    (tools := tmp_path / "tools.json").write_text(json.dumps(TOOLS))
    status, out, _ = c2f("check", write_lines(tmp_path / "pairs.jsonl", rows), "--tools", tools)
    assert status == 2
    for line in (
        "row 1: volume.level: 'high' is not of type 'integer'",
        "row 2: there is no tool named 'dance'",
        "row 3: pay has no argument 'tip'",
        "row 4: climate.mode: 'warm' is not in its enum",
        "row 5: alarm.date is '2001-01-01'",
        "2 functions have no example:\n    climate\n    timer",
    ):
        assert line in out


@pytest.mark.parametrize(
    ("pairs", "settings", "cause"),
    [
        (PAIRS, {"tools": [tool("dance")]}, "most rows don't suit the tools; row 1"),
        (PAIRS, {"tools": []}, "list of tools is empty"),
        (PAIRS, {"tools": "absent.json"}, "absent.json: No such file"),
        (PAIRS, {"tools": TOOLS, "one_stage": True}, "can't be combined with --tools"),
        (PAIRS, {"tools": TOOLS, "now": "soon"}, "ISO time"),
        (PAIRS, {"locale": "klingon"}, "unknown locale"),
        (PAIRS, {"tools": TOOLS, "language": "python"}, "needs calls in JSON"),
    ],
)
def test_training_names_what_is_wrong(pairs, settings, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        train(dataset(pairs), output_dir=tmp_path, **QUICK | settings)


def test_a_run_neither_overwrites_a_users_tools_nor_resumes_with_others(folder, tmp_path):
    (path := tmp_path / "tools.json").write_text(json.dumps(TOOLS))
    with pytest.raises(InputError, match=r"already has a tools\.json"):
        train(dataset(PAIRS), output_dir=tmp_path, tools=TOOLS, **QUICK)
    with pytest.raises(InputError, match=r"would overwrite .*tools\.json"):
        train(dataset(PAIRS), output_dir=tmp_path, tools=path, overwrite_output_dir=True, **QUICK)
    settings = {"output_dir": tmp_path / "run", "now": NOW, "recombination": 0, **QUICK}
    train(dataset(PAIRS), tools=TOOLS, **settings)
    with pytest.raises(InputError, match="checksum of the tools"):
        train(dataset(PAIRS), tools=[*TOOLS, tool("dance")], resume=True, **settings)


def test_a_tool_with_no_example_is_named_as_unusable(parser):
    result = parser("set the volume to 30", tools=["volume", tool("dance")])
    assert json.loads(result["output"]) == call("volume", level=30)
    assert "no example" in result["unusable_tools"]["dance"]
