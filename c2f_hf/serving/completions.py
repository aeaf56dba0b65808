"""An answer in the form of OpenAI's chat completion, whole or as a stream of events."""

import json
import secrets
import time
from typing import Any

from ..runtime.batches import rough_length
from ..schema.request import Result
from .chat import Answer


def completion(model: str, text: str, result: Result, answer: Answer) -> dict[str, Any]:
    message: dict[str, Any] = {"role": "assistant", "content": answer.content, "refusal": None}
    if answer.calls:
        message["tool_calls"] = [
            {"id": f"call_{secrets.token_hex(12)}", "type": "function", "function": call}
            for call in answer.calls
        ]
    reason = "tool_calls" if answer.calls else "stop"
    read, written = rough_length(text), rough_length(result["output"])
    return {
        "id": f"chatcmpl-{secrets.token_hex(12)}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": model,
        "choices": [{"index": 0, "message": message, "logprobs": None, "finish_reason": reason}],
        "usage": {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
        },
        "c2f": result | {"status": answer.status},
    }


def as_events(whole: dict[str, Any], *, with_usage: bool) -> str:
    """Server-sent events. Each has the result, as clients differ in which they keep fields of."""
    (choice,) = whole["choices"]
    message = dict(choice["message"])
    calls = [
        {"tool_calls": [{"index": k} | c]} for k, c in enumerate(message.pop("tool_calls", []))
    ]
    shared = whole | {"object": "chat.completion.chunk", "usage": None}
    deltas = [(delta, None) for delta in (message, *calls)] + [({}, choice["finish_reason"])]
    chunks = [
        shared | {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}
        for delta, reason in deltas
    ]
    chunks += [shared | {"choices": [], "usage": whole["usage"]}] * with_usage
    return "".join(f"data: {data}\n\n" for data in (*map(json.dumps, chunks), "[DONE]"))
