"""The routes, and what every request passes on its way to them."""

import asyncio
import hmac
import json
import logging
import time
import traceback
from collections.abc import Awaitable, Callable
from typing import Any

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ..errors import InputError
from .batching import Batcher
from .bodies import ChatBody, ParseBody
from .chat import Turn
from .completions import as_events, completion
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
        turn = Turn(body, self.batcher.parser, self.batcher.defaults)
        result = await self._parsed(turn.text, turn.options)
        whole = completion(self.name, turn.text, result, turn.answer(result))
        if not body.stream:
            return _json(whole)
        with_usage = bool(body.stream_options and body.stream_options.include_usage)
        return Response(as_events(whole, with_usage=with_usage), media_type="text/event-stream")

    async def parse(self, request: Request) -> Response:
        body = ParseBody.read(await _content(request))
        return _json(await self._parsed(body.checked_inputs(), body.parameters.options()))

    async def models(self, request: Request) -> Response:
        model = {"id": self.name, "object": "model", "created": self.started, "owned_by": "c2f_hf"}
        if (asked := request.path_params.get("model")) and asked != self.name:
            raise Refusal(404, f"the only model here is {self.name}", "model_not_found", "model")
        return _json(model if asked else {"object": "list", "data": [model]})

    async def health(self, request: Request) -> Response:
        return _json({"status": "ok"})

    async def _parsed(self, inputs: str | list[str], options: dict[str, Any]) -> Any:
        try:
            results = await self.batcher.parse(inputs, options)
        except InputError as error:
            database = self.batcher.defaults.get("database")
            if database is None or not str(error).startswith(f"{database}:"):
                raise Refusal(400, str(error)) from None
            logger.error("%s", error)  # the path is not the client's to know, nor the fault
            raise Refusal(503, "the server can't read its database", "database") from None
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
