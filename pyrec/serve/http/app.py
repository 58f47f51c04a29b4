"""From a request to its route: who may call it, how many at once, and how its outcome becomes a reply."""

import logging
import re
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any
from urllib.parse import quote, unquote_to_bytes

from msgspec.json import encode

from pyrec.serve.dashboard import page
from pyrec.serve.errors import NotFound, Refusal, Unavailable, WrongMethod
from pyrec.serve.http.auth import Tokens
from pyrec.serve.http.decoding import decoder
from pyrec.serve.http.metrics import Metrics, RouteMetrics
from pyrec.serve.http.openapi import describe
from pyrec.serve.http.routes.operation import JSON, Access, Operation, Response, WebPage

_ADVICE = {401: b"www-authenticate: Bearer\r\n", 503: b"retry-after: 1\r\n"}
_PAGE_ADVICE = {**_ADVICE, 401: b'www-authenticate: Basic realm="pyrec", charset="UTF-8"\r\n'}
_PATH = re.compile(rb"(?:https?://[^/?]*)?([^?]*)")  # a proxy may send a whole address
_log = logging.getLogger("pyrec.serve")


class Endpoint:
    def __init__(self, operation: Operation, tokens: Tokens, metrics: RouteMetrics) -> None:
        self._operation, self._tokens, self._metrics = operation, tokens, metrics
        self._decode: Callable[..., Any] | None = (
            decoder(operation.request, operation.salvage) if operation.request else None
        )
        self._is_page = isinstance(operation, WebPage)
        self._advice = _PAGE_ADVICE if self._is_page else _ADVICE
        self._under_way = 0

    def admit(self, headers: dict[bytes, bytes]) -> None:
        """Raises a Refusal, before the body is read."""
        self._tokens.check_page(headers) if self._is_page else self._tokens.check(headers, self._operation.access)

    def refuse(self, refusal: Refusal, seconds: float = 0) -> Response:
        self._metrics.observe(refusal.status, seconds)
        advice = self._advice.get(refusal.status, b"")
        if self._is_page:
            return Response(refusal.status, page.refusal(refusal).encode(), page.HEADERS + advice)
        return Response(refusal.status, encode({"error": str(refusal)}), JSON + advice)

    async def answer(self, target: bytes, body: bytes | bytearray) -> tuple[int, bytes, bytes]:
        started, operation = perf_counter(), self._operation
        self._under_way += 1
        try:
            if self._under_way > operation.capacity:
                raise Unavailable(f"overloaded: {operation.path} has {operation.capacity:,} under way already")
            reply = await operation.handler(self._decode(body) if self._decode else target.partition(b"?")[2])
            response = reply if isinstance(reply, Response) else (200, encode(reply), JSON)
        except Refusal as refusal:
            return self.refuse(refusal, perf_counter() - started)
        except Exception:
            _log.exception("%s failed", operation.path)
            return self.refuse(_InternalError("internal error; see the server's log"), perf_counter() - started)
        finally:
            self._under_way -= 1
        self._metrics.observe(response[0], perf_counter() - started)
        return response


class _InternalError(Refusal):
    status = 500


class _NoRoute(Endpoint):
    def __init__(self, allowed: str | None = None) -> None:
        self._allowed, self._metrics, self._is_page = allowed, RouteMetrics(), False
        self._advice = {**_ADVICE, 405: f"allow: {allowed}\r\n".encode()}

    def admit(self, headers: dict[bytes, bytes]) -> None:
        if self._allowed:
            raise WrongMethod(f"this route takes {self._allowed}; GET /openapi.json lists the routes")
        raise NotFound("there is no such route; GET /openapi.json lists the routes")


def _redirect(path: str, to: str) -> Operation:
    """`to` is relative, so that it holds behind a proxy that adds a prefix."""

    async def redirect(query: bytes) -> Response:
        location = f"{to}?{quote(query, safe='%&=+')}".removesuffix("?")
        return Response(303, b"", page.HEADERS + f"location: {location}\r\n".encode())

    return Operation(path, redirect, None, None, 64, "GET", Access.PUBLIC)


class App:
    def __init__(self, operations: Sequence[Operation], tokens: Tokens, metrics: Metrics) -> None:
        async def openapi(_: bytes) -> Any:
            return describe(operations, bool(tokens))

        self.nowhere = _NoRoute()
        self._endpoints: dict[tuple[bytes, bytes], Endpoint] = {}
        self._other_methods: dict[bytes, Endpoint] = {}
        unlisted = [
            Operation("/openapi.json", openapi, None, None, 64, "GET"),
            _redirect("/", "dashboard"),
            _redirect("/dashboard/", "../dashboard"),
        ]
        for operation in [*operations, *unlisted]:
            path, endpoint = operation.path.encode(), Endpoint(operation, tokens, metrics.routes[operation.path])
            for method in [b"GET", b"HEAD"] if operation.method == "GET" else [b"POST"]:
                self._endpoints[method, path] = endpoint
            self._other_methods[path] = _NoRoute(operation.method)

    def endpoint(self, method: bytes, target: bytes) -> Endpoint:
        if endpoint := self._endpoints.get((method, target)):
            return endpoint
        path = unquote_to_bytes(_PATH.match(target)[1])  # type: ignore[index]
        return self._endpoints.get((method, path)) or self._other_methods.get(path, self.nowhere)
