"""Why a request can fail, and the status that each cause gets."""

from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


class Refusal(Exception):
    """The message goes to the client."""

    status = 422


class Malformed(Refusal):
    status = 400


class Unauthorised(Refusal):
    status = 401


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404


class WrongMethod(Refusal):
    status = 405


class TooSlow(Refusal):
    status = 408


class Conflict(Refusal):
    status = 409


class Gone(Refusal):
    status = 410


class TooLarge(Refusal):
    status = 413


class HeadersTooLarge(Refusal):
    status = 431


class Unavailable(Refusal):
    status = 503


class Diverged(Unavailable):
    """A replica can no longer follow its journal, and must not serve."""


class DiskFailure(Refusal):
    status = 507


def as_refusal(call: Callable[..., T], *arguments: Any, **options: Any) -> T:
    """Calls into a recommender, whose errors for bad input become refusals."""
    try:
        return call(*arguments, **options)
    except (ValueError, TypeError) as error:
        raise Refusal(str(error)) from None
