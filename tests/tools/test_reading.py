"""A parser that reads tools, pretrained for a moment over a tiny encoder of random weights."""

import json
import os
import pickle
import random
import shutil
from dataclasses import replace
from datetime import datetime

import jsonschema
import numpy as np
import pytest
import torch

from c2f_hf import InputError, Parser, explain, train
from c2f_hf.augment.application_tools import as_tool_set, names_in
from c2f_hf.corpora import applications, call_corpora
from c2f_hf.examples.aligned_calls import align
from c2f_hf.examples.call_examples import CallExample, Lesson
from c2f_hf.examples.call_lessons import share_unreadable, with_conversions
from c2f_hf.files.spelled_json import dump_json, load_json
from c2f_hf.hub.loading import load_pipeline
from c2f_hf.hub.packaging import export
from c2f_hf.runtime.batches import padded
from c2f_hf.tools.call_links import Links, found_in
from c2f_hf.tools.pointed_rendering import Rendering
from c2f_hf.tools.tool_catalog import Function
from c2f_hf.tools.tool_lists import read_tools
from c2f_hf.tools.toolbox import Toolbox
from c2f_hf.training import call_tuning, pretraining_rows
from c2f_hf.training.call_task import Mix, Row, varied
from c2f_hf.values.locales import EN_US
from tests.support import ROOT, nearly, on_torch, run_python, save_tiny_bert, without
from tests.tools.support import NOW, PAIRS, TOOLS, call, dataset, tool, write_lines

TEXTS = ["send $12,500 to Priya", "wake me in two days at noon", "cool the cellar", "\u200d", "hm"]
TEXT, NUMBER = {"type": "string"}, {"type": "number"}
MOMENT = datetime.fromisoformat(NOW)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """By the recipe of `tools`, from one application, with one other held out."""
    root = tmp_path_factory.mktemp("reader")
    few = [applications.bundled_applications(held_out=flag)[0] for flag in (False, True)]
    few[1] = replace(few[1], tools=few[1].tools[:2])
    settings = {"encoder": save_tiny_bert(root / "bert"), "hidden_size": 16, "embedding_size": 8}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pretraining_rows, "bundled_applications", lambda held_out: [few[held_out]])
        patch.setattr(pretraining_rows, "_PUBLIC", {})
        patch.setattr(pretraining_rows, "_ROWS_IN_AN_EPOCH", 256)
        train(corpus="tools", output_dir=root / "model", num_train_epochs=1, **settings)
    return root / "model"


@pytest.fixture(scope="module")
def parser(folder):
    return Parser.from_pretrained(folder)


@pytest.fixture(scope="module")
def tuned(folder):
    pairs = [*PAIRS, ("pay Ada, card 4929-1188-2201", call("pay", to="Ada"))]
    asked = [{"request": "pay Zebedee", "output": "[]"}]
    histories = [json.dumps(turns) for turns in [[]] * len(pairs) + [asked]]
    data = dataset([*pairs, ("12", call("pay", to="Zebedee", amount=12))])
    settings = {"tools": TOOLS, "now": NOW, "num_train_epochs": 1, "rehearsal": 8}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(call_tuning, "_REHEARSED", 1)
        data = data.add_column("history", histories)
        train(data, output_dir=folder.with_name("tuned"), from_pretrained=folder, **settings)
    return folder.with_name("tuned")


def taught(parser, text, calls, tools):
    """The sketch and the output that the network is taught for a pair."""
    toolbox = Toolbox(read_tools(tools), EN_US)
    codec = replace(parser.codec, toolbox=toolbox)
    row = with_conversions(codec, align(text, load_json(json.dumps(calls)), toolbox, MOMENT))
    functions = [Function(own, toolbox.statistics) for own in toolbox.shapes.calls.values()]
    links = Links(found_in(text, codec, toolbox.shapes, toolbox, MOMENT), functions, codec)
    filling = Lesson(CallExample.of(row), links).filling()
    found = Rendering(filling, toolbox.shapes, np.zeros((links.size, 2))).candidate(())
    output = json.loads(found.output)
    return " ".join(found.sketch), output if isinstance(output, list) else [output], found.notes


def listed(items):
    return {"type": "array", "items": items}


def record(**properties):
    return {"type": "object", "properties": properties}


NESTED = record(name={"enum": ["contact"]}, arguments={"type": "object"})
SHAPES = [
    tool("invite", guests=listed(TEXT), cc={"anyOf": [TEXT, listed(TEXT), NESTED]}),
    tool("contact", relation=TEXT),
    tool("ship", to=record(city=TEXT, floor=NUMBER), lines=listed(record(item=TEXT, count=NUMBER))),
    tool("bake", minutes=NUMBER, fan={"type": "boolean"}, tray={"enum": ["top", "low"]}),
    tool("usage", day={"type": "string", "description": "As YYYY-MM-DD"}),
    tool("track", parcel={"type": "string", "pattern": r"^PX-\d{4}$"}),
]


@pytest.mark.parametrize(
    ("text", "calls", "sketch"),
    [
        ("hello", [], "[]"),
        ("ask Ada", [call("invite", guests=["Ada"])], "CALL( ARG=TEXT )"),
        ("ask Ada, cc Bo", [call("invite", guests=["Ada"], cc="Bo")], "CALL( ARG=TEXT ARG=TEXT )"),
        ("cc Bo and Cy", [call("invite", cc=["Bo", "Cy"])], "CALL( ARG=TEXT ARG=TEXT )"),
        (
            "cc my aunt",
            [call("invite", cc=call("contact", relation="aunt"))],
            "CALL( ARG=CALL( ARG=TEXT ) )",
        ),
        (
            "2 pens and 5 pads to Oslo",
            [
                call(
                    "ship",
                    lines=[{"count": 2, "item": "pens"}, {"count": 5, "item": "pads"}],
                    to={"city": "Oslo"},
                )
            ],
            "CALL( ARG=NUMBER ARG=TEXT ARG=NUMBER ARG=TEXT ARG=TEXT )",
        ),
        (
            "low tray for an hour and a half",
            [call("bake", fan=False, minutes=90, tray="low")],
            "CALL( ARG=CHOICE ARG=NUMBER ARG=CHOICE )",
        ),
        (
            "Monday's use, and Friday's",
            [call("usage", day="2027-03-08"), call("usage", day="2027-03-12")],
            "CALL( ARG=PAST ) CALL( ARG=DATE )",
        ),
        ("where is #px-0042?", [call("track", parcel="PX-0042")], "CALL( ARG=TEXT )"),
    ],
)
def test_a_call_comes_back_from_a_sketch_that_names_nothing(text, calls, sketch, parser):
    assert taught(parser, text, calls, SHAPES)[:2] == (sketch, calls)


def test_nested_calls_of_a_public_corpus_come_back(parser, data_dir):
    (group,) = call_corpora.topv2()
    pairs = [pair for pair in group.pairs[:400] if json.dumps(pair.calls).count('"name"') > 1][:40]
    names = [
        {t["function"]["name"] for t in group.tools if t["function"]["name"] in str(c)}
        for _, c, _ in pairs
    ]
    assert len(pairs) == 40 and all(names)
    toolbox = Toolbox(read_tools(group.tools), EN_US)
    codec, same = replace(parser.codec, toolbox=toolbox), 0
    for (text, calls, _), used in zip(pairs, names, strict=True):
        example = CallExample.of(align(text, load_json(dump_json(calls)), toolbox, MOMENT))
        functions = [Function(toolbox.shapes.calls[name], toolbox.statistics) for name in used]
        links = Links(found_in(text, codec, toolbox.shapes, toolbox, MOMENT), functions, codec)
        filling = Lesson(example, links).filling()
        same += Rendering(filling, toolbox.shapes, np.zeros((links.size, 2))).calls == calls
    assert same == len(pairs)


@pytest.mark.parametrize(
    ("text", "schema", "gold", "value", "dropped"),
    [
        ("tip 50 cents", NUMBER, 50, 0.5, []),
        ("tip $5", NUMBER, 5, 5, []),
        ("espresso x3", NUMBER, 3, 3, []),
        ("tip 15%", NUMBER, 15, 15, ["%"]),
        ("go 5 km", NUMBER, 5, 5, ["km"]),
        ("go 5 km", NUMBER | {"description": "In metres"}, 5, 5000, []),
        ("go 5 kg", NUMBER | {"description": "In metres"}, 5, None, ["5"]),
        ("set 40%", NUMBER | {"maximum": 100}, 40, 40, []),
        ("set 40 dollars", NUMBER | {"maximum": 100}, 40, 40, []),
        ("set 70 F", {"type": "integer", "description": "In Celsius"}, 70, 21, []),
        (
            "wait 90 seconds",
            {"type": "integer", "description": "In minutes"},
            90,
            None,
            ["90 seconds"],
        ),
    ],
)
def test_a_unit_is_converted_or_else_the_call_is_no_action(
    text, schema, gold, value, dropped, parser
):
    _, (output,), notes = taught(parser, text, [call("do", x=gold)], [tool("do", x=schema)])
    assert (output["arguments"].get("x"), notes["dropped"]) == (value, dropped)


def test_free_form_objects_and_lists_of_lists_are_known_to_have_no_items():
    tools = [tool("do", free={"type": "object"}, grid=listed(listed(NUMBER)), row=listed(NUMBER))]
    toolbox = Toolbox(read_tools(tools), EN_US)
    given = [{"free": {"a": 1}}, {"grid": [[1]]}, {"row": [1]}, {}]
    rows = [
        align("1", load_json(json.dumps([call("do", **own)])), toolbox, MOMENT) for own in given
    ]
    assert [share_unreadable([row], toolbox) for row in rows] == [1, 1, 0, 0]


def test_a_varied_example_still_marks_the_words_of_its_values():
    every, generator = applications.bundled_applications(held_out=False), random.Random(0)
    names, refused, seen = names_in(every), 0, 0
    for application in generator.sample(every, 25):
        tools = as_tool_set(application, names, generator)
        for index, example in enumerate(tools.examples):
            row = varied(Row(tools, example, (index,), 16), Mix(other_values=0), generator)
            written = [tools.examples[origin] for origin in row.origins]
            marked = {own.words_of(value).casefold() for own in written for value in own.values}
            words = {row.example.words_of(value).casefold() for value in row.example.values}
            assert words <= marked or any("|" in own for own in marked), row.example.text
            assert row.example.is_refused >= example.is_refused
            refused, seen = refused + (row.example.is_refused > example.is_refused), seen + 1
    assert 0.05 < refused / seen < 0.25


def test_pretraining_keeps_out_what_it_is_measured_on():
    train_on, held_out = (applications.bundled_applications(held_out=f) for f in (False, True))
    assert len(held_out) > 20 and {a.title for a in train_on}.isdisjoint(a.title for a in held_out)
    assert not call_corpora.KEPT_OUT.search(str([a.tools for a in train_on]))
    written = {
        "".join(getattr(p, "words", p) for p in r.parts).lower()
        for a in train_on
        for t in a.tools
        for r in t.requests
    }
    files = [
        *(ROOT / "scripts/applications").glob("*/test.jsonl"),
        ROOT / "c2f_hf/data/example_calls.jsonl",
    ]
    measured = {
        json.loads(line)["request"].lower() for f in files for line in f.read_text().splitlines()
    }
    assert len(measured) > 600 and not written & measured


def test_a_broken_application_is_refused_by_its_line(tmp_path):
    (path := tmp_path / "a.txt").write_text("# A\n## go\nGo.\n* to: text\n+ go [from: here]\n")
    with pytest.raises(InputError, match=r"a\.txt, line 5: go has no argument 'from'"):
        applications.read_applications(path)


@pytest.mark.parametrize("seed", range(2))
def test_whatever_the_weights_an_output_suits_the_schema_and_invents_nothing(seed, folder):
    pipeline, generator = load_pipeline(folder), random.Random(seed)
    torch.manual_seed(seed)
    with torch.no_grad():
        for parameter in pipeline.model.parameters():
            parameter.add_(torch.randn_like(parameter) * 0.3)
    parser, tools, seen = on_torch(pipeline.tokenizer, pipeline.model), TOOLS + SHAPES, set()
    schemas = {own["function"]["name"]: own["function"]["parameters"] for own in tools}
    words = 'send 250 2.5 to Noor PX-1234 px-9 tomorrow at 7am cool kitchen "\\ low'.split()
    holes = ["ARG=TEXT", "ARG=NUMBER", "ARG=DATE", "ARG=CHOICE", "ARG=CALL( ARG=TEXT )"]
    for _ in range(25):
        text = " ".join(generator.sample(words, generator.randint(1, 9)))
        sketch = f"CALL( {' '.join(generator.choices(holes, k=generator.randint(1, 3)))} )"
        for result in parser(text, sketch=sketch, tools=tools, top_k=3, now=NOW, min_confidence=0):
            name, given = json.loads(result["output"]).values()
            schema = schemas[name] | {"required": [], "additionalProperties": False}
            assert result["valid"] == jsonschema.Draft202012Validator(schema).is_valid(given)
            assert result["missing"] == [
                f"{name}.{k}" for k in schemas[name]["required"] if k not in given
            ]
            for key in given.keys() & {"parcel", "amount", "level", "relation"}:
                assert str(given[key]).lower() in text.lower()
            seen |= given.keys()
    assert len(seen) > 4


def test_the_steps_of_decoding_give_the_loss_of_training(folder):
    pipeline = load_pipeline(folder)
    model, parser = pipeline.model, on_torch(pipeline.tokenizer, pipeline.model)
    options = parser.options(tools=TOOLS[:1], now=NOW, min_confidence=0)
    request = parser.read("send 5 to Mira", "CALL( ARG=NUMBER )", options)
    parser.find_candidates([request], options)
    (best,) = request.candidates
    batch = {
        name: torch.tensor(array)
        for name, array in padded([request]).items()
        if name != "sketch_ids"
    }
    labels, read = (
        torch.tensor([best.ids]),
        {k: batch.pop(k) for k in ("meanings", "items", "parents", "relations")},
    )
    forced = model.stages.score(model.read(**batch, **read), labels)
    # The search shares the chances of an item's hole among the items that the schema admits there.
    (function,), arguments = (
        request.links.children(None),
        request.links.children(request.links.entries[0]),
    )
    starts, number = forced.fill_attentions[0], request.utterance.words.index("5")
    chosen = request.links.positions["pay.amount"]
    expected = (
        forced.sketch_scores
        + (
            starts[1, chosen] / starts[1, arguments].sum() * starts[2, number] * forced.gates[0, 2]
        ).log()
    )
    assert json.loads(best.output) == call("pay", amount=5) and starts[0].argmax() == function
    assert best.features["log_probability"] == pytest.approx(expected.item(), abs=1e-4)


def test_every_way_in_gives_the_same_results(tuned, c2f, tmp_path):
    parser, options = Parser.from_pretrained(tuned), {"now": NOW, "min_confidence": 0}
    expected = [parser(text, **options) for text in TEXTS]
    assert parser(TEXTS, **options) == nearly(expected, 1e-3)
    assert pickle.loads(pickle.dumps(parser))(TEXTS[0], **options) == expected[0]
    assert load_pipeline(tuned)(TEXTS, **options) == nearly(expected, 1e-3)
    seen = explain(parser, TEXTS[0], sketch="CALL( ARG=NUMBER )", now=NOW, tools=["pay"])
    assert [hole.value for hole in seen.holes] == [
        "pay",
        "amount",
        "12,500",
    ] and "12500" in seen.to_html()

    package = export(tuned, tmp_path / "out", "home")
    ask = f"({TEXTS[0]!r}, **{options!r})))"
    code = (
        without("torch", "transformers", "c2f_hf")
        + "import home, json; print(json.dumps(home.load()"
        + ask
    )
    assert json.loads(run_python("-c", code, cwd=package)) == expected[0]
    code = without("c2f_hf") + "import transformers, json; print(json.dumps(transformers.pipeline("
    code += f"'semantic-parsing', model={str(tuned)!r}, trust_remote_code=True)" + ask
    assert [json.loads(run_python("-c", code, cwd=tmp_path))] == nearly(expected[:1], 1e-3)


def test_training_stores_the_tools_and_their_prototypes_and_nothing_private(tuned, folder):
    parser = Parser.from_pretrained(tuned)
    assert {
        "pay",
        "pay.to",
        "climate.mode=heat",
        "volume.level=0",
    } <= parser.codec.toolbox.statistics.prototypes.keys()
    assert parser.settings.calibration == Parser.from_pretrained(folder).settings.calibration
    stored = (tuned / "vocab.json").read_text()
    assert "freezing" in stored and "4929" not in stored
    assert "pay.to" not in parser.codec.toolbox.statistics.implied  # a kept value is no constant
    assert "stores 5 tools" in (tuned / "README.md").read_text()


def test_a_later_turn_is_no_surer_than_the_call_that_it_changes(tuned):
    parser, options = Parser.from_pretrained(tuned), {"sketch": "REVISE( ARG=NUMBER )", "now": NOW}
    earlier = {"output": json.dumps(call("pay", to="Ada")), "confidence": 1e-9}
    (best,) = parser(["12"], history=[[earlier]], min_confidence=0, **options)
    assert json.loads(best["output"]) == call("pay", to="Ada", amount=12)
    assert best["revises"] == 0 and best["confidence"] <= 1e-9
    withheld = parser("12", history=[earlier], **options)
    assert (withheld["output"], withheld["revises"]) == ("", None)
    assert withheld["guess"] == {"output": best["output"], "revises": 0}
    assert not parser("12", min_confidence=0, **options)["valid"]  # with nothing to revise


def test_it_needs_tools_and_takes_them_for_evaluation(parser, folder, c2f, tmp_path):
    with pytest.raises(InputError, match="stores no tools"):
        parser("pay Noor")
    with pytest.raises(InputError, match="name them with --tools"):
        train(dataset(PAIRS), output_dir=tmp_path / "out", from_pretrained=folder)
    pipeline = load_pipeline(folder)
    with pytest.raises(InputError, match="use `Parser` or the pipeline"):
        pipeline.model.generate(**pipeline.tokenizer("pay Noor", return_tensors="pt"))
    (tools := tmp_path / "tools.json").write_text(json.dumps(TOOLS))
    rows = [{"request": text, "call": own} for text, own in PAIRS[:6]]
    flags = "--test-file", write_lines(tmp_path / "test.jsonl", rows), "--tools", tools
    _, out, _ = c2f("evaluate", "--model", folder, *flags, "--report", tmp_path / "report.html")
    assert json.loads(out)["examples"] == 6 and "Mira" in (tmp_path / "report.html").read_text()


def test_a_call_that_writes_needs_more_confidence(folder, tmp_path):
    config = shutil.copytree(folder, tmp_path / "copy") / "config.json"
    chosen = {"min_confidence": 0.6, "min_confidence_to_write": 0.8}
    chosen["calibration"] = dict.fromkeys(json.loads(config.read_text())["calibration"], 0) | {
        "bias": 1
    }  # 0.73
    config.write_text(json.dumps(json.loads(config.read_text()) | chosen))
    parser = Parser.from_pretrained(config.parent)
    for hints, writes in (
        ({"readOnlyHint": True}, False),
        ({"readOnlyHint": False}, True),
        ({"destructiveHint": True}, True),
    ):
        options = {
            "sketch": "CALL( )",
            "tools": [{"name": "go", "inputSchema": {}, "annotations": hints}],
        }
        result = parser("go", **options)
        assert (result["writes"], result["abstained"]) == (writes, writes)
        assert parser("go", min_confidence=0.6, **options)["output"]


def test_tools_that_change_between_calls_are_read_again(parser, tmp_path):
    tools, path = [tool("bake", minutes=NUMBER)], tmp_path / "tools.json"
    options = {"sketch": "CALL( ARG=NUMBER )", "min_confidence": 0}
    for name in ("bake", "boil", "bake"):
        tools[0]["function"]["name"] = name
        path.write_text(json.dumps(tools))
        for given in (tools, path):
            assert json.loads(parser("5 minutes", tools=given, **options)["output"])["name"] == name


def test_tools_may_come_through_a_pipe(parser):
    outlet, inlet = os.pipe()
    with open(inlet, "w") as file:
        json.dump([tool("bake", minutes=NUMBER)], file)
    with open(outlet):
        options = {"sketch": "CALL( ARG=NUMBER )", "min_confidence": 0}
        result = parser("5 minutes", tools=f"/dev/fd/{outlet}", **options)
    assert json.loads(result["output"])["name"] == "bake"


def test_a_request_for_an_unusable_tool_gets_no_call(parser):
    tools = [TOOLS[0], tool("dance", steps={"$ref": "https://example.com/steps"})]
    results = parser("dance", tools=tools, sketch="CALL( )", top_k=2, min_confidence=0)
    assert {result["output"] for result in results} == {"[]", json.dumps(call("pay"))}
    assert "dance" in results[0]["unusable_tools"]


def test_only_a_shortlist_of_many_tools_and_values_is_read(parser):
    cities = {"enum": [f"town{letter}{other}" for letter in "abcdefgh" for other in "abcdefgh"]}
    tools = [tool(f"go {k}", to=cities) for k in range(300)]
    links = parser.read("go to townbc", options=parser.options(tools=tools)).links
    assert len(links.functions) == 12
    assert {entry.value for entry in links.entries} == {None, "townbc"}


@pytest.mark.parametrize("load", [Parser.from_pretrained, load_pipeline])
def test_a_stored_checkpoint_parses_as_it_did(load):
    folder = ROOT / "tests/fixtures/calls_3"
    expected = json.loads((folder / "expected.json").read_text("utf-8"))
    options = {"now": NOW, "min_confidence": 0, "sketch": [r["sketch"] for r in expected.values()]}
    results = load(folder)(list(expected), **options)
    stored = [
        {key: r[key] for key in old} for r, old in zip(results, expected.values(), strict=True)
    ]
    assert stored == nearly(expected.values(), 1e-3)
