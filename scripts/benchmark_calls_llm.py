"""A small instruction-tuned model beside `tools`, on the same sample of BFCL's rows.

It needs C2F_DATA_DIR, and downloads the model. The prompt is the usual one for function calling:
the tools as JSON, and calls wanted within <tool_call> tags.
"""

import argparse
import json
import random
import re
import time
from contextlib import suppress
from statistics import median
from typing import Any

import torch
from benchmark_calls import Row, is_right, results_of, rows_of
from transformers import pipeline

from c2f_hf import Parser

CATEGORIES = ["simple_python", "multiple", "live_simple", "irrelevance"]
_PROMPT = """You turn a request into function calls. These functions are available:
<tools>{}</tools>
Answer with nothing but the calls, in this form:
<tool_call>[{{"name": "function", "arguments": {{"argument": "value"}}}}]</tool_call>
If no function suits the request, answer <tool_call>[]</tool_call>."""


def llm_result(generator: Any, row: Row) -> Row:
    """Its answer is begun for it, so that it keeps to the form."""
    messages = [
        {
            "role": "system",
            "content": _PROMPT.format(json.dumps([t["function"] for t in row["tools"]])),
        },
        {"role": "user", "content": row["request"]},
        {"role": "assistant", "content": "<tool_call>"},
    ]
    began, output = time.perf_counter(), ""
    options = {"max_new_tokens": 128, "do_sample": False, "stop_strings": "</tool_call>"}
    reply = generator(messages, tokenizer=generator.tokenizer, **options)[0]["generated_text"][-1]
    with suppress(ValueError, TypeError, KeyError):
        calls, _ = json.JSONDecoder().raw_decode(re.sub(r"^<tool_call>\s*", "", reply["content"]))
        listed = calls if isinstance(calls, list) else [calls]
        output = json.dumps([{"name": c["name"], "arguments": c["arguments"]} for c in listed])
    return {"output": output, "ms": 1_000 * (time.perf_counter() - began)}


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    options.add_argument("--rows", type=int, default=15, help="of each category")
    args = options.parse_args()

    torch.set_num_threads(1)
    generator = pipeline("text-generation", model=args.model, dtype=torch.bfloat16)
    parser, every = Parser.from_pretrained("tools"), rows_of("bfcl", "test")
    for category in CATEGORIES:
        rows = random.Random(0).sample([r for r in every if r["category"] == category], args.rows)
        for name, results in (
            (args.model, [llm_result(generator, row) for row in rows]),
            ("tools", results_of(parser, "bfcl", rows)),
        ):
            right = sum(is_right(r["output"], row) for r, row in zip(results, rows, strict=True))
            ms = median(result["ms"] for result in results)
            print(f"{category}, {name}: {right} of {len(rows)}, {ms:.0f} ms", flush=True)


if __name__ == "__main__":
    main()
