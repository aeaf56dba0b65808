"""The manual's walk, with the real encoder and the shipped base."""

import json
import re
import shlex
from dataclasses import replace

import pytest

from c2f_hf import Parser
from tests.calls.support import call, tool
from tests.support import ROOT, run_python


def test_the_walk_gives_what_the_manual_shows(tmp_path, monkeypatch, online):
    page = (ROOT / "docs/tools.md").read_text("utf-8")
    (commands,) = re.findall(r"```console\n(.*?)```", page, re.DOTALL)
    check, train, parse = (
        shlex.split(line.replace("c2f_hf/", f"{ROOT}/c2f_hf/"))[1:]
        for line in commands.splitlines()
    )
    code = (
        "import sys, c2f_hf.cli; sys.stderr = sys.stdout; sys.exit(c2f_hf.cli.main(sys.argv[1:]))"
    )
    monkeypatch.chdir(tmp_path)

    # The same weights. Without cross-validation, confidence is the raw probability.
    printed = run_python("-c", code, *train, "--validation-share=0", env=online)
    if "without an encoder" in printed:
        pytest.skip("needs to download the default encoder")
    assert "1 functions have no example:\n    ask_wifi_password" in run_python("-c", code, *check)
    assert '"missing": ["book_table.time"]' in run_python("-c", code, *parse)
    examples = "\n".join(re.findall(r"```py\n(.*?)```", page, re.DOTALL))
    exec(examples.replace('["confidence"] < 0.5', '["confidence"] < 0.1'), {})
    assert "the 7 tools in `tools.json`" in (tmp_path / "concierge/README.md").read_text()

    parser, sizes = Parser.from_pretrained("concierge"), {"enum": ["large", "cheap", "electric"]}
    taxi = tool("call_taxi", destination={"type": "string"}, vehicle=sizes)
    for kind, vehicle in (("a big", "large"), ("a", None), ("a not big", None), ("a green", None)):
        result = parser(f"call me {kind} taxi to the airport", tools=[taxi])
        assert json.loads(result["output"])["arguments"].get("vehicle") == vehicle

    # Every request is now too far from the examples, as a search's often are.
    lessons = replace(parser.codec.toolbox.lessons, least_nearness=2.0, open_ended=["call_taxi"])
    parser = Parser.from_pretrained("concierge")
    object.__setattr__(parser.codec.toolbox, "lessons", lessons)
    texts = ["call a taxi to Zanzibar", "leave a tip of 5", "how tall is Everest", "Zanzibar"]
    taxi, *others = (json.loads(result["output"]) for result in parser(texts))
    assert (taxi, others) == (call("call_taxi", destination="Zanzibar"), [[], [], []])
