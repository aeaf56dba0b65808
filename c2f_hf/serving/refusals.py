"""The server's limits, and its errors in OpenAI's form."""

from typing import Any

MAX_BODY_BYTES = 1 << 20
MAX_BODY_SECONDS = 30.0  # in which a body must arrive
MAX_SILENT_SECONDS = 10.0  # in which the head of a request must
MAX_LIST = 256  # utterances in one request
MAX_WIDTH = 32  # beams, or results for one utterance


class Refusal(Exception):
    """A request that gets an error. `param` names the field at fault."""

    def __init__(self, status: int, message: str, code: str | None = None, param: str = "") -> None:
        super().__init__(message)
        self.status, self.code, self.param = status, code, param

    def body(self) -> dict[str, Any]:
        kind = "invalid_request_error" if self.status < 500 else "server_error"
        error = {"message": str(self), "type": kind, "param": self.param or None, "code": self.code}
        return {"error": error}

    def headers(self) -> dict[str, str]:
        return {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}.get(self.status, {})
