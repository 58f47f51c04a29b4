"""Who may call what."""

import hmac
import os

from pyrec.serve.errors import Forbidden, Unauthorised
from pyrec.serve.routes.operation import Access

FULL_VARIABLE, FEED_VARIABLE = "PYREC_TOKEN", "PYREC_FEED_TOKEN"


class Tokens:
    """Those of the environment."""

    def __init__(self) -> None:
        self._full, self._feed = (os.fsencode(os.getenv(name, "").strip()) for name in (FULL_VARIABLE, FEED_VARIABLE))
        if self._feed and self._full in (b"", self._feed):
            raise ValueError(f"{FEED_VARIABLE} needs a different token in {FULL_VARIABLE}, to guard the other routes")

    def __bool__(self) -> bool:
        return bool(self._full)

    def check(self, headers: dict[bytes, bytes], needed: Access) -> None:
        if not self._full:
            if b"origin" in headers:  # any page that is open in a browser can post to loopback
                raise Forbidden("a request from a web page needs a server with a token")
        elif needed > Access.PUBLIC and (held := self._access_of(headers.get(b"authorization", b""))) < needed:
            if held == Access.FEED:
                raise Forbidden(f"this token is for slates and events alone; the route needs {FULL_VARIABLE}")
            raise Unauthorised("the token is missing or wrong; send the header 'Authorization: Bearer TOKEN'")

    def _access_of(self, authorization: bytes) -> Access:
        scheme, _, given = authorization.partition(b" ")
        for token, access in (self._full, Access.FULL), (self._feed, Access.FEED):
            if token and scheme.lower() == b"bearer" and hmac.compare_digest(given.strip(), token):
                return access
        return Access.PUBLIC
