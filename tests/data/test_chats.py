"""Conversations read as a user's message and the reply to it."""

import json

import pytest
from datasets import Dataset

from c2f_hf import InputError, load_pairs

USER = {"role": "user", "content": "water the ferns"}
ARGUMENTS = '{"litres": 4.50}'
CALL = '{"name": "water", "arguments": {"litres": 4.50}}'
OPENAI = {"type": "function", "function": {"name": "water", "arguments": ARGUMENTS}}
TOOLS = [{"type": "function", "function": {"name": "water"}}]


def assistant(**fields):
    return {"role": "assistant", **fields}


def read(tmp_path, *rows):
    path = tmp_path / "chats.jsonl"
    path.write_text("\n".join(map(json.dumps, rows)).replace('"<arguments>"', ARGUMENTS))
    return [(row["utterance"], row["target"]) for row in load_pairs(path)]


@pytest.mark.parametrize("copies", [1, 2])
@pytest.mark.parametrize(
    "row",
    [
        {"messages": [{"role": "system"}, USER, assistant(tool_calls=[OPENAI])], "tools": TOOLS},
        {"messages": [USER, assistant(content=None, function_call=OPENAI["function"])]},
        {"messages": [USER, assistant(tool_calls=[{"name": "water", "arguments": "<arguments>"}])]},
        {
            "messages": [
                {"role": "user", "content": [{"type": "text", "text": USER["content"]}]},
                assistant(content=[{"type": "tool_use", "name": "water", "input": "<arguments>"}]),
                {"role": "user", "content": [{"type": "tool_result", "content": "ok"}]},
                assistant(content="Done."),
            ]
        },
        {"completion": [assistant(tool_calls=[OPENAI])], "prompt": [USER]},
        {
            "conversations": [
                {"from": "human", "value": USER["content"]},
                {"from": "gpt", "value": CALL},
            ]
        },
        [USER, assistant(tool_calls=[OPENAI])],
    ],
)
def test_every_spelling_gives_the_request_and_its_call(row, copies, tmp_path):
    assert read(tmp_path, *[row] * copies) == [(USER["content"], CALL)] * copies


def test_several_calls_none_and_later_turns(tmp_path, caplog):
    turns = [USER, assistant(tool_calls=[OPENAI] * 2), {"role": "tool", "content": "ok"}]
    turns += [{"role": "user", "content": "thanks"}, assistant(content="Welcome!")]
    expected = [(USER["content"], f"[{CALL}, {CALL}]"), ("thanks", "[]")]
    assert read(tmp_path, {"messages": turns}) == expected
    assert "without the turns before it" in caplog.text and "read as []" in caplog.text
    from_arrow = load_pairs(Dataset.from_list([{"messages": turns}]))
    assert list(zip(from_arrow["utterance"], from_arrow["target"], strict=True)) == expected


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"chosen": [USER], "rejected": [USER]}], "'chosen' and 'rejected' could each be"),
        ([{"messages": [USER]}, {"messages": "hello"}], "row 2 is not a list of messages"),
        ([{"messages": [assistant(content="hi")]}], "row 1 has no text from the user"),
        ([{"messages": [USER, assistant(tool_calls=[{"name": "f", "arguments": "{"}])]}], "broken"),
    ],
)
def test_a_bad_conversation_is_named(rows, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(tmp_path, *rows)
