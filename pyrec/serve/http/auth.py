"""Who may call what."""

import binascii
import hmac
import os
import re
from base64 import b64decode

from pyrec.serve.errors import Forbidden, Unauthorised
from pyrec.serve.http.routes.operation import Access

FULL_VARIABLE, FEED_VARIABLE = "PYREC_TOKEN", "PYREC_FEED_TOKEN"
_DIRECT_HOST = re.compile(rb"(localhost|[0-9.]+|\[[0-9a-f:.]+\])(:[0-9]+)?", re.IGNORECASE)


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

    def check_page(self, headers: dict[bytes, bytes]) -> None:
        """A browser sends the token as a Basic password. It does so unasked ever after, so no other route takes it."""
        authorization = headers.get(b"authorization", b"")
        if not self._full:
            if not _DIRECT_HOST.fullmatch(headers.get(b"host", b"")):  # any site can point its name at loopback
                raise Forbidden("a server without a token shows this page only at localhost or its IP address")
        elif hmac.compare_digest(_password(authorization), self._full):
            return
        elif self._access_of(authorization) == Access.PUBLIC:
            raise Unauthorised(f"the token is missing or wrong; give any name, and {FULL_VARIABLE} as the password")
        self.check(headers, Access.FULL)

    def _access_of(self, authorization: bytes) -> Access:
        scheme, _, given = authorization.partition(b" ")
        for token, access in (self._full, Access.FULL), (self._feed, Access.FEED):
            if token and scheme.lower() == b"bearer" and hmac.compare_digest(given.strip(), token):
                return access
        return Access.PUBLIC


def _password(authorization: bytes) -> bytes:
    scheme, _, given = authorization.partition(b" ")
    try:
        return b64decode(given).partition(b":")[2] if scheme.lower() == b"basic" else b""
    except binascii.Error:
        return b""
