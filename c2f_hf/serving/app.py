"""The routes, and what every request passes on its way to them."""

import asyncio
import hmac
import json
import logging
import time
import traceback
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ..errors import InputError
from ..schema.request import Result
from .batching import Batcher
from .bodies import ChatBody, ParseBody
from .chat import Turn
from .completions import as_events, completion
from .earlier_calls import ANOTHER_NOW
from .offered_tools import within
from .refusals import MAX_BODY_BYTES, MAX_BODY_SECONDS, Refusal

logger = logging.getLogger(__name__)

Route = Callable[[Request], Awaitable[Response]]


class Service:
    """One parser, under a name. With an `api_key`, only /health answers without it."""

    def __init__(
        self, batcher: Batcher, name: str, api_key: str | None = None, logs_requests: bool = False
    ) -> None:
        self.batcher, self.name, self.api_key = batcher, name, api_key
        self.logs_requests, self.started = logs_requests, int(time.time())

    def app(self) -> FastAPI:
        app = FastAPI(openapi_url=None, exception_handlers={HTTPException: _no_such_route})
        app.add_route("/v1/chat/completions", self._guarded(self.chat), ["POST"])
        app.add_route("/parse", self._guarded(self.parse), ["POST"])
        app.add_route("/v1/models", self._guarded(self.models))
        app.add_route("/v1/models/{model:path}", self._guarded(self.models))
        app.add_route("/health", self.health)
        return app

    async def chat(self, request: Request) -> Response:
        body = ChatBody.read(await _content(request))
        return await _unless_gone(request, self._chat(body))

    async def _chat(self, body: ChatBody) -> Response:
        turn = Turn(body, self.batcher.parser, self.batcher.defaults)
        result = await self._parsed(turn.text, turn.options, turn.refused_tools)
        another = turn.options | {"now": ANOTHER_NOW}
        shifted = await self._parsed(turn.text, another, {}) if turn.made else None
        if body.tools:  # whose schemas may have to be read
            answer = await asyncio.to_thread(turn.answer, result, shifted)
        else:
            answer = turn.answer(result, shifted)
        whole = completion(self.name, turn.text, result, answer)
        if not body.stream:
            return _json(whole)
        with_usage = bool(body.stream_options and body.stream_options.include_usage)
        return Response(as_events(whole, with_usage=with_usage), media_type="text/event-stream")

    async def parse(self, request: Request) -> Response:
        body = ParseBody.read(await _content(request))
        options, refused = body.parameters.options(), dict[str, str]()
        if "tools" in options:
            options["tools"], refused = within(options["tools"], self.batcher.defaults.get("tools"))
        parsing = self._parsed(body.checked_inputs(), options, refused)
        return _json(await _unless_gone(request, parsing))

    async def models(self, request: Request) -> Response:
        model = {"id": self.name, "object": "model", "created": self.started, "owned_by": "c2f_hf"}
        if (asked := request.path_params.get("model")) and asked != self.name:
            raise Refusal(404, f"the only model here is {self.name}", "model_not_found", "model")
        return _json(model if asked else {"object": "list", "data": [model]})

    async def health(self, request: Request) -> Response:
        return _json({"status": "ok"})

    async def _parsed(
        self, inputs: str | list[str], options: dict[str, Any], refused_tools: dict[str, str]
    ) -> Any:
        try:
            results = await self.batcher.parse(inputs, options)
        except InputError as error:
            database = self.batcher.defaults.get("database")
            if database is None or not str(error).startswith(f"{database}:"):
                raise Refusal(400, str(error)) from None
            logger.error("%s", error)  # the path is not the client's to know, nor the fault
            raise Refusal(503, "the server can't read its database", "database") from None
        for result in _each(results) if refused_tools else ():
            result["unusable_tools"] = result.get("unusable_tools", {}) | refused_tools
        if self.logs_requests:
            logger.info("%s", json.dumps({"inputs": inputs, "results": results}))
        return results

    def _guarded(self, route: Route) -> Route:
        async def guarded(request: Request) -> Response:
            try:
                self._check_key(request)
                return await route(request)
            except Refusal as refusal:
                return _refused(refusal)
            except Exception as error:  # its message may quote the request, so that is not logged
                stack = "".join(traceback.format_tb(error.__traceback__))
                logger.error("A request failed with %s:\n%s", type(error).__name__, stack)
                return _refused(Refusal(500, "the server failed on this request; see its log"))

        return guarded

    def _check_key(self, request: Request) -> None:
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        given = key.strip().encode("latin-1") if scheme.lower() == "bearer" else b""
        if self.api_key and not hmac.compare_digest(given, self.api_key.encode()):
            message = "the API key is wrong or missing: send `Authorization: Bearer KEY`"
            raise Refusal(401, message, "invalid_api_key")


async def _unless_gone(request: Request, work: Coroutine[Any, Any, Any]) -> Any:
    """The work is cancelled if the client leaves. Its body must have been read."""
    working, leaving = asyncio.create_task(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise Refusal(499, "the client has left")
        return working.result()
    finally:
        working.cancel()
        leaving.cancel()


def _each(results: Any) -> list[Result]:
    """Those of one utterance or of several, with or without `top_k`."""
    return (
        [r for inner in results for r in _each(inner)] if isinstance(results, list) else [results]
    )


async def _content(request: Request) -> bytes:
    """The body, refused as soon as it is known to be too long."""
    content, declared = bytearray(), int(request.headers.get("content-length", 0))
    try:
        async with asyncio.timeout(MAX_BODY_SECONDS):
            _check_size(declared)
            async for chunk in request.stream():
                content += chunk
                _check_size(len(content))
    except (TimeoutError, ClientDisconnect):
        raise Refusal(408, f"the body did not arrive within {MAX_BODY_SECONDS:g} s") from None
    return bytes(content)


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        message = f"the body is longer than the limit of {MAX_BODY_BYTES:,} bytes"
        raise Refusal(413, message, "body_too_large")


def _json(content: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(json.dumps(content), status, headers, "application/json")


def _refused(refusal: Refusal) -> Response:
    return _json(refusal.body(), refusal.status, refusal.headers())


async def _no_such_route(request: Request, error: Any) -> Response:
    routes = "POST /v1/chat/completions, POST /parse, GET /v1/models and GET /health"
    return _refused(Refusal(error.status_code, f"{error.detail}: the routes are {routes}"))
