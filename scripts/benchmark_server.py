"""`c2f serve` under 16 clients on loopback, beside `Parser` in a loop, on Django's test requests.

Each client keeps one connection, and sends its next request when the last is answered. They speak
bare HTTP, as OpenAI's client would take more of the machine than the server does. Linux only.
"""

import argparse
import asyncio
import json
import re
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from c2f_hf import Parser
from c2f_hf.corpora.download import corpus_file

ROUTES = ("/v1/chat/completions", "/parse")
STRETCHES = 4  # after each of which the memory is read


def message(route: str, text: str) -> bytes:
    chat = {"model": "django", "messages": [{"role": "user", "content": text}]}
    body = json.dumps({"inputs": text} if route == "/parse" else chat)
    head = f"POST {route} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}"
    return f"{head}\r\n\r\n{body}".encode()


async def send(port: int, messages: list[bytes], clients: int) -> list[tuple[bytes, bytes, float]]:
    """For each message, the reply's head, its body and its seconds."""
    replies: dict[int, tuple[bytes, bytes, float]] = {}

    async def client(due: Iterator[tuple[int, bytes]]) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for index, own in due:
            began = time.perf_counter()
            writer.write(own)
            head = await reader.readuntil(b"\r\n\r\n")
            (length,) = re.findall(rb"content-length: (\d+)", head)
            body = await reader.readexactly(int(length))
            replies[index] = head, body, time.perf_counter() - began
        writer.close()

    await asyncio.gather(*map(client, [enumerate(messages)] * clients))
    return [replies[index] for index in range(len(messages))]


def verdict(head: bytes, body: bytes, expected: dict[str, Any]) -> str:
    if not head.startswith(b"HTTP/1.1 200"):
        return "errors"
    result = (reply := json.loads(body)).get("c2f", reply)
    is_same = all(result[key] == expected[key] for key in ("output", "sketch", "valid"))
    is_near = abs(result["confidence"] - expected["confidence"]) < 1e-4
    return "equal" if is_same and is_near else "different"


def megabytes(process: int) -> int:
    (kilobytes,) = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return round(int(kilobytes) / 1024)


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--requests", type=int, default=20_000)
    options.add_argument("--clients", type=int, default=16)
    options.add_argument("--workers", type=int, default=1, help="of several, MB is the parent's")
    args = options.parse_args()

    texts = corpus_file("django/all.anno").read_text("utf-8").split("\n")[17_000:18_805]
    parser, began = Parser.from_pretrained("django"), time.perf_counter()
    expected = [parser(text) for text in texts]
    in_a_loop = len(texts) / (time.perf_counter() - began)
    print(json.dumps({"Parser in a loop, per second": round(in_a_loop)}), flush=True)

    command = [sys.executable, "-m", "c2f_hf", "serve", "--port=0", f"--workers={args.workers}"]
    rows = [k % len(texts) for k in range(args.requests)]
    for route in ROUTES:
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            assert server.stdout
            port = urlsplit(server.stdout.readline().strip()).port or 0
            replies, memory, size = [], [], -(-len(rows) // STRETCHES)
            messages, began = [message(route, texts[row]) for row in rows], time.perf_counter()
            for start in range(0, len(rows), size):
                replies += asyncio.run(send(port, messages[start : start + size], args.clients))
                memory.append(megabytes(server.pid))
            rate = len(rows) / (time.perf_counter() - began)
            server.terminate()
        verdicts = Counter(
            verdict(head, body, expected[row])
            for row, (head, body, _) in zip(rows, replies, strict=True)
        )
        centiles = statistics.quantiles([1_000 * seconds for *_, seconds in replies], n=100)
        figures = {"route": route, "per second": round(rate), "ratio": round(rate / in_a_loop, 2)}
        figures |= {"median ms": round(centiles[49]), "99th centile": round(centiles[98])}
        print(json.dumps(figures | verdicts | {"MB": memory}), flush=True)


if __name__ == "__main__":
    main()
