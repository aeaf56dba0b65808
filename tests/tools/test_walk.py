"""The manual's walk, with the real encoder and the shipped base."""

import json
from dataclasses import replace

from c2f_hf import Parser
from tests.serving.support import KEY, serving
from tests.support import ROOT, blocks, run_c2f, shown_commands
from tests.tools.support import call, tool


def test_the_walk_gives_what_the_manual_shows(tmp_path, monkeypatch, online, c2f):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "c2f_hf").mkdir()
    (tmp_path / "c2f_hf/data").symlink_to(ROOT / "c2f_hf/data")
    walk, readme = blocks("docs/tools.md", "console")[0], blocks("README.md", "console")[1]
    check, train, parse, same_train, other_parse = shown_commands(walk + readme)
    assert train == same_train

    # A shorter run must do as well. It is calibrated on some pairs, and not by cross-validation.
    shorter = "--validation-share=0.1", "--num-train-epochs=4"
    assert "without an encoder" not in run_c2f(*train[0], *shorter, env=online)
    for arguments, shown in (check, parse, other_parse):
        assert shown.fullmatch(printed := c2f(*arguments)[1]), printed
    examples = "\n".join(blocks("docs/tools.md", "py"))
    exec(examples, {})
    with serving(Parser.from_pretrained("concierge")) as client:
        (example,) = blocks("docs/serving.md", "py")
        exec(example.replace("8000", str(client.base_url.port)).replace("unused", KEY), {})
    assert "the 7 tools in `tools.json`" in (tmp_path / "concierge/README.md").read_text()

    parser, sizes = Parser.from_pretrained("concierge"), {"enum": ["large", "cheap", "electric"]}
    taxi = tool("call_taxi", destination={"type": "string"}, vehicle=sizes)
    for kind, vehicle in (("a big", "large"), ("a", None), ("a not big", None), ("a green", None)):
        result = parser(f"call me {kind} taxi to the airport", tools=[taxi], min_confidence=0)
        assert json.loads(result["output"])["arguments"].get("vehicle") == vehicle

    # Every request is now too far from the examples, as a search's often are.
    statistics = replace(
        parser.codec.toolbox.statistics, off_topic_threshold=2.0, open_ended=["call_taxi"]
    )
    parser = Parser.from_pretrained("concierge")
    object.__setattr__(parser.codec.toolbox, "statistics", statistics)
    texts = ["call a taxi to Zanzibar", "leave a tip of 5", "how tall is Everest", "Zanzibar"]
    taxi, *others = (json.loads(result["output"]) for result in parser(texts, min_confidence=0))
    assert (taxi, others) == (call("call_taxi", destination="Zanzibar"), [[], [], []])
