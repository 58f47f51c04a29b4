"""The time zones that people write by name."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo

KEY = "pyrec.timezone"  # in a recommender's metadata: the zone of text that names none
OFFSET = r"[-+][0-9]{1,2}(?::?[0-5][0-9])?(?![0-9])"
ZONE_NAME = r"[A-Za-z]+(?:/[A-Za-z][-+\w]*)*"

_HOURS = {
    **{"Z": 0, "UT": 0, "UTC": 0, "GMT": 0},
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"AKST": -9, "AKDT": -8, "HST": -10},
    **{"WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3},
    **{"HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "AWST": 8, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
}
_PLACES = {"ET": "America/New_York", "CT": "America/Chicago", "MT": "America/Denver", "PT": "America/Los_Angeles"}
_AMBIGUOUS = {
    "CST": "US Central or China",
    "IST": "India, Ireland or Israel",
    "BST": "Britain or Bangladesh",
    "AST": "the Atlantic or Arabia",
}
_ADVICE = "write its offset, such as +08:00, or its place, such as Asia/Shanghai"


def is_zone(name: str) -> bool:
    return any(name.upper() in names for names in (_HOURS, _PLACES, _AMBIGUOUS))


def zone_of(name: str, *, rfc_2822: bool = False) -> tzinfo:
    """RFC 2822 settles that CST is in the US."""
    key = name.upper()
    if key in _AMBIGUOUS and not (rfc_2822 and key in _HOURS):
        raise ValueError(f"has the ambiguous time zone {name} ({_AMBIGUOUS[key]}); {_ADVICE}")
    if key in _HOURS:
        return timezone(timedelta(hours=_HOURS[key]))
    if "/" in (place := _PLACES.get(key, name)):
        from zoneinfo import ZoneInfo

        try:
            return ZoneInfo(place)
        except (KeyError, ValueError, OSError):
            pass
    raise ValueError(f"has the unknown time zone {name}; {_ADVICE}")


def offset_zone(text: str) -> tzinfo:
    """Of text that matches OFFSET."""
    digits = text[1:].replace(":", "")
    hours, minutes = divmod(int(digits), 100) if len(digits) > 2 else (int(digits), 0)
    return timezone(timedelta(hours=hours, minutes=minutes) * (-1 if text[0] == "-" else 1))


def named_zone(name: str | None) -> tzinfo | None:
    """Of --timezone. It serves all year, so the tz database comes first: its CET has summer time."""
    from zoneinfo import ZoneInfo

    if not name:
        return None
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name)
    try:
        return offset_zone(name) if re.fullmatch(OFFSET, name) else zone_of(name)
    except ValueError:
        raise ValueError(f"the time zone {name!r} is unknown or ambiguous; {_ADVICE}") from None


def in_zone(moment: datetime, zone: tzinfo) -> datetime:
    moment = moment.replace(tzinfo=zone)
    if moment.utcoffset() != moment.replace(fold=1).utcoffset():
        raise ValueError(f"is ambiguous, because the clocks change then in {zone}; write its offset, such as +01:00")
    return moment
