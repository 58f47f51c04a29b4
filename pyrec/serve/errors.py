"""Why a request can fail, and the status that each cause gets."""


class Refusal(Exception):
    """The message goes to the client."""

    status = 422


class BadJson(Refusal):
    status = 400


class Unauthorised(Refusal):
    status = 401


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404


class TooSlow(Refusal):
    status = 408


class Conflict(Refusal):
    status = 409


class TooLarge(Refusal):
    status = 413


class Unavailable(Refusal):
    status = 503


class DiskFailure(Refusal):
    status = 507
