"""Serving on an open port until told to stop."""

import gc
import ipaddress
import logging
import signal
import socket
import sys

import uvicorn

from .app import Service

logger = logging.getLogger(__name__)

API_KEY_VARIABLE = "C2F_API_KEY"


def serve(service: Service, listener: socket.socket) -> None:
    """On SIGTERM or SIGINT, take no more requests, and return once the running ones are done."""
    host, port, *_ = listener.getsockname()
    if not service.api_key and not ipaddress.ip_address(host).is_loopback:
        logger.warning(
            "Warning: listening on %s with no API key, so anyone who can reach it may use it. "
            "Set %s to demand one.",
            host,
            API_KEY_VARIABLE,
        )
    server = uvicorn.Server(uvicorn.Config(service.app(), log_level="warning", access_log=False))
    signal.signal(signal.SIGTERM, server.handle_exit)  # uvicorn raises it again when it is done
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    sys.setswitchinterval(0.001)  # how long a slow request's Python may keep another waiting
    gc.freeze()  # the model is there for good, and need not be looked through again and again
    print(f"http://{f'[{host}]' if ':' in host else host}:{port}/v1", flush=True)
    server.run([listener])
