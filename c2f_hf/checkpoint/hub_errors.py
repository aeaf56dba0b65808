"""Why a request to the Hub failed. The client's own messages open with a request's id."""

from ..errors import first_line

_LOG_IN = "run `hf auth login`, or set HF_TOKEN"
# By the names of the errors' classes, since an exported parser lacks the client that defines them.
_BY_CLASS = {
    "GatedRepoError": f"it is gated: accept its terms on the Hub, and {_LOG_IN}",
    "RevisionNotFoundError": "it has no such revision",
    "RepositoryNotFoundError": f"it is not found on the Hub; if it is private, {_LOG_IN}",
    "OfflineModeIsEnabled": "HF_HUB_OFFLINE is set, so there is no connection to the Hub",
    "TransportError": "the Hub can't be reached: check the network connection",
}
_BY_STATUS = {
    401: f"the Hub doesn't accept the token: {_LOG_IN}",
    403: "the token lacks the permission",
    429: "the Hub's rate limit is reached: try again later",
    **dict.fromkeys((500, 502, 503, 504), "the Hub has a server error: try again later"),
}


def hub_reason(error: BaseException) -> str:
    """One line, from the error or from what caused it."""
    cause: BaseException | None = error
    while cause is not None:
        for kind in type(cause).__mro__:
            if kind.__name__ in _BY_CLASS:
                return _BY_CLASS[kind.__name__]
        status = getattr(getattr(cause, "response", None), "status_code", None)
        if status in _BY_STATUS:
            said = getattr(cause, "server_message", None)
            return f"{_BY_STATUS[status]} (HTTP {status}{f': {first_line(said)}' if said else ''})"
        cause = cause.__cause__ or cause.__context__
    return first_line(error)
