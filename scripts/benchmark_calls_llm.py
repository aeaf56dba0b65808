"""A small instruction-tuned model in llama.cpp beside `tools`, on the same requests.

Start the model first, with `llama-server -m MODEL.gguf --parallel 1`. BFCL needs C2F_DATA_DIR. The
prompt has the tools as JSON. An application's requests share it, so the server has it cached.
BFCL's rows don't.
"""

import argparse
import json
import random
import time
from contextlib import suppress
from statistics import median

from benchmark_calls import APPLICATIONS, NOW, Row, is_right, offers, results_of, rows_of
from openai import OpenAI

from c2f_hf import Parser

CATEGORIES = ["simple_python", "multiple", "live_simple", "irrelevance"]
_PROMPT = """You turn a request into function calls. It is now {}. These functions are available:
<tools>{}</tools>
Answer with nothing but a JSON list of calls, each with the function's "name" and its "arguments".
If no function suits the request, the list is empty."""


def schema_of_call(function: Row) -> Row:
    members = {"name": {"const": function["name"]}, "arguments": function["parameters"]}
    return {"type": "object", "properties": members, "required": [*members]}


def llm_result(client: OpenAI, row: Row, tools: list[Row]) -> Row:
    """The server holds its answer to one call that suits a schema, or none."""
    prompt = _PROMPT.format(NOW, json.dumps([tool["function"] for tool in tools]))
    call = {"anyOf": [schema_of_call(tool["function"]) for tool in tools]}
    began, output = time.perf_counter(), ""
    reply = client.chat.completions.create(
        model="",
        messages=[
            {"role": "system", "content": prompt},
            {"role": "user", "content": row["request"]},
        ],
        temperature=0,
        max_tokens=128,
        extra_body={"json_schema": {"type": "array", "items": call, "maxItems": 1}},
    )
    with suppress(ValueError):  # it was cut off
        output = json.dumps(json.loads(reply.choices[0].message.content or ""))
    return {"output": output, "ms": 1_000 * (time.perf_counter() - began)}


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--url", default="http://127.0.0.1:8080/v1")
    options.add_argument("--rows", type=int, default=20, help="of each set")
    options.add_argument(
        "--only", nargs="+", default=["oncall", *CATEGORIES], choices=APPLICATIONS + CATEGORIES
    )
    args = options.parse_args()

    client, parser = OpenAI(base_url=args.url, api_key="none"), Parser.from_pretrained("tools")
    for name in args.only:
        corpus = name if name in APPLICATIONS else "bfcl"
        every = [row for row in rows_of(corpus, "test") if row.get("category", name) == name]
        rows = random.Random(0).sample(every, args.rows)
        theirs = [llm_result(client, *one) for one in zip(rows, offers(corpus, rows), strict=True)]
        for system, results in (("LLM", theirs), ("tools", results_of(parser, corpus, rows))):
            right = sum(is_right(r["output"], row) for r, row in zip(results, rows, strict=True))
            ms = median(result["ms"] for result in results)
            print(f"{name}, {system}: {right} of {len(rows)}, {ms:.0f} ms", flush=True)


if __name__ == "__main__":
    main()
