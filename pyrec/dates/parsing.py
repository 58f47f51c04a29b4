"""What a time in text means: in a file, in Python and over HTTP alike.

The text is cut into a day, a clock and a zone, because whole-text parsers drop a zone or a PM that they do not expect.
"""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from typing import Any

from pyrec.dates.zones import OFFSET, ZONE_NAME, in_zone, is_zone, offset_zone, zone_of

CLOCK_ERROR = 3600  # seconds by which an event that has happened may seem to be in the future
PAST_SECONDS = 1e11  # as seconds it is after the year 5000, and as milliseconds in 1973
LAST_DATE = PAST_SECONDS - 1  # later dates, such as 9999-12-31 for "not yet", would pass for milliseconds
IN_MILLISECONDS = "looks like milliseconds or finer; give seconds since the epoch"
MAX_TIME_LENGTH = 100
FURTHEST_ZONE = 14 * 3600  # seconds ahead of UTC
ORDERS = ("month first", "day first", "year first")
NUMBER = re.compile(r"[-+]?([0-9]{1,30}\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
ISO = re.compile(
    r"[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:[0-9]{2}(:[0-9]{2}([.,][0-9]{1,12})?)?(Z|[-+][0-9:]{2,5})?)?"
)
# Other ways to count time. As seconds since the epoch, they would fall in 1970.
NOT_SECONDS = (
    (30_000, 60_000, "looks like a spreadsheet's count of days; write it as a date"),
    (1900_01_01, 2100_01_01, "looks like a date, but not every such value is one"),
)

_LOCAL_YEARS = range(2, 9999)  # at either end of the calendar, local time overflows
_FURTHEST_WALL = 6e10  # seconds from the epoch, within the calendar
_ANY_ISO = re.compile(r"[0-9]{4}[-0-9TW:+ ]*((?<=[0-9]{2}:[0-9]{2}:[0-9]{2})|(?<=T[0-9]{6})|(?![.,]))[.,]?[-0-9:+ ]*Z?")
# As in 15.03.2024 9.05 or 9h05. It follows a whole day, which may have dots too.
_DOTTED_CLOCK = re.compile(r"^(\D*\d+\D+\d[^:]*?[ T_]|\d{8}[ T_])(\d\d?)[.h]([0-5]\d)(?:\.([0-5]\d))?(?![\d:])")
_DIGITS = re.compile(r"(?:19|20)[0-9]{6}(?:[0-9]{4}|[0-9]{6})?")
_CLOCK = re.compile(
    r"(?<![0-9])(?P<hour>[0-9]{1,2})(?=:[0-9]|\s?[ap]\.?m\b)"
    r"(?::(?P<minute>[0-9]{1,2})(?::(?P<second>[0-9]{1,2})(?:[.,](?P<fraction>[0-9]+))?)?)?(?![0-9])"
    r"(?:\s?(?P<half>[ap])\.?m\b\.?)?"
    rf"(?:\s?(?:GMT|UTC?)?\s?(?P<offset>{OFFSET}))?"
    rf"(?:\s?\[?(?P<name>{ZONE_NAME})\]?)?(?:\s?\((?P<comment>[^()]*)\))?",
    re.IGNORECASE,
)
_RFC_2822_DAY = re.compile(r"([A-Za-z]{3}, ?)?[0-9]{1,2} [A-Za-z]{3} [0-9]{2,4} ")
_FILLER = re.compile(
    r"\b(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?|at|of|on)\b"
    r"|(?<=[0-9])(?:st|nd|rd|th|t)\b|(?<=\bsep)t\b|[年月日년월일]",
    re.IGNORECASE,
)
# By the kinds of a day's parts: Y is four digits, n is one or two, D is eight, and w is a word.
_DAY_FORMS: dict[str, tuple[str | None, ...]] = {
    "D": ("%Y%m%d",),
    "Yn": ("%Y %m",),
    "nY": ("%m %Y",),
    "Yw": ("%Y %b",),
    "wY": ("%b %Y",),
    "Ynn": ("%Y %m %d",),
    "Ywn": ("%Y %b %d",),
    "nwY": ("%d %b %Y",),
    "wnY": ("%b %d %Y",),
    "nwn": ("%d %b %y",),
    "wnn": ("%b %d %y",),
    "nnY": ("%m %d %Y", "%d %m %Y", None),
    "nnn": ("%m %d %y", "%d %m %y", "%y %m %d"),
}

Readings = tuple[datetime | None, ...]  # one for each of ORDERS
_UNREAD: Readings = (None,) * len(ORDERS)


def readings(text: str) -> Readings:
    """The date in each order of day and month that fits. A zone that is in doubt raises a ValueError."""
    if len(text) > MAX_TIME_LENGTH:
        return _UNREAD
    text = " ".join(text.replace("\N{MINUS SIGN}", "-").split())
    if NUMBER.fullmatch(text):
        return (digits_date(text),) * len(ORDERS)
    text = _DOTTED_CLOCK.sub(lambda clock: clock[1] + ":".join(filter(None, clock.groups()[1:])), text)
    # Python takes any digits after a dot for a fraction of a second, even where there are no seconds.
    if _ANY_ISO.fullmatch(iso := text.replace(" UTC", "Z")):
        with suppress(ValueError):
            return (datetime.fromisoformat(iso),) * len(ORDERS)
    if not (clock := _CLOCK.search(text)):
        day, _, last = text.rpartition(" ")
        return _in_zone(_days(day), zone_of(last)) if is_zone(last) else _days(text)
    before, after = text[: clock.start()], text[clock.end() :]
    name: str | None = clock["name"]
    if name and not before:  # with the clock first, the word after it may start the day
        name, after = (name, after) if is_zone(name) else (None, text[clock.start("name") :])
    days = _days(f"{before} {after}", False)
    try:
        time_of_day = _time_of_day(clock)
        zone = offset_zone(clock["offset"]) if clock["offset"] else None
    except ValueError:
        return _UNREAD
    if any(days) and zone is None and (name := name or clock["comment"]):
        zone = zone_of(name, rfc_2822=bool(_RFC_2822_DAY.fullmatch(before)))
    return _in_zone(tuple(day and datetime.combine(day, time_of_day) for day in days), zone)


def formatted(text: str, form: str) -> datetime | None:
    """As `strptime`, but a zone's name and PM always count. None if the text does not match."""
    forms = [form.replace("%H", "%I"), form] if "%p" in form else [form]
    if "%Z" in form:
        names = re.findall(ZONE_NAME, text[:MAX_TIME_LENGTH])
    else:
        names = [name for name in re.findall(ZONE_NAME, re.sub("%.", " ", form)) if is_zone(name)] or [""]
    for name in reversed(names):
        for attempt in forms:
            try:
                moment = datetime.strptime(text, attempt.replace("%Z", name))
            except (ValueError, re.error):
                continue
            return in_zone(moment, zone_of(name, rfc_2822="%d %b %Y" in form)) if name and not moment.tzinfo else moment
    return None


def digits_date(text: str) -> datetime | None:
    """Of 20240501, 202405011200 or 20240501120000."""
    if _DIGITS.fullmatch(text):
        with suppress(ValueError):
            return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}")
    return None


def date_seconds(moment: date, zone: tzinfo | None) -> float:
    """`zone` is for a moment that has none. None is the machine's own, as in Python."""
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, time())
    if moment.tzinfo is None and (zone or moment.year not in _LOCAL_YEARS):
        moment = moment.replace(tzinfo=zone or UTC)
    # Not the method of a pandas Timestamp, which takes one with no zone for UTC.
    return moment.timestamp() if moment.tzinfo else datetime.timestamp(moment)


def wall_seconds(seconds: float, zone: tzinfo | None) -> float:
    """When the zone's clocks show what those of UTC show at `seconds`."""
    if abs(seconds) > _FURTHEST_WALL:
        return seconds
    return date_seconds(datetime(1970, 1, 1) + timedelta(seconds=seconds), zone)


def lacks_zone(text: str) -> bool:
    """Whether a text that can be read is a date with no zone."""
    return any(moment and moment.tzinfo is None for moment in readings(text.strip()))


def is_just_ahead(seconds: Any) -> Any:
    """Whether a time, or each of an array, may be in the future only because its zone was taken for UTC."""
    now = datetime.now(UTC).timestamp()
    return (seconds > now) & (seconds < now + FURTHEST_ZONE)


def held_for_zone(count: int, remedy: str) -> str | None:
    """What to say of so many items whose times have no zone and are just ahead."""
    if not count:
        return None
    return (
        f"Items held back for under 14 hours by a time with no zone, which is taken for UTC: {count:,}. "
        f"If such times are local, write their offset, or {remedy}"
    )


def text_seconds(text: str, what: str = "the time", zone: tzinfo | None = None) -> float:
    """Seconds since the epoch of one time that stands alone. If it names no zone, it is in `zone`, or else UTC."""
    try:
        return _text_seconds(text.strip(), zone or UTC)
    except ValueError as error:
        raise ValueError(f"{what} {text[:MAX_TIME_LENGTH]!r} {error}") from None


def _text_seconds(text: str, zone: tzinfo) -> float:
    if len(text) <= MAX_TIME_LENGTH and NUMBER.fullmatch(text) and not digits_date(text):
        if (seconds := float(text)) >= PAST_SECONDS:
            raise ValueError(IN_MILLISECONDS)
        for low, high, problem in (*NOT_SECONDS, (1900, 2100, "looks like a year; write a whole date")):
            if low <= seconds < high:
                raise ValueError(problem)
        return max(seconds, -PAST_SECONDS)
    moments = list(dict.fromkeys(filter(None, readings(text))))
    if not moments:
        raise ValueError("is not seconds since the epoch, or a date such as 2024-05-01T12:00:00Z")
    if len(moments) > 1:
        raise ValueError(f"could be {moments[0].date()} or {moments[1].date()}; write it as one of those")
    return min(date_seconds(moments[0], zone), LAST_DATE)


@lru_cache(4096)
def _days(text: str, may_have_clock: bool = True) -> Readings:
    parts = re.findall(r"[0-9]+|[^\W0-9_]+|[+]", _FILLER.sub(" ", text))
    kinds = "".join({1: "n", 2: "n", 4: "Y", 8: "D"}.get(len(part), "?") if part.isdigit() else "w" for part in parts)
    clock = " %H %M %S"[: 3 * len(kinds[3:])] if may_have_clock else ""  # as in 2024-03-15-09-05
    forms = _DAY_FORMS.get(kinds[:3], (None,))
    if kinds[:3] == "nnn" and not re.search("[0-9]{2}-[0-9]{2}-", text):
        forms = (*forms[:2], None)  # a short year comes last, unless the day is laid out as in ISO 8601
    days = tuple(_day(" ".join(parts), form + clock) if form else None for form in forms)
    return days * (len(ORDERS) // len(forms))


def _day(text: str, form: str) -> datetime | None:
    for attempt in dict.fromkeys((form, form.replace("%b", "%B"))):
        with suppress(ValueError):
            return datetime.strptime(text, attempt)
    return None


def _time_of_day(clock: re.Match[str]) -> time:
    hour = int(clock["hour"])
    if half := clock["half"]:
        if hour > 12 and half in "aA":
            raise ValueError("not in the morning")
        hour = hour if hour > 12 else hour % 12 + 12 * (half in "pP")
    microseconds = int((clock["fraction"] or "")[:6].ljust(6, "0"))
    return time(hour, int(clock["minute"] or 0), int(clock["second"] or 0), microseconds)


def _in_zone(moments: Readings, zone: tzinfo | None) -> Readings:
    return moments if zone is None else tuple(moment and in_zone(moment, zone) for moment in moments)
