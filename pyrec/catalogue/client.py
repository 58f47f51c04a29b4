"""Call a running server. It takes only the standard library, so it works without the `serve` extra."""

import json
import time
from collections.abc import Iterable, Iterator
from http import HTTPStatus
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener, getproxies

__all__: list[str] = []

MAX_ROW_BYTES = 4 * 2**20 - 1024  # the server's limit on a body, less room for what surrounds the rows
RETRY_PAUSES = (0.25, 0.5, 1, 2, 4)  # seconds
TIMEOUT = 600  # seconds


class _NoRedirects(HTTPRedirectHandler):
    """Following one would hand the token to another address, and drop the body."""

    def redirect_request(self, *arguments: Any, **options: Any) -> None:
        return None


class Client:
    def __init__(self, url: str, token: str) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.query or parts.fragment:
            raise ValueError(f"--url must be like http://localhost:8000, not {url!r}")
        if not (token := token.strip()).isprintable():
            raise ValueError("PYREC_TOKEN holds a character that cannot be sent in a header")
        self._url = url.rstrip("/")
        self._headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
        # A proxy for HTTPS only carries the tunnel. One for HTTP would read the token.
        tunnels = {scheme: proxy for scheme, proxy in getproxies().items() if scheme == "https"}
        self._opener = build_opener(ProxyHandler(tunnels), _NoRedirects)

    def post(self, route: str, body: dict[str, Any]) -> Any:
        """The reply. A 503 is retried, so the call must be safe to repeat."""
        url, pauses = self._url + route, list(RETRY_PAUSES)
        request = Request(url, as_json(body), self._headers)
        while True:
            try:
                with self._opener.open(request, timeout=TIMEOUT) as reply:
                    return json.load(reply)
            except HTTPError as error:
                with error:
                    if error.code != HTTPStatus.SERVICE_UNAVAILABLE or not pauses:
                        raise RuntimeError(f"{url} answered {error.code}: {_cause(error)}") from None
            except (OSError, HTTPException) as error:
                raise ConnectionError(f"no answer from {url}: {getattr(error, 'reason', error)}") from None
            except ValueError:
                raise RuntimeError(f"{url} did not answer in JSON; is it a pyrec server?") from None
            time.sleep(pauses.pop(0))


def as_json(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


def batches(rows: Iterable[Any], most: int) -> Iterator[list[Any]]:
    """Lists of up to `most` rows that each fit in a request."""
    batch: list[Any] = []
    room = MAX_ROW_BYTES
    for row in rows:
        size = len(as_json(row)) + 1
        if batch and (len(batch) == most or size > room):
            yield batch
            batch, room = [], MAX_ROW_BYTES
        batch.append(row)
        room -= size
    if batch:
        yield batch


def _cause(error: HTTPError) -> str:
    if error.code == HTTPStatus.UNAUTHORIZED:
        return "set PYREC_TOKEN to the server's token"
    if "Location" in error.headers:
        return f"it redirects to {error.headers['Location']!r}; give the server's own address as --url"
    try:
        return str(json.load(error)["error"])
    except (ValueError, KeyError, TypeError):  # a proxy's page, perhaps
        return error.reason
